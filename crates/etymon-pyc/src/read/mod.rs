//! From marshal data to code objects and constants.

mod code;
mod constant;
pub mod marshal;
mod version;

pub use code::{Code, CodeId, flags};
pub use constant::{Constant, Float, Text};
pub use version::Version;
