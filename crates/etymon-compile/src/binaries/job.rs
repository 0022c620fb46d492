//! One package in one configuration: the unit that is made whole, cached and resumed.

use std::fs;
use std::path::{Path, PathBuf};

use etymon_core::corpus::Entry;
use etymon_core::{About, Result};
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Tree};
use super::manifest::{Package, Ready, Recipe};
use super::way::{self, Way};
use super::{compile, folders, ready};

const RECEIPT: &str = "receipt.json";

pub struct Job<'a> {
    package: &'a Package,
    work: Work<'a>,
    pub config: String,
    /// Relative to the corpus. Its name changes with anything that would change its files.
    folder: PathBuf,
}

enum Work<'a> {
    Compile(&'a Recipe, Way),
    Take(&'a Ready),
}

/// What a finished job left, kept beside its files.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub files: Vec<PathBuf>,
    pub functions: usize,
    /// A complaint for each source that did not compile.
    pub skipped: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn all_of(package: &'a Package, cache: &Cache, seed: u64) -> Result<Vec<Self>> {
        let tree = cache.fingerprint(package)?;
        let job = |config: String, fingerprint: String, work| {
            let key = folders::digest(format!("{tree}{fingerprint}"));
            Self {
                package,
                work,
                folder: format!("{}/{config}-{key}", package.name).into(),
                config,
            }
        };
        let mut jobs = Vec::new();
        if let Some(ready) = &package.take {
            let fingerprint = serde_json::json!(ready).to_string();
            jobs.push(job(ready.config.clone(), fingerprint, Work::Take(ready)));
        }
        if let Some(recipe) = &package.build {
            let mut ways = match recipe.ways.as_slice() {
                [] => way::sample(&package.name, package.split, seed),
                listed => listed.to_vec(),
            };
            if recipe.portable {
                ways.extend(way::sample_targets(&package.name, package.split, seed));
            }
            jobs.extend(ways.into_iter().map(|way| {
                job(
                    way.name.clone(),
                    compile::fingerprint(recipe, &way),
                    Work::Compile(recipe, way),
                )
            }));
        }
        Ok(jobs)
    }

    /// `None` until the job is done.
    pub fn receipt(&self, corpus: &Path) -> Option<Receipt> {
        let folder = corpus.join(&self.folder);
        let receipt: Receipt =
            serde_json::from_slice(&fs::read(folder.join(RECEIPT)).ok()?).ok()?;
        receipt.files.iter().all(|file| folder.join(file).is_file()).then_some(receipt)
    }

    pub fn entries(&self, corpus: &Path) -> impl Iterator<Item = Entry> {
        let files = self.receipt(corpus).into_iter().flat_map(|receipt| receipt.files);
        files.map(|file| Entry {
            package: self.package.name.clone(),
            version: self.package.version().to_owned(),
            config: self.config.clone(),
            split: self.package.split,
            path: self.folder.join(file),
            source: self.package.source.to_string(),
            licence: self.package.licence.clone(),
        })
    }

    pub fn run(&self, tree: &Tree, corpus: &Path, cache: &Cache) -> Result<()> {
        let folder = corpus.join(&self.folder);
        if folder.exists() && self.receipt(corpus).is_none() {
            fs::remove_dir_all(&folder).about(&folder)?; // Someone removed a part of it.
        }
        folders::make_once(&folder, |scratch| {
            let output = folders::subfolder(scratch, "output")?;
            let skipped = match &self.work {
                Work::Compile(recipe, way) => {
                    let file = output.join(format!(
                        "{}.{}",
                        self.package.name,
                        way.target.map_or("elf", |it| it.name)
                    ));
                    compile::compile(tree, recipe, way, scratch, &file, cache.time_limit)?
                }
                Work::Take(ready) => {
                    ready::take(tree, ready, &output, cache.time_limit)?;
                    Vec::new()
                }
            };
            let mut files = Vec::from_iter(folders::matching(&output, &["*"])?);
            files.retain(|file| !etymon_core::debug_file::is_pdb(file));
            let counts = files.iter().map(|file| ready::count_functions(&output.join(file)));
            let receipt = Receipt { functions: counts.sum::<Result<_>>()?, files, skipped };
            let text = serde_json::to_vec_pretty(&receipt).about(&output)?;
            fs::write(output.join(RECEIPT), text).about(&output)?;
            Ok(output)
        })
    }
}
