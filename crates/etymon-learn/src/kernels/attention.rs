//! Attention over sequences of any lengths that lie one after another in a matrix.

use std::ops::Range;
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::activation;
use multiversion::multiversion;

use super::multiply::{View, add_product};
use super::rows::softmax;
use super::{Kernel, Output, Rows, indices};
use crate::fused::cpu::sum;
use crate::layers::matrix;

/// Rows of scores are padded to a multiple of this.
const LANES: usize = 8;
const HIDDEN: f32 = -1e30;

#[derive(Debug, Clone)]
pub struct Heads {
    pub queries: usize,
    /// Each is shared by a group of the queries' heads.
    pub keys: usize,
    pub depth: usize,
    pub scale: f32,
    /// The column of the biases for each distance from query to key, with zero in the middle.
    /// Those at the ends also serve all that is farther.
    pub buckets: Arc<[usize]>,
}

impl Heads {
    #[inline]
    fn bucket(&self, query: usize, key: usize) -> usize {
        let place = (self.buckets.len() / 2 + key).saturating_sub(query);
        self.buckets[place.min(self.buckets.len() - 1)]
    }

    /// The first column of a head's queries, and of its keys and values.
    #[inline]
    fn columns(&self, head: usize) -> (usize, usize) {
        (head * self.depth, head / (self.queries / self.keys) * self.depth)
    }
}

/// These rows of the queries attend to those of the keys.
#[derive(Debug, Clone)]
pub struct Span {
    pub queries: Range<usize>,
    pub keys: Range<usize>,
}

impl Span {
    /// The counts of queries and keys, and the stride of their scores.
    fn sizes(&self) -> [usize; 3] {
        [self.queries.len(), self.keys.len(), self.keys.len().next_multiple_of(LANES)]
    }
}

/// Of queries, keys, values, and a row of biases for each head. The spans cover the queries in order.
#[derive(Debug, Clone)]
pub struct Attention {
    pub heads: Heads,
    pub spans: Arc<[Span]>,
    pub is_causal: bool,
}

impl Attention {
    /// No query is this far from a key.
    fn reach(&self) -> usize {
        self.spans.iter().flat_map(Span::sizes).max().unwrap_or(0)
    }

    fn bias(&self, biases: &[f32], query: usize, key: usize) -> f32 {
        if self.is_causal && key > query { HIDDEN } else { biases[self.heads.bucket(query, key)] }
    }
}

fn view<'a>(rows: &'a Rows, first: &Range<usize>) -> View<'a> {
    View::new(&rows.numbers, rows.width).from(first.start, 0)
}

/// Lays a span's keys or values in columns, so that a product with them runs along rows.
#[inline(always)]
fn transpose(rows: &Rows, span: &Span, scale: f32, columns: &mut Vec<f32>) {
    let [_, count, stride] = span.sizes();
    columns.clear();
    columns.resize(rows.width * stride, 0.0);
    for (place, row) in rows.each().skip(span.keys.start).take(count).enumerate() {
        for (column, number) in columns.chunks_exact_mut(stride).zip(row) {
            column[place] = number * scale;
        }
    }
}

#[multiversion(targets = "simd")]
fn forward(attention: &Attention, inputs: [Rows; 4]) -> Output {
    let [queries, keys, values, biases] = inputs;
    let (Attention { heads, spans, .. }, reach) = (attention, attention.reach());
    let by_distance = |biases| (0..2 * reach).map(move |key| attention.bias(biases, reach, key));
    let by_distance = Vec::from_iter(biases.each().flat_map(by_distance));
    let scores = spans.iter().map(|span| span.sizes()[0] * span.sizes()[2]).sum::<usize>();
    let mut kept = Vec::with_capacity(scores * heads.queries);
    let (mut numbers, mut columns) = (vec![0.0; queries.numbers.len()], Vec::new());
    for span in spans.iter() {
        let [height, count, stride] = span.sizes();
        transpose(&keys, span, heads.scale, &mut columns);
        for (head, biases) in by_distance.chunks(2 * reach).enumerate() {
            let ((own, shared), first) = (heads.columns(head), kept.len());
            for query in 0..height {
                kept.extend_from_slice(&biases[reach - query..][..count]);
                kept.resize(kept.len() + stride - count, HIDDEN);
            }
            let (scores, keys) = (&mut kept[first..], View::new(&columns, stride).from(shared, 0));
            let asked = view(&queries, &span.queries).from(0, own);
            add_product(scores, stride, asked, keys, [height, heads.depth, stride]);
            softmax(scores, stride);
            add_product(
                &mut numbers[span.queries.start * queries.width + own..],
                queries.width,
                View::new(scores, stride),
                view(&values, &span.keys).from(0, shared),
                [height, count, heads.depth],
            );
        }
    }
    Output { numbers, width: queries.width, kept }
}

