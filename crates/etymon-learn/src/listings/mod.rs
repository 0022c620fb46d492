//! Two encoders of lists of statements, a DPCNN and one in the manner of ncc. They learn from
//! source and from its IR alike, and need only the source when they are used.

mod dpcnn;
mod inst2vec;
mod ncc;
mod task;

use burn::prelude::*;
use etymon_core::container::{Array, Format};
use etymon_core::limits::ir::{BLOCKS, ROWS, WIDTH};
use etymon_core::listing::{Listing, Statement};
use etymon_core::program::Feature;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::bags::Vocabulary;
use crate::device::Cpu;
use crate::layers::{values, vector};
use crate::sparse::{Pattern, Sparse};
use crate::weights::{self, Weights};
use dpcnn::Dpcnn;
use ncc::Ncc;

pub use task::{Corpus, Program, Recipe, train};

pub const MODEL: Format = Format { kind: "statement encoder", version: 1 };

/// Listings that are embedded together.
const CHUNK: usize = 64;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "architecture", rename_all = "lowercase", deny_unknown_fields)]
pub enum Layout {
    Dpcnn {
        width: usize,
        /// Each but the first halves the length.
        blocks: usize,
        /// The rows that all features outside the vocabulary share.
        buckets: usize,
    },
    Ncc {
        width: usize,
        /// The statements that the recurrent network reads before it starts afresh.
        window: usize,
        /// The pairs of neighbouring statements that inst2vec learns from.
        pairs: usize,
    },
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dpcnn { .. } => "dpcnn",
            Self::Ncc { .. } => "ncc",
        }
    }

    /// Those of its table for `known` features, and of its square matrices.
    fn fewest_parameters(self, known: usize) -> usize {
        match self {
            Self::Dpcnn { width, blocks, buckets } => {
                (known + buckets + 6 * blocks * width) * width
            }
            Self::Ncc { width, .. } => (known + 4 * width) * width,
        }
    }

    fn check(self) -> Result<Self, String> {
        let sizes = match self {
            Self::Dpcnn { width, blocks, buckets } => {
                [("width", width, WIDTH), ("blocks", blocks, BLOCKS), ("buckets", buckets, ROWS)]
            }
            Self::Ncc { width, window, pairs } => {
                [("width", width, WIDTH), ("window", window, WIDTH), ("pairs", pairs, 1 << 32)]
            }
        };
        match sizes.into_iter().find(|(_, size, most)| !(1..=*most).contains(size)) {
            Some((name, _, most)) => Err(format!("`{name}` must be from 1 to {most}")),
            None => Ok(self),
        }
    }
}

/// Listings end to end, with each statement as a weighted sum of the rows of a table.
#[derive(Default)]
struct Input {
    rows: Pattern,
    weights: Vec<f32>,
    /// Of each listing. None is zero.
    lengths: Vec<usize>,
    statements: usize,
}

impl Input {
    fn embedded<B: Sparse>(self, table: Tensor<B, 2>) -> (Tensor<B, 2>, Vec<usize>) {
        (self.rows.with(self.statements, vector(self.weights)).times(table), self.lengths)
    }
}

/// Finds the rows for statements.
struct Reader {
    layout: Layout,
    vocabulary: Vocabulary,
}

impl Reader {
    /// The row of the most exact of its words that is known. The last row is for all others.
    fn word(&self, statement: &Statement) -> usize {
        let known = statement.words.iter().find_map(|word| self.vocabulary.find(word.hash));
        known.map_or(self.vocabulary.entries.len(), |(place, _)| place)
    }

    /// A row, and a weight that grows with the feature's rarity.
    fn feature(&self, feature: &Feature, buckets: usize) -> (usize, f32) {
        match self.vocabulary.find(feature.hash) {
            Some((place, rarity)) => (place, (rarity as f32 + 2.0) / 12.0),
            None => (self.vocabulary.entries.len() + feature.hash as usize % buckets, 1.0),
        }
    }

