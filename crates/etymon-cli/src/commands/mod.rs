//! One file per command: its arguments, and the rendering of its result.

pub mod corpus;
pub mod embed;
pub mod eval;
pub mod identify;
pub mod index;
pub mod name;
pub mod train;
