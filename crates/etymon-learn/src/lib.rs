//! Layers, one module per architecture, one training loop, and model files. It knows no input
//! format, and no other crate sees the tensor framework.

pub mod code2vec;
mod device;
pub mod functions;
mod layers;
pub mod pca;
pub mod ranker;
mod sparse;
mod training;
mod weights;

pub use device::Device;
pub use training::{Run, Schedule};
