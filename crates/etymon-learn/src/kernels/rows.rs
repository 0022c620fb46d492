//! Kernels that treat each row alone.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::activation;
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::{Kernel, Output, Rows, indices};
use crate::fused::Function;
use crate::fused::cpu::{self, exp, largest, sum};
use crate::layers::matrix;

const LANES: usize = 8;
/// A smaller exponent gives zero, since subnormal products are very slow.
const LEAST_EXPONENT: f32 = -30.0;

#[inline(always)]
fn odds(exponent: f32) -> f32 {
    if exponent < LEAST_EXPONENT { 0.0 } else { exp(exponent) }
}

/// In passes over all rows, since a loop over one short row is not vectorised.
#[inline(always)]
pub(super) fn softmax(rows: &mut [f32], width: usize) {
    for row in rows.chunks_exact_mut(width) {
        let largest = largest(row);
        each_number(row, |x| x - largest);
    }
    for x in rows.iter_mut() {
        *x = odds(*x);
    }
    for row in rows.chunks_exact_mut(width) {
        let scale = sum(row, row, |x, _| x).recip();
        each_number(row, |x| x * scale);
    }
}

#[inline(always)]
fn each_number(row: &mut [f32], change: impl Fn(f32) -> f32) {
    let (chunks, rest) = row.as_chunks_mut::<LANES>();
    for chunk in chunks {
        for x in chunk {
            *x = change(*x);
        }
    }
    for x in rest {
        *x = change(*x);
    }
}

/// The place and value of the largest number, unless all are minus infinity or NaN.
#[multiversion(targets = "simd")]
pub fn best(row: &[f32]) -> Option<(usize, f32)> {
    let largest = largest(row);
    Some((row.iter().position(|&x| x == largest)?, largest))
}

#[multiversion(targets = "simd")]
pub fn log_softmax(rows: &mut [f32], width: usize) {
    for row in rows.chunks_exact_mut(width) {
        let largest = largest(row);
        let total = sum(row, row, |x, _| odds(x - largest)).ln();
        each_number(row, |x| x - largest - total);
    }
}

/// Of rows and a row of scales: a layer norm if it is centred, and else an RMS norm.
#[derive(Debug, Clone, Copy)]
pub struct Norm {
    pub is_centred: bool,
    pub epsilon: f32,
}

impl Norm {
    #[inline(always)]
    fn mean(self, row: &[f32]) -> f32 {
        if self.is_centred { sum(row, row, |x, _| x) / row.len() as f32 } else { 0.0 }
    }

    /// The mean, and one over the deviation.
    #[inline(always)]
    fn moments(self, row: &[f32]) -> (f32, f32) {
        let mean = self.mean(row);
        let variance = sum(row, row, |x, _| (x - mean) * (x - mean)) / row.len() as f32;
        (mean, (variance + self.epsilon).sqrt().recip())
    }
}

#[multiversion(targets = "simd")]
fn normalise(norm: Norm, rows: &mut [f32], scales: &[f32]) {
    for row in rows.chunks_exact_mut(scales.len()) {
        let (mean, factor) = norm.moments(row);
        for (x, scale) in row.iter_mut().zip(scales) {
            *x = (*x - mean) * factor * scale;
        }
    }
}

/// Turns `outer` into the gradient of the rows, and returns that of the scales.
#[multiversion(targets = "simd")]
fn unnormalise(norm: Norm, rows: &Rows, scales: &[f32], outer: &mut [f32]) -> Vec<f32> {
    let mut totals = vec![0.0; rows.width];
    for (outer, row) in outer.chunks_exact_mut(rows.width).zip(rows.each()) {
        let (mean, factor) = norm.moments(row);
        for (((g, x), total), scale) in outer.iter_mut().zip(row).zip(&mut totals).zip(scales) {
            *total += *g * (x - mean) * factor;
            *g *= scale * factor;
        }
        let along = sum(outer, row, |g, x| g * (x - mean)) * factor * factor / rows.width as f32;
        let shift = norm.mean(outer);
        for (g, x) in outer.iter_mut().zip(row) {
            *g -= shift + (x - mean) * along;
        }
    }
    totals
}

impl Kernel<2> for Norm {
    fn forward(&self, [rows, scales]: [Rows; 2]) -> Output {
        let mut numbers = rows.numbers.into_owned();
        normalise(*self, &mut numbers, &scales.numbers);
        Output { numbers, width: rows.width, kept: Vec::new() }
    }

