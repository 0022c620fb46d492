//! Replaces runs of steps that the compiler always emits together, and undoes the differences in how
//! far each version threads its jumps.

use etymon_core::limits::python::BLOCK_DEPTH;

use super::{Op, Pc, Program, Step};
use crate::order::NOWHERE;
use crate::syntax::Comparison;

pub fn simplify(program: &mut Program) {
    if !program.steps.iter().any(|step| matches!(step.op, Op::Branch { .. })) {
        return;
    }
    for pc in program.all() {
        if matches!(program[pc].op, Op::Copy(1)) {
            keep_tested_value(program, pc);
        }
    }
    let mut arrivals = vec![0u32; program.size()];
    for pc in program.all() {
        if matches!(program[pc].op, Op::Copy(1) | Op::Swap(2)) {
            link_comparison(program, pc);
            drop_inlined_builtin(program, pc);
        }
        let Step { op, next, .. } = program[pc];
        if next != NOWHERE && !matches!(op, Op::Branch { .. }) {
            arrivals[next as usize] += 1;
        }
    }
    // A pop that a value comes to in a straight line ends an expression statement.
    let mut statement_ends: Vec<_> = program
        .all()
        .filter(|&pc| arrivals[pc as usize] > 0 && matches!(program[pc].op, Op::Pop))
        .collect();
    statement_ends.sort_unstable_by_key(|&pc| program[pc].offset);
    for pc in program.all() {
        if let Op::Branch { keeps: Some(truth) } = program[pc].op {
            thread(program, pc, truth, &statement_ends);
        }
    }
    // In `(a if b else c) or d`, each arm gets the test to itself, as it does in an `if`.
    for pc in program.all() {
        let Step { op, next, .. } = program[pc];
        let is_test = |op: Op| matches!(op, Op::Branch { .. });
        if !is_test(op)
            && next != NOWHERE
            && is_test(program[next].op)
            && arrivals[next as usize] > 1
        {
            program[pc].next = program.push(program[next]);
        }
    }
}

/// From 3.12, `and` and `or` test a copy, and pop the original on the way to the next operand.
fn keep_tested_value(program: &mut Program, copy: Pc) {
    let mut test = program[program[copy].next];
    if test.op != (Op::Branch { keeps: None }) {
        return;
    }
    let falls_if_true = program[test.next].offset < program[test.other].offset;
    let onward = if falls_if_true { &mut test.next } else { &mut test.other };
    if program[*onward].op == Op::Pop {
        *onward = program[*onward].next;
        program[copy] = Step { op: Op::Branch { keeps: Some(!falls_if_true) }, ..test };
    }
}

/// A chained comparison keeps its middle operand, and has a block of its own to drop it again.
fn link_comparison(program: &mut Program, pc: Pc) {
    let (ops, test) = program.peek(pc);
    let ([Op::Copy(1), Op::Rotate(3), Op::Compare(comparison)]
    | [Op::Swap(2), Op::Copy(2), Op::Compare(comparison)]) = ops
    else {
        return;
    };
    if let Step { op: Op::Branch { keeps }, next, other, .. } = program[test] {
        let other = if keeps.is_none() { program[other].next } else { NOWHERE };
        program[pc] = Step { op: Op::Link(comparison), next, other, ..program[pc] };
    }
}

/// From 3.14, `any(x for ...)` and its kin check for the real built-in and then loop in line. The
/// plain call is on the other arm.
fn drop_inlined_builtin(program: &mut Program, pc: Pc) {
    if let ([Op::Copy(1), Op::Builtin(_), Op::Compare(Comparison::Is)], test) = program.peek(pc)
        && let Step { op: Op::Branch { .. }, other, .. } = program[test]
    {
        program[pc] = Step { op: Op::Discard(0), next: other, ..program[pc] };
    }
}

/// Follows the edge that keeps a tested value past further tests of it.
fn thread(program: &mut Program, pc: Pc, truth: bool, statement_ends: &[Pc]) {
    let edge = |step: &Step| if truth { step.next } else { step.other };
    let (mut target, mut keeps) = (edge(&program[pc]), Some(truth));
    for _ in 0..BLOCK_DEPTH {
        let step = program[target];
        (target, keeps) = match step.op {
            Op::Branch { keeps } => (edge(&step), keeps.filter(|&kept| kept == truth)),
            Op::Pop if !ends_statement(program, target, statement_ends) => (step.next, None),
            _ => break,
        };
        if keeps.is_none() {
            break;
        }
    }
    program[pc].op = Op::Branch { keeps };
    *(if truth { &mut program[pc].next } else { &mut program[pc].other }) = target;
}

/// Whether a pop is one of `statement_ends`, or a copy of one that comes shortly before it.
fn ends_statement(program: &Program, pop: Pc, statement_ends: &[Pc]) -> bool {
    let earlier = statement_ends.partition_point(|&pc| program[pc].offset <= program[pop].offset);
    statement_ends[..earlier].iter().rev().take(4).any(|&pc| program.same_ending(pc, pop))
}
