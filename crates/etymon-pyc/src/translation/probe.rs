//! Checks an answer on its own: it is written as a small module, which the caller compiles.

use bumpalo::Bump;

use super::draft::Draft;
use super::listing::{self, Entry, Item};
use super::parse::parse;
use super::piece::{Mode, Operand, Piece};
use crate::lower::{Op, Place, lower};
use crate::order::NOWHERE;
use crate::recover::parameters;
use crate::syntax::{Block, Definition, DefinitionKind, Expr, Parameter, Stmt};
use crate::{Code, Version, dead, equivalence, flags, print};

/// The most instructions of a function that is translated whole.
const BODY_ITEMS: usize = 120;
/// The same, for the faithful translation of one that has jumps.
const BRANCHING_BODY_ITEMS: usize = 56;

/// Follows a statement, since the compiler would copy a short ending into each arm of it.
const PADDING: Stmt = Stmt::Expr(&Expr::Attribute(
    &Expr::Attribute(&Expr::Attribute(&Expr::Name("_"), "_"), "_"),
    "_",
));

/// A module of one function.
pub(super) fn function_source(
    parameters: &[Parameter],
    is_async: bool,
    body: Block,
    version: Version,
) -> String {
    let kind = DefinitionKind::Function { is_async, parameters, returns: None };
    print::unbroken(&[Stmt::Define(&Definition::new("_", kind, body))], version)
}

/// A module that starts with the statement, or whose function does.
pub(super) fn statement_source(
    statement: Stmt,
    is_outside_functions: bool,
    is_async: bool,
    version: Version,
) -> String {
    let body = [statement, PADDING];
    match is_outside_functions && !matches!(statement, Stmt::Return(_)) {
        true => print::unbroken(&body, version),
        false => function_source(&[], is_async, &body, version),
    }
}

/// The first statement of a module that `Piece::source` gave.
pub fn first_statement<'a>(arena: &'a Bump, module: &'a Code<'a>) -> Option<Piece<'a>> {
    let mut uncut = Draft::new(None);
    uncut.piece_items = usize::MAX;
    // An empty draft owns no memory, so the arena may keep it.
    arena.alloc(uncut).questions(arena, module).into_iter().next()
}

/// The function of a module that `Body::source` gave.
pub fn first_function<'a>(module: &'a Code<'a>) -> Option<&'a Code<'a>> {
    module.children().next()
}

impl Piece<'_> {
    /// A module that tries `output` as this statement. `None` if it is no statement.
    pub fn source(&self, output: &str, version: Version) -> Option<String> {
        let arena = Bump::new();
        let stand_in = |place| Some(&*arena.alloc(Expr::Name(arena.alloc_str(&stand_in(place)))));
        let &[statement] = parse(&arena, output, &self.slots, &stand_in)? else { return None };
        Some(statement_source(statement, self.is_outside_functions, self.awaits, version))
    }

    /// Whether such a module compiled to the same instructions.
    pub fn is_rebuilt_by(&self, module: &Code) -> bool {
        let arena = Bump::new();
        let Some(rebuilt) = first_statement(&arena, module) else { return false };
        let mut slots = self.slots.iter().zip(&rebuilt.slots).enumerate();
        self.text() == rebuilt.text()
            && slots.all(|(place, (own, other))| match own.operand {
                Operand::Written(_) | Operand::Part(_) => {
                    other.operand == Operand::Name(&stand_in(place))
                }
                operand => other.operand == operand,
            })
    }
}

fn stand_in(place: usize) -> String {
    format!("_part{place}")
}

/// A function that is short and plain enough to be translated whole.
pub struct Body<'a> {
    pub piece: Piece<'a>,
    pub code: &'a Code<'a>,
    globals: Vec<&'a str>,
}

impl<'a> Body<'a> {
    /// `None` for a function with handlers, patterns or nested code, or a long one.
    pub fn of(arena: &'a Bump, code: &'a Code<'a>, mode: Mode) -> Option<Self> {
        let is_plain = code.has_flag(flags::OPTIMIZED) && !code.name.starts_with(['<', '.']);
        if !is_plain || code.name == "__annotate__" || code.bytecode.len() > 64 * BODY_ITEMS {
            return None;
        }
        let program = lower(arena, code).ok()?;
        let mut order = Vec::from_iter((0..).zip(&program.ranks).filter(|(_, it)| **it != NOWHERE));
        order.sort_unstable_by_key(|&(_, rank)| rank);
        let entries = Vec::from_iter(order.iter().map(|&(pc, _)| Entry::of(&program, pc)));
        let items = listing::normalise(arena, &listing::list(&program, code.id, &entries));
        let branches = items.iter().any(|item| matches!(item, Item::Label(_)));
        let most =
            if branches && mode == Mode::Faithful { BRANCHING_BODY_ITEMS } else { BODY_ITEMS };
        if items.len() > most || program.steps().any(|step| matches!(step.op, Op::Save(_))) {
            return None;
        }
        let global = |item: &Item<'a>| match *item {
            Item::Step(Op::Store(Place::Global, name) | Op::Delete(Place::Global, name)) => {
                Some(name)
            }
            _ => None,
        };
        let piece = Piece::spell(mode, &items, &code.variables[..code.parameter_count()])?;
        Some(Self { piece, code, globals: items.iter().filter_map(global).collect() })
    }

    pub(super) fn parse<'b>(&self, arena: &'b Bump, output: &str) -> Option<Block<'b>>
    where
        'a: 'b,
    {
        let body = parse(arena, output, &self.piece.slots, &|_| None)?;
        Some(body.strip_suffix(&[Stmt::Return(None)]).unwrap_or(body))
    }

    /// The statements that `output` stands for. `None` if it is not Python.
    pub fn statements(&self, output: &str) -> Option<String> {
        Some(print::unbroken(self.parse(&Bump::new(), output)?, self.code.version))
    }

    /// A module that tries `output` as this function.
    pub fn source(&self, output: &str) -> Option<String> {
        let arena = &Bump::new();
        let declaration = (!self.globals.is_empty()).then_some(Stmt::Global(&self.globals));
        let body = [declaration.as_slice(), self.parse(arena, output)?].concat();
        let is_async = self.code.has_flag(flags::COROUTINE | flags::ASYNC_GENERATOR);
        Some(function_source(&parameters(self.code), is_async, &body, self.code.version))
    }

    /// Whether such a module compiled to an equivalent function: for a clean one, once both are
    /// without what is provably dead.
    pub fn is_rebuilt_by(&self, module: &Code) -> bool {
        let Some(rebuilt) = first_function(module) else { return false };
        if self.piece.mode != Mode::Clean {
            return equivalence::do_the_same(self.code, rebuilt);
        }
        let arena = Bump::new();
        let (original, rebuilt) = (dead::remove(&arena, self.code), dead::remove(&arena, rebuilt));
        equivalence::do_the_same(&original.code, &rebuilt.code)
    }
}
