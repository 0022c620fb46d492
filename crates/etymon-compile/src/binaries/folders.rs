//! Folders that are whole or absent, and the files in them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use etymon_core::{About, Result};
use sha2::{Digest, Sha256};

/// A short name for `content`, which changes when it does.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    Sha256::digest(content)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Makes `folder` unless it is there. `make` works in a scratch folder, and returns the folder
/// inside it that is to be kept, so an interrupted run leaves nothing under the final name.
pub fn make_once(folder: &Path, make: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent).about(parent)?;
    let scratch = tempfile::Builder::new().prefix(".partial-").tempdir_in(parent).about(parent)?;
    match fs::rename(make(scratch.path())?, folder) {
        Err(_) if folder.is_dir() => Ok(()), // Another run got there first.
        moved => moved.about(folder),
    }
}

/// Makes the folder `name` inside `parent`.
pub fn subfolder(parent: &Path, name: &str) -> Result<PathBuf> {
    let folder = parent.join(name);
    fs::create_dir_all(&folder).about(&folder)?;
    Ok(folder)
}

/// Keeps other threads and runs out of `folder` until the result is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(".lock");
    let file = File::create(&path).about(&path)?;
    file.lock().about(&path)?;
    Ok(file)
}

/// The files in `root` that match any of `patterns`, relative to it and sorted.
pub fn matching(root: &Path, patterns: &[impl AsRef<str>]) -> Result<BTreeSet<PathBuf>> {
    let escaped_root = glob::Pattern::escape(&root.to_string_lossy());
    let mut found = BTreeSet::new();
    for pattern in patterns.iter().map(AsRef::as_ref) {
        let paths = glob::glob(&format!("{escaped_root}/{pattern}")).about(pattern)?;
        let files = paths.flatten().filter(|path| path.is_file());
        found.extend(files.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned())));
    }
    Ok(found)
}
