//! Entering and leaving `with` and `try`.
//!
//! The compiler spells out the tidying up on every way out of a block. Here all of that is skipped,
//! and what remains is an edge from one scope to another.

use etymon_core::limits::python::BLOCK_DEPTH;

use super::{Machine, Value};
use crate::Version;
use crate::failure::{Failure, Result};
use crate::lower::{Op, Pc};
use crate::order::NOWHERE;
use crate::structure::{Id, Kind, Scope};
use crate::syntax::{Boolean, Expr, Stmt, TRUE, WithItem};

/// The longest run of tidying up that is skipped by looking for its last step.
const TIDYING_LENGTH: usize = 32;

pub const UNBALANCED: Failure = Failure::Unexpected("way out of a block");

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub kind: FrameKind<'a>,
    pub outer: Scope,
    /// The height of the stack outside it.
    pub base: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FrameKind<'a> {
    Whole,
    Loop,
    With,
    Try,
    /// The body of a `try` with a `finally`: the start of that, and a path through it to its end.
    Guarded(Pc, Option<&'a [Pc]>),
    Handler,
    GroupHandler,
}

impl Frame<'_> {
    pub const WHOLE: Self = Self { kind: FrameKind::Whole, outer: 0, base: 0 };
}

impl<'a> Machine<'a, '_> {
    pub(super) fn frame(&self) -> Frame<'a> {
        self.frames[self.scope as usize]
    }

    /// A new scope inside the present one.
    pub(super) fn add_frame(&mut self, kind: FrameKind<'a>) -> Result<Scope> {
        if self.graph.scope_depth(self.scope) >= BLOCK_DEPTH {
            return Err(Failure::TooDeep);
        }
        self.frames.push(Frame { kind, outer: self.scope, base: self.stack.len() });
        Ok(self.graph.add_scope(self.scope))
    }

    /// Moves to the scope outside. A value that is carried out can only be about to be returned, so
    /// then this writes the `return` inside, and says that the path has ended.
    pub(super) fn leave_frame(&mut self) -> Result<bool> {
        let Frame { base, outer, .. } = self.frame();
        let carried = self.stack.iter().rfind(|slot| slot.value.is_operand()).copied();
        if let Some(slot) = carried {
            let mut value = self.make_expr(slot.value)?;
            // A literal would be loaded outside, so this one was folded from something longer.
            if value.is_literal(self.version) {
                value = self.expr(Expr::Boolean(Boolean::And, TRUE, value));
            }
            self.tracing(|trace| trace.name(value, slot));
            self.stack.clear();
            // The tidying up has the line of the block, which says nothing of this statement.
            (self.depth, self.step.line) = (slot.depth, self.line);
            return self.emit(Stmt::Return(Some(value))).map(|()| false);
        }
        self.stack.truncate(base);
        self.scope = outer;
        Ok(true)
    }

    /// The first step from `pc` on that passes the test.
    fn find(&self, pc: Pc, test: impl Fn(Op) -> bool) -> Result<Pc> {
        let found = self.program.walk(pc).take(TIDYING_LENGTH).find(|(_, step)| test(step.op));
        found.map(|(pc, _)| pc).ok_or(UNBALANCED)
    }

    pub(super) fn skip_past(&self, pc: Pc, test: impl Fn(Op) -> bool) -> Result<Pc> {
        self.find(pc, test).map(|last| self.program[last].next)
    }

    pub(super) fn enter(&mut self) -> Result<Pc> {
        // Before 3.11, `except ... as name` has a block of its own, to unbind the name.
        let is_unbinding = std::mem::take(&mut self.assignments.has_named_exception);
        match self.top() {
            Some(Value::Manager(item)) => self.enter_with(item)?,
            _ if is_unbinding && self.version > Version::V3_8 => return Ok(self.step.next),
            _ => self.enter_try(is_unbinding)?,
        }
        Ok(NOWHERE)
    }

    fn enter_with(&mut self, item: WithItem<'a>) -> Result<()> {
        self.pop()?;
        let body = self.add_frame(FrameKind::With)?;
        let node = self.fill(Kind::With { item, body });
        let after = self.after_suppressing(self.step.other)?;
        self.graph.link(node, 1, after);
        self.scope = body;
        for _ in 0..if self.version >= Version::V3_14 { 2 } else { 1 } {
            self.push(Value::Hidden)?;
        }
        self.push(Value::Bound(node))?;
        self.fork(0, self.step.next)
    }

    /// Where the handler of a `with` goes on if `__exit__` returns true.
    fn after_suppressing(&mut self, handler: Pc) -> Result<Id> {
        let end = self.find(handler, |op| matches!(op, Op::LeaveHandler | Op::Reraise))?;
        let pops = match self.version {
            Version::V3_8 => return self.landing(end),
            Version::V3_9 | Version::V3_10 => 1,
            version if version < Version::V3_14 => 2,
            _ => 3,
        };
        self.label(
            (0..pops)
                .try_fold(self.program[end].next, |pc, _| self.skip_past(pc, |op| op == Op::Pop))?,
        )
    }

    pub(super) fn leave(&mut self) -> Result<Pc> {
        let (kind, next) = (self.frame().kind, self.step.next);
        match kind {
            FrameKind::Handler => return Ok(next),
            FrameKind::With | FrameKind::Try | FrameKind::Guarded(..) => {}
            _ => return Err(UNBALANCED),
        }
        if !self.leave_frame()? {
            return Ok(NOWHERE);
        }
        match kind {
            FrameKind::With if self.version == Version::V3_8 => {
                let last = self.find(next, |op| matches!(op, Op::Reraise | Op::LeaveHandler))?;
                if self.program[last].op == Op::Reraise {
                    self.land(last)
                } else {
                    self.go_to(self.program[last].next)
                }
            }
            FrameKind::With => self.go_to(self.skip_past(next, |op| op == Op::Pop)?),
            FrameKind::Guarded(handler, path) if self.version > Version::V3_8 => {
                self.skip_copied_finally(handler, path)
            }
            _ => Ok(next),
        }
    }
}
