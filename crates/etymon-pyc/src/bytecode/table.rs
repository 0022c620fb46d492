//! What each opcode number means in one version of Python.

use super::Opcode;

/// What an instruction's argument stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Unused,
    /// A count or a set of flags.
    Number,
    Constant,
    /// An index into `Code::names`, above the flags that `Instruction::name_index` takes off.
    Name,
    Local,
    /// Two locals, four bits each, the first in the high bits.
    LocalPair,
    /// A cell or free variable.
    Cell,
    Absolute,
    Forward,
    Backward,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub opcode: Opcode,
    pub operand: Operand,
    /// How many code units after the instruction are the interpreter's scratch space.
    pub caches: u8,
}

pub struct Table {
    pub minor: u8,
    pub magic: u16,
    /// The source text of what `LOAD_COMMON_CONSTANT` loads.
    pub common_constants: &'static [&'static str],
    pub rows: [Row; 256],
}

impl Table {
    pub fn number(&self, opcode: Opcode) -> Option<u8> {
        (0..=u8::MAX).find(|&number| self.rows[usize::from(number)].opcode == opcode)
    }

    pub const fn new(
        minor: u8,
        magic: u16,
        common_constants: &'static [&'static str],
        known: &[(u8, Opcode, Operand, u8)],
    ) -> Self {
        let mut rows = [Row { opcode: Opcode::INVALID, operand: Operand::Number, caches: 0 }; 256];
        let mut index = 0;
        while index < known.len() {
            let (number, opcode, operand, caches) = known[index];
            rows[number as usize] = Row { opcode, operand, caches };
            index += 1;
        }
        Self { minor, magic, common_constants, rows }
    }
}
