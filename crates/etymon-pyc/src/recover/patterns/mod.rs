//! The patterns of `match` statements.
//!
//! A pattern is read by running its steps along the path on which every test succeeds. The stack then
//! holds holes, the parts of the subject, and each test or store tells something about one of them.

use super::{Machine, Value};
use crate::Version;
use crate::failure::Result;
use crate::lower::{Op, Pc};
use crate::order::NOWHERE;
use crate::structure::Kind;
use crate::syntax::{ExprRef, Pattern};

mod guards;
mod holes;
mod reader;

use reader::{Case, Reader};

fn is_expression(value: Value) -> bool {
    matches!(value, Value::Expr(_) | Value::Display(..) | Value::Assigned(..))
}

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
        if !self.is_top(|top| matches!(top, Value::Subject)) {
            return Ok(pc);
        }
        let is_start = self.case_starts.contains(&pc);
        if !is_start && self.program[pc].op == Op::Pop {
            return Ok(pc);
        }
        self.step = self.program[pc];
        let Some(case) = self.read_case(pc, &[]) else {
            if is_start && self.is_guard(pc, 0) {
                self.open_wildcard(None);
            }
            return Ok(pc);
        };
        self.pop()?;
        self.add_case(None, case).map(|()| NOWHERE)
    }

    /// `case name if guard` starts as `(name := subject)` does, but goes on to pop the subject.
    fn starts_guarded_case(&self, copy: Pc) -> bool {
        matches!(self.program.peek(copy), ([_, Op::Store(..) | Op::Pop], guard) if self.is_guard(guard, 0))
    }

    fn is_guard(&self, pc: Pc, height: u32) -> bool {
        guards::is_guard(self.program, self.version, pc, height)
    }

    /// Called at each test, whose value has been popped. From 3.12, `case _ if guard` leaves no trace
    /// but its guard, so this is where such a first case shows, and where the one after it starts.
    pub(super) fn note_guard(&mut self, pc: Pc) -> Result<()> {
        if self.version < Version::V3_10 || self.floor > 0 {
            return Ok(());
        }
        let operands =
            self.stack.iter().rev().take(2).filter(|slot| slot.value.is_operand()).count();
        if operands == 1 && self.is_top(is_expression) && self.is_guard(pc, 1) {
            let subject = self.pop_expr()?;
            self.open_wildcard(Some(subject));
            self.push(Value::Subject)?;
        }
        if self.is_top(|top| matches!(top, Value::Subject)) {
            self.case_starts.extend(guards::failure(self.program, pc));
        }
        Ok(())
    }

    fn open_wildcard(&mut self, subject: Option<ExprRef<'a>>) {
        self.fill(Kind::Case { subject, pattern: &Pattern::Wildcard });
        self.open_next();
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
            self.case_starts.insert(case.failure);
            self.fork(1, case.failure)?;
        }
        self.fork(0, case.success)
    }
}
