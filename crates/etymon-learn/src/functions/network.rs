//! The network, for training and inference alike.

use burn::module::Param;
use burn::prelude::*;
use etymon_core::program::Feature;
use fastrand::Rng;
use rayon::prelude::*;

use super::context::{FUNCTION_TRAITS, TIE_TRAITS};
use super::input::{Input, Ties};
use super::{DIMENSIONS, Scope};
use crate::bags::cpu::Tables;
use crate::bags::{self, Bags, Sums, Vocabulary};
use crate::device::Cpu;
use crate::layers::{Perceptron, bounded_exp, matrix, squared_lengths, unit_rows, values};
use crate::sparse::{Pattern, Sparse};

const LEARNED: usize = 32;
pub const SKETCH: usize = DIMENSIONS - LEARNED;
/// Sums of bags that each kind of tie makes. Callees make two: what may have been inlined, and
/// what is called.
const HEADS: [usize; 3] = [2, 1, 1];
const BODY_SLOTS: usize = HEADS[0];
const SLOTS: usize = HEADS[0] + HEADS[1] + HEADS[2];
const HIDDEN: usize = 32;

#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    /// Logarithms of weights: first those that features share, then one for each known feature.
    weights: Param<Tensor<B, 2>>,
    vectors: Param<Tensor<B, 2>>,
    gates: Vec<Perceptron<B>>,
    body_mix: Perceptron<B>,
    context_mix: Perceptron<B>,
}

/// The sums of bags for each target, before they are mixed.
pub struct Slots<'a, B: Backend> {
    network: &'a Network<B>,
    sums: Vec<Tensor<B, 2>>,
    /// A column for each sum.
    log_lengths: Tensor<B, 2>,
    traits: Tensor<B, 2>,
}

impl<B: Sparse> Network<B> {
    /// Without a seed, the network is only a frame to load weights into.
    pub fn new(vocabulary: &Vocabulary, seed: Option<u64>) -> Self {
        let rng = &mut Rng::with_seed(seed.unwrap_or(0));
        let vectors = bags::first_vectors(vocabulary, LEARNED, seed.map(|_| &mut *rng));
        let gate_inputs = TIE_TRAITS + 2 * FUNCTION_TRAITS + 2;
        Self {
            weights: bags::first_weights(vocabulary),
            vectors,
            gates: HEADS
                .iter()
                .map(|&heads| Perceptron::new(&[gate_inputs, HIDDEN, heads], rng))
                .collect(),
            body_mix: Perceptron::new(&[FUNCTION_TRAITS + BODY_SLOTS, HIDDEN, BODY_SLOTS], rng),
            context_mix: Perceptron::new(&[FUNCTION_TRAITS + SLOTS, HIDDEN, SLOTS], rng),
        }
    }

    /// A frame whose learned vectors span all dimensions.
    pub fn twin(vocabulary: &Vocabulary) -> Self {
        let vectors = bags::first_vectors(vocabulary, DIMENSIONS, None);
        Self { vectors, ..Self::new(vocabulary, None) }
    }

    /// A twin for the vocabulary `new` that starts from what this has learned for `old`.
    pub fn widened(&self, old: &Vocabulary, new: &Vocabulary) -> Self {
        let (weights, vectors) = (values(self.weights.val()), values(self.vectors.val()));
        let shared = weights.len() - old.entries.len();
        let mut new_weights = weights[..shared].to_vec();
        let mut new_vectors = vec![0.0; new.embedded * DIMENSIONS];
        for (place, old_place) in new.places_in(old).enumerate() {
            new_weights.push(old_place.map_or(0.0, |old_place| weights[shared + old_place]));
            if let Some(old_place) =
                old_place.filter(|&it| it < old.embedded && place < new.embedded)
            {
                new_vectors[place * DIMENSIONS + SKETCH..][..LEARNED]
                    .copy_from_slice(&vectors[old_place * LEARNED..][..LEARNED]);
            }
        }
        Self {
            weights: Param::from_tensor(matrix(new_weights, 1)),
            vectors: Param::from_tensor(matrix(new_vectors, DIMENSIONS)),
            ..self.clone()
        }
    }

