//! Every bound on what an input can ask for. `docs/limits.md` lists them for users.

pub mod binary;
pub mod clones;
pub mod python;
pub mod python_input;
pub mod source;
pub mod words;
