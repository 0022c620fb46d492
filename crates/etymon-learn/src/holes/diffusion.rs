//! The diffusion model. A hole is padded to a fixed number of slots, whose embedded tokens are
//! noised while the context stays clean. A Diffusion Transformer guesses the clean vectors, and
//! rounds each slot to tokens.

use burn::module::Param;
use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::activation::silu;
use burn::tensor::backend::AutodiffBackend;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::input::Table;
use super::model::{Learner, Tokens};
pub use super::noise::{Sampler, TIMESTEPS};
pub use super::sampling::{Guess, Sampling};
use super::{Architecture, Bags, Choices, Kind, Language, Model, Stack, noise};
use crate::device::Cpu;
use crate::layers::{matrix, random, unit_rows};
use crate::precision::project;
use crate::sparse::{Pattern, Sparse};
use crate::transformer::{AdaptiveBlock, Modulation, affine, projection};

pub type Diffusion = Model<Sizes>;
pub static DIFFUSION: Kind<Sizes> = Kind::FUNCTIONS;

/// The length of every token's clean vector, against noise of variance 1. Being fixed, it cannot
/// shrink to make denoising easy; being short, it leaves the tokens in doubt for most timesteps.
const TOKEN_LENGTH: f32 = 2.0;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sizes {
    /// Positions on each side of the hole.
    pub context: usize,
    pub slots: usize,
    pub denoiser: Stack,
    /// The width of what is noised.
    pub latent: usize,
    /// The width in which a slot is compared with tokens, for each field.
    pub answer: usize,
}

impl Sizes {
    pub(super) fn length(&self) -> usize {
        2 * self.context + self.slots
    }
}

/// Holes with their surroundings.
#[derive(Debug, Clone, Default)]
pub struct Scenes {
    /// For each hole, a bag of tokens for each position before it, each slot, and each position
    /// after it. Those of a slot are only hints.
    pub positions: Bags,
    pub facts: Bags,
}

#[derive(Debug, Clone, Default)]
pub struct Lesson {
    pub scenes: Scenes,
    /// The tokens of each slot.
    pub clean: Bags,
    /// For each choice, the slot and the field that it rounds.
    pub rounded: Vec<(usize, usize)>,
    pub choices: Choices,
    /// Decides the timesteps and the noise.
    pub seed: u64,
}

impl Architecture for Sizes {
    const KIND: &str = "diffusion";
    type Lesson = Lesson;
    type Network = Network<Cpu>;
    type Trainee<B: AutodiffBackend<InnerBackend: Sparse> + Sparse> = Network<B>;

    fn stack(&self) -> &Stack {
        &self.denoiser
    }

    fn widths(&self) -> Vec<usize> {
        vec![self.context, self.slots, self.latent, self.answer]
    }

    fn parameters(&self, language: &Language) -> usize {
        let Self { denoiser: stack @ Stack { width, .. }, latent, answer, .. } = *self;
        let blocks =
            stack.layers * (stack.block_parameters(self.length()) + 6 * width * (width + 1));
        let tables = language.part_count() * (width + latent + answer)
            + (language.facts + self.length()) * width;
        blocks
            + tables
            + latent * width
            + (width + 1) * (4 * width + latent + language.fields * answer)
    }
}

#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    parts: Table<B>,
    facts: Table<B>,
    places: Param<Tensor<B, 2>>,
    latents: Table<B>,
    from_latent: Linear<B>,
    time: [Linear<B>; 2],
    blocks: Vec<AdaptiveBlock<B>>,
    last: Modulation<B>,
    to_latent: Linear<B>,
    query: Linear<B>,
    answers: Table<B>,
}

impl<B: Sparse> Network<B> {
    /// A clean vector for each token.
    pub(super) fn latents(&self, language: &Language) -> Tensor<B, 2> {
        unit_rows(language.tokens(&self.latents)) * TOKEN_LENGTH
    }

    /// All that does not change from one timestep to the next, with a row for each position.
    pub(super) fn embed(&self, tokens: Tensor<B, 2>, scenes: &Scenes) -> Tensor<B, 2> {
        let ([length, _], rows) = (self.places.dims(), 0..scenes.positions.count());
        scenes.positions.sums(tokens)
            + Pattern::picking(rows.clone().map(|row| row % length)).times(self.places.val())
            + Pattern::picking(rows.map(|row| row / length)).times(self.facts.sums(&scenes.facts))
    }

