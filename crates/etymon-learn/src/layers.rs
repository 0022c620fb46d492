//! Layers and losses that architectures share.

use burn::module::Param;
use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::activation::relu;
use fastrand::Rng;

use crate::precision;

pub const LARGEST_LOG: f32 = 12.0;
pub const LEAST_SQUARE: f32 = 1e-6;

pub fn matrix<B: Backend>(values: Vec<f32>, width: usize) -> Tensor<B, 2> {
    let height = values.len() / width;
    Tensor::from_data(TensorData::new(values, [height, width]), &Default::default())
}

pub fn vector<B: Backend>(values: Vec<f32>) -> Tensor<B, 1> {
    matrix(values, 1).reshape([-1])
}

pub fn values<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Vec<f32> {
    tensor.into_data().convert::<f32>().into_vec().expect("the data was just converted")
}

/// Uniform in `-bound..bound`. It is drawn here so that a seed means the same on every back end.
pub fn random<B: Backend>(
    [height, width]: [usize; 2],
    bound: f32,
    rng: &mut Rng,
) -> Param<Tensor<B, 2>> {
    Param::from_tensor(matrix(
        (0..height * width).map(|_| (2.0 * rng.f32() - 1.0) * bound).collect(),
        width,
    ))
}

/// Linear layers with rectifiers between them. Its output starts near zero.
#[derive(Module, Debug)]
pub struct Perceptron<B: Backend> {
    layers: Vec<Linear<B>>,
}

impl<B: Backend> Perceptron<B> {
    pub fn new(widths: &[usize], rng: &mut Rng) -> Self {
        let layer = |(place, sizes): (usize, &[usize])| {
            let gain = if place + 2 == widths.len() { 0.05 } else { 1.0 };
            let weight = random([sizes[0], sizes[1]], gain * (6.0 / sizes[0] as f32).sqrt(), rng);
            Linear { weight, bias: Some(Param::from_tensor(vector(vec![0.0; sizes[1]]))) }
        };
        Self { layers: widths.windows(2).enumerate().map(layer).collect() }
    }

    pub fn forward(&self, input: Tensor<B, 2>) -> Tensor<B, 2> {
        let layers = self.layers.iter().enumerate();
        layers.fold(input, |hidden, (place, layer)| {
            precision::project(layer, if place > 0 { relu(hidden) } else { hidden })
        })
    }
}

/// Exponents are bounded, so that no input can make a number overflow.
pub fn bounded_exp<B: Backend>(exponents: Tensor<B, 2>) -> Tensor<B, 2> {
    exponents.clamp_max(LARGEST_LOG).exp()
}

/// The squared length of each row, as a column. It is never zero.
pub fn squared_lengths<B: Backend>(rows: Tensor<B, 2>) -> Tensor<B, 2> {
    (rows.clone() * rows).sum_dim(1) + LEAST_SQUARE
}

pub fn unit_rows<B: Backend>(rows: Tensor<B, 2>) -> Tensor<B, 2> {
    rows.clone() * squared_lengths(rows).sqrt().recip()
}

/// InfoNCE both ways round: row `i` of `left` belongs with row `i` of `right`, and with no other.
/// The rows have unit length.
pub fn contrastive_loss<B: Backend>(
    left: Tensor<B, 2>,
    right: Tensor<B, 2>,
    temperature: f32,
) -> Tensor<B, 1> {
    let left = left / temperature;
    let own = (left.clone() * right.clone()).sum_dim(1).mean();
    // Cosines are bounded, so the sums need no shift by their maximum.
    let odds = left.matmul(right.transpose()).exp();
    (odds.clone().sum_dim(0).log().mean() + odds.sum_dim(1).log().mean()) / 2 - own
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Cpu;

    #[test]
    fn contrastive_loss_is_the_cross_entropy_of_the_cosines() {
        let rows = || matrix::<Cpu>(vec![1.0, 0.0, 0.6, 0.8], 2);
        let expected = (1.0 + ((0.6f32 - 1.0) / 0.5).exp()).ln();
        assert!((contrastive_loss(rows(), rows(), 0.5).into_scalar() - expected).abs() < 1e-5);
    }
}
