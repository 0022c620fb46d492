//! The functions of rows on the CPU, with the vector instructions found at run time.

use burn::backend::flex::FlexTensor;
use burn::tensor::{TensorData, TensorMetadata};
use multiversion::multiversion;

use super::{CUBIC, EPSILON, Function, Fused, LARGEST_EXPONENT, LINEAR};
use crate::device::Cpu;

const LANES: usize = 8;

impl Fused for Cpu {
    fn apply(function: Function, input: FlexTensor) -> FlexTensor {
        let (shape, input) = (input.shape(), input.to_contiguous());
        let mut rows = input.storage::<f32>()[..shape.num_elements()].to_vec();
        apply(function, &mut rows, shape[1]);
        FlexTensor::from_data(TensorData::new(rows, shape))
    }

    fn gradient(function: Function, tensors: [FlexTensor; 3]) -> FlexTensor {
        let shape = tensors[0].shape();
        let [input, output, outer] = tensors.map(|tensor| tensor.to_contiguous());
        let mut rows = outer.storage::<f32>()[..shape.num_elements()].to_vec();
        gradient(function, input.storage(), output.storage(), &mut rows, shape[1]);
        FlexTensor::from_data(TensorData::new(rows, shape))
    }
}

/// Without branches or calls, so that loops over it are vectorised.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let twos = x.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT) * std::f32::consts::LOG2_E;
    let rounded = twos + ROUNDER;
    let rest = (twos - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let terms = [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.iter().fold(1.0 / 120.0, |sum, term| sum * rest + term);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
fn gate(x: f32) -> f32 {
    // A gate that shut further would give subnormal products, which are very slow.
    1.0 / (1.0 + exp((-x * (LINEAR + CUBIC * x * x)).min(20.0)))
}

/// The sum of `term` over pairs. The compiler may not reorder one sum, so there are several.
#[inline(always)]
pub fn sum(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += term(left[lane], right[lane]);
        }
    }
    left_rest.iter().zip(right_rest).map(|(&a, &b)| term(a, b)).chain(sums).sum()
}

#[inline(always)]
pub fn largest(row: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let (chunks, rest) = row.as_chunks::<LANES>();
    let mut lanes = [f32::MIN; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            lanes[lane] = larger(lanes[lane], chunk[lane]);
        }
    }
    lanes.iter().chain(rest).copied().fold(f32::MIN, larger)
}

/// The mean, and one over the standard deviation.
#[inline(always)]
fn moments(row: &[f32]) -> (f32, f32) {
    let mean = sum(row, row, |x, _| x) / row.len() as f32;
    let variance = sum(row, row, |x, _| (x - mean) * (x - mean)) / row.len() as f32;
    (mean, (variance + EPSILON).sqrt().recip())
}

#[multiversion(targets = "simd")]
pub fn apply(function: Function, rows: &mut [f32], width: usize) {
    match function {
        Function::Normalise => {
            for row in rows.chunks_exact_mut(width) {
                let (mean, scale) = moments(row);
                for x in row {
                    *x = (*x - mean) * scale;
                }
            }
        }
        Function::Softmax => {
            for row in rows.chunks_exact_mut(width) {
                let largest = largest(row);
                for x in row {
                    *x = (*x - largest).max(-30.0);
                }
            }
            for x in rows.iter_mut() {
                *x = exp(*x);
            }
            for row in rows.chunks_exact_mut(width) {
                let scale = sum(row, row, |x, _| x).recip();
                for x in row {
                    *x *= scale;
                }
            }
        }
        Function::Gelu => {
            for x in rows {
                *x *= gate(*x);
            }
        }
        Function::Tanh => {
            for x in rows {
                *x = 1.0 - 2.0 / (1.0 + exp(2.0 * *x));
            }
        }
        Function::Exp => {
            for x in rows {
                *x = exp(*x);
            }
        }
    }
}

/// Turns `outer`, the gradient of `output`, into that of `input`.
#[multiversion(targets = "simd")]
pub fn gradient(
    function: Function,
    input: &[f32],
    output: &[f32],
    outer: &mut [f32],
    width: usize,
) {
    match function {
        Function::Normalise => {
            let rows = input.chunks_exact(width).zip(output.chunks_exact(width));
            for (outer, (input, output)) in outer.chunks_exact_mut(width).zip(rows) {
                let (_, scale) = moments(input);
                let mean = sum(outer, outer, |g, _| g) / width as f32;
                let along = sum(outer, output, |g, y| g * y) / width as f32;
                for (g, y) in outer.iter_mut().zip(output) {
                    *g = (*g - mean - y * along) * scale;
                }
            }
        }
        Function::Softmax => {
            for (outer, output) in outer.chunks_exact_mut(width).zip(output.chunks_exact(width)) {
                let along = sum(outer, output, |g, y| g * y);
                for (g, y) in outer.iter_mut().zip(output) {
                    *g = (*g - along) * y;
                }
            }
        }
        Function::Gelu => {
            for (g, &x) in outer.iter_mut().zip(input) {
                let gate = gate(x);
                *g *= gate + x * gate * (1.0 - gate) * (LINEAR + 3.0 * CUBIC * x * x);
            }
        }
        Function::Tanh => {
            for (g, y) in outer.iter_mut().zip(output) {
                *g *= 1.0 - y * y;
            }
        }
        Function::Exp => {
            for (g, y) in outer.iter_mut().zip(output) {
                *g *= y;
            }
        }
    }
}
