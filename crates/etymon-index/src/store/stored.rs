//! One entry as a file. It keeps the original, compressed, for a later model to describe afresh.

use std::collections::BTreeMap;
use std::io::Read;

use etymon_core::container::{Array, Format};
use etymon_core::limits::binary::FILE_BYTES;
use serde::{Deserialize, Serialize};

use super::{Describer, Description, Entry};
use crate::{Origin, Reference, Tie};

const REFERENCE: Format = Format { kind: "index entry", version: 1 };

pub struct Stored {
    /// The original's path when it was added.
    pub path: String,
    pub sha256: String,
    /// What made the signatures.
    pub encoder: String,
    /// Names that an analyst gave, by address.
    pub given_names: BTreeMap<u64, String>,
    pub reference: Reference,
    pub(super) compressed_original: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    path: String,
    sha256: String,
    encoder: String,
    origin: Origin,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_source: bool,
}

impl Stored {
    pub fn new(
        path: String,
        sha256: String,
        encoder: String,
        given_names: BTreeMap<u64, String>,
        reference: Reference,
        original: &[u8],
    ) -> Self {
        let compressed_original =
            zstd::encode_all(original, 3).expect("compressing to memory cannot fail");
        Self { path, sha256, encoder, given_names, reference, compressed_original }
    }

    pub fn entry(&self) -> Entry {
        Entry {
            path: self.path.clone(),
            sha256: self.sha256.clone(),
            origin: self.reference.origin.clone(),
            is_source: self.reference.is_source,
            functions: self.reference.named_functions(),
            given_names: self.given_names.clone(),
            revision: 0,
        }
    }

    /// With `original` in the place of its own, for a store that keeps that apart.
    pub(super) fn to_bytes(&self, original: &[u8]) -> Vec<u8> {
        let Reference { origin, is_source, profiles, names, ties } = &self.reference;
        let header = Header {
            path: self.path.clone(),
            sha256: self.sha256.clone(),
            encoder: self.encoder.clone(),
            origin: origin.clone(),
            is_source: *is_source,
        };
        let names = serde_json::to_vec(&(names, &self.given_names)).expect("names are plain data");
        let arrays = [
            Array::of("profiles", profiles),
            Array::of("ties", ties),
            Array::of("names", &names),
            Array::of("original", original),
        ];
        REFERENCE.write(&header, &arrays)
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let file = REFERENCE.read(bytes)?;
        let Header { path, sha256, encoder, origin, is_source } = file.header()?;
        let (names, given_names): (Vec<String>, _) =
            serde_json::from_slice(&file.array("names")?).map_err(|error| error.to_string())?;
        let reference = Reference {
            origin,
            is_source,
            profiles: file.array("profiles")?.into(),
            names,
            ties: file.array("ties")?.into(),
        };
        let in_range = |tie: &Tie| {
            (tie.from as usize) < reference.profiles.len()
                && (tie.to as usize) < reference.names.len()
        };
        let is_hash = sha256.len() == 64 && sha256.bytes().all(|digit| digit.is_ascii_hexdigit());
        if reference.profiles.len() > reference.names.len()
            || !reference.ties.iter().all(in_range)
            || !is_hash
        {
            return Err("the index entry is damaged: its parts do not fit together".into());
        }
        Ok(Self {
            path,
            sha256,
            encoder,
            given_names,
            reference,
            compressed_original: file.array("original")?.into(),
        })
    }
}

/// What `model` makes of the file that an entry keeps. An error is the cause alone.
pub(super) fn afresh(
    model: &dyn Describer,
    entry: &Entry,
    compressed_original: &[u8],
) -> Result<Description, String> {
    let mut original = Vec::new();
    zstd::Decoder::new(compressed_original)
        .and_then(|decoder| decoder.take(FILE_BYTES).read_to_end(&mut original))
        .map_err(|error| error.to_string())?;
    model.describe(entry, &original)
}
