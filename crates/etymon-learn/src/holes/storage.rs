//! Parameters in files. A large matrix takes a byte for each number, and a scale for each row.

use std::collections::BTreeMap;

use burn::prelude::*;
use etymon_core::container::{Array, Container, Element};
use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;

use crate::device::Cpu;
use crate::weights::each_parameter;

/// Smaller arrays, such as biases and norms, are kept in half precision.
const LARGE: usize = 4096;
const STEPS: f32 = i8::MAX as f32;

#[derive(Default)]
pub struct Stored(Vec<(String, Element, Vec<usize>, Vec<u8>)>);

impl Stored {
    pub fn add(&mut self, module: &impl Module<Cpu>, prefix: &str) {
        let halves =
            |numbers: &[f32]| bytemuck::cast_slice(&Vec::<f16>::from_f32_slice(numbers)).to_vec();
        each_parameter(module.clone(), |name, shape, numbers| {
            let (name, numbers) = (format!("{prefix}{name}"), numbers());
            if numbers.len() < LARGE {
                self.0.push((name, Element::F16, shape, halves(&numbers)));
                return None;
            }
            let rows = || numbers.chunks(shape[shape.len() - 1]);
            let scale = |row: &[f32]| row.iter().fold(0.0, |most, x| x.abs().max(most));
            let scales = Vec::from_iter(rows().map(scale));
            let bytes = rows().zip(&scales).flat_map(|(row, scale)| {
                row.iter().map(move |x| (x / scale * STEPS).round() as i8 as u8)
            });
            let bytes = bytes.collect();
            self.0.push((
                format!("{name}.scales"),
                Element::F16,
                vec![scales.len()],
                halves(&scales),
            ));
            self.0.push((name, Element::I8, shape, bytes));
            None
        });
    }

    pub fn arrays(&self) -> Vec<Array<'_>> {
        let all = self.0.iter();
        all.map(|(name, element, shape, bytes)| Array {
            name,
            element: *element,
            shape: shape.clone(),
            bytes,
        })
        .collect()
    }
}

fn numbers(file: &Container, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
    let numbers = match file.array::<f16>(&format!("{name}.scales")) {
        Ok(scales) => {
            let (bytes, scales) = (file.array::<i8>(name)?, scales.to_f32_vec());
            let rows = bytes.chunks(shape[shape.len() - 1]).zip(scales);
            rows.flat_map(|(row, scale)| row.iter().map(move |&x| f32::from(x) * scale / STEPS))
                .collect()
        }
        Err(_) => file.array::<f16>(name)?.to_f32_vec(),
    };
    let fits =
        numbers.len() == shape.iter().product::<usize>() && numbers.iter().all(|x| x.is_finite());
    fits.then_some(numbers).ok_or(format!("its array `{name}` does not fit the model"))
}

/// `module` with the parameters that `file` holds.
pub fn load<M: Module<Cpu>>(module: M, file: &Container, prefix: &str) -> Result<M, String> {
    let mut outcome = Ok(());
    let module = each_parameter(module, |name, shape, _| {
        numbers(file, &format!("{prefix}{name}"), &shape).map_err(|cause| outcome = Err(cause)).ok()
    });
    outcome.map(|()| module)
}

/// `large` with the parameters of `small`, and zeros in the rows that it has more.
pub fn padded<M: Module<Cpu>>(small: M, large: M) -> M {
    let mut known = BTreeMap::new();
    each_parameter(small, |name, _, numbers| {
        known.insert(name, numbers());
        None
    });
    each_parameter(large, |name, shape, _| {
        let mut numbers = known.remove(&name)?;
        numbers.resize(shape.iter().product(), 0.0);
        Some(numbers)
    })
}
