//! Tells what a piece of code is. There is one module per job, and each returns a result document.

mod binary;
mod cases;
mod classifier;
pub mod clones;
pub mod corpus;
mod debug_files;
pub mod decompile;
pub mod diff;
pub mod embed;
pub mod eval;
pub mod export;
pub mod feedback;
pub mod fill;
pub mod identify;
pub mod index;
pub mod known;
mod matcher;
mod models;
pub mod name;
mod pairs;
pub mod passes;
pub mod plot;
mod samples;
pub mod scan;
pub mod search;
pub mod sources;
pub mod tokens;
pub mod train;
mod trees;
pub mod words;

pub use binary::{Address, Place};
pub use etymon_binary::{Processor, Target};
pub use etymon_core::progress::{Progress, Silent};
pub use etymon_core::{About, Error, Result, confinement, limits, passwords, text};
pub use models::Models;
