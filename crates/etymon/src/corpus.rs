//! Makes data to learn from, with a compiler as the teacher.

pub mod asm;
pub mod bytecode;
pub mod fixes;
pub mod source;

pub use etymon_compile::binaries;
pub use etymon_core::corpus::{Entry, LIST, Split, read};
