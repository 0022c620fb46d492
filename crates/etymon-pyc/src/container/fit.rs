//! Measures how well code bears being read as its version of Python.

use crate::bytecode::{Instruction, Opcode, Operand};
use crate::reach::{self, Handlers};
use crate::{Code, Version};

/// How many things in `code` and the code inside it that version's compiler would never write.
pub fn misfits(code: &Code) -> usize {
    own_misfits(code) + code.children().map(misfits).sum::<usize>()
}

/// Whether the version is borne out without reading all of the code. From 3.11 even an empty module
/// differs from one version to the next, and 3.10 has a line table of its own.
pub fn is_evident(code: &Code) -> bool {
    let stands_out = match code.version {
        version if version >= Version::V3_11 => true,
        _ if code.line_table.is_empty() => false,
        version => version == Version::V3_10 || tells_3_8_from_3_9(code),
    };
    stands_out && code.name == "<module>" && own_misfits(code) == 0
}

/// Whether the code has one of the common instructions that only its own of the two versions has.
fn tells_3_8_from_3_9(code: &Code) -> bool {
    use Opcode::*;
    let tells = |instruction: Instruction| match instruction.opcode {
        COMPARE_OP => code.version == Version::V3_8 && instruction.argument > 5,
        opcode => {
            matches!(opcode, END_FINALLY | IS_OP | CONTAINS_OP | RERAISE | LIST_EXTEND | DICT_MERGE)
        }
    };
    code.instructions().any(tells) || code.children().any(tells_3_8_from_3_9)
}

fn own_misfits(code: &Code) -> usize {
    let ends_well = |last: Instruction| last.end as usize == code.bytecode.len();
    let mut last = None;
    let is_clean = code.instructions().all(|instruction| {
        last = Some(instruction);
        fits(code, &instruction)
    });
    let own = if is_clean && last.is_some_and(ends_well) {
        0
    } else {
        // Junk that cannot run says nothing about the version.
        let live = reach::reachable(code, &Handlers::of(code));
        live.escapes + live.instructions.iter().filter(|i| !fits(code, i)).count()
    };
    own + usize::from(!starts_well(code)) + usize::from(has_other_line_table(code))
}

fn fits(code: &Code, instruction: &Instruction) -> bool {
    let argument = instruction.argument as usize;
    let in_range = match instruction.operand {
        Operand::Constant => argument < code.constants.len(),
        Operand::Name => (instruction.name_index(code.version).0 as usize) < code.names.len(),
        Operand::Local => argument < code.variables.len(),
        Operand::LocalPair => (argument >> 4).max(argument & 15) < code.variables.len(),
        Operand::Cell => code.cell(instruction.argument).is_some(),
        Operand::Unused | Operand::Number => true,
        _ => instruction.target(code.version).is_some_and(|to| (to as usize) < code.bytecode.len()),
    };
    in_range
        && (code.version < Version::V3_11 || has_blank_caches(code, instruction))
        && match instruction.opcode {
            Opcode::INVALID | Opcode::CACHE => false,
            // Only constants are returned from a module, and these versions have an opcode for that.
            Opcode::RETURN_VALUE if (Version::V3_12..=Version::V3_13).contains(&code.version) => {
                code.name != "<module>"
            }
            // From 3.9, `in`, `is` and exception matching have opcodes of their own.
            Opcode::COMPARE_OP if (Version::V3_9..=Version::V3_11).contains(&code.version) => {
                argument <= 5
            }
            // A jump read in the wrong unit seldom lands just after the jump back.
            Opcode::FOR_ITER | Opcode::SETUP_FINALLY | Opcode::SETUP_WITH
                if code.version <= Version::V3_10 =>
            {
                lands_after_a_break_in_flow(code, instruction)
            }
            _ => true,
        }
}

/// Caches are zero in a file, so one of the wrong length takes in the next instruction.
fn has_blank_caches(code: &Code, instruction: &Instruction) -> bool {
    let rows = &code.version.table().rows;
    let is_prefix = |unit: &&[u8]| rows[usize::from(unit[0])].opcode == Opcode::EXTENDED_ARG;
    let span = code.bytecode.get(instruction.start as usize..instruction.end as usize);
    span.is_some_and(|span| span.chunks(2).skip_while(is_prefix).skip(1).all(|unit| unit[0] == 0))
}

fn lands_after_a_break_in_flow(code: &Code, jump: &Instruction) -> bool {
    use Opcode::*;
    let before = jump.target(code.version).and_then(|to| code.instruction_at(to.checked_sub(2)?));
    before.is_some_and(|before| {
        reach::is_exit(before.opcode)
            || before.target(code.version).is_some()
            || code.version == Version::V3_8 && matches!(before.opcode, BEGIN_FINALLY | LOAD_CONST)
    })
}

/// From 3.11, only the setting up of the frame comes before `RESUME`, whose number often changes.
fn starts_well(code: &Code) -> bool {
    use Opcode::*;
    let sets_up =
        |opcode| matches!(opcode, MAKE_CELL | COPY_FREE_VARS | RETURN_GENERATOR | POP_TOP | NOP);
    code.version < Version::V3_11
        || code.instructions().map(|i| i.opcode).find(|&opcode| !sets_up(opcode)) == Some(RESUME)
}

/// The ranges of 3.10's line table cover the bytecode exactly; the older table stops at the start
/// of the last line. An empty table says nothing: it may have been stripped.
fn has_other_line_table(code: &Code) -> bool {
    if code.version > Version::V3_10 || code.line_table.is_empty() {
        return false;
    }
    let covered: usize = code.line_table.iter().step_by(2).map(|&bytes| usize::from(bytes)).sum();
    (covered == code.bytecode.len()) != (code.version == Version::V3_10)
}
