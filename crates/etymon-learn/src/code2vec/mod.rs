//! code2vec: a vector and a name for a function, from paths through its syntax tree.

mod input;
mod network;
mod paths;
mod search;
mod task;
mod vocabulary;

use etymon_core::container::{Array, Format};
use etymon_core::outline::Outline;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::device::Cpu;
use crate::layers::{unit_rows, values};
use crate::weights::{self, Weights};
use input::{Bodies, Sample};
use network::{Encoded, Network};
use vocabulary::Vocabulary;

pub use task::{Example, Recipe, train};

pub const DIMENSIONS: usize = 256;
pub const MODEL: Format = Format { kind: "code2vec model", version: 1 };
/// The most sub-tokens in a name.
const NAME_WORDS: usize = 6;
/// Names that the search keeps in mind, unless more are asked for.
const BEAM: usize = 5;
/// Functions that go through the network together.
const CHUNK: usize = 16;

#[derive(Serialize, Deserialize)]
struct Header {
    /// With spaces between them.
    words: String,
    name_words: usize,
    card: String,
}

pub struct Code2Vec {
    /// Differs between models whose vectors cannot be compared.
    pub id: String,
    pub card: String,
    vocabulary: Vocabulary,
    network: Network<Cpu>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Suggestion {
    pub words: Vec<String>,
    pub probability: f32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    /// The likeliest first.
    pub suggestions: Vec<Suggestion>,
    /// The two leaves of each path with its share of the attention, the largest first.
    pub attention: Vec<([usize; 2], f32)>,
}

impl Code2Vec {
    /// Reads a model file. An error is the cause alone.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let file = MODEL.read(bytes)?;
        let Header { words, name_words, card } = file.header()?;
        let words = words.split(' ').map(String::from).collect();
        let vocabulary = Vocabulary::new(words, name_words, file.array("features")?.into_owned())?;
        file.must_hold(vocabulary.rows() * network::WIDTH)?;
        let network = weights::load(Network::new(&vocabulary, 0), &file)?;
        Ok(Self { id: format!("code2vec-{}", &file.checksum()[..12]), card, vocabulary, network })
    }

    fn write(vocabulary: &Vocabulary, weights: &Weights, card: String) -> Vec<u8> {
        let Vocabulary { words, name_words, features, .. } = vocabulary;
        let arrays: Vec<_> = weights.arrays().chain([Array::of("features", features)]).collect();
        MODEL.write(&Header { words: words.join(" "), name_words: *name_words, card }, &arrays)
    }

    /// The code vector of each outline, at unit length.
    pub fn embed(&self, outlines: &[Outline]) -> Vec<Vec<f32>> {
        self.in_chunks(outlines, |_, encoded| {
            values(unit_rows(encoded.code)).chunks(DIMENSIONS).map(Vec::from).collect()
        })
    }

    /// Up to `count` names for each outline.
    pub fn predict(&self, outlines: &[Outline], count: usize) -> Vec<Prediction> {
        self.in_chunks(outlines, |samples, encoded| {
            let width = count.max(BEAM);
            let names =
                search::best_names(&self.network, &self.vocabulary, samples, &encoded, width);
            let shares = values(encoded.attention.mean_dim(1));
            let functions = names.into_iter().zip(samples).zip(shares.chunks(encoded.shape.paths));
            functions
                .map(|((mut suggestions, sample), shares)| {
                    suggestions.truncate(count);
                    let mut attention =
                        Vec::from_iter(sample.paths.iter().copied().zip(shares.iter().copied()));
                    attention.sort_by(|a, b| b.1.total_cmp(&a.1));
                    Prediction { suggestions, attention }
                })
                .collect()
        })
    }

    /// What `finish` makes of each outline, in their order.
    fn in_chunks<T: Send>(
        &self,
        outlines: &[Outline],
        finish: impl Fn(&[Sample], Encoded<Cpu>) -> Vec<T> + Sync,
    ) -> Vec<T> {
        // Functions of like size go together, so that little is padded.
        let mut order = Vec::from_iter(0..outlines.len());
        order.sort_by_key(|&place| outlines[place].leaves.len());
        let run = |places: &[usize]| {
            let samples: Vec<_> =
                places.iter().map(|&it| Sample::fixed(&outlines[it], &self.vocabulary)).collect();
            finish(&samples, self.network.encode(Bodies::new(&samples, &self.vocabulary)))
        };
        let results: Vec<T> = order.par_chunks(CHUNK).flat_map_iter(run).collect();
        let mut results = Vec::from_iter(order.into_iter().zip(results));
        results.sort_by_key(|&(place, _)| place);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
