//! Products with sparse matrices, which the framework lacks. Bags of features and passing
//! messages along a graph are both made of them.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, binary};
use burn::prelude::*;
use burn::tensor::ops::{FloatTensor, IntTensor};
use burn::tensor::{TensorMetadata, TensorPrimitive};

use crate::bags::{Bags, Sums};
use crate::fused::Fused;

/// Where a sparse matrix has entries.
#[derive(Debug, Clone, Default)]
pub struct Pattern {
    rows: Vec<i32>,
    columns: Vec<i32>,
}

impl Pattern {
    pub fn new(rows: Vec<i32>, columns: Vec<i32>) -> Self {
        Self { rows, columns }
    }

    fn places<B: Backend>(self) -> Places<IntTensor<B>> {
        let indices = |indices: Vec<i32>| {
            let length = indices.len();
            Tensor::<B, 1, Int>::from_data(TensorData::new(indices, [length]), &Default::default())
                .into_primitive()
        };
        Places { rows: indices(self.rows), columns: indices(self.columns) }
    }

    /// The entries of `left` times the transpose of `right` at these places, as a column.
    pub fn dots<B: Sparse>(self, left: Tensor<B, 2>, right: Tensor<B, 2>) -> Tensor<B, 2> {
        let [left, right] = [left, right].map(|side| side.into_primitive().tensor());
        let dots = B::dots(self.places::<B>(), left, right);
        Tensor::<B, 1>::from_primitive(TensorPrimitive::Float(dots)).reshape([-1, 1])
    }

    #[inline]
    pub fn push(&mut self, row: usize, column: usize) {
        self.rows.push(row as i32);
        self.columns.push(column as i32);
    }

    #[inline]
    pub fn push_all<const N: usize>(&mut self, places: [(usize, usize); N]) {
        self.rows.extend(places.map(|(row, _)| row as i32));
        self.columns.extend(places.map(|(_, column)| column as i32));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The matrix of `height` rows that has `values` at these places.
    pub fn with<B: Sparse>(self, height: usize, values: Tensor<B, 1>) -> Matrix<B> {
        Matrix { places: self.places::<B>(), height, values }
    }

    /// The matrix of `height` rows that has ones at these places.
    pub fn ones<B: Sparse>(self, height: usize) -> Matrix<B> {
        let ones = Tensor::ones([self.len()], &Default::default());
        self.with(height, ones)
    }

    /// The matrix that picks the given rows out of another.
    pub fn picking<B: Sparse>(picked: impl IntoIterator<Item = usize>) -> Matrix<B> {
        let columns: Vec<i32> = picked.into_iter().map(|row| row as i32).collect();
        let height = columns.len();
        Self { rows: (0..height as i32).collect(), columns }.ones(height)
    }
}

#[derive(Debug, Clone)]
pub struct Places<I> {
    rows: I,
    columns: I,
}

#[derive(Clone)]
pub struct Matrix<B: Backend> {
    places: Places<IntTensor<B>>,
    height: usize,
    values: Tensor<B, 1>,
}

impl<B: Sparse> Matrix<B> {
    pub fn times(self, dense: Tensor<B, 2>) -> Tensor<B, 2> {
        let (values, dense) =
            (self.values.into_primitive().tensor(), dense.into_primitive().tensor());
        Tensor::from_primitive(TensorPrimitive::Float(B::product(
            self.places,
            self.height,
            values,
            dense,
        )))
    }
}

pub trait Sparse: Fused {
    /// Adds `values[k] * dense[columns[k]]` to row `rows[k]` of a zero matrix, for every `k`.
    fn product(
        places: Places<IntTensor<Self>>,
        height: usize,
        values: FloatTensor<Self>,
        dense: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    fn sum_bags(
        bags: &Bags,
        log_weights: Tensor<Self, 2>,
        vectors: Tensor<Self, 2>,
        width: usize,
    ) -> Sums<Self> {
        bags.composed(log_weights, vectors, width)
    }

    /// For every `k`, the dot product of `left[rows[k]]` and `right[columns[k]]`.
    fn dots(
        places: Places<IntTensor<Self>>,
        left: FloatTensor<Self>,
        right: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let count = places.rows.shape().num_elements();
        let (left, right) = (
            Self::float_select(left, 0, places.rows),
            Self::float_select(right, 0, places.columns),
        );
        Self::float_reshape(
            Self::float_sum_dim(Self::float_mul(left, right), 1),
            Shape::new([count]),
        )
    }
}

#[derive(Debug)]
struct Product;

impl<B: Sparse> Backward<B, 2> for Product {
    type State = (Places<IntTensor<B>>, FloatTensor<B>, FloatTensor<B>);

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (places, values, dense) = ops.state;
        let transposed = Places { rows: places.columns.clone(), columns: places.rows.clone() };
        let height = dense.shape()[0];
        binary::<B, _, _>(
            ops.parents,
            ops.node,
            gradients,
            |gradient| B::dots(places, gradient, dense),
            |gradient| B::product(transposed, height, values, gradient),
        );
    }
}

#[derive(Debug)]
struct Dots;

impl<B: Sparse> Backward<B, 2> for Dots {
    type State = (Places<IntTensor<B>>, FloatTensor<B>, FloatTensor<B>);

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (places, left, right) = ops.state;
        let transposed = Places { rows: places.columns.clone(), columns: places.rows.clone() };
        let heights = [left.shape()[0], right.shape()[0]];
        binary::<B, _, _>(
            ops.parents,
            ops.node,
            gradients,
            |gradient| B::product(places, heights[0], gradient, right),
            |gradient| B::product(transposed, heights[1], gradient, left),
        );
    }
}

