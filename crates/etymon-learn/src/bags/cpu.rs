//! Sums bags in one pass, where no gradient is wanted.

use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::TensorMetadata;
use multiversion::multiversion;

use super::{Bags, LEARNED_SCALE, SHARED_WEIGHTS, Sums};
use crate::device::Cpu;
use crate::fused::cpu::{exp, sum};
use crate::layers::{LARGEST_LOG, LEAST_SQUARE, matrix};

/// As [`Bags::composed`].
pub fn sums(
    bags: &Bags,
    log_weights: Tensor<Cpu, 2>,
    vectors: Tensor<Cpu, 2>,
    width: usize,
) -> Sums<Cpu> {
    let count = bags.ends.len();
    let (mut rows, mut log_lengths) = (vec![0.0; count * width], vec![0.0; count]);
    Tables::new(log_weights, vectors).add_up(bags, &mut rows, &mut log_lengths);
    Sums { rows: matrix(rows, width), log_lengths: matrix(log_lengths, 1) }
}

/// What a model has learned of features.
pub struct Tables {
    log_weights: FlexTensor,
    vectors: FlexTensor,
}

impl Tables {
    pub fn new(log_weights: Tensor<Cpu, 2>, vectors: Tensor<Cpu, 2>) -> Self {
        let [log_weights, vectors] =
            [log_weights, vectors].map(|it| it.into_primitive().tensor().to_contiguous());
        Self { log_weights, vectors }
    }

    /// Fills a row, which is zero so far, and a length for each bag.
    pub fn add_up(&self, bags: &Bags, rows: &mut [f32], log_lengths: &mut [f32]) {
        let vectors = (self.vectors.storage(), self.vectors.shape()[1]);
        add_up(bags, self.log_weights.storage(), vectors, rows, log_lengths);
    }
}

#[multiversion(targets = "simd")]
fn add_up(
    bags: &Bags,
    log_weights: &[f32],
    (vectors, learned_width): (&[f32], usize),
    rows: &mut [f32],
    log_lengths: &mut [f32],
) {
    const LANES: usize = 32;
    let (shared, own) = log_weights.split_at(SHARED_WEIGHTS);
    let embedded = vectors.len() / learned_width;
    let width = rows.len() / log_lengths.len();
    let (mut weights, mut learning) = (Vec::new(), Vec::new());
    for ((bag, row), log_length) in bags.each().zip(rows.chunks_exact_mut(width)).zip(log_lengths) {
        weights.clear();
        weights.extend(bag.iter().map(|it| {
            // Whether a feature is known cannot be predicted, so nothing branches on it.
            let place = (it.place as usize).min(own.len() - 1);
            let own = own[place] * f32::from(place == it.place as usize);
            shared[usize::from(it.rows[0])] + shared[usize::from(it.rows[1])] + own
        }));
        for weight in &mut weights {
            *weight = exp(weight.min(LARGEST_LOG));
        }
        *log_length = (sum(&weights, &weights, |x, y| x * y) + LEAST_SQUARE).ln() / 2.0;

        learning.resize(learning.len().max(bag.len()), (0, 0.0));
        let mut count = 0;
        for (occurrence, &weight) in bag.iter().zip(&weights) {
            for (coordinate, sign) in occurrence.spread(bags.sketch_width) {
                row[coordinate] += sign * weight;
            }
            learning[count] = (occurrence.place as usize, LEARNED_SCALE * weight);
            count += usize::from((occurrence.place as usize) < embedded);
        }
        let (strips, rest) = row[width - learned_width..].as_chunks_mut::<LANES>();
        for (strip, column) in strips.iter_mut().zip((0..).step_by(LANES)) {
            // A copy stays in registers.
            let mut sums = *strip;
            for &(place, weight) in &learning[..count] {
                let terms = &vectors[place * learned_width + column..][..LANES];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
            }
            *strip = sums;
        }
        for (sum, column) in rest.iter_mut().zip(strips.len() * LANES..) {
            let term =
                |&(place, weight): &(usize, f32)| weight * vectors[place * learned_width + column];
            *sum += learning[..count].iter().map(term).sum::<f32>();
        }
    }
}

#[cfg(test)]
mod tests {
    use etymon_core::program::Feature;
    use fastrand::Rng;

    use super::*;
    use crate::bags::Vocabulary;
    use crate::layers::{random, values};

    #[test]
    fn the_sums_are_those_that_training_composes() {
        let rng = &mut Rng::with_seed(1);
        let mut feature = |_| {
            let hash = rng.u32(..90).wrapping_mul(0x9e37_79b9);
            Feature { hash, class: rng.u8(..50), own: rng.u8(..9), inlined: rng.u8(..3) }
        };
        let features = [60, 0, 1, 200].map(|size| Vec::from_iter((0..size).map(&mut feature)));
        let vocabulary = Vocabulary::count(&[vec![&features[0]]], 1, 30, 12).unwrap();
        let mut bags = Bags::new(24);
        features.iter().for_each(|features| _ = bags.add(&vocabulary, features));
        for (learned, width) in [(40, 64), (32, 32), (5, 29)] {
            let weights = random::<Cpu>([SHARED_WEIGHTS + 30, 1], 0.7, rng).val();
            let vectors = random::<Cpu>([12, learned], 1.0, rng).val();
            let [found, expected] = [
                sums(&bags, weights.clone(), vectors.clone(), width),
                bags.composed(weights, vectors, width),
            ]
            .map(|sums| [values(sums.rows), values(sums.log_lengths)].concat());
            assert_eq!(found.len(), 4 * width + 4);
            for (found, expected) in found.iter().zip(expected) {
                assert!((found - expected).abs() < 1e-3, "{found} is not {expected}");
            }
        }
    }
}
