//! Compilers and interpreters as teachers and checkers. No other crate starts a process.

pub mod python;