    fn gated_sums(
        &self,
        kind: usize,
        ties: Ties,
        targets: usize,
        bags: &Tensor<B, 2>,
        log_lengths: &Tensor<B, 2>,
    ) -> Vec<Tensor<B, 2>> {
        if ties.bags.is_empty() {
            return vec![Tensor::zeros([targets, DIMENSIONS], &bags.device()); HEADS[kind]];
        }
        let traits = matrix::<B>(ties.traits, TIE_TRAITS + 2 * FUNCTION_TRAITS);
        let is_itself = traits.clone().narrow(1, 0, 1);
        let [theirs, own] = [ties.bags, ties.own_bags]
            .map(|bags| Pattern::picking(bags).times(log_lengths.clone()));
        let exponents =
            self.gates[kind].forward(Tensor::cat(vec![traits, theirs.clone() - 1.5, own - 1.5], 1));
        let head = |head: usize| {
            // At the start, the first head is mostly the function, and the others are fair sums.
            let prior = match (kind, head) {
                (0, 0) => is_itself.clone() - 1,
                (0, _) => is_itself.clone() * -2 - theirs.clone(),
                _ => -theirs.clone(),
            };
            let gates = bounded_exp(exponents.clone().narrow(1, head, 1) + prior);
            ties.pattern.clone().with(targets, gates.reshape([-1])).times(bags.clone())
        };
        (0..HEADS[kind]).map(head).collect()
    }

    pub fn forward(&self, input: Input, bags: &Bags) -> Slots<'_, B> {
        self.gather(input, &B::sum_bags(bags, self.weights.val(), self.vectors.val(), DIMENSIONS))
    }

    /// As `forward`, from the bags' sums.
    pub fn gather(&self, input: Input, Sums { rows: bags, log_lengths }: &Sums<B>) -> Slots<'_, B> {
        let kinds = input.ties.into_iter().enumerate();
        let sums = kinds
            .flat_map(|(kind, ties)| self.gated_sums(kind, ties, input.targets, bags, log_lengths));
        // Each slot is turned by its own amount, so that a feature counts apart in each.
        let turn = |(slot, sum): (usize, Tensor<B, 2>)| match slot * 101 {
            0 => sum,
            shift => Tensor::cat(
                vec![sum.clone().narrow(1, shift, DIMENSIONS - shift), sum.narrow(1, 0, shift)],
                1,
            ),
        };
        let sums: Vec<_> = sums.enumerate().map(turn).collect();
        let log_lengths =
            Tensor::cat(sums.iter().map(|sum| squared_lengths(sum.clone())).collect(), 1).log() / 2;
        Slots {
            network: self,
            sums,
            log_lengths,
            traits: matrix(input.target_traits, FUNCTION_TRAITS),
        }
    }
}

impl Network<Cpu> {
    /// The sums of the bags of `sources`, on every core.
    pub fn sums(&self, vocabulary: &Vocabulary, sources: &[&[Feature]]) -> Sums<Cpu> {
        /// Few, so that their features stay in the cache.
        const BAGS: usize = 16;
        let tables = Tables::new(self.weights.val(), self.vectors.val());
        let (mut rows, mut log_lengths) =
            (vec![0.0; sources.len() * DIMENSIONS], vec![0.0; sources.len()]);
        let parts = rows.par_chunks_mut(BAGS * DIMENSIONS).zip(log_lengths.par_chunks_mut(BAGS));
        parts.zip(sources.par_chunks(BAGS)).with_max_len(2).for_each(
            |((rows, log_lengths), sources)| {
                tables.add_up(&Bags::of(SKETCH, vocabulary, sources), rows, log_lengths);
            },
        );
        Sums { rows: matrix(rows, DIMENSIONS), log_lengths: matrix(log_lengths, 1) }
    }
}

impl<B: Sparse> Slots<'_, B> {
    /// A unit vector for each target.
    pub fn vectors(&self, scope: Scope) -> Tensor<B, 2> {
        let (mix, slots) = match scope {
            Scope::Body => (&self.network.body_mix, BODY_SLOTS),
            Scope::Context => (&self.network.context_mix, SLOTS),
        };
        let log_lengths = self.log_lengths.clone().narrow(1, 0, slots);
        let exponents = mix.forward(Tensor::cat(
            vec![self.traits.clone(), log_lengths.clone().clamp_min(-3.0) / 2],
            1,
        ));
        let scales = bounded_exp(exponents - log_lengths);
        let scaled = |slot: usize| {
            self.sums[slot].clone()
                * (scales.clone().narrow(1, slot, 1) * if slot == 0 { 1.0 } else { 0.4 })
        };
        unit_rows((1..slots).fold(scaled(0), |mixed, slot| mixed + scaled(slot)))
    }
}
