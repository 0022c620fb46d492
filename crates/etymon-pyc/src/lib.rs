//! CPython bytecode to source. It takes bytes and returns values: it knows no files, models or
//! processes.

pub mod bytecode;
pub mod container;
pub mod equivalence;
pub mod random;
mod reach;
mod read;

pub use read::marshal::{self, MarshalError};
pub use read::{Code, CodeId, Constant, Float, Text, Version, flags};
