//! The two tables of vectors, and the gradient steps on them, with the vector instructions found at
//! run time.

use std::array::from_fn;
use std::cell::Cell;
use std::collections::TryReserveError;

use fastrand::Rng;
use multiversion::multiversion;

use super::{Architecture, Settings};

const LANES: usize = 32;
/// Beyond this, a score is as good as certain.
const LARGEST_SCORE: f32 = 6.0;
const CURVE_POINTS: usize = 1024;

/// Rows are padded with zeros to whole blocks, so that no loop has a remainder.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Block([f32; LANES]);

impl Block {
    #[inline(always)]
    fn plus(mut self, scale: f32, other: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] += scale * other.0[lane];
        }
        self
    }
}

/// A block that all threads update without locks.
#[derive(Clone, Default)]
struct Shared(Cell<Block>);

// SAFETY: this is Hogwild (Niu et al., 2011), as in every fast word2vec, and it races by design.
// Only plain floats are shared, they are copied in and out and never borrowed, and no address
// depends on one unchecked. So a race costs one small update at worst. Atomics cannot be vectorised.
unsafe impl Sync for Shared {}

/// A row of `width` blocks for each word.
struct Table {
    blocks: Vec<Shared>,
    width: usize,
}

impl Table {
    fn zeros(rows: usize, width: usize) -> Result<Self, TryReserveError> {
        let mut blocks = Vec::new();
        blocks.try_reserve_exact(rows * width)?;
        blocks.resize(rows * width, Shared::default());
        Ok(Self { blocks, width })
    }

    #[inline(always)]
    fn row(&self, word: u32) -> &[Shared] {
        &self.blocks[word as usize * self.width..][..self.width]
    }
}

pub struct Network {
    /// Words as they predict. These are the result.
    inputs: Table,
    /// Words as they are predicted.
    outputs: Table,
    /// For scores of a right word, evenly spaced: the error of the sigmoid, and the loss.
    curve: [(f32, f32); CURVE_POINTS],
}

impl Network {
    pub fn new(words: usize, dimensions: usize, rng: &mut Rng) -> Result<Self, TryReserveError> {
        let width = dimensions.div_ceil(LANES);
        let mut inputs = Table::zeros(words, width)?;
        // Wider than the usual `1 / dimensions`, with which the first steps are too small to count.
        let spread = (dimensions as f32).sqrt().recip();
        for row in inputs.blocks.chunks_mut(width) {
            let numbers =
                row.iter_mut().flat_map(|block| &mut block.0.get_mut().0).take(dimensions);
            numbers.for_each(|number| *number = (rng.f32() - 0.5) * spread);
        }
        let mut curve = from_fn(|point| {
            let score = ((point as f32 + 0.5) / CURVE_POINTS as f32 * 2.0 - 1.0) * LARGEST_SCORE;
            (1.0 / (1.0 + score.exp()), (-score).exp().ln_1p())
        });
        curve[CURVE_POINTS - 1] = (0.0, 0.0);
        Ok(Self { inputs, outputs: Table::zeros(words, width)?, curve })
    }

    pub fn into_vectors(self, dimensions: usize) -> Vec<f32> {
        drop(self.outputs);
        let rows = self.inputs.blocks.chunks(self.inputs.width);
        rows.flat_map(|row| row.iter().flat_map(|block| block.0.get().0).take(dimensions)).collect()
    }
}

/// One thread's working memory.
pub struct Learner<'a> {
    pub loss: f64,
    pub predictions: u64,
    network: &'a Network,
    settings: &'a Settings,
    noise: &'a [u32],
    unread_noise: &'a [u32],
    /// The mean of the vectors that predict.
    hidden: Vec<Block>,
    /// Room for the right word, and then the wrong ones.
    targets: Vec<Target<'a>>,
}

#[derive(Clone, Default)]
struct Target<'a> {
    row: &'a [Shared],
    /// Their sum is its score. Unless they are stored first, the compiler picks narrow vectors.
    products: [f32; 8],
    /// How far it should move towards what predicts it. It starts as a direction: 1, -1 or 0.
    pull: f32,
}

