//! Runs the steps of one pattern. Anything that no pattern compiles to gives `None`.

use bumpalo::Bump;

use super::holes::{HoleId, Holes, Shape};
use crate::failure::Budget;
use crate::lower::{Op, Pc, Program, Step};
use crate::order::NOWHERE;
use crate::syntax::{Binary, Collection, Comparison, Expr, ExprRef, Pattern};
use crate::{Constant, Version};

pub struct Case<'a> {
    pub pattern: &'a Pattern<'a>,
    /// The guard, or else the body.
    pub success: Pc,
    /// `NOWHERE` if the pattern matches anything.
    pub failure: Pc,
    /// The last case uses up the subject. The others leave it on the stack.
    pub is_last: bool,
}

#[derive(Clone, Copy)]
enum Value<'a> {
    Hole(HoleId),
    Expr(ExprRef<'a>),
    /// The result of a test, and which result means that the pattern still matches.
    Outcome(bool),
    Length(HoleId),
    /// The length, less this much.
    FromEnd(i64),
    /// The tuple of a mapping's values or an object's attributes.
    Parts(HoleId),
    Other,
}

pub struct Reader<'a, 'r> {
    arena: &'a Bump,
    program: &'r Program<'a>,
    version: Version,
    budget: &'r mut Budget,
    holes: Holes<'a>,
    stack: Vec<Value<'a>>,
    /// Where the latest test fails to, and the height of the stack there.
    failure: Option<(Pc, usize)>,
    /// For each hole that is being matched by a copy: the stack and `failure` before the copy.
    copies: Vec<(HoleId, Vec<Value<'a>>, Option<(Pc, usize)>)>,
}

impl<'a, 'r> Reader<'a, 'r> {
    pub fn new(
        arena: &'a Bump,
        program: &'r Program<'a>,
        version: Version,
        budget: &'r mut Budget,
    ) -> Self {
        Self {
            arena,
            program,
            version,
            budget,
            holes: Holes::default(),
            stack: Vec::new(),
            failure: None,
            copies: Vec::new(),
        }
    }

    /// `loaded` is what lies on top of the subject already.
    pub fn case(mut self, mut pc: Pc, loaded: &[ExprRef<'a>], is_last: bool) -> Option<Case<'a>> {
        if !is_last {
            let ([Op::Copy(1)], after) = self.program.peek(pc) else { return None };
            self.stack.push(Value::Other);
            pc = after;
        }
        let (base, root) = (self.stack.len(), self.holes.add(None)?);
        self.stack.push(Value::Hole(root));
        self.stack.extend(loaded.iter().map(|&expr| Value::Expr(expr)));
        while self.stack.len() > base {
            pc = self.step(pc)?;
        }
        let failure = self.failure.or_else(|| self.copies.iter().rev().find_map(|copy| copy.2));
        let failure = failure.map_or(Some(NOWHERE), |failure| self.unwind(failure, base))?;
        let pattern = self.arena.alloc(self.holes.pattern(self.arena, root)?);
        (self.stack.len() == base).then_some(Case { pattern, success: pc, failure, is_last })
    }

    /// Follows a failed test through its pops, down to a height.
    fn unwind(&self, (pc, height): (Pc, usize), wanted: usize) -> Option<Pc> {
        (0..height.checked_sub(wanted)?).try_fold(pc, |pc, _| match self.program.peek(pc) {
            ([Op::Pop], after) => Some(after),
            _ => None,
        })
    }

    fn pop_expr(&mut self) -> Option<ExprRef<'a>> {
        if let Value::Expr(expr) = self.stack.pop()? { Some(expr) } else { None }
    }

    fn pop_hole(&mut self) -> Option<HoleId> {
        self.hole(1).inspect(|_| _ = self.stack.pop())
    }

    fn hole(&self, place: usize) -> Option<HoleId> {
        if let Value::Hole(hole) = self.stack[self.stack.len().checked_sub(place)?] {
            Some(hole)
        } else {
            None
        }
    }

    fn shape(&mut self, hole: HoleId) -> &mut Shape<'a> {
        &mut self.holes.0[hole].shape
    }

