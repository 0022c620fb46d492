//! Finds the nearest symbols for every function of a program at once.
//!
//! The queries are hashed into buckets by short bands of their bits, and the catalog streams past
//! them. So the catalog needs no search structure, and is read once and in order.

use std::sync::Mutex;

use multiversion::multiversion;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::catalog::Variant;
use crate::signature::Columns;
use crate::{Catalog, Signature, SymbolId};

pub const NEAREST: usize = 6;
/// About a cosine of 0.3. Anything further is chance.
const FURTHEST: u32 = 206;
/// Comparing every pair costs no more than hashing, up to this many queries.
const FEW_QUERIES: usize = 24;
const FEW_PAIRS: usize = 1 << 25;
/// A bucket is cut to this many queries. They share other bands with anything really near.
const BUCKET: usize = 48;
/// Signatures that stay in the cache while all queries pass.
const ROWS: usize = 512;

type Part<'a> = (&'a [Signature], &'a [Variant]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbour {
    pub distance: u32,
    pub symbol: SymbolId,
}

/// The nearest first. Unused places are at `FURTHEST`.
#[derive(Clone, Copy)]
struct Best([Neighbour; NEAREST]);

impl Best {
    const NONE: Self = Self([Neighbour { distance: FURTHEST, symbol: 0 }; NEAREST]);

    /// Nothing further can get in.
    fn bound(&self) -> u32 {
        self.0[NEAREST - 1].distance
    }

    /// Returns the new bound.
    #[inline(never)]
    fn offer(&mut self, distance: u32, symbol: SymbolId) -> u32 {
        let new = Neighbour { distance, symbol };
        if new < self.0[NEAREST - 1] {
            let same =
                self.0.iter().position(|old| old.symbol == new.symbol && old.distance < FURTHEST);
            let replaced = same.unwrap_or(NEAREST - 1);
            if new < self.0[replaced] {
                let place = self.0.iter().filter(|&&old| old < new).count();
                self.0.copy_within(place..replaced, place + 1);
                self.0[place] = new;
            }
        }
        self.bound()
    }
}

pub(crate) struct Buckets {
    bits: usize,
    /// For each band and each value of it, where its queries start.
    starts: Vec<u32>,
    queries: Vec<u32>,
}

impl Buckets {
    pub(crate) fn new(queries: &[Signature]) -> Self {
        let bits = match queries.len() {
            ..=600 => 10,
            601..=12_000 => 12,
            _ => 16,
        };
        let (bands, count) = (Signature::bands(bits), queries.len());
        let (mut starts, mut members) = (vec![0; (bands << bits) + 1], vec![0; bands * count]);
        let parts = starts[1..].par_chunks_mut(1 << bits).zip(members.par_chunks_mut(count.max(1)));
        parts.enumerate().for_each(|(band, (ends, members))| {
            queries.iter().for_each(|query| ends[query.band(band, bits)] += 1);
            let mut total = (band * count) as u32;
            ends.iter_mut().for_each(|end| total += std::mem::replace(end, total));
            for (query, place) in queries.iter().zip(0..) {
                let end = &mut ends[query.band(band, bits)];
                members[*end as usize - band * count] = place;
                *end += 1;
            }
        });
        members.extend([0; BUCKET]);
        Self { bits, starts, queries: members }
    }

