//! The fixes in a user's index: an entry for each record file, and for each two builds.
//!
//! An entry holds what was added, compressed, and signatures are made from it when it is used. So
//! no release of etymon can leave one stale.

use std::io::Read;
use std::path::{Path, PathBuf};

use etymon_binary::Hints;
use etymon_core::container::{Array, Format};
use etymon_core::limits::binary::FILE_BYTES;
use etymon_core::program::Program;
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result};
use etymon_index::{Access, Fixes, Store};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::machine::{self, references};
use super::signature::Signature;
use super::{Origin, Pair, pair};
use crate::binary;
use crate::index::{AddOptions, Listing};

const FORMAT: Format = Format { kind: "index entry of fixes", version: 1 };

#[derive(Clone, Serialize, Deserialize)]
struct Header {
    path: String,
    library: String,
    version: Option<String>,
    functions: usize,
    /// None for a record file.
    builds: Option<Fixed>,
}

/// What the second of two builds fixes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fixed {
    pub flaw: String,
    /// If there are any, what differs in other functions is no part of the fix.
    pub functions: Vec<String>,
}

pub struct Entry {
    /// What to call it in an error.
    path: PathBuf,
    header: Header,
    /// The pairs as JSON, or the two builds. Each is compressed.
    contents: Vec<Vec<u8>>,
}

pub struct Builds(Entry);

/// The record files of fix pairs among `paths` and in their folders, and the paths that
/// `has_others` says still need adding.
pub fn divide(paths: &[PathBuf], has_others: impl Fn(&PathBuf) -> bool) -> [Vec<PathBuf>; 2] {
    let (mut pairs, mut others) = (Vec::new(), Vec::new());
    for path in paths {
        let files = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
        let found =
            Vec::from_iter(files.map(|it| it.into_path()).filter(|it| pair::holds_pairs(it)));
        others
            .extend((found.is_empty() || path.is_dir() && has_others(path)).then(|| path.clone()));
        pairs.extend(found);
    }
    [pairs, others]
}

/// There is an error for each bad record, and then a result for the rest of the file.
pub fn add_pairs(
    store: &dyn Store,
    path: &Path,
    options: &AddOptions,
    progress: &dyn Progress,
) -> Vec<Result<Listing>> {
    let (mut results, mut pairs) = (Vec::new(), Vec::new());
    match pair::read(path) {
        Ok(read) => {
            read.for_each(|pair| results.extend(pair.map(|it| pairs.push(it)).err().map(Err)))
        }
        Err(error) => return vec![Err(error)],
    }
    pairs
        .iter_mut()
        .for_each(|pair| pair.project = options.library.clone().or(pair.project.take()));
    let functions = pairs.par_iter().filter_map(Signature::new).count();
    let alike = "differ only in layout, comments or directives";
    if functions == 0 {
        results.extend(
            (!pairs.is_empty()).then(|| Err(Error::new(path, format!("its pairs {alike}")))),
        );
        return results;
    }
    if functions < pairs.len() {
        let cause = format!("{} pairs {alike}, and match nothing", pairs.len() - functions);
        progress.note(&format!("warning: {}", Error::new(path, cause)));
    }
    let json = serde_json::to_vec(&pairs).expect("pairs are plain data");
    let mut entry = Entry::new(path, options, None, &[&json]);
    entry.header.functions = functions;
    results.push(entry.write(store));
    results
}

/// Adds the build before a fix and the build after it. Both need their symbols.
pub fn add_builds(
    index: &Path,
    paths: [&Path; 2],
    fixed: Fixed,
    options: &AddOptions,
) -> Result<Listing> {
    let bytes = [binary::open(paths[0])?, binary::open(paths[1])?];
    let programs = [named_program(&bytes[0], paths[0])?, named_program(&bytes[1], paths[1])?];
    let mut builds =
        Builds(Entry::new(paths[1], options, Some(fixed.clone()), &[&bytes[0], &bytes[1]]));
    let signatures = builds.signatures(&programs);
    let is_changed = |name: &&String| signatures.iter().any(|it| it.origin.function == **name);
    let other = paths[0].display();
    if let Some(name) = fixed.functions.iter().find(|name| !is_changed(name)) {
        return Err(Error::new(
            paths[1],
            format!("has no function `{name}` that differs in {other}"),
        ));
    }
    if signatures.is_empty() {
        return Err(Error::new(paths[1], format!("has no named function that differs in {other}")));
    }
    builds.0.header.functions = signatures.len();
    builds.0.write(&*etymon_index::open(index, Access::Create)?)
}

fn named_program(bytes: &[u8], path: &Path) -> Result<Program> {
    let program = etymon_binary::analyse(bytes, &Hints::default()).about(path)?.program;
    let is_named = program.functions.iter().any(|function| !function.names.is_empty());
    is_named
        .then_some(program)
        .ok_or("has no function names; give a build with symbols")
        .about(path)
}

