//! The files of one upload: a line of JSON that lists their names and sizes, then their bytes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use etymon::{About, Error, Result};
use serde::Deserialize;
use tempfile::TempDir;

/// Linux has a third as many source files.
const FILES: usize = 200_000;

#[derive(Deserialize)]
struct Entry {
    name: PathBuf,
    size: usize,
}

/// Other users of the machine cannot look into it.
pub fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("etymon-uploads-").tempdir()
}

/// Writes plain files under `folder`, none of them executable. Returns the files and folders at
/// its top, in the order of the upload.
pub fn unpack(body: &[u8], folder: &Path) -> Result<Vec<PathBuf>> {
    let malformed = |cause| Error::new("the upload", cause);
    let list = body.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let entries: Vec<Entry> = serde_json::from_slice(list).about("the upload's list of files")?;
    if !(1..=FILES).contains(&entries.len()) {
        return Err(Error::new("the upload", format!("must have from 1 to {FILES} files")));
    }
    let (mut rest, mut tops) = (&body[list.len()..], Vec::new());
    for Entry { name, size } in entries {
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        let top = name.components().next().filter(|_| is_plain);
        let top = folder.join(top.ok_or("is no plain name of a file").about(&name)?);
        let bytes;
        (bytes, rest) = rest.split_at_checked(size).ok_or_else(|| malformed("is cut short"))?;
        if !top.exists() {
            tops.push(top);
        }
        let path = folder.join(&name);
        fs::create_dir_all(path.parent().unwrap_or(folder)).about(&name)?;
        File::create_new(path).and_then(|mut file| file.write_all(bytes)).about(&name)?;
    }
    if rest.is_empty() { Ok(tops) } else { Err(malformed("is longer than its files")) }
}
