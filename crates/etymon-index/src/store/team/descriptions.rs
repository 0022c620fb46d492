//! What each model makes of the entries: writing it, downloading it, and making what is missing.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use etymon_core::progress::Progress;
use etymon_core::{Result, confinement};
use pgvector::{Bit, HalfVector};
use postgres::Transaction;
use postgres::fallible_iterator::FallibleIterator;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::cache::{self, Cache};
use super::session::Outcome;
use super::{Team, find, joined, lock, revision_of};
use crate::store::stored::afresh;
use crate::store::{Describer, Description, Entry, Stored, note_other_model};
use crate::{Draft, Member, Reference, Signature, Vector};

/// Rows that one statement inserts.
const BATCH: usize = 2000;

/// An entry, with one of its descriptions if it has any.
pub struct Listed {
    /// Its rows are counted from 0.
    pub member: Member,
    pub id: Option<i64>,
    checksum: String,
}

pub fn bits(signature: &Signature) -> Bit {
    Bit::from_bytes(bytemuck::bytes_of(signature))
}

/// Half precision holds each byte's value exactly.
pub fn halves(vector: &Vector) -> HalfVector {
    HalfVector::from_f32_slice(&vector.0.map(f32::from))
}

/// In the order of the entries' hashes.
pub fn list(sql: &mut Transaction, with_samples: bool) -> Outcome<Vec<Listed>> {
    let all = "SELECT sha256, path, coalesce(encoder, ''), is_source, coalesce(functions, 0),
            id, coalesce(checksum, '')
        FROM entries LEFT JOIN descriptions ON entry = sha256
        WHERE $1 OR named_functions > 0 ORDER BY sha256";
    let listed = |row: postgres::Row| Listed {
        member: Member {
            sha256: row.get(0),
            path: row.get(1),
            encoder: row.get(2),
            is_source: row.get(3),
            rows: 0..row.get::<_, i64>(4) as usize,
        },
        id: row.get(5),
        checksum: row.get(6),
    };
    Ok(sql.query(all, &[&with_samples])?.into_iter().map(listed).collect())
}

/// The descriptions that `model` made, and the hashes of the entries that have none.
pub fn survey(listed: Vec<Listed>, model: &dyn Describer) -> (Vec<Listed>, Vec<String>) {
    let (current, others): (Vec<_>, Vec<_>) = listed
        .into_iter()
        .partition(|it| model.is_current(&it.member.encoder, it.member.is_source));
    let mut stale = Vec::from_iter(others.into_iter().map(|it| it.member.sha256));
    stale.dedup();
    stale.retain(|hash| current.binary_search_by_key(&hash, |it| &it.member.sha256).is_err());
    (current, stale)
}

/// Does nothing if the entry has a description by this model. The caller holds the entry's lock.
pub fn insert(sql: &mut Transaction, stored: &Stored, rows: &Draft) -> Outcome<()> {
    let (reference, count) = (stored.to_bytes(&[]), rows.rows.len());
    let inserted = sql.query_opt(
        "INSERT INTO descriptions (entry, encoder, functions, checksum, reference)
        VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING id",
        &[
            &stored.sha256,
            &stored.encoder,
            &(count as i64),
            &cache::checksum(&reference),
            &reference,
        ],
    )?;
    let Some(id) = inserted.map(|row| row.get::<_, i64>(0)) else { return Ok(()) };

    let key = |row: usize| {
        let parts =
            [bytemuck::bytes_of(&rows.signatures[row]), bytemuck::bytes_of(&rows.vectors[row])];
        xxh3_128(&parts.concat()).to_be_bytes().to_vec()
    };
    let keys = Vec::from_iter((0..count).map(key));
    for start in (0..count).step_by(BATCH) {
        let batch = start..count.min(start + BATCH);
        let numbers =
            |of: &dyn Fn(usize) -> u64| Vec::from_iter(batch.clone().map(|it| of(it) as i64));
        let labels = batch.clone().map(|row| Vec::from_iter(rows.labels(row)).join(&0));
        sql.execute(
            "INSERT INTO functions SELECT $1, *
            FROM unnest($2::int8[], $3::bytea[], $4::int8[], $5::int8[], $6::int8[], $7::bytea[])",
            &[
                &id,
                &numbers(&|row| row as u64),
                &&keys[batch.clone()],
                &numbers(&|row| rows.rows[row].address),
                &numbers(&|row| rows.rows[row].hash),
                &numbers(&|row| rows.rows[row].size.into()),
                &Vec::from_iter(labels),
            ],
        )?;
    }

    // Every writer inserts points in the same order, so that no two wait for each other.
    let new = "SELECT point, min(number) FROM functions
        WHERE description = $1 AND NOT EXISTS (SELECT FROM points WHERE key = point)
        GROUP BY point ORDER BY point";
    for batch in sql.query(new, &[&id])?.chunks(BATCH) {
        let numbers = || batch.iter().map(|row| row.get::<_, i32>(1) as usize);
        sql.execute(
            "INSERT INTO points SELECT * FROM unnest($1::bytea[], $2::bit(512)[], $3::halfvec[])
            ON CONFLICT DO NOTHING",
            &[
                &Vec::from_iter(numbers().map(|row| &keys[row])),
                &Vec::from_iter(numbers().map(|row| bits(&rows.signatures[row]))),
                &Vec::from_iter(numbers().map(|row| halves(&rows.vectors[row]))),
            ],
        )?;
    }
    Ok(())
}

