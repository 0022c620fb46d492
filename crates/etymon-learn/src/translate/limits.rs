//! Bounds on translators and their corpora.

pub const LAYERS: usize = 128;
/// Of any layer.
pub const WIDTH: usize = 16_384;
/// Tokens in an input or an output.
pub const LENGTH: usize = 2048;
/// Tokens in a vocabulary.
pub const TOKENS: usize = 1 << 16;
pub const PARAMETERS: usize = 2_000_000_000;
/// A model, an adapter, or pretrained weights.
pub const FILE_BYTES: u64 = 8 << 30;
