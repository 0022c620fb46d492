//! The patterns of `match` statements.
//!
//! A pattern is read by running its steps along the path on which every test succeeds. The stack then
//! holds holes, the parts of the subject, and each test or store tells something about one of them.

use super::blocks::FrameKind;
use super::{Machine, Value};
use crate::Version;
use crate::failure::Result;
use crate::lower::{Op, Pc};
use crate::order::NOWHERE;
use crate::structure::Kind;
use crate::syntax::ExprRef;

mod holes;
mod reader;

use reader::{Case, Reader};

/// How far the guard of a first case is followed, where there is no line table to tell it by.
const GUARD_LENGTH: usize = 64;

impl<'a> Machine<'a, '_> {
    /// Reads a `match` statement's first case, if one starts at this step, and says whether it did.
    pub(super) fn first_case(&mut self, pc: Pc) -> Result<bool> {
        if self.version < Version::V3_10 {
            return Ok(false);
        }
        let is_copy = self.step.op == Op::Copy(1);
        let takes_anything = is_copy && self.starts_guarded_case(pc);
        if is_copy
            && !takes_anything
            && matches!(self.program[self.step.next].op, Op::Store(..) | Op::Attribute(_))
        {
            return Ok(false);
        }
        // A class pattern is recognised only after its class and keywords have been loaded.
        let count = if let Op::MatchClass(_) = self.step.op { 3 } else { 1 };
        let operands = &self.stack[self.reach(count)?..];
        let is_expression =
            |value| matches!(value, Value::Expr(_) | Value::Display(..) | Value::Assigned(..));
        if !operands.iter().all(|slot| is_expression(slot.value)) {
            return Ok(false);
        }
        let loaded: Vec<_> = operands[1..]
            .iter()
            .filter_map(|slot| if let Value::Expr(it) = slot.value { Some(it) } else { None })
            .collect();
        let case = match takes_anything {
            true => self.reader().case(pc, &[], false),
            false => self.read_case(pc, &loaded).filter(|case| case.failure != NOWHERE),
        };
        let Some(case) = case else { return Ok(false) };
        let subject = self.pop_exprs(count)?[0];
        self.add_case(Some(subject), case).map(|()| true)
    }

    /// Reads a later case, if one starts at `pc`. Returns where this path goes on.
    pub(super) fn next_case(&mut self, pc: Pc) -> Result<Pc> {
        if !self.is_top(|top| matches!(top, Value::Subject)) || self.program[pc].op == Op::Pop {
            return Ok(pc);
        }
        let Some(case) = self.read_case(pc, &[]) else { return Ok(pc) };
        self.step = self.program[pc];
        self.pop()?;
        self.add_case(None, case).map(|()| NOWHERE)
    }

    /// `case name if guard` starts as `(name := subject)` does. But its copy is on a later line than
    /// the subject, and it pops the subject straight after a test.
    fn starts_guarded_case(&self, copy: Pc) -> bool {
        let program = self.program;
        let ([_, Op::Store(..) | Op::Pop], guard) = program.peek(copy) else { return false };
        if self.step.line != 0 {
            return copy.checked_sub(1).is_some_and(|before| program[before].falls_to_new_line[0]);
        }
        let is_operand = |op: Op| matches!(op, Op::Load(..) | Op::Constant(_) | Op::Null);
        let mut steps = program.walk(guard).take(GUARD_LENGTH).map(|(_, step)| step).peekable();
        steps.peek().is_some_and(|first| is_operand(first.op))
            && steps.take_while(|step| !matches!(step.op, Op::Pop | Op::Store(..))).any(|step| {
                matches!(step.op, Op::Branch { .. })
                    && program[step.next].op == Op::Pop
                    && program[step.other].op != Op::Pop
                    && self.frame().kind != FrameKind::Loop
            })
    }

    fn reader(&mut self) -> Reader<'a, '_> {
        Reader::new(self.arena, self.program, self.version, &mut self.budget)
    }

    fn read_case(&mut self, pc: Pc, loaded: &[ExprRef<'a>]) -> Option<Case<'a>> {
        self.reader().case(pc, loaded, true).or_else(|| self.reader().case(pc, loaded, false))
    }

    fn add_case(&mut self, subject: Option<ExprRef<'a>>, case: Case<'a>) -> Result<()> {
        self.fill(Kind::Case { subject, pattern: case.pattern });
        if !case.is_last {
            self.push(Value::Subject)?;
        }
        if case.failure != NOWHERE {
            self.fork(1, case.failure)?;
        }
        self.fork(0, case.success)
    }
}
