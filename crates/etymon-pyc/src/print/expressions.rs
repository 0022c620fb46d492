//! Expressions, with only the parentheses that they need.

use super::{Printer, literals, names};
use crate::Constant;
use crate::syntax::{
    Binary, Boolean, Clause, Collection, Comparison, Expr, ExprRef, Iteration, Unary,
};

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Named,
    Yield,
    Lambda,
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    Power,
    Await,
    Atom,
}

/// The symbol, the operator's own precedence, and the least that its right operand needs.
pub fn binary(operator: Binary) -> (&'static str, Precedence, Precedence) {
    use Precedence::*;
    match operator {
        Binary::Or => ("|", BitOr, BitXor),
        Binary::Xor => ("^", BitXor, BitAnd),
        Binary::And => ("&", BitAnd, Shift),
        Binary::ShiftLeft => ("<<", Shift, Sum),
        Binary::ShiftRight => (">>", Shift, Sum),
        Binary::Add => ("+", Sum, Product),
        Binary::Subtract => ("-", Sum, Product),
        Binary::Multiply => ("*", Product, Unary),
        Binary::MatrixMultiply => ("@", Product, Unary),
        Binary::Divide => ("/", Product, Unary),
        Binary::FloorDivide => ("//", Product, Unary),
        Binary::Remainder => ("%", Product, Unary),
        Binary::Power => ("**", Power, Unary),
    }
}

pub fn comparison_symbol(operator: Comparison) -> &'static str {
    match operator {
        Comparison::Less => " < ",
        Comparison::LessOrEqual => " <= ",
        Comparison::Equal => " == ",
        Comparison::NotEqual => " != ",
        Comparison::Greater => " > ",
        Comparison::GreaterOrEqual => " >= ",
        Comparison::In => " in ",
        Comparison::NotIn => " not in ",
        Comparison::Is => " is ",
        Comparison::IsNot => " is not ",
    }
}

fn brackets(collection: Collection) -> (&'static str, &'static str) {
    match collection {
        Collection::Tuple => ("(", ")"),
        Collection::List => ("[", "]"),
        Collection::Set | Collection::Dict => ("{", "}"),
    }
}

fn precedence(expr: ExprRef) -> Precedence {
    match *expr {
        Expr::Named(..) => Precedence::Named,
        Expr::Yield(_) | Expr::YieldFrom(_) => Precedence::Yield,
        Expr::Lambda(..) => Precedence::Lambda,
        Expr::Conditional { .. } => Precedence::Conditional,
        Expr::Boolean(Boolean::Or, ..) => Precedence::Or,
        Expr::Boolean(Boolean::And, ..) => Precedence::And,
        Expr::Unary(Unary::Not, _) => Precedence::Not,
        Expr::Compare(..) | Expr::Chain(..) => Precedence::Comparison,
        Expr::Binary(operator, ..) => binary(operator).1,
        Expr::Unary(..) => Precedence::Unary,
        Expr::Await(_) => Precedence::Await,
        Expr::Constant(constant) => literals::precedence(constant),
        _ => Precedence::Atom,
    }
}

fn is_slice(expr: &ExprRef) -> bool {
    matches!(expr, Expr::Slice(..) | Expr::Constant(Constant::Slice(_)))
}

impl<'a> Printer<'a> {
    /// An expression where anything but a bare tuple, `yield` or `:=` can stand.
    pub(super) fn value(&mut self, expr: &ExprRef<'a>) {
        self.expression(expr, Precedence::Lambda);
    }

    /// An expression that is a whole side of a statement, where a tuple needs no parentheses.
    pub(super) fn bare(&mut self, expr: ExprRef<'a>, least: Precedence) {
        let is_done = match expr {
            Expr::Display(Collection::Tuple, items @ [_, _, ..]) => {
                self.fits(|printer| printer.separated(items, ", ", Self::value))
            }
            Expr::Constant(Constant::Tuple(items)) if items.len() > 1 => {
                self.fits(|printer| printer.separated(items, ", ", Self::constant))
            }
            _ => false,
        };
        if !is_done {
            self.wrapped(expr, least);
        }
    }

