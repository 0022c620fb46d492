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
use crate::syntax::ExprRef;

mod holes;
mod reader;

use reader::{Case, Reader};

impl<'a> Machine<'a, '_> {
    /// Reads a `match` statement's first case, if one starts at this step, and says whether it did.
    pub(super) fn first_case(&mut self, pc: Pc) -> Result<bool> {
        let is_assignment =
            matches!(self.program[self.step.next].op, Op::Store(..) | Op::Attribute(_));
        if self.version < Version::V3_10 || (self.step.op == Op::Copy(1) && is_assignment) {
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
        let Some(case) = self.read_case(pc, &loaded).filter(|case| case.failure != NOWHERE) else {
            return Ok(false);
        };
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

    fn read_case(&mut self, pc: Pc, loaded: &[ExprRef<'a>]) -> Option<Case<'a>> {
        let mut read = |is_last| {
            Reader::new(self.arena, self.program, self.version, &mut self.budget)
                .case(pc, loaded, is_last)
        };
        read(true).or_else(|| read(false))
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
