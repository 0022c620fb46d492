//! Sparse products on the CPU, with the vector instructions found at run time.

use burn::backend::flex::FlexTensor;
use burn::tensor::{TensorData, TensorMetadata};
use multiversion::multiversion;

use super::{Places, Sparse};
use crate::device::Cpu;

const LANES: usize = 16;

impl Sparse for Cpu {
    fn product(
        places: Places<FlexTensor>,
        height: usize,
        values: FlexTensor,
        dense: FlexTensor,
    ) -> FlexTensor {
        let width = dense.shape()[1];
        let (values, dense) = (values.to_contiguous(), dense.to_contiguous());
        let mut out = vec![0.0; height * width];
        accumulate(
            places.rows.storage(),
            places.columns.storage(),
            values.storage(),
            dense.storage(),
            width,
            &mut out,
        );
        FlexTensor::from_data(TensorData::new(out, [height, width]))
    }

    fn dots(places: Places<FlexTensor>, left: FlexTensor, right: FlexTensor) -> FlexTensor {
        let width = left.shape()[1];
        let (left, right) = (left.to_contiguous(), right.to_contiguous());
        let out = dots(
            places.rows.storage(),
            places.columns.storage(),
            left.storage(),
            right.storage(),
            width,
        );
        let length = out.len();
        FlexTensor::from_data(TensorData::new(out, [length]))
    }
}

#[multiversion(targets = "simd")]
fn accumulate(
    rows: &[i32],
    columns: &[i32],
    values: &[f32],
    dense: &[f32],
    width: usize,
    out: &mut [f32],
) {
    let entries = rows.iter().zip(columns).zip(values);
    if width == 1 {
        for ((&row, &column), value) in entries {
            out[row as usize] += value * dense[column as usize];
        }
        return;
    }
    for ((&row, &column), value) in entries {
        let (sums, terms) =
            (&mut out[row as usize * width..][..width], &dense[column as usize * width..][..width]);
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum += value * term;
        }
    }
}

#[multiversion(targets = "simd")]
fn dots(rows: &[i32], columns: &[i32], left: &[f32], right: &[f32], width: usize) -> Vec<f32> {
    let mut out = vec![0.0; rows.len()];
    for ((dot, &row), &column) in out.iter_mut().zip(rows).zip(columns) {
        let (a, a_rest) = left[row as usize * width..][..width].as_chunks::<LANES>();
        let (b, b_rest) = right[column as usize * width..][..width].as_chunks::<LANES>();
        *dot = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
        if !a.is_empty() {
            // Separate sums, since the compiler may not reorder one.
            let mut sums = [0.0; LANES];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    sums[lane] += a[lane] * b[lane];
                }
            }
            *dot += sums.iter().sum::<f32>();
        }
    }
    out
}
