//! What the stack holds while a function is being read: expressions, and the pieces of statements.

use super::{Machine, Trace};
use crate::Code;
use crate::failure::{Failure, Result};
use crate::lower::Pc;
use crate::structure::Id;
use crate::syntax::{Binary, Collection, Definition, Expr, ExprRef, WithItem};
use etymon_core::limits::python::EXPRESSION_DEPTH;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Expr(ExprRef<'a>),
    /// A display that may still grow.
    Display(Collection, Option<&'a Item<'a>>),
    /// 3.8: a display that the source spelled out, so that a call must not take it apart.
    Sealed(ExprRef<'a>),
    /// The start of a chained comparison, and where failing leads.
    Link(ExprRef<'a>, Pc),
    /// A second copy of an expression, or a part of one.
    Copy,
    /// The targets that a value has been assigned to so far, and the value.
    Assigned(&'a Item<'a>, ExprRef<'a>),
    /// The operator and right side of an augmented assignment.
    Augmented(Binary, ExprRef<'a>),
    /// The item of a loop, the result of `__enter__` or an exception, to be bound at this node.
    Bound(Id),
    /// One of the values of the innermost unpacking.
    Unpacked {
        is_starred: bool,
    },
    Converted(ExprRef<'a>, char),
    /// The slot beside a function that is not a method.
    Null,
    Builtin(&'a str),
    /// The exception of a failed `assert`, with its message.
    Assertion(ExprRef<'a>),
    Code(&'a Code<'a>),
    /// A function of the compiler's own, which is read where it is used.
    Helper(&'a Code<'a>),
    /// The result of an asynchronous comprehension, which the compiler awaits.
    Awaited(ExprRef<'a>),
    Definition(&'a Definition<'a>),
    /// `__build_class__`, with the body once that has been loaded.
    ClassBuilder(Option<&'a Definition<'a>>),
    Manager(WithItem<'a>),

    // The rest stay on the stack across statements.
    /// Whatever the compiler keeps there for itself.
    Hidden,
    Iterator,
    /// The exception that was being handled before, and the name that the new one is bound to.
    Handling(Option<&'a str>),
    /// The subject of a `match`.
    Subject,
    /// A variable that an inlined comprehension will restore.
    Saved,
    /// The collection that a comprehension builds.
    Accumulator,
}

/// A list that shares its start with older versions of itself. The newest item comes first.
pub struct Item<'a> {
    pub expr: ExprRef<'a>,
    pub previous: Option<&'a Item<'a>>,
    pub count: usize,
    /// Whether it and all before it are literals that were loaded one at a time.
    pub is_unfolded: bool,
}

impl<'a> Item<'a> {
    pub fn after(previous: Option<&'a Self>, expr: ExprRef<'a>) -> Self {
        Self {
            expr,
            previous,
            count: previous.map_or(0, |item| item.count) + 1,
            is_unfolded: false,
        }
    }
}

impl Value<'_> {
    /// Whether it belongs to an unfinished statement.
    pub fn is_operand(&self) -> bool {
        !matches!(
            self,
            Self::Hidden
                | Self::Iterator
                | Self::Handling(_)
                | Self::Subject
                | Self::Saved
                | Self::Accumulator
        )
    }
}

#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub value: Value<'a>,
    /// A bound on how deep the value nests.
    pub depth: u32,
    /// Grows with each value pushed, so it gives the order of evaluation.
    pub serial: u32,
}

const UNDERFLOW: Failure = Failure::Unexpected("use of the stack");

impl<'a> Machine<'a, '_> {
    pub(super) fn expr(&self, expr: Expr<'a>) -> ExprRef<'a> {
        self.arena.alloc(expr)
    }

    pub(super) fn slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    pub(super) fn push(&mut self, value: Value<'a>) -> Result<()> {
        if self.depth >= EXPRESSION_DEPTH {
            return Err(Failure::TooDeep);
        }
        self.serial += 1;
        self.tracing(Trace::push);
        self.line = self.step.line;
        let depth = if value.is_operand() { self.depth + 1 } else { 0 };
        self.stack.push(Slot { value, depth, serial: self.serial });
        Ok(())
    }

    pub(super) fn push_expr(&mut self, expr: Expr<'a>) -> Result<()> {
        self.push(Value::Expr(self.expr(expr)))
    }

    /// The index of the lowest of the top `count` slots, which the step in hand is about to use.
    pub(super) fn reach(&self, count: usize) -> Result<usize> {
        match self.stack.len().checked_sub(count) {
            Some(index) if index >= self.floor => Ok(index),
            Some(_) => Err(Failure::PastJoin),
            None => Err(UNDERFLOW),
        }
    }

    /// The slot `place` deep, where the top is 1.
    pub(super) fn slot(&mut self, place: u32) -> Result<&mut Slot<'a>> {
        let index = self.reach(place as usize)?;
        self.stack.get_mut(index).ok_or(UNDERFLOW)
    }

    pub(super) fn top(&self) -> Option<Value<'a>> {
        self.stack.last().map(|slot| slot.value)
    }

    pub(super) fn has_operand(&self) -> bool {
        let mut values = self.stack.iter().rev().map(|slot| &slot.value);
        values.find(|value| !matches!(value, Value::Saved)).is_some_and(Value::is_operand)
    }

    pub(super) fn pop_slot(&mut self) -> Result<Slot<'a>> {
        self.reach(1)?;
        let slot = self.stack.pop().ok_or(UNDERFLOW)?;
        self.depth = self.depth.max(slot.depth);
        self.tracing(|trace| trace.pop(slot));
        Ok(slot)
    }

    pub(super) fn pop(&mut self) -> Result<Value<'a>> {
        self.pop_slot().map(|slot| slot.value)
    }

    pub(super) fn pop_expr(&mut self) -> Result<ExprRef<'a>> {
        let slot = self.pop_slot()?;
        self.take_expr(slot)
    }

    /// The expression in a slot that has left the stack.
    pub(super) fn take_expr(&mut self, slot: Slot<'a>) -> Result<ExprRef<'a>> {
        let expr = self.make_expr(slot.value)?;
        self.tracing(|trace| trace.name(expr, slot));
        Ok(expr)
    }

    /// The top `count` expressions, lowest first.
    pub(super) fn pop_exprs(&mut self, count: usize) -> Result<&'a mut [ExprRef<'a>]> {
        self.reach(count)?;
        let exprs = self.arena.alloc_slice_fill_copy(count, crate::syntax::NONE);
        for expr in exprs.iter_mut().rev() {
            *expr = self.pop_expr()?;
        }
        Ok(exprs)
    }

    pub(super) fn make_expr(&mut self, value: Value<'a>) -> Result<ExprRef<'a>> {
        match value {
            Value::Expr(expr) | Value::Sealed(expr) => Ok(expr),
            Value::Display(collection, last) => Ok(self.finish_display(collection, last)),
            Value::Unpacked { .. } => self.only_item(),
            // In 3.8, what looked like the start of an `assert` may be any other use of the name.
            Value::Builtin(name) => Ok(self.expr(Expr::Name(name))),
            Value::Assertion(message) => {
                Ok(self.expr(Expr::Call(&Expr::Name("AssertionError"), self.slice(&[message]))))
            }
            Value::Assigned(last, value) => {
                self.items(Some(last)).iter().try_fold(value, |value, target| match target {
                    Expr::Name(name) => Ok(self.expr(Expr::Named(name, value))),
                    _ => Err(Failure::Unexpected("assignment inside an expression")),
                })
            }
            _ => Err(Failure::Unexpected("operands")),
        }
    }

    pub(super) fn append(&self, previous: Option<&'a Item<'a>>, expr: ExprRef<'a>) -> &'a Item<'a> {
        self.arena.alloc(Item::after(previous, expr))
    }

    /// Oldest first.
    pub(super) fn items(&self, last: Option<&'a Item<'a>>) -> &'a [ExprRef<'a>] {
        let exprs = self
            .arena
            .alloc_slice_fill_copy(last.map_or(0, |item| item.count), crate::syntax::NONE);
        for item in std::iter::successors(last, |item| item.previous) {
            exprs[item.count - 1] = item.expr;
        }
        exprs
    }
}