impl Team {
    pub(super) fn download_references(
        &self,
        model: &dyn Describer,
        progress: &dyn Progress,
    ) -> Result<Vec<Reference>> {
        let cache = Cache::new(&self.identity, "references");
        let (files, stale) = self.session.read(|sql| {
            let listed = list(sql, false)?;
            cache.retain(listed.iter().map(|it| &*it.checksum));
            let (current, stale) = survey(listed, model);
            let (mut files, mut missing) = (Vec::new(), Vec::new());
            for Listed { member, id, checksum, .. } in current {
                match cache.get(&checksum) {
                    Some(bytes) => files.push((member.sha256, bytes)),
                    None => missing.push(id),
                }
            }
            if !missing.is_empty() {
                progress.stage("downloading the index", missing.len() as u64);
                let wanted = "SELECT entry, reference FROM descriptions WHERE id = ANY ($1)";
                sql.query_raw(wanted, [&missing])?.for_each(|row| {
                    cache.put(row.get(1));
                    files.push((row.get(0), row.get(1)));
                    progress.advance(1);
                    Ok(())
                })?;
            }
            Ok((files, stale))
        })?;
        let read = |(sha256, bytes): (String, Vec<u8>)| {
            let stored =
                Stored::from_bytes(&bytes).map_err(|cause| self.damaged(&sha256, cause))?;
            Ok((sha256, stored.reference))
        };
        let mut references: BTreeMap<_, _> =
            files.into_par_iter().map(read).collect::<Result<_>>()?;
        let keep = |stored: Stored, _| (stored.sha256, stored.reference);
        references.extend(self.describe_afresh(&stale, model, progress, keep)?);
        Ok(references.into_values().collect())
    }

    /// Describes entries from their originals, for the whole team if this user may write.
    pub(super) fn describe_afresh<T: Send>(
        &self,
        hashes: &[String],
        model: &dyn Describer,
        progress: &dyn Progress,
        keep: impl Fn(Stored, Draft) -> T + Sync,
    ) -> Result<Vec<T>> {
        if !hashes.is_empty() {
            note_other_model(&self.session.name, progress);
            progress.stage("describing the index afresh", hashes.len() as u64);
        }
        let refusal = OnceLock::new();
        let describe = |sha256: &String| {
            let pieces = "SELECT bytes FROM originals WHERE entry = $1 ORDER BY piece";
            let (row, compressed_original) = (self.session)
                .read(|sql| Ok((find(sql, sha256)?, joined(&sql.query(pieces, &[sha256])?))))?;
            // It may have been removed since it was listed.
            let Some(entry) = row.map(|row| self.with_names(&row)).transpose()? else {
                return Ok(None);
            };
            let Description { encoder, reference, rows } =
                afresh(model, &entry, &compressed_original)
                    .map_err(|it| self.damaged(sha256, it))?;
            let Entry { path, sha256, given_names, revision, .. } = entry;
            let stored =
                Stored { path, sha256, encoder, given_names, reference, compressed_original };
            let save = |sql: &mut Transaction| {
                lock(sql, &stored.sha256)?;
                let is_same = revision_of(sql, &stored.sha256)? == Some(revision);
                if is_same { insert(sql, &stored, &rows) } else { Ok(()) }
            };
            if refusal.get().is_none() && !confinement::is_confined() {
                _ = self.session.write(save).map_err(|error| refusal.set(error));
            }
            progress.advance(1);
            Ok(Some(keep(stored, rows)))
        };
        let kept = hashes.par_iter().with_max_len(1).map(describe).collect::<Result<Vec<_>>>()?;
        refusal.get().inspect(|error| progress.note(&format!("warning: {error}")));
        Ok(kept.into_iter().flatten().collect())
    }
}
