//! One file per command: its arguments, and the rendering of its result.

mod classifier;
pub mod clones;
pub mod corpus;
pub mod decompile;
pub mod diff;
pub mod embed;
pub mod eval;
pub mod feedback;
pub mod fill;
pub mod identify;
pub mod index;
pub mod mcp;
mod method;
pub mod name;
pub mod passes;
pub mod scan;
pub mod search;
pub mod serve;
pub mod shell;
mod tokens;
pub mod train;
mod word2vec;
pub mod words;