    fn backward(&self, [rows, scales]: [Rows; 2], _: Vec<f32>, outer: Rows) -> [Vec<f32>; 2] {
        let mut outer = outer.numbers.into_owned();
        let totals = unnormalise(*self, &rows, &scales.numbers, &mut outer);
        [outer, totals]
    }

    fn composed<B: Backend>(&self, [rows, scales]: [Tensor<B, 2>; 2]) -> Tensor<B, 2> {
        let rows = if self.is_centred { rows.clone() - rows.mean_dim(1) } else { rows };
        rows.clone() / (rows.square().mean_dim(1) + self.epsilon).sqrt() * scales
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    #[default]
    Relu,
    SquaredRelu,
    /// The exact one.
    Gelu,
    GeluTanh,
    Silu,
}

/// The normal distribution and its density, by Abramowitz and Stegun's formula 7.1.26.
#[inline(always)]
fn normal(x: f32) -> (f32, f32) {
    let (t, bell) = (1.0 / (1.0 + 0.327_591_1 * FRAC_1_SQRT_2 * x.abs()), odds(-0.5 * x * x));
    let terms = [-1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let tail = 0.5 * bell * t * terms.iter().fold(1.061_405_4, |sum, term| sum * t + term);
    (if x < 0.0 { tail } else { 1.0 - tail }, bell * (0.5 * FRAC_1_SQRT_2 * FRAC_2_SQRT_PI))
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp((-x).min(-LEAST_EXPONENT)))
}

#[inline(always)]
fn pairwise(left: &[f32], right: &[f32], join: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut joined = vec![0.0; left.len()];
    for ((joined, &left), &right) in joined.iter_mut().zip(left).zip(right) {
        *joined = join(left, right);
    }
    joined
}

#[multiversion(targets = "simd")]
fn activate(activation: Activation, numbers: &[f32]) -> Vec<f32> {
    match activation {
        Activation::Relu => pairwise(numbers, numbers, |x, _| x.max(0.0)),
        Activation::SquaredRelu => pairwise(numbers, numbers, |x, _| x * x.max(0.0)),
        Activation::Gelu => pairwise(numbers, numbers, |x, _| x * normal(x).0),
        Activation::GeluTanh => {
            let mut output = numbers.to_vec();
            cpu::apply(Function::Gelu, &mut output, 1);
            output
        }
        Activation::Silu => pairwise(numbers, numbers, |x, _| x * sigmoid(x)),
    }
}

#[multiversion(targets = "simd")]
fn slopes(activation: Activation, numbers: &[f32], outer: &[f32]) -> Vec<f32> {
    match activation {
        Activation::Relu => pairwise(numbers, outer, |x, g| if x > 0.0 { g } else { 0.0 }),
        Activation::SquaredRelu => pairwise(numbers, outer, |x, g| 2.0 * g * x.max(0.0)),
        Activation::Gelu => pairwise(numbers, outer, |x, g| g * (normal(x).0 + x * normal(x).1)),
        Activation::GeluTanh => {
            let mut slopes = outer.to_vec();
            cpu::gradient(Function::Gelu, numbers, &[], &mut slopes, 1);
            slopes
        }
        Activation::Silu => {
            pairwise(numbers, outer, |x, g| g * sigmoid(x) * (1.0 + x * (1.0 - sigmoid(x))))
        }
    }
}

impl Kernel<1> for Activation {
    fn forward(&self, [rows]: [Rows; 1]) -> Output {
        Output { numbers: activate(*self, &rows.numbers), width: rows.width, kept: Vec::new() }
    }

    fn backward(&self, [rows]: [Rows; 1], _: Vec<f32>, outer: Rows) -> [Vec<f32>; 1] {
        [slopes(*self, &rows.numbers, &outer.numbers)]
    }

