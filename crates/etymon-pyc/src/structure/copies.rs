//! Undoes the compiler's copying of loop tests and of the last statements of a function.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Id, Kind};
use crate::order::NOWHERE;
use crate::syntax::Stmt;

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
                    && (0..2).all(|side| self.same_ending(self[top].next[side], next[side]))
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

    /// Corrects the hints of the edges to the end of the code, while each `return` still has its place.
    fn note_written_returns(&mut self, order: &[Id]) {
        let last_line = order.iter().map(|&id| self[id].line).max().unwrap_or(0);
        for &id in order {
            let node = self[id];
            for side in 0..2 {
                let Some(end) = self.get(node.next[side]).filter(|_| self.is_end(node.next[side]))
                else {
                    continue;
                };
                let is_test = matches!(node.kind, Kind::Branch(_));
                let is_first_arm =
                    is_test && end.arrivals == 1 && end.offset < self[node.next[1 - side]].offset;
                self[id].is_written[side] =
                    is_first_arm || (node.is_written[side] && (is_test || end.line != last_line));
            }
        }
    }

    /// Makes one node of all the ends of the code, and of equal final statements from one line.
    /// Returns the end of the code, and the new order.
    pub(super) fn merge_endings(&mut self, order: &[Id]) -> (Id, Vec<Id>) {
        self.note_written_returns(order);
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
        (end, self.redirect(|id| originals[id as usize]))
    }
}
