//! The three architectures, which differ only in how the input reaches the decoder.

use std::sync::Arc;

use burn::prelude::*;

use super::START;
use super::blocks::{Attention, Context, Linear, Side, Tower};
use super::parameters::{Plan, Role, Slot, Values};
use super::shape::{Activation, Architecture, Shape};
use crate::kernels::{self, Kernels, Span};
use crate::precision::product;
use crate::sparse::Pattern;

/// The names of the projection's parameters begin with this.
pub const PROJECTION: &str = "projection";

#[derive(Debug, Clone)]
pub struct Network {
    pub plan: Plan,
    /// With its embeddings.
    encoder: Option<(Slot, Tower)>,
    projection: Option<[Linear; 2]>,
    tokens: Slot,
    pub decoder: Tower,
    head: Slot,
    output_scale: f32,
}

/// What the decoder gets of the inputs: a row for each of their tokens.
pub enum Source<B: Backend> {
    Memory(Tensor<B, 2>),
    Prefix(Tensor<B, 2>),
}

/// Whole sequences that lie one after another.
pub struct Packed<'a, B: Backend> {
    values: &'a Values<B>,
    spans: Arc<[Span]>,
    is_causal: bool,
    memory: Option<(Tensor<B, 2>, Arc<[Span]>)>,
    /// The keys and values of each layer so far.
    pub seen: Vec<[Tensor<B, 2>; 2]>,
}

