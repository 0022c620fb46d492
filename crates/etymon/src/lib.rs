//! Tells what a piece of code is. There is one module per job, and each returns a result document.

pub mod decompile;
pub mod eval;

pub use etymon_core::{About, Error, Result, text};