    /// An expression outside any brackets. A long `and` or `or` gets a pair, and a line a term.
    pub(super) fn wrapped(&mut self, expr: ExprRef<'a>, least: Precedence) {
        let Expr::Boolean(operator, ..) = *expr else { return self.expression(expr, least) };
        if self.fits(|printer| printer.expression(expr, least)) {
            return;
        }
        let (mut terms, mut pending) = (Vec::new(), vec![expr]);
        while let Some(term) = pending.pop() {
            match *term {
                Expr::Boolean(same, left, right) if same == operator => {
                    pending.extend([right, left])
                }
                _ => terms.push((terms.is_empty(), term)),
            }
        }
        self.put("(");
        self.broken(&terms, "", |printer, &(is_first, term)| {
            if !is_first {
                printer.put(if operator == Boolean::And { "and " } else { "or " });
            }
            printer.expression(term, precedence(expr));
        });
        self.put(")");
    }

    pub(super) fn expression(&mut self, expr: ExprRef<'a>, least: Precedence) {
        if precedence(expr) < least {
            self.put("(");
            self.unbracketed(expr);
            self.put(")");
        } else {
            self.unbracketed(expr);
        }
    }

    fn prefixed(&mut self, prefix: &str, operand: ExprRef<'a>, least: Precedence) {
        self.put(prefix);
        self.expression(operand, least);
    }

    fn unbracketed(&mut self, expr: ExprRef<'a>) {
        let own = precedence(expr);
        match *expr {
            Expr::Constant(constant) => self.constant(constant),
            Expr::Name(name) => self.name(name),
            Expr::Attribute(object, name) => {
                if let Expr::Constant(Constant::Int(_) | Constant::Long { .. }) = object {
                    self.put("(");
                    self.unbracketed(object);
                    self.put(")");
                } else {
                    self.expression(object, Precedence::Atom);
                }
                self.put(".");
                self.name(name);
            }
            Expr::Subscript(object, index) => {
                self.expression(object, Precedence::Atom);
                self.put("[");
                self.index(index);
                self.put("]");
            }
            Expr::Slice(start, stop, step) => {
                self.put("slice(");
                self.separated(
                    &[start, stop, step.unwrap_or(crate::syntax::NONE)],
                    ", ",
                    Self::value,
                );
                self.put(")");
            }
            Expr::Unary(Unary::Not, operand) => self.prefixed("not ", operand, own),
            Expr::Unary(Unary::Plus, operand) => self.prefixed("+", operand, own),
            Expr::Unary(Unary::Minus, operand) => self.prefixed("-", operand, own),
            Expr::Unary(Unary::Invert, operand) => self.prefixed("~", operand, own),
            Expr::Binary(operator, left, right) => {
                let (symbol, _, least_right) = binary(operator);
                self.expression(
                    left,
                    if operator == Binary::Power { Precedence::Await } else { own },
                );
                self.put(" ");
                self.put(symbol);
                self.prefixed(" ", right, least_right);
            }
            Expr::Boolean(operator, left, right) => {
                self.expression(left, own);
                self.prefixed(if operator == Boolean::And { " and " } else { " or " }, right, own);
            }
            Expr::Group(inner) => self.expression(inner, Precedence::Atom),
            Expr::Compare(operator, left, right) => {
                self.expression(left, Precedence::BitOr);
                self.prefixed(comparison_symbol(operator), right, Precedence::BitOr);
            }
            Expr::Chain(operator, links, right) => {
                self.unbracketed(links);
                self.prefixed(comparison_symbol(operator), right, Precedence::BitOr);
            }
            Expr::Conditional { test, then, otherwise } => {
                self.expression(then, Precedence::Or);
                self.prefixed(" if ", test, Precedence::Or);
                self.prefixed(" else ", otherwise, own);
            }
            Expr::Call(function, arguments) => {
                self.expression(function, Precedence::Atom);
                self.arguments(arguments);
            }
            Expr::Display(collection, items) => self.display(collection, items),
            Expr::Comprehension(collection, element, clauses) => {
                self.comprehension(collection, element, clauses);
            }
            Expr::Lambda(parameters, body) => {
                self.put(if parameters.is_empty() { "lambda" } else { "lambda " });
                self.lambda_parameters(parameters);
                self.prefixed(": ", body, own);
            }
            Expr::Named(name, value) => {
                self.name(name);
                self.prefixed(" := ", value, Precedence::Lambda);
            }
            Expr::Await(operand) => self.prefixed("await ", operand, Precedence::Atom),
            Expr::Yield(value) if value.is_none() => self.put("yield"),
            Expr::Yield(value) => {
                self.put("yield ");
                self.bare(value, Precedence::Lambda);
            }
            Expr::YieldFrom(source) => self.prefixed("yield from ", source, Precedence::Lambda),
            Expr::Formatted(parts) => self.interpolated("f", parts),
            Expr::Template(parts) => self.interpolated("t", parts),
            Expr::Field { .. } => self.interpolated("f", &[expr]),
            Expr::Source(text, _) if names::is_contained(text) => self.put(text),
            // A field of a t-string may run over several lines.
            Expr::Source(text, _)
                if self.in_field && names::is_contained(&text.replace('\n', " ")) =>
            {
                self.put(text)
            }
            Expr::Source(_, fallback) => self.expression(fallback, Precedence::Conditional),
            Expr::Starred(value) => self.prefixed("*", value, Precedence::BitOr),
            Expr::DoubleStarred(value) => self.prefixed("**", value, Precedence::BitOr),
            Expr::Keyword(name, value) => {
                self.identifier(name);
                self.prefixed("=", value, Precedence::Lambda);
            }
            Expr::Pair(key, value) => {
                self.expression(key, Precedence::Conditional);
                self.prefixed(": ", value, Precedence::Lambda);
            }
        }
    }

