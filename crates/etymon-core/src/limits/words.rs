//! Bounds on corpora of tokens, and on the models that are made from them.

/// A longer word of a corpus is ignored.
pub const WORD_BYTES: usize = 1024;
/// Each thread that counts a corpus forgets its rarest words when it knows more than this many.
pub const COUNTED_WORDS: usize = 10_000_000;
pub const DIMENSIONS: usize = 16_384;
/// The window, and the negative samples for each word.
pub const SAMPLES: usize = 1000;
/// A text file that is read whole: an autoencoder's corpus, or prose to split into tokens.
pub const TEXT_BYTES: u64 = 1 << 30;
pub const QUESTIONS: usize = 1_000_000;
pub const PLOTTED_WORDS: usize = 10_000;
/// The longest run of tokens that an autoencoder counts.
pub const NGRAMS: usize = 8;
pub const AUTOENCODER_LAYERS: usize = 6;
pub const AUTOENCODER_WEIGHTS: usize = 1 << 28;