    fn composed<B: Backend>(&self, [rows]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        match self {
            Self::Relu => activation::relu(rows),
            Self::SquaredRelu => activation::relu(rows).square(),
            Self::Gelu => activation::gelu(rows),
            Self::GeluTanh => activation::gelu_approximate(rows),
            Self::Silu => activation::silu(rows),
        }
    }
}

/// Rotary positions: in each head, number `i` of the first half turns with that of the second.
#[derive(Debug, Clone)]
pub struct Rotary {
    /// For each row, the cosines and then the sines.
    turns: Arc<[f32]>,
    depth: usize,
}

impl Rotary {
    pub fn new(positions: &[usize], depth: usize, base: f32) -> Self {
        let speeds = (0..depth / 2).map(|pair| base.powf(-2.0 * pair as f32 / depth as f32));
        let speeds = Vec::from_iter(speeds);
        let mut known = vec![Vec::new(); positions.iter().max().map_or(0, |last| last + 1)];
        let mut turns = Vec::with_capacity(positions.len() * depth);
        for &position in positions {
            if known[position].is_empty() {
                let angles = speeds.iter().map(|speed| speed * position as f32);
                known[position] =
                    angles.clone().map(f32::cos).chain(angles.map(f32::sin)).collect();
            }
            turns.extend_from_slice(&known[position]);
        }
        Self { turns: turns.into(), depth }
    }
}

#[multiversion(targets = "simd")]
fn turn(rotary: &Rotary, rows: Rows, direction: f32) -> Vec<f32> {
    let (mut numbers, half) = (rows.numbers.into_owned(), rotary.depth / 2);
    for (row, turns) in numbers.chunks_exact_mut(rows.width).zip(rotary.turns.chunks(2 * half)) {
        let (cosines, sines) = turns.split_at(half);
        for head in row.chunks_exact_mut(2 * half) {
            let (first, second) = head.split_at_mut(half);
            for (((x, y), cosine), sine) in first.iter_mut().zip(second).zip(cosines).zip(sines) {
                let sine = sine * direction;
                (*x, *y) = (*x * cosine - *y * sine, *y * cosine + *x * sine);
            }
        }
    }
    numbers
}

impl Kernel<1> for Rotary {
    fn forward(&self, [rows]: [Rows; 1]) -> Output {
        Output { width: rows.width, numbers: turn(self, rows, 1.0), kept: Vec::new() }
    }

    fn backward(&self, _: [Rows; 1], _: Vec<f32>, outer: Rows) -> [Vec<f32>; 1] {
        [turn(self, outer, -1.0)]
    }

    fn composed<B: Backend>(&self, [rows]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        let [height, width] = rows.dims();
        let halves = |rows: Tensor<B, 2>| {
            let heads = rows.dims()[1] / self.depth;
            let rows = rows.reshape([height, heads, self.depth]);
            [0, self.depth / 2].map(|first| rows.clone().narrow(2, first, self.depth / 2))
        };
        let ([x, y], [cosine, sine]) =
            (halves(rows), halves(matrix(self.turns.to_vec(), self.depth)));
        let first = x.clone() * cosine.clone() - y.clone() * sine.clone();
        Tensor::cat(vec![first, y * cosine + x * sine], 2).reshape([height, width])
    }
}

/// Of a row of logits for each target: the mean loss, as a matrix of one number.
#[derive(Debug, Clone)]
pub struct CrossEntropy {
    pub targets: Vec<usize>,
}

#[multiversion(targets = "simd")]
fn scaled_odds(logarithms: &[f32], scale: f32) -> Vec<f32> {
    pairwise(logarithms, logarithms, |x, _| odds(x) * scale)
}

impl Kernel<1> for CrossEntropy {
    fn forward(&self, [logits]: [Rows; 1]) -> Output {
        let mut kept = logits.numbers.into_owned();
        log_softmax(&mut kept, logits.width);
        let right = kept.chunks(logits.width).zip(&self.targets).map(|(row, &target)| row[target]);
        Output { numbers: vec![-right.sum::<f32>() / self.targets.len() as f32], width: 1, kept }
    }

    fn backward(&self, [logits]: [Rows; 1], kept: Vec<f32>, outer: Rows) -> [Vec<f32>; 1] {
        let scale = outer.numbers[0] / self.targets.len() as f32;
        let mut gradient = scaled_odds(&kept, scale);
        for (row, &target) in gradient.chunks_mut(logits.width).zip(&self.targets) {
            row[target] -= scale;
        }
        [gradient]
    }

    fn composed<B: Backend>(&self, [logits]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        let targets = indices::<B>(self.targets.iter().copied()).reshape([-1, 1]);
        -activation::log_softmax(logits, 1).gather(1, targets).mean_dim(0)
    }
}
