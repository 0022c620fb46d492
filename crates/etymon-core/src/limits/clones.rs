//! Bounds on vectors of source, and on what is done with many of them.

/// Of any vector that is made or read.
pub const DIMENSIONS: usize = 1 << 16;
/// The longest run of tokens that a plain encoding counts.
pub const NGRAMS: usize = 8;
pub const CLUSTERS: usize = 4096;
/// A map shows an even sample of this many.
pub const PLOTTED_POINTS: usize = 1500;
/// A file of vectors to score.
pub const VECTOR_FILE_BYTES: u64 = 8 << 30;
/// `eval clones` compares every pair of this many records at most.
pub const EVALUATED_RECORDS: usize = 100_000;