impl<'a> Learner<'a> {
    pub fn new(network: &'a Network, settings: &'a Settings, noise: &'a [u32]) -> Self {
        Self {
            loss: 0.0,
            predictions: 0,
            network,
            settings,
            noise,
            unread_noise: &[],
            hidden: vec![Block::default(); network.inputs.width],
            targets: vec![Target::default(); 1 + settings.negatives],
        }
    }

    pub fn learn(&mut self, sentence: &[u32], rate: f32, rng: &mut Rng) {
        if sentence.len() > 1 {
            self.unread_noise = &self.noise[rng.usize(..self.noise.len())..];
            learn(self, sentence, rate, rng);
        }
    }

    /// Moves the mean of the vectors of `context` towards `word`, and away from some wrong words.
    #[inline(always)]
    fn step(&mut self, context: &[u32], word: u32, rate: f32) {
        let Network { inputs, outputs, curve } = self.network;
        let share = 1.0 / context.len() as f32;
        for (place, hidden) in self.hidden.iter_mut().enumerate() {
            let mut sum = Block::default();
            for &neighbour in context {
                sum = sum.plus(share, inputs.row(neighbour)[place].0.get());
            }
            *hidden = sum;
        }

        if self.unread_noise.len() < self.settings.negatives {
            self.unread_noise = self.noise;
        }
        let wrong_words;
        (wrong_words, self.unread_noise) = self.unread_noise.split_at(self.settings.negatives);
        let right = &mut self.targets[0];
        (right.row, right.pull) = (outputs.row(word), 1.0);
        for (target, &wrong) in self.targets[1..].iter_mut().zip(wrong_words) {
            (target.row, target.pull) = (outputs.row(wrong), -f32::from(wrong != word));
        }

        // All scores come before any update, so that the processor can overlap them.
        for target in &mut self.targets {
            target.products = products(&self.hidden, target.row);
        }
        let mut total_loss = 0.0;
        for Target { products, pull, .. } in &mut self.targets {
            let [a, b, c, d] = from_fn(|lane| products[lane] + products[lane + 4]);
            let score = *pull * ((a + c) + (b + d));
            let point = (score + LARGEST_SCORE) * (CURVE_POINTS as f32 / (2.0 * LARGEST_SCORE));
            let (error, loss) = curve[usize::from(point as u16).min(CURVE_POINTS - 1)];
            total_loss += loss * pull.abs();
            *pull *= error * rate;
        }
        self.loss += f64::from(total_loss);
        self.predictions += 1;

        for (place, &hidden) in self.hidden.iter().enumerate() {
            let mut step = Block::default();
            for &Target { row, pull, .. } in &self.targets {
                let output = row[place].0.get();
                step = step.plus(pull, output);
                row[place].0.set(output.plus(pull, hidden));
            }
            // Each neighbour takes the whole step and not its share, as in the original program.
            for &neighbour in context {
                let input = &inputs.row(neighbour)[place];
                input.0.set(input.0.get().plus(1.0, step));
            }
        }
    }
}

#[multiversion(targets = "simd")]
fn learn(learner: &mut Learner, sentence: &[u32], rate: f32, rng: &mut Rng) {
    let mut context = Vec::with_capacity(2 * learner.settings.window);
    for (place, &word) in sentence.iter().enumerate() {
        // A window of random size weighs near words more.
        let reach = rng.usize(1..=learner.settings.window);
        context.clear();
        context.extend(&sentence[place.saturating_sub(reach)..place]);
        context.extend(sentence[place + 1..].iter().take(reach));
        let together = match learner.settings.architecture {
            Architecture::Cbow => context.len(),
            Architecture::SkipGram => 1,
        };
        for neighbours in context.chunks(together) {
            learner.step(neighbours, word, rate);
        }
    }
}

#[inline(always)]
fn products(left: &[Block], right: &[Shared]) -> [f32; 8] {
    // Separate sums, since the compiler may not reorder one.
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        let right = right.0.get();
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += left.0[lane] * right.0[lane];
        }
    }
    from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24]))
}
