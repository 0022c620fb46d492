//! `try` statements.

use super::{Context, Flow, Id, Kind, Scope, Structurer};
use crate::Version;
use crate::failure::Result;
use crate::order::NOWHERE;
use crate::syntax::{Block, Catch, Stmt, Try};

struct Clause<'a> {
    catch: Catch<'a>,
    block: Block<'a>,
    /// The block as it would be if nothing could follow it, where a jump at its end would do that.
    closed: Option<Block<'a>>,
}

impl<'a> Structurer<'_, 'a> {
    /// Whether a statement anywhere in this block could go to the node.
    fn is_jump(&self, id: Id, context: Context) -> bool {
        self.graph.is_movable(id) || self.jump_to(id, context).is_some()
    }

    /// Where a scope leads when it runs off its end: to the exit that no jump can reach.
    fn normal_exit(&self, statement: Id, scope: Scope, context: Context) -> Option<Id> {
        let (graph, mut exits) = (self.graph, self.analysis.exits(scope));
        let handler = graph[statement].next[1];
        let is_shared = |id: Id| self.analysis.meetings(statement).any(|it| it == id);
        let is_later =
            |id: Id| graph[id].line > graph[handler].line && scope != graph[handler].scope;
        (exits.clone().find(|&id| !self.is_jump(id, context)))
            .or_else(|| exits.clone().find(|&id| self.arrives(id, context.follow, context)))
            .or_else(|| {
                exits.find(|&id| {
                    self.jump_to(id, context).is_none() && (is_shared(id) || is_later(id))
                })
            })
    }

    fn after(&self, id: Id) -> Option<Id> {
        self.graph.get(id).map(|node| node.next[0]).filter(|&next| next != NOWHERE)
    }

    pub(super) fn try_finally(&mut self, id: Id, scope: Scope, context: Context) -> Result<Flow> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let end = self.analysis.reraise(scope + 1);
        let follow = match graph.version {
            // Here running off the end is compiled unlike any jump.
            Version::V3_8 => self.after(end).or_else(|| {
                self.analysis.exits(scope).find(|&id| graph[id].kind == Kind::Unreachable)
            }),
            _ => self.normal_exit(id, scope, context),
        };
        let follow = follow.unwrap_or(NOWHERE);
        let (body, _) = self.block(Flow::along(node, 0), context.inner_scope(scope, follow))?;
        let (finally, _) = self.block(Flow::along(node, 1), context.inner_scope(scope + 1, end))?;
        let inner = match *body {
            [Stmt::Try(inner @ Try { finally: None, .. })] => *inner,
            _ => Try { body, ..Try::default() },
        };
        self.out.push(Stmt::Try(graph.arena.alloc(Try { finally: Some(finally), ..inner })));
        Ok(Flow::to(follow))
    }

    pub(super) fn try_except(&mut self, id: Id, scope: Scope, context: Context) -> Result<Flow> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let after_handlers = self
            .after(self.analysis.clause_end(scope + 1))
            .or_else(|| self.normal_exit(id, scope + 1, context));
        let after_body = self.after(self.analysis.reraise(scope + 1)).or_else(|| {
            let exit = self.normal_exit(id, scope, context)?;
            (after_handlers.is_none() || self.jump_to(exit, context).is_none()).then_some(exit)
        });
        let mut follow = after_handlers.or(after_body).unwrap_or(NOWHERE);
        let after_body = after_body.unwrap_or(follow);
        let (body, _) = self.block(Flow::along(node, 0), context.inner_scope(scope, after_body))?;
        let mut clauses =
            self.clauses(node.next[1], context.inner_scope(scope + 1, follow), context)?;
        // Handlers that all end in a jump need no `else` to keep them from what comes next.
        if after_body != follow && clauses.iter().all(|clause| clause.closed.is_some()) {
            clauses
                .iter_mut()
                .for_each(|clause| clause.block = clause.closed.unwrap_or(clause.block));
            follow = after_body;
        }
        let has_else = !graph.same_ending(after_body, follow);
        let otherwise =
            if has_else { self.block(Flow::to(after_body), context.inner(follow))?.0 } else { &[] };
        let handlers = clauses.iter().map(|clause| (clause.catch, clause.block));
        let handlers = graph.arena.alloc_slice_fill_iter(handlers);
        let statement = Try { body, handlers, otherwise, finally: None };
        self.out.push(Stmt::Try(graph.arena.alloc(statement)));
        Ok(Flow::to(follow))
    }

    /// Where the block of a clause starts, and what surrounds it.
    fn clause_body(&self, id: Id, catch: Catch, context: Context) -> (Flow, Context) {
        let (node, first) = (&self.graph[id], &self.graph[self.graph[id].next[0]]);
        match first.kind {
            // After one `except*` clause, the next is tried too.
            _ if catch.is_star => {
                (Flow::along(node, 0), Context { follow: node.next[1], ..context })
            }
            // In 3.8 the name is unbound by a `finally` of the compiler's.
            Kind::Try { body, .. }
                if catch.name.is_some() && self.graph.version == Version::V3_8 =>
            {
                let follow = self.after(self.analysis.reraise(body + 1)).unwrap_or(NOWHERE);
                (Flow::along(first, 0), Context { follow, scope: body, ..context })
            }
            _ => (Flow::along(node, 0), context),
        }
    }

    /// The `except` clauses from `id` on. `outside` is the context of the whole statement.
    fn clauses(
        &mut self,
        mut id: Id,
        context: Context,
        outside: Context,
    ) -> Result<Vec<Clause<'a>>> {
        let mut clauses = Vec::new();
        while id != NOWHERE {
            self.budget.spend(1)?;
            let node = &self.graph[id];
            let (catch, (start, inside), next) = match (node.kind, node.scope == context.scope) {
                (Kind::Reraise | Kind::ClauseEnd, true) if !clauses.is_empty() => break,
                (Kind::Catch(catch), true) => {
                    (catch, self.clause_body(id, catch, context), node.next[1])
                }
                _ => (Catch::default(), (Flow::to(id), context), NOWHERE),
            };
            let (block, ending) = self.block(start, inside)?;
            let closed = match ending {
                _ if inside.follow != context.follow => None,
                Flow::Gone => Some(block),
                Flow::To { node, is_written } => {
                    let ending = Flow::To { node, is_written: is_written || block.is_empty() };
                    self.written_jump(ending, outside).map(|jump| self.with_jump(block, jump))
                }
            };
            clauses.push(Clause { catch, block, closed });
            id = next;
        }
        Ok(clauses)
    }
}
