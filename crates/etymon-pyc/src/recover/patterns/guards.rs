//! Tells the guard of a case from other conditions: it leaves the subject alone, and pops it as soon
//! as the last test has passed.

use crate::Version;
use crate::lower::{Op, Pc, Program, Step};
use crate::syntax::Collection;

/// How many steps of a guard are followed.
const GUARD_LENGTH: usize = 256;

/// The two edges of a test, in the order of their code.
fn edges(program: &Program, test: &Step) -> [Pc; 2] {
    let mut edges = [test.next, test.other];
    edges.sort_by_key(|&pc| program[pc].offset);
    edges
}

/// Where the next case starts, if the test at `pc` is the last of a guard.
pub fn failure(program: &Program, pc: Pc) -> Option<Pc> {
    let [success, failure] = edges(program, &program[pc]);
    (program[success].op == Op::Pop).then_some(failure)
}

/// Whether a guard goes on at `pc`, where `height` values of its own lie on the subject.
pub fn is_guard(program: &Program, version: Version, mut pc: Pc, mut height: u32) -> bool {
    let beside_function = u32::from(version >= Version::V3_11);
    for _ in 0..GUARD_LENGTH {
        let Some((_, step)) = program.walk(pc).next() else { return false };
        let (taken, given) = match step.op {
            Op::Load(..) | Op::Constant(_) | Op::Builtin(_) | Op::Null => (0, 1),
            Op::Attribute(_) | Op::Unary(_) | Op::Await | Op::Iterate | Op::Convert(_) => (1, 1),
            Op::Binary(_) | Op::Compare(_) | Op::Link(_) | Op::Subscript => (2, 1),
            Op::Copy(1) => (1, 2),
            Op::Store(..) if height > 1 => (1, 0),
            Op::Discard(count) => (count, 0),
            Op::Build(Collection::Dict, count) => (count.saturating_mul(2), 1),
            Op::Build(_, count) | Op::Slice(count) | Op::Join(count) => (count, 1),
            Op::Format { has_format } => (1 + u32::from(has_format), 1),
            Op::MakeFunction(given) => (given.count_ones() + 2 - beside_function, 1),
            Op::SetAttribute(_) => (2, 1),
            Op::Call { count, has_keywords } => {
                (count.saturating_add(1 + beside_function + u32::from(has_keywords)), 1)
            }
            Op::Branch { keeps: None } if height == 1 && failure(program, pc).is_some() => {
                return true;
            }
            Op::Branch { .. } => (1, 0),
            _ => return false,
        };
        let Some(left) = height.checked_sub(taken) else { return false };
        height = left + given;
        pc = match step.op {
            Op::Branch { keeps: Some(true) } => step.other,
            Op::Branch { keeps: None } => edges(program, step)[0],
            _ => step.next,
        };
    }
    false
}