    /// Runs one step, and returns the next.
    fn step(&mut self, pc: Pc) -> Option<Pc> {
        self.budget.spend(self.program.walk(pc).next()?.1.op.size()).ok()?;
        let Step { op, next, other, .. } = self.program[pc];
        match op {
            Op::Branch { keeps: None } => {
                let Value::Outcome(matches) = self.stack.pop()? else { return None };
                let (success, failure) = if matches { (next, other) } else { (other, next) };
                self.failure = Some((failure, self.stack.len()));
                return Some(success);
            }
            Op::Pop => {
                if let Value::Hole(hole) = self.stack.pop()?
                    && let Shape::Copied(_) = self.shape(hole)
                {
                    self.other_choices(hole, next)?;
                }
            }
            Op::Store(_, name) => {
                let hole = self.pop_hole()?;
                self.holes.0[hole].name = Some(name);
            }
            Op::Swap(place @ 1..) => {
                let height = self.stack.len();
                self.stack.swap(height.checked_sub(place as usize)?, height - 1);
            }
            Op::Rotate(place @ 1..) => {
                let low = self.stack.len().checked_sub(place as usize)?;
                self.stack[low..].rotate_right(1);
            }
            Op::Unpack { before, after } => {
                self.unpack(before as usize, after.map(|after| after as usize))?
            }
            Op::Update(_) => {
                let (mapping, rest) = (self.pop_hole()?, self.hole(2)?);
                self.set_rest(mapping, rest)?;
            }
            Op::DeleteSubscript => self.stack.truncate(self.stack.len().checked_sub(2)?),
            _ => {
                let value = self.result(op)?;
                self.stack.push(value);
                // In 3.10 these also say whether they matched.
                if self.version == Version::V3_10 && matches!(op, Op::MatchKeys | Op::MatchClass(_))
                {
                    self.stack.push(Value::Outcome(true));
                }
            }
        }
        Some(next)
    }

    /// For the steps that push one value.
    fn result(&mut self, op: Op<'a>) -> Option<Value<'a>> {
        let arena = self.arena;
        Some(match op {
            Op::Constant(constant) => Value::Expr(arena.alloc(Expr::Constant(constant))),
            Op::Load(_, name) => Value::Expr(arena.alloc(Expr::Name(name))),
            Op::Attribute(name) => {
                let object = self.pop_expr()?;
                let is_dotted_name = std::iter::successors(Some(object), |it| {
                    if let Expr::Attribute(inner, _) = it { Some(*inner) } else { None }
                })
                .nth(256)
                .is_none();
                Value::Expr(arena.alloc(is_dotted_name.then_some(Expr::Attribute(object, name))?))
            }
            Op::Build(Collection::Tuple, count) => {
                let mut keys = (0..count).map(|_| self.pop_expr()).collect::<Option<Vec<_>>>()?;
                keys.reverse();
                Value::Expr(
                    arena.alloc(Expr::Display(Collection::Tuple, arena.alloc_slice_copy(&keys))),
                )
            }
            Op::Copy(place) => self.copy(place as usize)?,
            Op::IsSequence | Op::IsMapping => {
                let hole = self.hole(1)?;
                *self.shape(hole) = match op {
                    Op::IsSequence => Shape::Sequence { length: 0, has_star: true, star: None },
                    _ => Shape::Mapping { keys: &[], rest: None },
                };
                Value::Outcome(true)
            }
            Op::Length => Value::Length(self.hole(1)?),
            Op::Binary(Binary::Subtract) => {
                let distance = self.pop_expr()?.as_int()?;
                self.stack.pop().map(|_| Value::FromEnd(distance))?
            }
            Op::Subscript => {
                let index = match self.stack.pop()? {
                    Value::Expr(index) => {
                        index.as_int().filter(|index| (0..i64::MAX).contains(index))?
                    }
                    Value::FromEnd(distance @ 1..) => -distance,
                    _ => return None,
                };
                let (Value::Hole(whole) | Value::Parts(whole)) = self.stack.pop()? else {
                    return None;
                };
                Value::Hole(self.holes.add_item(whole, index)?)
            }
            Op::Compare(comparison) => Value::Outcome(self.compare(comparison)?),
            Op::MatchKeys => {
                let (Value::Expr(keys), mapping) = (*self.stack.last()?, self.hole(2)?) else {
                    return None;
                };
                *self.shape(mapping) =
                    Shape::Mapping { keys: keys.tuple_items(arena)?, rest: None };
                Value::Parts(mapping)
            }
            Op::MatchClass(positional) => {
                let keywords = self
                    .pop_expr()?
                    .tuple_items(arena)?
                    .iter()
                    .map(|name| name.as_str())
                    .collect::<Option<Vec<_>>>()?;
                let (class, object) = (self.pop_expr()?, self.pop_hole()?);
                let length = positional as usize + keywords.len();
                *self.shape(object) =
                    Shape::Class { class, length, keywords: arena.alloc_slice_copy(&keywords) };
                Value::Parts(object)
            }
            Op::Build(Collection::Dict, 0) => Value::Hole(self.add_rest()?),
            Op::WithoutKeys => {
                self.stack.pop();
                let rest = self.add_rest()?;
                self.set_rest(self.hole(1)?, rest)?;
                Value::Hole(rest)
            }
            _ => return None,
        })
    }

    fn add_rest(&mut self) -> Option<HoleId> {
        let rest = self.holes.add(None)?;
        *self.shape(rest) = Shape::Rest;
        Some(rest)
    }

    fn set_rest(&mut self, mapping: HoleId, hole: HoleId) -> Option<()> {
        let Shape::Mapping { rest, .. } = self.shape(mapping) else { return None };
        *rest = Some(hole);
        Some(())
    }

    fn copy(&mut self, place: usize) -> Option<Value<'a>> {
        match *self.stack.get(self.stack.len().checked_sub(place)?)? {
            Value::Hole(hole) if matches!(self.holes.0[hole].shape, Shape::Unknown) => {
                self.budget.spend(self.stack.len()).ok()?;
                let copy = self.holes.add(Some(hole))?;
                *self.shape(hole) = Shape::Copied(vec![copy]);
                self.copies.push((hole, self.stack.clone(), self.failure.take()));
                Some(Value::Hole(copy))
            }
            Value::Expr(_) => None,
            value => Some(value),
        }
    }

