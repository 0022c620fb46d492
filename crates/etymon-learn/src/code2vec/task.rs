//! Trains the network to write each function's name.

use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::outline::Outline;
use etymon_core::overlap::Overlap;
use etymon_core::{About, Error, Result};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::input::{Bodies, Prefixes, Sample, Sums};
use super::network::Network;
use super::vocabulary::{END, Sizes, UNKNOWN, Vocabulary};
use super::{Code2Vec, NAME_WORDS, search};
use crate::device::Job;
use crate::layers::matrix;
use crate::sparse::Sparse;
use crate::training::{self, Run, Schedule, Task};
use crate::weights::Weights;

/// Each validation names about this many functions.
const VALIDATION_SAMPLE: usize = 8192;
/// Keeps a logarithm finite.
const LEAST_CHANCE: f32 = 1e-9;

pub struct Example {
    pub outline: Outline,
    /// The sub-tokens of its name.
    pub name: Vec<String>,
    /// A number that the functions of one project share.
    pub project: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub vocabulary: Sizes,
    /// The share of a function's words that are shown as unknown, which teaches copying.
    pub word_dropout: f32,
    pub schedule: Schedule,
}

/// Returns the model file. `card` is given the best validation score.
pub fn train(
    training: &[Example],
    validation: &[Example],
    recipe: &Recipe,
    run: &Run,
    card: &mut dyn FnMut(f64) -> String,
) -> Result<Vec<u8>> {
    if !(0.0..1.0).contains(&recipe.word_dropout) {
        return Err(Error::new("the recipe", "`word_dropout` must be at least 0 and below 1"));
    }
    if training.is_empty() || validation.is_empty() {
        return Err(Error::new("the corpus", "needs functions for training and for validation"));
    }
    let vocabulary = Vocabulary::count(training, recipe.vocabulary).about("the corpus")?;
    let validation = validation.iter().step_by(validation.len().div_ceil(VALIDATION_SAMPLE));
    let task = Naming { recipe, run, vocabulary, training, validation: validation.collect() };
    let (weights, score) = run.device.run(&task)?;
    Ok(Code2Vec::write(&task.vocabulary, &weights, card(score)))
}

struct Naming<'a> {
    recipe: &'a Recipe,
    run: &'a Run<'a>,
    vocabulary: Vocabulary,
    training: &'a [Example],
    validation: Vec<&'a Example>,
}

struct Batch {
    bodies: Bodies,
    prefixes: Prefixes,
    /// For each word of each name, the chances that count as right.
    answers: Sums,
    /// Zero for a row that no word fills.
    weights: Vec<f32>,
}

impl<B: AutodiffBackend<InnerBackend: Sparse> + Sparse> Task<B> for Naming<'_> {
    type Model = Network<B>;
    type Batch = Batch;

    const MEASURE: &'static str = "sub-token F1";

    fn fingerprint(&self) -> String {
        let nodes: usize = self.training.iter().map(|example| example.outline.nodes.len()).sum();
        format!("{:?}, {} functions, {nodes} nodes", self.recipe, self.training.len())
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Batch {
        let vocabulary = &self.vocabulary;
        let examples: Vec<_> =
            (0..size).map(|_| &self.training[rng.usize(..self.training.len())]).collect();
        let samples: Vec<_> = (examples.iter())
            .map(|it| Sample::draw(&it.outline, vocabulary, self.recipe.word_dropout, rng))
            .collect();
        let names: Vec<Vec<&str>> = (examples.iter())
            .map(|it| it.name.iter().take(NAME_WORDS).map(String::as_str).collect())
            .collect();
        let count = 1 + names.iter().map(Vec::len).fold(0, usize::max);
        let bodies = Bodies::new(&samples, vocabulary);
        let row_length = vocabulary.name_words + bodies.shape.words;
        let mut prefixes = Prefixes::new(bodies.shape, count);
        let (mut answers, mut weights) = (Sums::new(size * count), vec![0.0; size * count]);
        for (function, (sample, name)) in samples.iter().zip(&names).enumerate() {
            for (row, length) in (function * count..).zip(0..=name.len()) {
                prefixes.set(row, sample, &name[..length], vocabulary);
                let ways = name.get(length).map_or([Some(END), None], |word| {
                    let copied = sample.place_of(word).map(|place| vocabulary.name_words + place);
                    [vocabulary.name_row(word).or(copied.is_none().then_some(UNKNOWN)), copied]
                });
                for column in ways.into_iter().flatten() {
                    answers.add(row, row * row_length + column, 1.0);
                }
                weights[row] = (size as f32).recip();
            }
        }
        Batch { bodies, prefixes, answers, weights }
    }

    /// The negative logarithm of a whole name's probability.
    fn loss(&self, network: &Network<B>, batch: Batch) -> Tensor<B, 1> {
        let chances = network.next_words(&network.encode(batch.bodies), batch.prefixes);
        let right = batch.answers.of(chances.reshape([-1, 1]));
        -((right + LEAST_CHANCE).log() * matrix(batch.weights, 1)).sum()
    }

    fn validate(&self, network: &Network<B::InnerBackend>) -> f64 {
        let vocabulary = &self.vocabulary;
        let score = |examples: &[&Example]| {
            let samples: Vec<_> =
                examples.iter().map(|it| Sample::fixed(&it.outline, vocabulary)).collect();
            let encoded = network.encode(Bodies::new(&samples, vocabulary));
            let names = search::best_names(network, vocabulary, &samples, &encoded, 1);
            let overlaps = names.iter().zip(examples).map(|(names, example)| {
                Overlap::of(names.first().map_or(&[][..], |best| &best.words), &example.name)
            });
            overlaps.sum::<Overlap>()
        };
        self.validation.chunks(self.recipe.schedule.batch as usize).map(score).sum::<Overlap>().f1()
    }
}

impl Job for &Naming<'_> {
    type Output = (Weights, f64);

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Self::Output> {
        let network = Network::<B>::new(&self.vocabulary, self.run.seed);
        let (network, score) =
            training::train::<B, _>(self, network, &self.recipe.schedule, self.run)?;
        Ok((Weights::of(&network), score))
    }
}
