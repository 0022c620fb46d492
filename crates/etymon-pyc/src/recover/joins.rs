//! Tests, and the places where the arms of `and`, `or` and conditional expressions meet again.
//!
//! A test is first taken for a statement's. When paths then meet with a value on the stack, the tests
//! that parted them are folded into that value, and the path goes on from the first of them.

use std::cmp::Reverse;

use super::{Machine, Value};
use crate::failure::{Failure, Result};
use crate::lower::Pc;
use crate::order::NOWHERE;
use crate::structure::{Id, KEPT, Kind, Level};

/// A node of the trail.
#[derive(Clone, Copy)]
pub struct Visit {
    pub node: Id,
    /// The floor when it was opened.
    pub floor: usize,
    /// The step that its value goes to, and the height of the stack with that value on top.
    pub waits_at: Option<(Pc, usize)>,
}

impl Machine<'_, '_> {
    pub(super) fn branch(&mut self, keeps: Option<bool>, pc: Pc) -> Result<()> {
        let test = self.pop_expr()?;
        self.note_guard(pc)?;
        let node = self.fill(Kind::Branch(test));
        self.graph[node].is_grouped = self.step.is_grouped;
        self.floor = if self.has_operand() { self.stack.len() } else { 0 };
        for (side, target) in [self.step.next, self.step.other].into_iter().enumerate() {
            if keeps == Some(side == 0) {
                self.graph.link(node, side, KEPT);
                self.wait_at(target, self.stack.len() + 1);
            } else {
                self.fork(side, target)?;
            }
        }
        Ok(())
    }

    fn wait_at(&mut self, pc: Pc, height: usize) {
        let place = self.trail.len() - 1;
        self.trail[place].waits_at = Some((pc, height));
        self.waiting.push(place);
    }

    fn is_waiting_for(&self, visit: Visit, pc: Pc, height: usize) -> bool {
        visit.waits_at.is_some_and(|(at, its_height)| {
            its_height == height && self.program.same_ending(at, pc)
        })
    }

    /// Brings the value on top of the stack to `pc`. Says whether this path goes on from there, with
    /// the whole expression as its value, or has ended to wait for other arms.
    pub(super) fn meet(&mut self, pc: Pc, mut is_arm: bool) -> Result<bool> {
        let height = self.stack.len();
        loop {
            let rank = self.program.ranks[pc as usize];
            let has_arms_to_run = self.program[pc].is_join
                && self.queue.peek().is_some_and(|Reverse((it, _))| *it < rank);
            let has_arms_waiting = self
                .waiting
                .last()
                .is_some_and(|&place| self.is_waiting_for(self.trail[place], pc, height));
            let least_values = if std::mem::take(&mut is_arm) { 1 } else { 2 };
            if !(least_values == 1 || has_arms_to_run || has_arms_waiting) {
                return Ok(true);
            }
            self.depth = 0;
            let value = self.pop_expr()?;
            self.fill(Kind::Value(value));
            self.wait_at(pc, height);
            let Some(place) = self.start_of_expression(pc, height, least_values)? else {
                return Ok(false);
            };
            let root = self.fold_trail(place);
            let Kind::Value(whole) = self.graph[root].kind else {
                return Err(Failure::Unexpected("conditional expression"));
            };
            self.depth = self.graph[root].depth;
            self.reopen(place);
            self.push(Value::Expr(whole))?;
        }
    }

    /// The shortest end of the trail that is entered only at its start, and left only with a value
    /// for `pc`.
    fn start_of_expression(
        &mut self,
        pc: Pc,
        height: usize,
        least_values: usize,
    ) -> Result<Option<usize>> {
        let (mut edges, mut arrivals, mut values) = (0, 0, 0);
        for (place, &visit) in self.trail.iter().enumerate().rev() {
            self.budget.spend(1)?;
            let node = &self.graph[visit.node];
            let is_part =
                |id: Id| matches!(self.graph.kind(id), Some(Kind::Branch(_) | Kind::Value(_)));
            let mut onward = node.next.into_iter().filter(|&id| id < KEPT);
            edges += onward.clone().count() as u32;
            values += usize::from(visit.waits_at.is_some());
            if !is_part(visit.node)
                || !onward.all(is_part)
                || (visit.waits_at.is_some() && !self.is_waiting_for(visit, pc, height))
            {
                break;
            }
            if matches!(node.kind, Kind::Branch(_)) && edges == arrivals && values >= least_values {
                return Ok(Some(place));
            }
            arrivals += node.arrivals;
        }
        Ok(None)
    }

    /// Folds the tests from a place in the trail on, and returns the node at that place.
    pub(super) fn fold_trail(&mut self, place: usize) -> Id {
        let nodes: Vec<_> = self.trail[place..].iter().map(|visit| visit.node).collect();
        self.graph.fold_conditions(&nodes, Level::Expression);
        nodes[0]
    }

    /// Forgets the trail from a place on, and makes the node there the open one again.
    pub(super) fn reopen(&mut self, place: usize) {
        let Visit { node, floor, .. } = self.trail[place];
        self.trail.truncate(place);
        self.tracing(|trace| trace.reopen(node));
        while self.waiting.pop_if(|waiting| *waiting >= place).is_some() {}
        (self.floor, self.scope) = (floor, self.graph[node].scope);
        (self.graph[node].kind, self.graph[node].next) = (Kind::Pass, [NOWHERE; 2]);
        self.open(node);
    }
}
