//! CPython bytecode to source. It takes bytes and returns values: it knows no files, models or
//! processes.

pub mod bytecode;
pub mod container;
pub mod dead;
mod decompile;
pub mod equivalence;
mod failure;
mod lower;
pub mod obfuscate;
mod order;
mod print;
pub mod random;
mod reach;
mod read;
mod recover;
mod structure;
mod syntax;
pub mod translation;

pub use bytecode::disassemble;
pub use decompile::{Choices, Function, Module, decompile, write_draft};
pub use read::marshal::{self, MarshalError};
pub use read::{Code, CodeId, Constant, Float, Text, Version, flags};
