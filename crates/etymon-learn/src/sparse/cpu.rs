//! Sparse products on the CPU, with the vector instructions found at run time.

use burn::backend::flex::FlexTensor;
use burn::tensor::{Tensor, TensorData, TensorMetadata};
use multiversion::multiversion;

use super::{Places, Sparse};
use crate::bags::{self, Bags, Sums};
use crate::dense::dot;
use crate::device::Cpu;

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

    fn sum_bags(
        bags: &Bags,
        log_weights: Tensor<Self, 2>,
        vectors: Tensor<Self, 2>,
        width: usize,
    ) -> Sums<Self> {
        bags::cpu::sums(bags, log_weights, vectors, width)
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

fn dots(rows: &[i32], columns: &[i32], left: &[f32], right: &[f32], width: usize) -> Vec<f32> {
    let places = rows
        .iter()
        .zip(columns)
        .map(|(&row, &column)| (row as usize * width, column as usize * width));
    match width {
        1 => places.map(|(row, column)| left[row] * right[column]).collect(),
        _ => places
            .map(|(row, column)| dot(&left[row..][..width], &right[column..][..width]))
            .collect(),
    }
}
