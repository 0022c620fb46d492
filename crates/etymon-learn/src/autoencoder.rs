//! Compresses a sparse vector of counts into a short dense one, by learning to rebuild it.

use std::hash::BuildHasher;

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::container::Format;
use etymon_core::limits::words::{AUTOENCODER_LAYERS, AUTOENCODER_WEIGHTS, DIMENSIONS, NGRAMS};
use etymon_core::{About, Result};
use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::device::{Cpu, Job};
use crate::layers::{Perceptron, matrix, random, values, vector};
use crate::pca::Pca;
use crate::plain::{Selection, SparseVector, Vocabulary, Weighting};
use crate::sparse::{Pattern, Sparse};
use crate::training::{self, Run, Schedule, Task};
use crate::weights::{self, Weights};

pub const KIND: &str = "autoencoder";
const MODEL: Format = Format { kind: KIND, version: 1 };
/// One part in this many stops the training, and another is kept for the report.
const PARTS: usize = 10;
const VALIDATION_ROWS: usize = 4096;
/// How many rows are rebuilt at a time to measure the error.
const DENSE_ROWS: usize = 256;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The terms that are counted: this many of those in the most documents.
    pub vocabulary: usize,
    pub ngrams: usize,
    pub weighting: Weighting,
    /// The encoder's layers, which the decoder mirrors. With none the model is linear.
    pub hidden: Vec<usize>,
    pub dimensions: usize,
    pub schedule: Schedule,
}

/// Mean squared distances from rows of unit length that nothing was fitted to.
#[derive(Debug, Clone, Copy)]
pub struct Errors {
    pub autoencoder: f64,
    /// With as many components, fitted to the same rows.
    pub pca: f64,
    /// Answering every row with the mean row.
    pub mean: f64,
    pub rows: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    vocabulary: Vocabulary,
    weighting: Weighting,
    /// Of the encoder's layers, the code last.
    widths: Vec<usize>,
    card: String,
}

pub struct Autoencoder {
    /// Vectors can be compared only if this is the same for both. Empty until it is read from a file.
    pub id: String,
    header: Header,
    network: Network<Cpu>,
}

#[derive(Module, Debug)]
struct Network<B: Backend> {
    /// The first layer, which is multiplied sparsely.
    terms: Param<Tensor<B, 2>>,
    bias: Param<Tensor<B, 2>>,
    encoder: Option<Perceptron<B>>,
    decoder: Perceptron<B>,
}

impl<B: Sparse> Network<B> {
    fn new(Header { vocabulary, widths, .. }: &Header, seed: u64) -> Self {
        let (terms, rng) = (vocabulary.len(), &mut Rng::with_seed(seed));
        let mirrored = Vec::from_iter(widths.iter().rev().copied().chain([terms]));
        Self {
            terms: random([terms, widths[0]], (terms as f32).sqrt().recip(), rng),
            bias: random([1, widths[0]], 0.0, rng),
            encoder: (widths.len() > 1).then(|| Perceptron::new(widths, rng)),
            decoder: Perceptron::new(&mirrored, rng),
        }
    }

    /// Makes the entries of a unit row about 1 in size, which suits the usual rates.
    fn scale(&self) -> f32 {
        (self.terms.dims()[0] as f32).sqrt()
    }

    fn encode(&self, rows: &[&SparseVector]) -> Tensor<B, 2> {
        let (mut pattern, mut entries, scale) = (Pattern::default(), Vec::new(), self.scale());
        for (place, row) in rows.iter().enumerate() {
            for &(column, value) in *row {
                pattern.push(place, column as usize);
                entries.push(value * scale);
            }
        }
        let first =
            pattern.with(rows.len(), vector(entries)).times(self.terms.val()) + self.bias.val();
        match &self.encoder {
            Some(encoder) => encoder.forward(relu(first)),
            None => first,
        }
    }

    /// The mean squared distance of unit rows from their reconstructions.
    fn error(&self, rows: &[&SparseVector]) -> Tensor<B, 1> {
        let (width, scale) = (self.terms.dims()[0], self.scale());
        let mut dense = vec![0.0; rows.len() * width];
        for (dense, row) in dense.chunks_mut(width).zip(rows) {
            row.iter().for_each(|&(column, value)| dense[column as usize] = value * scale);
        }
        let difference = self.decoder.forward(self.encode(rows)) - matrix(dense, width);
        (difference.clone() * difference).mean()
    }

    fn measure(&self, rows: &[SparseVector]) -> f64 {
        let sum = |rows: &[SparseVector]| {
            self.error(&Vec::from_iter(rows)).into_scalar().elem::<f64>() * rows.len() as f64
        };
        rows.chunks(DENSE_ROWS).map(sum).sum::<f64>() / rows.len() as f64
    }
}

fn check_ngrams(ngrams: usize) -> Result<(), String> {
    let fits = (1..=NGRAMS).contains(&ngrams);
    fits.then_some(()).ok_or(format!("`ngrams` must be from 1 to {NGRAMS}"))
}

