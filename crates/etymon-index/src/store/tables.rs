//! The search tables of a folder. They repeat what the entries say, in few large files, so one
//! that is missing, damaged or out of date is made again from the entries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use etymon_core::limits::binary::FILE_BYTES;
use etymon_core::progress::Progress;
use etymon_core::{About, Result, files};
use memmap2::Mmap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Describer;
use super::folder::{Folder, hash_of};
use super::stored::afresh;
use crate::{Draft, Member, Shelf, Table};

const TABLES: &str = "search";
/// A table is written once it has this many functions, which take about 80 MB.
const FULL: usize = 1 << 17;
/// Tables with fewer functions are merged, once there are `SMALL_TABLES` of them.
const SMALL: usize = FULL / 8;
const SMALL_TABLES: usize = 8;

fn map(path: &Path) -> Result<Mmap> {
    let file = files::open(path, FILE_BYTES)?;
    // SAFETY: a table is only read, and is replaced rather than changed.
    unsafe { Mmap::map(&file) }.about(path)
}

/// True also of a table that cannot be read.
fn inspect(path: &Path, test: impl Fn(&Table) -> bool) -> bool {
    let table = |bytes: &[u8]| Table::read(bytes, false).ok().map(|table| test(&table));
    map(path).ok().and_then(|bytes| table(&bytes)).unwrap_or(true)
}

/// Whoever calls one that writes holds the lock.
impl Folder {
    pub(super) fn add_rows(&self, rows: &Draft) -> Result<()> {
        let mut pending = self.pending.lock().expect("a panic ends the run");
        rows.members.iter().for_each(|member| pending.copy(rows, member));
        let full = (pending.rows.len() >= FULL).then(|| std::mem::take(&mut *pending));
        drop(pending);
        full.map_or(Ok(()), |full| self.write_table(&full).map(drop))
    }

    pub(super) fn write_pending(&self) -> Result<()> {
        self.write_table(&std::mem::take(&mut self.pending.lock().expect("a panic ends the run")))?;
        let is_small = |path: &PathBuf| inspect(path, |table| table.rows.len() < SMALL);
        let small: Vec<PathBuf> = self.files(TABLES)?.into_iter().filter(is_small).collect();
        if small.len() >= SMALL_TABLES { self.rewrite(&small, |_| true) } else { Ok(()) }
    }

    /// Returns the file, unless there was nothing to write.
    fn write_table(&self, draft: &Draft) -> Result<Option<PathBuf>> {
        let write =
            |bytes: Vec<u8>| self.write_in(TABLES, &format!("{:016x}", xxh3_64(&bytes)), &bytes);
        (!draft.members.is_empty()).then(|| write(draft.write())).transpose()
    }

    /// Puts one table in the place of these, with the members that `keep` accepts.
    fn rewrite(&self, tables: &[PathBuf], keep: impl Fn(&Member) -> bool) -> Result<()> {
        let mut draft = Draft::default();
        for path in tables {
            let bytes = map(path)?;
            let table = Table::read(&bytes, true).unwrap_or_default();
            table.members.iter().filter(|it| keep(it)).for_each(|it| draft.copy(&table, it));
        }
        let written = self.write_table(&draft)?;
        let mut old = tables.iter().filter(|&path| Some(path) != written.as_ref());
        old.try_for_each(|path| std::fs::remove_file(path).about(path))
    }

    /// Drops the members that `keep` refuses, and damaged tables.
    pub(super) fn retain_members(&self, keep: impl Fn(&Member) -> bool) -> Result<()> {
        let is_hit = |path: &PathBuf| inspect(path, |table| !table.members.iter().all(&keep));
        let mut hit = self.files(TABLES)?.into_iter().filter(is_hit);
        hit.try_for_each(|path| {
            // On a full disk the whole table goes, or nothing could be removed to make room.
            let rewritten = self.rewrite(std::slice::from_ref(&path), &keep);
            rewritten.or_else(|_| std::fs::remove_file(&path).about(&path))
        })
    }

    /// Brings the tables up to date first, in memory alone if the index cannot be written.
    pub(super) fn shelve_tables(
        &self,
        shelf: &mut Shelf,
        model: &dyn Describer,
        progress: &dyn Progress,
    ) -> Result<()> {
        let (mut found, mut missing) = self.survey(model)?;
        let describe = |entries: &[PathBuf], keep: &(dyn Fn(Draft) -> Result<()> + Sync)| {
            progress.stage("preparing the index for search", entries.len() as u64);
            entries.par_iter().with_max_len(1).try_for_each(|entry| {
                let Some(stored) = self.read_listed(entry).transpose()? else { return Ok(()) };
                let described = afresh(model, &stored.entry(), &stored.compressed_original);
                progress.advance(1);
                keep(described.about(entry)?.rows)
            })
        };
        let mut written = Ok(());
        if !missing.is_empty()
            && let Ok(_lock) = self.lock()
        {
            written = self
                .retain_members(|member| model.is_current(&member.encoder, member.is_source))
                .and_then(|()| describe(&self.survey(model)?.1, &|rows| self.add_rows(&rows)))
                .and_then(|()| self.write_pending());
            (found, missing) = self.survey(model)?;
        }
        if !missing.is_empty() {
            let found = Mutex::new(&mut found);
            describe(&missing, &|rows| {
                found.lock().expect("a panic ends the run").add(rows);
                Ok(())
            })?;
        }
        if let Err(error) = written {
            progress.note(&format!("warning: {error}"));
        }
        shelf.tables.extend(found.tables);
        shelf.hashes.extend(found.hashes);
        Ok(())
    }

    /// What there is, and the entries that no table has.
    fn survey(&self, model: &dyn Describer) -> Result<(Shelf, Vec<PathBuf>)> {
        let entries = self.entries()?.into_iter().map(|entry| (hash_of(&entry), entry));
        let mut missing: BTreeMap<String, PathBuf> = entries.collect();
        let mut shelf = Shelf::default();
        shelf.hashes.extend(missing.keys().cloned());
        // Another process may have merged a table away since it was listed.
        for bytes in self.files(TABLES)?.iter().flat_map(|path| map(path)) {
            let members = Table::read(&bytes, false).unwrap_or_default().members;
            if members.iter().all(|member| model.is_current(&member.encoder, member.is_source)) {
                members.iter().for_each(|member| _ = missing.remove(&member.sha256));
                shelf.tables.extend((!members.is_empty()).then(|| Box::new(bytes) as _));
            }
        }
        Ok((shelf, missing.into_values().collect()))
    }
}
