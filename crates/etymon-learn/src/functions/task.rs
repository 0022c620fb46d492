//! Trains the encoder to find each function again in another build of its package.
//!
//! A batch takes runs of neighbouring functions, so the negatives are the hard ones: siblings from
//! the same source file, callers and callees.

use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::program::{Feature, Program};
use etymon_core::{About, Error, Result};
use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::context::Graph;
use super::input::Input;
use super::network::Network;
use super::{DIMENSIONS, Encoder, Scope};
use crate::bags::{Bags, Vocabulary};
use crate::device::{Cpu, Job};
use crate::layers::{contrastive_loss, matrix, values};
use crate::sparse::Sparse;
use crate::training::{self, Run, Schedule, Task};
use crate::weights::Weights;

const VALIDATION_BATCHES: u64 = 12;
const VALIDATION_BATCH: usize = 1024;

pub struct Package {
    pub name: String,
    pub builds: Vec<Build>,
    pub held_out: bool,
}

impl Package {
    fn bags(&self) -> Vec<&[Feature]> {
        let functions = self.builds.iter().flat_map(|build| &build.program.functions);
        functions.map(|function| function.features.as_slice()).collect()
    }
}

pub struct Build {
    pub config: String,
    pub program: Program,
    /// For each function, a number that its counterparts in the other builds share.
    pub identities: Vec<Option<u32>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The most features that get a weight of their own.
    pub vocabulary: usize,
    /// A feature must be in this many packages for that.
    pub fewest_packages: usize,
    /// How many of them also get a vector.
    pub embedded: usize,
    pub temperature: f32,
    pub schedule: Schedule,
}

/// Returns the model file. `card` is given the best validation score.
pub fn train(
    packages: &[Package],
    recipe: &Recipe,
    run: &Run,
    card: &mut dyn FnMut(f64) -> String,
) -> Result<Vec<u8>> {
    if !(0.02..=1.0).contains(&recipe.temperature) {
        return Err(Error::new("the recipe", "`temperature` must be between 0.02 and 1"));
    }
    let [training, validation] =
        [false, true].map(|held_out| Pool::new(packages.iter().filter(|p| p.held_out == held_out)));
    if training.packages.is_empty() || validation.packages.is_empty() {
        return Err(Error::new(
            "the corpus",
            "needs a training and a validation package, each built at least two ways",
        ));
    }
    let members: Vec<_> = training.packages.iter().map(|entry| entry.package.bags()).collect();
    let fewest = recipe.fewest_packages.min(members.len());
    let vocabulary = Vocabulary::count(&members, fewest, recipe.vocabulary, recipe.embedded)
        .about("the corpus")?;
    let batch =
        |number| validation.batch(&vocabulary, VALIDATION_BATCH, &mut Rng::with_seed(number));
    let validation = (0..VALIDATION_BATCHES).into_par_iter().map(batch).collect();
    let task = Contrast { recipe, run, vocabulary, training, validation };
    let (weights, score) = run.device.run(&task)?;
    Ok(Encoder::write(&task.vocabulary, &weights, card(score), None))
}

type Batch<'a> = (Bags, Input<'a>);

struct Pool<'a> {
    packages: Vec<Member<'a>>,
}

struct Member<'a> {
    package: &'a Package,
    graphs: Vec<Graph>,
    /// For each build, the function that has each identity.
    bearers: Vec<FxHashMap<u32, u32>>,
    /// Large packages are drawn more often, but not in proportion.
    chance: f32,
}

impl<'a> Pool<'a> {
    fn new(packages: impl Iterator<Item = &'a Package>) -> Self {
        let member = |package: &'a Package| {
            let bearers = |build: &Build| {
                build
                    .identities
                    .iter()
                    .zip(0..)
                    .filter_map(|(id, place)| Some(((*id)?, place)))
                    .collect()
            };
            let bearers: Vec<FxHashMap<u32, u32>> = package.builds.iter().map(bearers).collect();
            let shared = |other: &FxHashMap<u32, u32>| {
                other.keys().filter(|id| bearers[0].contains_key(id)).count()
            };
            let size = bearers.iter().skip(1).map(shared).max().filter(|&size| size > 0)?;
            let graphs = package.builds.iter().map(|build| Graph::of(&build.program)).collect();
            Some(Member {
                package,
                graphs,
                bearers,
                chance: (size as f32).sqrt() * (package.builds.len() as f32).ln(),
            })
        };
        Self { packages: packages.filter_map(member).collect() }
    }

    /// Some functions, then their counterparts in the same order.
    fn batch(&self, vocabulary: &Vocabulary, size: usize, rng: &mut Rng) -> Batch<'a> {
        let mut unused: Vec<&Member> = self.packages.iter().collect();
        let mut groups = Vec::new();
        let mut room = size;
        while room > 0 && !unused.is_empty() {
            let mut lot = rng.f32() * unused.iter().map(|member| member.chance).sum::<f32>();
            let drawn = unused.iter().position(|member| {
                lot -= member.chance;
                lot < 0.0
            });
            let member = unused.swap_remove(drawn.unwrap_or(0));
            let (builds, pairs) = member.pairs(room.min(size.div_ceil(2)), rng);
            room -= pairs[0].len();
            groups.push((member, builds, pairs));
        }
        let mut input = Input::new(Scope::Context);
        for side in 0..2 {
            for (member, builds, pairs) in &groups {
                input.add(
                    &member.package.builds[builds[side]].program,
                    &member.graphs[builds[side]],
                    &pairs[side],
                );
            }
        }
        (input.bags(vocabulary), input)
    }
}

