//! Expressions.

use super::Parser;
use crate::Constant;
use crate::print::{Precedence, binary, comparison_symbol};
use crate::syntax::{
    Binary, Boolean, Clause, Collection, Comparison, Expr, ExprRef, FALSE, Iteration, NONE, TRUE,
    Unary,
};
use crate::translation::piece::{Operand, Role};

type Read<'a, 'p> = fn(&mut Parser<'a, 'p>) -> Option<ExprRef<'a>>;

impl<'a, 'p> Parser<'a, 'p> {
    /// An expression, or a tuple without brackets.
    pub(super) fn expressions(&mut self) -> Option<ExprRef<'a>> {
        self.perhaps_tuple(Self::element)
    }

    fn perhaps_tuple(&mut self, read: Read<'a, 'p>) -> Option<ExprRef<'a>> {
        let first = read(self)?;
        if self.peek() != "," {
            return Some(first);
        }
        let items = self.items(first, read)?;
        Some(self.expr(Expr::Display(Collection::Tuple, items)))
    }

    fn items(&mut self, first: ExprRef<'a>, read: Read<'a, 'p>) -> Option<&'a [ExprRef<'a>]> {
        let mut items = vec![first];
        while self.eat(",") && !self.is_at_end() {
            items.push(read(self)?);
        }
        Some(self.slice(&items))
    }

    fn element(&mut self) -> Option<ExprRef<'a>> {
        if self.eat("*") {
            self.operation(Precedence::BitOr).map(|value| self.expr(Expr::Starred(value)))
        } else {
            self.expression()
        }
    }

    pub(super) fn expression(&mut self) -> Option<ExprRef<'a>> {
        let expr = if self.rest.get(1) == Some(&":=") {
            Expr::Named(self.name()?, self.after(":=", Self::expression)??)
        } else if self.eat("yield from") {
            Expr::YieldFrom(self.expression()?)
        } else if self.eat("yield") {
            Expr::Yield(if self.is_at_end() { NONE } else { self.expressions()? })
        } else {
            let then = self.disjunction()?;
            let Some(test) = self.after("if", Self::disjunction)? else { return Some(then) };
            Expr::Conditional { test, then, otherwise: self.after("else", Self::expression)?? }
        };
        Some(self.expr(expr))
    }

    fn disjunction(&mut self) -> Option<ExprRef<'a>> {
        let left = self.conjunction()?;
        let right = self.after("or", Self::disjunction)?;
        Some(right.map_or(left, |right| self.expr(Expr::Boolean(Boolean::Or, left, right))))
    }

    fn conjunction(&mut self) -> Option<ExprRef<'a>> {
        let left = self.negation()?;
        let right = self.after("and", Self::conjunction)?;
        Some(right.map_or(left, |right| self.expr(Expr::Boolean(Boolean::And, left, right))))
    }

    fn negation(&mut self) -> Option<ExprRef<'a>> {
        if let Some(operand) = self.after("not", Self::negation)? {
            return Some(self.expr(Expr::Unary(Unary::Not, operand)));
        }
        let mut left = self.operation(Precedence::BitOr)?;
        let mut link: fn(_, _, _) -> Expr<'a> = Expr::Compare;
        // From the end, so that `is not` is tried before `is`.
        while let Some(comparison) =
            Comparison::ALL.into_iter().rfind(|&it| self.eat(comparison_symbol(it).trim()))
        {
            let right = self.operation(Precedence::BitOr)?;
            (left, link) = (self.expr(link(comparison, left, right)), Expr::Chain);
        }
        Some(left)
    }

    /// Arithmetic that binds at least as tightly as `least`.
    fn operation(&mut self, least: Precedence) -> Option<ExprRef<'a>> {
        let signs = [("+", Unary::Plus), ("-", Unary::Minus), ("~", Unary::Invert)];
        let mut left = if let Some((_, sign)) = signs.into_iter().find(|(it, _)| self.eat(it)) {
            self.operation(Precedence::Unary)
                .map(|operand| self.expr(Expr::Unary(sign, operand)))?
        } else if let Some(operand) = self.after("await", Self::primary)? {
            self.expr(Expr::Await(operand))
        } else {
            self.primary()?
        };
        while let Some(operator) =
            Binary::ALL.into_iter().find(|&it| binary(it).1 >= least && self.eat(binary(it).0))
        {
            let right = self.operation(binary(operator).2)?;
            left = self.expr(Expr::Binary(operator, left, right));
        }
        Some(left)
    }

    fn primary(&mut self) -> Option<ExprRef<'a>> {
        let mut value = self.atom()?;
        loop {
            let whole = if self.is_at(Role::Attribute) {
                Expr::Attribute(value, self.name()?)
            } else if self.eat("(") {
                match *self.bracketed(Collection::Tuple, Self::argument, ")")? {
                    Expr::Display(_, arguments) => Expr::Call(value, arguments),
                    generator => Expr::Call(value, self.slice(&[self.expr(generator)])),
                }
            } else if self.eat("[") {
                let index = self.perhaps_tuple(Self::dimension).filter(|_| self.eat("]"))?;
                Expr::Subscript(value, index)
            } else {
                return Some(value);
            };
            value = self.expr(whole);
        }
    }

    fn argument(&mut self) -> Option<ExprRef<'a>> {
        let argument = match self.after("**", Self::expression)? {
            Some(mapping) => Expr::DoubleStarred(mapping),
            None if self.is_at(Role::Keyword) => Expr::Keyword(self.name()?, self.expression()?),
            None if self.is_at(Role::Constant) && self.rest.get(1) == Some(&"=") => {
                Expr::Keyword(self.atom()?.as_str()?, self.after("=", Self::expression)??)
            }
            None => return self.element(),
        };
        Some(self.expr(argument))
    }

    fn dimension(&mut self) -> Option<ExprRef<'a>> {
        let bound = |parser: &mut Self| match parser.peek() {
            ":" | "," | "]" => Some(NONE),
            _ => parser.element(),
        };
        let start = if self.peek() == ":" { NONE } else { self.element()? };
        let Some(stop) = self.after(":", bound)? else { return Some(start) };
        let step = self.after(":", bound)?;
        Some(self.expr(Expr::Slice(start, stop, step)))
    }

    fn entry(&mut self) -> Option<ExprRef<'a>> {
        if let Some(mapping) = self.after("**", Self::expression)? {
            return Some(self.expr(Expr::DoubleStarred(mapping)));
        }
        let key = self.element()?;
        let value = self.after(":", Self::expression)?;
        Some(value.map_or(key, |value| self.expr(Expr::Pair(key, value))))
    }

    fn atom(&mut self) -> Option<ExprRef<'a>> {
        if let Some(Role::Load | Role::Store | Role::Constant) = Role::of(self.peek()) {
            let (place, operand) = self.slot()?;
            return match operand {
                Operand::Name(name) => Some(self.expr(Expr::Name(name))),
                Operand::Constant(constant) => Some(self.expr(Expr::Constant(constant))),
                _ => (self.part)(place),
            };
        }
        match self.advance()? {
            "None" => Some(NONE),
            "True" => Some(TRUE),
            "False" => Some(FALSE),
            "f\"" => self.formatted("\""),
            "[" => self.bracketed(Collection::List, Self::element, "]"),
            "{" => self.bracketed(Collection::Set, Self::entry, "}"),
            "(" => {
                let inside = self.rest;
                let whole = self.bracketed(Collection::Tuple, Self::element, ")")?;
                let has_comma = inside[..inside.len() - self.rest.len()].ends_with(&[",", ")"]);
                Some(match *whole {
                    Expr::Display(_, &[only]) if !has_comma && !only.is_unpacking() => only,
                    _ => whole,
                })
            }
            _ => None,
        }
    }

    /// A display or a comprehension, after its first bracket.
    fn bracketed(
        &mut self,
        mut collection: Collection,
        read: Read<'a, 'p>,
        close: &str,
    ) -> Option<ExprRef<'a>> {
        let first = if self.peek() == close { None } else { Some(read(self)?) };
        let is_entry = |item: ExprRef| matches!(item, Expr::Pair(..) | Expr::DoubleStarred(_));
        if collection == Collection::Set && first.is_none_or(is_entry) {
            collection = Collection::Dict;
        }
        let whole = match first {
            None => Expr::Display(collection, &[]),
            Some(element) if matches!(self.peek(), "for" | "async") => {
                Expr::Comprehension(collection, element, self.clauses()?)
            }
            Some(first) => Expr::Display(collection, self.items(first, read)?),
        };
        self.eat(close).then(|| self.expr(whole))
    }

    fn clauses(&mut self) -> Option<&'a [Clause<'a>]> {
        let mut clauses = Vec::new();
        while matches!(self.peek(), "for" | "async" | "if") {
            clauses.push(match self.after("if", Self::disjunction)? {
                Some(test) => Clause::If(test),
                None => Clause::For(self.iteration(Self::disjunction)?),
            });
        }
        Some(self.slice(&clauses))
    }

    pub(super) fn iteration(&mut self, iterable: Read<'a, 'p>) -> Option<Iteration<'a>> {
        let is_async = self.eat("async");
        self.expect("for")?;
        let target = self.perhaps_tuple(|parser| match parser.peek() {
            "*" => parser.element(),
            _ => parser.primary(),
        })?;
        Some(Iteration { is_async, target, iterable: self.after("in", iterable)?? })
    }

    /// The parts of an f-string or of a field's format, and the token that ends them.
    fn formatted(&mut self, close: &str) -> Option<ExprRef<'a>> {
        let mut parts = Vec::new();
        while !self.eat(close) {
            let part = match self.after("{", Self::expression)? {
                None => self.atom().filter(|it| matches!(it, Expr::Constant(Constant::Str(_))))?,
                Some(value) => {
                    let conversion =
                        ['s', 'r', 'a'].into_iter().find(|it| self.eat(&format!("!{it}")));
                    let format = self.after(":", |parser| parser.formatted("}"))?;
                    (format.is_some() || self.eat("}")).then_some(())?;
                    self.expr(Expr::Field { value, conversion, format })
                }
            };
            parts.push(part);
        }
        Some(self.expr(Expr::Formatted(self.slice(&parts))))
    }
}
