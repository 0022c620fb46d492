//! What every other crate shares. It knows no input format.

pub mod corpus;
mod error;
pub mod files;
pub mod limits;
pub mod text;

pub use error::{About, Error, Result};
