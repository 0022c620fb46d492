//! Models that translate one sequence of tokens into another, in three architectures.

mod blocks;
mod cache;
mod file;
pub mod limits;
mod network;
mod parameters;
mod pretrained;
mod search;
pub mod shape;
mod task;
mod tuning;

use burn::prelude::*;
use fastrand::Rng;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use pretrained::Pretrained;
pub use search::{Candidate, Constraint, Unconstrained};
pub use shape::{Architecture, Shape};
pub use task::{Course, Outcome, Pairs, Score};
pub use tuning::{Method, Tuning};

use crate::device::Cpu;
use crate::layers::values;
use network::Network;
use parameters::{Parameter, Role, Values};

const END: u16 = 0;
const START: u16 = 1;
/// No token of a corpus has a space in it.
const SPECIALS: [&str; 2] = ["<the end>", "<the start>"];

/// The most tokens on each side of a pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Longest {
    pub input: usize,
    pub output: usize,
}

/// How a model was last trained.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The weights that it started from, unless they were random.
    pub start: Option<String>,
    pub tuning: Method,
    pub steps: u32,
    /// How many it was shown.
    pub pairs: u64,
    pub card: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Header {
    shape: Shape,
    vocabulary: Vec<String>,
    longest: Longest,
    description: Description,
}

impl Header {
    fn new(shape: Shape, tokens: &[String], longest: Longest) -> Self {
        let vocabulary = SPECIALS.map(String::from).into_iter().chain(tokens.iter().cloned());
        Self {
            shape,
            vocabulary: vocabulary.collect(),
            longest,
            description: Description::default(),
        }
    }
}

#[derive(Clone)]
pub struct Translator {
    header: Header,
    places: FxHashMap<String, u16>,
    network: Network,
    values: Values<Cpu>,
}

impl Translator {
    /// Checks the header, and then asks for each parameter.
    fn assemble(
        header: Header,
        value: &mut dyn FnMut(&Parameter) -> Result<Tensor<Cpu, 2>, String>,
    ) -> Result<Self, String> {
        let Header { shape, vocabulary, longest, .. } = &header;
        shape.check(longest.input, longest.output)?;
        let places = FxHashMap::from_iter(vocabulary.iter().cloned().zip(0..=u16::MAX));
        if places.len() < vocabulary.len() || !vocabulary.starts_with(&SPECIALS.map(String::from)) {
            return Err(format!("a vocabulary must have up to {} distinct tokens", limits::TOKENS));
        }
        let network = Network::new(shape, vocabulary.len());
        if network.plan.numbers() > limits::PARAMETERS {
            return Err(format!("the model has over {} parameters", limits::PARAMETERS));
        }
        let values = Values::new(network.plan.0.iter().map(value).collect::<Result<_, _>>()?);
        Ok(Self { header, places, network, values })
    }

    /// A model of random weights, whose vocabulary is `tokens`.
    pub fn new(
        shape: Shape,
        tokens: &[String],
        longest: Longest,
        seed: u64,
    ) -> Result<Self, String> {
        let rng = &mut Rng::with_seed(seed);
        Self::assemble(Header::new(shape, tokens, longest), &mut |parameter| {
            Ok(parameter.drawn(rng))
        })
    }

    /// This model, with new rows for those of `tokens` that it lacks.
    pub fn extended(&self, tokens: &[String], longest: Longest, seed: u64) -> Result<Self, String> {
        let mut header = Header { longest, ..self.header.clone() };
        header.vocabulary.extend(tokens.iter().filter(|it| self.token(it).is_none()).cloned());
        let (rng, mut known) = (&mut Rng::with_seed(seed), self.values.tensors.iter().cloned());
        Self::assemble(header, &mut |parameter| {
            let old = known.next().expect("a vocabulary changes only the sizes of parameters");
            let [height, width] = parameter.shape;
            if !matches!(parameter.role, Role::Tokens) || height == self.tokens() {
                return Ok(old);
            }
            // Near the mean, so that a new token is at first as unlikely as most.
            let spread = old.clone().var(0).sqrt();
            let noise = Parameter { shape: [height - self.tokens(), width], ..parameter.clone() };
            Ok(Tensor::cat(vec![old.clone(), noise.drawn(rng) * spread + old.mean_dim(0)], 0))
        })
    }

    /// A row of logits for each token of `output` and for its end. `input` is not empty.
    pub fn logits(&self, input: &[u16], output: &[u16]) -> Vec<f32> {
        values(self.network.forced(&self.values, &[input], &[output]))
    }

    /// The encoder's row for each token, if there is an encoder. `input` is not empty.
    pub fn encoded(&self, input: &[u16]) -> Option<Vec<f32>> {
        self.network.encode(&self.values, &[input]).map(values)
    }

    pub fn parameters(&self) -> usize {
        self.network.plan.numbers()
    }

    pub fn architecture(&self) -> Architecture {
        self.header.shape.architecture
    }

    pub fn description(&self) -> &Description {
        &self.header.description
    }

    pub fn description_mut(&mut self) -> &mut Description {
        &mut self.header.description
    }

    pub fn token(&self, spelling: &str) -> Option<u16> {
        self.places.get(spelling).copied()
    }

    /// Of one of this model's tokens.
    pub fn spelling(&self, token: u16) -> &str {
        &self.header.vocabulary[usize::from(token)]
    }

    /// Every token is less than this.
    pub fn tokens(&self) -> usize {
        self.header.vocabulary.len()
    }

    pub fn longest_input(&self) -> usize {
        self.header.longest.input
    }

    pub fn longest_output(&self) -> usize {
        self.header.longest.output
    }
}
