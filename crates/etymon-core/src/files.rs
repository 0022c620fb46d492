//! Reads that are bounded, and writes that are whole or absent.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::text::with_line_feeds;
pub use crate::unfinished::Unfinished;
use crate::{About, Error, Result, confinement};

/// Whether `open` would find a regular file there.
pub fn is_file(path: &Path) -> bool {
    path.is_file() && confinement::may_read(path).is_ok()
}

/// Opens a regular file of at most `limit` bytes. A pipe or device could block forever.
pub fn open(path: &Path, limit: u64) -> Result<File> {
    confinement::may_read(path)?;
    let metadata = fs::metadata(path).about(path)?;
    if metadata.is_dir() {
        return Err(Error::new(path, "is a folder, not a file"));
    }
    if !metadata.is_file() {
        return Err(Error::new(path, "is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(Error::new(path, format!("is larger than the limit of {} MiB", limit >> 20)));
    }
    confinement::may_have_opened(File::open(path).about(path)?, path)
}

/// Reads a regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut open(path, limit)?, &mut bytes).about(path)?;
    Ok(bytes)
}

/// As `read`, for a file that must be UTF-8, or UTF-16 with a byte order mark. The mark is dropped.
pub fn read_utf8(path: &Path, limit: u64) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read(path, limit)?) {
        (text, _, false) => Ok(with_line_feeds(text)),
        (_, _, true) => Err(Error::new(path, "is not UTF-8 text; save it as UTF-8")),
    }
}

/// Replaces `path` in one step, so that an interrupted write leaves what was there before.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_together(&[(path, bytes)])
}

/// Replaces none of the files until all are on the disk, so that a full one leaves the old set.
pub fn write_together(files: &[(&Path, &[u8])]) -> Result<()> {
    let mut written = Vec::new();
    for &(path, bytes) in files {
        let mut file = begin(path)?;
        file.write_all(bytes).and_then(|()| file.as_file().sync_all()).about(path)?;
        written.push((file, path));
    }
    written.into_iter().try_for_each(|(file, path)| file.persist(path).about(path))
}

/// `write_atomically` for what is too large to hold in memory.
pub fn begin(path: &Path) -> Result<Unfinished> {
    confinement::may_write(path)?;
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Error::new(path, "exists, and is not a regular file"));
    }
    Unfinished::new(path).about(path)
}

pub fn finish(file: Unfinished, path: &Path) -> Result<()> {
    file.as_file().sync_all().about(path)?;
    file.persist(path).about(path)
}