pub fn ranges(
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = std::ops::Range<usize>> {
    lengths.into_iter().scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

impl<'a, B: Backend> Packed<'a, B> {
    pub fn new(values: &'a Values<B>, lengths: &[usize], is_causal: bool) -> Self {
        let spans =
            ranges(lengths.iter().copied()).map(|keys| Span { queries: keys.clone(), keys });
        Self { values, spans: spans.collect(), is_causal, memory: None, seen: Vec::new() }
    }
}

impl<B: Kernels> Context<B> for Packed<'_, B> {
    fn positions(&self) -> Vec<usize> {
        self.spans.iter().flat_map(|span| 0..span.queries.len()).collect()
    }

    fn own(
        &mut self,
        _: usize,
        layer: &Attention,
        queries: Tensor<B, 2>,
        new: [Tensor<B, 2>; 2],
    ) -> Tensor<B, 2> {
        self.seen.push(new.clone());
        let (heads, spans, [keys, contents]) = (layer.heads.clone(), self.spans.clone(), new);
        let kernel = kernels::Attention { heads, spans, is_causal: self.is_causal };
        B::run(kernel, [queries, keys, contents, layer.biases(self.values)])
    }

    fn across(&mut self, _: usize, layer: &Attention, queries: Tensor<B, 2>) -> Tensor<B, 2> {
        let (memory, spans) =
            self.memory.clone().expect("a decoder that attends across has a memory");
        let [keys, contents] = layer.keys_and_values(self.values, &memory);
        let kernel = kernels::Attention { heads: layer.heads.clone(), spans, is_causal: false };
        B::run(kernel, [queries, keys, contents, layer.biases(self.values)])
    }
}

pub fn lengths(sequences: &[&[u16]]) -> Vec<usize> {
    sequences.iter().map(|sequence| sequence.len()).collect()
}

fn embed<B: Kernels>(values: &Values<B>, table: Slot, tokens: &[u16]) -> Tensor<B, 2> {
    Pattern::picking(tokens.iter().map(|&token| token.into())).times(values.get(table))
}

impl Network {
    /// The shape has been checked.
    pub fn new(shape: &Shape, vocabulary: usize) -> Self {
        let (mut plan, width) = (Plan::default(), shape.decoder.width);
        let mut table =
            |name: &str, width| plan.add(name.to_owned(), [vocabulary, width], Role::Tokens);
        let tokens = table("decoder.tokens", width);
        let head = if shape.untied { table("head", width) } else { tokens };
        let apart = shape.encoder.as_ref().filter(|_| shape.architecture == Architecture::Prefix);
        let encoder_tokens = apart.map_or(tokens, |stack| table("encoder.tokens", stack.width));
        let projection = apart.map(|stack| {
            [("up", stack.width), ("down", width)].map(|(name, from)| {
                Linear::new(&mut plan, &format!("{PROJECTION}.{name}"), [from, width], 0.8, true)
            })
        });
        let encoder = shape.encoder.as_ref();
        let encoder =
            encoder.map(|stack| (encoder_tokens, Tower::new(&mut plan, Side::Encoder, stack)));
        let attends_across = shape.architecture == Architecture::EncoderDecoder;
        let decoder = Tower::new(&mut plan, Side::Decoder { attends_across }, &shape.decoder);
        Self { plan, encoder, projection, tokens, decoder, head, output_scale: shape.output_scale }
    }

    pub fn embed<B: Kernels>(&self, values: &Values<B>, tokens: &[u16]) -> Tensor<B, 2> {
        embed(values, self.tokens, tokens)
    }

    pub fn encode<B: Kernels>(
        &self,
        values: &Values<B>,
        inputs: &[&[u16]],
    ) -> Option<Tensor<B, 2>> {
        let (table, encoder) = self.encoder.as_ref()?;
        let context = &mut Packed::new(values, &lengths(inputs), false);
        Some(encoder.forward(values, embed(values, *table, &inputs.concat()), context))
    }

    pub fn source<B: Kernels>(&self, values: &Values<B>, inputs: &[&[u16]]) -> Source<B> {
        match (self.encode(values, inputs), &self.projection) {
            (None, _) => Source::Prefix(self.embed(values, &inputs.concat())),
            (Some(rows), None) => Source::Memory(rows),
            (Some(rows), Some([up, down])) => {
                let inner = B::run(Activation::Gelu, [up.forward(values, rows)]);
                Source::Prefix(down.forward(values, inner))
            }
        }
    }

    pub fn logits<B: Kernels>(&self, values: &Values<B>, rows: Tensor<B, 2>) -> Tensor<B, 2> {
        product(rows * self.output_scale, values.get(self.head).transpose())
    }

    /// The logits for each token of the outputs and for each end, given what comes before it.
    pub fn forced<B: Kernels>(
        &self,
        values: &Values<B>,
        inputs: &[&[u16]],
        outputs: &[&[u16]],
    ) -> Tensor<B, 2> {
        let shifted =
            outputs.iter().flat_map(|output| [START].into_iter().chain(output.iter().copied()));
        let rows = self.embed(values, &Vec::from_iter(shifted));
        let own = Vec::from_iter(outputs.iter().map(|output| output.len() + 1));
        let sides = ranges(lengths(inputs)).zip(ranges(own.clone()));
        let rows = match self.source(values, inputs) {
            Source::Memory(memory) => {
                let spans = sides.map(|(keys, queries)| Span { queries, keys }).collect();
                let memory = Some((memory, spans));
                self.decoder.forward(
                    values,
                    rows,
                    &mut Packed { memory, ..Packed::new(values, &own, true) },
                )
            }
            Source::Prefix(prefix) => {
                let (mut order, mut asked, mut joined) = (Vec::new(), Vec::new(), Vec::new());
                let offset = prefix.dims()[0];
                for (input, output) in sides {
                    joined.push(input.len() + output.len());
                    order.extend(input);
                    asked.extend(order.len()..order.len() + output.len());
                    order.extend(output.map(|row| offset + row));
                }
                let rows = Pattern::picking(order).times(Tensor::cat(vec![prefix, rows], 0));
                let rows =
                    self.decoder.forward(values, rows, &mut Packed::new(values, &joined, true));
                Pattern::picking(asked).times(rows)
            }
        };
        self.logits(values, rows)
    }
}
