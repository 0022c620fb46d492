//! A batch of functions, and of the beginnings of their names, as sparse matrices.
//!
//! Each function takes as many rows as the batch's largest. The rows that it does not fill are zero.

use burn::prelude::*;
use etymon_core::outline::Outline;
use fastrand::Rng;

use super::paths::{self, Path, Usage};
use super::vocabulary::{UNKNOWN, Vocabulary};
use crate::sparse::{Pattern, Sparse};

/// Added to a score before a softmax, it rules the choice out.
const RULED_OUT: f32 = -1e4;

/// A sparse matrix under construction.
#[derive(Clone)]
pub struct Sums {
    pattern: Pattern,
    weights: Vec<f32>,
    height: usize,
}

impl Sums {
    pub fn new(height: usize) -> Self {
        let mut sums = Self { pattern: Pattern::default(), weights: Vec::new(), height };
        sums.add(0, 0, 0.0); // The framework has no empty tensors.
        sums
    }

    pub fn add(&mut self, row: usize, column: usize, weight: f32) {
        self.pattern.push(row, column);
        self.weights.push(weight);
    }

    /// The weighted sums of `rows`.
    pub fn of<B: Sparse>(self, rows: Tensor<B, 2>) -> Tensor<B, 2> {
        let weights = TensorData::new(self.weights, [self.pattern.len()]);
        self.pattern.with(self.height, Tensor::from_data(weights, &rows.device())).times(rows)
    }
}

/// A function with its paths drawn and its words looked up.
pub struct Sample<'a> {
    pub outline: &'a Outline,
    pub paths: Vec<Path>,
    pub words: Vec<&'a str>,
    word_rows: Vec<usize>,
}

impl<'a> Sample<'a> {
    /// A share `forgotten` of the words counts as unknown, as the jargon of a new project will.
    pub fn draw(
        outline: &'a Outline,
        vocabulary: &Vocabulary,
        forgotten: f32,
        rng: &mut Rng,
    ) -> Self {
        let paths = paths::sample(outline, rng);
        let words: Vec<_> = outline.words().collect();
        let row =
            |word: &&str| if rng.f32() < forgotten { UNKNOWN } else { vocabulary.word_row(word) };
        Self { outline, paths, word_rows: words.iter().map(row).collect(), words }
    }

    /// The sample for inference, which is the same each time.
    pub fn fixed(outline: &'a Outline, vocabulary: &Vocabulary) -> Self {
        Self::draw(outline, vocabulary, 0.0, &mut Rng::with_seed(0))
    }

    pub fn place_of(&self, word: &str) -> Option<usize> {
        self.words.iter().position(|&own| own == word)
    }
}

/// The rows that each function takes.
#[derive(Clone, Copy)]
pub struct Shape {
    pub functions: usize,
    pub leaves: usize,
    pub paths: usize,
    pub words: usize,
}

pub struct Bodies {
    pub shape: Shape,
    /// Leaves, paths and words as sums of embeddings.
    pub leaves: Sums,
    pub paths: Sums,
    pub words: Sums,
    /// Each path from its first leaf as a start and its second as an end.
    pub path_ends: Sums,
    /// Each leaf as the mean of its paths, and each word as the mean of its leaves.
    pub leaf_paths: Sums,
    pub word_leaves: Sums,
    pub path_mask: Vec<f32>,
    pub word_mask: Vec<f32>,
}

impl Bodies {
    pub fn new(samples: &[Sample], vocabulary: &Vocabulary) -> Self {
        // Round sizes suit vector instructions.
        let most = |size: fn(&Sample) -> usize| {
            samples.iter().map(size).fold(1, usize::max).next_multiple_of(8)
        };
        let shape = Shape {
            functions: samples.len(),
            leaves: most(|sample| sample.outline.leaves.len()),
            paths: most(|sample| sample.paths.len()),
            words: most(|sample| sample.words.len()),
        };
        let [leaves, paths, words] =
            [shape.leaves, shape.paths, shape.words].map(|rows| rows * shape.functions);
        let mut bodies = Self {
            shape,
            leaves: Sums::new(leaves),
            paths: Sums::new(paths),
            words: Sums::new(words),
            path_ends: Sums::new(paths),
            leaf_paths: Sums::new(leaves),
            word_leaves: Sums::new(words),
            path_mask: vec![RULED_OUT; paths],
            word_mask: vec![RULED_OUT; words],
        };
        for (function, sample) in samples.iter().enumerate() {
            bodies.add_leaves_and_words(function, sample, vocabulary);
            bodies.add_paths(function, sample, vocabulary);
        }
        bodies
    }

