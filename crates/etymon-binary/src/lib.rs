//! Executable bytes to functions.

pub mod symbol_table;