impl Member<'_> {
    /// Two builds, and a run of at most `most` functions of one with their counterparts.
    fn pairs(&self, most: usize, rng: &mut Rng) -> ([usize; 2], [Vec<u32>; 2]) {
        let count = self.bearers.len();
        loop {
            let first = rng.usize(..count);
            let second = (first + rng.usize(1..count)) % count;
            let identities = self.package.builds[first].identities.iter().zip(0..);
            let pairs: Vec<(u32, u32)> = identities
                .filter_map(|(id, place)| Some((place, *self.bearers[second].get(&(*id)?)?)))
                .collect();
            if !pairs.is_empty() {
                let run =
                    pairs.iter().cycle().skip(rng.usize(..pairs.len())).take(most.min(pairs.len()));
                return ([first, second], <(Vec<u32>, Vec<u32>)>::into(run.copied().unzip()));
            }
        }
    }
}

struct Contrast<'a> {
    recipe: &'a Recipe,
    run: &'a Run<'a>,
    vocabulary: Vocabulary,
    training: Pool<'a>,
    validation: Vec<Batch<'a>>,
}

fn halves<B: Backend>(vectors: Tensor<B, 2>) -> (Tensor<B, 2>, Tensor<B, 2>) {
    let half = vectors.dims()[0] / 2;
    (vectors.clone().narrow(0, 0, half), vectors.narrow(0, half, half))
}

/// How many queries are nearer to their answer than to any other vector of the pool.
pub fn count_nearest(queries: &[f32], pool: &[f32], answers: &[usize]) -> usize {
    const PART: usize = 512;
    let pool = matrix::<Cpu>(pool.to_vec(), DIMENSIONS);
    let parts = queries.par_chunks(PART * DIMENSIONS).zip(answers.par_chunks(PART));
    parts
        .map(|(queries, answers)| {
            count_nearest_rows(matrix(queries.to_vec(), DIMENSIONS), pool.clone(), answers)
        })
        .sum()
}

pub(super) fn count_nearest_rows<B: Backend>(
    queries: Tensor<B, 2>,
    pool: Tensor<B, 2>,
    answers: &[usize],
) -> usize {
    let size = pool.dims()[0];
    let cosines = values(queries.matmul(pool.transpose()));
    let is_nearest = |(row, answer): &(&[f32], &usize)| {
        row.iter().filter(|&&cosine| cosine >= row[**answer] - 1e-6).count() == 1
    };
    cosines.chunks(size).zip(answers).filter(is_nearest).count()
}

impl<'a, B: AutodiffBackend<InnerBackend: Sparse> + Sparse> Task<B> for Contrast<'a> {
    type Model = Network<B>;
    type Batch = Batch<'a>;

    const MEASURE: &'static str = "recall@1";

    fn fingerprint(&self) -> String {
        let builds = self.training.packages.iter().flat_map(|member| &member.package.builds);
        let functions = builds.flat_map(|build| &build.program.functions);
        format!(
            "{:?}, {} features",
            self.recipe,
            functions.map(|function| function.features.len()).sum::<usize>()
        )
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Batch<'a> {
        self.training.batch(&self.vocabulary, size, rng)
    }

    fn loss(&self, network: &Network<B>, (bags, input): Batch<'a>) -> Tensor<B, 1> {
        let slots = network.forward(input, &bags);
        let [body, context] = [Scope::Body, Scope::Context].map(|scope| {
            let (left, right) = halves(slots.vectors(scope));
            contrastive_loss(left, right, self.recipe.temperature)
        });
        (body + context) / 2
    }

    fn validate(&self, network: &Network<B::InnerBackend>) -> f64 {
        let (mut found, mut asked) = (0, 0);
        for (bags, input) in &self.validation {
            let slots = network.forward(input.clone(), bags);
            for scope in [Scope::Body, Scope::Context] {
                let (left, right) = halves(slots.vectors(scope));
                let answers = Vec::from_iter(0..left.dims()[0]);
                found += count_nearest_rows(left, right, &answers);
                asked += answers.len();
            }
        }
        found as f64 / asked as f64
    }
}

impl Job for &Contrast<'_> {
    type Output = (Weights, f64);

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Self::Output> {
        let network = Network::<B>::new(&self.vocabulary, Some(self.run.seed));
        let (network, score) =
            training::train::<B, _>(self, network, &self.recipe.schedule, self.run)?;
        Ok((Weights::of(&network), score))
    }
}
