//! Bytecode as text.

use std::fmt::Write;

use etymon_core::text::printable;
use rustc_hash::FxHashMap;

use super::{Instruction, Opcode, Operand};
use crate::print::constant_text;
use crate::{Code, Constant, Version};

/// A longer operand is cut short, so that the listing stays in proportion to the code.
const OPERAND_WIDTH: usize = 120;

/// A listing of `code` and of all the code inside it.
pub fn disassemble(code: &Code) -> String {
    let mut text = String::new();
    let mut pending = vec![code];
    while let Some(code) = pending.pop() {
        let gap = if text.is_empty() { "" } else { "\n" };
        let name = printable(code.qualname.unwrap_or(code.name));
        let _ = write!(text, "{gap}{name} (line {}):\n{}", code.first_line, listing(code));
        pending.extend(code.constants.iter().rev().filter_map(Constant::as_code));
    }
    text
}

/// The instructions and exception table of `code` alone.
pub fn listing(code: &Code) -> String {
    let mut text = String::new();
    let mut constants = FxHashMap::default();
    for instruction in code.instructions() {
        let Instruction { start, opcode, operand, argument, .. } = instruction;
        let _ = match operand {
            Operand::Unused => write!(text, "{start:>6}  {opcode:?}"),
            _ => write!(text, "{start:>6}  {:<28}{argument:>5}", format!("{opcode:?}")),
        };
        let meaning = match operand {
            Operand::Constant => {
                constants.entry(argument).or_insert_with(|| meaning(code, instruction)).clone()
            }
            _ => meaning(code, instruction),
        };
        let _ = match meaning {
            Some(meaning) => writeln!(text, "  ({})", printable(&meaning)),
            None => writeln!(text),
        };
    }
    for range in code.exception_ranges() {
        let (start, end, target, depth) = (range.start, range.end, range.target, range.depth);
        let _ =
            writeln!(text, "  exceptions from {start} up to {end} go to {target}, depth {depth}");
    }
    text
}

fn meaning(code: &Code, instruction: Instruction) -> Option<String> {
    let (argument, version): (u32, Version) = (instruction.argument, code.version);
    let variable = |index: u32| code.variables.get(index as usize).map(|name| shortened(name));
    match instruction.operand {
        Operand::Constant => Some(match code.constants.get(argument as usize)? {
            Constant::Code(inner) => format!("code of {}", shortened(inner.name)),
            constant => shortened(&constant_text(constant, version)),
        }),
        Operand::Name => {
            Some(shortened(code.names.get(instruction.name_index(version).0 as usize)?))
        }
        Operand::Local => variable(argument),
        Operand::LocalPair => {
            Some(format!("{}, {}", variable(argument >> 4)?, variable(argument & 15)?))
        }
        Operand::Cell => code.cell(argument).map(shortened),
        _ if instruction.opcode == Opcode::LOAD_COMMON_CONSTANT => {
            version.common_constant(argument).map(str::to_owned)
        }
        _ => instruction.target(version).map(|target| format!("to {target}")),
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(OPERAND_WIDTH) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
