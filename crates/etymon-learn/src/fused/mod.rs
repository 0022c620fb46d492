//! Functions of each row of a matrix, as single operations. Made of the framework's own, they cost
//! a small transformer on the CPU more than its matrix products do.

pub mod cpu;

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn::tensor::activation::{sigmoid, softmax};
use burn::tensor::ops::FloatTensor;

const EPSILON: f32 = 1e-5;
/// GELU in its usual approximation is `x * sigmoid(LINEAR * x + CUBIC * x^3)`.
const LINEAR: f32 = 1.595_769;
const CUBIC: f32 = 0.071_354_82;
const LARGEST_EXPONENT: f32 = 70.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    /// To a mean of 0 and a variance of 1.
    Normalise,
    Softmax,
    Gelu,
    Tanh,
    /// Of a bounded exponent.
    Exp,
}

impl Function {
    pub fn of<B: Fused>(self, rows: Tensor<B, 2>) -> Tensor<B, 2> {
        tensor(B::apply(self, rows.into_primitive().tensor()))
    }

    fn composed<B: Backend>(self, x: Tensor<B, 2>) -> Tensor<B, 2> {
        match self {
            Self::Normalise => (x.clone() - x.clone().mean_dim(1)) / deviation(x),
            Self::Softmax => softmax(x, 1),
            Self::Gelu => x.clone() * gate(x),
            Self::Tanh => x.tanh(),
            Self::Exp => x.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT).exp(),
        }
    }

    fn composed_gradient<B: Backend>(self, [x, y, outer]: [Tensor<B, 2>; 3]) -> Tensor<B, 2> {
        match self {
            Self::Normalise => {
                let along = (outer.clone() * y.clone()).mean_dim(1);
                (outer.clone() - outer.mean_dim(1) - y * along) / deviation(x)
            }
            Self::Softmax => (outer.clone() - (outer * y.clone()).sum_dim(1)) * y,
            Self::Gelu => {
                let (gate, slope) = (gate(x.clone()), x.square() * (3.0 * CUBIC) + LINEAR);
                outer * (gate.clone() + y * (1.0 - gate) * slope)
            }
            Self::Tanh => outer * (1.0 - y.square()),
            Self::Exp => outer * y,
        }
    }
}

fn tensor<B: Backend>(primitive: FloatTensor<B>) -> Tensor<B, 2> {
    Tensor::from_primitive(TensorPrimitive::Float(primitive))
}

fn deviation<B: Backend>(x: Tensor<B, 2>) -> Tensor<B, 2> {
    ((x.clone() - x.mean_dim(1)).square().mean_dim(1) + EPSILON).sqrt()
}

fn gate<B: Backend>(x: Tensor<B, 2>) -> Tensor<B, 2> {
    sigmoid((x.clone().square() * CUBIC + LINEAR) * x)
}

/// A back end without kernels of its own composes the functions.
pub trait Fused: Backend {
    fn apply(function: Function, input: FloatTensor<Self>) -> FloatTensor<Self> {
        function.composed::<Self>(tensor(input)).into_primitive().tensor()
    }

    /// The gradient of the input, from the input, the output and the output's gradient.
    fn gradient(function: Function, tensors: [FloatTensor<Self>; 3]) -> FloatTensor<Self> {
        function.composed_gradient::<Self>(tensors.map(tensor)).into_primitive().tensor()
    }
}

#[cfg(feature = "cuda")]
impl Fused for burn::backend::Cuda {}

impl<B: Fused> Backward<B, 1> for Function {
    type State = (FloatTensor<B>, FloatTensor<B>);

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (input, output) = ops.state;
        unary::<B, _>(ops.parents, ops.node, gradients, |outer| {
            B::gradient(self, [input, output, outer])
        });
    }
}

impl<B: Fused, C: CheckpointStrategy> Fused for Autodiff<B, C> {
    fn apply(function: Function, input: FloatTensor<Self>) -> FloatTensor<Self> {
        let output = B::apply(function, input.primitive.clone());
        match Backward::<B, 1>::prepare::<C>(function, [input.node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((input.primitive, output.clone()), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Cpu;
    use crate::layers::{random, values};

    #[test]
    fn kernels_agree_with_the_frameworks_own_operations_and_their_derivatives() {
        let rng = &mut fastrand::Rng::with_seed(0);
        let [x, outer] = [4.0, 1.0].map(|bound| random::<Autodiff<Cpu>>([3, 21], bound, rng).val());
        let assert_near = |found: Tensor<Cpu, 2>, expected: &Tensor<Cpu, 2>| {
            for (found, expected) in values(found).into_iter().zip(values(expected.clone())) {
                assert!(
                    (found - expected).abs() < 2e-4 * (1.0 + expected.abs()),
                    "{found} {expected}"
                );
            }
        };
        use Function::*;
        for function in [Normalise, Softmax, Gelu, Tanh, Exp] {
            let with_gradient = |is_fused: bool| {
                let x = Tensor::<Autodiff<Cpu>, 2>::from_inner(x.clone().inner()).require_grad();
                let y =
                    if is_fused { function.of(x.clone()) } else { function.composed(x.clone()) };
                let loss = (y.clone() * Tensor::from_inner(outer.clone().inner())).sum();
                (y.inner(), x.grad(&loss.backward()).unwrap())
            };
            let [(fused, found), (y, expected)] = [true, false].map(with_gradient);
            assert_near(fused, &y);
            assert_near(found, &expected);
            let tensors = [x.clone().inner(), y, outer.clone().inner()];
            assert_near(function.composed_gradient(tensors), &expected);
        }
        let exact = burn::tensor::activation::gelu(x.clone().inner());
        assert!((Function::Gelu.of(x.inner()) - exact).abs().max().into_scalar() < 1e-3);
    }
}