impl Header {
    /// The number of weights, if a model can have these sizes.
    fn check(&self) -> Result<usize, String> {
        check_ngrams(self.vocabulary.ngrams())?;
        if !(1..=AUTOENCODER_LAYERS).contains(&self.widths.len())
            || !self.widths.iter().all(|width| (1..=DIMENSIONS).contains(width))
        {
            return Err(format!(
                "an encoder has at most {AUTOENCODER_LAYERS} layers, of 1 to {DIMENSIONS} units"
            ));
        }
        let inputs = [self.vocabulary.len()].into_iter().chain(self.widths.iter().copied());
        let weights: usize = inputs.zip(&self.widths).map(|(from, to)| 2 * from * to).sum();
        if self.vocabulary.is_empty() || weights > AUTOENCODER_WEIGHTS {
            return Err(format!(
                "an autoencoder has some terms, and at most {AUTOENCODER_WEIGHTS} weights"
            ));
        }
        Ok(weights)
    }

    /// Of unit length, so that long documents do not outweigh the rest.
    fn row(&self, tokens: &[&str]) -> SparseVector {
        let mut row = self.vocabulary.encode(tokens, self.weighting);
        let length = row.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
        row.iter_mut().for_each(|(_, value)| *value /= length);
        row
    }
}

impl Autoencoder {
    /// Reads a model file. An error is the cause alone.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let file = MODEL.read(bytes)?;
        let header: Header = file.header()?;
        file.must_hold(header.check()?)?;
        let network = weights::load(Network::new(&header, 0), &file)?;
        Ok(Self { id: format!("{KIND}-{}", file.checksum()), header, network })
    }

    pub fn write(mut self, card: &str) -> Vec<u8> {
        self.header.card = card.to_owned();
        MODEL.write(&self.header, &Vec::from_iter(Weights::of(&self.network).arrays()))
    }

    pub fn dimensions(&self) -> usize {
        self.header.widths[self.header.widths.len() - 1]
    }

    /// Zeros, if none of the tokens is known.
    pub fn embed(&self, tokens: &[&str]) -> Vec<f32> {
        match self.header.row(tokens) {
            row if row.is_empty() => vec![0.0; self.dimensions()],
            row => values(self.network.encode(&[&row])),
        }
    }

    /// Trains on `text`, which has a document a line. `name` is what errors call it.
    pub fn train(text: &str, name: &str, recipe: &Recipe, run: &Run) -> Result<(Self, Errors)> {
        check_ngrams(recipe.ngrams).about("the recipe")?;
        let tokens = |line| Vec::from_iter(str::split_ascii_whitespace(line));
        // Parted by content, so that no copy of a training document is held out.
        let mut parts: [Vec<&str>; 3] = Default::default();
        for line in text.lines() {
            let part = FxBuildHasher.hash_one(tokens(line)) as usize % PARTS;
            parts[part.min(2)].push(line);
        }
        let selection =
            Selection { ngrams: recipe.ngrams, fewest_documents: 2, size: recipe.vocabulary };
        let header = Header {
            vocabulary: Vocabulary::count(parts[2].iter().map(|&line| tokens(line)), selection),
            weighting: recipe.weighting,
            widths: [&recipe.hidden[..], &[recipe.dimensions]].concat(),
            card: String::new(),
        };
        let [test, mut validation, training] = parts.map(|lines| {
            let rows = lines.into_par_iter().map(|line| header.row(&tokens(line)));
            rows.filter(|row| !row.is_empty()).collect::<Vec<_>>()
        });
        if [&test, &validation, &training].iter().any(|rows| rows.is_empty()) {
            return Err("has too few lines that share words, to train on some and hold some out")
                .about(name);
        }
        header.check().about("the recipe")?;
        Rng::with_seed(0).shuffle(&mut validation);
        validation.truncate(VALIDATION_ROWS);

        let schedule = &recipe.schedule;
        let task = Rebuilding {
            header: &header,
            training: &training,
            validation: &validation,
            schedule,
            run,
        };
        let network = run.device.run(&task)?.applied_to(Network::<Cpu>::new(&header, 0));
        run.progress.note("fitting PCA to compare with");
        let [mean, pca] =
            Pca::fit(&training, header.vocabulary.len(), recipe.dimensions).errors(&test);
        let errors = Errors { autoencoder: network.measure(&test), pca, mean, rows: test.len() };
        Ok((Self { id: String::new(), header, network }, errors))
    }
}

struct Rebuilding<'a> {
    header: &'a Header,
    training: &'a [SparseVector],
    validation: &'a [SparseVector],
    schedule: &'a Schedule,
    run: &'a Run<'a>,
}

impl<'a, B: AutodiffBackend<InnerBackend: Sparse> + Sparse> Task<B> for Rebuilding<'a> {
    type Model = Network<B>;
    type Batch = Vec<&'a SparseVector>;

    const MEASURE: &'static str = "share rebuilt";

    fn fingerprint(&self) -> String {
        let Header { vocabulary, weighting, widths, .. } = self.header;
        let terms = FxBuildHasher.hash_one(Vec::from_iter(vocabulary.terms()));
        format!("{widths:?}, {weighting:?}, terms {terms:x}, {} rows", self.training.len())
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Self::Batch {
        (0..size).map(|_| &self.training[rng.usize(..self.training.len())]).collect()
    }

    fn loss(&self, network: &Network<B>, batch: Self::Batch) -> Tensor<B, 1> {
        network.error(&batch)
    }

    fn validate(&self, network: &Network<B::InnerBackend>) -> f64 {
        1.0 - network.measure(self.validation)
    }
}

impl Job for &Rebuilding<'_> {
    type Output = Weights;

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Weights> {
        let network = Network::<B>::new(self.header, self.run.seed);
        let (network, _) = training::train::<B, _>(self, network, self.schedule, self.run)?;
        Ok(Weights::of(&network))
    }
}
