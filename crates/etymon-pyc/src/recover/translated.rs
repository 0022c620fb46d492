//! Puts a translator's expressions and simple statements in the place of the machine's own, which
//! then served only to find where each starts and ends.

use super::trace::Span;
use super::{Machine, Purpose, Slot, Value};
use crate::failure::{Failure, Result};
use crate::lower::Op;
use crate::structure::{Id, Kind};
use crate::syntax::{Block, Catch, ELLIPSIS, Expr, ExprRef, Iteration, NONE, Stmt, WithItem};
use crate::translation::listing::{Item, normalise};

impl<'a> Machine<'a, '_> {
    /// The function's statements, if the translator wrote them all at once.
    pub(super) fn whole_body(&self) -> Option<Block<'a>> {
        self.session.writer.as_ref()?.body(self.code)
    }

    /// While there are questions, a gap may yet be filled.
    pub(super) fn is_complete(&self) -> Result<()> {
        let has_gap = self.trace.as_ref().is_some_and(|trace| trace.has_gap);
        let is_final = self.session.writer.as_ref().is_some_and(|it| it.questions.is_empty());
        if has_gap && is_final { Err(Failure::Untranslated) } else { Ok(()) }
    }

    fn or_gap<T>(&mut self, written: Option<T>, stand_in: T) -> T {
        self.tracing(|trace| trace.has_gap |= written.is_none());
        written.unwrap_or(stand_in)
    }

    fn traced_items(&mut self, span: Option<Span>) -> Option<Vec<Item<'a>>> {
        let items = normalise(self.arena, &self.list(span?)?);
        self.budget.spend(items.len()).ok().map(|()| items)
    }

    /// What the translator makes of the steps that gave `expr`.
    pub(super) fn translated(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        let Some(span) = self.trace.as_ref().map(|trace| trace.value(expr)) else { return expr };
        match (&span, *expr) {
            // One item of a constant, or a default that the code around has translated.
            (None, Expr::Constant(_)) => expr,
            (None, Expr::Keyword(name, value)) => {
                self.arena.alloc(Expr::Keyword(name, self.translated(value)))
            }
            (None, Expr::Starred(value)) => self.arena.alloc(Expr::Starred(self.translated(value))),
            (None, Expr::DoubleStarred(value)) => {
                self.arena.alloc(Expr::DoubleStarred(self.translated(value)))
            }
            (None, _) if self.unit.purpose == Purpose::Generic => expr,
            _ => {
                let items = self.traced_items(span);
                let written = items.and_then(|it| self.session.writer.as_mut()?.expression(&it));
                self.or_gap(written, ELLIPSIS)
            }
        }
    }

    pub(super) fn translated_slots(&mut self, slots: &'a [Slot<'a>]) -> Result<&'a [Slot<'a>]> {
        if self.trace.is_none() {
            return Ok(slots);
        }
        let translate = |&slot: &Slot<'a>| {
            let expr = self.take_expr(slot)?;
            let written = self.translated(expr);
            // A gap must still pass for the defaults.
            Ok(Slot {
                value: Value::Expr(if written == ELLIPSIS { expr } else { written }),
                ..slot
            })
        };
        slots.iter().map(translate).collect::<Result<Vec<_>>>().map(|slots| self.slice(&slots))
    }

    fn translated_statement(
        &mut self,
        first: Option<Item<'a>>,
        span: Option<Span>,
        last: Option<Item<'a>>,
    ) -> Option<Stmt<'a>> {
        let items = Vec::from_iter(first.into_iter().chain(self.traced_items(span)?).chain(last));
        self.session.writer.as_mut()?.statement(&items)
    }

    /// A target is translated as an assignment to it.
    fn translated_target(&mut self, node: Id) -> ExprRef<'a> {
        let span = self.trace.as_ref().and_then(|trace| trace.target(node));
        let target = match self.translated_statement(Some(Item::Written(NONE)), span, None) {
            Some(Stmt::Assign(&[target], _)) => Some(target),
            _ => None,
        };
        self.or_gap(target, ELLIPSIS)
    }

    fn translated_simple(&mut self, node: Id, statement: Stmt<'a>) -> Option<Stmt<'a>> {
        let trace = self.trace.as_ref()?;
        let span = trace.statement(node);
        match statement {
            // The end of the code, and what was translated as it was met.
            Stmt::Return(None) | Stmt::Define(_) | Stmt::Annotate { value: None, .. } => {
                Some(statement)
            }
            // Between a value and its return, blocks are left.
            Stmt::Return(Some(value)) => {
                self.translated_statement(None, trace.value(value), Some(Item::Step(Op::Return)))
            }
            Stmt::Annotate { name, annotation, .. } => {
                match self.translated_statement(None, span, None)? {
                    Stmt::Assign([_], value) => {
                        Some(Stmt::Annotate { name, annotation, value: Some(value) })
                    }
                    _ => None,
                }
            }
            _ => self.translated_statement(None, span, None),
        }
    }

    pub(super) fn translate_nodes(&mut self) -> Result<()> {
        if self.trace.is_none() {
            return Ok(());
        }
        for id in self.graph.order() {
            self.graph[id].kind = match self.graph[id].kind {
                Kind::Statement(statement) => {
                    let written = self.translated_simple(id, statement);
                    let stand_in = if statement.ends_flow() {
                        Stmt::Return(None)
                    } else {
                        Stmt::Expr(ELLIPSIS)
                    };
                    let is_fitting = |it: &Stmt| it.ends_flow() == statement.ends_flow();
                    Kind::Statement(self.or_gap(written.filter(is_fitting), stand_in))
                }
                Kind::Branch(test) => Kind::Branch(self.translated(test)),
                Kind::For(Iteration { is_async, iterable, .. }) => Kind::For(Iteration {
                    is_async,
                    iterable: self.translated(iterable),
                    target: self.translated_target(id),
                }),
                Kind::With { item: WithItem { is_async, manager, target }, body } => {
                    let manager = self.translated(manager);
                    let target = target.map(|_| self.translated_target(id));
                    Kind::With { item: WithItem { is_async, manager, target }, body }
                }
                Kind::Catch(catch) => {
                    Kind::Catch(Catch { class: catch.class.map(|it| self.translated(it)), ..catch })
                }
                Kind::Case { subject, pattern } => {
                    Kind::Case { subject: subject.map(|it| self.translated(it)), pattern }
                }
                other => other,
            };
        }
        self.is_complete()
    }
}
