//! Files that `etymon` compiles in. They are spread over crates, since each must pack into 10 MB.

#![no_std]

pub const CODE2VEC: &[u8] = include_bytes!("../assets/code2vec.safetensors");
pub const SOURCE: &[u8] = include_bytes!("../assets/source.safetensors");
pub const WORDS: &[u8] = include_bytes!("../assets/words.safetensors");