    fn condition(&self, timesteps: &[usize]) -> Tensor<B, 2> {
        let [_, width] = self.places.dims();
        let waves = timesteps.iter().flat_map(|&timestep| {
            (0..width / 2).flat_map(move |wave| {
                let frequency = 10_000f32.powf(-2.0 * wave as f32 / width as f32);
                <[f32; 2]>::from((timestep as f32 * frequency).sin_cos())
            })
        });
        self.time.iter().fold(matrix(waves.collect(), width), |x, layer| silu(project(layer, x)))
    }

    /// For each slot, the guess at its clean vector, and side by side the queries of its fields.
    pub(super) fn denoise(
        &self,
        embedded: Tensor<B, 2>,
        noisy: Tensor<B, 2>,
        timesteps: &[usize],
    ) -> [Tensor<B, 2>; 2] {
        let ([length, _], slots) = (self.places.dims(), noisy.dims()[0] / timesteps.len());
        let each = Vec::from_iter(0..noisy.dims()[0] as i32);
        let row =
            |slot: usize| (slot / slots * length + (length - slots) / 2 + slot % slots) as i32;
        let rows = Vec::from_iter((0..each.len()).map(row));
        let spread = Pattern::new(rows.clone(), each.clone()).ones(embedded.dims()[0]);
        let input = spread.times(project(&self.from_latent, noisy)) + embedded;
        let condition = self.condition(timesteps);
        let output = self.blocks.iter().fold(input, |x, block| block.forward(x, condition.clone()));
        let output = Pattern::new(each, rows).ones(slots * timesteps.len()).times(output);
        let output = self.last.norm(output, condition);
        [&self.to_latent, &self.query].map(|layer| project(layer, output.clone()))
    }
}

impl<B: Sparse> Learner<B, Sizes> for Network<B> {
    fn new(sizes: &Sizes, language: &Language, seed: u64) -> Self {
        let Sizes { denoiser: stack @ Stack { width, .. }, latent, answer, .. } = *sizes;
        let (parts, rng) = (language.part_count(), &mut Rng::with_seed(seed));
        Self {
            parts: Table::new([parts, width], 0.3, rng),
            facts: Table::new([language.facts, width], 0.05, rng),
            places: random([sizes.length(), width], 0.5, rng),
            latents: Table::new([parts, latent], 1.0, rng),
            from_latent: projection([latent, width], 0.5, rng),
            time: [(); 2].map(|()| affine([width, width], 1.0, rng)),
            blocks: (0..stack.layers)
                .map(|_| AdaptiveBlock::new(&stack, sizes.length(), rng))
                .collect(),
            last: Modulation::new(width, 2, rng),
            to_latent: affine([width, latent], 0.0, rng),
            query: affine([width, language.fields * answer], 0.3, rng),
            answers: Table::new([parts, answer], 0.1, rng),
        }
    }

    fn tokens(&self, language: &Language) -> Tokens<B> {
        [&self.parts, &self.answers].map(|table| language.tokens(table))
    }

    /// The denoising error plus the rounding's cross-entropy.
    fn loss(&self, language: &Language, lesson: &Lesson) -> Tensor<B, 1> {
        let (rng, holes) = (&mut Rng::with_seed(lesson.seed), lesson.scenes.facts.count());
        let timesteps = Vec::from_iter((0..holes).map(|_| rng.usize(1..=TIMESTEPS)));
        let clean = lesson.clean.sums(self.latents(language));
        let [slots, latent] = clean.dims();
        let signal = (0..slots).map(|slot| noise::signal(timesteps[slot / (slots / holes)]));
        let signal = matrix::<B>(signal.collect(), 1);
        let noise = matrix(noise::gaussian(slots * latent, rng), latent);
        let noisy = clean.clone() * signal.clone().sqrt() + noise * (-signal + 1.0).sqrt();

        let [tokens, answers] = self.tokens(language);
        let [guess, queries] = self.denoise(self.embed(tokens, &lesson.scenes), noisy, &timesteps);
        // With a gradient, the target would draw all tokens to one vector that is easy to guess.
        let miss = guess - clean.detach();
        let error = (miss.clone() * miss).sum() / (2.0 * TOKEN_LENGTH.powi(2) * slots as f32);
        let asked = lesson.rounded.iter().map(|(slot, field)| slot * language.fields + field);
        let queries = queries.reshape([slots * language.fields, answers.dims()[1]]);
        let logits = lesson.choices.logits(Pattern::picking(asked).times(queries), answers);
        error + lesson.choices.cross_entropy(logits)
    }
}

impl Diffusion {
    /// The mean cosine between the clean vectors of two tokens. It is 1 if they have collapsed.
    pub fn collapse(&self) -> f32 {
        let mean = self.network.latents(&self.header.language).mean_dim(0) / TOKEN_LENGTH;
        mean.square().sum().into_scalar()
    }
}
