//! Tuples, lists, sets and dicts, and f- and t-strings.

use super::stack::Item;
use super::unfolded::is_literal;
use super::{Machine, Purpose, Value};
use crate::failure::{Failure, Result};
use crate::lower::Op;
use crate::syntax::{Collection, Comparison, Expr, ExprRef, Stmt, Unary};
use crate::{Constant, Version};

const MALFORMED: Failure = Failure::Unexpected("display");

/// From 3.10, a long run of pairs is built as dicts of this many, which are then merged.
const PAIRS_AT_ONCE: usize = 17;

impl<'a> Machine<'a, '_> {
    fn push_display(&mut self, collection: Collection, items: &[ExprRef<'a>]) -> Result<()> {
        let last = self.append_all(None, items);
        self.push(Value::Display(collection, last))
    }

    fn append_all(
        &self,
        last: Option<&'a Item<'a>>,
        items: &[ExprRef<'a>],
    ) -> Option<&'a Item<'a>> {
        items.iter().fold(last, |last, item| Some(self.append(last, item)))
    }

    /// Adds an item that had instructions of its own.
    fn append_loaded(&self, last: Option<&'a Item<'a>>, expr: ExprRef<'a>) -> &'a Item<'a> {
        let is_unfolded = last.is_none_or(|last| last.is_unfolded) && is_literal(expr);
        self.arena.alloc(Item { is_unfolded, ..Item::after(last, expr) })
    }

    pub(super) fn finish_display(
        &self,
        collection: Collection,
        last: Option<&'a Item<'a>>,
    ) -> ExprRef<'a> {
        let items = self.items(last);
        // From 3.9, a list or set of three or more literals is made from one constant.
        let would_fold = self.version >= Version::V3_9
            && last.is_some_and(|last| last.is_unfolded && last.count > 2);
        let unfolded = would_fold.then(|| self.unfolded(items)).flatten();
        self.expr(Expr::Display(collection, unfolded.unwrap_or(items)))
    }

    pub(super) fn build(&mut self, collection: Collection, count: u32) -> Result<()> {
        match collection {
            Collection::Tuple => {
                let items = self.pop_exprs(count as usize)?;
                self.push_expr(Expr::Display(collection, items))
            }
            Collection::Dict
                if self.unit.purpose == Purpose::Annotations && self.stack.is_empty() =>
            {
                self.push(Value::Accumulator)
            }
            Collection::Dict => {
                let parts = self.pop_exprs(2 * count as usize)?.as_chunks().0;
                let pairs: Vec<_> =
                    parts.iter().map(|&[key, value]| self.expr(Expr::Pair(key, value))).collect();
                let is_keyed = pairs.len() > 1 && parts.iter().all(|[key, _]| is_literal(key));
                let unfolded = is_keyed.then(|| self.unfolded(&pairs)).flatten();
                self.push_display(collection, unfolded.unwrap_or(&pairs))
            }
            _ => {
                let items = &*self.pop_exprs(count as usize)?;
                let is_searched = matches!(
                    self.program[self.step.next].op,
                    Op::Iterate | Op::Compare(Comparison::In | Comparison::NotIn)
                );
                if is_searched && items.iter().all(|item| is_literal(item)) {
                    return self.push_expr(Expr::Display(
                        collection,
                        self.unfolded(items).unwrap_or(items),
                    ));
                }
                let last =
                    items.iter().fold(None, |last, item| Some(self.append_loaded(last, item)));
                self.push(Value::Display(collection, last))
            }
        }
    }

    pub(super) fn build_keyed(&mut self, count: u32) -> Result<()> {
        let keys = self.pop_expr()?;
        let keys = keys
            .tuple_items(self.arena)
            .filter(|keys| keys.len() == count as usize)
            .ok_or(MALFORMED)?;
        let values = self.pop_exprs(keys.len())?;
        for (value, key) in values.iter_mut().zip(keys) {
            *value = self.expr(Expr::Pair(key, value));
        }
        self.push_display(Collection::Dict, values)
    }

    /// In 3.8, each run of plain items between the starred ones is a tuple or dict of its own.
    pub(super) fn concatenate(
        &mut self,
        collection: Collection,
        count: u32,
    ) -> Result<ExprRef<'a>> {
        let parts = self.pop_exprs(count as usize)?;
        let (mut items, mut was_run) = (Vec::new(), parts.len() == 1);
        for part in parts {
            let run = if collection == Collection::Dict {
                pairs(part)
            } else {
                part.tuple_items(self.arena)
            };
            let run = run.filter(|run| {
                !was_run && !run.is_empty() && !run.iter().any(|item| item.is_unpacking())
            });
            was_run = run.is_some();
            match run {
                Some(run) => items.extend(run),
                None if collection == Collection::Dict => {
                    items.push(self.expr(Expr::DoubleStarred(part)))
                }
                None => items.push(self.expr(Expr::Starred(part))),
            }
        }
        Ok(self.expr(Expr::Display(collection, self.slice(&items))))
    }

    pub(super) fn add_to_display(&mut self, op: Op) -> Result<()> {
        let value = self.pop_expr()?;
        let (place, item) = match op {
            Op::AppendPair(place) => (place, Expr::Pair(self.pop_expr()?, value)),
            Op::Extend(place) => (place, Expr::Starred(value)),
            Op::Update(place) => (place, Expr::DoubleStarred(value)),
            Op::Append(place) => (place, *value),
            _ => return Err(MALFORMED),
        };
        let (collection, last) = match self.slot(place)?.value {
            // A comprehension is read as a generator of its elements.
            Value::Accumulator => {
                return self.emit(Stmt::Expr(self.expr(Expr::Yield(self.expr(item)))));
            }
            Value::Display(collection, last)
                if matches!(op, Op::AppendPair(_) | Op::Update(_))
                    == (collection == Collection::Dict) =>
            {
                (collection, last)
            }
            _ => return Err(MALFORMED),
        };
        let last = match self.written_items(item, collection, last) {
            Some(items) => self.append_all(last, items),
            None => Some(self.append_loaded(last, self.expr(item))),
        };
        let depth = self.depth + 2;
        let slot = self.slot(place)?;
        (slot.value, slot.depth) = (Value::Display(collection, last), slot.depth.max(depth));
        let grown = *slot;
        self.tracing(|trace| trace.extend(grown));
        Ok(())
    }

    /// The items that the source listed, where the compiler has made one unpacking of them.
    fn written_items(
        &self,
        item: Expr<'a>,
        collection: Collection,
        last: Option<&Item>,
    ) -> Option<&'a [ExprRef<'a>]> {
        match (item, collection) {
            (Expr::Starred(Expr::Constant(Constant::Tuple(items))), Collection::List)
            | (Expr::Starred(Expr::Constant(Constant::FrozenSet(items))), Collection::Set) => {
                let is_whole = !matches!(self.program[self.step.next].op, Op::ToTuple);
                let is_set = collection == Collection::Set;
                (last.is_none() && (is_set || (items.len() > 2 && is_whole))).then(|| {
                    // Fewer than three were written only by repeating some.
                    let written =
                        Expr::constants(self.arena, items).iter().cycle().take(items.len().max(3));
                    self.slice(&written.copied().collect::<Vec<_>>())
                })
            }
            (Expr::DoubleStarred(dict), _) => {
                let earlier = std::iter::successors(last, |item| item.previous);
                let run = earlier
                    .take_while(|item| !item.expr.is_unpacking())
                    .take(64 * PAIRS_AT_ONCE)
                    .count();
                let is_new_run =
                    run == 0 || (self.version >= Version::V3_10 && run % PAIRS_AT_ONCE == 0);
                pairs(dict).filter(|pairs| last.is_some() && is_new_run && !pairs.is_empty())
            }
            _ => None,
        }
    }

    /// From 3.14 a slice of literals is one constant. A bound such as `2 * 3` is folded only after
    /// that, and so is `+6`.
    pub(super) fn pop_bounds(&mut self, count: u32) -> Result<&'a [ExprRef<'a>]> {
        let bounds = self.pop_exprs(count as usize)?;
        let is_literal =
            |bound: &ExprRef| bound.is_none() || bound.as_int().is_some_and(|it| it >= 0);
        if self.version >= Version::V3_14
            && bounds.iter().all(is_literal)
            && let Some(bound) = bounds.iter_mut().max_by_key(|bound| bound.as_int())
        {
            *bound = self.expr(Expr::Unary(Unary::Plus, bound));
        }
        Ok(bounds)
    }

    pub(super) fn list_to_tuple(&mut self) -> Result<()> {
        match self.pop()? {
            Value::Display(Collection::List, last) => {
                self.push(Value::Display(Collection::Tuple, last))
            }
            _ => Err(MALFORMED),
        }
    }

    fn pop_format(&mut self, has_format: bool) -> Result<Option<ExprRef<'a>>> {
        match has_format.then(|| self.pop_expr()).transpose()? {
            format @ (None | Some(Expr::Formatted(_) | Expr::Constant(Constant::Str(_)))) => {
                Ok(format)
            }
            _ => Err(Failure::Unexpected("format")),
        }
    }

    pub(super) fn format(&mut self, has_format: bool) -> Result<Expr<'a>> {
        let format = self.pop_format(has_format)?;
        let (value, conversion) = match self.pop()? {
            Value::Converted(value, conversion) => (value, Some(conversion)),
            value => (self.make_expr(value)?, None),
        };
        Ok(Expr::Formatted(self.slice(&[self.expr(Expr::Field { value, conversion, format })])))
    }

    pub(super) fn join(&mut self, count: u32) -> Result<Expr<'a>> {
        let mut parts = Vec::new();
        for part in self.pop_exprs(count as usize)? {
            match part {
                Expr::Formatted(inner) => parts.extend(*inner),
                Expr::Constant(Constant::Str(_)) => parts.push(*part),
                _ => return Err(Failure::Unexpected("f-string")),
            }
        }
        Ok(self.as_percent(&parts).unwrap_or_else(|| Expr::Formatted(self.slice(&parts))))
    }

    pub(super) fn interpolation(
        &mut self,
        conversion: Option<char>,
        has_format: bool,
    ) -> Result<Expr<'a>> {
        let format = self.pop_format(has_format)?;
        let text = self.pop_expr()?.as_str().unwrap_or_default();
        let value = self.pop_expr()?;
        Ok(Expr::Field { value: self.expr(Expr::Source(text, value)), conversion, format })
    }

    pub(super) fn template(&mut self) -> Result<Expr<'a>> {
        let (fields, texts) = (self.pop_expr()?, self.pop_expr()?);
        let (Some(fields), Some(texts)) =
            (fields.tuple_items(self.arena), texts.tuple_items(self.arena))
        else {
            return Err(Failure::Unexpected("t-string"));
        };
        let parts =
            texts.iter().enumerate().flat_map(|(index, text)| [Some(text), fields.get(index)]);
        Ok(Expr::Template(self.slice(&parts.flatten().copied().collect::<Vec<_>>())))
    }
}

/// The items of a dict display that unpacks nothing.
pub(super) fn pairs<'a>(dict: ExprRef<'a>) -> Option<&'a [ExprRef<'a>]> {
    match *dict {
        Expr::Display(Collection::Dict, items) if !items.iter().any(|item| item.is_unpacking()) => {
            Some(items)
        }
        _ => None,
    }
}
