//! Trains the encoder's twin for source: a copy that starts as the encoder is, and learns to put a
//! function's source where the frozen original puts its machine code.
//!
//! Its learned vectors span all dimensions, so it can add the facts that a compiler would have.

use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::program::{Feature, Program};
use etymon_core::{About, Error, Result};
use fastrand::Rng;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::context::Graph;
use super::input::Input;
use super::network::Network;
use super::task::count_nearest_rows;
use super::{DIMENSIONS, Encoder, Scope};
use crate::bags::{Bags, Vocabulary};
use crate::device::Job;
use crate::layers::{contrastive_loss, matrix};
use crate::sparse::Sparse;
use crate::training::{self, Run, Schedule, Task};
use crate::weights::Weights;

const VALIDATION_BATCHES: u64 = 8;
const VALIDATION_BATCH: usize = 1024;

pub struct Package {
    pub held_out: bool,
    pub readings: Vec<Reading>,
    /// For each build, the encoder's vector for each identity.
    pub builds: Vec<FxHashMap<u32, Vec<f32>>>,
}

/// A package's source as it is read in one way, such as with its headers or without.
pub struct Reading {
    pub program: Program,
    /// Places of functions, each with its identity, in the program's order.
    pub identities: Vec<(u32, u32)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub vocabulary: usize,
    pub fewest_packages: usize,
    pub embedded: usize,
    pub temperature: f32,
    /// The weight of a pair's own cosine in the loss. It keeps similarities on their usual scale.
    pub alignment: f32,
    pub schedule: Schedule,
}

/// Returns the model file. `card` is given the best validation score.
pub fn train(
    partner: &Encoder,
    packages: &[Package],
    recipe: &Recipe,
    run: &Run,
    card: &mut dyn FnMut(f64) -> String,
) -> Result<Vec<u8>> {
    if !(0.02..=1.0).contains(&recipe.temperature) {
        return Err(Error::new("the recipe", "`temperature` must be between 0.02 and 1"));
    }
    let [training, validation]: [Vec<Member>; 2] = [false, true].map(|held_out| {
        packages.iter().filter(|it| it.held_out == held_out).flat_map(Member::all_of).collect()
    });
    if training.is_empty() || validation.is_empty() {
        return Err(Error::new("the corpus", "needs a training and a validation package"));
    }
    let bags: Vec<_> = packages.iter().filter(|it| !it.held_out).map(Package::bags).collect();
    let fewest = recipe.fewest_packages.min(bags.len());
    let vocabulary =
        Vocabulary::count(&bags, fewest, recipe.vocabulary, recipe.embedded).about("the corpus")?;
    let draw = |seed| batch(&validation, &vocabulary, VALIDATION_BATCH, &mut Rng::with_seed(seed));
    let validation = (0..VALIDATION_BATCHES).map(draw).collect();
    let start = Weights::of(&partner.network.widened(&partner.vocabulary, &vocabulary));
    let task = Imitation { partner, recipe, run, vocabulary, start, training, validation };
    let (weights, score) = run.device.run(&task)?;
    Ok(Encoder::write(&task.vocabulary, &weights, card(score), Some(partner.id.clone())))
}

impl Package {
    fn bags(&self) -> Vec<&[Feature]> {
        let functions = self.readings.iter().flat_map(|reading| &reading.program.functions);
        functions.map(|function| function.features.as_slice()).collect()
    }
}

struct Member<'a> {
    package: &'a Package,
    reading: &'a Reading,
    graph: Graph,
}

impl<'a> Member<'a> {
    fn all_of(package: &'a Package) -> impl Iterator<Item = Self> {
        let readings = package.readings.iter().filter(|reading| !reading.identities.is_empty());
        readings.map(move |reading| Self { package, reading, graph: Graph::of(&reading.program) })
    }
}

#[derive(Clone)]
struct Batch<'a> {
    bags: Bags,
    input: Input<'a>,
    targets: Vec<f32>,
}

/// Runs of neighbouring functions, each from another package, so that the negatives are hard.
fn batch<'a>(
    members: &[Member<'a>],
    vocabulary: &Vocabulary,
    size: usize,
    rng: &mut Rng,
) -> Batch<'a> {
    let (mut input, mut targets) = (Input::new(Scope::Body), Vec::new());
    let mut unused: Vec<&Member> = members.iter().collect();
    while input.targets < size && !unused.is_empty() {
        let Member { package, reading, graph } = unused[rng.usize(..unused.len())];
        unused.retain(|other| !std::ptr::eq(other.package, *package));
        let (build, all) =
            (&package.builds[rng.usize(..package.builds.len())], &reading.identities);
        let run = all.iter().cycle().skip(rng.usize(..all.len())).take(all.len());
        let pairs = run.filter_map(|(place, identity)| Some((*place, build.get(identity)?)));
        let (places, vectors): (Vec<u32>, Vec<_>) =
            pairs.take((size - input.targets).min(size.div_ceil(3))).unzip();
        input.add(&reading.program, graph, &places);
        targets.extend(vectors.into_iter().flatten());
    }
    Batch { bags: input.bags(vocabulary), input, targets }
}

struct Imitation<'a> {
    partner: &'a Encoder,
    recipe: &'a Recipe,
    run: &'a Run<'a>,
    vocabulary: Vocabulary,
    start: Weights,
    training: Vec<Member<'a>>,
    validation: Vec<Batch<'a>>,
}

impl<'a, B: AutodiffBackend<InnerBackend: Sparse> + Sparse> Task<B> for Imitation<'a> {
    type Model = Network<B>;
    type Batch = Batch<'a>;

    const MEASURE: &'static str = "recall@1";

    fn fingerprint(&self) -> String {
        let functions = self.training.iter().flat_map(|member| &member.reading.program.functions);
        let features: usize = functions.map(|function| function.features.len()).sum();
        format!("{:?}, {}, {features} features", self.recipe, self.partner.id)
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Batch<'a> {
        batch(&self.training, &self.vocabulary, size, rng)
    }

    fn loss(
        &self,
        network: &Network<B>,
        Batch { bags, input, targets }: Batch<'a>,
    ) -> Tensor<B, 1> {
        let vectors = network.forward(input, &bags).vectors(Scope::Body);
        let targets = matrix::<B>(targets, DIMENSIONS);
        let distance = 1.0 - (vectors.clone() * targets.clone()).sum_dim(1).mean();
        contrastive_loss(vectors, targets, self.recipe.temperature)
            + distance * self.recipe.alignment
    }

    fn validate(&self, network: &Network<B::InnerBackend>) -> f64 {
        let (mut found, mut asked) = (0, 0);
        for Batch { bags, input, targets } in self.validation.iter().cloned() {
            let answers = Vec::from_iter(0..input.targets);
            let vectors = network.forward(input, &bags).vectors(Scope::Body);
            found += count_nearest_rows(vectors, matrix(targets, DIMENSIONS), &answers);
            asked += answers.len();
        }
        found as f64 / asked as f64
    }
}

impl Job for &Imitation<'_> {
    type Output = (Weights, f64);

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Self::Output> {
        let network = self.start.applied_to(Network::<B>::twin(&self.vocabulary));
        let (network, score) =
            training::train::<B, _>(self, network, &self.recipe.schedule, self.run)?;
        Ok((Weights::of(&network), score))
    }
}
