//! Bounds on executables, and on the files that go with them.

/// An executable, library or archive.
pub const FILE_BYTES: u64 = 4 << 30;
/// A model, a list of names or a recipe.
pub const SIDE_FILE_BYTES: u64 = 1 << 30;
/// A file may have this many functions, and one more for each `BYTES_PER_FUNCTION` of its code.
pub const FUNCTIONS: usize = 50_000;
pub const BYTES_PER_FUNCTION: usize = 16;
/// Only this much of a longer function is described.
pub const DESCRIBED_INSTRUCTIONS: usize = 100_000;
/// A longer symbol is ignored.
pub const SYMBOL_BYTES: usize = 16 << 10;
pub const JUMP_TABLE_ENTRIES: usize = 4096;
