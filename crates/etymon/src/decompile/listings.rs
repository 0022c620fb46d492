//! Each function's bytecode, and where its source is, to show them side by side.

use etymon_pyc::{Code, bytecode};
use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Listing {
    /// Its first line in the source, and the one after its last. They are equal for code that is
    /// part of an expression.
    pub lines: [u32; 2],
    pub bytecode: String,
}

/// In step with the functions of `module`, which was recovered from `code`.
pub fn of(code: &Code, module: &etymon_pyc::Module) -> Vec<Listing> {
    let by_id = code.with_descendants();
    let listing = |function: &etymon_pyc::Function| Listing {
        lines: [function.lines.start, function.lines.end],
        bytecode: by_id.get(&function.id).map(|code| bytecode::listing(code)).unwrap_or_default(),
    };
    module.functions.iter().map(listing).collect()
}
