//! `except`, `except*` and `finally`.

use std::collections::VecDeque;
use std::mem::discriminant;

use rustc_hash::FxHashMap;

use super::blocks::{FrameKind, UNBALANCED};
use super::{Machine, Value};
use crate::failure::{Failure, Result};
use crate::lower::{Op, Pc};
use crate::order::NOWHERE;
use crate::structure::{Id, Kind};
use crate::syntax::{Catch, Comparison};
use crate::{Constant, Version};

/// The most steps that the class of the first `except` clause is taken to have.
const CLASS_LENGTH: usize = 2000;

const MALFORMED: Failure = Failure::Unexpected("exception handler");

#[derive(Clone, Copy, PartialEq)]
enum Handler {
    Except,
    ExceptStar,
    Finally,
}

impl<'a> Machine<'a, '_> {
    /// What kind of handler starts at `pc`, and the first step of its clauses or block.
    fn classify(&self, pc: Pc) -> Result<(Handler, Pc)> {
        let (_, first) = self.program.walk(pc).next().ok_or(MALFORMED)?;
        if self.version < Version::V3_11 {
            let is_except = matches!(first.op, Op::Pop | Op::Copy(1));
            return Ok((if is_except { Handler::Except } else { Handler::Finally }, pc));
        }
        let mut steps = self.program.walk(first.next).take(CLASS_LENGTH);
        Ok(
            match steps
                .find(|(_, step)| matches!(step.op, Op::Pop | Op::Catches | Op::CatchesGroup))
            {
                Some((_, step)) if step.op == Op::CatchesGroup => {
                    let after_list = self.skip_past(pc, |op| matches!(op, Op::Build(..)))?;
                    (Handler::ExceptStar, self.program[after_list].next)
                }
                Some((at, step)) if step.op == Op::Catches || at == first.next => {
                    (Handler::Except, first.next)
                }
                _ => (Handler::Finally, first.next),
            },
        )
    }

    pub(super) fn enter_try(&mut self, is_unbinding: bool) -> Result<()> {
        // In 3.8, a `finally` that jumps has a slot kept for the value that the body might return.
        if let Some(slot) = self
            .stack
            .last_mut()
            .filter(|slot| matches!(slot.value, Value::Expr(it) if it.is_none()))
        {
            slot.value = Value::Hidden;
        }
        if self.has_operand() {
            return Err(MALFORMED);
        }
        let (handler, start) = self.classify(self.step.other)?;
        let kind = match handler {
            Handler::Finally => FrameKind::Guarded(start, self.path_through_finally(start)?),
            _ => FrameKind::Try,
        };
        // In 3.8, a clause with `as` is all inside a `finally` that unbinds the name.
        if let (true, FrameKind::Guarded(_, Some(&[.., end]))) = (is_unbinding, kind) {
            self.stand_in(end, Kind::ClauseEnd, self.program[end].next)?;
        }
        let body = self.add_frame(kind)?;
        let handlers = self.add_frame(if handler == Handler::ExceptStar {
            FrameKind::GroupHandler
        } else {
            FrameKind::Handler
        })?;
        self.fill(Kind::Try { body, is_finally: handler == Handler::Finally });
        self.scope = body;
        self.fork(0, self.step.next)?;
        self.scope = handlers;
        self.push(Value::Handling(None))?;
        for _ in 0..if self.version < Version::V3_11 { 5 } else { 1 } {
            self.push(Value::Hidden)?;
        }
        self.fork(1, start)
    }

    /// The steps from the start of a `finally` block to its `Reraise`, if any path gets there.
    fn path_through_finally(&mut self, start: Pc) -> Result<Option<&'a [Pc]>> {
        let mut came_from = FxHashMap::from_iter([(start, NOWHERE)]);
        // Each step comes with the number of inner handlers that it is in.
        let mut queue = VecDeque::from([(start, 0u32)]);
        while let Some((pc, inside)) = queue.pop_front() {
            self.budget.spend(1)?;
            let step = &self.program[pc];
            let (next, other) = match (step.op, inside) {
                (Op::Reraise, 0) => {
                    let back = std::iter::successors(Some(pc), |pc| {
                        Some(came_from[pc]).filter(|&pc| pc != NOWHERE)
                    });
                    let path = self.arena.alloc_slice_copy(&back.collect::<Vec<_>>());
                    path.reverse();
                    return Ok(Some(path));
                }
                (Op::LeaveHandler, 0) => continue,
                (Op::Reraise | Op::LeaveHandler, _) => (inside - 1, None),
                (Op::BeginFinally, _) => (inside + 1, None),
                (Op::Enter, _) => (inside, Some(inside + 1)),
                (Op::Link(_), _) => (inside, None),
                _ => (inside, Some(inside)),
            };
            for (target, inside) in [(step.next, Some(next)), (step.other, other)] {
                if let Some(inside) =
                    inside.filter(|_| target != NOWHERE && !came_from.contains_key(&target))
                {
                    came_from.insert(target, pc);
                    queue.push_back((target, inside));
                }
            }
        }
        Ok(None)
    }

    /// From 3.9, each way out of the body runs its own copy of the `finally` block. Taking the same
    /// path through the copy as through the handler leads to what follows it.
    pub(super) fn skip_copied_finally(&mut self, handler: Pc, path: Option<&[Pc]>) -> Result<Pc> {
        let Some(path) = path else { return self.never_returns(handler) };
        self.budget.spend(path.len())?;
        let mut pc = self.step.next;
        for &[from, to] in path.array_windows() {
            let (original, copy) =
                (&self.program[from], self.program.walk(pc).next().ok_or(UNBALANCED)?.1);
            if discriminant(&original.op) != discriminant(&copy.op) {
                return Err(Failure::Unexpected("copy of a `finally` block"));
            }
            pc = if original.next == to { copy.next } else { copy.other };
        }
        self.go_to(pc)
    }

    /// In 3.8, the body falls into the handler, and goes on from its end.
    pub(super) fn skip_shared_finally(&mut self, pc: Pc) -> Result<Pc> {
        match self.path_through_finally(self.step.next)? {
            Some(&[.., end]) => self.land(end),
            _ => self.never_returns(pc),
        }
    }

    fn never_returns(&mut self, finally: Pc) -> Result<Pc> {
        self.stand_in(finally, Kind::Unreachable, NOWHERE).map(|node| self.go_to_node(node))
    }

    /// What follows 3.8's `Reraise`, which also ends a block that had no exception.
    pub(super) fn landing(&mut self, reraise: Pc) -> Result<Id> {
        self.stand_in(reraise, Kind::Landing, self.program[reraise].next)
    }

    pub(super) fn land(&mut self, reraise: Pc) -> Result<Pc> {
        self.landing(reraise).map(|node| self.go_to_node(node))
    }

    pub(super) fn reraise(&mut self, pc: Pc) -> Result<Pc> {
        if self.frame().kind != FrameKind::Handler {
            return Err(MALFORMED);
        }
        self.fill(Kind::Reraise);
        if self.step.next == NOWHERE {
            return Ok(NOWHERE);
        }
        let (handler, frame) = (self.scope, self.frame());
        self.stack.truncate(frame.base);
        self.scope = frame.outer;
        // The scope before a handler's is its body's.
        match self.frames[handler as usize - 1].kind {
            FrameKind::Guarded(..) => self.land(pc),
            _ => self.go_to(self.step.next),
        }
    }

    pub(super) fn leave_handler(&mut self) -> Result<Pc> {
        if self.frame().kind != FrameKind::Handler {
            return Err(UNBALANCED);
        }
        let is_named = self.exception_name().is_some();
        if !self.leave_frame()? {
            return Ok(NOWHERE);
        }
        match self.program.peek(self.step.next) {
            ([Op::Constant(Constant::None), Op::Store(..), Op::Delete(..)], after)
                if is_named && self.version > Version::V3_8 =>
            {
                Ok(after)
            }
            _ => Ok(self.step.next),
        }
    }

    /// The name after `as`, in the clause being read.
    pub(super) fn exception_name(&self) -> Option<&'a str> {
        match self.stack.get(self.frame().base)?.value {
            Value::Handling(name) => name,
            _ => None,
        }
    }

    pub(super) fn catch(&mut self) -> Result<()> {
        let class = Some(self.pop_expr()?);
        let is_old = self.version < Version::V3_11;
        if is_old {
            self.pop()?;
        }
        let test = self.program[self.step.next];
        if !matches!(test.op, Op::Branch { .. }) {
            return Err(MALFORMED);
        }
        let node = self.fill(Kind::Catch(Catch { is_star: false, class, name: None }));
        self.fork(1, test.other)?;
        self.slot(if is_old { 2 } else { 1 })?.value = Value::Bound(node);
        self.fork(0, test.next)
    }

    pub(super) fn catch_group(&mut self) -> Result<()> {
        let class = Some(self.pop_expr()?);
        let ([Op::Copy(1), Op::Constant(_), Op::Compare(Comparison::Is)], test) =
            self.program.peek(self.step.next)
        else {
            return Err(MALFORMED);
        };
        let node = self.fill(Kind::Catch(Catch { is_star: true, class, name: None }));
        self.fork(1, self.skip_past(test, |op| op == Op::Pop)?)?;
        self.push(Value::Bound(node))?;
        self.fork(0, self.program[test].other)
    }

    /// After the last `except*` clause.
    pub(super) fn regroup(&mut self, pc: Pc) -> Result<Pc> {
        let frame = self.frame();
        if frame.kind != FrameKind::GroupHandler {
            return Err(MALFORMED);
        }
        let end = self.stand_in(self.step.next, Kind::ClauseEnd, NOWHERE)?;
        self.go_to_node(end);
        self.stack.truncate(frame.base);
        (self.scope, self.node) = (frame.outer, end);
        self.go_to(self.skip_past(pc, |op| op == Op::LeaveHandler)?)
    }
}