#[multiversion(targets = "simd")]
fn backward(attention: &Attention, inputs: [Rows; 4], kept: &[f32], outer: Rows) -> [Vec<f32>; 4] {
    let mut gradients = inputs.each_ref().map(|input| vec![0.0; input.numbers.len()]);
    let [queries, keys, values, biases] = inputs;
    let [of_queries, of_keys, of_values, of_biases] = &mut gradients;
    let (Attention { heads, spans, .. }, reach) = (attention, attention.reach());
    let mut by_distance = vec![0.0; heads.queries * 2 * reach];
    let (mut kept, mut columns, mut of_scores) = (kept, Vec::new(), Vec::new());
    for span in spans.iter() {
        let [height, count, stride] = span.sizes();
        transpose(&values, span, heads.scale, &mut columns);
        for (head, by_distance) in by_distance.chunks_mut(2 * reach).enumerate() {
            let ((own, shared), weights) = (heads.columns(head), &kept[..height * stride]);
            kept = &kept[weights.len()..];
            let outer = view(&outer, &span.queries).from(0, own);
            of_scores.clear();
            of_scores.resize(weights.len(), 0.0);
            let values = View::new(&columns, stride).from(shared, 0);
            add_product(&mut of_scores, stride, outer, values, [height, heads.depth, stride]);
            let rows = of_scores.chunks_exact_mut(stride).zip(weights.chunks_exact(stride));
            for (query, (row, weights)) in rows.enumerate() {
                let along = sum(row, weights, |g, y| g * y);
                let totals = by_distance[reach - query..].as_chunks_mut::<LANES>().0;
                let row = row.as_chunks_mut::<LANES>().0.iter_mut();
                for ((g, y), total) in row.zip(weights.as_chunks::<LANES>().0).zip(totals) {
                    *g = std::array::from_fn(|lane| (g[lane] - along) * y[lane]);
                    *total = std::array::from_fn(|lane| total[lane] + g[lane]);
                }
            }
            let (scores, weights) = (View::new(&of_scores, stride), View::new(weights, stride));
            let sums = &mut of_queries[span.queries.start * queries.width + own..];
            let known = view(&keys, &span.keys).from(0, shared);
            add_product(sums, queries.width, scores, known, [height, count, heads.depth]);
            let (first, sizes) =
                (span.keys.start * keys.width + shared, [count, height, heads.depth]);
            let asked = view(&queries, &span.queries).from(0, own);
            add_product(&mut of_keys[first..], keys.width, scores.transposed(), asked, sizes);
            add_product(&mut of_values[first..], keys.width, weights.transposed(), outer, sizes);
        }
    }
    for (row, by_distance) in of_biases.chunks_mut(biases.width).zip(by_distance.chunks(2 * reach))
    {
        for (key, total) in by_distance.iter().enumerate() {
            row[heads.bucket(reach, key)] += total / heads.scale;
        }
    }
    gradients
}

impl Kernel<4> for Attention {
    fn forward(&self, inputs: [Rows; 4]) -> Output {
        forward(self, inputs)
    }

    fn backward(&self, inputs: [Rows; 4], kept: Vec<f32>, outer: Rows) -> [Vec<f32>; 4] {
        backward(self, inputs, &kept, outer)
    }

