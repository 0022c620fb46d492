//! Removes what is provably dead from bytecode, and nothing that could be seen or could raise.
//!
//! - A test of constants, and of variables that are bound once, to a constant, before it. The side
//!   that is never taken goes with it.
//! - The assignments to a local that nothing reads, if all of them are of such values.

mod known;

use std::collections::BTreeSet;
use std::sync::Arc;

use bumpalo::Bump;
use known::Listing;
use rustc_hash::FxHashSet;

use crate::bytecode::{Instruction, Opcode, Operand};
use crate::{Code, CodeId, Constant};

/// The name that a variable gets once nothing mentions it. No source can spell it.
pub(crate) const UNUSED: &str = ".unused";

/// These reach a function's variables without naming them.
#[rustfmt::skip]
const SPIES: [&str; 12] = [
    "locals", "vars", "dir", "eval", "exec", "breakpoint", "set_trace", "_getframe", "currentframe",
    "stack", "f_locals", "tb_frame",
];

/// Each round removes what the last made dead.
const ROUNDS: usize = 16;

pub struct Cleaned<'a> {
    /// Every instruction that is left has the offset that it had, and code keeps its id.
    pub code: Code<'a>,
    /// The code that lost something.
    pub changed: BTreeSet<CodeId>,
}

pub fn remove<'a>(arena: &'a Bump, code: &Code<'a>) -> Cleaned<'a> {
    remove_except(arena, code, &BTreeSet::new())
}

/// Leaves the `spared` code as it is, and all that is inside it.
pub fn remove_except<'a>(
    arena: &'a Bump,
    code: &Code<'a>,
    spared: &BTreeSet<CodeId>,
) -> Cleaned<'a> {
    let mut changed = BTreeSet::new();
    Cleaned { code: clean(arena, code, spared, &spies(code), &mut changed), changed }
}

/// `SPIES`, and the other names that the module gives them.
fn spies(module: &Code) -> FxHashSet<String> {
    let mut spies = FxHashSet::from_iter(SPIES.map(String::from));
    for code in module.with_descendants().into_values() {
        let arena = Bump::new();
        for (name, alias) in Listing::of(&arena, code).iter().flat_map(Listing::names) {
            if spies.contains(name) {
                spies.extend(alias.map(String::from));
            }
        }
    }
    spies
}

fn clean<'a>(
    arena: &'a Bump,
    code: &Code<'a>,
    spared: &BTreeSet<CodeId>,
    spies: &FxHashSet<String>,
    changed: &mut BTreeSet<CodeId>,
) -> Code<'a> {
    if spared.contains(&code.id) {
        return code.clone();
    }
    let inner = |constant: &Constant<'a>| match constant {
        Constant::Code(inner) => {
            Constant::Code(Arc::new(clean(arena, inner, spared, spies, changed)))
        }
        other => other.clone(),
    };
    let mut code = Code { constants: code.constants.iter().map(inner).collect(), ..code.clone() };
    for _ in 0..ROUNDS {
        let scratch = Bump::new();
        let Some(listing) = Listing::of(&scratch, &code) else { break };
        let mut bytecode = code.bytecode.to_vec();
        let edited =
            listing.edits(spies).into_iter().try_for_each(|it| it.apply(&code, &mut bytecode));
        if edited.is_some() && bytecode != code.bytecode {
            changed.insert(code.id);
            code.bytecode = arena.alloc_slice_copy(&bytecode);
            continue;
        }
        let unused = if changed.contains(&code.id) { listing.unmentioned() } else { Vec::new() };
        unused.into_iter().for_each(|place| code.variables[place] = UNUSED);
        break;
    }
    code
}

enum Edit {
    Remove(Instruction),
    /// Of an instruction that loads or stores two variables, keeps the first or the second.
    KeepHalf {
        instruction: Instruction,
        is_first: bool,
        is_store: bool,
    },
    AlwaysJump(Instruction),
}

impl Edit {
    fn apply(self, code: &Code, bytecode: &mut [u8]) -> Option<()> {
        let (instruction, replacement) = match self {
            Self::Remove(instruction) => (instruction, None),
            Self::KeepHalf { instruction, is_first, is_store } => {
                let opcode = if is_store { Opcode::STORE_FAST } else { Opcode::LOAD_FAST };
                let variable =
                    if is_first { instruction.argument >> 4 } else { instruction.argument & 15 };
                (instruction, Some((opcode, variable)))
            }
            Self::AlwaysJump(instruction) => {
                let opcode = match instruction.operand {
                    Operand::Absolute => Opcode::JUMP_ABSOLUTE,
                    Operand::Backward => Opcode::JUMP_BACKWARD,
                    _ => Opcode::JUMP_FORWARD,
                };
                (instruction, Some((opcode, instruction.argument)))
            }
        };
        let table = code.version.table();
        let units = bytecode
            .get_mut(instruction.start as usize..instruction.end as usize)?
            .as_chunks_mut()
            .0;
        units.fill([table.number(Opcode::NOP)?, 0]);
        let Some((mut opcode, mut argument)) = replacement else { return Some(()) };
        // It goes at the end, from where a jump is counted.
        for unit in units.iter_mut().rev() {
            *unit = [table.number(opcode)?, argument as u8];
            (opcode, argument) = (Opcode::EXTENDED_ARG, argument >> 8);
            if argument == 0 {
                break;
            }
        }
        Some(())
    }
}
