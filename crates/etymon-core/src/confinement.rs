//! Holds a process to reading within some folders, and to writing nothing.
//!
//! `files` asks before every open, so this also covers what a job finds on its own: a link in a
//! folder, a header, a debug file.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{About, Error, Result};

/// Canonical.
static FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();
/// One message for both, so that it tells nothing of what exists outside.
const OUTSIDE: &str = "is missing, or outside the folders that etymon was given";

/// It holds for every thread, until the process ends.
pub fn confine(folders: &[PathBuf]) -> Result<()> {
    let real = folders.iter().map(|folder| folder.canonicalize().about(folder));
    FOLDERS
        .set(real.collect::<Result<_>>()?)
        .map_err(|_| Error::new("etymon", "is confined already"))
}

pub fn is_confined() -> bool {
    FOLDERS.get().is_some()
}

/// Refuses a path that leads outside, once its links are followed.
pub fn may_read(path: &Path) -> Result<()> {
    let is_inside = |folders: &Vec<PathBuf>| {
        path.canonicalize().is_ok_and(|real| folders.iter().any(|it| real.starts_with(it)))
    };
    FOLDERS.get().is_none_or(is_inside).then_some(()).ok_or(OUTSIDE).about(path)
}

/// A link may have changed between the check and the open. Linux tells what was really opened.
pub(crate) fn may_have_opened(file: File, path: &Path) -> Result<File> {
    #[cfg(target_os = "linux")]
    if is_confined() {
        let opened = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        may_read(opened.as_ref()).map_err(|_| Error::new(path, OUTSIDE))?;
    }
    Ok(file)
}

pub fn may_write(path: &Path) -> Result<()> {
    (!is_confined()).then_some(()).ok_or("is left as it is, since etymon may only read").about(path)
}