/// What each entry holds, after its hash.
pub fn listed(store: &dyn Store) -> Result<Vec<(String, Result<Listing>)>> {
    let list = |fixes: Fixes| {
        let sha256 = fixes.sha256.clone();
        (sha256.clone(), Entry::read(fixes).map(|entry| entry.listing(sha256)))
    };
    Ok(store.fixes()?.into_iter().map(list).collect())
}

impl Entry {
    fn new(path: &Path, options: &AddOptions, builds: Option<Fixed>, contents: &[&[u8]]) -> Self {
        let stem = path.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
        let (library, version) = (options.library.clone().unwrap_or(stem), options.version.clone());
        let header =
            Header { path: path.display().to_string(), library, version, functions: 0, builds };
        let pack =
            |bytes: &&[u8]| zstd::encode_all(*bytes, 3).expect("compressing to memory cannot fail");
        Self { path: path.to_owned(), header, contents: contents.iter().map(pack).collect() }
    }

    pub fn read(Fixes { sha256, name, bytes }: Fixes) -> Result<Self> {
        let read = |bytes: &[u8]| {
            let file = FORMAT.read(bytes)?;
            let header: Header = file.header()?;
            let contents = header.arrays().iter().map(|name| file.array(name).map(Vec::from));
            Ok::<_, String>(Self {
                path: name.clone(),
                contents: contents.collect::<Result<_, _>>()?,
                header,
            })
        };
        let remedy = format!("to drop it, give `etymon index remove` the hash {sha256:.12}");
        read(&bytes?).map_err(|cause| Error::new(&name, format!("{cause}; {remedy}")))
    }

    fn write(self, store: &dyn Store) -> Result<Listing> {
        let flaw = self.header.builds.as_ref().map_or("", |fixed| &fixed.flaw);
        let hash = binary::sha256(&[&self.contents.concat(), flaw.as_bytes()].concat());
        let arrays =
            self.header.arrays().iter().zip(&self.contents).map(|(name, it)| Array::of(name, it));
        let bytes = FORMAT.write(&self.header, &Vec::from_iter(arrays));
        Ok(Listing { change: Some(store.put_fixes(&hash, &bytes)?), ..self.listing(hash) })
    }

    fn listing(&self, sha256: String) -> Listing {
        let Header { path, library, version, functions, builds } = self.header.clone();
        let fixes = Some(builds.map_or("fix pairs".into(), |fixed| fixed.flaw));
        Listing {
            schema: crate::index::SCHEMA,
            kind: "fixes",
            path,
            sha256,
            library,
            version,
            functions,
            fixes,
            ..Listing::default()
        }
    }

    fn unpack(&self, part: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let decoder = zstd::Decoder::new(&self.contents[part][..]).about(&self.path)?;
        decoder.take(FILE_BYTES).read_to_end(&mut bytes).about(&self.path)?;
        Ok(bytes)
    }

    /// Adds what it holds to one list or the other.
    pub fn sort_into(self, pairs: &mut Vec<Pair>, builds: &mut Vec<Builds>) -> Result<()> {
        match self.header.builds {
            Some(_) => builds.push(Builds(self)),
            None => pairs
                .extend(serde_json::from_slice::<Vec<Pair>>(&self.unpack(0)?).about(&self.path)?),
        }
        Ok(())
    }
}

impl Header {
    fn arrays(&self) -> &'static [&'static str] {
        if self.builds.is_some() { &["before", "after"] } else { &["pairs"] }
    }
}

impl Builds {
    pub fn analyse(&self) -> Result<([Program; 2], Vec<machine::Signature>)> {
        let program = |side: usize| named_program(&self.0.unpack(side)?, &self.0.path);
        let programs = [program(0)?, program(1)?];
        let signatures = self.signatures(&programs);
        Ok((programs, signatures))
    }

    fn signatures(&self, programs: &[Program; 2]) -> Vec<machine::Signature> {
        let Header { path, library, builds: Some(fixed), .. } = self.0.header.clone() else {
            return Vec::new();
        };
        let origin = Origin {
            flaw: fixed.flaw,
            project: Some(library),
            fix: Some(path),
            ..Origin::default()
        };
        references::of_builds(&origin, programs.each_ref(), &fixed.functions)
    }

    /// What the matcher calls each.
    pub fn origins(&self) -> [etymon_index::Origin; 2] {
        let (library, entry) = (&self.0.header.library, self.0.path.display());
        [0, 1].map(|side| etymon_index::Origin {
            library: library.clone(),
            version: None,
            build: format!("{entry} {side}"),
        })
    }
}
