//! One call of a tool: the paths that it may read, the results that it can reuse, and its page.
//!
//! A cursor is a place in a list, and a hash of all that the list depends on. So the server keeps
//! nothing for it, and it can never give a page of another list.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use etymon::decompile::Decompiler;
use etymon::limits::assistant::{KEPT_RESULTS, PAGE_ITEMS};
use etymon::{Error, Models, confinement, index};
use rmcp::model::JsonObject;
use serde::Serialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::pages;
use super::tools::Offered;

/// What the person who started the server chose. No call can add to it.
pub struct Setup {
    /// Canonical.
    pub folders: Vec<PathBuf>,
    pub indexes: Vec<PathBuf>,
    pub models: Models,
    pub decompiler: Decompiler,
}

/// The last results, the newest first, each after its key and the revision of the indexes.
pub type Kept = VecDeque<(u64, u64, Rc<dyn Any>)>;

/// What a result depends on, beside its key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Files,
    FilesAndIndexes,
    Indexes,
    /// Also files that the job finds by itself, so it serves only for its own later pages.
    Unknown,
}

pub struct Call<'a> {
    pub setup: &'a Setup,
    kept: &'a mut Kept,
    /// Of the tool and its arguments.
    question: u64,
    /// Of the state of each file that the call has named.
    files: DefaultHasher,
    /// Of the indexes, as the results that it uses saw them.
    revision: u64,
    cursor: Option<(u64, usize)>,
    limit: Option<usize>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn read_cursor(cursor: &Value) -> Option<(u64, usize)> {
    let (list, start) = cursor.as_str()?.split_once('-')?;
    Some((u64::from_str_radix(list, 16).ok()?, start.parse().ok()?))
}

/// What changes when a file is written or replaced.
fn state(path: &Path) -> Option<impl Hash> {
    let file = path.metadata().ok()?;
    #[cfg(unix)] // A copy can keep the time of its last write, but not these.
    let status = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let status = file.created().ok();
    file.is_file().then(|| (file.len(), file.modified().ok(), status))
}

impl<'a> Call<'a> {
    pub fn answer(
        offered: &Offered,
        mut arguments: JsonObject,
        setup: &'a Setup,
        kept: &'a mut Kept,
    ) -> Result<Value> {
        arguments.retain(|_, value| !value.is_null());
        offered.check(&arguments)?;
        let cursor = arguments.remove("cursor").filter(|it| it != "");
        let cursor = cursor.map(|it| read_cursor(&it).context("`cursor` must be a `next_cursor`"));
        let limit = arguments.remove("limit").map(|limit| {
            let limit =
                limit.as_u64().map(|it| it as usize).filter(|it| (1..=PAGE_ITEMS).contains(it));
            limit.with_context(|| format!("`limit` must be from 1 to {PAGE_ITEMS}"))
        });
        arguments.sort_keys();
        let mut call = Self {
            setup,
            kept,
            question: hash((&offered.tool.name, pages::text(&arguments))),
            files: DefaultHasher::new(),
            revision: 0,
            cursor: cursor.transpose()?,
            limit: limit.transpose()?,
        };
        (offered.run)(arguments, &mut call)
    }

    /// The place that the assistant means, if it may be read.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        // It could go out through a folder and come back, and so tell that the folder exists.
        let climbs = path.components().any(|part| part == Component::ParentDir);
        ensure!(!climbs, Error::new(path, "has `..`; give the whole path"));
        let whole = PathBuf::from_iter(self.setup.folders[0].join(path).components());
        confinement::may_read(&whole).map_err(|error| Error::new(path, error.cause))?;
        Ok(whole)
    }

    /// As `locate`, for a file or a folder that the result depends on.
    pub fn input(&mut self, path: &Path) -> Result<PathBuf> {
        let path = self.locate(path)?;
        let walk = WalkDir::new(&path).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|it| it.depth() == 0 || it.file_name() != ".git").flatten() {
            if !entry.path_is_symlink() || confinement::may_read(entry.path()).is_ok() {
                (entry.path(), state(entry.path())).hash(&mut self.files);
            }
        }
        Ok(path)
    }

    pub fn inputs(&mut self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        paths.iter().map(|path| self.input(path)).collect()
    }

    /// What `make` gives, or gave for the same `key` and `basis`. It follows every `input`.
    pub fn keep<T: 'static>(
        &mut self,
        basis: Basis,
        key: impl Hash,
        make: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Rc<T>> {
        let files = (basis != Basis::Indexes).then(|| self.files.finish());
        let key = hash((TypeId::of::<T>(), key, files));
        let place = self.kept.iter().position(|(kept, ..)| *kept == key);
        let earlier = place.and_then(|place| self.kept.remove(place));
        let (revision, result) = match earlier {
            // Later pages are of the first one's list, however busy the team is.
            Some((_, revision, result)) if self.cursor.is_some() => (revision, result),
            earlier => {
                let indexes = self.setup.indexes.iter().filter(|_| basis != Basis::Files);
                let revision =
                    hash(indexes.map(|it| index::revision(it)).collect::<Result<Vec<_>, _>>()?);
                match earlier.filter(|it| it.1 == revision && basis != Basis::Unknown) {
                    Some((_, _, result)) => (revision, result),
                    None => {
                        // What it is made from must be as new as it is.
                        let cursor = self.cursor.take();
                        let made = Rc::new(make(self)?);
                        self.cursor = cursor;
                        (revision, made as Rc<dyn Any>)
                    }
                }
            }
        };
        if basis != Basis::Files {
            self.revision = revision;
        }
        self.kept.push_front((key, revision, result.clone()));
        self.kept.truncate(KEPT_RESULTS);
        Ok(result.downcast().expect("its type is part of its key"))
    }

    /// The page of `items` that was asked for, under `name`. The first page has `head` too.
    pub fn page(&self, head: Value, name: &str, items: &[impl Serialize]) -> Result<Value> {
        self.page_of(pages::USUAL_ITEMS, head, name, items)
    }

    /// As `page`, for a text. Its items are lines, and a page is as full as its size allows.
    pub fn text_page(&self, head: Value, name: &str, text: &str) -> Result<Value> {
        let mut page = self.page_of(PAGE_ITEMS, head, name, &pages::lines(text))?;
        let lines = page[name].as_array().into_iter().flatten().filter_map(Value::as_str);
        page[name] = lines.collect::<String>().into();
        Ok(page)
    }

    fn page_of(
        &self,
        usual: usize,
        head: Value,
        name: &str,
        items: &[impl Serialize],
    ) -> Result<Value> {
        let list = hash((self.question, self.files.finish(), self.revision, items.len()));
        let (asked, start) = self.cursor.unwrap_or((list, 0));
        ensure!(
            asked == list && start <= items.len(),
            "the cursor is of other arguments, or a file has changed since; call again without it"
        );
        let wanted = items[start..].iter().take(self.limit.unwrap_or(usual)).map(pages::value);
        let (mut page, count) = pages::fill((start == 0).then_some(head), name, wanted);
        page["total"] = items.len().into();
        if start + count < items.len() {
            page["next_cursor"] = format!("{list:016x}-{}", start + count).into();
        }
        Ok(page)
    }
}
