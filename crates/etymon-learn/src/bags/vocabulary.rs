//! The features that many packages share. Only those get weights of their own: any other is
//! weighted by its class, as a feature of an unseen package will be.

use bytemuck::{Pod, Zeroable};
use etymon_core::program::Feature;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    hash: u32,
    /// The negated logarithm, to base 2, of the share of functions that have it. At most `RARE`.
    rarity: u32,
}

/// The rarity of every feature outside the vocabulary.
pub const RARE: usize = 15;
/// And its place.
pub const UNKNOWN: u32 = u32::MAX >> 4;
/// Hashes that are compared at once.
const WINDOW: usize = 4;

pub struct Vocabulary {
    /// The commonest first.
    pub entries: Vec<Entry>,
    /// How many of the first entries have a learned vector.
    pub embedded: usize,
    /// Each entry's hash, place and rarity in one word, sorted, and then `WINDOW` of padding.
    keys: Vec<u64>,
    /// For each value of a hash's top bits, where such hashes start.
    starts: Vec<u32>,
    shift: u32,
}

impl Vocabulary {
    pub fn new(entries: Vec<Entry>, embedded: usize) -> Result<Self, String> {
        if embedded == 0
            || !(embedded..UNKNOWN as usize).contains(&entries.len())
            || entries.iter().any(|entry| entry.rarity as usize >= RARE)
        {
            return Err("its vocabulary is empty or damaged".into());
        }
        let key = |(it, place): (&Entry, u32)| {
            u64::from(it.hash) << 32 | u64::from(place << 4 | it.rarity)
        };
        let mut keys = Vec::from_iter(entries.iter().zip(0..).map(key));
        keys.sort_unstable();
        let bits = entries.len().ilog2() + 1;
        let (shift, mut starts) = (u32::BITS - bits, vec![0; (1 << bits) + 1]);
        entries.iter().for_each(|entry| starts[(entry.hash >> shift) as usize + 1] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        keys.extend([u64::MAX; WINDOW]);
        Ok(Self { entries, embedded, keys, starts, shift })
    }

    /// The `size` features that are in the most packages, and in `fewest` at least. A package is
    /// given as the features of each of its functions.
    pub fn count(
        packages: &[Vec<&[Feature]>],
        fewest: usize,
        size: usize,
        embedded: usize,
    ) -> Result<Self, String> {
        let mut counts: FxHashMap<u32, (usize, f32)> = FxHashMap::default();
        for package in packages {
            let share = 1.0 / (package.len() * packages.len()) as f32;
            let mut seen = FxHashSet::default();
            for feature in package.iter().copied().flatten() {
                let (holders, frequency) = counts.entry(feature.hash).or_default();
                *holders += usize::from(seen.insert(feature.hash));
                *frequency += share;
            }
        }
        let mut common: Vec<_> =
            counts.into_iter().filter(|(_, (holders, _))| *holders >= fewest).collect();
        common.sort_unstable_by_key(|&(hash, (holders, _))| (std::cmp::Reverse(holders), hash));
        let entry = |(hash, (_, frequency)): (u32, (usize, f32))| Entry {
            hash,
            rarity: (-frequency.log2() as u32).min(RARE as u32 - 1),
        };
        let entries: Vec<Entry> = common.into_iter().take(size).map(entry).collect();
        let embedded = embedded.min(entries.len());
        Self::new(entries, embedded)
    }

    /// For each entry, its place in `other`.
    pub fn places_in(&self, other: &Self) -> impl Iterator<Item = Option<usize>> {
        self.entries.iter().map(|entry| other.find(entry.hash).map(|(place, _)| place))
    }

    /// A feature's place and rarity, if it has a place.
    pub fn find(&self, hash: u32) -> Option<(usize, usize)> {
        let (place, rarity) = self.look_up(hash);
        (place != UNKNOWN).then_some((place as usize, rarity))
    }

    /// As `find`. A hash map would branch on whether the feature is known, which cannot be predicted.
    #[inline(always)]
    pub(super) fn look_up(&self, hash: u32) -> (u32, usize) {
        let (slot, key) = ((hash >> self.shift) as usize, u64::from(hash) << 32);
        let [start, end] = *self.starts[slot..].first_chunk().expect("the last slot has an end");
        let mut keys = &self.keys[start as usize..];
        if (end - start) as usize > WINDOW {
            keys = &keys[keys.partition_point(|&other| other < key)..];
        }
        // Only the right key leaves nothing in the upper half.
        let window: &[u64; WINDOW] = keys.first_chunk().expect("the keys are padded");
        let answer =
            window.iter().fold(u32::MAX.into(), |least, other| (other ^ key).min(least)) as u32;
        (answer >> 4, (answer & 15) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_is_found_however_the_hashes_crowd() {
        let hashes = (0..40).map(|n| 2 * n).chain((1..40).map(|n| n * 0x0654_3210));
        let entries = Vec::from_iter(hashes.rev().map(|hash| Entry { hash, rarity: hash % 7 }));
        let vocabulary = Vocabulary::new(entries.clone(), 1).unwrap();
        for (entry, place) in entries.iter().zip(0..) {
            assert_eq!(vocabulary.look_up(entry.hash), (place, entry.rarity as usize));
            assert_eq!(vocabulary.look_up(entry.hash + 1), (UNKNOWN, RARE));
        }
    }
}
