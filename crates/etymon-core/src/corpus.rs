//! The list of a binary corpus's files, as `etymon corpus binaries` writes it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{About, Error, Result, files};

/// The list's name inside the corpus's folder.
pub const LIST: &str = "corpus.jsonl";

const MAX_LIST_BYTES: u64 = 256 << 20;

/// Whole packages are set aside for validation, never single functions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    #[default]
    Train,
    Validation,
}

/// One executable, shared object or static archive that still has its symbols.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub package: String,
    pub version: String,
    /// Starts with `COMPILER-LEVEL` for our own builds, and names the builder for ready ones.
    pub config: String,
    pub split: Split,
    /// Relative to the corpus's folder in the list, and absolute once read.
    pub path: PathBuf,
    /// The pinned registry package that the file came from.
    pub source: String,
    pub licence: String,
}

/// The entries of the corpus in `folder`.
pub fn read(folder: &Path) -> Result<Vec<Entry>> {
    let folder = std::path::absolute(folder).about(folder)?;
    let list = folder.join(LIST);
    let text = files::read_utf8(&list, MAX_LIST_BYTES)?;
    let lines = text.lines().zip(1..);
    lines
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(line, number)| {
            let entry: Entry = serde_json::from_str(line)
                .map_err(|cause| Error::new(&list, format!("line {number}: {cause}")))?;
            Ok(Entry { path: folder.join(&entry.path), ..entry })
        })
        .collect()
}
