//! Makes a changed copy of a syntax tree, meeting its parts in the order in which they run.

use bumpalo::Bump;

use super::{
    Block, Case, Clause, Definition, DefinitionKind, Expr, ExprRef, Import, Iteration, Stmt, Try,
};

/// What a name is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Load,
    Store,
    Attribute,
    Keyword,
    Module,
}

/// The headings of definitions, `with`, `except` and `case`, and the bodies of lambdas, stay as
/// they are.
pub trait Rewrite<'a>: Sized {
    fn arena(&self) -> &'a Bump;

    fn name(&mut self, _: Use, name: &'a str) -> &'a str {
        name
    }

    fn expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        self.inside_expression(expr)
    }

    fn statement(&mut self, statement: Stmt<'a>) -> Stmt<'a> {
        self.inside_statement(statement)
    }

    fn function_body(&mut self, body: Block<'a>) -> Block<'a> {
        self.block(body)
    }

    fn each<T: Copy>(&mut self, items: &[T], rewrite: fn(&mut Self, T) -> T) -> &'a [T] {
        let items = Vec::from_iter(items.iter().map(|&item| rewrite(self, item)));
        self.arena().alloc_slice_copy(&items)
    }

    fn block(&mut self, block: Block<'a>) -> Block<'a> {
        self.each(block, Self::statement)
    }

    fn target(&mut self, target: ExprRef<'a>) -> ExprRef<'a> {
        self.arena().alloc(match *target {
            Expr::Name(name) => Expr::Name(self.name(Use::Store, name)),
            Expr::Display(collection, items) => {
                Expr::Display(collection, self.each(items, Self::target))
            }
            Expr::Starred(inner) => Expr::Starred(self.target(inner)),
            _ => return self.inside_expression(target),
        })
    }

    fn iteration(&mut self, iteration: Iteration<'a>) -> Iteration<'a> {
        let iterable = self.expression(iteration.iterable);
        Iteration { iterable, target: self.target(iteration.target), ..iteration }
    }

    fn inside_expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        use Expr::*;
        let rewritten = match *expr {
            Constant(_) | Lambda(..) | Source(..) | Template(_) => return expr,
            Name(name) => Name(self.name(Use::Load, name)),
            Attribute(object, name) => {
                Attribute(self.expression(object), self.name(Use::Attribute, name))
            }
            Subscript(object, index) => Subscript(self.expression(object), self.expression(index)),
            Slice(start, stop, step) => Slice(
                self.expression(start),
                self.expression(stop),
                step.map(|it| self.expression(it)),
            ),
            Unary(operator, operand) => Unary(operator, self.expression(operand)),
            Binary(operator, left, right) => {
                Binary(operator, self.expression(left), self.expression(right))
            }
            Boolean(operator, left, right) => {
                Boolean(operator, self.expression(left), self.expression(right))
            }
            Compare(operator, left, right) => {
                Compare(operator, self.expression(left), self.expression(right))
            }
            Chain(operator, links, right) => {
                Chain(operator, self.inside_expression(links), self.expression(right))
            }
            Conditional { test, then, otherwise } => Conditional {
                test: self.expression(test),
                then: self.expression(then),
                otherwise: self.expression(otherwise),
            },
            Call(function, arguments) => {
                Call(self.expression(function), self.each(arguments, Self::expression))
            }
            Display(collection, items) => Display(collection, self.each(items, Self::expression)),
            Formatted(parts) => Formatted(self.each(parts, Self::expression)),
            Comprehension(collection, element, clauses) => {
                let clauses = self.each(clauses, |this, clause| match clause {
                    Clause::For(iteration) => Clause::For(this.iteration(iteration)),
                    Clause::If(test) => Clause::If(this.expression(test)),
                });
                Comprehension(collection, self.expression(element), clauses)
            }
            Named(name, value) => {
                let value = self.expression(value);
                Named(self.name(Use::Store, name), value)
            }
            Keyword(name, value) => {
                let value = self.expression(value);
                Keyword(self.name(Use::Keyword, name), value)
            }
            Group(inner) => Group(self.expression(inner)),
            Await(inner) => Await(self.expression(inner)),
            Yield(inner) => Yield(self.expression(inner)),
            YieldFrom(inner) => YieldFrom(self.expression(inner)),
            Starred(inner) => Starred(self.expression(inner)),
            DoubleStarred(inner) => DoubleStarred(self.expression(inner)),
            Pair(key, value) => Pair(self.expression(key), self.expression(value)),
            Field { value, conversion, format } => Field {
                value: self.expression(value),
                conversion,
                format: format.map(|it| self.expression(it)),
            },
        };
        self.arena().alloc(rewritten)
    }

    fn inside_statement(&mut self, statement: Stmt<'a>) -> Stmt<'a> {
        let arena = self.arena();
        match statement {
            Stmt::Expr(value) => Stmt::Expr(self.expression(value)),
            Stmt::Assign(targets, value) => {
                let value = self.expression(value);
                Stmt::Assign(self.each(targets, Self::target), value)
            }
            Stmt::Augment(target, operator, value) => {
                Stmt::Augment(self.inside_expression(target), operator, self.expression(value))
            }
            Stmt::Delete(target) => Stmt::Delete(self.inside_expression(target)),
            Stmt::Return(value) => Stmt::Return(value.map(|it| self.expression(it))),
            Stmt::Raise { exception, cause } => Stmt::Raise {
                exception: exception.map(|it| self.expression(it)),
                cause: cause.map(|it| self.expression(it)),
            },
            Stmt::Assert(test, message) => {
                Stmt::Assert(self.expression(test), message.map(|it| self.expression(it)))
            }
            Stmt::Import(import) => {
                let from =
                    import.from.map(|(level, module)| (level, self.name(Use::Module, module)));
                let kind = if from.is_some() { Use::Load } else { Use::Module };
                let names =
                    arena.alloc_slice_fill_iter(import.names.iter().map(|&(name, alias)| {
                        let name = if name == "*" { name } else { self.name(kind, name) };
                        (name, alias.map(|alias| self.name(Use::Store, alias)))
                    }));
                Stmt::Import(arena.alloc(Import { from, names, ..*import }))
            }
            Stmt::If(test, body, rest) => {
                Stmt::If(self.expression(test), self.block(body), self.block(rest))
            }
            Stmt::While(test, body, rest) => {
                Stmt::While(self.expression(test), self.block(body), self.block(rest))
            }
            Stmt::For(iteration, body, rest) => Stmt::For(
                arena.alloc(self.iteration(*iteration)),
                self.block(body),
                self.block(rest),
            ),
            Stmt::With(item, body) => Stmt::With(item, self.block(body)),
            Stmt::Try(it) => Stmt::Try(arena.alloc(Try {
                body: self.block(it.body),
                handlers: self.each(it.handlers, |this, (catch, body)| (catch, this.block(body))),
                otherwise: self.block(it.otherwise),
                finally: it.finally.map(|body| self.block(body)),
            })),
            Stmt::Match(subject, cases) => Stmt::Match(
                self.expression(subject),
                self.each(cases, |this, case| Case { body: this.block(case.body), ..case }),
            ),
            Stmt::Define(definition) => {
                let body = match definition.kind {
                    DefinitionKind::Function { .. } => self.function_body(definition.body),
                    _ => self.block(definition.body),
                };
                Stmt::Define(arena.alloc(Definition { body, ..*definition }))
            }
            other => other,
        }
    }
}
