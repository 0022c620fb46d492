//! What the structurer needs to know of a graph: its loops, where its paths meet, and how its scopes
//! are left.

use super::graph::{Graph, Id, Kind, Scope};
use crate::order::{NOWHERE, ranks};

pub struct Analysis {
    facts: Vec<Facts>,
    order: Vec<Id>,
    pub ranks: Vec<u32>,
    /// For each edge, the edge before it into the same node. Edge `2 * id + side` leaves node `id`.
    earlier_edges: Vec<u32>,
    /// For each scope, the targets of the edges that leave it.
    exits: Vec<Vec<Id>>,
    /// For each scope, its `Reraise` and a `ClauseEnd`.
    handler_ends: Vec<[Id; 2]>,
}

#[derive(Clone, Copy)]
struct Facts {
    last_edge: u32,
    forward_arrivals: u32,
    dominator: Id,
    /// The first of the nodes where paths meet that this one is the nearest dominator of.
    first_meeting: Id,
    /// The next such node of this one's dominator.
    next_meeting: Id,
}

impl Analysis {
    pub fn new(graph: &Graph, order: &[Id]) -> Self {
        let count = graph.nodes.len();
        let blank = Facts {
            last_edge: NOWHERE,
            forward_arrivals: 0,
            dominator: NOWHERE,
            first_meeting: NOWHERE,
            next_meeting: NOWHERE,
        };
        let mut analysis = Self {
            facts: vec![blank; count],
            order: order.to_vec(),
            ranks: ranks(count, order),
            earlier_edges: vec![NOWHERE; 2 * count],
            exits: vec![Vec::new(); graph.scope_count()],
            handler_ends: vec![[NOWHERE; 2]; graph.scope_count()],
        };
        for &id in order {
            analysis.find_dominator(id);
            if let kind @ (Kind::Reraise | Kind::ClauseEnd) = graph[id].kind {
                analysis.handler_ends[graph[id].scope as usize]
                    [usize::from(kind == Kind::ClauseEnd)] = id;
            }
            (0..2).for_each(|side| analysis.add_edge(graph, id, side));
        }
        for &id in order.iter().rev() {
            let Facts { dominator, forward_arrivals, .. } = analysis.facts[id as usize];
            if forward_arrivals > 1 {
                let first = &mut analysis.facts[dominator as usize].first_meeting;
                analysis.facts[id as usize].next_meeting = std::mem::replace(first, id);
            }
        }
        analysis
    }

    /// Only forward edges are known yet. Taking the latest first keeps the climb short.
    fn find_dominator(&mut self, id: Id) {
        let meet = |mut left: Id, mut right: Id| {
            while left != right {
                let later = if self.is_before(left, right) { &mut right } else { &mut left };
                *later = self.facts[*later as usize].dominator;
            }
            left
        };
        self.facts[id as usize].dominator = self.predecessors(id).reduce(meet).unwrap_or(NOWHERE);
    }

    fn add_edge(&mut self, graph: &Graph, id: Id, side: usize) {
        let target = graph[id].next[side];
        let Some(node) = graph.get(target) else { return };
        let is_forward = self.is_before(id, target);
        let (edge, facts) = (2 * id + side as u32, &mut self.facts[target as usize]);
        self.earlier_edges[edge as usize] = std::mem::replace(&mut facts.last_edge, edge);
        facts.forward_arrivals += u32::from(is_forward);
        // The edge into a body leaves it again at once if the body is only a jump.
        let inside = match (graph[id].kind, side) {
            (Kind::Iterate { body } | Kind::With { body, .. }, 0) => body,
            (Kind::Try { body, .. }, _) => body + side as Scope,
            (Kind::Reraise, _) => graph[id].scope.saturating_sub(1),
            _ => graph[id].scope,
        };
        if inside != node.scope {
            for scope in
                graph.scopes_around(inside).take_while(|&scope| !graph.is_within(node.scope, scope))
            {
                self.exits[scope as usize].push(target);
            }
        }
    }

    pub fn is_before(&self, left: Id, right: Id) -> bool {
        self.ranks[left as usize] < self.ranks[right as usize]
    }

    /// The nodes from `first` up to `last`, in order.
    pub fn between(&self, first: Id, last: Id) -> &[Id] {
        self.order
            .get(self.ranks[first as usize] as usize..self.ranks[last as usize] as usize)
            .unwrap_or_default()
    }

    /// Latest first.
    pub fn predecessors(&self, id: Id) -> impl Iterator<Item = Id> {
        let exists = |edge: u32| (edge != NOWHERE).then_some(edge);
        let last = exists(self.facts[id as usize].last_edge);
        std::iter::successors(last, move |&edge| exists(self.earlier_edges[edge as usize]))
            .map(|edge| edge / 2)
    }

    pub fn forward_arrivals(&self, id: Id) -> u32 {
        self.facts[id as usize].forward_arrivals
    }

    /// Where paths that part at the node meet again, in order.
    pub fn meetings(&self, id: Id) -> impl Iterator<Item = Id> + Clone {
        let exists = |id: Id| (id != NOWHERE).then_some(id);
        let first = exists(self.facts[id as usize].first_meeting);
        std::iter::successors(first, move |&id| exists(self.facts[id as usize].next_meeting))
    }

    pub fn reraise(&self, scope: Scope) -> Id {
        self.handler_ends[scope as usize][0]
    }

    pub fn clause_end(&self, scope: Scope) -> Id {
        self.handler_ends[scope as usize][1]
    }

    pub fn exits(&self, scope: Scope) -> impl DoubleEndedIterator<Item = Id> + Clone {
        self.exits[scope as usize].iter().copied()
    }
}