    /// Appends a listing that is not empty. Of its features or words, those count that `keeps`.
    fn add(&self, input: &mut Input, statements: &[Statement], mut keeps: impl FnMut() -> bool) {
        for statement in statements {
            let mut add = |(row, weight): (usize, f32), is_needed: bool| {
                let is_kept = keeps();
                if is_kept || is_needed {
                    input.rows.push(input.statements, row);
                    input.weights.push(weight * f32::from(is_kept));
                }
            };
            match self.layout {
                Layout::Dpcnn { buckets, .. } => {
                    add(self.feature(&statement.words[2], buckets), true);
                    statement.features.iter().for_each(|it| add(self.feature(it, buckets), false));
                }
                Layout::Ncc { .. } => add((self.word(statement), 1.0), true),
            }
            input.statements += 1;
        }
        input.lengths.push(statements.len());
    }

    /// A unit vector for each listing, none of which is empty, end to end.
    fn embed<B: Sparse>(&self, network: &Network<B>, listings: &[&Listing]) -> Vec<f32> {
        let part = |listings: &[&Listing]| {
            let mut input = Input::default();
            listings.iter().for_each(|listing| self.add(&mut input, &listing.statements, || true));
            values(network.forward(input))
        };
        listings.chunks(CHUNK).flat_map(part).collect()
    }
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one in a run")]
enum Network<B: Backend> {
    Dpcnn(Dpcnn<B>),
    Ncc(Ncc<B>),
}

impl<B: Sparse> Network<B> {
    /// `words` are the vectors that inst2vec learnt. Without them, ncc is a frame to load into.
    fn new(reader: &Reader, words: Option<Vec<f32>>, rng: &mut Rng) -> Self {
        let known = reader.vocabulary.entries.len();
        match reader.layout {
            Layout::Dpcnn { width, blocks, buckets } => {
                Self::Dpcnn(Dpcnn::new(known + buckets, width, blocks, rng))
            }
            Layout::Ncc { width, window, .. } => {
                let words = words.unwrap_or_else(|| vec![0.0; (known + 1) * width]);
                Self::Ncc(Ncc::new(words, width, window, rng))
            }
        }
    }

    /// A unit row for each listing.
    fn forward(&self, input: Input) -> Tensor<B, 2> {
        match self {
            Self::Dpcnn(network) => network.forward(input),
            Self::Ncc(network) => network.forward(input),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    layout: Layout,
    card: String,
}

pub struct Encoder {
    /// Differs between models whose vectors cannot be compared.
    pub id: String,
    reader: Reader,
    network: Network<Cpu>,
}

impl Encoder {
    /// Reads a model file. An error is the cause alone.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let file = MODEL.read(bytes)?;
        let layout = file.header::<Header>()?.layout.check()?;
        let vocabulary = Vocabulary::new(file.array("vocabulary")?.into_owned(), 1)?;
        file.must_hold(layout.fewest_parameters(vocabulary.entries.len()))?;
        let reader = Reader { layout, vocabulary };
        let network = weights::load(Network::new(&reader, None, &mut Rng::with_seed(0)), &file)?;
        Ok(Self { id: format!("{}-{}", layout.name(), &file.checksum()[..12]), reader, network })
    }

    fn write(reader: &Reader, weights: &Weights, card: String) -> Vec<u8> {
        let vocabulary = Array::of("vocabulary", &reader.vocabulary.entries);
        let arrays: Vec<_> = weights.arrays().chain([vocabulary]).collect();
        MODEL.write(&Header { layout: reader.layout, card }, &arrays)
    }

    /// A unit vector for each listing, or zeros for an empty one.
    pub fn embed(&self, listings: &[Listing]) -> Vec<Vec<f32>> {
        let (Layout::Dpcnn { width, .. } | Layout::Ncc { width, .. }) = self.reader.layout;
        let is_full = |listing: &&Listing| !listing.statements.is_empty();
        let full = Vec::from_iter(listings.iter().filter(is_full));
        let numbers = self.reader.embed(&self.network, &full);
        let mut vectors = numbers.chunks(2 * width).map(Vec::from);
        let mut next = |listing| is_full(&listing).then(|| vectors.next()).flatten();
        listings.iter().map(|it| next(it).unwrap_or_else(|| vec![0.0; 2 * width])).collect()
    }
}
