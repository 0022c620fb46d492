//! A user's own index: adding references, listing and removing them.

mod inputs;
mod names_file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etymon_binary::Hints;
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result};
use etymon_index::{Origin, Reference, Store, Stored};
use etymon_learn::functions::Encoder;
use rayon::prelude::*;
use serde::Serialize;

use crate::{Address, Models, binary, models};
use inputs::Input;

#[derive(Debug, Clone, Default)]
pub struct AddOptions {
    /// By default, from the file's name.
    pub library: Option<String>,
    pub version: Option<String>,
    /// Addresses and names that an analyst exported for the one file being added.
    pub names: Option<PathBuf>,
    pub models: Models,
}

/// One reference in an index.
#[derive(Debug, Serialize)]
pub struct Listing {
    pub schema: &'static str,
    pub path: String,
    pub sha256: String,
    pub library: String,
    pub version: Option<String>,
    /// Those with a name.
    pub functions: usize,
    /// What `add` or `remove` did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<&'static str>,
}

impl Listing {
    fn of(stored: &Stored, change: Option<&'static str>) -> Self {
        let Origin { library, version, .. } = stored.reference.origin.clone();
        let (path, sha256, functions) =
            (stored.path.clone(), stored.sha256.clone(), stored.reference.named_functions());
        Self { schema: "etymon.index/1", path, sha256, library, version, functions, change }
    }
}

/// Adds files, and the binaries in folders. There is a result for each file.
pub fn add(
    folder: &Path,
    paths: &[PathBuf],
    options: &AddOptions,
    progress: &dyn Progress,
) -> Result<Vec<Result<Listing>>> {
    let inputs = inputs::gather(paths);
    let names = match (&options.names, inputs.len()) {
        (None, _) => BTreeMap::new(),
        (Some(path), 1) => names_file::read(path, progress)?,
        (Some(path), _) => {
            return Err(Error::new(path, "holds the names of one file, so add that file alone"));
        }
    };
    let adder = Adder {
        encoder: options.models.encoder()?,
        store: Store::create(folder)?,
        options,
        names,
        progress,
    };
    let _lock = adder.store.lock()?;
    progress.stage("indexing", inputs.len() as u64);
    let add = |input: Result<Input>| {
        let added = input.and_then(|input| adder.add(&input));
        progress.advance(1);
        added
    };
    Ok(inputs.into_par_iter().map(add).collect())
}

struct Adder<'a> {
    encoder: Encoder,
    store: Store,
    options: &'a AddOptions,
    names: BTreeMap<u64, String>,
    progress: &'a dyn Progress,
}

impl Adder<'_> {
    fn add(&self, input: &Input) -> Result<Listing> {
        let bytes = binary::open(&input.path)?;
        let sha256 = binary::sha256(&bytes);
        let entry = self.store.path_of(&sha256);
        // A damaged entry is mended by adding its file again.
        let earlier = Store::read(&entry).ok();

        let mut origin = earlier
            .as_ref()
            .map_or_else(|| input.origin(&sha256), |earlier| earlier.reference.origin.clone());
        origin.library = self.options.library.clone().unwrap_or(origin.library);
        origin.version = self.options.version.clone().or(origin.version);
        let mut names =
            earlier.as_ref().map(|earlier| earlier.given_names.clone()).unwrap_or_default();
        names.extend(self.names.clone());
        if let Some(earlier) = earlier
            .as_ref()
            .filter(|earlier| earlier.reference.origin == origin && earlier.given_names == names)
        {
            return Ok(Listing::of(earlier, Some("unchanged")));
        }

        let (reference, notes) =
            describe(&bytes, origin, &names, &self.encoder).about(&input.path)?;
        notes.iter().for_each(|note| {
            self.progress.note(&format!("warning: {}", Error::new(&input.path, note)))
        });
        if reference.named_functions() == 0 {
            return Err(Error::new(
                &input.path,
                "has no function names; add a build with symbols, or give `--names FILE`",
            ));
        }
        let stored = Stored::new(
            input.path.display().to_string(),
            sha256,
            models::vector_space(&self.encoder),
            names,
            reference,
            &bytes,
        );
        self.store.write(&stored)?;
        Ok(Listing::of(&stored, Some(if earlier.is_some() { "updated" } else { "added" })))
    }
}

