//! The encoder of machine-code functions.
//!
//! A function's features are weighted and summed into a bag. Its vector is a gated sum of its own
//! bag and those of its callees, callers and neighbours.

mod context;
mod input;
mod network;
mod task;
pub mod twin;

use etymon_core::container::{Array, Container, Format};
use etymon_core::program::Program;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bags::Vocabulary;
use crate::device::Cpu;
use crate::layers::values;
use crate::weights::{self, Weights};
use context::Graph;
use input::Input;
use network::Network;

pub use task::{Build, Package, Recipe, count_nearest, train};

pub const DIMENSIONS: usize = 512;
const MODEL: Format = Format { kind: "function encoder", version: 1 };
/// Functions that are embedded together share the work on their callees, so chunks are few.
const CHUNKS: usize = 4;
const SMALLEST_CHUNK: usize = 192;
const LARGEST_CHUNK: usize = 1280;
/// Features that are summed together. Their temporaries fit a core's cache.
const FEATURES: usize = 4096;

/// What a vector takes in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The function and what it calls, which stay the same in whatever program it is linked.
    Body,
    /// Its callers and neighbours too, which tell apart functions with like bodies.
    Context,
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// How many of the commonest features have a learned vector.
    embedded: usize,
    card: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partner: Option<String>,
}

pub struct Encoder {
    /// Differs between models whose vectors cannot be compared.
    pub id: String,
    pub card: String,
    /// For a twin that reads source, the `id` of the encoder whose space it shares.
    pub partner: Option<String>,
    vocabulary: Vocabulary,
    network: Network<Cpu>,
}

impl Encoder {
    /// Reads a model file. An error is the cause alone.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let file: Container = MODEL.read(bytes)?;
        let Header { embedded, card, partner } = file.header()?;
        let vocabulary = Vocabulary::new(file.array("vocabulary")?.into_owned(), embedded)?;
        let frame = match partner {
            Some(_) => Network::twin(&vocabulary),
            None => Network::new(&vocabulary, None),
        };
        let network = weights::load(frame, &file)?;
        let id = format!("functions-{}", &file.checksum()[..12]);
        Ok(Self { id, card, partner, vocabulary, network })
    }

    fn write(
        vocabulary: &Vocabulary,
        weights: &Weights,
        card: String,
        partner: Option<String>,
    ) -> Vec<u8> {
        let arrays: Vec<_> =
            weights.arrays().chain([Array::of("vocabulary", &vocabulary.entries)]).collect();
        MODEL.write(&Header { embedded: vocabulary.embedded, card, partner }, &arrays)
    }

    /// What `keep` makes of each function's unit vector, in the program's order.
    pub fn embed<T: Send>(
        &self,
        program: &Program,
        scope: Scope,
        keep: impl Fn(&[f32]) -> T + Sync,
    ) -> Vec<T> {
        self.embedder(program, scope).embed(0..program.functions.len(), keep)
    }

    /// For embedding a large program a part at a time.
    pub fn embedder<'a>(&'a self, program: &'a Program, scope: Scope) -> Embedder<'a> {
        Embedder { encoder: self, program, graph: Graph::of(program), scope }
    }
}

pub struct Embedder<'a> {
    encoder: &'a Encoder,
    program: &'a Program,
    graph: Graph,
    scope: Scope,
}

impl Embedder<'_> {
    pub fn embed<T: Send>(
        &self,
        functions: std::ops::Range<usize>,
        keep: impl Fn(&[f32]) -> T + Sync,
    ) -> Vec<T> {
        let places: Vec<u32> = functions.map(|place| place as u32).collect();
        let embed_chunk =
            |targets| self.vectors(targets).chunks(DIMENSIONS).map(&keep).collect::<Vec<T>>();
        let chunk = places.len().div_ceil(CHUNKS).clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
        places.par_chunks(chunk).flat_map_iter(embed_chunk).collect()
    }

    /// Apart from `embed`, so that the network is compiled here and not again for each caller.
    fn vectors(&self, targets: &[u32]) -> Vec<f32> {
        etymon_core::interrupt::checkpoint();
        let mut input = Input::new(self.scope);
        input.add(self.program, &self.graph, targets);
        let bags = input.bags(&self.encoder.vocabulary, FEATURES);
        values(self.encoder.network.forward(input, bags).vectors(self.scope))
    }
}
