//! Holds a process to reading within some folders, and to writing nothing.
//!
//! `files` asks before every open, so this also covers what a job finds on its own: a link in a
//! folder, a header, a debug file.

use std::fs::File;
use std::io;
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
    admit(path, || real::of_path(path))
}

/// A link may have changed between the check and the open.
pub(crate) fn may_have_opened(file: File, path: &Path) -> Result<File> {
    admit(path, || real::of_file(&file, path)).map(|()| file)
}

fn admit(path: &Path, real: impl FnOnce() -> io::Result<PathBuf>) -> Result<()> {
    let is_inside = |folders: &Vec<PathBuf>| {
        real().is_ok_and(|real| folders.iter().any(|folder| real.starts_with(folder)))
    };
    FOLDERS.get().is_none_or(is_inside).then_some(()).ok_or(OUTSIDE).about(path)
}

/// Linux tells where an open file is in one call. `canonicalize` takes one for each folder.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod real {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    use super::{File, Path, PathBuf, io};

    /// Finds the file without opening it for reading.
    const O_PATH: i32 = 0o10_000_000;

    pub fn of_path(path: &Path) -> io::Result<PathBuf> {
        of_file(&File::options().read(true).custom_flags(O_PATH).open(path)?, path)
    }

    pub fn of_file(file: &File, _: &Path) -> io::Result<PathBuf> {
        std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod real {
    pub use std::fs::canonicalize as of_path;

    use super::{File, Path, PathBuf, io};

    pub fn of_file(_: &File, path: &Path) -> io::Result<PathBuf> {
        of_path(path)
    }
}

pub fn may_write(path: &Path) -> Result<()> {
    (!is_confined()).then_some(()).ok_or("is left as it is, since etymon may only read").about(path)
}
