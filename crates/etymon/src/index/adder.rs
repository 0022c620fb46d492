//! Adds one binary, or one tree of source, to an index.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use etymon_binary::Hints;
use etymon_core::program::Program;
use etymon_core::progress::Progress;
use etymon_core::symbol::is_cold_part;
use etymon_core::{About, Error, Result};
use etymon_index::{Entry, Store, Stored};
use rustc_hash::FxHashSet;

use super::describe::{Described, Space};
use super::inputs::Input;
use super::names_file::{self, Export};
use super::{AddOptions, Listing};
use crate::{Address, binary, debug_files};

pub struct Adder<'a> {
    pub space: Space,
    pub store: &'a dyn Store,
    pub options: &'a AddOptions,
    pub export: Export,
    pub progress: &'a dyn Progress,
}

impl Adder<'_> {
    pub fn add(&self, input: &Input) -> Result<Listing> {
        let warn = |error: Error| self.progress.note(&format!("warning: {error}"));
        let Some(mut tree) = input.source(&warn)? else {
            let file = binary::open(&input.path)?;
            let bytes = self.options.target.select(&file).about(&input.path)?;
            let mut names = self.debug_names(&bytes, &input.path)?;
            names.extend(exported_names(&self.export, &bytes, &input.path, self.progress)?);
            return self.store(input, &bytes, &names, None);
        };
        if !self.export.is_empty() {
            return Err(Error::new(&input.path, "is source, so it has no addresses for `--names`"));
        }
        tree.defines.clone_from(&self.options.defines);
        let translated = tree.translate().about(&input.path)?;
        let mut used = translated.used.clone().into_iter();
        let described = self.space.source(&tree, translated).about(&input.path)?;
        tree.files.retain(|_| used.next() == Some(true));
        self.store(input, &tree.write(), &BTreeMap::new(), Some(&described))
    }

    /// An entry keeps one name for each address, so of a function's aliases the plainest.
    fn debug_names(&self, bytes: &[u8], path: &Path) -> Result<BTreeMap<u64, String>> {
        let mut names = match &self.options.debug_file {
            Some(file) => debug_files::read(bytes, file)?,
            None => debug_files::beside(path, bytes)?,
        };
        names.retain(|it| !is_cold_part(&it.name));
        names.sort_by_key(|it| {
            Reverse((it.name.starts_with('_'), it.name.contains(['.', '@']), it.name.len()))
        });
        Ok(names.into_iter().map(|it| (it.address, it.name)).collect())
    }

    /// `source` is what a tree was described as. A binary is described once its names are known.
    fn store(
        &self,
        input: &Input,
        bytes: &[u8],
        new_names: &BTreeMap<u64, String>,
        source: Option<&Described>,
    ) -> Result<Listing> {
        let sha256 = binary::sha256(bytes);
        let not_added = |error| Error::new(&input.path, format!("was not added: {error}"));
        // Each round but the last is one in which another writer changed this very entry.
        loop {
            // An entry that cannot be read may still hold an analyst's names, so it is never replaced.
            let earlier = self.store.find(&sha256).map_err(not_added)?;
            let (mut origin, mut names) = match earlier.clone() {
                Some(Entry { origin, given_names, .. }) => (origin, given_names),
                None => (input.origin(&sha256), BTreeMap::new()),
            };
            origin.library = self.options.library.clone().unwrap_or(origin.library);
            origin.version = self.options.version.clone().or(origin.version);
            names.extend(new_names.clone());
            let is_same =
                |earlier: &&Entry| earlier.origin == origin && earlier.given_names == names;
            if let Some(earlier) = earlier.as_ref().filter(is_same) {
                return Ok(Listing::of(earlier.clone(), Some("unchanged")));
            }

            let binary;
            let described = match source {
                Some(described) => described,
                None => {
                    binary = self.space.binary(bytes, &names).about(&input.path)?;
                    &binary
                }
            };
            let path = input.path.display().to_string();
            let (rows, reference) = (described.rows(&sha256, &path), described.reference(origin));
            let encoder = described.encoder.clone();
            let stored = Stored::new(path, sha256.clone(), encoder, names, reference, bytes);
            if self.store.put(&stored, &rows, earlier.as_ref()).map_err(not_added)? {
                described.warnings.iter().for_each(|note| {
                    self.progress.note(&format!("warning: {}", Error::new(&input.path, note)))
                });
                let change = if earlier.is_some() { "updated" } else { "added" };
                return Ok(Listing::of(stored.entry(), Some(change)));
            }
        }
    }
}

/// The names that the file `names` gives to the functions of `bytes`, which are those of `path`.
pub fn given_names(
    names: &Path,
    bytes: &[u8],
    path: &Path,
    progress: &dyn Progress,
) -> Result<BTreeMap<u64, String>> {
    exported_names(&names_file::read(names, progress)?, bytes, path, progress)
}

/// The export's names, once its addresses are seen to be this file's.
fn exported_names(
    export: &Export,
    bytes: &[u8],
    path: &Path,
    progress: &dyn Progress,
) -> Result<BTreeMap<u64, String>> {
    if export.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (analysis, code) = etymon_binary::open(bytes, &Hints::default()).about(path)?;
    if !analysis.placements.is_empty() {
        return Err(Error::new(
            path,
            "is not linked, so it has no addresses for `--names` to refer to",
        ));
    }
    let Program { functions, imports } = &analysis.program;
    let imports: FxHashSet<&str> = imports.iter().map(String::as_str).collect();
    let is_start = |address: u64| {
        functions
            .binary_search_by_key(&code.past_thunk(address), |function| function.address)
            .is_ok()
    };
    // Disassemblers list the linker's stubs under the names of the imports.
    let listed: Vec<_> = export
        .iter()
        .filter(|&(&address, name)| {
            is_start(address) || name.as_deref().is_none_or(|name| !imports.contains(name))
        })
        .collect();
    let strays: Vec<Address> = listed
        .iter()
        .map(|&(&address, _)| Address(address))
        .filter(|address| !is_start(address.0))
        .collect();
    if let Some(first) = strays.first() {
        let stray = format!(
            "{} of the {} listed addresses are not at the start of a function, such as {first}",
            strays.len(),
            listed.len()
        );
        if 2 * strays.len() > listed.len() {
            return Err(Error::new(
                path,
                format!(
                    "{stray}; export them at the file's own addresses (Ghidra moves a PIE to 0x100000)"
                ),
            ));
        }
        progress.note(&format!("warning: {}", Error::new(path, stray)));
    }
    let named = listed.into_iter().filter_map(|(&address, name)| Some((address, name.clone()?)));
    // A thunk's name goes to its function, unless that has its own: the later of two counts.
    let mut named = Vec::from_iter(named);
    named.sort_by_key(|&(address, _)| code.past_thunk(address) == address);
    Ok(named.into_iter().map(|(address, name)| (code.past_thunk(address), name)).collect())
}
