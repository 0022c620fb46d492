//! A model's parameters as named arrays of half-precision numbers.

use std::collections::BTreeMap;

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use etymon_core::container::{Array, Container, Element};
use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;

use crate::layers::values;

#[derive(Default)]
pub struct Weights(BTreeMap<String, (Vec<usize>, Vec<f16>)>);

impl Weights {
    pub fn of<B: Backend>(model: &impl Module<B>) -> Self {
        let mut weights = Self::default();
        each_parameter(model.clone(), |name, shape, current| {
            weights.0.insert(name, (shape, Vec::from_f32_slice(&current())));
            None
        });
        weights
    }

    /// `model`, on any back end, with these parameters. It must have the same shape.
    pub fn applied_to<B: Backend, M: Module<B>>(&self, model: M) -> M {
        each_parameter(model, |name, _, _| Some(self.0[&name].1.to_f32_vec()))
    }

    pub fn arrays(&self) -> impl Iterator<Item = Array<'_>> {
        self.0.iter().map(|(name, (shape, numbers))| Array {
            name,
            element: Element::F16,
            shape: shape.clone(),
            bytes: bytemuck::cast_slice(numbers),
        })
    }
}

/// `model` with the parameters that `file` holds.
pub fn load<B: Backend, M: Module<B>>(model: M, file: &Container) -> Result<M, String> {
    let mut outcome = Ok(());
    let model = each_parameter(model, |name, shape, _| {
        let numbers =
            file.array::<f16>(&name).map(|numbers| numbers.to_f32_vec()).and_then(|numbers| {
                let fits = numbers.len() == shape.iter().product::<usize>()
                    && numbers.iter().all(|x| x.is_finite());
                if fits {
                    Ok(numbers)
                } else {
                    Err(format!("its array `{name}` does not fit the model"))
                }
            });
        numbers.map_err(|cause| outcome = Err(cause)).ok()
    });
    outcome.map(|()| model)
}

/// Calls `visit` with each parameter's name, shape and values, and sets those that it returns.
pub fn each_parameter<B: Backend, M: Module<B>>(
    model: M,
    visit: impl FnMut(String, Vec<usize>, &dyn Fn() -> Vec<f32>) -> Option<Vec<f32>>,
) -> M {
    struct Mapper<F> {
        path: Vec<String>,
        visit: F,
    }

    impl<B: Backend, F: FnMut(String, Vec<usize>, &dyn Fn() -> Vec<f32>) -> Option<Vec<f32>>>
        ModuleMapper<B> for Mapper<F>
    {
        fn enter_module(&mut self, name: &str, _: &str) {
            self.path.push(name.to_owned());
        }

        fn exit_module(&mut self, _: &str, _: &str) {
            self.path.pop();
        }

        fn map_float<const D: usize>(
            &mut self,
            parameter: Param<Tensor<B, D>>,
        ) -> Param<Tensor<B, D>> {
            let shape = parameter.dims();
            match (self.visit)(self.path.join("."), shape.to_vec(), &|| values(parameter.val())) {
                Some(numbers) => {
                    Param::from_data(TensorData::new(numbers, shape), &Default::default())
                }
                None => parameter,
            }
        }
    }

    model.map(&mut Mapper { path: Vec::new(), visit })
}
