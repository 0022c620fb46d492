//! Two models that fill holes in a sequence. A position of the sequence is a bag of tokens, and a
//! hole is filled by choosing one token after another, each from a list of options.

pub mod diffusion;
mod input;
pub mod masked;
mod model;
mod noise;
mod sampling;
pub mod scorer;
mod storage;

pub use input::{Bags, Choices, Language};
pub use model::{Architecture, Course, Header, Kind, Model, Scorers};

pub use crate::transformer::Stack;
