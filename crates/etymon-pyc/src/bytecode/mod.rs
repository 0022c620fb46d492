//! The instructions of a code object, as its own version of Python defines them.

mod decode;
mod disassemble;
mod exceptions;
mod lines;
pub(crate) mod table;
pub(crate) mod tables;

pub use decode::{Instruction, Instructions};
pub use disassemble::{disassemble, listing};
pub use exceptions::ExceptionRange;
pub use table::Operand;
pub use tables::Opcode;
