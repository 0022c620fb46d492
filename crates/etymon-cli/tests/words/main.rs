//! Token streams, word2vec and the autoencoder, through the command. These need gcc, and a
//! `python3` that has gensim.

mod autoencoder;
mod files;
mod questions;
#[allow(dead_code)]
#[path = "../binaries/support.rs"]
mod support;
mod tokens;
mod word2vec;
