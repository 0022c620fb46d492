//! The interpreters that a user chose to make bytecode with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use etymon_compile::python::{Compiler, Compilers};
use etymon_pyc::Version;

use crate::{Error, Result};

/// Each of `pythons` is an interpreter, or a version such as `3.12`. None means all on the machine.
pub fn chosen(pythons: &[PathBuf]) -> Result<(Compilers, Vec<Arc<Compiler>>)> {
    let is_number = |text: &str| text.split('.').all(|part| part.parse::<u8>().is_ok());
    let is_other_version = |python: &&PathBuf| {
        python.to_str().is_some_and(is_number) && version_named(python).is_none()
    };
    if let Some(other) = pythons.iter().find(is_other_version) {
        let known = Vec::from_iter(Version::all().map(|version| version.to_string())).join(", ");
        return Err(Error::new("--python", format!("{} is none of {known}", other.display())));
    }
    let (versions, executables): (Vec<_>, Vec<_>) =
        pythons.iter().cloned().partition(|python| version_named(python).is_some());
    let compilers = Compilers::new(&executables)?;
    let find = |version: Version| compilers.matching(version.minor(), version.magic());
    let mut found = compilers.named().to_vec();
    for name in versions {
        let compiler = version_named(&name).and_then(find);
        found.push(
            compiler.ok_or_else(|| Error::new(name, "no interpreter of this version was found"))?,
        );
    }
    if found.is_empty() {
        found.extend(Version::all().filter_map(find));
    }
    if found.is_empty() {
        return Err(Error::new("--python", "no interpreter was found on this machine; name one"));
    }
    Ok((compilers, found))
}

pub fn version_named(name: impl AsRef<Path>) -> Option<Version> {
    Version::all().find(|version| name.as_ref().as_os_str() == version.to_string().as_str())
}
