//! The files of translators and their adapters, with weights in half precision.

use burn::prelude::*;
use etymon_core::container::{Array, Container, Element, Format};
use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;
use serde::{Deserialize, Serialize};

use super::parameters::Parameter;
use super::tuning::Part;
use super::{Header, Translator, Tuning};
use crate::device::Cpu;
use crate::layers::{matrix, values};

const MODEL: Format = Format { kind: "translator", version: 1 };
const ADAPTER: Format = Format { kind: "translator adapter", version: 1 };

#[derive(Serialize, Deserialize)]
struct AdapterHeader {
    /// Of the model that it makes.
    model: Header,
    tuning: Tuning,
    /// `Translator::base` of the model that it was trained on.
    base: String,
}

fn write<'a>(
    format: Format,
    header: &impl Serialize,
    tensors: impl Iterator<Item = (&'a Parameter, &'a Tensor<Cpu, 2>)>,
) -> Vec<u8> {
    let halves = |(parameter, tensor): (_, &Tensor<Cpu, 2>)| {
        (parameter, Vec::<f16>::from_f32_slice(&values(tensor.clone())))
    };
    let halves: Vec<(&Parameter, _)> = tensors.map(halves).collect();
    let arrays = halves.iter().map(|(parameter, numbers)| Array {
        name: &parameter.name,
        element: Element::F16,
        shape: parameter.shape.to_vec(),
        bytes: bytemuck::cast_slice(numbers),
    });
    format.write(header, &Vec::from_iter(arrays))
}

fn read(
    file: &Container,
    Parameter { name, shape, .. }: &Parameter,
) -> Result<Tensor<Cpu, 2>, String> {
    let numbers = file.array::<f16>(name)?;
    // Without an early exit, so that it is vectorised.
    let is_finite = numbers.iter().fold(true, |all, number| all & number.is_finite());
    if numbers.len() != shape[0] * shape[1] || !is_finite {
        return Err(format!("its array `{name}` does not fit the model"));
    }
    Ok(matrix(numbers.to_f32_vec(), shape[1]))
}

impl Translator {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let file = MODEL.read(bytes)?;
        Self::assemble(file.header()?, &mut |parameter| read(&file, parameter))
    }

    pub fn write(&self) -> Vec<u8> {
        write(MODEL, &self.header, self.network.plan.0.iter().zip(&self.values.tensors))
    }

    /// Tells the weights that an adapter of this `tuning` leaves alone from any others.
    pub(super) fn base(&self, tuning: &Tuning) -> String {
        let all = self.network.plan.0.iter().zip(&self.values.tensors);
        checksum(&write(MODEL, &(), all.filter(|(parameter, _)| !tuning.replaces(parameter))))
    }

    /// The file of the adapter that made `tuned` from this model.
    pub(super) fn write_adapter(
        &self,
        tuned: &Self,
        tuning: Tuning,
        parts: &[Part],
        tensors: &[Tensor<Cpu, 2>],
    ) -> Vec<u8> {
        let header =
            AdapterHeader { model: tuned.header.clone(), base: self.base(&tuning), tuning };
        write(ADAPTER, &header, parts.iter().map(|part| &part.parameter).zip(tensors))
    }

    /// This model with an adapter's file merged into it.
    pub fn adapted(&self, adapter: &[u8]) -> Result<Self, String> {
        let file = ADAPTER.read(adapter)?;
        let AdapterHeader { model, tuning, base } = file.header()?;
        tuning.check()?;
        if model.shape != self.header.shape || !tuning.is_low_rank() || base != self.base(&tuning) {
            return Err("this adapter was trained on another model".to_owned());
        }
        let mut known = self.values.tensors.iter();
        let mut model = Self::assemble(model, &mut |_| {
            Ok(known.next().expect("the shape is the same").clone())
        })?;
        let parts = tuning.parts(&model.network.plan);
        let tensors = parts.iter().map(|part| read(&file, &part.parameter));
        let tensors = tensors.collect::<Result<_, _>>()?;
        model.values = tuning.applied(model.values, &parts, tensors).merged();
        Ok(model)
    }
}

pub(super) fn checksum(model: &[u8]) -> String {
    MODEL.read_trusted(model).expect("it was just written").checksum().to_owned()
}