    /// Pads every span to the longest.
    fn composed<B: Backend>(
        &self,
        [queries, keys, values, biases]: [Tensor<B, 2>; 4],
    ) -> Tensor<B, 2> {
        let (Self { heads, spans, .. }, reach) = (self, self.reach());
        let padded = |rows: Tensor<B, 2>, side: fn(&Span) -> &Range<usize>| {
            let own = rows.dims()[1] / heads.depth;
            let places = spans.iter().map(side);
            let places =
                places.flat_map(|it| (0..reach).map(|row| (it.start + row).min(it.end - 1)));
            let rows =
                rows.select(0, indices(places)).reshape([spans.len(), reach, own, heads.depth]);
            let shared = (0..heads.queries).map(|head| head / (heads.queries / own));
            rows.swap_dims(1, 2).select(1, indices(shared))
        };
        let queries = padded(queries, |span| &span.queries);
        let [keys, values] = [keys, values].map(|rows| padded(rows, |span| &span.keys));
        let pairs = || (0..reach * reach).map(|pair| (pair / reach, pair % reach));
        let biases =
            biases.select(1, indices(pairs().map(|(query, key)| heads.bucket(query, key))));
        let mask = spans.iter().flat_map(|span| {
            let is_hidden = |(query, key)| key >= span.keys.len() || self.is_causal && key > query;
            pairs().map(move |pair| if is_hidden(pair) { HIDDEN } else { 0.0 })
        });
        let scores = queries.matmul(keys.transpose()) * heads.scale
            + biases.reshape([1, heads.queries, reach, reach])
            + matrix(mask.collect(), reach).reshape([spans.len(), 1, reach, reach]);
        let mixed = activation::softmax(scores, 3).matmul(values).swap_dims(1, 2);
        let real = spans.iter().enumerate();
        let real = real.flat_map(|(place, span)| place * reach..place * reach + span.queries.len());
        mixed.reshape([spans.len() * reach, heads.queries * heads.depth]).select(0, indices(real))
    }
}

/// One query, which comes last in its sequence, attends to these `rows` of the keys and values of
/// a cache. Its result is added to `output`.
#[multiversion(targets = "simd")]
pub fn attend_to_rows(
    heads: &Heads,
    query: &[f32],
    cache: [&[f32]; 3],
    rows: &[u32],
    scores: &mut Vec<f32>,
    output: &mut [f32],
) {
    // A width that is known here unrolls the loops over a head.
    match heads.depth {
        16 => attend(heads, 16, query, cache, rows, scores, output),
        64 => attend(heads, 64, query, cache, rows, scores, output),
        depth => attend(heads, depth, query, cache, rows, scores, output),
    }
}

/// Reads each row of the cache once, from end to end.
#[inline(always)]
fn attend(
    heads: &Heads,
    depth: usize,
    query: &[f32],
    [keys, values, biases]: [&[f32]; 3],
    rows: &[u32],
    scores: &mut Vec<f32>,
    output: &mut [f32],
) {
    let (width, stride) = (heads.keys * depth, rows.len().next_multiple_of(LANES));
    let buckets = biases.len() / heads.queries;
    let shared = Vec::from_iter((0..heads.queries).map(|head| heads.columns(head).1));
    scores.clear();
    scores.resize(heads.queries * stride, HIDDEN);
    for (place, &row) in rows.iter().enumerate() {
        let (keys, bucket) = (&keys[row as usize * width..], heads.bucket(rows.len() - 1, place));
        for (head, (query, &column)) in query.chunks_exact(depth).zip(&shared).enumerate() {
            let score = dot(query, &keys[column..][..depth]) * heads.scale;
            scores[head * stride + place] = score + biases[head * buckets + bucket];
        }
    }
    softmax(scores, stride);
    for (place, &row) in rows.iter().enumerate() {
        let values = &values[row as usize * width..];
        for (head, (sums, &column)) in output.chunks_exact_mut(depth).zip(&shared).enumerate() {
            let weight = scores[head * stride + place];
            let (sums, sums_left) = sums.as_chunks_mut::<LANES>();
            let (terms, terms_left) = values[column..][..depth].as_chunks::<LANES>();
            for (sums, terms) in sums.iter_mut().zip(terms) {
                *sums = std::array::from_fn(|lane| sums[lane] + weight * terms[lane]);
            }
            sums_left.iter_mut().zip(terms_left).for_each(|(sum, term)| *sum += weight * term);
        }
    }
}

/// Of a few numbers, so its lanes are added as a tree and not in a chain.
#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
    let mut sums = [-0.0f32; 4];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    let rest: f32 = left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}
