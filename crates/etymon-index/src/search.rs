//! Searches the members of some tables: for one function, or for all that a program has.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::nearest::Buckets;
use crate::{Member, Point, Row, Signature, Table, Vector};

/// Rows that one thread takes at a time.
const PIECE: usize = 1 << 15;
/// This many more than are asked for are chosen by their signatures, and ranked by their vectors.
const SPARE: usize = 1000;

/// The members to search, each with its table.
pub struct Searched<'a>(pub Vec<(&'a Table<'a>, &'a Member)>);

#[derive(Debug, Clone, Copy)]
pub struct Found {
    /// Its place among those searched.
    pub member: usize,
    pub row: usize,
    pub similarity: f32,
}

/// For one member, each query that it has, with the row that is most like it.
pub type Overlap = Vec<(usize, Found)>;

/// A distance, a member and a row.
type Near = (u32, u32, u32);

/// The least few of all that are offered.
struct Least {
    kept: Vec<Near>,
    count: usize,
    /// Nothing this far can be among them.
    bound: u32,
}

impl Least {
    fn prune(&mut self) {
        if self.kept.len() > self.count {
            self.bound = self.kept.select_nth_unstable(self.count).1.0 + 1;
            self.kept.truncate(self.count);
        }
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt",
    "x86_64+avx2+popcnt",
    "x86_64+popcnt"
))]
fn scan(
    signatures: &[Signature],
    query: &Signature,
    (member, first): (u32, u32),
    least: &mut Least,
) {
    for (signature, row) in signatures.iter().zip(first..) {
        let distance = signature.distance(query);
        if distance < least.bound {
            least.kept.push((distance, member, row));
            if least.kept.len() > 2 * least.count {
                least.prune();
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn cosines(vector: &Vector, queries: &[(Vector, f32)], out: &mut [f32]) {
    let length = vector.length();
    for ((query, query_length), cosine) in queries.iter().zip(out) {
        *cosine = vector.dot(query) / (length * query_length);
    }
}

#[multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn meet(
    signatures: &[Signature],
    queries: &[Signature],
    buckets: &Buckets,
    furthest: u32,
) -> FxHashMap<u32, (u32, usize)> {
    let mut best = FxHashMap::default();
    buckets.meet(
        signatures,
        #[inline(always)]
        |row, query| {
            let distance = signatures[row].distance(&queries[query]);
            if distance <= furthest {
                let held = best.entry(query as u32).or_insert((distance, row));
                *held = (distance, row).min(*held);
            }
        },
    );
    best
}

/// The most similar first, and then in the order of the members.
fn keep_best(found: &mut Vec<Found>, count: usize) {
    found.sort_by(|a, b| {
        b.similarity.total_cmp(&a.similarity).then((a.member, a.row).cmp(&(b.member, b.row)))
    });
    found.truncate(count);
}

impl<'a> Searched<'a> {
    /// These members and those of `tables`, each once, in the order of their paths.
    pub fn and(&self, tables: &'a [Table<'a>]) -> Self {
        let more = tables.iter().flat_map(|table| table.members.iter().map(move |it| (table, it)));
        let mut members = Vec::from_iter(self.0.iter().copied().chain(more));
        members.sort_by_key(|&(_, member)| (&member.path, &member.sha256));
        let mut seen = FxHashSet::default();
        members.retain(|&(_, member)| seen.insert(&member.sha256));
        Self(members)
    }

    pub fn functions(&self) -> usize {
        self.0.iter().map(|(_, member)| member.rows.len()).sum()
    }

    pub fn row(&self, found: &Found) -> &Row {
        &self.0[found.member].0.rows[found.row]
    }

    fn pieces(&self) -> Vec<(usize, Range<usize>)> {
        let pieces = |(member, (_, Member { rows, .. })): (usize, &(_, &Member))| {
            let end = rows.end;
            rows.clone().step_by(PIECE).map(move |start| (member, start..end.min(start + PIECE)))
        };
        self.0.iter().enumerate().flat_map(pieces).collect()
    }

    /// The `count` rows whose signatures are nearest.
    pub fn by_signature(&self, query: &Signature, count: usize) -> Vec<Found> {
        let empty = || Least { kept: Vec::new(), count, bound: u32::MAX };
        let pieces = self.pieces();
        // Few parts, since each must find its own bound.
        let part = pieces.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        let of_part = |pieces: &[(usize, Range<usize>)]| {
            let mut least = empty();
            for (member, rows) in pieces {
                let start = (*member as u32, rows.start as u32);
                scan(&self.0[*member].0.signatures[rows.clone()], query, start, &mut least);
            }
            least.kept
        };
        let mut least =
            Least { kept: pieces.par_chunks(part).flat_map(of_part).collect(), ..empty() };
        least.prune();
        let found = |(distance, member, row): Near| Found {
            member: member as usize,
            row: row as usize,
            similarity: Signature::similarity(distance),
        };
        least.kept.into_iter().map(found).collect()
    }

    /// The `count` most similar rows, the best first. It may miss one whose signature misleads.
    pub fn nearest(&self, query: &Point, count: usize) -> Vec<Found> {
        let mut found = self.by_signature(&query.signature, 2 * count + SPARE);
        found.par_iter_mut().for_each(|found| found.similarity = self.similarity(query, found));
        keep_best(&mut found, count);
        found
    }

    pub fn similarity(&self, query: &Point, found: &Found) -> f32 {
        let (mut cosine, query) = ([0.0], [(query.vector, query.vector.length())]);
        cosines(&self.0[found.member].0.vectors[found.row], &query, &mut cosine);
        cosine[0]
    }

    /// What `nearest` should find for each query, by comparing every vector.
    pub fn exactly_nearest(&self, queries: &[Point], count: usize) -> Vec<Vec<Found>> {
        let queries: Vec<_> = queries.iter().map(|it| (it.vector, it.vector.length())).collect();
        let none = || vec![Vec::new(); queries.len()];
        let of_piece = |mut best: Vec<Vec<Found>>, (member, rows): (usize, Range<usize>)| {
            let mut similarities = vec![0.0; queries.len()];
            for row in rows {
                cosines(&self.0[member].0.vectors[row], &queries, &mut similarities);
                for (best, &similarity) in best.iter_mut().zip(&similarities) {
                    if best.get(count - 1).is_none_or(|last| similarity > last.similarity) {
                        best.push(Found { member, row, similarity });
                        keep_best(best, count);
                    }
                }
            }
            best
        };
        self.pieces().into_par_iter().fold(none, of_piece).reduce(none, |mut all, part| {
            for (best, more) in all.iter_mut().zip(part) {
                best.extend(more);
                keep_best(best, count);
            }
            all
        })
    }

    /// For each member, the queries that it has a function at least this similar to.
    pub fn overlaps(&self, queries: &[Signature], similarity: f32) -> Vec<Overlap> {
        let (buckets, furthest) = (Buckets::new(queries), Signature::distance_at(similarity));
        let overlap = |(place, (table, member)): (usize, &(&Table, &Member))| {
            let best = meet(&table.signatures[member.rows.clone()], queries, &buckets, furthest);
            let pair = |(query, (distance, row)): (u32, (u32, usize))| {
                let (row, similarity) = (member.rows.start + row, Signature::similarity(distance));
                (query as usize, Found { member: place, row, similarity })
            };
            best.into_iter().map(pair).collect()
        };
        self.0.par_iter().enumerate().with_max_len(1).map(overlap).collect()
    }
}
