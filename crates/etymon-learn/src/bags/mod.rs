//! A bag of hashed features as a weighted sum, for machine code and for source.
//!
//! One part of the sum is a fixed random sketch, so that strings and constants that training never
//! saw still match. The other is learned vectors of the common features.

mod vocabulary;

use burn::module::Param;
use burn::prelude::*;
use etymon_core::program::Feature;
use fastrand::Rng;

use crate::layers::{bounded_exp, matrix, random, vector};
use crate::sparse::{Pattern, Sparse};
use vocabulary::RARE;
pub use vocabulary::Vocabulary;

/// The coordinates of the sketch that each feature is added to.
pub const SPREAD: usize = 4;
const COUNTS: usize = 4;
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

/// Bags, laid out as the sparse matrices that sum them.
#[derive(Default, Clone)]
pub struct Bags {
    sketch_width: usize,
    count: usize,
    /// For each occurrence of a feature: the bag that it is in.
    members: Pattern,
    /// Each occurrence, and the rows of the table of weights that add up to its weight.
    weights: Pattern,
    /// A coordinate of a bag's sketch, and the occurrence added to it, with `signs`.
    sketch: Pattern,
    signs: Vec<f32>,
    /// A bag and the learned vector added to it, for each of `embedded_occurrences`.
    embedded: Pattern,
    embedded_occurrences: Vec<usize>,
}

/// A row for each bag.
pub struct Sums<B: Backend> {
    pub sketch: Tensor<B, 2>,
    pub learned: Tensor<B, 2>,
    /// Of the vectors of the features' weights.
    pub log_lengths: Tensor<B, 2>,
}

impl Bags {
    pub fn new(sketch_width: usize) -> Self {
        Self { sketch_width, ..Self::default() }
    }

    /// Makes room for this many more features.
    pub fn reserve(&mut self, features: usize) {
        self.members.reserve(features);
        self.weights.reserve(3 * features);
        self.sketch.reserve(SPREAD * features);
        self.signs.reserve(SPREAD * features);
        self.embedded.reserve(features);
        self.embedded_occurrences.reserve(features);
    }

    /// Appends a bag, and returns its place.
    pub fn add<'a>(
        &mut self,
        vocabulary: &Vocabulary,
        features: impl IntoIterator<Item = &'a Feature>,
    ) -> usize {
        let bag = self.count;
        self.count += 1;
        let part_width = self.sketch_width / SPREAD;
        for feature in features {
            let occurrence = self.members.len();
            let known = vocabulary.find(feature.hash);
            self.members.push(bag, occurrence);
            let rarity = known.map_or(RARE, |(_, rarity)| rarity);
            self.weights.push_all([
                (occurrence, rarity_row(feature.class.into(), rarity)),
                (occurrence, count_row(feature)),
            ]);
            if let Some((place, _)) = known {
                self.weights.push(occurrence, SHARED_WEIGHTS + place);
                if place < vocabulary.embedded {
                    self.embedded.push(bag, place);
                    self.embedded_occurrences.push(occurrence);
                }
            }
            let scattered = u64::from(feature.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let scattered = (scattered ^ scattered >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
            self.sketch.push_all(std::array::from_fn::<_, SPREAD, _>(|part| {
                let bits = (scattered >> (16 * part)) as u16;
                let coordinate = part * part_width + ((usize::from(bits) * part_width) >> 16);
                (bag * self.sketch_width + coordinate, occurrence)
            }));
            self.signs.extend(std::array::from_fn::<_, SPREAD, _>(|part| {
                (feature.hash >> part & 1) as f32 - 0.5
            }));
        }
        bag
    }

    pub fn sums<B: Sparse>(self, log_weights: Tensor<B, 2>, vectors: Tensor<B, 2>) -> Sums<B> {
        let Self { count, sketch_width, .. } = self;
        let weights = bounded_exp(self.weights.ones(self.members.len()).times(log_weights));
        let sketch =
            self.sketch.with(count * sketch_width, vector(self.signs)).times(weights.clone());
        let learned = match self.embedded_occurrences.is_empty() {
            true => Tensor::zeros([count, vectors.dims()[1]], &weights.device()),
            false => {
                let weights = Pattern::picking(self.embedded_occurrences).times(weights.clone());
                self.embedded.with(count, weights.reshape([-1])).times(vectors) * 0.25
            }
        };
        let squares = self.members.ones(count).times(weights.clone() * weights);
        Sums {
            sketch: sketch.reshape([count, sketch_width]),
            learned,
            log_lengths: (squares + 1e-6).log() / 2,
        }
    }
}
