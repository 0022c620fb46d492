//! A team's index, in PostgreSQL with pgvector. `schema.sql` has its tables.
//!
//! Each entry is written in one transaction. Writers analyse without a lock, and one that finds
//! that its entry has changed meanwhile starts again from the new one, so both keep their names.

mod address;
mod cache;
mod descriptions;
mod search;
mod session;
mod tls;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result};
use postgres::{Row, Transaction};

pub use address::is_database;
pub use search::Served;

use super::{Access, Describer, Entry, Fixes, Store, Stored};
use crate::{Draft, Origin, Reference, Shelf};
use address::Address;
use cache::Cache;
use session::{Outcome, SETTINGS, Session};

const SCHEMA_VERSION: i32 = 1;
const PIECE_BYTES: usize = 8 << 20;
/// Writers share this lock, and whoever makes the tables or removes points takes it alone.
const INDEX_LOCK: i64 = i64::from_be_bytes(*b"etymon\0\0");
const ENTRY: &str = "sha256, path, library, version, build, is_source, named_functions, revision";

pub struct Team {
    session: Session,
    identity: String,
}

/// From the columns of `ENTRY`.
fn entry(row: &Row) -> Entry {
    Entry {
        sha256: row.get(0),
        path: row.get(1),
        origin: Origin { library: row.get(2), version: row.get(3), build: row.get(4) },
        is_source: row.get(5),
        functions: row.get::<_, i64>(6) as usize,
        revision: row.get(7),
        given_names: Default::default(),
    }
}

fn find(sql: &mut Transaction, sha256: &str) -> Outcome<Option<Row>> {
    sql.query_opt(
        &format!("SELECT {ENTRY}, given_names FROM entries WHERE sha256 = $1"),
        &[&sha256],
    )
}

/// Waits for any other writer of this hash.
fn lock(sql: &mut Transaction, sha256: &str) -> Outcome<()> {
    sql.execute("SELECT pg_advisory_xact_lock_shared($1)", &[&INDEX_LOCK])?;
    sql.execute("SELECT pg_advisory_xact_lock(hashtextextended($1, $2))", &[&sha256, &INDEX_LOCK])?;
    Ok(())
}

fn revision_of(sql: &mut Transaction, sha256: &str) -> Outcome<Option<i64>> {
    let row = sql.query_opt("SELECT revision FROM entries WHERE sha256 = $1", &[&sha256])?;
    Ok(row.map(|row| row.get(0)))
}

fn schema_version(sql: &mut Transaction) -> Outcome<Option<i32>> {
    let made = "SELECT FROM pg_tables WHERE schemaname = 'etymon' AND tablename = 'version'";
    match sql.query_opt(made, &[])? {
        Some(_) => sql.query_one("SELECT max(version) FROM etymon.version", &[])?.try_get(0),
        None => Ok(None),
    }
}

/// None if pgvector is too old.
fn create(sql: &mut Transaction) -> Outcome<Option<i32>> {
    sql.execute("SELECT pg_advisory_xact_lock($1)", &[&INDEX_LOCK])?;
    let is_recent = "SELECT FROM pg_extension
        WHERE extname = 'vector' AND string_to_array(extversion, '.')::int[] >= '{0, 8}'";
    if schema_version(sql)?.is_none() {
        sql.batch_execute(&format!("CREATE EXTENSION IF NOT EXISTS vector; {SETTINGS}"))?;
        if sql.query_opt(is_recent, &[])?.is_some() {
            sql.batch_execute(include_str!("schema.sql"))?;
        }
    }
    schema_version(sql)
}

fn joined(pieces: &[Row]) -> Vec<u8> {
    Vec::from_iter(pieces.iter().map(|piece| piece.get::<_, &[u8]>(0))).concat()
}

impl Team {
    pub fn open(index: &Path, access: Access) -> Result<Self> {
        let address = Address::read(index).about(index)?;
        let session = Session::new(index, &address)?;
        let version = match session.read(schema_version)? {
            Some(version) => version,
            None if access != Access::Create => return Err(super::not_an_index(index)),
            None => session.write(create)?.ok_or("needs pgvector 0.8 or later").about(index)?,
        };
        if version > SCHEMA_VERSION {
            let cause = format!("the index has schema version {version}, and needs a newer etymon");
            return Err(Error::new(index, cause));
        }
        Ok(Self { session, identity: address.identity() })
    }

    /// What to call an entry in an error.
    fn name_of(&self, sha256: &str) -> String {
        format!("entry {sha256:.12} of {}", self.session.name.display())
    }

    fn damaged(&self, sha256: &str, cause: impl std::fmt::Display) -> Error {
        let remedy = format!("to drop it, give `etymon index remove` the hash {sha256:.12}");
        Error::new(self.name_of(sha256), format!("{cause}; {remedy}"))
    }

    /// From a row that `find` gave.
    fn with_names(&self, row: &Row) -> Result<Entry> {
        let entry = entry(row);
        let names = serde_json::from_slice(row.get("given_names"));
        Ok(Entry { given_names: names.map_err(|it| self.damaged(&entry.sha256, it))?, ..entry })
    }
}

impl Store for Team {
    fn list(&self) -> Result<Vec<(String, Result<Entry>)>> {
        let all = format!("SELECT {ENTRY} FROM entries ORDER BY sha256");
        let rows = self.session.read(|sql| sql.query(&all, &[]))?;
        Ok(rows.iter().map(entry).map(|entry| (entry.sha256.clone(), Ok(entry))).collect())
    }

