//! Calls, and what the compiler makes calls of: decorators, classes and comprehensions.

use super::{Machine, Slot, Value};
use crate::Version;
use crate::failure::{Failure, Result};
use crate::print::is_identifier;
use crate::syntax::{Collection, Definition, DefinitionKind, Expr, ExprRef};

const MALFORMED: Failure = Failure::Unexpected("call");

/// With more arguments than this, a call is compiled as if it unpacked them. A keyword counts twice.
const MOST_ARGUMENTS: usize = 30;

impl<'a> Machine<'a, '_> {
    /// Takes out the empty slot beside the function under `count` arguments. Where the compiler has
    /// put the first argument there instead, returns one more than `count`.
    fn close_gap(&mut self, count: usize) -> Result<usize> {
        if self.version < Version::V3_11 {
            return self.reach(count + 1).map(|_| count);
        }
        let low = self.reach(count + 2)?;
        match (low..low + 2).find(|&index| matches!(self.stack[index].value, Value::Null)) {
            Some(gap) => {
                self.stack.remove(gap);
                Ok(count)
            }
            None => Ok(count + 1),
        }
    }

    pub(super) fn call(&mut self, count: usize, has_keywords: bool) -> Result<()> {
        let names = if has_keywords {
            self.pop_expr().map(|names| names.tuple_items(self.arena))?
        } else {
            Some(&[][..])
        };
        let count = self.close_gap(count)?;
        let start = self.stack.len() - count;
        match (self.stack[start - 1].value, &self.stack[start..]) {
            (Value::Helper(code), arguments) => {
                let (helper, arguments) = (self.stack[start - 1], self.slice(arguments));
                self.stack.truncate(start - 1);
                self.tracing(|trace| trace.hide(helper));
                self.call_helper(code, arguments)
            }
            (_, &[Slot { value: Value::Definition(definition), .. }]) => {
                self.pop()?;
                let decorator = self.pop_expr().map(|decorator| self.translated(decorator))?;
                let decorators = self.slice(&[&[decorator], definition.decorators].concat());
                self.budget.spend(decorators.len())?;
                self.push(Value::Definition(
                    self.arena.alloc(Definition { decorators, ..*definition }),
                ))
            }
            _ => {
                let arguments = self.pop_exprs(count)?;
                let names = names.filter(|names| names.len() <= count).ok_or(MALFORMED)?;
                for (argument, name) in arguments.iter_mut().rev().zip(names.iter().rev()) {
                    *argument = self.expr(Expr::Keyword(name.as_str().ok_or(MALFORMED)?, argument));
                }
                self.finish_call(arguments)
            }
        }
    }

    pub(super) fn call_unpacked(&mut self, has_keywords: bool) -> Result<()> {
        let (keywords, named) = match has_keywords.then(|| self.pop()).transpose()? {
            None | Some(Value::Null) => (None, Vec::new()),
            Some(Value::Sealed(dict)) => (Some(dict), vec![self.expr(Expr::DoubleStarred(dict))]),
            Some(value) => {
                let dict = self.make_expr(value)?;
                (Some(dict), self.keywords(dict))
            }
        };
        if self.close_gap(1)? != 1 {
            return Err(MALFORMED);
        }
        let is_sealed = self.is_top(|top| matches!(top, Value::Sealed(_)));
        let positional = self.pop_expr()?;
        let unpacks = |items: &[ExprRef]| items.iter().any(|item| item.is_unpacking());
        let is_long = |items: &[ExprRef]| {
            self.version >= Version::V3_10 && items.len() + 2 * named.len() > MOST_ARGUMENTS
        };
        // Something must keep the call from being compiled as a plain one.
        let arguments = match (positional.tuple_items(self.arena).filter(|_| !is_sealed), keywords)
        {
            (Some([only]), _) if only.is_unpacking() => vec![self.expr(Expr::Starred(positional))],
            (Some(items), _) if unpacks(items) || unpacks(&named) || is_long(items) => {
                items.to_vec()
            }
            (Some(items), Some(keywords)) if self.version == Version::V3_8 => {
                return self.finish_call(
                    self.slice(&[items, &[self.expr(Expr::DoubleStarred(keywords))]].concat()),
                );
            }
            _ => vec![self.expr(Expr::Starred(positional))],
        };
        self.finish_call(self.slice(&[arguments, named].concat()))
    }

    /// The keyword arguments that make up a dict.
    fn keywords(&self, dict: ExprRef<'a>) -> Vec<ExprRef<'a>> {
        let items = match *dict {
            Expr::Display(Collection::Dict, [only])
                if only.is_unpacking() && self.version == Version::V3_8 =>
            {
                &[]
            }
            Expr::Display(Collection::Dict, items) => items,
            _ => &[],
        };
        if items.is_empty() {
            return vec![self.expr(Expr::DoubleStarred(dict))];
        }
        let keyword = |item: &ExprRef<'a>| match **item {
            Expr::Pair(key, value) => Some(
                self.expr(Expr::Keyword(key.as_str().filter(|key| is_identifier(key))?, value)),
            ),
            _ => Some(*item),
        };
        let mut keywords = Vec::new();
        for run in items.chunk_by(|left, right| !left.is_unpacking() && !right.is_unpacking()) {
            match run.iter().map(keyword).collect::<Option<Vec<_>>>() {
                Some(run) => keywords.extend(run),
                None => keywords.push(
                    self.expr(Expr::DoubleStarred(self.expr(Expr::Display(Collection::Dict, run)))),
                ),
            }
        }
        keywords
    }

    fn finish_call(&mut self, arguments: &'a [ExprRef<'a>]) -> Result<()> {
        match (self.pop()?, arguments) {
            (Value::Builtin("AssertionError"), &[message])
                if !message.is_unpacking() && !matches!(message, Expr::Keyword(..)) =>
            {
                self.push(Value::Assertion(message))
            }
            (Value::ClassBuilder(Some(class)), [_body, _name, bases @ ..]) => {
                let written: Vec<_> = bases
                    .iter()
                    .copied()
                    .filter(|base| **base != Expr::Name(".generic_base"))
                    .map(|base| self.translated(base))
                    .collect();
                let kind = DefinitionKind::Class(self.slice(&written));
                self.push(Value::Definition(self.arena.alloc(Definition { kind, ..*class })))
            }
            (function, _) => {
                let function = self.make_expr(function)?;
                self.push_expr(Expr::Call(function, arguments))
            }
        }
    }
}
