//! The encoder of source code: a bag of features, as a sketch beside a learned vector.
//!
//! The two halves are trained to work alone, and have fixed shares of the length. Left to itself,
//! training would give everything to the learned half, which knows only the problems that it saw.

mod task;

use burn::module::Param;
use burn::prelude::*;
use etymon_core::container::{Array, Format};
use etymon_core::limits::clones::DIMENSIONS;
use etymon_core::program::Feature;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::bags::{self, Bags, SPREAD, Vocabulary};
use crate::device::Cpu;
use crate::layers::{unit_rows, values};
use crate::sparse::Sparse;
use crate::weights::{self, Weights};

pub(crate) use task::grouped_loss;
pub use task::{Corpus, Group, Recipe, train};

pub const MODEL: Format = Format { kind: "source encoder", version: 1 };

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// Dimensions of the sketch, which comes first.
    pub sketch: usize,
    pub learned: usize,
    /// The learned half's part in a cosine.
    pub learned_share: f32,
}

impl Layout {
    fn check(self) -> Result<Self, String> {
        let fits = (SPREAD..=DIMENSIONS / 2).contains(&self.sketch)
            && (1..=DIMENSIONS / 2).contains(&self.learned)
            && (0.0..=1.0).contains(&self.learned_share);
        fits.then_some(self).ok_or_else(|| {
            format!(
                "`sketch` must be from {SPREAD} and `learned` from 1, each up to {}, and \
                 `learned_share` from 0 to 1",
                DIMENSIONS / 2
            )
        })
    }

    fn join<B: Backend>(self, [sketch, learned]: [Tensor<B, 2>; 2]) -> Tensor<B, 2> {
        let share = self.learned_share;
        // A bag with no common feature has no learned half, and must still have unit length.
        unit_rows(Tensor::cat(vec![sketch * (1.0 - share).sqrt(), learned * share.sqrt()], 1))
    }
}

#[derive(Module, Debug)]
struct Network<B: Backend> {
    weights: Param<Tensor<B, 2>>,
    vectors: Param<Tensor<B, 2>>,
}

impl<B: Sparse> Network<B> {
    fn new(vocabulary: &Vocabulary, layout: Layout, rng: Option<&mut Rng>) -> Self {
        Self {
            weights: bags::first_weights(vocabulary),
            vectors: bags::first_vectors(vocabulary, layout.learned, rng),
        }
    }

    /// The sketch and the learned vector of each bag, both of unit length.
    fn halves(&self, bags: Bags) -> [Tensor<B, 2>; 2] {
        let (sketch, learned) = (bags.sketch_width, self.vectors.dims()[1]);
        let rows =
            B::sum_bags(&bags, self.weights.val(), self.vectors.val(), sketch + learned).rows;
        [rows.clone().narrow(1, 0, sketch), rows.narrow(1, sketch, learned)].map(unit_rows)
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    layout: Layout,
    /// How many of the commonest features have a learned vector.
    embedded: usize,
    card: String,
}

pub struct Encoder {
    /// Differs between models whose vectors cannot be compared.
    pub id: String,
    pub card: String,
    layout: Layout,
    vocabulary: Vocabulary,
    network: Network<Cpu>,
}

impl Encoder {
    /// Reads a model file. An error is the cause alone.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let file = MODEL.read(bytes)?;
        let Header { layout, embedded, card } = file.header()?;
        let vocabulary = Vocabulary::new(file.array("vocabulary")?.into_owned(), embedded)?;
        file.must_hold(embedded * layout.check()?.learned)?;
        let network = weights::load(Network::new(&vocabulary, layout, None), &file)?;
        let id = format!("source-{}", &file.checksum()[..12]);
        Ok(Self { id, card, layout, vocabulary, network })
    }

    fn write(layout: Layout, vocabulary: &Vocabulary, weights: &Weights, card: String) -> Vec<u8> {
        let arrays: Vec<_> =
            weights.arrays().chain([Array::of("vocabulary", &vocabulary.entries)]).collect();
        MODEL.write(&Header { layout, embedded: vocabulary.embedded, card }, &arrays)
    }

    pub fn dimensions(&self) -> usize {
        self.layout.sketch + self.layout.learned
    }

    /// A unit vector for each bag of features, or zeros for an empty one.
    pub fn embed(&self, features: &[Vec<Feature>]) -> Vec<Vec<f32>> {
        if features.iter().all(Vec::is_empty) {
            return vec![vec![0.0; self.dimensions()]; features.len()];
        }
        let bags = Bags::of(self.layout.sketch, &self.vocabulary, features);
        let vectors = values(self.layout.join(self.network.halves(bags)));
        vectors.chunks(self.dimensions()).map(Vec::from).collect()
    }
}
