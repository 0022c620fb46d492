//! The embedded index: a folder with one file for each reference or sample, named by its hash.
//! A sample has no names, so it lies apart, where `identify` does not look.
//!
//! Each file is written in one step and never changed in place, so an interrupted or concurrent
//! write loses nothing.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use etymon_core::limits::binary::FILE_BYTES;
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result, confinement, files};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::stored::afresh;
use super::{Access, Describer, Entry, Fixes, Store, Stored};
use crate::{Draft, Reference, Shelf};

const REFERENCES: &str = "references";
const SAMPLES: &str = "samples";
const FIXES: &str = "fixes";
const EXTENSION: &str = "safetensors";

pub struct Folder {
    root: PathBuf,
    /// The rows that are in no table yet.
    pub(super) pending: Mutex<Draft>,
    _lock: Option<fs::File>,
}

pub(super) fn hash_of(entry: &Path) -> String {
    entry.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

impl Folder {
    pub fn open(root: &Path, access: Access) -> Result<Self> {
        if access == Access::Create {
            if root.is_file() {
                let cause = "is a file; an index is a folder, and comes before the files to add";
                return Err(Error::new(root, cause));
            }
            confinement::may_write(root)?;
            fs::create_dir_all(root.join(REFERENCES)).about(root)?;
        }
        fs::metadata(root).about(root)?;
        if !root.join(REFERENCES).is_dir() {
            return Err(super::not_an_index(root));
        }
        let folder = Self { root: root.to_owned(), pending: Mutex::default(), _lock: None };
        Ok(Self { _lock: (access != Access::Read).then(|| folder.lock()).transpose()?, ..folder })
    }

    /// Held while an entry is read, changed and written, so that two writers keep both changes.
    pub(super) fn lock(&self) -> Result<fs::File> {
        let path = self.root.join(REFERENCES).join(".lock");
        confinement::may_write(&path)?;
        let file = fs::File::create(&path).about(&path)?;
        file.lock().about(&path)?;
        Ok(file)
    }

    fn path_in(&self, part: &str, name: &str) -> PathBuf {
        self.root.join(part).join(name).with_added_extension(EXTENSION)
    }

    /// The file of each reference, and then of each sample.
    pub(super) fn entries(&self) -> Result<Vec<PathBuf>> {
        // A sample becomes a reference before it is removed, and a kill may come between the two.
        let (mut samples, references) = (self.files(SAMPLES)?, self.files(REFERENCES)?);
        let named = FxHashSet::from_iter(references.iter().map(|it| it.file_name()));
        samples.retain(|sample| !named.contains(&sample.file_name()));
        Ok([references, samples].concat())
    }

    pub(super) fn files(&self, part: &str) -> Result<Vec<PathBuf>> {
        let folder = self.root.join(part);
        if !folder.exists() {
            return Ok(Vec::new());
        }
        confinement::may_read(&folder)?;
        let listed = fs::read_dir(&folder)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .about(&folder)?;
        // Hidden files are half-written ones, or those that macOS leaves beside others.
        let visible =
            listed.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut paths: Vec<_> = visible
            .map(fs::DirEntry::path)
            .filter(|path| path.extension().is_some_and(|e| e == EXTENSION))
            .collect();
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(paths)
    }

    pub(super) fn read(&self, entry: &Path) -> Result<Stored> {
        Stored::from_bytes(&files::read(entry, 2 * FILE_BYTES)?).map_err(|cause| {
            let (index, hash) = (self.root.display(), hash_of(entry));
            let remedy = format!("to drop it, run `etymon index remove {index} {hash:.12}` (the start of its file's SHA-256)");
            Error::new(entry, format!("{cause}; {remedy}"))
        })
    }

    /// Readers take no lock, so an entry that they have listed may be gone.
    pub(super) fn read_listed(&self, entry: &Path) -> Option<Result<Stored>> {
        Some(self.read(entry)).filter(|read| read.is_ok() || entry.symlink_metadata().is_ok())
    }

    fn write(&self, stored: &Stored) -> Result<()> {
        let (name, bytes) = (&stored.sha256, &stored.to_bytes(&stored.compressed_original));
        if stored.reference.named_functions() == 0 {
            return self.write_in(SAMPLES, name, bytes).map(drop);
        }
        self.write_in(REFERENCES, name, bytes)?;
        // A sample that is given names becomes a reference.
        let sample = self.path_in(SAMPLES, name);
        if sample.exists() { fs::remove_file(&sample).about(&sample) } else { Ok(()) }
    }

    /// Returns the file.
    pub(super) fn write_in(&self, part: &str, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let (folder, path) = (self.root.join(part), self.path_in(part, name));
        fs::create_dir_all(&folder).about(&folder)?;
        files::write_atomically(&path, bytes).map(|()| path)
    }
}

impl Store for Folder {
    fn list(&self) -> Result<Vec<(String, Result<Entry>)>> {
        let entry = |stored: Stored| Stored { given_names: Default::default(), ..stored }.entry();
        let listed = |file: &PathBuf| Some((hash_of(file), self.read_listed(file)?.map(entry)));
        Ok(self.entries()?.par_iter().filter_map(listed).collect())
    }

    fn find(&self, sha256: &str) -> Result<Option<Entry>> {
        let files = [REFERENCES, SAMPLES].map(|part| self.path_in(part, sha256));
        files.iter().find(|it| it.exists()).map(|file| Ok(self.read(file)?.entry())).transpose()
    }

    fn put(&self, stored: &Stored, rows: &Draft, earlier: Option<&Entry>) -> Result<bool> {
        let keeps_rows = earlier.is_some_and(|earlier| earlier.given_names == stored.given_names);
        if earlier.is_some() && !keeps_rows {
            self.retain_members(|member| member.sha256 != stored.sha256)?;
        }
        self.write(stored)?;
        if !keeps_rows {
            // The entry is stored, and a search makes the rows that it lacks.
            _ = self.add_rows(rows);
        }
        Ok(true)
    }

    fn finish(&self) -> Result<()> {
        self.write_pending()
    }

    fn remove(&self, hashes: &[&str]) -> Result<()> {
        let sorted = std::collections::BTreeSet::from_iter(hashes.iter().copied());
        self.retain_members(|member| !sorted.contains(&*member.sha256))?;
        let files = [self.files(SAMPLES)?, self.files(REFERENCES)?, self.files(FIXES)?].concat();
        let mut named = files.iter().filter(|file| sorted.contains(&*hash_of(file)));
        named.try_for_each(|file| fs::remove_file(file).about(file))
    }

    fn references(&self, model: &dyn Describer, progress: &dyn Progress) -> Result<Vec<Reference>> {
        let current = |Stored { encoder, reference, .. }| {
            model.is_current(&encoder, reference.is_source).then_some(reference)
        };
        let read = |entry: PathBuf| Some(self.read_listed(&entry)?.map(|it| (entry, current(it))));
        let (entries, mut references): (Vec<PathBuf>, Vec<Option<Reference>>) =
            self.files(REFERENCES)?.into_par_iter().filter_map(read).collect::<Result<_>>()?;
        if references.iter().any(Option::is_none) {
            super::note_other_model(&self.root, progress);
            // An index that cannot be written is brought up to date in memory alone.
            let lock = self.lock().ok();
            let refresh = |(entry, reference): (&PathBuf, &mut Option<Reference>)| {
                let Some(old) = self.read_listed(entry).transpose()? else { return Ok(()) };
                let new = afresh(model, &old.entry(), &old.compressed_original).about(entry)?;
                let stored = Stored { encoder: new.encoder, reference: new.reference, ..old };
                if let Some(Err(error)) = lock.as_ref().map(|_| self.write(&stored)) {
                    progress.note(&format!("warning: {error}"));
                }
                *reference = Some(stored.reference);
                Ok(())
            };
            entries
                .par_iter()
                .zip(&mut references)
                .filter(|(_, reference)| reference.is_none())
                .try_for_each(refresh)?;
        }
        Ok(references.into_iter().flatten().collect())
    }

    fn shelve(
        self: Box<Self>,
        shelf: &mut Shelf,
        model: &dyn Describer,
        progress: &dyn Progress,
    ) -> Result<()> {
        self.shelve_tables(shelf, model, progress)
    }

    fn fixes(&self) -> Result<Vec<Fixes>> {
        let read = |name: PathBuf| Fixes {
            sha256: hash_of(&name),
            bytes: files::read(&name, 2 * FILE_BYTES),
            name,
        };
        Ok(self.files(FIXES)?.into_iter().map(read).collect())
    }

    fn put_fixes(&self, sha256: &str, bytes: &[u8]) -> Result<&'static str> {
        let was_same = fs::read(self.path_in(FIXES, sha256)).ok().map(|earlier| earlier == bytes);
        self.write_in(FIXES, sha256, bytes).map(|_| super::change(was_same))
    }

    fn revision(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        for file in [self.entries()?, self.files(FIXES)?].concat() {
            let state = file.metadata().ok().map(|it| (it.len(), it.modified().ok()));
            (file, state).hash(&mut hasher);
        }
        Ok(hasher.finish())
    }
}
