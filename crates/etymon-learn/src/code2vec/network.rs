//! The network, for training and inference alike.
//!
//! A token, a path and a token make a context, and attention pools the contexts into the code
//! vector. From that the name is written a sub-token at a time, each either taken from the
//! vocabulary or copied from the function.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::activation::{relu, softmax};
use fastrand::Rng;

use super::DIMENSIONS;
use super::input::{Bodies, Prefixes, RELATIONS, Shape};
use super::vocabulary::Vocabulary;
use crate::fused::{self, Function};
use crate::layers::{matrix, random, unit_rows, values};
use crate::sparse::Sparse;

/// Of embeddings and contexts.
pub const WIDTH: usize = 128;
/// Each head of attention pools the contexts in its own way.
const HEADS: usize = 4;

/// A linear map without a bias, which the embeddings make needless.
#[derive(Module, Debug)]
struct Map<B: Backend> {
    weight: Param<Tensor<B, 2>>,
}

impl<B: Backend> Map<B> {
    fn new(inputs: usize, outputs: usize, gain: f32, rng: &mut Rng) -> Self {
        Self { weight: random([inputs, outputs], gain * (3.0 / inputs as f32).sqrt(), rng) }
    }

    /// A product for each function keeps a GPU busy where one very tall product would not.
    fn of<const D: usize>(&self, input: Tensor<B, D>) -> Tensor<B, D> {
        input.matmul(self.weight.val().unsqueeze())
    }
}

/// Adds a hidden layer's output to its input.
#[derive(Module, Debug)]
struct Residual<B: Backend> {
    inward: Map<B>,
    outward: Map<B>,
}

impl<B: Backend> Residual<B> {
    fn new(width: usize, rng: &mut Rng) -> Self {
        Self { inward: Map::new(width, width, 1.4, rng), outward: Map::new(width, width, 0.3, rng) }
    }

    fn of<const D: usize>(&self, input: Tensor<B, D>) -> Tensor<B, D> {
        input.clone() + self.outward.of(relu(self.inward.of(input)))
    }
}

/// Scales each row so that its numbers are about 1.
fn normalise<B: Backend>(rows: Tensor<B, 2>) -> Tensor<B, 2> {
    unit_rows(rows) * (DIMENSIONS as f32).sqrt()
}

#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    embeddings: Param<Tensor<B, 2>>,
    /// A leaf as the start of a path, and as its end.
    ends: Map<B>,
    context: Residual<B>,
    attention: Param<Tensor<B, 2>>,
    pool: Map<B>,
    code: Residual<B>,
    word: Residual<B>,
    prefix: Map<B>,
    look: Map<B>,
    seen: Map<B>,
    state: Residual<B>,
    write: Map<B>,
    write_bias: Param<Tensor<B, 2>>,
    copy: Map<B>,
    relations: Map<B>,
}

pub struct Encoded<B: Backend> {
    pub shape: Shape,
    /// The code vector of each function.
    pub code: Tensor<B, 2>,
    /// By function, head and path.
    pub attention: Tensor<B, 3>,
    /// The words that can be copied, by function and word, as they are used there.
    words: Tensor<B, 3>,
    word_mask: Tensor<B, 3>,
}

impl<B: Sparse> Network<B> {
    pub fn new(vocabulary: &Vocabulary, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        Self {
            embeddings: random([vocabulary.rows(), WIDTH], 0.3, rng),
            ends: Map::new(WIDTH, 2 * WIDTH, 1.5, rng),
            context: Residual::new(WIDTH, rng),
            attention: random([HEADS, WIDTH], 0.1, rng),
            pool: Map::new(HEADS * WIDTH, DIMENSIONS, 1.0, rng),
            code: Residual::new(DIMENSIONS, rng),
            word: Residual::new(WIDTH, rng),
            prefix: Map::new(2 * WIDTH, DIMENSIONS, 3.0, rng),
            look: Map::new(DIMENSIONS, WIDTH, 0.5, rng),
            seen: Map::new(WIDTH, DIMENSIONS, 0.5, rng),
            state: Residual::new(DIMENSIONS, rng),
            write: Map::new(DIMENSIONS, WIDTH, 0.5, rng),
            write_bias: random([1, vocabulary.name_words], 0.0, rng),
            copy: Map::new(DIMENSIONS, WIDTH, 0.5, rng),
            relations: Map::new(DIMENSIONS, RELATIONS, 0.1, rng),
        }
    }