    pub(super) fn arguments(&mut self, arguments: &[ExprRef<'a>]) {
        if let [only @ Expr::Comprehension(Collection::Tuple, ..)] = arguments {
            return self.unbracketed(only);
        }
        self.put("(");
        self.listed(arguments, Self::value);
        self.put(")");
    }

    fn display(&mut self, collection: Collection, items: &[ExprRef<'a>]) {
        let (open, close) = brackets(collection);
        self.put(open);
        match (collection, items) {
            (Collection::Tuple, [only]) => {
                self.value(only);
                self.put(",");
            }
            (Collection::Set, []) => self.put("*()"),
            _ => self.listed(items, Self::value),
        }
        self.put(close);
    }

    fn index(&mut self, index: ExprRef<'a>) {
        match *index {
            // A star needs the tuple's parentheses before 3.11; a slice cannot have them.
            Expr::Display(Collection::Tuple, items @ [_, ..])
                if items.iter().any(is_slice) || !items.iter().any(|item| item.is_unpacking()) =>
            {
                self.separated(items, ", ", |printer, item| printer.dimension(item));
                self.put(if items.len() == 1 { "," } else { "" });
            }
            Expr::Constant(Constant::Tuple(items)) if !items.is_empty() => {
                self.separated(items, ", ", Self::constant_dimension);
                self.put(if items.len() == 1 { "," } else { "" });
            }
            _ => self.dimension(index),
        }
    }

    fn dimension(&mut self, index: ExprRef<'a>) {
        match *index {
            Expr::Slice(start, stop, step) => {
                self.separated(&[start, stop], ":", |printer, bound| {
                    if !bound.is_none() {
                        printer.expression(bound, Precedence::Conditional);
                    }
                });
                if let Some(step) = step {
                    self.prefixed(":", step, Precedence::Conditional);
                }
            }
            Expr::Constant(constant) => self.constant_dimension(constant),
            _ => self.value(&index),
        }
    }

    fn constant_dimension(&mut self, index: &Constant) {
        let Constant::Slice(parts) = index else { return self.constant(index) };
        let written = if parts[2] == Constant::None { &parts[..2] } else { &parts[..] };
        self.separated(written, ":", |printer, bound| {
            if *bound != Constant::None {
                printer.constant(bound);
            }
        });
    }

    fn comprehension(
        &mut self,
        collection: Collection,
        element: ExprRef<'a>,
        clauses: &[Clause<'a>],
    ) {
        let (open, close) = brackets(collection);
        let parts: Vec<_> = std::iter::once(None).chain(clauses.iter().map(Some)).collect();
        let part = |printer: &mut Self, part: &Option<&Clause<'a>>| match part {
            None => printer.value(&element),
            Some(Clause::For(iteration)) => printer.iteration(iteration, Precedence::Or),
            Some(Clause::If(test)) => printer.prefixed("if ", test, Precedence::Or),
        };
        self.put(open);
        if !self.fits(|printer| printer.separated(&parts, " ", part)) {
            self.broken(&parts, "", part);
        }
        self.put(close);
    }

    pub(super) fn iteration(&mut self, iteration: &Iteration<'a>, least: Precedence) {
        self.put(if iteration.is_async { "async for " } else { "for " });
        self.bare(iteration.target, Precedence::BitOr);
        self.prefixed(" in ", iteration.iterable, least);
    }
}
