//! A small network that corrects another model's probabilities. Each option of a contest has bags
//! of numbered features, and each bag adds to the option's logit.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::container::Container;
use etymon_core::{About, Result};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::input::Table;
use super::storage::{self, Stored};
use super::{Bags, Choices};
use crate::device::{Cpu, Job};
use crate::layers::{Perceptron, matrix, values};
use crate::sparse::{Pattern, Sparse};
use crate::training::{self, Run, Schedule, Task};
use crate::weights::Weights;

const MOST_LAYERS: usize = 4;
const WIDEST_LAYER: usize = 512;
const VALIDATED_AT_A_TIME: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sizes {
    pub features: u16,
    /// Of the hidden layers.
    pub widths: Vec<usize>,
}

/// Options, of which one is right. Many contests are kept for training, so they are compact.
#[derive(Debug, Clone, Default)]
pub struct Contest {
    /// For each option, the logarithm of the probability that is to be corrected.
    pub priors: Vec<f32>,
    /// For each bag, its option and the number of its features.
    pub bags: Vec<[u16; 2]>,
    pub features: Vec<u16>,
    pub right: usize,
}

impl Sizes {
    /// An error is the cause alone.
    pub fn check(&self) -> Result<(), String> {
        let sound = self.features > 0
            && (1..=MOST_LAYERS).contains(&self.widths.len())
            && self.widths.iter().all(|width| (1..=WIDEST_LAYER).contains(width));
        sound.then_some(()).ok_or(format!(
            "a guide or critic has 1 to {MOST_LAYERS} layers, of 1 to {WIDEST_LAYER} units"
        ))
    }
}

#[derive(Default)]
struct Batch {
    priors: Vec<f32>,
    bags: Bags,
    /// The option of each bag.
    owners: Pattern,
    choices: Choices,
}

impl Batch {
    fn of<'a>(contests: impl IntoIterator<Item = &'a Contest>) -> Self {
        let mut batch = Self::default();
        for Contest { priors, bags, features, right } in contests {
            let (first, mut features) = (batch.priors.len(), features.iter());
            for &[option, count] in bags {
                batch.owners.push(first + usize::from(option), batch.bags.count());
                batch.bags.push(features.by_ref().take(count.into()).map(|&it| it.into()));
            }
            batch.priors.extend(priors);
            batch.choices.options.push(0..priors.len() as u32);
            batch.choices.answers.push(first + right);
        }
        batch
    }
}

#[derive(Module, Debug)]
struct Network<B: Backend> {
    features: Table<B>,
    layers: Perceptron<B>,
    trust: Param<Tensor<B, 2>>,
}

impl<B: Sparse> Network<B> {
    fn new(Sizes { features, widths }: &Sizes, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        Self {
            features: Table::new([usize::from(*features), widths[0]], 0.05, rng),
            layers: Perceptron::new(&[&widths[..], &[1]].concat(), rng),
            trust: Param::from_tensor(matrix(vec![1.0], 1)),
        }
    }

    fn logits(&self, Batch { priors, bags, owners, .. }: &Batch) -> Tensor<B, 2> {
        let logits = matrix(priors.clone(), 1) * self.trust.val();
        if bags.count() == 0 {
            return logits;
        }
        let scores = self.layers.forward(relu(self.features.sums(bags)));
        owners.clone().ones(priors.len()).times(scores) + logits
    }

    fn loss(&self, batch: &Batch) -> Tensor<B, 1> {
        batch.choices.cross_entropy(self.logits(batch))
    }
}

pub struct Scorer {
    pub sizes: Sizes,
    network: Network<Cpu>,
}

impl Scorer {
    /// `contests` are those for training, and those for validation.
    pub fn train(
        sizes: Sizes,
        contests: [&[Contest]; 2],
        schedule: &Schedule,
        run: &Run,
    ) -> Result<Self> {
        sizes.check().about("the recipe")?;
        if contests.iter().any(|contests| contests.is_empty()) {
            return Err("gives a guide or critic too few holes").about("the recipe");
        }
        let weights = run.device.run(Trainer { sizes: &sizes, contests, schedule, run })?;
        Ok(Self { network: weights.applied_to(Network::new(&sizes, 0)), sizes })
    }

    /// The logarithm of each option's probability.
    pub fn weigh(&self, contests: &[Contest]) -> Vec<f32> {
        let batch = Batch::of(contests);
        values(batch.choices.log_probabilities(self.network.logits(&batch)))
    }

    pub(super) fn load(sizes: Sizes, file: &Container, prefix: &str) -> Result<Self, String> {
        sizes.check()?;
        Ok(Self { network: storage::load(Network::new(&sizes, 0), file, prefix)?, sizes })
    }

    pub(super) fn store(&self, stored: &mut Stored, prefix: &str) -> Sizes {
        stored.add(&self.network, prefix);
        self.sizes.clone()
    }
}

struct Trainer<'a> {
    sizes: &'a Sizes,
    contests: [&'a [Contest]; 2],
    schedule: &'a Schedule,
    run: &'a Run<'a>,
}

impl Job for Trainer<'_> {
    type Output = Weights;

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Weights> {
        let network = Network::<B>::new(self.sizes, self.run.seed);
        Ok(Weights::of(&training::train::<B, _>(&self, network, self.schedule, self.run)?.0))
    }
}

impl<B: AutodiffBackend<InnerBackend: Sparse> + Sparse> Task<B> for Trainer<'_> {
    type Model = Network<B>;
    type Batch = Batch;

    const MEASURE: &'static str = "log-likelihood";

    fn fingerprint(&self) -> String {
        format!("{:?}, {} contests", self.sizes, self.contests[0].len())
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Batch {
        let [training, _] = self.contests;
        Batch::of((0..size).map(|_| &training[rng.usize(..training.len())]))
    }

    fn loss(&self, network: &Network<B>, batch: Batch) -> Tensor<B, 1> {
        network.loss(&batch)
    }

    fn validate(&self, network: &Network<B::InnerBackend>) -> f64 {
        let [_, validation] = self.contests;
        let loss = |some: &[Contest]| {
            network.loss(&Batch::of(some)).into_scalar().elem::<f64>() * some.len() as f64
        };
        -validation.chunks(VALIDATED_AT_A_TIME).map(loss).sum::<f64>() / validation.len() as f64
    }
}
