//! The annotations of variables in modules and classes.

use rustc_hash::FxHashMap;

use super::bodies::{Purpose, is_helper};
use super::{Machine, Value};
use crate::failure::{Failure, Result};
use crate::lower::{Op, Pc, Place};
use crate::structure::Kind;
use crate::syntax::{Comparison, Expr, ExprRef, Stmt};
use crate::{Constant, Version, flags};

const MALFORMED: Failure = Failure::Unexpected("annotation");

/// From 3.14, annotations are evaluated later, in a function of their own.
#[derive(Clone, Copy)]
pub struct Deferred<'a> {
    name: &'a str,
    annotation: ExprRef<'a>,
    /// The number that the body notes when it reaches the statement, if it may not.
    condition: Option<i64>,
}

impl<'a> Machine<'a, '_> {
    /// Under `from __future__ import annotations`, the compiler keeps only the text.
    pub(super) fn annotation(&self, annotation: ExprRef<'a>) -> ExprRef<'a> {
        match annotation.as_str() {
            Some(text) if self.code.has_flag(flags::FUTURE_ANNOTATIONS) => {
                // In 3.8 it folds `X[..., None]` first, and then writes the constant by its name.
                let is_folded = self.version == Version::V3_8 && text.contains("Ellipsis");
                let unfold =
                    || text.replace("(Ellipsis,", "(...,").replace(", Ellipsis)", ", ...)");
                let text = if is_folded { self.arena.alloc_str(&unfold()) } else { text };
                self.expr(Expr::Source(text, annotation))
            }
            _ => annotation,
        }
    }

    /// Reads `__annotations__["name"] = annotation`, and says whether that is what this store is.
    pub(super) fn store_annotation(&mut self) -> Result<bool> {
        let [.., object, key] = self.stack[..] else { return Ok(false) };
        let is_annotations = match object.value {
            Value::Expr(Expr::Name("__annotations__")) => self.usage.sets_up_annotations,
            value => matches!(value, Value::Accumulator),
        };
        let (true, Value::Expr(key)) = (is_annotations, key.value) else { return Ok(false) };
        let Some(name) = key.as_str() else { return Ok(false) };
        self.pop()?;
        self.pop()?;
        let annotation = self.pop_expr().map(|annotation| self.translated(annotation))?;
        self.annotate(name, self.annotation(annotation)).map(|()| true)
    }

    /// Joins the annotation to the assignment just before it, if that is to the same name.
    fn annotate(&mut self, name: &'a str, annotation: ExprRef<'a>) -> Result<()> {
        self.usage.has_annotations = true;
        if self.floor == 0
            && let [.., previous, _] = self.trail[..]
            && let previous = &mut self.graph[previous.node]
            && let Kind::Statement(Stmt::Assign([Expr::Name(assigned)], value)) = previous.kind
            && (*assigned, previous.next[0]) == (name, self.node)
        {
            previous.kind =
                Kind::Statement(Stmt::Annotate { name, annotation, value: Some(value) });
            return Ok(());
        }
        self.emit(Stmt::Annotate { name, annotation, value: None })
    }

    /// From 3.14, the compiler's helpers start by refusing formats that they do not know.
    pub(super) fn past_format_check(&self) -> Pc {
        match self.program.peek(self.program.entry) {
            (
                [Op::Load(Place::Local, "format" | ".format"), Op::Constant(_), Op::Compare(_)],
                test,
            ) if matches!(self.unit.purpose, Purpose::Lazy | Purpose::Annotations) => {
                self.program[test].other
            }
            _ => self.program.entry,
        }
    }

    pub(super) fn read_deferred_annotations(&mut self) {
        if self.version < Version::V3_14
            || !matches!(self.unit.purpose, Purpose::Module | Purpose::Class)
        {
            return;
        }
        let helper = self.program.steps().find_map(|step| {
            let Op::Constant(Constant::Code(code)) = step.op else { return None };
            let mut later = self.program.walk(step.next).take(3).map(|(_, step)| step.op);
            let is_stored =
                later.any(|op| matches!(op, Op::Store(_, "__annotate__" | "__annotate_func__")));
            (is_stored && is_helper(code)).then_some(code)
        });
        if let Some(code) = helper {
            self.deferred =
                self.session.annotations(self.inner_unit(code, Purpose::Annotations, &[]));
        }
    }

    /// After running such a helper: what it annotates.
    pub(super) fn annotated(&self) -> Vec<Deferred<'a>> {
        let mut condition = None;
        let read = |visit: &super::Visit| match self.graph[visit.node].kind {
            Kind::Branch(Expr::Compare(Comparison::In, number, _)) => {
                condition = number.as_int();
                None
            }
            Kind::Statement(Stmt::Annotate { name, annotation, .. }) => {
                Some(Deferred { name, annotation, condition: condition.take() })
            }
            _ => None,
        };
        self.trail.iter().filter_map(read).collect()
    }

    /// Reads the note that an annotated statement was reached. Returns the step after it.
    pub(super) fn conditional_annotation(&mut self) -> Result<Option<Pc>> {
        let ([Op::Constant(&Constant::Int(number)), Op::Append(1), Op::Pop], after) =
            self.program.peek(self.step.next)
        else {
            return Ok(None);
        };
        let skipped = self.deferred.iter().position(|it| it.condition == Some(number));
        self.budget.spend(skipped.unwrap_or(self.deferred.len()) / 64)?;
        let Deferred { name, annotation, .. } = self.deferred[skipped.ok_or(MALFORMED)?];
        self.annotate(name, annotation).map(|()| Some(after))
    }
}

/// Puts the annotations that have no trace in the body of a class among its statements, in order.
pub fn place_deferred<'a>(deferred: &[Deferred<'a>], body: &mut Vec<Stmt<'a>>) {
    if deferred.iter().all(|it| it.condition.is_some()) {
        return;
    }
    let mut assigned = FxHashMap::<&str, Vec<usize>>::default();
    let mut placed = FxHashMap::default();
    for (index, statement) in body.iter().enumerate() {
        if let Stmt::Assign([Expr::Name(name)], _) = statement {
            assigned.entry(name).or_default().push(index);
        }
        statement.visit(&mut |inner| {
            if let Stmt::Annotate { annotation, .. } = *inner {
                placed.insert(std::ptr::from_ref(annotation), index);
            }
        });
    }
    let place_of = |it: &Deferred<'a>| placed.get(&std::ptr::from_ref(it.annotation)).copied();
    let old = std::mem::take(body);
    let mut done = 0;
    for run in deferred.split_inclusive(|it| it.condition.is_some()) {
        let limit = run.last().and_then(place_of).unwrap_or(old.len());
        for &Deferred { name, annotation, .. } in run.iter().filter(|it| it.condition.is_none()) {
            let index = assigned
                .get(name)
                .and_then(|all| all.iter().find(|&index| (done..limit).contains(index)));
            let mut value = None;
            if let Some(&index) = index
                && let Stmt::Assign(_, assigned) = old[index]
            {
                body.extend(&old[done..index]);
                (value, done) = (Some(assigned), index + 1);
            }
            body.push(Stmt::Annotate { name, annotation, value });
        }
        let end = old.len().min(limit + 1).max(done);
        body.extend(&old[done..end]);
        done = end;
    }
    body.extend(&old[done..]);
}