impl<B: Sparse, C: CheckpointStrategy> Sparse for Autodiff<B, C> {
    fn dots(
        places: Places<IntTensor<B>>,
        left: FloatTensor<Self>,
        right: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let output = B::dots(places.clone(), left.primitive.clone(), right.primitive.clone());
        match Dots.prepare::<C>([left.node.clone(), right.node.clone()]).compute_bound().stateful()
        {
            OpsKind::Tracked(step) => {
                step.finish((places, left.primitive, right.primitive), output)
            }
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }

    fn product(
        places: Places<IntTensor<B>>,
        height: usize,
        values: FloatTensor<Self>,
        dense: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let output =
            B::product(places.clone(), height, values.primitive.clone(), dense.primitive.clone());
        match Product
            .prepare::<C>([values.node.clone(), dense.node.clone()])
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(step) => {
                step.finish((places, values.primitive, dense.primitive), output)
            }
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Cpu;

    type B = Autodiff<Cpu>;

    #[test]
    fn dots_have_the_gradients_of_a_dense_product() {
        let gradients = |sparse: bool| {
            let [left, right] = [[[1.0, 2.0], [3.0, -4.0]], [[0.5, 6.0], [-1.0, 2.0]]]
                .map(|rows| Tensor::<B, 2>::from_floats(rows, &Default::default()).require_grad());
            let dots = match sparse {
                true => {
                    Pattern::new(vec![0, 0, 1], vec![0, 1, 1]).dots(left.clone(), right.clone())
                }
                false => left.clone().matmul(right.clone().transpose()).triu(0),
            };
            let gradients = dots.square().sum().backward();
            [left, right].map(|side| side.grad(&gradients).unwrap().to_data())
        };
        assert_eq!(gradients(true), gradients(false));
    }

    #[test]
    fn values_and_gradients_equal_those_of_a_dense_product() {
        let device = Default::default();
        let places = [(0, 1), (0, 2), (1, 0), (1, 2)];
        let values = Tensor::<B, 1>::from_floats([2.0, -1.0, 0.5, 3.0], &device).require_grad();
        let full = Tensor::<B, 2>::from_floats([[0.0, 2.0, -1.0], [0.5, 0.0, 3.0]], &device)
            .require_grad();
        let dense = || {
            Tensor::<B, 2>::from_floats([[1.0, 2.0], [3.0, -4.0], [5.0, 6.0]], &device)
                .require_grad()
        };
        let (right, expected_right) = (dense(), dense());
        let mut pattern = Pattern::default();
        places.iter().for_each(|&(row, column)| pattern.push(row, column));

        let (product, expected) = (
            pattern.with(2, values.clone()).times(right.clone()),
            full.clone().matmul(expected_right.clone()),
        );
        assert_eq!(product.to_data(), expected.to_data());
        let (gradients, expected) =
            (product.square().sum().backward(), expected.square().sum().backward());
        assert_eq!(
            right.grad(&gradients).unwrap().to_data(),
            expected_right.grad(&expected).unwrap().to_data()
        );
        let full: Vec<f32> = full.grad(&expected).unwrap().to_data().to_vec().unwrap();
        let found: Vec<f32> = values.grad(&gradients).unwrap().to_data().to_vec().unwrap();
        assert_eq!(found, places.map(|(row, column)| full[3 * row + column]));
    }
}
