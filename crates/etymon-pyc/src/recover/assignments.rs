//! Stores and pops: assignments of every shape, and the targets of `for`, `with` and `except`.

use super::blocks::{FrameKind, UNBALANCED};
use super::{Machine, Purpose, Slot, Value};
use crate::Version;
use crate::failure::{Failure, Result};
use crate::lower::{Op, Pc, Place};
use crate::order::NOWHERE;
use crate::structure::{Id, Kind};
use crate::syntax::{Collection, Definition, Expr, ExprRef, Stmt};
use crate::translation::listing::Shown;

const MALFORMED: Failure = Failure::Unexpected("assignment");

/// What the compiler stores at the start of each class body.
const CLASS_PROLOGUE: [&str; 4] =
    ["__module__", "__qualname__", "__firstlineno__", "__type_params__"];

/// The assignments that are part of the way through.
#[derive(Default)]
pub struct Assignments<'a> {
    /// Innermost last.
    unpackings: Vec<Unpacking<'a>>,
    /// For `a, b = c, d` compiled without a tuple: each value's serial, its target, and the value.
    parallel: Vec<(u32, ExprRef<'a>, ExprRef<'a>)>,
    /// How much of `CLASS_PROLOGUE` is past.
    prologue: usize,
    pub has_named_exception: bool,
}

struct Unpacking<'a> {
    source: Slot<'a>,
    count: usize,
    targets: Vec<ExprRef<'a>>,
}

