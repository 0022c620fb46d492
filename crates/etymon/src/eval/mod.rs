//! Measures each job on inputs whose right answers are known.

pub mod decompile;
