//! Mutates models and index files part by part, and gives them their checksum again. A file with
//! one changed byte would be refused before any reader saw it.

use etymon_core::container::{Array, Element, Format};
use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use safetensors::SafeTensors;
use serde_json::Value;

/// How much one mutation may add to an array or a string.
const GROWTH_BYTES: usize = 64;

pub struct Parts {
    pub kind: String,
    version: u32,
    pub header: Value,
    arrays: Vec<(String, Element, Vec<usize>, Vec<u8>)>,
}

impl Parts {
    /// It does not look at the checksum.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).ok()?;
        let envelope = metadata.metadata().as_ref()?.get("etymon")?;
        let envelope: Value = serde_json::from_str(envelope).ok()?;
        let arrays = SafeTensors::deserialize(bytes).ok()?.tensors().into_iter();
        let mut arrays = Vec::from_iter(
            arrays.map(|(name, it)| (name, it.dtype(), it.shape().into(), it.data().into())),
        );
        arrays.sort_by(|a, b| a.0.cmp(&b.0));
        Some(Self {
            kind: envelope.get("kind")?.as_str()?.to_owned(),
            version: envelope.get("version")?.as_u64()? as u32,
            header: envelope.get("header")?.clone(),
            arrays,
        })
    }

    pub fn array(&self, name: &str) -> Option<&[u8]> {
        self.arrays.iter().find(|array| array.0 == name).map(|array| &array.3[..])
    }

    fn seal(self) -> Vec<u8> {
        let arrays = self.arrays.iter().map(|(name, element, shape, bytes)| Array {
            name,
            element: *element,
            shape: shape.clone(),
            bytes,
        });
        let format = Format { kind: self.kind.leak(), version: self.version };
        format.write(&self.header, &Vec::from_iter(arrays))
    }

    fn mutate(&mut self, rng: &mut Rng) {
        if self.arrays.is_empty() || rng.bool() {
            return mutate_json(&mut self.header, rng);
        }
        let place = rng.usize(..self.arrays.len());
        let (_, element, shape, bytes) = &mut self.arrays[place];
        let (length, width) = (bytes.len(), (element.bitsize() / 8).max(1));
        mutate_bytes(bytes, rng);
        match rng.u8(..8) {
            0 => bytes.truncate(rng.usize(..=bytes.len())),
            1 => bytes.extend_from_within(rng.usize(..=bytes.len())..),
            2 => shape.reverse(),
            // Most arrays are refused unless they keep their size.
            _ if !matches!(element, Element::U8) => bytes.resize(length, 0),
            _ => {}
        }
        if bytes.len() != length {
            bytes.truncate(bytes.len() / width * width);
            *shape = vec![bytes.len() / width];
            *element = if element.bitsize() < 8 { Element::U8 } else { *element };
        }
    }
}

/// For `fuzz_mutator!`. Now and then it leaves the seal broken, for the container's own reader.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let rng = &mut Rng::with_seed(seed.into());
    if rng.u8(..16) > 0
        && let Some(mut parts) = Parts::of(&data[..size])
    {
        parts.mutate(rng);
        let sealed = parts.seal();
        if sealed.len() <= max_size {
            data[..sealed.len()].copy_from_slice(&sealed);
            return sealed.len();
        }
    }
    fuzzer_mutate(data, size, max_size)
}

/// An array may hold another whole file, or JSON.
fn mutate_bytes(bytes: &mut Vec<u8>, rng: &mut Rng) {
    if let Some(mut parts) = Parts::of(bytes) {
        parts.mutate(rng);
        *bytes = parts.seal();
    } else if let Ok(mut value) = serde_json::from_slice(bytes) {
        mutate_json(&mut value, rng);
        *bytes = value.to_string().into_bytes();
    } else {
        let size = bytes.len();
        bytes.resize(size + GROWTH_BYTES, 0);
        let size = fuzzer_mutate(bytes, size, size + GROWTH_BYTES);
        bytes.truncate(size);
    }
}

fn mutate_json(value: &mut Value, rng: &mut Rng) {
    let descends = rng.u8(..8) > 0;
    match value {
        Value::Array(items) if !items.is_empty() => {
            let place = rng.usize(..items.len());
            match rng.u8(..3) {
                _ if descends => mutate_json(&mut items[place], rng),
                0 => items.truncate(place),
                1 => items.extend_from_within(place..),
                _ => drop(items.swap_remove(place)),
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            let field = rng.choice(fields.values_mut()).expect("there is a field");
            if descends { mutate_json(field, rng) } else { *field = Value::Null }
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(text) => {
            let mut bytes = std::mem::take(text).into_bytes();
            mutate_bytes(&mut bytes, rng);
            *text = String::from_utf8_lossy(&bytes).into_owned();
        }
        _ => *value = number_near(value.as_u64().unwrap_or(1), rng),
    }
}

fn number_near(old: u64, rng: &mut Rng) -> Value {
    match rng.u8(..8) {
        0 => rng.u8(..4).into(),
        1 => old.wrapping_add_signed(rng.i64(-2..=2)).into(),
        2 => (old / 2).into(),
        3 => old.wrapping_shl(rng.u32(1..4)).into(),
        4 | 5 => (1u64 << rng.u32(..21)).into(),
        6 => (u64::MAX >> rng.u32(..64)).into(),
        _ => ((rng.f64() - 0.3) * 10f64.powi(rng.i32(-45..45))).into(),
    }
}
