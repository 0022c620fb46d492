//! Folds tests that share a target into `and`, `or` and conditional expressions.

use etymon_core::limits::python::EXPRESSION_DEPTH;

use super::graph::{Graph, Id, KEPT, Kind, Node};
use crate::order::NOWHERE;
use crate::syntax::{Boolean, Expr, ExprRef, NONE, Stmt, TRUE, negate};

/// What the nodes being folded were in the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Parts of one expression, so every fold that is possible is right.
    Expression,
    /// Statements, which stay apart where the line table says that they were.
    Statement,
}

impl<'a> Graph<'a> {
    /// Folds all that can be folded among `nodes`, which are in order.
    pub fn fold_conditions(&mut self, nodes: &[Id], level: Level) {
        for &id in nodes.iter().rev() {
            while let Kind::Branch(test) = self[id].kind
                && self[id].depth < EXPRESSION_DEPTH
                && (self.fold_operand(id, test, 0, level)
                    || self.fold_operand(id, test, 1, level)
                    || self.fold_arms(id, test, level)
                    || self.fold_idle_test(id, test, level))
            {}
        }
    }

    /// The node on one side of a test, if nothing else leads to it.
    fn arm(&self, id: Id, side: usize) -> Option<Node<'a>> {
        let target = self[id].next[side];
        self.get(target).filter(|arm| arm.arrivals == 1 && target != id).copied()
    }

    /// `test`, turned so that it is true on the given side.
    pub fn facing(&self, test: ExprRef<'a>, side: usize) -> ExprRef<'a> {
        if side == 0 { test } else { negate(self.arena, test) }
    }

    /// Takes in the arm on one side as the right operand of an `and` or `or`.
    fn fold_operand(&mut self, id: Id, test: ExprRef<'a>, side: usize, level: Level) -> bool {
        let Some(arm) = self.arm(id, side).filter(|arm| arm.scope == self[id].scope) else {
            return false;
        };
        let shared = self[id].next[1 - side];
        // The side of the whole on which the left operand settles it.
        let (right, settled) = match arm.kind {
            Kind::Value(right) if shared == KEPT => (right, 1 - side),
            Kind::Branch(right) if arm.next[1 - side] == shared => (right, 1 - side),
            Kind::Branch(right) if arm.next[side] == shared && shared != KEPT => (right, side),
            _ => return false,
        };
        if level == Level::Statement && self.was_apart(id, &arm, side, settled) {
            return false;
        }
        let operator = if settled == 0 { Boolean::Or } else { Boolean::And };
        let left = if settled == side { negate(self.arena, test) } else { test };
        let whole = self.arena.alloc(Expr::Boolean(operator, left, right));
        self.replace(
            id,
            &arm,
            if let Kind::Value(_) = arm.kind { Kind::Value(whole) } else { Kind::Branch(whole) },
        );
        self.drop_edge(shared);
        true
    }

    /// A test whose sides lead to one place is what the compiler leaves of `test or True`.
    fn fold_idle_test(&mut self, id: Id, test: ExprRef<'a>, level: Level) -> bool {
        let [next, other] = self[id].next;
        let Some(&arm) = self.get(next).filter(|arm| {
            next == other && next != id && arm.arrivals == 2 && arm.scope == self[id].scope
        }) else {
            return false;
        };
        let always = self.arena.alloc(Expr::Boolean(Boolean::Or, test, TRUE));
        let kind = match arm.kind {
            Kind::Value(then) => Kind::Value(self.arena.alloc(Expr::Conditional {
                test: always,
                then,
                otherwise: NONE,
            })),
            Kind::Branch(right)
                if level == Level::Expression || (arm.line != 0 && arm.line == self[id].line) =>
            {
                Kind::Branch(self.arena.alloc(Expr::Boolean(Boolean::And, always, right)))
            }
            _ => return false,
        };
        self.replace(id, &arm, kind);
        true
    }

    fn was_apart(&self, id: Id, arm: &Node, side: usize, settled: usize) -> bool {
        let node = &self[id];
        let offset = |side: usize| self[arm.next[side]].offset;
        let breaks_loop = || node.is_reentered && offset(settled) > offset(1 - settled);
        let guards_assertion = || match self.get(arm.next[1 - settled]) {
            Some(Node { kind: Kind::Statement(Stmt::Assert(..)), line, arrivals: 1, .. }) => {
                node.is_written[side] && *line > node.line
            }
            _ => false,
        };
        node.is_written[1 - side]
            || (arm.is_written[settled] && node.is_written[side] && breaks_loop())
            || guards_assertion()
    }

    /// Takes in both arms as a conditional expression.
    fn fold_arms(&mut self, id: Id, test: ExprRef<'a>, level: Level) -> bool {
        let (Some(if_true), Some(if_false)) = (self.arm(id, 0), self.arm(id, 1)) else {
            return false;
        };
        let side = usize::from(if_false.offset < if_true.offset);
        let (first, second) = if side == 0 { (if_true, if_false) } else { (if_false, if_true) };
        let choose = |then: ExprRef<'a>, otherwise: ExprRef<'a>| -> ExprRef<'a> {
            self.arena.alloc(Expr::Conditional { test: self.facing(test, side), then, otherwise })
        };
        // A statement at the end of the code is copied into each arm, and keeps its line.
        let is_one_statement = level == Level::Expression
            || (first.line == second.line && (1..=self[id].line).contains(&first.line));
        let were_jumps = level == Level::Statement
            && first.is_written.contains(&true)
            && self[id].is_written[side];
        let goes_on_alike = || self.same_ending(first.next[0], second.next[0]);
        let kind = match (first.kind, second.kind) {
            _ if first.scope != second.scope => return false,
            (Kind::Value(then), Kind::Value(otherwise)) => Kind::Value(choose(then, otherwise)),
            (Kind::Branch(then), Kind::Branch(otherwise))
                if first.scope == self[id].scope && !were_jumps =>
            {
                let Some(turn) = [second.next, [second.next[1], second.next[0]]]
                    .iter()
                    .position(|next| *next == first.next)
                else {
                    return false;
                };
                Kind::Branch(choose(then, self.facing(otherwise, turn)))
            }
            _ if !is_one_statement || first.scope != self[id].scope => return false,
            (Kind::Statement(Stmt::Return(then)), Kind::Statement(Stmt::Return(otherwise)))
                if then.or(otherwise).is_some() =>
            {
                Kind::Statement(Stmt::Return(Some(choose(
                    then.unwrap_or(NONE),
                    otherwise.unwrap_or(NONE),
                ))))
            }
            (
                Kind::Statement(Stmt::Assign(targets, then)),
                Kind::Statement(Stmt::Assign(same, otherwise)),
            ) if targets == same && goes_on_alike() => {
                Kind::Statement(Stmt::Assign(targets, choose(then, otherwise)))
            }
            _ => return false,
        };
        self.replace(id, &Node { depth: first.depth.max(second.depth), ..first }, kind);
        second.next.into_iter().for_each(|target| self.drop_edge(target));
        true
    }

    /// Makes a node do `kind`, and then go on as `last` did.
    fn replace(&mut self, id: Id, last: &Node, kind: Kind<'a>) {
        let node = &mut self[id];
        (node.kind, node.next, node.is_written) = (kind, last.next, last.is_written);
        node.depth = node.depth.max(last.depth) + 1;
        if !matches!(kind, Kind::Branch(_)) {
            node.line = last.line;
        }
    }

    fn drop_edge(&mut self, target: Id) {
        if target != KEPT && target != NOWHERE {
            self[target].arrivals = self[target].arrivals.saturating_sub(1);
        }
    }
}
