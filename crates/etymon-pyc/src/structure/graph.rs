//! A control-flow graph whose nodes are whole statements, tests and the headings of blocks.

use std::ops::{Index, IndexMut};

use bumpalo::Bump;
use etymon_core::limits::python::COPY_LENGTH;

use crate::Version;
use crate::order::{NOWHERE, ranks, reverse_postorder};
use crate::syntax::{Catch, ExprRef, Iteration, Pattern, Stmt, WithItem};

pub type Id = u32;

/// Where a test leads when the tested value is also the value of the whole expression.
pub const KEPT: Id = NOWHERE - 1;

/// A part of the code that cannot be left without tidying up: the body of a `for`, `with` or `try`,
/// or the handlers of a `try`. Scope 0 is the whole code.
pub type Scope = u32;

/// What a node does, and where its two edges lead.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind<'a> {
    Pass,
    Statement(Stmt<'a>),
    /// If true, if false.
    Branch(ExprRef<'a>),
    /// An arm of a conditional expression. None is left in a finished graph.
    Value(ExprRef<'a>),
    /// Leads to its `Iterate`.
    For(Iteration<'a>),
    /// The body, and where to go with no more items.
    Iterate {
        body: Scope,
    },
    /// The body, and where to go after a suppressed exception.
    With {
        item: WithItem<'a>,
        body: Scope,
    },
    /// The body, and the handler, whose scope is `body + 1`.
    Try {
        body: Scope,
        is_finally: bool,
    },
    /// The body, and the next clause.
    Catch(Catch<'a>),
    /// The end of a `finally` block or of the `except` clauses. In 3.8 it leads on as the body does.
    Reraise,
    /// Where a block that ran to its end goes on. In 3.8 that is compiled unlike a jump to the same place.
    Landing,
    /// The same for the `except*` clauses, and in 3.8 for a clause with `as`.
    ClauseEnd,
    /// The guard or body, and the next case. Only the first case has the subject.
    Case {
        subject: Option<ExprRef<'a>>,
        pattern: &'a Pattern<'a>,
    },
    /// What follows a `finally` block that never runs to its end.
    Unreachable,
}

#[derive(Debug, Clone, Copy)]
pub struct Node<'a> {
    pub kind: Kind<'a>,
    pub next: [Id; 2],
    /// Whether the line table suggests that an edge is a `break`, `continue` or `return` in the source.
    pub is_written: [bool; 2],
    pub scope: Scope,
    pub offset: u32,
    /// 0 if it is not known.
    pub line: u32,
    /// How many edges lead here.
    pub arrivals: u32,
    /// Whether one of them closes a loop.
    pub is_reentered: bool,
    /// How deep its expression nests.
    pub depth: u32,
}

#[derive(Clone)]
pub struct Graph<'a> {
    pub arena: &'a Bump,
    pub version: Version,
    /// Whether `return` may be written.
    pub is_function: bool,
    pub entry: Id,
    pub nodes: Vec<Node<'a>>,
    /// The scope around each scope, and how many there are.
    scopes: Vec<(Scope, usize)>,
}

impl<'a> Index<Id> for Graph<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id as usize]
    }
}

impl IndexMut<Id> for Graph<'_> {
    fn index_mut(&mut self, id: Id) -> &mut Self::Output {
        &mut self.nodes[id as usize]
    }
}

impl<'a> Graph<'a> {
    pub fn new(arena: &'a Bump, version: Version, is_function: bool) -> Self {
        Self { arena, version, is_function, entry: 0, nodes: Vec::new(), scopes: vec![(0, 0)] }
    }

    /// A node that does nothing yet.
    pub fn add(&mut self, scope: Scope, offset: u32) -> Id {
        let (next, is_written) = ([NOWHERE; 2], [false; 2]);
        let node = Node {
            kind: Kind::Pass,
            next,
            is_written,
            scope,
            offset,
            line: 0,
            arrivals: 0,
            is_reentered: false,
            depth: 0,
        };
        self.nodes.push(node);
        self.nodes.len() as Id - 1
    }

    pub fn get(&self, id: Id) -> Option<&Node<'a>> {
        self.nodes.get(id as usize)
    }

    pub fn kind(&self, id: Id) -> Option<&Kind<'a>> {
        self.get(id).map(|node| &node.kind)
    }

    pub fn link(&mut self, from: Id, side: usize, to: Id) {
        self[from].next[side] = to;
        if let Some(node) = self.nodes.get_mut(to as usize) {
            node.arrivals += 1;
        }
    }

    pub fn add_scope(&mut self, parent: Scope) -> Scope {
        self.scopes.push((parent, self.scope_depth(parent) + 1));
        self.scopes.len() as Scope - 1
    }

    pub fn scope_count(&self) -> usize {
        self.scopes.len()
    }

    pub fn scope_depth(&self, scope: Scope) -> usize {
        self.scopes[scope as usize].1
    }

    /// `scope` and those around it, innermost first.
    pub fn scopes_around(&self, scope: Scope) -> impl Iterator<Item = Scope> {
        std::iter::successors(Some(scope), |&inner| {
            (inner != 0).then(|| self.scopes[inner as usize].0)
        })
    }

    pub fn is_within(&self, inner: Scope, outer: Scope) -> bool {
        self.scopes_around(inner).any(|scope| scope == outer)
    }

    pub fn order(&self) -> Vec<Id> {
        reverse_postorder(self.nodes.len(), self.entry, |id| self[id].next)
    }

    /// Sends every edge to the `replacement` of its target, and counts arrivals anew. Returns the
    /// nodes that can still be reached, in order.
    pub fn redirect(&mut self, replacement: impl Fn(Id) -> Id) -> Vec<Id> {
        self.entry = replacement(self.entry);
        for node in &mut self.nodes {
            node.next = node.next.map(|id| if id < KEPT { replacement(id) } else { id });
            (node.arrivals, node.is_reentered) = (0, false);
        }
        let (order, entry) = (self.order(), self.entry);
        self[entry].arrivals = 1;
        let ranks = ranks(self.nodes.len(), &order);
        for &id in &order {
            for target in self[id].next.into_iter().filter(|&target| target < KEPT) {
                self[target].arrivals += 1;
                self[target].is_reentered |= ranks[target as usize] <= ranks[id as usize];
            }
        }
        order
    }

    /// Whether the node returns `None`, as running off the end of the code does.
    pub fn is_end(&self, id: Id) -> bool {
        self.get(id).is_some_and(|node| {
            node.scope == 0 && matches!(node.kind, Kind::Statement(Stmt::Return(None)))
        })
    }

    /// Whether the node returns a constant. The compiler loads that after leaving every scope, so the
    /// statement can be written inside any of them.
    pub fn is_movable(&self, id: Id) -> bool {
        let Some(Node { kind: Kind::Statement(Stmt::Return(value)), scope: 0, .. }) = self.get(id)
        else {
            return false;
        };
        self.is_function && value.is_none_or(|value| value.is_literal(self.version))
    }

    /// Whether the same statements run from both nodes on.
    pub fn same_ending(&self, mut left: Id, mut right: Id) -> bool {
        for _ in 0..COPY_LENGTH {
            let (Some(one), Some(other)) = (self.get(left), self.get(right)) else { break };
            if left == right {
                break;
            }
            if !matches!(one.kind, Kind::Statement(_) | Kind::Reraise)
                || one.scope != other.scope
                || one.kind != other.kind
            {
                return false;
            }
            (left, right) = (one.next[0], other.next[0]);
        }
        left == right
    }
}
