//! Layers, one module per architecture, one training loop, and model files. It knows no input
//! format, and no other crate sees the tensor framework.

pub mod autoencoder;
mod bags;
pub mod classifier;
pub mod clusters;
pub mod code2vec;
mod dense;
mod device;
pub mod functions;
mod fused;
pub mod holes;
mod layers;
pub mod listings;
mod optimiser;
pub mod pca;
pub mod plain;
mod precision;
pub mod ranker;
pub mod source;
mod sparse;
mod training;
mod transformer;
mod weights;
pub mod word2vec;

pub use device::Device;
pub use precision::Precision;
pub use training::{Run, Schedule};
