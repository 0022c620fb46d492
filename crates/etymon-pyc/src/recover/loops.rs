//! `for` loops, and the comprehensions that are made of them.

use super::blocks::FrameKind;
use super::{Machine, Purpose, Slot, Start, Value};
use crate::Version;
use crate::failure::{Failure, Result};
use crate::lower::Pc;
use crate::order::NOWHERE;
use crate::structure::{Id, Kind};
use crate::syntax::{
    Boolean, Clause, Collection, Expr, ExprRef, FALSE, Iteration, NONE, Stmt, TRUE,
};

const MALFORMED: Failure = Failure::Unexpected("comprehension");

impl<'a> Machine<'a, '_> {
    pub(super) fn next_item(&mut self, is_async: bool, pc: Pc) -> Result<()> {
        let iterable = self.pop_expr()?;
        let place = self.trail.len() - 1;
        let start = self.fill(Kind::For(Iteration { is_async, target: NONE, iterable }));
        self.open_next();
        self.labels[pc as usize] = self.node;

        let accumulator = self
            .stack
            .len()
            .checked_sub(1)
            .filter(|_| self.is_top(|top| matches!(top, Value::Display(_, None))));
        if accumulator.is_some() || (self.unit.purpose == Purpose::Generator && self.scope == 0) {
            self.queue_path(self.step.other, Start::AfterComprehension(place))?;
        } else {
            self.fork(1, self.step.other)?;
        }
        if let Some(index) = accumulator {
            self.stack[index].value = Value::Accumulator;
        }
        self.floor = 0;
        let body = self.add_frame(FrameKind::Loop)?;
        self.fill(Kind::Iterate { body });
        self.scope = body;
        self.push(Value::Iterator)?;
        if self.version >= Version::V3_15 && !is_async {
            self.push(Value::Hidden)?;
        }
        self.push(Value::Bound(start))?;
        self.fork(0, self.step.next)
    }

    /// Replaces the loops from a place in the trail on with one expression. Returns where to go on.
    pub(super) fn finish_comprehension(&mut self, place: usize, pc: Pc) -> Result<Pc> {
        if !matches!(
            self.trail.get(place).map(|visit| self.graph[visit.node].kind),
            Some(Kind::For(_))
        ) {
            return Err(MALFORMED);
        }
        let first = self.fold_trail(place);
        let (element, clauses) = self.read_clauses(first)?;
        self.depth =
            self.trail[place..].iter().map(|visit| self.graph[visit.node].depth).max().unwrap_or(0)
                + 2;
        self.reopen(place);
        if let Some(Value::Display(collection, None)) = self.top() {
            self.stack.pop();
            self.push_expr(Expr::Comprehension(collection, element, clauses))?;
            return Ok(pc);
        }
        let value =
            Value::Expr(self.expr(Expr::Comprehension(Collection::Tuple, element, clauses)));
        self.result = Some(Slot { value, depth: self.depth, serial: 0 });
        Ok(NOWHERE)
    }

    /// Follows the path through a comprehension on which every condition holds, to its element.
    fn read_clauses(&mut self, mut id: Id) -> Result<(ExprRef<'a>, &'a [Clause<'a>])> {
        let (mut clauses, mut head) = (Vec::new(), NOWHERE);
        let element = loop {
            self.budget.spend(1)?;
            let node = *self.graph.get(id).ok_or(MALFORMED)?;
            let mut side = 0;
            match node.kind {
                _ if id == head => {
                    clauses.push(Clause::If(FALSE));
                    break if let Some(Value::Display(Collection::Dict, _)) = self.top() {
                        self.expr(Expr::Pair(NONE, NONE))
                    } else {
                        NONE
                    };
                }
                Kind::Pass | Kind::For(Iteration { target: &Expr::Constant(_), .. })
                    if clauses.is_empty() =>
                {
                    return Err(MALFORMED);
                }
                Kind::Pass => {}
                Kind::For(Iteration { target: &Expr::Constant(_), iterable, .. }) => {
                    break self.expr(Expr::Starred(iterable));
                }
                Kind::For(iteration) => clauses.push(Clause::For(iteration)),
                Kind::Iterate { .. } => head = id,
                Kind::Branch(test) if node.next[0] == node.next[1] => {
                    clauses.push(Clause::If(self.expr(Expr::Boolean(Boolean::Or, test, TRUE))));
                }
                Kind::Branch(test) => {
                    side = 1 - node.next.iter().rposition(|&next| next == head).ok_or(MALFORMED)?;
                    clauses.push(Clause::If(self.graph.facing(test, side)));
                }
                // The compiler makes an assignment of `for target in [value]`.
                Kind::Statement(Stmt::Assign(&[target], value)) => {
                    let iterable = self.expr(Expr::Display(Collection::List, self.slice(&[value])));
                    clauses.push(Clause::For(Iteration { is_async: false, target, iterable }));
                }
                Kind::Statement(Stmt::Expr(Expr::Yield(element))) => break element,
                _ => return Err(MALFORMED),
            }
            id = node.next[side];
        };
        Ok((element, self.slice(&clauses)))
    }
}
