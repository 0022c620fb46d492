//! Bounds on executables, and on the files that go with them.

/// An executable, library or archive.
pub const FILE_BYTES: u64 = 4 << 30;
/// A model, a list of names or a recipe.
pub const SIDE_FILE_BYTES: u64 = 1 << 30;
pub const FUNCTIONS: usize = 4_000_000;
/// Only this much of a longer function is described.
pub const DESCRIBED_INSTRUCTIONS: usize = 100_000;
/// A longer symbol is ignored.
pub const SYMBOL_BYTES: usize = 16 << 10;
pub const JUMP_TABLE_ENTRIES: usize = 4096;