impl<'a> Machine<'a, '_> {
    pub(super) fn store_name(&mut self, name: &'a str) -> Result<Pc> {
        let next = self.step.next;
        // Each `except*` clause ends by unbinding its name.
        if self.frame().kind == FrameKind::GroupHandler
            && self.exception_name() == Some(name)
            && matches!(self.program[next].op, Op::Delete(..))
        {
            self.pop()?;
            return Ok(self.program[next].next);
        }
        if self.is_compilers_own(name) {
            self.pop()?;
        } else {
            self.store(self.expr(Expr::Name(name)))?;
        }
        Ok(next)
    }

    fn is_compilers_own(&mut self, name: &str) -> bool {
        let (version, is_class) = (self.version, self.unit.purpose == Purpose::Class);
        match name {
            _ if !name.starts_with(['_', '.']) => false,
            ".type_params" | ".generic_base" => true,
            "__classcell__" => is_class && self.is_top(|top| matches!(top, Value::Copy)),
            "__classdict__" | "__classdictcell__" => is_class && version >= Version::V3_12,
            "__static_attributes__" => is_class && version >= Version::V3_13,
            "__conditional_annotations__" => version >= Version::V3_14,
            "__annotate__" | "__annotate_func__" => {
                self.is_top(|top| matches!(top, Value::Helper(_)))
            }
            _ if is_class && self.trail.len() == 1 => {
                let expected = CLASS_PROLOGUE.iter().enumerate().skip(self.assignments.prologue);
                let found = expected.into_iter().find(|&(index, it)| {
                    *it == name
                        && match index {
                            2 => version >= Version::V3_13,
                            3 => self.code.free_variables.contains(&".type_params"),
                            _ => true,
                        }
                });
                found.inspect(|(index, _)| self.assignments.prologue = index + 1).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn store_subscript(&mut self) -> Result<()> {
        if !self.store_annotation()? {
            let target = self.pop_subscript()?;
            self.store(target)?;
        }
        Ok(())
    }

    pub(super) fn store(&mut self, target: ExprRef<'a>) -> Result<()> {
        let slot = self.pop_slot()?;
        self.bind(slot, target)
    }

    pub(super) fn unpack(&mut self, before: u32, after: Option<u32>) -> Result<()> {
        let count = before as usize + after.map_or(0, |after| after as usize + 1);
        self.budget.spend(count)?;
        let source = self.pop_slot()?;
        if count == 0 {
            return self.bind(source, self.expr(Expr::Display(Collection::Tuple, &[])));
        }
        if self.floor > 0 && self.stack.len() == self.floor {
            return Err(Failure::PastJoin);
        }
        self.assignments.unpackings.push(Unpacking { source, count, targets: Vec::new() });
        (0..count).rev().try_for_each(|index| {
            self.push(Value::Unpacked { is_starred: after.is_some() && index == before as usize })
        })
    }

    /// `*Ts` as an annotation or a default is compiled as the one item of `Ts`.
    pub(super) fn only_item(&mut self) -> Result<ExprRef<'a>> {
        match self.assignments.unpackings.pop() {
            Some(Unpacking { source, count: 1, .. }) => {
                let source = self.make_expr(source.value)?;
                Ok(self.expr(Expr::Starred(source)))
            }
            _ => Err(MALFORMED),
        }
    }

    fn bind(&mut self, mut slot: Slot<'a>, mut target: ExprRef<'a>) -> Result<()> {
        while let Value::Unpacked { is_starred } = slot.value {
            let item = if is_starred { self.expr(Expr::Starred(target)) } else { target };
            self.assignments.unpackings.last_mut().ok_or(MALFORMED)?.targets.push(item);
            let Some(done) = self.assignments.unpackings.pop_if(|it| it.targets.len() == it.count)
            else {
                return Ok(());
            };
            slot = done.source;
            target = self.expr(Expr::Display(Collection::Tuple, self.slice(&done.targets)));
        }
        match slot.value {
            Value::Saved => {
                self.tracing(|trace| trace.show(Shown::Nothing));
                Ok(())
            }
            Value::Bound(node) => {
                self.tracing(|trace| trace.bind(node));
                self.bind_heading(node, target)
            }
            Value::Copy => {
                let (earlier, value) = match self.pop()? {
                    Value::Assigned(earlier, value) => (Some(earlier), value),
                    value => (None, self.make_expr(value)?),
                };
                self.push(Value::Assigned(self.append(earlier, target), value))
            }
            Value::Augmented(operator, value) => self.emit(Stmt::Augment(target, operator, value)),
            Value::Definition(definition) => {
                let Expr::Name(stored) = *target else { return Err(MALFORMED) };
                // A private name is stored mangled.
                let name = if stored.ends_with(definition.name) { definition.name } else { stored };
                self.emit(Stmt::Define(self.arena.alloc(Definition { name, ..*definition })))
            }
            _ if self.has_operand() || !self.assignments.parallel.is_empty() => {
                self.assign_in_parallel(slot, target)
            }
            Value::Assigned(earlier, value) => {
                self.emit(Stmt::Assign(self.items(Some(self.append(Some(earlier), target))), value))
            }
            value => {
                let value = self.make_expr(value)?;
                self.emit(Stmt::Assign(self.slice(&[target]), value))
            }
        }
    }

    /// The optimiser may have put the stores in another order. The values are still in the source's.
    fn assign_in_parallel(&mut self, slot: Slot<'a>, target: ExprRef<'a>) -> Result<()> {
        if self.floor > 0 {
            return Err(Failure::PastJoin);
        }
        let value = self.make_expr(slot.value)?;
        self.assignments.parallel.push((slot.serial, target, value));
        if self.has_operand() {
            return Ok(());
        }
        let mut parallel = std::mem::take(&mut self.assignments.parallel);
        parallel.sort_by_key(|(serial, ..)| *serial);
        let (targets, values): (Vec<_>, Vec<_>) =
            parallel.into_iter().map(|(_, target, value)| (target, value)).unzip();
        let tuple =
            |items: &[ExprRef<'a>]| self.expr(Expr::Display(Collection::Tuple, self.slice(items)));
        self.emit(Stmt::Assign(self.slice(&[tuple(&targets)]), tuple(&values)))
    }

    fn bind_heading(&mut self, node: Id, target: ExprRef<'a>) -> Result<()> {
        match (&mut self.graph[node].kind, target) {
            (Kind::For(iteration), _) => iteration.target = target,
            (Kind::With { item, .. }, _) => item.target = Some(target),
            (Kind::Catch(catch), &Expr::Name(name)) => {
                catch.name = Some(name);
                self.assignments.has_named_exception = self.version < Version::V3_11;
                let base = self.frame().base;
                self.stack.get_mut(base).ok_or(MALFORMED)?.value = Value::Handling(Some(name));
            }
            _ => return Err(MALFORMED),
        }
        Ok(())
    }

    pub(super) fn discard(&mut self) -> Result<Pc> {
        let slot = self.pop_slot()?;
        let is_assigned = match slot.value {
            Value::Iterator if self.frame().kind != FrameKind::Loop => return Err(UNBALANCED),
            Value::Iterator => {
                return Ok(if self.leave_frame()? { self.step.next } else { NOWHERE });
            }
            Value::Bound(node) => matches!(self.graph[node].kind, Kind::For(_)),
            Value::Unpacked { .. } | Value::Copy => true,
            value if !value.is_operand() => false,
            _ if self.has_operand() || !self.assignments.parallel.is_empty() => true,
            value => {
                let value = self.make_expr(value)?;
                self.emit(Stmt::Expr(value))?;
                false
            }
        };
        // From 3.13, a store that the next one overwrites becomes a pop.
        if is_assigned {
            let later =
                self.program.walk(self.step.next).take(256).find(|(_, step)| step.op != Op::Pop);
            let target = match (later.map(|(_, step)| step.op), self.assignments.parallel.last()) {
                // The stores of `a, a = b, c` are turned round, so the pop comes last.
                (_, Some(&(serial, earlier @ Expr::Name(_), _)))
                    if serial > slot.serial && !self.has_operand() =>
                {
                    earlier
                }
                (Some(Op::Store(_, name)), _) => self.expr(Expr::Name(name)),
                _ => return Err(MALFORMED),
            };
            if let Expr::Name(name) = target {
                self.tracing(|trace| trace.show(Shown::Step(Op::Store(Place::Local, name))));
            }
            self.bind(slot, target)?;
        }
        Ok(self.step.next)
    }
}
