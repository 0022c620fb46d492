//! Every bound on what an input can ask for. The page of each job lists them for users.

pub mod assistant;
pub mod binary;
pub mod clones;
pub mod fill;
pub mod ir;
pub mod python;
pub mod python_input;
pub mod search;
pub mod source;
pub mod words;
