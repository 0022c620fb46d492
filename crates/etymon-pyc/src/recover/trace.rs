//! Which steps each value and statement was made of, so that a translator can be shown them.

use std::ops::Range;
use std::ptr;

use rustc_hash::FxHashMap;

use super::{Machine, Purpose, Slot, Value};
use crate::lower::{Op, Pc};
use crate::structure::Id;
use crate::syntax::{Expr, ExprRef};
use crate::translation::listing::{self, Entry, Item, Shown};

/// Places among the entries.
pub type Span = Range<usize>;

#[derive(Default)]
pub struct Trace<'a> {
    /// In the order that they were run, in which an expression's steps stay together.
    pub entries: Vec<Entry<'a>>,
    statement_start: usize,
    /// Where the operands of the step in hand start.
    value_start: usize,
    /// Of each value that was pushed, by its serial.
    pushed: Vec<Span>,
    values: FxHashMap<*const Expr<'a>, Span>,
    /// For each node: its statement, and where its value starts.
    nodes: FxHashMap<Id, (Span, usize)>,
    /// What binds the target of a `for` or `with`.
    targets: FxHashMap<Id, Span>,
    /// Whether the translator has left something unwritten.
    pub has_gap: bool,
}

impl<'a> Trace<'a> {
    pub fn value(&self, expr: ExprRef<'a>) -> Option<Span> {
        self.values.get(&ptr::from_ref(expr)).cloned()
    }

    pub fn statement(&self, node: Id) -> Option<Span> {
        self.nodes.get(&node).map(|(span, _)| span.clone())
    }

    pub fn target(&self, node: Id) -> Option<Span> {
        self.targets.get(&node).cloned()
    }

    fn span(&mut self, slot: Slot) -> &mut Span {
        &mut self.pushed[slot.serial as usize - 1]
    }

    pub fn start_statement(&mut self) {
        self.statement_start = self.entries.len();
    }

    pub fn push(&mut self) {
        self.pushed.push(self.value_start.min(self.entries.len())..self.entries.len());
    }

    pub fn pop(&mut self, slot: Slot) {
        if slot.value.is_operand() {
            self.value_start = self.value_start.min(self.span(slot).start);
        }
    }

    /// The step in hand has added to the slot's value.
    pub fn extend(&mut self, slot: Slot) {
        self.span(slot).end = self.entries.len();
    }

    pub fn name(&mut self, expr: ExprRef<'a>, slot: Slot) {
        let span = self.span(slot).clone();
        self.values.insert(ptr::from_ref(expr), span);
    }

    pub fn fill(&mut self, node: Id) {
        self.nodes.insert(node, (self.statement_start..self.entries.len(), self.value_start));
    }

    /// All that has run since the node was filled is part of its value.
    pub fn reopen(&mut self, node: Id) {
        if let Some((statement, value_start)) = self.nodes.get(&node) {
            (self.statement_start, self.value_start) = (statement.start, *value_start);
        }
    }

    pub fn bind(&mut self, node: Id) {
        self.targets.insert(node, self.statement_start..self.entries.len());
    }

    /// Forgets the steps since the slot's value was whole.
    pub fn go_back_to(&mut self, slot: Slot) {
        let end = self.span(slot).end;
        self.entries.truncate(end);
    }

    /// How the step in hand is shown.
    pub fn show(&mut self, shown: Shown<'a>) {
        self.entries.last_mut().into_iter().for_each(|entry| entry.shown = shown);
    }

    /// The step in hand stands for all up to `next`.
    pub fn skip_to(&mut self, next: Pc) {
        self.entries.last_mut().into_iter().for_each(|entry| entry.next = next);
    }

    /// The slot is an operand of the step in hand, and is not shown.
    pub fn hide(&mut self, slot: Slot) {
        self.pop(slot);
        let span = self.span(slot).clone();
        self.hide_span(span);
    }

    fn hide_span(&mut self, span: Span) {
        let entries = self.entries.get_mut(span).unwrap_or_default();
        entries.iter_mut().for_each(|entry| entry.shown = Shown::Nothing);
    }

    /// Shows `items` in the place of the step in hand and its operands.
    pub fn replace_value(&mut self, items: &'a [Item<'a>]) {
        self.hide_span(self.value_start..self.entries.len());
        self.show(Shown::Items(items));
    }
}

impl<'a> Machine<'a, '_> {
    #[inline]
    pub(super) fn tracing(&mut self, note: impl FnOnce(&mut Trace<'a>)) {
        if let Some(trace) = &mut self.trace {
            note(trace);
        }
    }

    #[inline]
    pub(super) fn trace_step(&mut self, pc: Pc) {
        let starts_statement = self.trace.is_some() && !self.has_operand();
        let Some(trace) = &mut self.trace else { return };
        if starts_statement {
            trace.start_statement();
        }
        trace.value_start = trace.entries.len();
        trace.entries.push(Entry::of(self.program, pc));
    }

    /// The steps after the one in hand, which were read with it.
    pub(super) fn trace_until(&mut self, end: Pc) {
        let (program, next) = (self.program, self.step.next);
        let steps = program.walk(next).take(program.size()).take_while(|&(pc, _)| pc != end);
        self.tracing(|trace| trace.entries.extend(steps.map(|(pc, _)| Entry::of(program, pc))));
    }

    /// An inlined comprehension moves its saved variables about, which says nothing of the source.
    pub(super) fn trace_swap(&mut self, low: usize) {
        let is_saved = |slot: &Slot| matches!(slot.value, Value::Saved);
        let is_comprehension = || {
            let starts_loop =
                |(_, step): (Pc, &crate::lower::Step)| matches!(step.op, Op::Next { .. });
            self.stack[low..].iter().any(is_saved)
                || self.program.walk(self.step.next).take(2).any(starts_loop)
        };
        if self.trace.is_some() && is_comprehension() {
            self.tracing(|trace| trace.show(Shown::Nothing));
        }
    }

    pub(super) fn list(&self, span: Span) -> Option<Vec<Item<'a>>> {
        Some(listing::list(self.program, self.code.id, self.trace.as_ref()?.entries.get(span)?))
    }

    /// Hands this code's steps to the code around it, which shows them as later versions inline them.
    pub(super) fn list_comprehension(&mut self) {
        let Some(trace) = &mut self.trace else { return };
        for entry in &mut trace.entries {
            if let Shown::Step(Op::Load(_, ".0") | Op::Return) = entry.shown {
                entry.shown = Shown::Nothing;
            }
        }
        let all = 0..trace.entries.len();
        let start = (self.unit.purpose == Purpose::Generator).then_some(Item::Generator);
        let items = Vec::from_iter(start.into_iter().chain(self.list(all).unwrap_or_default()));
        self.session.comprehension = self.is_complete().ok().map(|()| self.slice(&items));
    }

    /// Shows the call of a comprehension's code as that code.
    pub(super) fn trace_comprehension(&mut self, value: Value<'a>) {
        let (Value::Expr(_) | Value::Awaited(_)) = value else { return };
        let items = self.session.comprehension.take();
        self.tracing(|trace| {
            trace.has_gap |= items.is_none();
            trace.show(Shown::Items(items.unwrap_or_default()));
        });
    }
}