    pub fn encode(&self, bodies: Bodies) -> Encoded<B> {
        let shape = bodies.shape;
        let table = self.embeddings.val();
        let by_function = |rows: Tensor<B, 2>| {
            let each = rows.dims()[0] / shape.functions;
            rows.reshape([shape.functions, each, WIDTH])
        };
        let mask = |mask: Vec<f32>, width| matrix::<B>(mask, width).unsqueeze_dim::<3>(1);

        let ends = flat(self.ends.of(by_function(bodies.leaves.of(table.clone()))));
        let contexts =
            Function::Tanh.of(bodies.path_ends.of(ends) + bodies.paths.of(table.clone()));
        let contexts = self.context.of(by_function(contexts));
        let scores = self.attention.val().unsqueeze().matmul(contexts.clone().transpose());
        let attention = softmax(scores + mask(bodies.path_mask, shape.paths), 2);
        let pooled = attention.clone().matmul(contexts.clone());
        let pooled = self.pool.of(pooled.reshape([shape.functions, HEADS * WIDTH]));

        let uses = bodies.word_leaves.of(bodies.leaf_paths.of(flat(contexts)));
        Encoded {
            shape,
            code: normalise(self.code.of(normalise(pooled))),
            attention,
            words: self.word.of(by_function(bodies.words.of(table) + uses)),
            word_mask: mask(bodies.word_mask, shape.words),
        }
    }

    /// For each prefix, the chances of what comes next: first the vocabulary's words for names,
    /// then the function's own words. A word that is both has the sum.
    pub fn next_words(&self, encoded: &Encoded<B>, prefixes: Prefixes) -> Tensor<B, 2> {
        let (state, copy) = self.decode(encoded, prefixes);
        softmax(Tensor::cat(vec![self.write(state) + self.write_bias.val(), copy], 1), 1)
    }

    /// Gives `take` the chances of `next_words` for only these `rows`, each while it is in the cache.
    pub fn each_next_words(
        &self,
        encoded: &Encoded<B>,
        prefixes: Prefixes,
        rows: &[usize],
        mut take: impl FnMut(usize, &mut [f32]),
    ) {
        let (state, copy) = self.decode(encoded, prefixes);
        let (state, copy, biases) = (values(state), values(copy), values(self.write_bias.val()));
        let state = rows.iter().flat_map(|row| &state[row * DIMENSIONS..][..DIMENSIONS]);
        let write = values(self.write(matrix(state.copied().collect(), DIMENSIONS)));
        let (words, mut chances) = (encoded.shape.words, Vec::new());
        for (&row, write) in rows.iter().zip(write.chunks_exact(biases.len())) {
            chances.clear();
            chances.extend(write.iter().zip(&biases).map(|(score, bias)| score + bias));
            chances.extend_from_slice(&copy[row * words..][..words]);
            fused::cpu::apply(Function::Softmax, &mut chances, biases.len() + words);
            take(row, &mut chances);
        }
    }

    /// The scores of the vocabulary's words, without their biases.
    fn write(&self, state: Tensor<B, 2>) -> Tensor<B, 2> {
        let name_words = self.embeddings.val().narrow(0, 0, self.write_bias.dims()[1]);
        (self.write.of(state) / 2).matmul(name_words.transpose())
    }

    /// For each prefix, its state and the scores of the function's own words.
    fn decode(&self, encoded: &Encoded<B>, prefixes: Prefixes) -> (Tensor<B, 2>, Tensor<B, 2>) {
        let Shape { functions, words, .. } = encoded.shape;
        let rows = functions * prefixes.count;
        let match_words = |queries: Tensor<B, 2>| {
            let queries =
                (queries / (WIDTH as f32).sqrt()).reshape([functions, prefixes.count, WIDTH]);
            queries.matmul(encoded.words.clone().transpose()) + encoded.word_mask.clone()
        };

        let written = prefixes.embeddings.of(self.embeddings.val())
            + prefixes.words.of(flat(encoded.words.clone()));
        let written = self.prefix.of(written.reshape([rows, 2 * WIDTH]));
        let state = written.reshape([functions, prefixes.count, DIMENSIONS])
            + encoded.code.clone().unsqueeze_dim(1);
        let state = normalise(state.reshape([rows, DIMENSIONS]));
        let looked = softmax(match_words(self.look.of(state.clone())), 2);
        let seen = self.seen.of(flat(looked.matmul(encoded.words.clone())));
        let state = normalise(self.state.of(state + seen));

        let relations = self.relations.of(state.clone()).reshape([rows * RELATIONS, 1]);
        let copy = match_words(self.copy.of(state.clone())).reshape([rows, words])
            + prefixes.relations.of(relations).reshape([rows, words]);
        (state, copy)
    }
}

fn flat<B: Backend>(rows: Tensor<B, 3>) -> Tensor<B, 2> {
    rows.reshape([-1, WIDTH as i32])
}
