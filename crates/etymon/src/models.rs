//! The models and the index that are compiled into the program, or a user's retrained ones.

use std::borrow::Cow;
use std::path::PathBuf;

use etymon_binary::DESCRIPTION_VERSION;
use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::program::Program;
use etymon_core::{About, Result, files};
use etymon_index::{Catalog, Profile, Signature};
use etymon_learn::functions::{DIMENSIONS, Encoder, Scope};
use etymon_learn::ranker::Ranker;

use crate::matcher::EVIDENCE;

const _: () = assert!(DIMENSIONS == Signature::BITS);

pub(crate) struct Asset {
    pub file: &'static str,
    pub shipped: &'static [u8],
}

/// Arrays are read in place, so their file must start on a word.
#[repr(C, align(64))]
struct Aligned<Bytes: ?Sized>(Bytes);

macro_rules! asset {
    ($file:literal) => {{
        static BYTES: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!("../assets/", $file)));
        Asset { file: $file, shipped: &BYTES.0 }
    }};
}

/// A package cannot hold a file of over 9 MiB, so a larger asset is kept as two, and joined here.
macro_rules! split_asset {
    ($file:literal) => {{
        const FIRST: &[u8] = include_bytes!(concat!("../assets/", $file, ".0"));
        const SECOND: &[u8] = include_bytes!(concat!("../assets/", $file, ".1"));
        #[repr(C, align(64))]
        struct Joined([u8; FIRST.len()], [u8; SECOND.len()]);
        static JOINED: Joined =
            Joined(*FIRST.first_chunk().unwrap(), *SECOND.first_chunk().unwrap());
        let start = (&raw const JOINED).cast();
        // SAFETY: `repr(C)` puts no padding between two arrays of bytes.
        Asset {
            file: $file,
            shipped: unsafe { std::slice::from_raw_parts(start, FIRST.len() + SECOND.len()) },
        }
    }};
}

pub(crate) static CODE2VEC: Asset = asset!("code2vec.safetensors");
pub(crate) static DIFFUSION: Asset = asset!("diffusion.safetensors");
pub(crate) static MASKED: Asset = asset!("masked.safetensors");
pub(crate) static ENCODER: Asset = asset!("functions.safetensors");
pub(crate) static KNOWN_FLAWS: Asset = asset!("known-flaws.safetensors");
pub(crate) static MATCHER: Asset = asset!("matcher.safetensors");
pub(crate) static SCANNER: Asset = asset!("scan.safetensors");
pub(crate) static SOURCE_ENCODER: Asset = asset!("source.safetensors");
pub(crate) static TRANSLATOR: Asset = asset!("translator.safetensors");
pub(crate) static TWIN: Asset = asset!("twin.safetensors");
pub(crate) static INDEX: [Asset; 2] =
    [split_asset!("index-vectors.safetensors"), split_asset!("index-symbols.safetensors")];

/// Where models come from. The default is what ships.
#[derive(Debug, Clone, Default)]
pub struct Models {
    /// Files in this folder, as `etymon train` writes them, take the place of the shipped ones.
    pub folder: Option<PathBuf>,
}

impl Models {
    /// The asset's bytes, and what to call it in an error.
    pub(crate) fn bytes(&self, asset: &Asset) -> Result<(Cow<'static, [u8]>, PathBuf)> {
        if let Some(folder) = &self.folder {
            std::fs::read_dir(folder).about(folder)?;
            let path = folder.join(asset.file);
            if path.exists() {
                return Ok((files::read(&path, SIDE_FILE_BYTES)?.into(), path));
            }
        }
        Ok((asset.shipped.into(), format!("the shipped {}", asset.file).into()))
    }

    pub(crate) fn encoder(&self) -> Result<Encoder> {
        let (bytes, path) = self.bytes(&ENCODER)?;
        Encoder::read(&bytes).about(path)
    }

    pub(crate) fn source_encoder(&self) -> Result<etymon_learn::source::Encoder> {
        let (bytes, path) = self.bytes(&SOURCE_ENCODER)?;
        etymon_learn::source::Encoder::read(&bytes).about(path)
    }

    /// The encoder for source that shares the space of `partner`. A twin starts as a copy of its
    /// partner, so until one is trained for a new encoder, that encoder stands in.
    pub(crate) fn twin(&self, partner: &Encoder) -> Result<Encoder> {
        let (bytes, path) = self.bytes(&TWIN)?;
        let twin = Encoder::read(&bytes).about(path)?;
        if twin.partner.as_ref() == Some(&partner.id) { Ok(twin) } else { self.encoder() }
    }

    pub(crate) fn matcher(&self) -> Result<Ranker> {
        let (bytes, path) = self.bytes(&MATCHER)?;
        Ranker::read(&bytes, EVIDENCE).about(path)
    }

    pub(crate) fn builtin_index(&self, encoder: &Encoder) -> Result<Catalog> {
        let ((vectors, path), (symbols, _)) = (self.bytes(&INDEX[0])?, self.bytes(&INDEX[1])?);
        let files = [vectors, symbols].map(|bytes| match bytes {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => bytes.leak(),
        });
        Catalog::read(files, &vector_space(encoder), self.folder.is_some()).about(path)
    }
}

/// Vectors can be compared only if this is the same for both.
pub(crate) fn vector_space(encoder: &Encoder) -> String {
    format!("{}-{DESCRIPTION_VERSION}", encoder.id)
}

pub(crate) fn profiles(encoder: &Encoder, program: &Program) -> Vec<Profile> {
    let signatures = encoder.embed(program, Scope::Body, Signature::of);
    program
        .functions
        .iter()
        .zip(signatures)
        .map(|(function, signature)| Profile::new(function, signature))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_shipped_twin_was_trained_for_the_shipped_encoder() {
        let models = super::Models::default();
        let encoder = models.encoder().unwrap();
        let partner = models.twin(&encoder).unwrap().partner;
        assert_eq!(partner, Some(encoder.id), "run scripts/rebuild-source-twin.sh");
    }
}
