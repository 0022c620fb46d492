//! Splits bytecode into instructions.

use super::{Opcode, Operand};
use crate::{Code, Version};

/// One instruction, with its `EXTENDED_ARG` prefixes and its caches. Offsets count bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Instruction {
    pub start: u32,
    /// Where the next instruction starts.
    pub end: u32,
    pub opcode: Opcode,
    pub operand: Operand,
    pub argument: u32,
}

impl Instruction {
    /// The offset that a jump names, which may lie outside the code.
    pub fn target(&self, version: Version) -> Option<u32> {
        let distance = self.argument.saturating_mul(if version >= Version::V3_10 { 2 } else { 1 });
        match self.operand {
            Operand::Absolute => Some(distance),
            Operand::Forward => Some(self.end.saturating_add(distance)),
            Operand::Backward => Some(self.end.checked_sub(distance).unwrap_or(u32::MAX)),
            _ => None,
        }
    }

    /// For `Operand::Name`: the index of the name, and the flags stored below it.
    pub fn name_index(&self, version: Version) -> (u32, u32) {
        let bits = match self.opcode {
            Opcode::LOAD_GLOBAL if version >= Version::V3_11 => 1,
            Opcode::LOAD_ATTR if version >= Version::V3_12 => 1,
            Opcode::IMPORT_NAME if version >= Version::V3_15 => 2,
            Opcode::LOAD_SUPER_ATTR => 2,
            _ => 0,
        };
        (self.argument >> bits, self.argument & ((1 << bits) - 1))
    }
}

impl Code<'_> {
    /// The instruction that starts at `start`. Jumps over junk can land anywhere, so any offset is
    /// allowed.
    pub fn instruction_at(&self, start: u32) -> Option<Instruction> {
        let rows = &self.version.table().rows;
        let (mut end, mut argument) = (start as usize, 0u32);
        // Three prefixes fill the argument; a longer run is padding, and is returned in pieces.
        for prefixes in 0.. {
            let &[number, low] = self.bytecode.get(end..end + 2)? else { break };
            let row = rows[usize::from(number)];
            argument = argument << 8 | u32::from(low);
            end += 2 + 2 * usize::from(row.caches);
            if row.opcode != Opcode::EXTENDED_ARG || prefixes == 3 {
                let (opcode, operand) = (row.opcode, row.operand);
                return Some(Instruction { start, end: end as u32, opcode, operand, argument });
            }
        }
        None
    }

    /// Every instruction from first to last, reachable or not.
    pub fn instructions(&self) -> Instructions<'_> {
        Instructions { code: self, offset: 0 }
    }
}

pub struct Instructions<'a> {
    code: &'a Code<'a>,
    offset: u32,
}

impl Iterator for Instructions<'_> {
    type Item = Instruction;

    fn next(&mut self) -> Option<Instruction> {
        let instruction = self.code.instruction_at(self.offset)?;
        self.offset = instruction.end;
        Some(instruction)
    }
}
