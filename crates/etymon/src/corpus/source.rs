//! A corpus of named functions from pinned source packages: a record file for each split.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etymon_compile::{Cache, Source, read_manifest};
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result, files};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::sources::{Function, Language, Sources};

/// A longer function is mostly a table or a generated parser, and a model sees only its start.
const FUNCTION_BYTES: usize = 4096;
/// So that one generated file cannot fill a package's share.
const FUNCTIONS_PER_FILE: usize = 100;
const COMPRESSION_LEVEL: i32 = 9;

/// Whole packages are set aside, never single functions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    #[default]
    Train,
    Validation,
    Test,
}

impl Split {
    pub fn name(self) -> &'static str {
        ["train", "validation", "test"][self as usize]
    }

    pub fn file_in(self, corpus: &Path) -> PathBuf {
        corpus.join(format!("{}.jsonl.zst", self.name()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    #[serde(default = "all_functions")]
    functions_per_package: usize,
    pub package: Vec<Package>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Package {
    pub name: String,
    /// Its files in other languages are left out.
    pub language: Language,
    pub licence: String,
    #[serde(default)]
    pub split: Split,
    pub source: Source,
}

fn all_functions() -> usize {
    usize::MAX
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let manifest = read_manifest(path)?;
        check(&manifest).about(path).map(|()| manifest)
    }
}

pub struct Options<'a> {
    pub manifest: &'a Path,
    pub output: &'a Path,
    /// Where fetched packages are kept. Several corpora may share it.
    pub cache: &'a Path,
    /// Decides which files of a large package are taken.
    pub seed: u64,
    /// For each child process.
    pub time_limit: Duration,
    pub progress: &'a dyn Progress,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub schema: &'static str,
    pub package: String,
    pub language: Language,
    pub split: Split,
    pub functions: usize,
    /// Functions left out because the corpus already had the same tokens.
    pub duplicates: usize,
}

#[derive(Serialize)]
struct Record<'a> {
    id: String,
    language: Language,
    package: &'a str,
    licence: &'a str,
    split: Split,
    name: String,
    code: String,
    #[serde(skip)]
    tokens_hash: u64,
}

/// Writes the corpus, and tells how each package fared. The error returned stops all packages.
pub fn build(options: &Options) -> Result<Vec<Result<Summary>>> {
    let manifest = Manifest::read(options.manifest)?;
    fs::create_dir_all(options.output).about(options.output)?;
    let cache = Cache::new(options.cache, options.manifest, options.time_limit)?;
    options.progress.stage("reading packages", manifest.package.len() as u64);
    let read = |package| {
        let records = records(package, &cache, manifest.functions_per_package, options);
        options.progress.advance(1);
        (package, records)
    };
    let packages: Vec<(&Package, _)> = manifest.package.par_iter().map(read).collect();

    let mut summaries = Vec::new();
    // Training goes first, so what is held out has no copy in it.
    let mut seen = FxHashSet::default();
    for split in [Split::Train, Split::Validation, Split::Test] {
        let path = split.file_in(options.output);
        let mut file = zstd::Encoder::new(Vec::new(), COMPRESSION_LEVEL).about(&path)?;
        for (package, records) in packages.iter().filter(|(package, _)| package.split == split) {
            let summary = records
                .as_ref()
                .map_err(Error::clone)
                .and_then(|records| append(package, records, &mut seen, &mut file).about(&path));
            summaries.push(summary.about(&package.name));
        }
        files::write_atomically(&path, &file.finish().about(&path)?)?;
    }
    Ok(summaries)
}

fn check(manifest: &Manifest) -> Result<(), String> {
    let (mut names, mut sources) = (BTreeSet::new(), BTreeSet::new());
    for Package { name, licence, source, .. } in &manifest.package {
        if licence.trim().is_empty() {
            return Err(format!("package {name}: states no licence"));
        }
        if !names.insert(name) || !sources.insert(source.to_string()) {
            return Err(format!("package {name}: is listed twice, so it could be in two splits"));
        }
    }
    if names.is_empty() { Err("lists no package".into()) } else { Ok(()) }
}

/// Up to `most` functions, from the package's files in a random order.
fn records<'a>(
    package: &'a Package,
    cache: &Cache,
    most: usize,
    options: &Options,
) -> Result<Vec<Record<'a>>> {
    let folder = cache.fetch(&package.source)?;
    let warn = |error: &Error| options.progress.note(&format!("warning: {error}"));
    let mut files: Vec<_> = Sources::new(&[&folder], None)
        .filter_map(|file| file.inspect_err(warn).ok())
        .filter(|file| file.language == package.language)
        .collect();
    fastrand::Rng::with_seed(options.seed).shuffle(&mut files);
    let of_file = |file: &crate::sources::Source| {
        let tree = file.parse().inspect_err(warn).ok()?;
        let path = file.path.strip_prefix(&folder).unwrap_or(&file.path).display();
        let record = |function: Function| Record {
            id: format!("{}/{path}:{}", package.name, function.line),
            language: package.language,
            package: &package.name,
            licence: &package.licence,
            split: package.split,
            name: function.name.to_owned(),
            code: function.span.text().to_owned(),
            tokens_hash: (function.span.tokens())
                .fold(0, |hash, token| xxh3_64_with_seed(token.text().as_bytes(), hash)),
        };
        let is_wanted =
            |it: &Function| it.has_chosen_name() && it.span.text().len() <= FUNCTION_BYTES;
        Some(Vec::from_iter(
            tree.functions().filter(is_wanted).take(FUNCTIONS_PER_FILE).map(record),
        ))
    };
    let records = Vec::from_iter(files.iter().filter_map(of_file).flatten().take(most));
    if records.is_empty() {
        return Err(Error::new(folder, format!("has no functions in {}", package.language)));
    }
    Ok(records)
}

fn append(
    package: &Package,
    records: &[Record],
    seen: &mut FxHashSet<u64>,
    file: &mut impl Write,
) -> std::io::Result<Summary> {
    let (mut text, mut functions) = (Vec::new(), 0);
    for record in records.iter().filter(|record| seen.insert(record.tokens_hash)) {
        serde_json::to_writer(&mut text, record)?;
        text.push(b'\n');
        functions += 1;
    }
    file.write_all(&text)?;
    Ok(Summary {
        schema: "etymon.corpus.source/1",
        package: package.name.clone(),
        language: package.language,
        split: package.split,
        functions,
        duplicates: records.len() - functions,
    })
}
