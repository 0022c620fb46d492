//! Undoes the compiler's copying of loop tests and of the last statements of a function.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Id, Kind};
use crate::order::NOWHERE;
use crate::syntax::{NONE, Stmt};

impl Graph<'_> {
    fn identity(&self) -> Vec<Id> {
        (0..self.nodes.len() as Id).collect()
    }

    /// Takes out the nodes that do nothing, except one of each loop that holds nothing else.
    pub(super) fn skip_passes(&mut self) -> Vec<Id> {
        let mut ends = self.identity();
        let mut is_done = vec![false; ends.len()];
        let mut path = Vec::new();
        for start in 0..ends.len() as Id {
            let mut id = start;
            while self[id].kind == Kind::Pass
                && self[id].next[0] != NOWHERE
                && !is_done[id as usize]
            {
                is_done[id as usize] = true;
                path.push(id);
                id = self[id].next[0];
            }
            let end = ends[id as usize];
            path.drain(..).for_each(|pass| ends[pass as usize] = end);
        }
        self.redirect(|id| ends[id as usize])
    }

    /// From 3.10 to 3.13, a `while` loop has its test both before the body and after it.
    pub(super) fn merge_loop_tests(&mut self, order: Vec<Id>) -> Vec<Id> {
        let mut tests: Vec<_> =
            order.iter().copied().filter(|&id| matches!(self[id].kind, Kind::Branch(_))).collect();
        let goes_back =
            |&id: &Id| self[id].next.iter().any(|&next| self[next].offset <= self[id].offset);
        if !tests.iter().any(goes_back) {
            return order;
        }
        let mut leading_to = FxHashMap::<Id, Vec<Id>>::default();
        for &id in &tests {
            for next in
                self[id].next.into_iter().filter(|&next| self[id].offset < self[next].offset)
            {
                leading_to.entry(next).or_default().push(id);
            }
        }
        let mut originals = self.identity();
        tests.sort_by_key(|&id| std::cmp::Reverse(self[id].offset));
        for id in tests {
            let (copy, next) = (&self[id], self[id].next.map(|next| originals[next as usize]));
            let is_original = |&&top: &&Id| {
                (self[top].scope, &self[top].kind) == (copy.scope, &copy.kind)
                    && (0..2).all(|side| {
                        self.same_ending(originals[self[top].next[side] as usize], next[side])
                    })
            };
            let earlier = next.iter().filter(|&&next| self[next].offset <= copy.offset);
            let candidates = earlier
                .filter_map(|next| leading_to.get(next))
                .flat_map(|tests| tests.iter().rev().take(64));
            if let Some(&top) = candidates.into_iter().find(is_original) {
                originals[id as usize] = top;
            }
        }
        self.redirect(|id| originals[id as usize])
    }

    /// Tells a `return` in the source from the one that the compiler adds at the end, by giving it
    /// its `None`. The compiler's has the line of another statement, and never starts an `if`.
    pub(super) fn mark_written_returns(&mut self, order: &[Id]) {
        let (ends, others): (Vec<Id>, Vec<Id>) = order.iter().partition(|&&id| self.is_end(id));
        if ends.is_empty() || !self.is_function {
            return;
        }
        let lines: FxHashSet<_> = others.iter().map(|&id| self[id].line).collect();
        let last_line = order.iter().map(|&id| self[id].line).max().unwrap_or(0);
        let has_own_line = |&id: &Id| self[id].line < last_line && !lines.contains(&self[id].line);
        let first_arms = others
            .iter()
            .filter(|&&id| matches!(self[id].kind, Kind::Branch(_)))
            .filter_map(|&id| {
                let first = self[id].next.into_iter().min_by_key(|&arm| self[arm].offset)?;
                (self.is_end(first)
                    && self[first].arrivals == 1
                    && self[first].offset > self[id].offset)
                    .then_some(first)
            });
        for id in ends.into_iter().filter(has_own_line).chain(first_arms).collect::<Vec<_>>() {
            self[id].kind = Kind::Statement(Stmt::Return(Some(NONE)));
        }
    }

    /// Makes one node of all the ends of the code, and of equal final statements from one line.
    /// Returns the end of the code, and the new order.
    pub(super) fn merge_endings(&mut self, order: &[Id]) -> (Id, Vec<Id>) {
        let end = self.add(0, u32::MAX);
        self[end].kind = Kind::Statement(Stmt::Return(None));
        let mut originals = self.identity();
        let mut is_final = vec![false; originals.len()];
        let mut seen = FxHashMap::default();
        for &id in order.iter().rev() {
            let node = self[id];
            let next = originals.get(node.next[0] as usize).copied().unwrap_or(NOWHERE);
            let line = match node.kind {
                _ if self.is_end(id) => {
                    (originals[id as usize], is_final[end as usize]) = (end, true);
                    continue;
                }
                Kind::Reraise => 0,
                Kind::Statement(_)
                    if node.line != 0 && is_final.get(next as usize) != Some(&false) =>
                {
                    node.line
                }
                _ => continue,
            };
            is_final[id as usize] = true;
            let original = *seen.entry((line, node.scope, next)).or_insert(id);
            if original != id && self[original].kind == node.kind {
                originals[id as usize] = original;
                self[original].offset = self[original].offset.max(node.offset);
            }
        }
        for node in &mut self.nodes {
            for side in 0..2 {
                node.is_written[side] &= originals.get(node.next[side] as usize) != Some(&end)
                    || matches!(node.kind, Kind::Branch(_));
            }
        }
        (end, self.redirect(|id| originals[id as usize]))
    }
}
