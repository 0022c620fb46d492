//! A user's index, whether it is a folder or a team's database.

mod folder;
mod stored;
mod tables;
mod team;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etymon_core::progress::Progress;
use etymon_core::{Error, Result, passwords};

pub use stored::Stored;
pub(crate) use team::Served;
pub use team::is_database;

use crate::{Draft, Origin, Reference, Shelf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Change,
    /// To change it, and to make it if it is missing.
    Create,
}

/// What an index knows of a file, whichever model describes it.
#[derive(Clone)]
pub struct Entry {
    /// The original's path when it was added.
    pub path: String,
    pub sha256: String,
    pub origin: Origin,
    pub is_source: bool,
    /// Those with a name. A sample has none.
    pub functions: usize,
    /// Names that an analyst gave, by address.
    pub given_names: BTreeMap<u64, String>,
    /// Tells one write from any other, in a store whose writers do not take turns.
    revision: i64,
}

/// What one model makes of a file: for `identify`, and for `search`.
pub struct Description {
    pub encoder: String,
    pub reference: Reference,
    /// It has one member.
    pub rows: Draft,
}

/// The model in use, with which a store brings up to date what another model described.
pub trait Describer: Sync {
    /// Whether vectors that `encoder` made are what this would make.
    fn is_current(&self, encoder: &str, is_source: bool) -> bool;
    /// An error is the cause alone.
    fn describe(&self, entry: &Entry, original: &[u8]) -> Result<Description, String>;
}

/// An entry of fixes, which a store keeps without reading it.
pub struct Fixes {
    pub sha256: String,
    /// What to call it in an error.
    pub name: PathBuf,
    pub bytes: Result<Vec<u8>>,
}

pub trait Store: Send + Sync {
    /// Each entry after its hash, without its `given_names`.
    fn list(&self) -> Result<Vec<(String, Result<Entry>)>>;
    fn find(&self, sha256: &str) -> Result<Option<Entry>>;
    /// Puts an entry in the place of `earlier`, whole or not at all. If another writer has changed
    /// it since `find` gave that, nothing is written, and the result is false.
    fn put(&self, stored: &Stored, rows: &Draft, earlier: Option<&Entry>) -> Result<bool>;
    /// Follows the last `put`. If it fails, the entries are still there.
    fn finish(&self) -> Result<()>;
    /// Removes the entries and the fixes that have these hashes.
    fn remove(&self, hashes: &[&str]) -> Result<()>;
    /// Of the entries with names, in the order of their hashes.
    fn references(&self, model: &dyn Describer, progress: &dyn Progress) -> Result<Vec<Reference>>;
    /// Adds every entry to what `shelf` searches.
    fn shelve(
        self: Box<Self>,
        shelf: &mut Shelf,
        model: &dyn Describer,
        progress: &dyn Progress,
    ) -> Result<()>;
    /// In the order of their hashes.
    fn fixes(&self) -> Result<Vec<Fixes>>;
    /// Returns `added`, `updated` or `unchanged`.
    fn put_fixes(&self, sha256: &str, bytes: &[u8]) -> Result<&'static str>;
    /// A number that changes whenever the contents do.
    fn revision(&self) -> Result<u64>;
}

/// `index` is a folder, or an address that starts with `postgres://` or `postgresql://`.
pub fn open(index: &Path, access: Access) -> Result<Box<dyn Store>> {
    if is_database(index) {
        return Ok(Box::new(team::Team::open(index, access)?));
    }
    // A mistyped address must not become a folder, with a password for its name.
    let text = index.to_string_lossy();
    if !index.is_dir() && (text.contains("://") || passwords::hide(&text) != text) {
        let cause = "is no folder, and a database's address starts with `postgres://`";
        return Err(Error::new(index, cause));
    }
    Ok(Box::new(folder::Folder::open(index, access)?))
}

fn not_an_index(index: &Path) -> Error {
    Error::new(index, "is not an etymon index; make one with `etymon index add`")
}

fn note_other_model(index: &Path, progress: &dyn Progress) {
    let cause = "was made with another model, and is being brought up to date";
    progress.note(&Error::new(index, cause).to_string());
}

/// What a write did, given whether there was an earlier one and it was the same.
fn change(was_same: Option<bool>) -> &'static str {
    was_same.map_or("added", |was_same| if was_same { "unchanged" } else { "updated" })
}
