//! Instructions that the same source does not always give: they record its layout, or depend on the
//! patch release or the hash seed of the compiler. No source can choose among them.

use super::steps::{Action, made};
use crate::bytecode::{Instruction, Opcode::*};
use crate::{Code, Constant, Text, Version};

/// The steps that stand for `instruction`, if it is such an instruction.
pub fn respelled<'c>(code: &'c Code<'c>, instruction: &Instruction) -> Option<Vec<Action<'c>>> {
    if code.version < Version::V3_12
        || !matches!(instruction.opcode, LOAD_CONST | LOAD_SMALL_INT | GET_ITER | BUILD_STRING)
    {
        return None;
    }
    let next = code.instruction_at(instruction.end)?;
    match code.version {
        Version::V3_12 => format_specification(code, instruction, &next),
        Version::V3_13 if instruction.opcode == GET_ITER => {
            // Releases disagree on whether a comprehension or its caller makes the iterator.
            let is_repeated = matches!(next.opcode, FOR_ITER | GET_ITER);
            (is_repeated || (next.opcode, next.argument) == (CALL, 0)).then(Vec::new)
        }
        _ => class_fact(code, instruction, &next).map(|fact| vec![made(fact)]),
    }
}

fn loaded<'c>(code: &'c Code<'c>, instruction: &Instruction) -> Option<&'c Constant<'c>> {
    code.constants.get(instruction.argument as usize).filter(|_| instruction.opcode == LOAD_CONST)
}

/// A class body stores its line number, and the names of its attributes, in hash order in 3.13.0.
fn class_fact<'c>(
    code: &'c Code<'c>,
    load: &Instruction,
    store: &Instruction,
) -> Option<Constant<'c>> {
    let name = code.names.get(store.argument as usize).filter(|_| store.opcode == STORE_NAME)?;
    match (*name, loaded(code, load)) {
        ("__static_attributes__", Some(Constant::Tuple(names))) => {
            Some(Constant::FrozenSet(names.clone()))
        }
        ("__firstlineno__", _) if matches!(load.opcode, LOAD_CONST | LOAD_SMALL_INT) => {
            // Later stores are the programmer's own. The compiler's is in the first few.
            let mut prologue = code.instructions().take(16);
            let first =
                prologue.find(|i| (i.opcode, i.argument) == (STORE_NAME, store.argument))?;
            (first == *store).then_some(Constant::Int(0))
        }
        _ => None,
    }
}

/// Early 3.12 releases end the specification in `f"{a:{b}}"` with an empty piece.
fn format_specification<'c>(
    code: &'c Code<'c>,
    instruction: &Instruction,
    next: &Instruction,
) -> Option<Vec<Action<'c>>> {
    let ends_empty = |load: &Instruction, join: &Instruction| {
        let uses_specification = |i: Instruction| i.opcode == FORMAT_VALUE && i.argument & 4 != 0;
        loaded(code, load) == Some(&Constant::Str(Text(b"")))
            && join.opcode == BUILD_STRING
            && join.argument >= 2
            && code.instruction_at(join.end).is_some_and(uses_specification)
    };
    if ends_empty(instruction, next) {
        return Some(Vec::new());
    }
    // The load before the join has up to two prefixes.
    let before = (1..=3).rev().filter_map(|units| {
        code.instruction_at(instruction.start.checked_sub(2 * units)?)
            .filter(|i| i.end == instruction.start)
    });
    let load = (instruction.opcode == BUILD_STRING).then(|| before.into_iter().next())??;
    let pieces = instruction.argument.saturating_sub(1);
    let join = (pieces > 1).then_some(Action::Do(BUILD_STRING, None, pieces));
    ends_empty(&load, instruction).then(|| join.into_iter().collect())
}
