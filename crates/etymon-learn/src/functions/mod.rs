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
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::bags::{Sums, Vocabulary};
use crate::device::Cpu;
use crate::layers::values;
use crate::weights::{self, Weights};
use context::Graph;
use input::Input;
use network::Network;

pub use task::{Build, Package, Recipe, count_nearest, train};

pub const DIMENSIONS: usize = 512;
const MODEL: Format = Format { kind: "function encoder", version: 1 };
/// Functions that share the sums of their callees' bags.
const BLOCK: usize = 2048;
/// Functions that go through the network together. Their temporaries fit a core's cache.
const CHUNK: usize = 48;

/// What a vector takes in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The function and what it calls, which stay the same in whatever program it is linked.
    Body,
    /// Its callers and neighbours too, which tell apart functions with like bodies.
    Context,
}

impl Scope {
    fn kinds_of_tie(self) -> usize {
        if self == Self::Body { 1 } else { 3 }
    }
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
        file.must_hold(embedded * if partner.is_some() { DIMENSIONS } else { 1 })?;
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
        let mut kept = Vec::with_capacity(places.len());
        for targets in places.chunks(BLOCK) {
            let block = self.block(targets);
            kept.par_extend(targets.par_chunks(CHUNK).with_max_len(1).flat_map_iter(|targets| {
                Vec::from_iter(self.vectors(targets, &block).chunks(DIMENSIONS).map(&keep))
            }));
        }
        kept
    }

    // These are apart from `embed`, so that the network is compiled here and not for each caller.

    fn block(&self, targets: &[u32]) -> Block {
        etymon_core::interrupt::checkpoint();
        let Self { encoder, program, graph, scope } = self;
        let drawn_on = |targets: &[u32]| {
            let (mut ties, mut functions) = (Vec::new(), Vec::new());
            for &target in targets {
                for kind in 0..scope.kinds_of_tie() {
                    graph.ties(kind, program, target, &mut ties);
                    functions.extend(ties.iter().map(|tie| tie.function));
                }
            }
            functions
        };
        let (mut rows, mut sources) = (FxHashMap::default(), Vec::new());
        for function in Vec::from_par_iter(targets.par_chunks(CHUNK).map(drawn_on)).concat() {
            rows.entry(function).or_insert_with(|| {
                sources.push(&program.functions[function as usize].features[..]);
                sources.len() - 1
            });
        }
        Block { rows, sums: encoder.network.sums(&encoder.vocabulary, &sources) }
    }

    fn vectors(&self, targets: &[u32], block: &Block) -> Vec<f32> {
        let mut input = Input::new(self.scope);
        input.tie(self.program, &self.graph, targets, |function| block.rows[&function]);
        values(self.encoder.network.gather(input, &block.sums).vectors(self.scope))
    }
}

/// The bags of all functions that some targets draw on.
struct Block {
    rows: FxHashMap<u32, usize>,
    sums: Sums<Cpu>,
}
