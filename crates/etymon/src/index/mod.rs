//! A user's own index: adding references and samples, listing and removing them.
//!
//! An index is named by a path: a folder, or a `postgres://` address as the user wrote it.

mod adder;
mod describe;
mod inputs;
mod names_file;

use std::path::{Path, PathBuf};

use etymon_core::progress::Progress;
use etymon_core::{Error, Result, passwords};
pub use etymon_index::is_database;
use etymon_index::{Access, Entry, Origin, Reference, Store};
use rayon::prelude::*;
use serde::Serialize;

use crate::Models;
use crate::known::stored as fixes;
use adder::Adder;
pub(crate) use adder::given_names;
pub(crate) use describe::{Described, Space};
use inputs::Input;
pub(crate) use inputs::binaries;
use names_file::Export;

pub(crate) const SCHEMA: &str = "etymon.index/1";

#[derive(Debug, Clone, Default)]
pub struct AddOptions {
    /// By default, from the file's name.
    pub library: Option<String>,
    pub version: Option<String>,
    /// Addresses and names that an analyst exported for the one file being added.
    pub names: Option<PathBuf>,
    /// A PDB or another debug file, for the one file being added. By default it is looked for.
    pub debug_file: Option<PathBuf>,
    /// For raw dumps and fat files.
    pub target: crate::Target,
    /// Macros for source, as a compiler's `-D` takes them.
    pub defines: Vec<String>,
    pub models: Models,
}

/// One entry of an index.
#[derive(Debug, Default, Serialize)]
pub struct Listing {
    pub schema: &'static str,
    /// `reference`, `source`, `fixes`, or `sample` for a binary without names.
    pub kind: &'static str,
    pub path: String,
    pub sha256: String,
    pub library: String,
    pub version: Option<String>,
    /// Those with a name.
    pub functions: usize,
    /// For an entry of fixes: `fix pairs`, or the flaw that two builds differ by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixes: Option<String>,
    /// What `add` or `remove` did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<&'static str>,
}

impl Listing {
    fn of(entry: Entry, change: Option<&'static str>) -> Self {
        let Entry { path, sha256, origin: Origin { library, version, .. }, functions, .. } = entry;
        let kind = match functions {
            _ if entry.is_source => "source",
            0 => "sample",
            _ => "reference",
        };
        Self {
            schema: SCHEMA,
            kind,
            path,
            sha256,
            library,
            version,
            functions,
            change,
            fixes: None,
        }
    }
}

/// The name of an index, without the password that it may have.
pub fn shown(index: &Path) -> String {
    passwords::hide(&index.to_string_lossy()).into_owned()
}

/// A number that changes whenever the contents of the index do.
pub fn revision(index: &Path) -> Result<u64> {
    etymon_index::open(index, Access::Read)?.revision()
}

/// Adds files, and the binaries and source in folders. There is a result for each binary, and
/// for each tree of source.
pub fn add(
    index: &Path,
    paths: &[PathBuf],
    options: &AddOptions,
    progress: &dyn Progress,
) -> Result<Vec<Result<Listing>>> {
    let has_others =
        |path: &PathBuf| inputs::gather(std::slice::from_ref(path)).iter().any(Result::is_ok);
    let [pairs, paths] = fixes::divide(paths, has_others);
    let inputs = inputs::gather(&paths);
    if let Some(path) =
        options.names.as_ref().or(options.debug_file.as_ref()).filter(|_| inputs.len() != 1)
    {
        return Err(Error::new(path, "holds the names of one file, so add that file alone"));
    }
    let export = options
        .names
        .as_ref()
        .map_or(Ok(Export::new()), |path| names_file::read(path, progress))?;
    let space = Space::new(&options.models)?;
    let store = &*etymon_index::open(index, Access::Create)?;
    let adder = Adder { space, store, options, export, progress };
    progress.stage("indexing", inputs.len() as u64);
    let add = |input: Result<Input>| {
        let added = input.and_then(|input| adder.add(&input));
        progress.advance(1);
        added
    };
    let mut results: Vec<_> = inputs.into_par_iter().map(add).collect();
    results.extend(pairs.iter().flat_map(|path| fixes::add_pairs(store, path, options, progress)));
    if let Err(error) = store.finish() {
        progress.note(&format!("warning: {error}; the next search makes that table again"));
    }
    Ok(results)
}

/// Each entry and each entry of fixes, after its hash.
fn listings(store: &dyn Store) -> Result<Vec<(String, Result<Listing>)>> {
    let entries = store.list()?.into_iter();
    let entries = entries.map(|(sha256, entry)| (sha256, entry.map(|it| Listing::of(it, None))));
    Ok(entries.chain(fixes::listed(store)?).collect())
}

/// A result for each entry of the index, by library.
pub fn list(index: &Path) -> Result<Vec<Result<Listing>>> {
    let store = etymon_index::open(index, Access::Read)?;
    let mut listings = Vec::from_iter(listings(&*store)?.into_iter().map(|(_, listing)| listing));
    listings.sort_by_cached_key(|listing: &Result<Listing>| {
        listing.as_ref().ok().map(|listing| (listing.library.clone(), listing.path.clone()))
    });
    Ok(listings)
}

/// Removes what each of `targets` names: a library, a path as listed, or the start of a hash.
pub fn remove(index: &Path, targets: &[String]) -> Result<Vec<Result<Listing>>> {
    const SHORTEST_HASH: usize = 8;
    let store = etymon_index::open(index, Access::Change)?;
    // One that cannot be read is still known by its hash.
    let listed = |(sha256, listing): (String, Result<Listing>)| {
        listing.unwrap_or(Listing { sha256, schema: SCHEMA, ..Listing::default() })
    };
    let mut entries = Vec::from_iter(listings(&*store)?.into_iter().map(listed));
    let is_named = |listing: &Listing, target: &str| {
        let by_name = listing.library == target || Path::new(&listing.path) == target;
        (by_name && !target.is_empty())
            || (target.len() >= SHORTEST_HASH && listing.sha256.starts_with(target))
    };
    let unknown =
        targets.iter().filter(|target| !entries.iter().any(|listing| is_named(listing, target)));
    let mut results: Vec<_> = unknown
        .map(|target| {
            Err(Error::new(target, "is no library, path or hash that `etymon index list` shows"))
        })
        .collect();
    entries.retain(|listing| targets.iter().any(|target| is_named(listing, target)));
    if !entries.is_empty() {
        store.remove(&Vec::from_iter(entries.iter().map(|listing| &*listing.sha256)))?;
    }
    results.extend(entries.into_iter().map(|it| Ok(Listing { change: Some("removed"), ..it })));
    Ok(results)
}

/// The references of an index. Those that another model described are described afresh.
pub(crate) fn references(
    index: &Path,
    models: &Models,
    progress: &dyn Progress,
) -> Result<Vec<Reference>> {
    etymon_index::open(index, Access::Read)?.references(&Space::new(models)?, progress)
}
