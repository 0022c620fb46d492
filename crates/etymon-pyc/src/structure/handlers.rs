//! `try` statements.

use super::{Context, Flow, Id, Kind, Scope, Structurer};
use crate::Version;
use crate::failure::{Failure, Result};
use crate::order::NOWHERE;
use crate::syntax::{Catch, Stmt, Try};

impl<'a> Structurer<'_, 'a> {
    /// Whether a statement anywhere in this block could go to the node.
    fn is_jump(&self, id: Id, context: Context) -> bool {
        self.graph.is_movable(id) || self.jump_to(id, context).is_some()
    }

    /// Where a scope leads when it runs off its end: to the exit that no jump can reach.
    fn normal_exit(&self, scope: Scope, handler: Id, context: Context) -> Option<Id> {
        let (graph, mut exits) = (self.graph, self.analysis.exits(scope));
        let is_shared = |id: Id| self.analysis.forward_arrivals(id) > 1;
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
            _ => self.normal_exit(scope, node.next[1], context),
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
            .or_else(|| self.normal_exit(scope + 1, node.next[1], context));
        let after_body = self.after(self.analysis.reraise(scope + 1)).or_else(|| {
            let exit = self.normal_exit(scope, node.next[1], context)?;
            (after_handlers.is_none() || self.jump_to(exit, context).is_none()).then_some(exit)
        });
        let mut follow = after_handlers.or(after_body).unwrap_or(NOWHERE);
        let after_body = after_body.unwrap_or(follow);
        let (body, _) = self.block(Flow::along(node, 0), context.inner_scope(scope, after_body))?;
        let mut clauses = self.clauses(node.next[1], context.inner_scope(scope + 1, follow))?;

        // Handlers that all end in a jump need no `else` to keep them from what comes next.
        for (_, block, ending) in &mut clauses {
            if let ([], Flow::To { is_written, .. }) = (*block, ending) {
                *is_written = true;
            }
        }
        let ends_in_jump = |&(.., ending): &(_, _, Flow)| {
            matches!(ending, Flow::Gone) || self.written_jump(ending, context).is_some()
        };
        if after_body != follow && clauses.iter().all(ends_in_jump) {
            for (_, block, ending) in &mut clauses {
                if let Some(jump) = self.written_jump(*ending, context) {
                    *block = self.with_jump(block, jump);
                }
            }
            follow = after_body;
        }
        let otherwise = if graph.same_ending(after_body, follow) {
            &[]
        } else {
            self.block(Flow::to(after_body), context.inner(follow))?.0
        };
        let handlers = graph
            .arena
            .alloc_slice_fill_iter(clauses.into_iter().map(|(catch, block, _)| (catch, block)));
        self.out.push(Stmt::Try(graph.arena.alloc(Try {
            body,
            handlers,
            otherwise,
            finally: None,
        })));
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

    /// Each `except` clause from `id` on, with its block and how that ends.
    fn clauses(
        &mut self,
        mut id: Id,
        context: Context,
    ) -> Result<Vec<(Catch<'a>, &'a [Stmt<'a>], Flow)>> {
        let mut clauses = Vec::new();
        loop {
            self.budget.spend(1)?;
            let node = &self.graph[id];
            match node.kind {
                Kind::Catch(catch) if node.scope == context.scope => {
                    let (start, inside) = self.clause_body(id, catch, context);
                    let (block, ending) = self.block(start, inside)?;
                    clauses.push((
                        catch,
                        block,
                        if inside.follow == context.follow {
                            ending
                        } else {
                            Flow::to(context.follow)
                        },
                    ));
                    id = node.next[1];
                }
                Kind::Reraise | Kind::ClauseEnd if node.scope == context.scope => {
                    return if clauses.is_empty() {
                        Err(Failure::Unstructured("a handler with no clause"))
                    } else {
                        Ok(clauses)
                    };
                }
                _ => {
                    let (block, ending) = self.block(Flow::to(id), context)?;
                    clauses.push((Catch::default(), block, ending));
                    return Ok(clauses);
                }
            }
        }
    }
}
