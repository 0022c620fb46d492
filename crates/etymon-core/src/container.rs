//! The file format of models and indexes: safetensors, whose metadata holds a JSON header with
//! the kind of file, its format version and a checksum.

use std::borrow::Cow;
use std::collections::HashMap;

use bytemuck::Pod;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

pub use safetensors::Dtype as Element;

const HEADER_KEY: &str = "etymon";

/// A kind of file, and the newest version of it that this release reads and writes.
#[derive(Clone, Copy)]
pub struct Format {
    pub kind: &'static str,
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    kind: String,
    version: u32,
    checksum: String,
    header: serde_json::Value,
}

impl Envelope {
    fn of(bytes: &[u8]) -> Result<Self, String> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|error| error.to_string())?;
        let envelope = metadata.metadata().as_ref().and_then(|metadata| metadata.get(HEADER_KEY));
        serde_json::from_str(envelope.ok_or("it has no header")?).map_err(|error| error.to_string())
    }
}

/// The `Format::kind` that a file says it has, if it is a whole file of etymon's.
pub fn kind_of(bytes: &[u8]) -> Option<String> {
    Some(Envelope::of(bytes).ok()?.kind)
}

pub struct Array<'a> {
    pub name: &'a str,
    pub element: Element,
    pub shape: Vec<usize>,
    pub bytes: &'a [u8],
}

impl<'a> Array<'a> {
    /// Records as rows of the widest unsigned words that they are aligned to.
    pub fn of<T: Pod>(name: &'a str, items: &'a [T]) -> Self {
        let (element, word) = match align_of::<T>() {
            1 => (Dtype::U8, 1),
            2 => (Dtype::U16, 2),
            4 => (Dtype::U32, 4),
            _ => (Dtype::U64, 8),
        };
        Self {
            name,
            element,
            shape: vec![items.len(), size_of::<T>() / word],
            bytes: bytemuck::cast_slice(items),
        }
    }
}

fn checksum<'a>(
    header: &serde_json::Value,
    arrays: impl Iterator<Item = (&'a str, &'a [u8])>,
) -> String {
    let mut arrays: Vec<_> = arrays.collect();
    arrays.sort_unstable_by_key(|&(name, _)| name);
    let mut hash = Xxh3::new();
    hash.update(header.to_string().as_bytes());
    arrays.into_iter().for_each(|(_, bytes)| hash.update(bytes));
    format!("{:016x}", hash.digest())
}

impl Format {
    pub fn write(self, header: &impl Serialize, arrays: &[Array]) -> Vec<u8> {
        let header = serde_json::to_value(header).expect("a header is plain data");
        let checksum = checksum(&header, arrays.iter().map(|array| (array.name, array.bytes)));
        let envelope = Envelope { kind: self.kind.into(), version: self.version, checksum, header };
        let envelope = serde_json::to_string(&envelope).expect("a header is plain data");
        let views = arrays.iter().map(|array| {
            let view = TensorView::new(array.element, array.shape.clone(), array.bytes);
            (array.name, view.expect("an array fills its shape"))
        });
        let metadata = HashMap::from([(HEADER_KEY.to_owned(), envelope)]);
        safetensors::serialize(views, Some(metadata)).expect("arrays have distinct names")
    }

    /// Opens a file and checks that no byte of it has changed. An error is the cause alone.
    pub fn read(self, bytes: &[u8]) -> Result<Container<'_>, String> {
        let container = self.read_trusted(bytes)?;
        let arrays: Vec<_> = container.arrays.iter().collect();
        let found = checksum(
            &container.envelope.header,
            arrays.iter().map(|(name, view)| (*name, view.data())),
        );
        if found != container.envelope.checksum {
            return Err(format!("the {} is damaged: its checksum does not match", self.kind));
        }
        Ok(container)
    }

    /// Opens a file that is compiled into the program, without touching its arrays.
    pub fn read_trusted(self, bytes: &[u8]) -> Result<Container<'_>, String> {
        let Self { kind, version } = self;
        let damaged =
            |cause: &dyn std::fmt::Display| format!("not a whole etymon {kind} ({cause})");
        let envelope = Envelope::of(bytes).map_err(|cause| damaged(&cause))?;
        if envelope.kind != kind {
            return Err(format!("this is an etymon {}, and not a {kind}", envelope.kind));
        }
        if envelope.version > version {
            return Err(format!(
                "the {kind} has format version {}, and needs a newer etymon",
                envelope.version
            ));
        }
        Ok(Container {
            envelope,
            arrays: SafeTensors::deserialize(bytes).map_err(|error| damaged(&error))?,
        })
    }
}

pub struct Container<'a> {
    envelope: Envelope,
    arrays: SafeTensors<'a>,
}

impl<'a> Container<'a> {
    /// Tells this file's contents from any other's.
    pub fn checksum(&self) -> &str {
        &self.envelope.checksum
    }

    pub fn header<T: DeserializeOwned>(&self) -> Result<T, String> {
        T::deserialize(&self.envelope.header)
            .map_err(|error| format!("its header is damaged: {error}"))
    }

    /// Refuses a header that describes more numbers than there are bytes in the arrays. A reader
    /// asks before it makes room for them.
    pub fn must_hold(&self, numbers: usize) -> Result<(), String> {
        let bytes: usize = self.arrays.iter().map(|(_, view)| view.data().len()).sum();
        let cause = "its header describes a larger model than it holds";
        (numbers <= bytes).then_some(()).ok_or(cause.into())
    }

    /// An array, in place if it is aligned.
    pub fn array<T: Pod>(&self, name: &str) -> Result<Cow<'a, [T]>, String> {
        let bytes =
            self.arrays.tensor(name).map_err(|_| format!("it has no array `{name}`"))?.data();
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(format!("its array `{name}` has the wrong size"));
        }
        Ok(bytemuck::try_cast_slice(bytes)
            .map_or_else(|_| Cow::Owned(bytemuck::pod_collect_to_vec(bytes)), Cow::Borrowed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_of_any_numbers_reads_back() {
        let format = Format { kind: "test", version: 1 };
        let losses: Vec<f64> = (1..500).map(|step| 1.0 / f64::from(step).sqrt()).collect();
        let bytes = format.write(&losses, &[]);
        assert_eq!(format.read(&bytes).unwrap().header::<Vec<f64>>().unwrap(), losses);
    }
}
