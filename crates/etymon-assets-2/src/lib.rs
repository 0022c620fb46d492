//! Files that `etymon` compiles in. They are spread over crates, since each must pack into 10 MB.

#![no_std]

pub const FUNCTIONS: &[u8] = include_bytes!("../assets/functions.safetensors");
pub const INDEX_VECTORS_1: &[u8] = include_bytes!("../assets/index-vectors.safetensors.1");
pub const KNOWN_FLAWS: &[u8] = include_bytes!("../assets/known-flaws.safetensors");
pub const MATCHER: &[u8] = include_bytes!("../assets/matcher.safetensors");
pub const SCAN: &[u8] = include_bytes!("../assets/scan.safetensors");
pub const TWIN: &[u8] = include_bytes!("../assets/twin.safetensors");
