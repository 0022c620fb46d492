//! Which instructions can run. Obfuscators put junk between them, which must not be read as code.

use crate::Code;
use crate::bytecode::{ExceptionRange, Instruction, Opcode};

/// The exception table, for lookup by offset.
pub struct Handlers(Vec<ExceptionRange>);

impl Handlers {
    pub fn of(code: &Code) -> Self {
        Self(code.exception_ranges().collect())
    }

    /// Whether the ranges are sorted and disjoint. If not, `at` may disagree with the interpreter.
    pub fn are_ordered(&self) -> bool {
        self.0.is_sorted_by(|a, b| a.end <= b.start)
    }

    pub fn at(&self, offset: u32) -> Option<&ExceptionRange> {
        let index = self.0.partition_point(|range| range.end <= offset);
        self.0.get(index).filter(|range| range.start <= offset)
    }
}

pub fn is_goto(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, JUMP_FORWARD | JUMP_ABSOLUTE | JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT)
}

pub fn is_exit(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, RETURN_VALUE | RETURN_CONST | RAISE_VARARGS | RERAISE | INVALID)
}

/// Where control may jump to. `END_ASYNC_FOR` names an instruction only for the tracer's sake.
pub fn jump_target(code: &Code, instruction: &Instruction) -> Option<u32> {
    instruction.target(code.version).filter(|_| instruction.opcode != Opcode::END_ASYNC_FOR)
}

pub struct Reachable {
    /// The entry comes first; the rest are in no particular order.
    pub instructions: Vec<Instruction>,
    /// How many paths leave the bytecode by a jump or by running off its end.
    pub escapes: usize,
}

pub fn reachable(code: &Code, handlers: &Handlers) -> Reachable {
    reachable_avoiding(code, handlers, None)
}

/// What can run before the instruction at `avoided` has.
pub fn reachable_avoiding(code: &Code, handlers: &Handlers, avoided: Option<u32>) -> Reachable {
    let mut seen = vec![false; code.bytecode.len()];
    avoided.into_iter().for_each(|offset| seen[offset as usize] = true);
    let mut found = Reachable { instructions: Vec::with_capacity(seen.len() / 4), escapes: 0 };
    let mut pending = vec![0];
    while let Some(offset) = pending.pop() {
        if seen.get(offset as usize) == Some(&true) {
            continue;
        }
        let Some(instruction) = code.instruction_at(offset) else {
            found.escapes += 1;
            continue;
        };
        seen[offset as usize] = true;
        pending.extend(handlers.at(offset).map(|range| range.target));
        pending.extend(jump_target(code, &instruction));
        if !is_goto(instruction.opcode) && !is_exit(instruction.opcode) {
            pending.push(instruction.end);
        }
        found.instructions.push(instruction);
    }
    found
}
