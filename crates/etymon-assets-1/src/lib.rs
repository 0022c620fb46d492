//! Files that `etymon` compiles in. They are spread over crates, since each must pack into 10 MB.

#![no_std]

pub const INDEX_SYMBOLS_0: &[u8] = include_bytes!("../assets/index-symbols.safetensors.0");
pub const INDEX_SYMBOLS_1: &[u8] = include_bytes!("../assets/index-symbols.safetensors.1");
pub const INDEX_VECTORS_0: &[u8] = include_bytes!("../assets/index-vectors.safetensors.0");
