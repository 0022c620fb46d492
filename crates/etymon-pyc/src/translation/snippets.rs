//! Takes a module apart into small ones to learn from, each of one function or one statement.

use std::hash::{DefaultHasher, Hash, Hasher};

use bumpalo::Bump;
use fastrand::Rng;

use super::draft::RESULT;
use super::probe::{function_source, statement_source};
use super::rows::ROW_ITEMS;
use crate::recover::Session;
use crate::syntax::{
    Definition, DefinitionKind, Expr, ExprRef, FALSE, Import, Parameter, Rewrite, Stmt, Unary, Use,
};
use crate::{Code, Constant, Version};

/// A statement of more nodes than this has operands cut out, as it would have when it is translated.
const STATEMENT_NODES: usize = 30;
const FUNCTION_NODES: usize = 60;
/// A larger statement is a table.
const MOST_NODES: usize = 2000;

pub struct Snippet {
    pub is_function: bool,
    pub source: String,
    /// The same for snippets that differ only in names and constants.
    pub shape: u64,
}

pub fn snippets(module: &Code, seed: u64) -> Vec<Snippet> {
    let arena = Bump::new();
    let mut finder = Finder {
        arena: &arena,
        version: module.version,
        chance: Rng::with_seed(seed),
        in_function: false,
        found: Vec::new(),
    };
    finder.block(Session::by_rules(&arena, module));
    finder.found
}

struct Finder<'a> {
    arena: &'a Bump,
    version: Version,
    chance: Rng,
    in_function: bool,
    found: Vec<Snippet>,
}

impl<'a> Finder<'a> {
    fn simple(&mut self, statement: Stmt<'a>) {
        let nodes = Shape::of(self.arena, &[statement]).nodes;
        if nodes > MOST_NODES {
            return;
        }
        let is_cut = nodes > STATEMENT_NODES || self.chance.u8(..8) == 0;
        let largest = if is_cut { self.chance.usize(1..STATEMENT_NODES) } else { nodes };
        let mut cutter = Cutter { arena: self.arena, largest, is_inside: false, cut: Vec::new() };
        let statement = cutter.statement(statement);
        let Shape { hasher, awaits, .. } = Shape::of(self.arena, &[statement]);
        let source = statement_source(statement, !self.in_function, awaits, self.version);
        self.found.push(Snippet { is_function: false, source, shape: hasher.finish() });
        cutter.cut.into_iter().for_each(|value| self.value(value));
    }

    fn value(&mut self, value: ExprRef<'a>) {
        if !matches!(value, Expr::Name(_) | Expr::Constant(_) | Expr::Source(..)) {
            self.simple(Stmt::Assign(&[&Expr::Name(RESULT)], value));
        }
    }

    /// The structurer joins the tests of a statement, so each is translated alone.
    fn test(&mut self, test: ExprRef<'a>) {
        match *test {
            Expr::Boolean(_, left, right) => [left, right].into_iter().for_each(|it| self.test(it)),
            Expr::Unary(Unary::Not, inner) => self.test(inner),
            _ => self.value(test),
        }
    }

    fn binding(&mut self, target: ExprRef<'a>) {
        self.simple(Stmt::Assign(self.arena.alloc([target]), &Expr::Name(RESULT)));
    }

    fn definition(&mut self, definition: &Definition<'a>) {
        definition.decorators.iter().for_each(|decorator| self.value(decorator));
        let DefinitionKind::Function { is_async, parameters, returns } = definition.kind else {
            return;
        };
        let given = parameters.iter().flat_map(|it| [it.annotation, it.default]).chain([returns]);
        given.flatten().for_each(|value| self.value(value));
        let is_run =
            |it: &Stmt| !matches!(it, Stmt::Docstring(_) | Stmt::Global(_) | Stmt::Nonlocal(_));
        let body = Vec::from_iter(definition.body.iter().copied().filter(is_run));
        let body = self.arena.alloc_slice_copy(&body);
        let Shape { hasher, nodes, is_plain, .. } = Shape::of(self.arena, body);
        if is_plain && nodes <= FUNCTION_NODES {
            let bare = Vec::from_iter(parameters.iter().map(|it| Parameter::new(it.name, it.kind)));
            let source = function_source(&bare, is_async, body, self.version);
            self.found.push(Snippet { is_function: true, source, shape: !hasher.finish() });
        }
    }
}

impl<'a> Rewrite<'a> for Finder<'a> {
    fn arena(&self) -> &'a Bump {
        self.arena
    }

    fn expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        expr
    }

    fn function_body(&mut self, body: &'a [Stmt<'a>]) -> &'a [Stmt<'a>] {
        let outer = std::mem::replace(&mut self.in_function, true);
        self.block(body);
        self.in_function = outer;
        body
    }

    fn statement(&mut self, statement: Stmt<'a>) -> Stmt<'a> {
        match statement {
            Stmt::Expr(_) | Stmt::Assign(..) | Stmt::Augment(..) | Stmt::Delete(_) => {
                self.simple(statement)
            }
            Stmt::Return(Some(_)) | Stmt::Raise { .. } | Stmt::Import(_) => self.simple(statement),
            Stmt::Annotate { annotation, value, .. } => {
                value.into_iter().chain([annotation]).for_each(|value| self.value(value));
            }
            Stmt::Assert(test, message) => {
                self.test(test);
                self.simple(Stmt::Assert(FALSE, message));
            }
            Stmt::If(test, ..) | Stmt::While(test, ..) => self.test(test),
            Stmt::For(iteration, ..) => {
                self.value(iteration.iterable);
                self.binding(iteration.target);
            }
            Stmt::With(item, _) => self.value(item.manager),
            Stmt::Define(definition) => self.definition(definition),
            _ => {}
        }
        self.inside_statement(statement)
    }
}