    fn find(&self, sha256: &str) -> Result<Option<Entry>> {
        self.session.read(|sql| find(sql, sha256))?.map(|row| self.with_names(&row)).transpose()
    }

    fn put(&self, stored: &Stored, rows: &Draft, earlier: Option<&Entry>) -> Result<bool> {
        let Entry { sha256, path, origin, is_source, functions, given_names, .. } = &stored.entry();
        let revision =
            RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now())) as i64;
        let names = serde_json::to_vec(given_names).expect("names are plain data");
        let upsert = format!(
            "INSERT INTO entries ({ENTRY}, given_names) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
            ON CONFLICT (sha256) DO UPDATE SET ({ENTRY}, given_names) = ($1, $2, $3, $4, $5, $6, $7, $8, $9)"
        );
        self.session.write(|sql| {
            lock(sql, sha256)?;
            let found = revision_of(sql, sha256)?;
            if found != earlier.map(|earlier| earlier.revision) {
                // Its own revision is there if only the reply to its commit was lost.
                return Ok(found == Some(revision));
            }
            let (Origin { library, version, build }, functions) = (origin, &(*functions as i64));
            sql.execute(
                &upsert,
                &[sha256, path, library, version, build, is_source, functions, &revision, &names],
            )?;
            let pieces = stored.compressed_original.chunks(PIECE_BYTES).zip(0i32..);
            for (bytes, piece) in pieces.filter(|_| earlier.is_none()) {
                sql.execute(
                    "INSERT INTO originals VALUES ($1, $2, $3)",
                    &[sha256, &piece, &bytes],
                )?;
            }
            sql.execute("DELETE FROM descriptions WHERE entry = $1", &[sha256])?;
            descriptions::insert(sql, stored, rows).map(|()| true)
        })
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn remove(&self, hashes: &[&str]) -> Result<()> {
        self.session.write(|sql| {
            sql.execute("SELECT pg_advisory_xact_lock($1)", &[&INDEX_LOCK])?;
            sql.execute("DELETE FROM entries WHERE sha256 = ANY ($1)", &[&hashes])?;
            sql.execute("DELETE FROM fixes WHERE sha256 = ANY ($1)", &[&hashes])?;
            sql.batch_execute(
                "DELETE FROM points WHERE NOT EXISTS (SELECT FROM functions WHERE point = key)",
            )
        })
    }

    fn references(&self, model: &dyn Describer, progress: &dyn Progress) -> Result<Vec<Reference>> {
        self.download_references(model, progress)
    }

    fn shelve(
        self: Box<Self>,
        shelf: &mut Shelf,
        model: &dyn Describer,
        progress: &dyn Progress,
    ) -> Result<()> {
        let listed = self.session.read(|sql| descriptions::list(sql, true))?;
        let (current, stale) = descriptions::survey(listed, model);
        self.describe_afresh(&stale, model, progress, |_, rows| rows)?
            .into_iter()
            .for_each(|rows| shelf.add(rows));
        shelf.servers.push(Served::new(*self, current));
        Ok(())
    }

    fn fixes(&self) -> Result<Vec<Fixes>> {
        let cache = Cache::new(&self.identity, "fixes");
        self.session.read(|sql| {
            let listed = "SELECT sha256, checksum FROM fixes WHERE piece = 0 ORDER BY sha256";
            let listed = sql.query(listed, &[])?;
            cache.retain(listed.iter().map(|row| row.get(1)));
            let fetch = |row: &Row| {
                let sha256: String = row.get(0);
                let mut download = || {
                    let pieces = "SELECT bytes FROM fixes WHERE sha256 = $1 ORDER BY piece";
                    sql.query(pieces, &[&sha256])
                        .map(|it| joined(&it))
                        .inspect(|it| _ = cache.put(it))
                };
                let bytes = Ok(cache.get(row.get(1)).map_or_else(&mut download, Ok)?);
                Ok(Fixes { name: self.name_of(&sha256).into(), sha256, bytes })
            };
            listed.iter().map(fetch).collect()
        })
    }

    fn put_fixes(&self, sha256: &str, bytes: &[u8]) -> Result<&'static str> {
        let (checksum, mut change) = (cache::checksum(bytes), None);
        self.session.write(|sql| {
            lock(sql, sha256)?;
            let earlier = "SELECT checksum = $2 FROM fixes WHERE sha256 = $1 AND piece = 0";
            let was_same = sql.query_opt(earlier, &[&sha256, &checksum])?.map(|row| row.get(0));
            // A second attempt may find what the first one wrote.
            let change = *change.get_or_insert(super::change(was_same));
            if was_same != Some(true) {
                sql.execute("DELETE FROM fixes WHERE sha256 = $1", &[&sha256])?;
                for (bytes, piece) in bytes.chunks(PIECE_BYTES).zip(0i32..) {
                    let insert = "INSERT INTO fixes VALUES ($1, $2, $3, $4)";
                    sql.execute(insert, &[&sha256, &piece, &checksum, &bytes])?;
                }
            }
            Ok(change)
        })
    }

    fn revision(&self) -> Result<u64> {
        let all = "SELECT coalesce(bit_xor(revision), 0) FROM (
            SELECT revision FROM entries
            UNION ALL SELECT hashtextextended(checksum, piece) FROM fixes
        ) revisions";
        Ok(self.session.read(|sql| sql.query_one(all, &[]))?.get::<_, i64>(0) as u64)
    }
}
