//! `for` and `while`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{Context, Flow, Id, Kind, Loop, Structurer};
use crate::failure::{Failure, Result};
use crate::order::NOWHERE;
use crate::syntax::{Iteration, Stmt, TRUE};

/// The line and offset of a node, which together give the order of the source.
type Position = (u32, u32);

/// The nodes just outside the body of a loop, while that body grows.
#[derive(Default)]
struct Frontier {
    /// How many edges from the body lead to each.
    arrivals: FxHashMap<Id, u32>,
    /// Those that only the body leads to, so that they could be part of it. Nodes of the scopes
    /// inside the loop, which have to be, have no position and come first.
    candidates: BinaryHeap<Reverse<(Option<Position>, Id)>>,
}

impl<'a> Structurer<'_, 'a> {
    pub(super) fn for_loop(
        &mut self,
        head: Id,
        iteration: Iteration<'a>,
        context: Context,
    ) -> Result<Flow> {
        let graph = self.graph;
        let Some(&Kind::Iterate { body: scope }) = graph.kind(head) else {
            return Err(Failure::Unstructured("a loop with no head"));
        };
        let exhausted = graph[head].next[1];
        let breaks = || self.analysis.exits(scope).filter(|&id| id != head);
        let is_shared =
            |id: Id| !graph.is_end(id) && self.analysis.meetings(head).any(|it| it == id);
        let is_after_else = |id: Id| {
            graph[id].line > graph[exhausted].line && graph[exhausted].line > graph[head].line
        };
        let exit = (breaks().find(|&id| !graph.is_movable(id)))
            .or_else(|| breaks().find(|&id| is_shared(id) || is_after_else(id)))
            .filter(|&id| !graph.same_ending(id, exhausted))
            .unwrap_or(exhausted);
        let inside =
            Context { innermost: Some(Loop { head, exit }), ..context.inner_scope(scope, head) };
        let (body, _) = self.block(Flow::along(&graph[head], 0), inside)?;
        let (otherwise, _) = self.block(Flow::to(exhausted), context.inner(exit))?;
        self.out.push(Stmt::For(graph.arena.alloc(iteration), body, otherwise));
        Ok(Flow::to(exit))
    }

    pub(super) fn while_loop(&mut self, head: Id, context: Context) -> Result<Flow> {
        let (graph, node) = (self.graph, &self.graph[head]);
        let cycle = self.mark_cycle(head)?;
        let test = match node.kind {
            Kind::Branch(test) => {
                (0..2).find(|&side| self.is_loop_test(head, side)).map(|side| (test, side))
            }
            _ => None,
        };
        let failed = test.map(|(_, side)| node.next[1 - side]);
        let exit = self.loop_exit(head, &cycle, failed)?;
        let inside = Context { innermost: Some(Loop { head, exit }), ..context.inner(head) };
        let start = self.out.len();
        let first = match test {
            Some((_, side)) => Flow::along(node, side),
            None => self.statement(head, inside)?,
        };
        self.sequence(first, inside)?;
        let body = self.finish_block(start);
        let (otherwise, _) =
            self.block(Flow::to(failed.unwrap_or(NOWHERE)), context.inner(exit))?;
        let test = test.map_or(TRUE, |(test, side)| graph.facing(test, side));
        self.out.push(Stmt::While(test, body, otherwise));
        Ok(Flow::to(exit))
    }

    fn is_marked(&self, id: Id) -> bool {
        self.marks[id as usize] == self.mark
    }

    /// Marks and returns the nodes from which the head can be reached again.
    fn mark_cycle(&mut self, head: Id) -> Result<Vec<Id>> {
        self.marks.resize(self.graph.nodes.len(), 0);
        self.mark += 1;
        self.marks[head as usize] = self.mark;
        let (mut cycle, mut done) = (vec![head], 0);
        while let Some(&id) = cycle.get(done) {
            self.budget.spend(1)?;
            done += 1;
            for earlier in self.analysis.predecessors(id) {
                if self.analysis.is_before(earlier, head) {
                    if id != head {
                        return Err(Failure::Unstructured("a loop with two ways in"));
                    }
                } else if std::mem::replace(&mut self.marks[earlier as usize], self.mark)
                    != self.mark
                {
                    cycle.push(earlier);
                }
            }
        }
        Ok(cycle)
    }

    fn position(&self, id: Id) -> Position {
        if self.graph.is_end(id) {
            (u32::MAX, u32::MAX)
        } else {
            (self.graph[id].line, self.graph[id].offset)
        }
    }

    /// Whether the head is the test of a `while`, with the body on this side, and not a first `if`.
    fn is_loop_test(&self, head: Id, side: usize) -> bool {
        let node = &self.graph[head];
        let (body, out) = (node.next[side], node.next[1 - side]);
        let is_later =
            self.analysis.is_before(out, head) || self.graph[body].offset < self.graph[out].offset;
        self.is_marked(body) && !self.is_marked(out) && is_later && !node.is_written[1 - side]
    }

    /// Where `break` leads. Nothing in the graph says where the body of a `while` ends, so it grows
    /// from the cycle, in the order of the source, until only one way out is left.
    fn loop_exit(&mut self, head: Id, cycle: &[Id], failed: Option<Id>) -> Result<Id> {
        let mut frontier = Frontier::default();
        for &id in cycle.iter().filter(|&&id| id != head || failed.is_none()) {
            self.extend_frontier(&mut frontier, id, head);
        }
        let last = cycle.iter().map(|&id| (self.graph[id].line, 0)).max().unwrap_or_default();
        let limit = failed
            .filter(|&id| self.analysis.is_before(head, id))
            .map_or(last, |id| self.position(id).max(last));
        while let Some(Reverse((position, id))) = frontier.candidates.pop() {
            if frontier.arrivals.len() == 1 && position >= Some(limit) {
                break;
            }
            self.budget.spend(1)?;
            frontier.arrivals.remove(&id);
            self.marks[id as usize] = self.mark;
            self.extend_frontier(&mut frontier, id, head);
        }
        let exit = frontier.arrivals.into_keys().min_by_key(|&id| (self.graph.is_movable(id), id));
        Ok(match (exit, failed) {
            (Some(exit), Some(failed)) if self.graph.same_ending(exit, failed) => failed,
            _ => exit.or(failed).unwrap_or(NOWHERE),
        })
    }

    fn extend_frontier(&self, frontier: &mut Frontier, from: Id, head: Id) {
        let (graph, scope) = (self.graph, self.graph[head].scope);
        for id in graph[from].next.into_iter().filter(|&id| id != NOWHERE && !self.is_marked(id)) {
            let is_inside = graph.is_within(graph[id].scope, scope);
            let is_shared = self.analysis.forward_arrivals(id) > 1;
            if graph.is_movable(id) && (graph.is_end(id) || !(is_inside || is_shared)) {
                continue;
            }
            let arrivals = frontier.arrivals.entry(id).or_default();
            *arrivals += 1;
            let is_reached_only_from_body = self.analysis.is_before(head, id)
                && *arrivals == self.analysis.forward_arrivals(id);
            let ends_scope = graph[id].scope == scope
                && (graph.is_end(id)
                    || matches!(graph[id].kind, Kind::Reraise | Kind::ClauseEnd | Kind::Catch(_)));
            if is_reached_only_from_body && is_inside && !ends_scope {
                // From 3.12, code that only a suppressed exception leads to is moved to the end.
                let follows_with =
                    matches!(graph[from].kind, Kind::With { .. }) && graph[from].next[1] == id;
                let place = if follows_with && !graph[head].is_reentered { from } else { id };
                let position = (graph[id].scope == scope).then(|| self.position(place));
                frontier.candidates.push(Reverse((position, id)));
            }
        }
    }
}
