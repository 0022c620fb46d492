//! The manifest: which packages make a corpus, and how each becomes binaries.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use etymon_core::corpus::Split;
use etymon_core::{Error, Result, files};
use serde::{Deserialize, Serialize};

use super::source::{Source, is_plain};
use super::way::Way;

const MAX_MANIFEST_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(default)]
    package: Vec<Package>,
}

/// One source of binaries. Several may share a name, and are then builds of the same code.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub name: String,
    version: Option<String>,
    pub licence: String,
    #[serde(default)]
    pub split: Split,
    pub source: Source,
    /// Further packages. The folder of one is `$key` in `prepare`, and `{key}` in flags.
    #[serde(default)]
    pub needs: BTreeMap<String, Source>,
    /// A shell script, run once in a copy of the source.
    pub prepare: Option<String>,
    pub build: Option<Recipe>,
    pub take: Option<Ready>,
}

/// How to compile a package without its own build system.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    #[serde(default)]
    pub root: String,
    pub sources: Vec<String>,
    #[serde(default)]
    pub exclude: Vec<String>,
    /// Compiler flags, separated by white space.
    #[serde(default)]
    pub flags: String,
    #[serde(default)]
    pub link: String,
    /// Headers that a configure script would write. Each gets the facts of a Linux system.
    #[serde(default)]
    pub configured: Vec<String>,
    /// Other generated headers, with their text.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// The ways to build, where they are not to be sampled.
    #[serde(default, skip_serializing)]
    pub ways: Vec<Way>,
    /// Whether to build it for other systems too.
    #[serde(default, skip_serializing)]
    pub portable: bool,
}

/// Files that are already built.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Ready {
    pub config: String,
    pub files: Vec<String>,
    /// The key in `needs` of a package that holds the symbols of stripped files.
    pub symbols: Option<String>,
}

impl Package {
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or(self.source.upstream_version())
    }

    fn check(&self) -> Result<(), String> {
        let mut words = vec![self.name.as_str(), self.version()];
        let paths: Vec<&String> = match (&self.build, &self.take) {
            (Some(recipe), None) => (recipe.sources.iter())
                .chain([&recipe.root])
                .chain(&recipe.configured)
                .chain(recipe.headers.keys())
                .collect(),
            (None, Some(ready)) => {
                words.push(&ready.config);
                if ready.symbols.as_ref().is_some_and(|key| !self.needs.contains_key(key)) {
                    return Err("`take.symbols` is not a key of `needs`".into());
                }
                ready.files.iter().collect()
            }
            _ => return Err("needs either `build` or `take`".into()),
        };
        if let Some(word) = words.iter().find(|word| !is_plain(word)) {
            return Err(format!("`{word}` cannot be part of a file name"));
        }
        let inside = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        if let Some(path) = paths.iter().find(|path| !Path::new(path).components().all(inside)) {
            return Err(format!("`{path}` leads out of the package"));
        }
        if self.licence.trim().is_empty() {
            return Err("states no licence".into());
        }
        Ok(())
    }
}

/// A manifest of any kind. A mistake in it is reported with its line.
pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = files::read_utf8(path, MAX_MANIFEST_BYTES)?;
    toml::from_str(&text).map_err(|error| {
        let line = etymon_core::text::line_at(&text, error.span().map_or(0, |span| span.start));
        Error::new(path, format!("line {line}: {}", error.message()))
    })
}

/// The packages of the manifest at `path`, in its order.
pub fn read(path: &Path) -> Result<Vec<Package>> {
    let manifest: Manifest = read_toml(path)?;
    if manifest.package.is_empty() {
        return Err(Error::new(path, "lists no [[package]]"));
    }
    let mut splits = BTreeMap::new();
    for package in &manifest.package {
        let blame = |cause: &str| Error::new(path, format!("package {}: {cause}", package.name));
        package.check().map_err(|cause| blame(&cause))?;
        if *splits.entry(&package.name).or_insert(package.split) != package.split {
            return Err(blame("is in both splits, which would leak validation code into training"));
        }
    }
    Ok(manifest.package)
}
