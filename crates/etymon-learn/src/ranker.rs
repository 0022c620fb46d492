//! Chooses among a few candidates, or none of them, from a row of evidence for each. It is trained
//! by cross-entropy, so its odds are calibrated.

use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::container::Format;
use etymon_core::{Error, Result};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::device::{Cpu, Job};
use crate::layers::{Perceptron, matrix, values, vector};
use crate::sparse::{Pattern, Sparse};
use crate::training::{self, Run, Schedule, Task};
use crate::weights::{self, Weights};

const MODEL: Format = Format { kind: "matcher", version: 1 };
const LARGEST_LOGIT: f32 = 25.0;
const VALIDATION_CHOICES: usize = 30_000;
/// Bound what a model file can make us allocate.
const WIDEST_LAYER: usize = 1024;
pub const MOST_STAGES: usize = 32;

/// One decision, with its right answers.
pub struct Choice {
    /// A row for each candidate.
    pub evidence: Vec<f32>,
    pub right: Vec<bool>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    widths: Vec<usize>,
    stages: usize,
    card: String,
}

/// A network for each stage of a decision. Each is trained on the evidence that those before it
/// really give.
pub struct Ranker {
    pub card: String,
    widths: Vec<usize>,
    stages: Vec<Perceptron<Cpu>>,
}

fn odds<B: Backend>(network: &Perceptron<B>, evidence: Tensor<B, 2>) -> Tensor<B, 2> {
    network.forward(evidence).clamp(-LARGEST_LOGIT, LARGEST_LOGIT).exp()
}

impl Ranker {
    /// One with no stages yet, for rows of `inputs` numbers.
    pub fn new(inputs: usize, hidden: &[usize]) -> Result<Self, String> {
        if hidden.len() > 6 || !hidden.iter().all(|width| (1..=WIDEST_LAYER).contains(width)) {
            return Err(format!(
                "a matcher has at most 6 hidden layers, of 1 to {WIDEST_LAYER} units"
            ));
        }
        Ok(Self {
            card: String::new(),
            widths: [&[inputs], hidden, &[1]].concat(),
            stages: Vec::new(),
        })
    }

    /// Reads a model file. An error is the cause alone.
    pub fn read(bytes: &[u8], inputs: usize) -> Result<Self, String> {
        let file = MODEL.read(bytes)?;
        let Header { widths, stages, card } = file.header()?;
        let hidden = match &widths[..] {
            [first, hidden @ .., 1] if *first == inputs && (1..=MOST_STAGES).contains(&stages) => {
                hidden
            }
            _ => {
                return Err(
                    "the matcher was trained on other evidence than this release gathers".into()
                );
            }
        };
        let ranker = Self::new(inputs, hidden)?;
        file.must_hold(stages * widths.windows(2).map(|it| it[0] * it[1]).sum::<usize>())?;
        let stages = weights::load((0..stages).map(|_| ranker.fresh(0)).collect(), &file)?;
        Ok(Self { card, stages, ..ranker })
    }

    pub fn write(&self) -> Vec<u8> {
        let header = Header {
            widths: self.widths.clone(),
            stages: self.stages.len(),
            card: self.card.clone(),
        };
        MODEL.write(&header, &Weights::of(&self.stages).arrays().collect::<Vec<_>>())
    }

    fn fresh<B: Backend>(&self, seed: u64) -> Perceptron<B> {
        Perceptron::new(&self.widths, &mut Rng::with_seed(seed))
    }

    pub fn stages(&self) -> usize {
        self.stages.len()
    }

    /// For each row, how much likelier that candidate is than that none is right.
    pub fn odds(&self, stage: usize, evidence: Vec<f32>) -> Vec<f32> {
        if evidence.is_empty() {
            evidence
        } else {
            values(odds(&self.stages[stage], matrix(evidence, self.widths[0])))
        }
    }

    /// Trains one more stage, from the last. Returns the mean log-likelihood of `validation`.
    pub fn add_stage(
        &mut self,
        training: &[Choice],
        validation: &[Choice],
        schedule: &Schedule,
        run: &Run,
    ) -> Result<f64> {
        if training.is_empty() || validation.is_empty() {
            return Err(Error::new("the corpus", "gives no training or no validation matches"));
        }
        let (weights, score) =
            run.device.run(&Ranking { ranker: self, training, validation, schedule, run })?;
        self.stages.push(weights.applied_to(self.fresh(0)));
        Ok(score)
    }
}

struct Ranking<'a> {
    training: &'a [Choice],
    validation: &'a [Choice],
    ranker: &'a Ranker,
    schedule: &'a Schedule,
    run: &'a Run<'a>,
}

#[derive(Default)]
struct Batch {
    evidence: Vec<f32>,
    /// Each choice and its candidates.
    members: Pattern,
    right: Vec<f32>,
    none_right: Vec<f32>,
}

impl Batch {
    fn of<'a>(choices: impl Iterator<Item = &'a Choice>) -> Self {
        let mut batch = Self::default();
        for (place, choice) in choices.enumerate() {
            batch.evidence.extend(&choice.evidence);
            for &right in &choice.right {
                batch.members.push(place, batch.right.len());
                batch.right.push(right.into());
            }
            batch.none_right.push((!choice.right.contains(&true)).into());
        }
        batch
    }

    fn cross_entropy<B: Sparse>(self, network: &Perceptron<B>) -> Tensor<B, 1> {
        let (choices, inputs) = (self.none_right.len(), self.evidence.len() / self.right.len());
        let odds = odds(network, matrix(self.evidence, inputs));
        let all = self.members.clone().ones(choices).times(odds.clone()) + 1;
        let right =
            self.members.with(choices, vector(self.right)).times(odds) + matrix(self.none_right, 1);
        (all.log() - right.log()).mean()
    }
}

impl<B: AutodiffBackend<InnerBackend: Sparse> + Sparse> Task<B> for Ranking<'_> {
    type Model = Perceptron<B>;
    type Batch = Batch;

    const MEASURE: &'static str = "log-likelihood";

    fn fingerprint(&self) -> String {
        format!("{:?}, {} choices", self.ranker.widths, self.training.len())
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Batch {
        Batch::of((0..size).map(|_| &self.training[rng.usize(..self.training.len())]))
    }

    fn loss(&self, network: &Perceptron<B>, batch: Batch) -> Tensor<B, 1> {
        batch.cross_entropy(network)
    }

    fn validate(&self, network: &Perceptron<B::InnerBackend>) -> f64 {
        let sample =
            self.validation.iter().step_by(self.validation.len().div_ceil(VALIDATION_CHOICES));
        -Batch::of(sample).cross_entropy(network).into_scalar().elem::<f64>()
    }
}

impl Job for &Ranking<'_> {
    type Output = (Weights, f64);

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Self::Output> {
        let mut network = self.ranker.fresh::<B>(self.run.seed);
        if let Some(last) = self.ranker.stages.last() {
            network = Weights::of(last).applied_to(network);
        }
        let (network, score) = training::train::<B, _>(self, network, self.schedule, self.run)?;
        Ok((Weights::of(&network), score))
    }
}
