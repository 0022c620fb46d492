//! How often real code takes each rule of the grammar.

use std::collections::BTreeMap;

use bumpalo::Bump;

use crate::Code;
use crate::recover::Session;
use crate::syntax::{self, Collection, Expr, ExprRef, Rewrite, Stmt};

/// A rule's weight is its share of its kind, in these parts, and at least `RAREST` of them.
const PARTS: u64 = 1000;
const RAREST: u64 = 5;

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    // Statements
    If, For, While, Try, With, Match, Function, Class,
    CallStatement, Assignment, ChainedAssignment, Unpacking, ParallelAssignment, Augmented, Annotated,
    Bare, Delete, Assert, Import, YieldStatement, AwaitStatement, TypeAlias,
    // Expressions
    Call, Access, Arithmetic, Display, Comprehension, Formatted, Lambda, Sign, Named, Await, Yield,
    Comparison, And, Or, Not, Conditional,
}

#[derive(Debug, Clone, Default)]
pub struct Frequencies(BTreeMap<Form, u64>);

impl Frequencies {
    pub fn of(module: &Code) -> Self {
        let arena = Bump::new();
        let mut counter = Counter { arena: &arena, counts: Self::default() };
        counter.block(Session::by_rules(&arena, module));
        counter.counts
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(&form, count)| *self.0.entry(form).or_default() += count);
    }

    /// The weight of a rule that leads to any of the forms from `first` to `last`.
    pub(super) fn weight(&self, first: Form, last: Form) -> Option<u32> {
        let sum = |first, last| self.0.range(first..=last).map(|(_, count)| count).sum::<u64>();
        let all = match first < Form::Call {
            true => sum(Form::If, Form::TypeAlias),
            false => sum(Form::Call, Form::Conditional),
        };
        Some((sum(first, last) * PARTS).checked_div(all)?.max(RAREST) as u32)
    }
}

struct Counter<'a> {
    arena: &'a Bump,
    counts: Frequencies,
}

impl Counter<'_> {
    fn count(&mut self, form: Option<Form>) {
        form.into_iter().for_each(|form| *self.counts.0.entry(form).or_default() += 1);
    }
}

impl<'a> Rewrite<'a> for Counter<'a> {
    fn arena(&self) -> &'a Bump {
        self.arena
    }

    fn statement(&mut self, statement: Stmt<'a>) -> Stmt<'a> {
        use Collection::Tuple;
        self.count(match statement {
            Stmt::If(..) => Some(Form::If),
            Stmt::For(..) => Some(Form::For),
            Stmt::While(..) => Some(Form::While),
            Stmt::Try(_) => Some(Form::Try),
            Stmt::With(..) => Some(Form::With),
            Stmt::Match(..) => Some(Form::Match),
            Stmt::Define(definition) => Some(match definition.kind {
                syntax::DefinitionKind::Function { .. } => Form::Function,
                syntax::DefinitionKind::Class(_) => Form::Class,
                syntax::DefinitionKind::TypeAlias(_) => Form::TypeAlias,
            }),
            Stmt::Expr(Expr::Call(..)) => Some(Form::CallStatement),
            Stmt::Expr(Expr::Yield(_) | Expr::YieldFrom(_)) => Some(Form::YieldStatement),
            Stmt::Expr(Expr::Await(_)) => Some(Form::AwaitStatement),
            Stmt::Expr(_) => Some(Form::Bare),
            Stmt::Assign([Expr::Display(..)], Expr::Display(Tuple, _)) => {
                Some(Form::ParallelAssignment)
            }
            Stmt::Assign([Expr::Display(..)], _) => Some(Form::Unpacking),
            Stmt::Assign([_], _) => Some(Form::Assignment),
            Stmt::Assign(..) => Some(Form::ChainedAssignment),
            Stmt::Augment(..) => Some(Form::Augmented),
            Stmt::Annotate { .. } => Some(Form::Annotated),
            Stmt::Delete(_) => Some(Form::Delete),
            Stmt::Assert(..) => Some(Form::Assert),
            Stmt::Import(_) => Some(Form::Import),
            _ => None,
        });
        self.inside_statement(statement)
    }

    fn expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        self.count(match *expr {
            Expr::Call(..) => Some(Form::Call),
            Expr::Attribute(..) | Expr::Subscript(..) => Some(Form::Access),
            Expr::Binary(..) => Some(Form::Arithmetic),
            Expr::Display(..) => Some(Form::Display),
            Expr::Comprehension(..) => Some(Form::Comprehension),
            Expr::Formatted(_) | Expr::Template(_) => Some(Form::Formatted),
            Expr::Lambda(..) => Some(Form::Lambda),
            Expr::Unary(syntax::Unary::Not, _) => Some(Form::Not),
            Expr::Unary(..) => Some(Form::Sign),
            Expr::Named(..) => Some(Form::Named),
            Expr::Await(_) => Some(Form::Await),
            Expr::Yield(_) | Expr::YieldFrom(_) => Some(Form::Yield),
            Expr::Compare(..) | Expr::Chain(..) => Some(Form::Comparison),
            Expr::Boolean(syntax::Boolean::And, ..) => Some(Form::And),
            Expr::Boolean(..) => Some(Form::Or),
            Expr::Conditional { .. } => Some(Form::Conditional),
            _ => None,
        });
        self.inside_expression(expr)
    }
}