/// Puts names in the place of large operands and of lambdas, and shortens long rows.
struct Cutter<'a> {
    arena: &'a Bump,
    largest: usize,
    /// The outermost expression stays.
    is_inside: bool,
    cut: Vec<ExprRef<'a>>,
}

fn shortened<T>(items: &[T]) -> &[T] {
    if items.len() > 2 * ROW_ITEMS { &items[..3 + items.len() % (ROW_ITEMS - 2)] } else { items }
}

impl<'a> Rewrite<'a> for Cutter<'a> {
    fn arena(&self) -> &'a Bump {
        self.arena
    }

    fn statement(&mut self, statement: Stmt<'a>) -> Stmt<'a> {
        match statement {
            Stmt::Import(it) => {
                Stmt::Import(self.arena.alloc(Import { names: shortened(it.names), ..*it }))
            }
            _ => self.inside_statement(statement),
        }
    }

    fn expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        use Expr::*;
        let is_part = matches!(
            expr,
            Slice(..)
                | Starred(_)
                | DoubleStarred(_)
                | Keyword(..)
                | Pair(..)
                | Field { .. }
                | Formatted(_)
        );
        let is_large = || Shape::of(self.arena, &[Stmt::Expr(expr)]).nodes > self.largest + 1;
        let expr = match *expr {
            Lambda(_, body) => {
                self.cut.push(body);
                return &Name(RESULT);
            }
            _ if self.is_inside && !is_part && is_large() => {
                self.cut.push(expr);
                return &Name(RESULT);
            }
            Display(collection, items) => Display(collection, shortened(items)),
            Call(function, arguments) => Call(function, shortened(arguments)),
            Formatted(parts) => Formatted(shortened(parts)),
            other => other,
        };
        let was_inside = std::mem::replace(&mut self.is_inside, true);
        let rewritten = self.inside_expression(self.arena.alloc(expr));
        self.is_inside = was_inside;
        rewritten
    }
}

struct Shape<'a> {
    arena: &'a Bump,
    hasher: DefaultHasher,
    nodes: usize,
    awaits: bool,
    /// It has no handlers, patterns or nested code.
    is_plain: bool,
}

impl<'a> Shape<'a> {
    fn of(arena: &'a Bump, body: &[Stmt<'a>]) -> Self {
        let mut shape =
            Self { arena, hasher: DefaultHasher::new(), nodes: 0, awaits: false, is_plain: true };
        body.iter().for_each(|&statement| _ = shape.statement(statement));
        shape
    }
}

impl<'a> Rewrite<'a> for Shape<'a> {
    fn arena(&self) -> &'a Bump {
        self.arena
    }

    fn name(&mut self, purpose: Use, name: &'a str) -> &'a str {
        self.hasher.write_u8(purpose as u8);
        name
    }

    fn statement(&mut self, statement: Stmt<'a>) -> Stmt<'a> {
        self.nodes += 1;
        std::mem::discriminant(&statement).hash(&mut self.hasher);
        if let Stmt::Augment(_, operator, _) = statement {
            self.hasher.write_u8(operator as u8);
        }
        match statement {
            Stmt::Define(_) | Stmt::Try(_) | Stmt::With(..) | Stmt::Match(..) => {
                self.is_plain = false
            }
            _ => _ = self.inside_statement(statement),
        }
        self.hasher.write_usize(self.nodes);
        statement
    }

    fn expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        use crate::syntax::Clause;
        self.nodes += 1;
        let detail = match *expr {
            Expr::Constant(Constant::None) => 1,
            Expr::Constant(Constant::Tuple(items)) => 2 + items.len().min(5),
            Expr::Unary(operator, _) => operator as usize,
            Expr::Binary(operator, ..) => operator as usize,
            Expr::Boolean(operator, ..) => operator as usize,
            Expr::Compare(operator, ..) | Expr::Chain(operator, ..) => operator as usize,
            Expr::Display(collection, _) | Expr::Comprehension(collection, ..) => {
                collection as usize
            }
            Expr::Field { conversion, .. } => conversion.map_or(0, |it| it as usize),
            _ => 0,
        };
        let is_async = |clause: &Clause| matches!(clause, Clause::For(it) if it.is_async);
        self.awaits |= matches!(expr, Expr::Await(_))
            || matches!(expr, Expr::Comprehension(.., clauses) if clauses.iter().any(is_async));
        self.is_plain &= !matches!(expr, Expr::Lambda(..) | Expr::Comprehension(..));
        (std::mem::discriminant(expr), detail).hash(&mut self.hasher);
        self.inside_expression(expr);
        self.hasher.write_usize(self.nodes);
        expr
    }
}
