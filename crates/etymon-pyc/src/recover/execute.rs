//! What each step does to the stack.

use super::{Machine, Purpose, Value};
use crate::failure::{Failure, Result};
use crate::lower::{Op, Pc, Place};
use crate::order::NOWHERE;
use crate::structure::{Kind, Node};
use crate::syntax::{Comparison, Expr, ExprRef, FALSE, NONE, Stmt, Unary, WithItem};
use crate::translation::listing::Shown;
use crate::{Constant, Version};

impl<'a> Machine<'a, '_> {
    /// Runs the step in hand. Returns the next step of this path, or `NOWHERE`.
    pub(super) fn execute(&mut self, pc: Pc) -> Result<Pc> {
        let op = self.step.op;
        match op {
            Op::Pop => return self.discard(),
            Op::Copy(1) | Op::IsSequence | Op::IsMapping | Op::MatchClass(_)
                if self.first_case(pc)? =>
            {
                return Ok(NOWHERE);
            }
            Op::Load(_, "__conditional_annotations__")
                if let Some(next) = self.conditional_annotation()? =>
            {
                return Ok(next);
            }
            Op::Store(_, name) => return self.store_name(name),
            Op::Append(1) if self.is_top(|top| matches!(top, Value::Hidden)) => {
                return self.regroup(pc);
            }
            Op::MakeFunction(attributes) => return self.make_function(attributes),
            Op::Import { module, is_lazy } => return self.import(module, is_lazy),
            Op::Return => return self.return_value().map(|()| NOWHERE),
            Op::Raise(count) => return self.raise(count).map(|()| NOWHERE),
            Op::Branch { keeps } => return self.branch(keeps, pc).map(|()| NOWHERE),
            Op::Next { is_async } => return self.next_item(is_async, pc).map(|()| NOWHERE),
            Op::Enter => return self.enter(),
            Op::Leave => return self.leave(),
            Op::LeaveHandler => return self.leave_handler(),
            Op::Reraise => return self.reraise(pc),
            Op::BeginFinally => return self.skip_shared_finally(pc),
            Op::Catches => return self.catch().map(|()| NOWHERE),
            Op::CatchesGroup => return self.catch_group().map(|()| NOWHERE),
            _ => self.operate(op)?,
        }
        Ok(self.step.next)
    }

    /// The steps that always go on to the next.
    fn operate(&mut self, op: Op<'a>) -> Result<()> {
        let expr = match op {
            Op::Constant(Constant::Code(code)) => return self.push(Value::Code(code)),
            Op::Constant(constant) => Expr::Constant(constant),
            Op::Load(Place::Local, name) if let Some(slot) = self.unit.argument(name) => {
                self.depth = slot.depth;
                return self.push(slot.value);
            }
            Op::Load(Place::Global, name @ "AssertionError") if self.starts_old_assertion() => {
                self.tracing(|trace| trace.show(Shown::Step(Op::Builtin(name))));
                return self.push(Value::Builtin(name));
            }
            Op::Load(_, name) => Expr::Name(name),
            // The target of an augmented assignment is read from copies, and written from the originals.
            Op::Attribute(_) | Op::Subscript | Op::Slice(_)
                if self.is_top(|top| matches!(top, Value::Copy)) =>
            {
                let count = match op {
                    Op::Slice(count) => count,
                    Op::Subscript => 2,
                    _ => 1,
                };
                return (1..count).try_for_each(|_| self.pop().map(drop));
            }
            Op::Attribute(name) => Expr::Attribute(self.pop_expr()?, name),
            Op::SuperAttribute { name, has_arguments } => {
                let parts = &*self.pop_exprs(3)?;
                let arguments = if has_arguments { &parts[1..] } else { &[] };
                Expr::Attribute(self.expr(Expr::Call(parts[0], arguments)), name)
            }
            Op::Subscript => *self.pop_subscript()?,
            Op::Slice(count) => match *self.pop_bounds(count)? {
                [start, stop] => Expr::Slice(start, stop, None),
                [start, stop, step] => Expr::Slice(start, stop, Some(step)),
                _ => return Err(Failure::Unexpected("slice")),
            },
            Op::Unary(operator) => Expr::Unary(operator, self.pop_expr()?),
            Op::Binary(operator) => {
                let right = self.pop_expr()?;
                let left = self.pop_expr()?;
                Expr::Binary(operator, self.left_operand(operator, left, right), right)
            }
            Op::Compare(comparison) => self.last_comparison(comparison)?,
            Op::Await => match self.pop()? {
                manager @ Value::Manager(_) => return self.push(manager),
                Value::Awaited(comprehension) => {
                    self.tracing(|trace| trace.show(Shown::Nothing));
                    *comprehension
                }
                value => Expr::Await(self.make_expr(value)?),
            },
            Op::Yield => match self.pop()? {
                // `(*items for ...)` yields the items of an inner loop with no target.
                Value::Bound(_) => Expr::Yield(NONE),
                value => Expr::Yield(self.make_expr(value)?),
            },
            Op::YieldFrom => Expr::YieldFrom(self.pop_expr()?),
            Op::Format { has_format } => self.format(has_format)?,
            Op::Join(count) => self.join(count)?,
            Op::Interpolation { conversion, has_format } => {
                self.interpolation(conversion, has_format)?
            }
            Op::Template => self.template()?,
            _ => return self.operate_on_values(op),
        };
        self.push_expr(expr)
    }

    /// The steps whose result is not a finished expression.
    fn operate_on_values(&mut self, op: Op<'a>) -> Result<()> {
        match op {
            Op::Nop | Op::Iterate => Ok(()),
            Op::Discard(count) => (0..count).try_for_each(|_| self.pop().map(drop)),
            Op::Copy(place) => {
                let value = self.slot(place)?.value;
                self.push(if value.is_operand() { Value::Copy } else { value })
            }
            Op::Swap(place @ 1..) => {
                let (low, top) = (self.reach(place as usize)?, self.stack.len() - 1);
                self.stack.swap(low, top);
                self.trace_swap(low);
                Ok(())
            }
            Op::Rotate(place @ 1..) => {
                let low = self.reach(place as usize)?;
                self.stack[low..].rotate_right(1);
                self.budget.spend(place as usize)
            }
            Op::Builtin(name) => self.push(Value::Builtin(name)),
            Op::Null => self.push(Value::Null),
            Op::Save(_) => self.push(Value::Saved),
            Op::BuildClass => self.push(Value::ClassBuilder(None)),
            Op::Link(comparison) => {
                let links = self.comparison(comparison)?;
                self.push(Value::Link(self.expr(links), self.step.other))
            }
            Op::InPlace(operator) => {
                let right = self.pop_expr()?;
                self.pop()?;
                self.push(Value::Augmented(operator, right))
            }
            Op::Convert(conversion) => {
                let value = self.pop_expr()?;
                self.push(Value::Converted(value, conversion))
            }
            Op::Manage { is_async } => {
                let manager = self.pop_expr()?;
                self.push(Value::Manager(WithItem { is_async, manager, target: None }))
            }
            Op::StoreAttribute(name) => {
                let object = self.pop_expr()?;
                self.store(self.expr(Expr::Attribute(object, name)))
            }
            Op::StoreSubscript => self.store_subscript(),
            Op::Unpack { before, after } => self.unpack(before, after),
            Op::Delete(_, name) => self.emit(Stmt::Delete(self.expr(Expr::Name(name)))),
            Op::DeleteAttribute(name) => {
                let object = self.pop_expr()?;
                self.emit(Stmt::Delete(self.expr(Expr::Attribute(object, name))))
            }
            Op::DeleteSubscript => {
                let target = self.pop_subscript()?;
                self.emit(Stmt::Delete(target))
            }
            Op::Build(collection, count) => self.build(collection, count),
            Op::BuildKeyed(count) => self.build_keyed(count),
            Op::Concatenate { collection, count, is_for_call } => {
                let whole = self.concatenate(collection, count)?;
                self.push(if is_for_call { Value::Expr(whole) } else { Value::Sealed(whole) })
            }
            Op::Append(_) | Op::AppendPair(_) | Op::Extend(_) | Op::Update(_) => {
                self.add_to_display(op)
            }
            Op::ToTuple => self.list_to_tuple(),
            Op::Call { count, has_keywords } => self.call(count as usize, has_keywords),
            Op::CallUnpacked { has_keywords } => self.call_unpacked(has_keywords),
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic),
            Op::SetupAnnotations => Ok(()),
            _ => Err(Failure::Unexpected("order of instructions")),
        }
    }

    pub(super) fn pop_subscript(&mut self) -> Result<ExprRef<'a>> {
        let index = self.pop_expr()?;
        let object = self.pop_expr()?;
        Ok(self.expr(Expr::Subscript(object, index)))
    }

    fn comparison(&mut self, comparison: Comparison) -> Result<Expr<'a>> {
        let right = self.pop_expr()?;
        Ok(match self.pop()? {
            Value::Link(links, _) => Expr::Chain(comparison, links, right),
            left => Expr::Compare(comparison, self.make_expr(left)?, right),
        })
    }

    /// `is None` and `is not None` share their jumps. At the end of a chain, the one that was written
    /// is the one that fails to the same place as the links before it.
    fn last_comparison(&mut self, comparison: Comparison) -> Result<Expr<'a>> {
        let test = &self.program[self.step.next];
        if let [.., left, _] = self.stack[..]
            && let Value::Link(_, failure) = left.value
            && let (Op::Branch { .. }, Some(opposite)) = (test.op, comparison.opposite())
            && self.program.same_ending(test.next, failure)
            && !self.program.same_ending(test.other, failure)
        {
            let chain = self.comparison(opposite)?;
            return Ok(Expr::Unary(Unary::Not, self.expr(chain)));
        }
        self.comparison(comparison)
    }

    /// In 3.8, `assert` loads its exception as a global. In a function, so does `raise`, and only the
    /// line tells them apart.
    fn starts_old_assertion(&self) -> bool {
        let follows_test = match self.trail[..] {
            [.., before, _] => {
                matches!(self.graph[before.node], Node { kind: Kind::Branch(_), line, .. } if line >= self.step.line)
            }
            _ => false,
        };
        self.version == Version::V3_8
            && !self.has_operand()
            && (follows_test || self.unit.purpose != Purpose::Function)
    }

    fn return_value(&mut self) -> Result<()> {
        let slot = self.pop_slot()?;
        let value = match (self.unit.purpose, slot.value) {
            (Purpose::Class | Purpose::Annotations, _) => NONE,
            (Purpose::Generic, _) => {
                self.result = Some(slot);
                NONE
            }
            _ => self.take_expr(slot)?,
        };
        self.emit(Stmt::Return((!value.is_none()).then_some(value)))
    }

    fn raise(&mut self, count: u32) -> Result<()> {
        let statement = match (count, self.top()) {
            (0, _) => Stmt::Raise { exception: None, cause: None },
            (1, Some(Value::Builtin("AssertionError"))) => {
                self.pop().map(|_| Stmt::Assert(FALSE, None))?
            }
            (1, Some(Value::Assertion(message))) => {
                self.pop().map(|_| Stmt::Assert(FALSE, Some(message)))?
            }
            (1, _) => Stmt::Raise { exception: Some(self.pop_expr()?), cause: None },
            _ => {
                let cause = Some(self.pop_expr()?);
                Stmt::Raise { exception: Some(self.pop_expr()?), cause }
            }
        };
        self.emit(statement)
    }
}
