//! Where the structurer is, in the graph and among the blocks that it is writing.

use super::{Id, Node, Scope};
use crate::order::NOWHERE;

/// Deeper than these, an early `return` or `continue` is written rather than another level.
const COMFORTABLE_INDENTATION: usize = 12;
const COMFORTABLE_DEPTH: usize = 64;

/// Where control is, after the statements written so far.
#[derive(Clone, Copy)]
pub enum Flow {
    /// `is_written` is the hint of the edge that led there.
    To { node: Id, is_written: bool },
    /// Nowhere: they end in a jump.
    Gone,
}

impl Flow {
    pub fn to(node: Id) -> Self {
        if node == NOWHERE { Self::Gone } else { Self::To { node, is_written: false } }
    }

    pub fn along(node: &Node, side: usize) -> Self {
        match node.next[side] {
            NOWHERE => Self::Gone,
            target => Self::To { node: target, is_written: node.is_written[side] },
        }
    }

    /// After a statement with two blocks that end like these.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::To { is_written: false, .. }, Self::To { .. }) | (Self::Gone, _) => other,
            _ => self,
        }
    }
}

/// What surrounds the block being written.
#[derive(Clone, Copy)]
pub struct Context {
    /// Where running off the end of the block leads.
    pub follow: Id,
    pub scope: Scope,
    pub innermost: Option<Loop>,
    pub indentation: usize,
    /// Like the indentation, but each `elif` counts too.
    pub depth: usize,
    /// Whether an `if` written now would be an `elif`.
    pub is_else: bool,
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub head: Id,
    pub exit: Id,
}

impl Context {
    /// For a block inside this one.
    pub fn inner(self, follow: Id) -> Self {
        Self {
            follow,
            indentation: self.indentation + 1,
            depth: self.depth + 1,
            is_else: false,
            ..self
        }
    }

    pub fn is_deep(self) -> bool {
        self.indentation > COMFORTABLE_INDENTATION || self.depth > COMFORTABLE_DEPTH
    }

    pub fn inner_scope(self, scope: Scope, follow: Id) -> Self {
        Self { scope, ..self.inner(follow) }
    }
}