    /// Returns the result that means a match.
    fn compare(&mut self, comparison: Comparison) -> Option<bool> {
        let right = self.pop_expr()?;
        match (self.stack.pop()?, comparison) {
            (Value::Parts(_), Comparison::Is | Comparison::IsNot) => {
                return Some(comparison == Comparison::IsNot);
            }
            (Value::Length(hole), _) => {
                if let Shape::Sequence { length, has_star, .. } = self.shape(hole) {
                    (*length, *has_star) =
                        (right.as_int()?.try_into().ok()?, comparison != Comparison::Equal);
                }
            }
            (Value::Hole(hole), Comparison::Is)
                if matches!(right, Expr::Constant(Constant::None | Constant::Bool(_))) =>
            {
                *self.shape(hole) = Shape::Value(right);
            }
            (Value::Hole(hole), Comparison::Equal)
                if matches!(right, Expr::Constant(_) | Expr::Attribute(..)) =>
            {
                *self.shape(hole) = Shape::Value(right);
            }
            _ => return None,
        }
        Some(true)
    }

    fn unpack(&mut self, before: usize, after: Option<usize>) -> Option<()> {
        let count = before + after.map_or(0, |after| after + 1);
        self.budget.spend(count).ok()?;
        let whole = match self.stack.pop()? {
            Value::Hole(hole) => {
                let Shape::Sequence { star, .. } = self.shape(hole) else { return None };
                *star = after.map(|_| before);
                Some(hole)
            }
            Value::Parts(hole) => Some(hole),
            _ => None,
        };
        for index in (0..count).rev() {
            let item = whole.map_or(Some(Value::Other), |whole| {
                self.holes.add_item(whole, index as i64).map(Value::Hole)
            })?;
            self.stack.push(item);
        }
        Some(())
    }

    /// A hole is popped after a copy of it has matched, so that was the first choice of an `|`. Each
    /// other choice starts where the one before fails, and has to end at `end` too.
    fn other_choices(&mut self, hole: HoleId, end: Pc) -> Option<()> {
        let place = self.copies.iter().rposition(|(copied, ..)| *copied == hole)?;
        let (_, before, earlier_failure) = self.copies.remove(place);
        let after = std::mem::take(&mut self.stack);
        let mut has_choices = false;
        while let Some(failure) = self.failure.take() {
            let start = self.unwind(failure, before.len())?;
            let ([Op::Copy(1)], mut pc) = self.program.peek(start) else {
                self.failure = Some((start, before.len()));
                break;
            };
            let copy = self.holes.add(Some(hole))?;
            let Shape::Copied(choices) = self.shape(hole) else { return None };
            choices.push(copy);
            has_choices = true;
            self.stack = [&before[..], &[Value::Hole(copy)]].concat();
            while !(self.program.walk(pc).next()?.1.op == Op::Pop && self.hole(1) == Some(hole)) {
                pc = self.step(pc)?;
            }
            if !self.program.same_ending(self.program[pc].next, end) {
                return None;
            }
            for pair in self.stack.iter().zip(&after) {
                if let (&Value::Hole(later), &Value::Hole(first)) = pair
                    && later != first
                {
                    self.holes.0[later].same_as = Some(first);
                }
            }
        }
        self.failure = self.failure.or(earlier_failure);
        self.stack = after;
        has_choices.then_some(())
    }
}