    /// Calls `visit` with the place of each of `signatures`, and each query that shares a band with
    /// it, once for each such band.
    #[inline(always)]
    pub(crate) fn meet(&self, signatures: &[Signature], mut visit: impl FnMut(usize, usize)) {
        /// Most buckets hold no more, and copying a fixed number saves a branch that cannot be predicted.
        const USUAL: usize = 8;
        let Self { bits, starts, queries: members } = self;
        let mut pairs = vec![0u64; signatures.len().min(ROWS) * BUCKET + USUAL];
        for (block, first) in signatures.chunks(ROWS).zip((0u64..).step_by(ROWS)) {
            // A band at a time, so that its buckets stay in the cache.
            for band in 0..Signature::bands(*bits) {
                let (starts, mut count) = (&starts[band << bits..], 0);
                for (signature, row) in block.iter().zip(first..) {
                    let key = signature.band(band, *bits);
                    let (start, end) = (starts[key] as usize, starts[key + 1] as usize);
                    let (length, mut copied) = ((end - start).min(BUCKET), 0);
                    loop {
                        let queries: [u32; USUAL] =
                            *members[start + copied..].first_chunk().expect("they are padded");
                        pairs[count + copied..][..USUAL]
                            .copy_from_slice(&queries.map(|query| row << 32 | u64::from(query)));
                        copied += USUAL;
                        if copied >= length {
                            break;
                        }
                    }
                    count += length;
                }
                for &pair in &pairs[..count] {
                    visit((pair >> 32) as usize, pair as u32 as usize);
                }
            }
        }
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt",
    "x86_64+avx2+popcnt",
    "x86_64+popcnt"
))]
fn scan_buckets(
    parts: &mut dyn Iterator<Item = Part>,
    queries: &[Signature],
    buckets: &Buckets,
) -> Vec<Best> {
    let mut best = vec![Best::NONE; queries.len()];
    let mut bounds = vec![FURTHEST as u8; queries.len()];
    for (signatures, variants) in parts {
        buckets.meet(
            signatures,
            #[inline(always)]
            |row, query| {
                let distance = queries[query].distance(&signatures[row]);
                if distance <= bounds[query].into() {
                    bounds[query] = best[query].offer(distance, variants[row].symbol) as u8;
                }
            },
        );
    }
    best
}

#[multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt",
    "x86_64+avx2+popcnt",
    "x86_64+popcnt"
))]
fn scan_all(parts: &mut dyn Iterator<Item = Part>, queries: &[Signature]) -> Vec<Best> {
    let mut best = vec![Best::NONE; queries.len()];
    let (mut columns, mut distances) = (Columns::default(), [0; Columns::ROWS]);
    for (signatures, variants) in parts {
        columns.fill(signatures);
        for (query, best) in queries.iter().zip(&mut best) {
            let mut bound = best.bound().into();
            if columns.distances(query, &mut distances) <= bound {
                for (&distance, variant) in distances.iter().zip(variants) {
                    if distance <= bound {
                        bound = best.offer(distance as u32, variant.symbol).into();
                    }
                }
            }
        }
    }
    best
}

impl Catalog {
    /// For each query, up to `NEAREST` symbols, the nearest first. In a large catalog it may miss
    /// some, and seldom one with a cosine over 0.8.
    pub fn nearest(&self, queries: impl Iterator<Item = Signature>) -> Vec<Vec<Neighbour>> {
        let mut distinct = Vec::new();
        let mut places = FxHashMap::default();
        let place_of = |query| {
            *places.entry(query).or_insert_with(|| {
                distinct.push(query);
                distinct.len() - 1
            })
        };
        let asked: Vec<usize> = queries.map(place_of).collect();
        let few =
            distinct.len() <= FEW_QUERIES || distinct.len() * self.signatures.len() <= FEW_PAIRS;
        let buckets = (!few).then(|| Buckets::new(&distinct));

        // Each thread keeps its own best, and takes the next part when it is free.
        let rows = if few { Columns::ROWS } else { 8 * ROWS };
        let parts = Mutex::new(self.signatures.chunks(rows).zip(self.variants.chunks(rows)));
        let scan = |_| {
            let parts = &mut std::iter::from_fn(|| parts.lock().expect("it cannot panic").next());
            match &buckets {
                Some(buckets) => scan_buckets(parts, &distinct, buckets),
                None => scan_all(parts, &distinct),
            }
        };
        let best = (0..rayon::current_num_threads().min(8)).into_par_iter().map(scan).reduce_with(
            |mut all, part| {
                for (best, more) in all.iter_mut().zip(part) {
                    more.0.into_iter().for_each(|near| _ = best.offer(near.distance, near.symbol));
                }
                all
            },
        );
        let found = |place: usize| {
            best.iter()
                .flat_map(|best| best[place].0)
                .filter(|near| near.distance < FURTHEST)
                .collect()
        };
        asked.into_iter().map(found).collect()
    }
}
