//! Operations on packed sequences, each with its own backward pass on the CPU. Other back ends
//! compose them of the framework's operations.

mod attention;
mod multiply;
mod rows;

use std::borrow::Cow;
use std::fmt::Debug;

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::{TensorMetadata, TensorPrimitive};

pub use attention::{Attention, Heads, Span, attend_to_rows};
pub use rows::{Activation, CrossEntropy, Norm, Rotary, best, log_softmax};

use crate::device::Cpu;
use crate::sparse::Sparse;

/// A matrix on the CPU.
pub struct Rows<'a> {
    numbers: Cow<'a, [f32]>,
    width: usize,
}

impl<'a> Rows<'a> {
    fn of(tensor: &'a FlexTensor) -> Self {
        let copy = || Cow::Owned(tensor.to_contiguous().storage().to_vec());
        Self {
            numbers: tensor.as_slice().map_or_else(copy, Cow::Borrowed),
            width: tensor.shape()[1],
        }
    }

    fn each(&self) -> std::slice::ChunksExact<'_, f32> {
        self.numbers.chunks_exact(self.width)
    }
}

fn flex(numbers: Vec<f32>, width: usize) -> FlexTensor {
    let height = numbers.len() / width;
    FlexTensor::from_data(TensorData::new(numbers, [height, width]))
}

pub struct Output {
    numbers: Vec<f32>,
    width: usize,
    /// For the backward pass.
    kept: Vec<f32>,
}

/// A function of `N` matrices.
pub trait Kernel<const N: usize>: Debug + Send + 'static {
    fn forward(&self, inputs: [Rows; N]) -> Output;
    /// The gradient of each input, from `outer`, the output's.
    fn backward(&self, inputs: [Rows; N], kept: Vec<f32>, outer: Rows) -> [Vec<f32>; N];
    #[cfg_attr(not(any(test, feature = "cuda")), expect(dead_code))]
    fn composed<B: Backend>(&self, inputs: [Tensor<B, 2>; N]) -> Tensor<B, 2>;
}

pub trait Kernels: Sparse {
    fn run<const N: usize>(kernel: impl Kernel<N>, inputs: [Tensor<Self, 2>; N])
    -> Tensor<Self, 2>;
}

impl Kernels for Cpu {
    fn run<const N: usize>(kernel: impl Kernel<N>, inputs: [Tensor<Cpu, 2>; N]) -> Tensor<Cpu, 2> {
        let inputs = inputs.map(|input| input.into_primitive().tensor());
        let output = kernel.forward(inputs.each_ref().map(Rows::of));
        Tensor::from_primitive(TensorPrimitive::Float(flex(output.numbers, output.width)))
    }
}

#[derive(Debug)]
struct Step<K>(K);

impl<K: Kernel<N>, const N: usize> Backward<Cpu, N> for Step<K> {
    type State = ([FlexTensor; N], Vec<f32>);

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let ((inputs, kept), outer) = (ops.state, gradients.consume::<Cpu>(&ops.node));
        let found = self.0.backward(inputs.each_ref().map(Rows::of), kept, Rows::of(&outer));
        for ((parent, input), gradient) in ops.parents.into_iter().zip(inputs).zip(found) {
            if let Some(parent) = parent {
                gradients.register::<Cpu>(parent.id, flex(gradient, input.shape()[1]));
            }
        }
    }
}

impl Kernels for Autodiff<Cpu> {
    fn run<const N: usize>(
        kernel: impl Kernel<N>,
        inputs: [Tensor<Self, 2>; N],
    ) -> Tensor<Self, 2> {
        let inputs = inputs.map(|input| input.into_primitive().tensor());
        let nodes = inputs.each_ref().map(|input| input.node.clone());
        let inputs = inputs.map(|input| input.primitive);
        let Output { numbers, width, kept } = kernel.forward(inputs.each_ref().map(Rows::of));
        let output = match Step(kernel).prepare::<NoCheckpointing>(nodes).compute_bound().stateful()
        {
            OpsKind::Tracked(step) => step.finish((inputs, kept), flex(numbers, width)),
            OpsKind::UnTracked(step) => step.finish(flex(numbers, width)),
        };
        Tensor::from_primitive(TensorPrimitive::Float(output))
    }
}

#[cfg(feature = "cuda")]
impl Kernels for burn::backend::Cuda {
    fn run<const N: usize>(
        kernel: impl Kernel<N>,
        inputs: [Tensor<Self, 2>; N],
    ) -> Tensor<Self, 2> {
        kernel.composed(inputs)
    }
}

#[cfg(feature = "cuda")]
impl Kernels for Autodiff<burn::backend::Cuda> {
    fn run<const N: usize>(
        kernel: impl Kernel<N>,
        inputs: [Tensor<Self, 2>; N],
    ) -> Tensor<Self, 2> {
        kernel.composed(inputs)
    }
}

fn indices<B: Backend>(places: impl IntoIterator<Item = usize>) -> Tensor<B, 1, Int> {
    let places = Vec::from_iter(places.into_iter().map(|place| place as i32));
    Tensor::from_ints(places.as_slice(), &Default::default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layers::{random, values};

    /// The output and every gradient are those of the framework's own operations.
    fn check<const N: usize>(kernel: impl Kernel<N> + Clone, shapes: [[usize; 2]; N]) {
        let [fused, composed] = [true, false].map(|is_fused| {
            let rng = &mut fastrand::Rng::with_seed(0);
            let inputs = shapes.map(|shape| random::<Autodiff<Cpu>>(shape, 1.5, rng).val());
            let output = match is_fused {
                true => Kernels::run(kernel.clone(), inputs.clone()),
                false => kernel.composed(inputs.clone()),
            };
            let gradients =
                (output.clone() * random(output.dims(), 1.0, rng).val()).sum().backward();
            let gradients = inputs.map(|input| input.grad(&gradients).unwrap());
            Vec::from_iter(gradients.into_iter().chain([output.inner()]).flat_map(values))
        });
        assert_eq!(fused.len(), composed.len());
        for (found, expected) in fused.into_iter().zip(composed) {
            let is_near = (found - expected).abs() < 2e-4 * (1.0 + expected.abs());
            assert!(is_near, "{kernel:?}: {found} for {expected}");
        }
    }

    #[test]
    fn functions_of_rows_agree_with_the_framework() {
        use Activation::*;
        for is_centred in [false, true] {
            check(Norm { is_centred, epsilon: 1e-3 }, [[3, 21], [1, 21]]);
        }
        for activation in [Relu, SquaredRelu, Gelu, GeluTanh, Silu] {
            check(activation, [[3, 21]]);
        }
        check(Rotary::new(&[0, 5, 2], 6, 100.0), [[3, 12]]);
        check(CrossEntropy { targets: vec![4, 0, 20] }, [[3, 21]]);
    }

    #[test]
    fn attention_agrees_with_the_framework() {
        let heads =
            Heads { queries: 4, keys: 2, depth: 25, scale: 0.3, buckets: [0, 1, 2, 3, 1].into() };
        let own = [0..19, 19..20, 20..27].map(|rows| Span { queries: rows.clone(), keys: rows });
        let across = [(0..3, 0..20), (3..27, 20..27)].map(|(queries, keys)| Span { queries, keys });
        for (spans, is_causal) in [(&own[..], true), (&own, false), (&across, false)] {
            let attention = Attention { heads: heads.clone(), spans: spans.into(), is_causal };
            check(attention, [[27, 100], [27, 50], [27, 50], [4, 4]]);
        }
    }
}
