//! One file per command: its arguments, and the rendering of its result.

pub mod decompile;
pub mod eval;
