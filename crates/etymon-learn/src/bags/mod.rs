//! A bag of hashed features as a weighted sum, for machine code and for source.
//!
//! One part of the sum is a fixed random sketch, so that strings and constants that training never
//! saw still match. The other is learned vectors of the common features.

pub mod cpu;
mod vocabulary;

use burn::module::Param;
use burn::prelude::*;
use etymon_core::program::Feature;
use fastrand::Rng;

use crate::layers::{LEAST_SQUARE, bounded_exp, matrix, random, vector};
use crate::sparse::{Pattern, Sparse};
pub use vocabulary::Vocabulary;
use vocabulary::{RARE, UNKNOWN};

/// The coordinates of the sketch that each feature is added to.
pub const SPREAD: usize = 4;
const COUNTS: usize = 4;
const LEARNED_SCALE: f32 = 0.25;
/// The rows of the table of weights that all features of a class share.
const SHARED_WEIGHTS: usize = Feature::CLASSES * (RARE + 1 + COUNTS * COUNTS);

/// The row of the weight for features of one class and rarity.
#[inline]
fn rarity_row(class: usize, rarity: usize) -> usize {
    class * (RARE + 1) + rarity
}

#[inline]
fn count_row(feature: &Feature) -> usize {
    let bucket = |count: u8| usize::from(count.min(2)) + usize::from(count > 4);
    Feature::CLASSES * (RARE + 1)
        + (usize::from(feature.class) * COUNTS + bucket(feature.own)) * COUNTS
        + bucket(feature.inlined)
}

/// Logarithms of weights: first those that features share, then one for each known feature.
pub fn first_weights<B: Backend>(vocabulary: &Vocabulary) -> Param<Tensor<B, 2>> {
    let mut weights = vec![0.0; SHARED_WEIGHTS + vocabulary.entries.len()];
    for (class, rarity) in
        (0..Feature::CLASSES).flat_map(|class| (0..=RARE).map(move |rarity| (class, rarity)))
    {
        // Inverse document frequency is the place to start from.
        weights[rarity_row(class, rarity)] = ((rarity as f32 + 1.0) / 12.0).ln();
    }
    Param::from_tensor(matrix(weights, 1))
}

/// Without `rng`, they are only a frame to load weights into.
pub fn first_vectors<B: Backend>(
    vocabulary: &Vocabulary,
    width: usize,
    rng: Option<&mut Rng>,
) -> Param<Tensor<B, 2>> {
    match rng {
        Some(rng) => random([vocabulary.embedded, width], 0.1, rng),
        None => Param::from_tensor(matrix(vec![0.0; vocabulary.embedded * width], width)),
    }
}

/// A feature in a bag.
#[derive(Clone, Copy)]
struct Occurrence {
    hash: u32,
    /// Its place in the vocabulary, or `UNKNOWN`.
    place: u32,
    /// The rows of shared weights that add up to its weight, with its own if it has one.
    rows: [u16; 2],
}

impl Occurrence {
    /// The coordinates of the sketch that it is added to, each with its sign.
    #[inline(always)]
    fn spread(self, sketch_width: usize) -> [(usize, f32); SPREAD] {
        let part_width = sketch_width / SPREAD;
        let scattered = u64::from(self.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let scattered = (scattered ^ scattered >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        std::array::from_fn(|part| {
            let bits = usize::from((scattered >> (16 * part)) as u16);
            let sign = [-0.5, 0.5][(self.hash >> part & 1) as usize];
            (part * part_width + ((bits * part_width) >> 16), sign)
        })
    }
}

#[derive(Default, Clone)]
pub struct Bags {
    pub sketch_width: usize,
    occurrences: Vec<Occurrence>,
    /// Where each bag's occurrences end.
    ends: Vec<usize>,
}

/// A row for each bag.
pub struct Sums<B: Backend> {
    /// The sketch lies in the first columns, and the sum of learned vectors in the last.
    pub rows: Tensor<B, 2>,
    /// Of the vectors of the features' weights.
    pub log_lengths: Tensor<B, 2>,
}

impl Bags {
    pub fn new(sketch_width: usize) -> Self {
        Self { sketch_width, ..Self::default() }
    }

    pub fn of(
        sketch_width: usize,
        vocabulary: &Vocabulary,
        sources: &[impl AsRef<[Feature]>],
    ) -> Self {
        let mut bags = Self::new(sketch_width);
        bags.occurrences.reserve(sources.iter().map(|source| source.as_ref().len()).sum());
        sources.iter().for_each(|source| _ = bags.add(vocabulary, source.as_ref()));
        bags
    }

    /// Appends a bag, and returns its place.
    pub fn add<'a>(
        &mut self,
        vocabulary: &Vocabulary,
        features: impl IntoIterator<Item = &'a Feature>,
    ) -> usize {
        self.occurrences.extend(features.into_iter().map(|feature| {
            let (place, rarity) = vocabulary.look_up(feature.hash);
            let rows = [rarity_row(feature.class.into(), rarity), count_row(feature)];
            Occurrence { hash: feature.hash, place, rows: rows.map(|row| row as u16) }
        }));
        self.ends.push(self.occurrences.len());
        self.ends.len() - 1
    }

    fn each(&self) -> impl Iterator<Item = &[Occurrence]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.occurrences[start..end])
    }

    /// The sums in rows of `width`, as sparse products. Those have gradients, and run on any device.
    pub fn composed<B: Sparse>(
        &self,
        log_weights: Tensor<B, 2>,
        vectors: Tensor<B, 2>,
        width: usize,
    ) -> Sums<B> {
        let (count, [embedded, learned_width]) = (self.ends.len(), vectors.dims());
        let [mut members, mut terms, mut sketch, mut learners]: [Pattern; 4] = Default::default();
        let (mut signs, mut learning) = (Vec::new(), Vec::new());
        for (bag, occurrences) in self.each().enumerate() {
            for occurrence in occurrences {
                let (number, place) = (members.len(), occurrence.place as usize);
                members.push(bag, number);
                terms.push_all(occurrence.rows.map(|row| (number, row.into())));
                if occurrence.place != UNKNOWN {
                    terms.push(number, SHARED_WEIGHTS + place);
                }
                if place < embedded {
                    learners.push(bag, place);
                    learning.push(number);
                }
                let spread = occurrence.spread(self.sketch_width);
                sketch.push_all(spread.map(|(coordinate, _)| (bag * width + coordinate, number)));
                signs.extend(spread.map(|(_, sign)| sign));
            }
        }
        let weights = bounded_exp(terms.ones(members.len()).times(log_weights));
        let sketch = sketch.with(count * width, vector(signs)).times(weights.clone());
        let mut rows = sketch.reshape([count, width]);
        if !learning.is_empty() {
            let weights = Pattern::picking(learning).times(weights.clone());
            let learned =
                learners.with(count, weights.reshape([-1])).times(vectors) * LEARNED_SCALE;
            let before = width - learned_width;
            let zeros = (before > 0).then(|| Tensor::zeros([count, before], &rows.device()));
            rows = rows + Tensor::cat(zeros.into_iter().chain([learned]).collect(), 1);
        }
        let squares = members.ones(count).times(weights.clone() * weights);
        Sums { rows, log_lengths: (squares + LEAST_SQUARE).log() / 2 }
    }
}
