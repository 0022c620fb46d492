//! Statements, definitions and patterns.

use super::{Binary, ExprRef, Iteration};
use crate::{CodeId, Text};

pub type Block<'a> = &'a [Stmt<'a>];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stmt<'a> {
    Expr(ExprRef<'a>),
    Assign(&'a [ExprRef<'a>], ExprRef<'a>),
    Augment(ExprRef<'a>, Binary, ExprRef<'a>),
    Annotate {
        name: &'a str,
        annotation: ExprRef<'a>,
        value: Option<ExprRef<'a>>,
    },
    /// An annotation of something that is not a plain name, which the compiler does not record.
    AnnotateNothing,
    Delete(ExprRef<'a>),
    Return(Option<ExprRef<'a>>),
    Raise {
        exception: Option<ExprRef<'a>>,
        cause: Option<ExprRef<'a>>,
    },
    Assert(ExprRef<'a>, Option<ExprRef<'a>>),
    Break,
    Continue,
    Import(&'a Import<'a>),
    Global(&'a [&'a str]),
    Nonlocal(&'a [&'a str]),
    Define(&'a Definition<'a>),
    If(ExprRef<'a>, Block<'a>, Block<'a>),
    While(ExprRef<'a>, Block<'a>, Block<'a>),
    For(&'a Iteration<'a>, Block<'a>, Block<'a>),
    With(WithItem<'a>, Block<'a>),
    Try(&'a Try<'a>),
    Match(ExprRef<'a>, &'a [Case<'a>]),
    Docstring(Text<'a>),
    Comment(&'a str),
}

impl<'a> Stmt<'a> {
    /// Shows `visitor` this statement and those inside it, but not the bodies of definitions.
    pub fn visit(&self, visitor: &mut impl FnMut(&Stmt<'a>)) {
        visitor(self);
        let blocks = match *self {
            Self::If(_, body, rest) | Self::While(_, body, rest) | Self::For(_, body, rest) => {
                vec![body, rest]
            }
            Self::With(_, body) => vec![body],
            Self::Try(it) => it
                .handlers
                .iter()
                .map(|(_, body)| *body)
                .chain([it.body, it.otherwise])
                .chain(it.finally)
                .collect(),
            Self::Match(_, cases) => cases.iter().map(|case| case.body).collect(),
            _ => return,
        };
        blocks.into_iter().flatten().for_each(|inner| inner.visit(visitor));
    }

    /// Whether the next statement is never reached from this simple statement.
    pub fn ends_flow(&self) -> bool {
        match self {
            Self::Assert(test, _) => *test == super::FALSE,
            other => matches!(other, Self::Return(_) | Self::Raise { .. }),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Import<'a> {
    pub is_lazy: bool,
    /// The number of leading dots and the module, in a `from` import.
    pub from: Option<(usize, &'a str)>,
    /// What is imported, each with the name after `as`.
    pub names: &'a [(&'a str, Option<&'a str>)],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WithItem<'a> {
    pub is_async: bool,
    pub manager: ExprRef<'a>,
    pub target: Option<ExprRef<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Try<'a> {
    pub body: Block<'a>,
    pub handlers: &'a [(Catch<'a>, Block<'a>)],
    pub otherwise: Block<'a>,
    pub finally: Option<Block<'a>>,
}

/// `except class as name`
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Catch<'a> {
    pub is_star: bool,
    pub class: Option<ExprRef<'a>>,
    pub name: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Case<'a> {
    pub pattern: &'a Pattern<'a>,
    pub guard: Option<ExprRef<'a>>,
    pub body: Block<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pattern<'a> {
    Wildcard,
    Value(ExprRef<'a>),
    /// With a wildcard inside, it is a plain capture.
    As(&'a Pattern<'a>, &'a str),
    Or(&'a [Pattern<'a>]),
    Sequence(&'a [Pattern<'a>]),
    Star(&'a Pattern<'a>),
    Mapping {
        keys: &'a [ExprRef<'a>],
        values: &'a [Pattern<'a>],
        rest: Option<&'a str>,
    },
    /// The keywords name the last of the items.
    Class {
        class: ExprRef<'a>,
        items: &'a [Pattern<'a>],
        keywords: &'a [&'a str],
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub kind: DefinitionKind<'a>,
    /// Outermost first.
    pub decorators: &'a [ExprRef<'a>],
    /// The annotation of a type parameter is its bound.
    pub type_parameters: &'a [Parameter<'a>],
    pub body: Block<'a>,
    /// The code object that the body came from.
    pub code: Option<CodeId>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DefinitionKind<'a> {
    Function { is_async: bool, parameters: &'a [Parameter<'a>], returns: Option<ExprRef<'a>> },
    Class(&'a [ExprRef<'a>]),
    TypeAlias(ExprRef<'a>),
}

impl<'a> Definition<'a> {
    pub fn new(name: &'a str, kind: DefinitionKind<'a>, body: Block<'a>) -> Self {
        Self { name, kind, decorators: &[], type_parameters: &[], body, code: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub kind: ParameterKind,
    pub annotation: Option<ExprRef<'a>>,
    pub default: Option<ExprRef<'a>>,
}

impl<'a> Parameter<'a> {
    pub fn new(name: &'a str, kind: ParameterKind) -> Self {
        Self { name, kind, annotation: None, default: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParameterKind {
    PositionalOnly,
    Plain,
    Star,
    KeywordOnly,
    DoubleStar,
}
