//! Decoding a token at a time. Keys and values are only ever appended, and each sequence lists the
//! rows that are its own, so beams share their past and nothing is copied when one forks.

use burn::prelude::*;

use super::blocks::{Attention, Context};
use super::network::{Network, Packed, Source, lengths, ranges};
use super::parameters::Values;
use crate::device::Cpu;
use crate::kernels::{attend_to_rows, log_softmax};
use crate::layers::{matrix, values};

type Rows = Tensor<Cpu, 2>;

/// What one sequence has put into the cache.
#[derive(Clone)]
pub struct Past {
    pub input: usize,
    rows: Vec<u32>,
}

/// The keys and the values of a layer, and its biases.
type Layer = [Vec<f32>; 3];

pub struct Cache<'a> {
    network: &'a Network,
    values: &'a Values<Cpu>,
    own: Vec<Layer>,
    across: Vec<Layer>,
    /// The rows of `across` for each input.
    memories: Vec<Vec<u32>>,
    height: u32,
}

impl<'a> Cache<'a> {
    /// Reads the inputs. Each has a sequence that waits for its first token.
    pub fn new(
        network: &'a Network,
        weights: &'a Values<Cpu>,
        inputs: &[&[u16]],
    ) -> (Self, Vec<Past>) {
        let (blocks, lengths) = (&network.decoder.blocks, lengths(inputs));
        let layer = |attention: &Attention, [keys, contents]: [Rows; 2]| {
            [keys, contents, attention.biases(weights)].map(values)
        };
        let rows = ranges(lengths.clone()).map(|rows| Vec::from_iter(rows.map(|row| row as u32)));
        let (rows, none) = (Vec::from_iter(rows), vec![Vec::new(); inputs.len()]);
        let (own, across, prefixes, memories) = match network.source(weights, inputs) {
            Source::Memory(memory) => {
                let own = blocks.iter().map(|it| [vec![], vec![], values(it.own.biases(weights))]);
                let across = blocks.iter().flat_map(|block| &block.across);
                let across = across.map(|it| layer(it, it.keys_and_values(weights, &memory)));
                (own.collect(), across.collect(), none, rows)
            }
            Source::Prefix(prefix) => {
                let mut context = Packed::new(weights, &lengths, true);
                network.decoder.forward(weights, prefix, &mut context);
                let own = blocks.iter().zip(context.seen).map(|(it, seen)| layer(&it.own, seen));
                (own.collect(), Vec::new(), rows, none)
            }
        };
        let height = prefixes.iter().map(Vec::len).sum::<usize>() as u32;
        let pasts = prefixes.into_iter().enumerate().map(|(input, rows)| Past { input, rows });
        (Self { network, values: weights, own, across, memories, height }, pasts.collect())
    }

    /// Adds a token to each sequence. Returns a row of log-probabilities for what follows each.
    pub fn advance(&mut self, pasts: &mut [Past], tokens: &[u16]) -> Vec<f32> {
        for past in pasts.iter_mut() {
            past.rows.push(self.height);
            self.height += 1;
        }
        let (network, weights) = (self.network, self.values);
        let rows = network.embed(weights, tokens);
        let rows = network.decoder.forward(weights, rows, &mut Step { cache: self, pasts });
        let mut logits = values(network.logits(weights, rows));
        let width = logits.len() / tokens.len();
        log_softmax(&mut logits, width);
        logits
    }
}

struct Step<'a, 'b> {
    cache: &'a mut Cache<'b>,
    pasts: &'a [Past],
}

fn attend<'a>(
    attention: &Attention,
    queries: Rows,
    layer: &Layer,
    rows: impl Iterator<Item = &'a Vec<u32>>,
) -> Rows {
    let (width, queries) = (queries.dims()[1], values(queries));
    let (mut output, mut scores) = (vec![0.0; queries.len()], Vec::new());
    let layer = layer.each_ref().map(Vec::as_slice);
    for ((query, output), rows) in queries.chunks(width).zip(output.chunks_mut(width)).zip(rows) {
        attend_to_rows(&attention.heads, query, layer, rows, &mut scores, output);
    }
    matrix(output, width)
}

impl Context<Cpu> for Step<'_, '_> {
    fn positions(&self) -> Vec<usize> {
        self.pasts.iter().map(|past| past.rows.len() - 1).collect()
    }

    fn own(&mut self, layer: usize, attention: &Attention, queries: Rows, new: [Rows; 2]) -> Rows {
        let layer = &mut self.cache.own[layer];
        layer.iter_mut().zip(new).for_each(|(known, new)| known.extend(values(new)));
        attend(attention, queries, layer, self.pasts.iter().map(|past| &past.rows))
    }

    fn across(&mut self, layer: usize, attention: &Attention, queries: Rows) -> Rows {
        let rows = self.pasts.iter().map(|past| &self.cache.memories[past.input]);
        attend(attention, queries, &self.cache.across[layer], rows)
    }
}
