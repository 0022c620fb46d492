//! The real code of a corpus of bytecode.

use std::path::{Path, PathBuf};

use etymon_compile::Cache;
use etymon_core::{About, Error, Result};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Options, Split};
use crate::corpus::source::Manifest;
use crate::sources::{Language, Sources};

#[derive(Serialize)]
pub struct Package {
    name: String,
    licence: Option<String>,
    #[serde(skip)]
    pub split: Split,
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

/// The packages, and the errors of those that could not be had.
pub fn find(options: &Options) -> Result<(Vec<Package>, Vec<Error>)> {
    let mut found = Vec::new();
    for input in options.inputs {
        if input.extension().is_none_or(|end| !end.eq_ignore_ascii_case("toml")) {
            let name = input.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let split = match xxh3_64_with_seed(name.as_bytes(), options.seed) % 10 {
                0 if options.inputs.len() > 2 => Split::Validation,
                1 if options.inputs.len() > 2 => Split::Test,
                _ => Split::Train,
            };
            found.push(files(input, options).map(|files| Package {
                name,
                licence: None,
                split,
                files,
            }));
            continue;
        }
        let manifest = Manifest::read(input)?;
        let cache = Cache::new(options.cache, input, options.time_limit)?;
        options.progress.stage("fetching packages", manifest.package.len() as u64);
        for package in manifest.package {
            options.progress.advance(1);
            if package.language == Language::Python {
                let files = cache.fetch(&package.source).and_then(|folder| files(&folder, options));
                let (licence, split) = (Some(package.licence), package.split);
                let files = files.about(&package.name);
                found.push(files.map(|files| Package {
                    name: package.name,
                    licence,
                    split,
                    files,
                }));
            }
        }
    }
    let errors = found.iter().filter_map(|package| package.as_ref().err().cloned()).collect();
    Ok((found.into_iter().flatten().collect(), errors))
}

fn files(folder: &Path, options: &Options) -> Result<Vec<PathBuf>> {
    std::fs::metadata(folder).about(folder)?;
    let sources = Sources::new(&[folder], None).flatten();
    let mut files =
        Vec::from_iter(sources.filter(|it| it.language == Language::Python).map(|it| it.path));
    fastrand::Rng::with_seed(options.seed).shuffle(&mut files);
    files.truncate(options.files_per_package);
    if files.is_empty() { Err(Error::new(folder, "has no Python source")) } else { Ok(files) }
}