    fn add_leaves_and_words(&mut self, function: usize, sample: &Sample, vocabulary: &Vocabulary) {
        let (first_leaf, first_word) = (function * self.shape.leaves, function * self.shape.words);
        let usages = Usage::of_words(sample.outline);
        for (word, usage) in usages.iter().enumerate() {
            for row in vocabulary.feature_rows(usage.features()).chain([sample.word_rows[word]]) {
                self.words.add(first_word + word, row, 1.0);
            }
            self.word_mask[first_word + word] = 0.0;
        }
        for (place, leaf) in sample.outline.leaves.iter().enumerate() {
            let spelling = sample.outline.spelling(leaf);
            let weight = (spelling.len() as f32).sqrt().recip();
            for word in spelling.iter().map(|&word| usize::from(word)) {
                self.leaves.add(first_leaf + place, sample.word_rows[word], weight);
                let share = (usages[word].count as f32).recip();
                self.word_leaves.add(first_word + word, first_leaf + place, share);
            }
            for row in vocabulary.feature_rows(paths::leaf_features(sample.outline, place)) {
                self.leaves.add(first_leaf + place, row, 0.5);
            }
        }
    }

    fn add_paths(&mut self, function: usize, sample: &Sample, vocabulary: &Vocabulary) {
        let first_leaf = function * self.shape.leaves;
        let mut degrees = vec![0.0f32; sample.outline.leaves.len()];
        sample.paths.iter().flatten().for_each(|&leaf| degrees[leaf] += 1.0);
        for (row, path) in (function * self.shape.paths..).zip(&sample.paths) {
            let ends = path.map(|leaf| &sample.outline.leaves[leaf]);
            for feature in vocabulary.feature_rows(paths::path_features(sample.outline, ends)) {
                self.paths.add(row, feature, 0.7);
            }
            for (side, &leaf) in path.iter().enumerate() {
                self.path_ends.add(row, 2 * (first_leaf + leaf) + side, 1.0);
                self.leaf_paths.add(first_leaf + leaf, row, degrees[leaf].recip());
            }
            self.path_mask[row] = 0.0;
        }
    }
}

/// How a word of the function stands to the beginning of a name.
#[derive(Clone, Copy)]
enum Relation {
    /// In some token it comes straight after the last word written.
    Follows,
    FollowsLastTwo,
    ComesLater,
    IsWritten,
}

pub const RELATIONS: usize = 4;

/// Beginnings of names, each asking for its next word.
pub struct Prefixes {
    /// For each function.
    pub count: usize,
    /// Two sums of embeddings for each: its last word with its length, and its earlier words.
    pub embeddings: Sums,
    /// Two sums of the function's words for each: its last word, and those that follow that.
    pub words: Sums,
    /// For each prefix and word of the function, the relations that hold.
    pub relations: Sums,
    words_per_function: usize,
}

impl Prefixes {
    pub fn new(shape: Shape, count: usize) -> Self {
        let rows = shape.functions * count;
        Self {
            count,
            embeddings: Sums::new(2 * rows),
            words: Sums::new(2 * rows),
            relations: Sums::new(rows * shape.words),
            words_per_function: shape.words,
        }
    }

    /// Makes `prefix` the one in `row`, which must be among its function's rows.
    pub fn set(&mut self, row: usize, sample: &Sample, prefix: &[&str], vocabulary: &Vocabulary) {
        let width = self.words_per_function;
        let first_word = row / self.count * width;
        let mut relate = |word: usize, relation: Relation| {
            self.relations.add(row * width + word, row * RELATIONS + relation as usize, 1.0);
        };
        let places: Vec<_> = prefix.iter().map(|word| sample.place_of(word)).collect();
        self.embeddings.add(2 * row, vocabulary.place_row(prefix.len()), 1.0);
        for (age, (word, place)) in prefix.iter().zip(&places).rev().enumerate() {
            let known = place.map_or_else(|| vocabulary.word_row(word), |it| sample.word_rows[it]);
            self.embeddings.add(2 * row + age.min(1), known, 1.0);
            place.inspect(|&place| relate(place, Relation::IsWritten));
        }
        let Some(&Some(last)) = places.last() else { return };
        self.words.add(2 * row, first_word + last, 1.0);

        let before_last = places.iter().rev().nth(1).copied().flatten();
        let mut found: [Vec<usize>; 3] = Default::default();
        for spelling in sample.outline.leaves.iter().map(|leaf| sample.outline.spelling(leaf)) {
            let at = |place: usize| spelling.get(place).map(|&word| usize::from(word));
            let Some(place) = (0..spelling.len()).find(|&it| at(it) == Some(last)) else {
                continue;
            };
            found[0].extend(at(place + 1));
            if place > 0 && at(place - 1) == before_last {
                found[1].extend(at(place + 1));
            }
            found[2].extend((place + 2..).map_while(at));
        }
        for &word in &found[0] {
            self.words.add(2 * row + 1, first_word + word, (found[0].len() as f32).recip());
        }
        let relations = [Relation::Follows, Relation::FollowsLastTwo, Relation::ComesLater];
        for (mut words, relation) in found.into_iter().zip(relations) {
            words.sort_unstable();
            words.dedup();
            words.into_iter().for_each(|word| relate(word, relation));
        }
    }
}
