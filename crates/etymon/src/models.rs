//! The models and the index that are compiled into the program, or a user's retrained ones.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Mutex;

use etymon_assets_1 as assets_1;
use etymon_assets_2 as assets_2;
use etymon_assets_3 as assets_3;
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

/// A file of this crate's `assets`, or one whose bytes other crates hold. No crate may pack into more
/// than 10 MB, so a large file is kept in parts, and joined here.
macro_rules! asset {
    ($file:literal) => {
        asset!($file, include_bytes!(concat!("../assets/", $file)))
    };
    ($file:literal, $($part:expr),+) => {{
        /// Arrays are read in place, so their file must start on a word.
        #[repr(C, align(64))]
        struct Joined($([u8; $part.len()]),+);
        static JOINED: Joined = Joined($(*$part.first_chunk().unwrap()),+);
        let (start, length) = ((&raw const JOINED).cast(), 0 $(+ $part.len())+);
        // SAFETY: `repr(C)` puts no padding between arrays of bytes.
        Asset { file: $file, shipped: unsafe { std::slice::from_raw_parts(start, length) } }
    }};
}

pub(crate) static CODE2VEC: Asset = asset!("code2vec.safetensors", assets_3::CODE2VEC);
pub(crate) static DIFFUSION: Asset = asset!("diffusion.safetensors");
pub(crate) static MASKED: Asset = asset!("masked.safetensors");
pub(crate) static ENCODER: Asset = asset!("functions.safetensors", assets_2::FUNCTIONS);
pub(crate) static KNOWN_FLAWS: Asset = asset!("known-flaws.safetensors", assets_2::KNOWN_FLAWS);
pub(crate) static MATCHER: Asset = asset!("matcher.safetensors", assets_2::MATCHER);
pub(crate) static SCANNER: Asset = asset!("scan.safetensors", assets_2::SCAN);
pub(crate) static SOURCE_ENCODER: Asset = asset!("source.safetensors", assets_3::SOURCE);
pub(crate) static TRANSLATOR: Asset = asset!("translator.safetensors");
pub(crate) static TWIN: Asset = asset!("twin.safetensors", assets_2::TWIN);
pub(crate) static WORDS: Asset = asset!("words.safetensors", assets_3::WORDS);
pub(crate) static INDEX: [Asset; 2] = [
    asset!("index-vectors.safetensors", assets_1::INDEX_VECTORS_0, assets_2::INDEX_VECTORS_1),
    asset!("index-symbols.safetensors", assets_1::INDEX_SYMBOLS_0, assets_1::INDEX_SYMBOLS_1),
];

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
            Cow::Owned(bytes) => kept(bytes),
        });
        Catalog::read(files, &vector_space(encoder), self.folder.is_some()).about(path)
    }
}

/// For the life of the process, and once however often a server or a Python program reads them.
fn kept(bytes: Vec<u8>) -> &'static [u8] {
    static KEPT: Mutex<Vec<&[u8]>> = Mutex::new(Vec::new());
    let mut kept = KEPT.lock().expect("it cannot panic");
    let earlier = kept.iter().find(|&&earlier| earlier == bytes).copied();
    earlier.unwrap_or_else(|| *kept.push_mut(bytes.leak()))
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