/// The reference that a file makes, and what the user should know of it.
fn describe(
    bytes: &[u8],
    origin: Origin,
    names: &BTreeMap<u64, String>,
    encoder: &Encoder,
) -> Result<(Reference, Vec<String>), String> {
    let starts: Vec<u64> = names.keys().copied().collect();
    let mut analysis =
        etymon_binary::analyse(bytes, &Hints { function_starts: &starts, ..Hints::default() })
            .map_err(|error| error.to_string())?;
    if !names.is_empty() && !analysis.placements.is_empty() {
        return Err("is not linked, so it has no addresses for `--names` to refer to".into());
    }
    let functions = &mut analysis.program.functions;
    let mut strays = Vec::new();
    for (&address, name) in names {
        match functions.binary_search_by_key(&address, |function| function.address) {
            Ok(place) => functions[place].names.insert(0, name.clone()),
            Err(_) => strays.push(Address(address)),
        }
    }
    if let Some(first) = strays.first() {
        let stray = format!(
            "{} of the {} names are not at the start of a function, such as {first}",
            strays.len(),
            names.len()
        );
        if 2 * strays.len() > names.len() {
            return Err(format!(
                "{stray}; export them at the file's own addresses (Ghidra moves a PIE to 0x100000)"
            ));
        }
        analysis.warnings.push(stray);
    }
    let profiles = models::profiles(encoder, &analysis.program);
    Ok((Reference::new(origin, &analysis.program, profiles), analysis.warnings))
}

/// A result for each entry of the index, by library.
pub fn list(folder: &Path) -> Result<Vec<Result<Listing>>> {
    let entries = Store::open(folder)?.entries()?;
    let mut listings: Vec<_> =
        entries.par_iter().map(|entry| Ok(Listing::of(&Store::read(entry)?, None))).collect();
    listings.sort_by_cached_key(|listing: &Result<Listing>| {
        listing.as_ref().ok().map(|listing| (listing.library.clone(), listing.path.clone()))
    });
    Ok(listings)
}

/// Removes what each of `targets` names: a library, a path as listed, or the start of a hash.
pub fn remove(folder: &Path, targets: &[String]) -> Result<Vec<Result<Listing>>> {
    const SHORTEST_HASH: usize = 8;
    let store = Store::open(folder)?;
    let _lock = store.lock()?;
    let listings: Vec<Listing> = list(folder)?.into_iter().flatten().collect();
    let is_named = |listing: &Listing, target: &str| {
        listing.library == target
            || Path::new(&listing.path) == target
            || (target.len() >= SHORTEST_HASH && listing.sha256.starts_with(target))
    };
    let unknown =
        targets.iter().filter(|target| !listings.iter().any(|listing| is_named(listing, target)));
    let mut results: Vec<_> = unknown
        .map(|target| {
            Err(Error::new(target, "is no library, path or hash that `etymon index list` shows"))
        })
        .collect();
    for listing in listings
        .into_iter()
        .filter(|listing| targets.iter().any(|target| is_named(listing, target)))
    {
        let entry = store.path_of(&listing.sha256);
        results.push(
            std::fs::remove_file(&entry)
                .about(&entry)
                .map(|()| Listing { change: Some("removed"), ..listing }),
        );
    }
    Ok(results)
}

/// The references of an index. Those that another model described are described afresh.
pub(crate) fn references(
    folder: &Path,
    encoder: &Encoder,
    progress: &dyn Progress,
) -> Result<Vec<Reference>> {
    let store = Store::open(folder)?;
    let space = models::vector_space(encoder);
    let damaged = |error: Error| Error {
        cause: format!("{}; add its file again, or delete it", error.cause),
        ..error
    };
    let entries = store.entries()?;
    let read = |entry: &PathBuf| {
        Store::read(entry)
            .map_err(damaged)
            .map(|stored| (stored.encoder == space).then_some(stored.reference))
    };
    let mut references: Vec<Option<Reference>> =
        entries.par_iter().map(read).collect::<Result<_>>()?;
    if references.iter().any(Option::is_none) {
        progress.note(&format!(
            "{}",
            Error::new(folder, "was made with another model, and is being brought up to date")
        ));
        // An index that cannot be written is brought up to date in memory alone.
        let lock = store.lock().ok();
        let refresh = |(entry, reference): (&PathBuf, &mut Option<Reference>)| {
            let mut stored = Store::read(entry)?;
            let (original, origin) =
                (stored.original().about(entry)?, stored.reference.origin.clone());
            (stored.reference, _) =
                describe(&original, origin, &stored.given_names, encoder).about(entry)?;
            stored.encoder.clone_from(&space);
            if let Some(Err(error)) = lock.as_ref().map(|_| store.write(&stored)) {
                progress.note(&format!("warning: {error}"));
            }
            *reference = Some(stored.reference);
            Ok(())
        };
        entries
            .par_iter()
            .zip(&mut references)
            .filter(|(_, reference)| reference.is_none())
            .try_for_each(refresh)?;
    }
    Ok(references.into_iter().flatten().collect())
}
