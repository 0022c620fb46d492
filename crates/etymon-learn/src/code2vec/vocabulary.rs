//! The sub-tokens and features that have a row in the network's table of embeddings.

use std::cmp::Reverse;
use std::hash::Hash;

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Example, NAME_WORDS, paths};

/// The rows before the words'.
pub const UNKNOWN: usize = 0;
pub const END: usize = 1;
const RESERVED: [&str; 2] = ["<unknown>", "<end>"];
/// Features are counted in about this many functions.
const FEATURE_SAMPLE: usize = 30_000;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sizes {
    /// The sub-tokens that have a vector.
    pub words: usize,
    /// How many of them a name can have although the function does not.
    pub name_words: usize,
    /// The paths, parts of paths and places of leaves that have a vector.
    pub features: usize,
}

/// Rows go: the words that names are made of, the other words, features, and places in a name.
pub struct Vocabulary {
    pub words: Vec<String>,
    pub name_words: usize,
    pub features: Vec<u32>,
    word_rows: FxHashMap<String, usize>,
    feature_rows: FxHashMap<u32, usize>,
}

impl Vocabulary {
    pub fn new(words: Vec<String>, name_words: usize, features: Vec<u32>) -> Result<Self, String> {
        if !(RESERVED.len()..=words.len()).contains(&name_words) {
            return Err("its vocabulary has no words for names".into());
        }
        let word_rows = words.iter().cloned().zip(0..).collect();
        let feature_rows = features.iter().copied().zip(words.len()..).collect();
        Ok(Self { words, name_words, features, word_rows, feature_rows })
    }

    pub fn count(examples: &[Example], sizes: Sizes) -> Result<Self, String> {
        let mut words = Vec::from(RESERVED);
        let in_names = widespread(examples, |it| it.name.iter().map(String::as_str).collect());
        words.extend(in_names.iter().take(sizes.name_words.saturating_sub(words.len())));
        let name_words = words.len();
        let taken = FxHashSet::from_iter(words.clone());
        let in_bodies = widespread(examples, |it| it.outline.words().collect());
        let others = in_bodies.into_iter().filter(|word| !taken.contains(word));
        words.extend(others.take(sizes.words.saturating_sub(name_words)));

        let sample = examples.iter().step_by(examples.len().div_ceil(FEATURE_SAMPLE).max(1));
        let mut features = widespread(sample, |example| {
            paths::all_features(&example.outline, &mut Rng::with_seed(0))
        });
        features.truncate(sizes.features);
        Self::new(words.into_iter().map(String::from).collect(), name_words, features)
    }

    pub fn rows(&self) -> usize {
        self.place_row(NAME_WORDS) + 1
    }

    pub fn word_row(&self, word: &str) -> usize {
        self.word_rows.get(word).copied().unwrap_or(UNKNOWN)
    }

    /// The row of a word that can be written without being copied.
    pub fn name_row(&self, word: &str) -> Option<usize> {
        Some(self.word_row(word)).filter(|&row| row != UNKNOWN && row < self.name_words)
    }

    pub fn feature_rows<const N: usize>(&self, features: [u32; N]) -> impl Iterator<Item = usize> {
        features.into_iter().filter_map(|feature| self.feature_rows.get(&feature).copied())
    }

    /// The row that says how many words of a name are written.
    pub fn place_row(&self, place: usize) -> usize {
        self.words.len() + self.features.len() + place
    }
}

/// Items in falling order of use. Use in many projects beats heavy use in one, whose jargon
/// would be of no help elsewhere.
fn widespread<'a, T: Hash + Ord + Send>(
    examples: impl IntoIterator<Item = &'a Example>,
    items: impl Fn(&'a Example) -> Vec<T> + Sync,
) -> Vec<T> {
    let mut projects: FxHashMap<u32, Vec<&Example>> = FxHashMap::default();
    examples.into_iter().for_each(|it| projects.entry(it.project).or_default().push(it));
    let count = |(_, examples): (u32, Vec<&'a Example>)| {
        let mut counts: FxHashMap<T, u64> = FxHashMap::default();
        for item in examples.into_iter().flat_map(|it| FxHashSet::from_iter(items(it))) {
            *counts.entry(item).or_default() += 1;
        }
        counts
    };
    let mut scores: FxHashMap<T, u64> = FxHashMap::default();
    for (item, count) in
        projects.into_par_iter().map(count).collect::<Vec<_>>().into_iter().flatten()
    {
        *scores.entry(item).or_default() += 1 + u64::from(count.ilog2());
    }
    let mut ranked: Vec<_> =
        scores.into_iter().map(|(item, score)| (Reverse(score), item)).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, item)| item).collect()
}
