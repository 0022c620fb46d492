//! What every other crate shares. It knows no input format.

pub mod confinement;
pub mod container;
pub mod corpus;
pub mod debug_file;
mod error;
pub mod files;
pub mod interrupt;
pub mod limits;
pub mod listing;
pub mod outline;
pub mod overlap;
pub mod passwords;
pub mod program;
pub mod progress;
pub mod ranking;
pub mod symbol;
pub mod text;
mod unfinished;

pub use error::{About, Error, Result};
