//! The sparse product on a GPU. The framework's own scatter runs one thread per column.

use burn::backend::Cuda;
use burn::tensor::ops::{FloatTensor, FloatTensorOps, IntTensor};
use burn::tensor::{DType, Shape, TensorMetadata};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::zeros_client;
use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

use super::{Places, Sparse};

#[cube(launch)]
fn accumulate(
    rows: &Array<i32>,
    columns: &Array<i32>,
    values: &Array<f32>,
    dense: &Array<f32>,
    out: &mut Array<Atomic<f32>>,
    width: usize,
    terms: usize,
) {
    if ABSOLUTE_POS < terms {
        let entry = ABSOLUTE_POS / width;
        let lane = ABSOLUTE_POS % width;
        let term = values[entry] * dense[usize::cast_from(columns[entry]) * width + lane];
        out[usize::cast_from(rows[entry]) * width + lane].fetch_add(term);
    }
}

impl Sparse for Cuda {
    fn product(
        places: Places<IntTensor<Self>>,
        height: usize,
        values: FloatTensor<Self>,
        dense: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let shape = dense.shape();
        let (width, client) = (shape[1], dense.client.clone());
        let terms = values.shape().num_elements() * width;
        // Rows of a matrix may be padded, and those of a flat tensor cannot be.
        let dense = into_contiguous(Self::float_reshape(dense, Shape::new([shape.num_elements()])));
        let out = zeros_client(
            client.clone(),
            dense.device.clone(),
            Shape::new([height * width]),
            DType::F32,
        );
        let threads = CubeDim::new(&client, terms);
        accumulate::launch(
            &client,
            calculate_cube_count_elemwise(&client, terms, threads),
            threads,
            places.rows.into_array_arg(),
            places.columns.into_array_arg(),
            into_contiguous(values).into_array_arg(),
            dense.into_array_arg(),
            out.clone().into_array_arg(),
            width,
            terms,
        );
        Self::float_reshape(out, Shape::new([height, width]))
    }
}
