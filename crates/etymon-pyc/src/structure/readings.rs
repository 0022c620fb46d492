//! Prepares a graph for structuring, in one of a few ways.

use super::{Graph, Id, Kind, Level, Node};
use crate::Version;
use crate::order::NOWHERE;
use crate::syntax::Stmt;

/// How far the graph is taken at its word, most trusting first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reading {
    WithLines,
    WithoutLines,
    /// Equal tests before and after a loop's body are not taken for one.
    Literal,
}

pub const READINGS: [Reading; 3] = [Reading::WithLines, Reading::WithoutLines, Reading::Literal];

impl<'a> Graph<'a> {
    /// How many ways there are to structure the graph.
    pub fn alternatives(&self) -> u32 {
        let has_choice = self.nodes.iter().any(|node| node.next[1] != NOWHERE);
        if has_choice { READINGS.len() as u32 } else { 1 }
    }

    /// Returns the end of the code, and the order of the nodes.
    pub(super) fn simplify(&mut self, reading: Reading) -> (Id, Vec<Id>) {
        if reading > Reading::WithLines {
            self.nodes.iter_mut().for_each(|node| (node.line, node.is_written) = (0, [false; 2]));
        }
        let mut order = self.skip_passes();
        if (Version::V3_10..=Version::V3_13).contains(&self.version) && reading < Reading::Literal {
            order = self.merge_loop_tests(order);
        }
        self.mark_written_returns(&order);
        self.fold_conditions(&order, Level::Statement);
        let (end, order) = self.merge_endings(&self.order());
        self.fold_conditions(&order, Level::Statement);
        (end, self.order())
    }

    /// The one statement that the code of a lambda, or of an annotation, comes to.
    pub fn only_statement(mut self) -> Option<Stmt<'a>> {
        let order = self.skip_passes();
        self.fold_conditions(&order, Level::Expression);
        match self[self.entry] {
            Node { kind: Kind::Statement(only), next: [next, _], .. }
                if next == NOWHERE || self.is_end(next) =>
            {
                Some(only)
            }
            _ => None,
        }
    }
}
