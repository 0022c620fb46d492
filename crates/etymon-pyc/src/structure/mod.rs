//! Nests a control-flow graph into statements. It knows no bytecode.
//!
//! The graph is unfolded from its entry. Each compound statement picks the node that follows it, and
//! every edge then has to be a fall-through, `break`, `continue` or `return`. So whatever comes out
//! has the graph's control flow: a poor pick can only repeat some statements, or fail.

mod analysis;
mod branches;
mod conditions;
mod context;
mod copies;
mod graph;
mod handlers;
mod loops;
mod readings;

use analysis::Analysis;
pub use conditions::Level;
use context::{Context, Flow, Loop};
use etymon_core::limits::python::{INDENTATION, STATEMENT_DEPTH};
pub use graph::{Graph, Id, KEPT, Kind, Node, Scope};
use readings::{READINGS, Reading};

use crate::failure::{Budget, Failure, Result};
use crate::order::NOWHERE;
use crate::syntax::{Block, NONE, Stmt};

/// The statements of `graph`, to be printed `indentation` levels deep. If the `alternative` that is
/// asked for fails, the later ones are tried.
pub fn structure<'a>(
    graph: &Graph<'a>,
    alternative: u32,
    indentation: usize,
    budget: &Budget,
) -> Result<Vec<Stmt<'a>>> {
    if let Some(statements) = straight_line(graph).filter(|_| indentation <= INDENTATION) {
        return Ok(statements);
    }
    let mut result = Err(Failure::Unstructured("no such alternative"));
    for &reading in READINGS.iter().skip(alternative as usize) {
        let mut out = Vec::new();
        result = unfold(graph.clone(), reading, indentation, &mut budget.clone(), &mut out)
            .map(|()| out);
        if result.is_ok() {
            break;
        }
    }
    result
}

/// Most code never branches, and needs no analysis.
fn straight_line<'a>(graph: &Graph<'a>) -> Option<Vec<Stmt<'a>>> {
    let mut statements = Vec::with_capacity(graph.nodes.len());
    let path = std::iter::successors(graph.get(graph.entry), |node| graph.get(node.next[0]));
    for node in path.take(graph.nodes.len()) {
        match node.kind {
            Kind::Pass => {}
            Kind::Statement(Stmt::Return(None)) => return Some(statements),
            Kind::Statement(Stmt::Return(Some(value))) if !graph.is_function || value.is_none() => {
                break;
            }
            Kind::Statement(statement) => {
                statements.push(statement);
                if statement.ends_flow() {
                    return Some(statements);
                }
            }
            _ => break,
        }
    }
    None
}

fn unfold<'a>(
    mut graph: Graph<'a>,
    reading: Reading,
    indentation: usize,
    budget: &mut Budget,
    out: &mut Vec<Stmt<'a>>,
) -> Result<()> {
    let (end, order) = graph.simplify(reading);
    let mut structurer = Structurer {
        analysis: Analysis::new(&graph, &order),
        graph: &graph,
        budget,
        out,
        return_none: Stmt::Return(graph.returns_values(&order).then_some(NONE)),
        tries_idle_loops: reading > Reading::WithLines,
        is_in_history: vec![false; graph.nodes.len()],
        history: Vec::with_capacity(order.len()),
        repeats_left: order.len() + 16,
        marks: Vec::new(),
        mark: 0,
    };
    let context =
        Context { follow: end, scope: 0, innermost: None, indentation, depth: 0, is_else: false };
    structurer.sequence(Flow::to(graph.entry), context)?;
    out.pop_if(|last| *last == Stmt::Return(None));
    Ok(())
}

struct Structurer<'g, 'a> {
    graph: &'g Graph<'a>,
    analysis: Analysis,
    budget: &'g mut Budget,
    /// The statements of every unfinished block, the innermost last.
    out: &'g mut Vec<Stmt<'a>>,
    /// `return`, or `return None` where other statements return values.
    return_none: Stmt<'a>,
    /// Whether a statement that fits no other way is tried as a loop that runs once.
    tries_idle_loops: bool,
    /// The nodes that have been written, in order.
    history: Vec<Id>,
    is_in_history: Vec<bool>,
    /// How many more times a node may be written again.
    repeats_left: usize,
    /// The nodes of the loop being measured hold the current `mark`.
    marks: Vec<u32>,
    mark: u32,
}

impl<'a> Structurer<'_, 'a> {
    fn block(&mut self, flow: Flow, context: Context) -> Result<(Block<'a>, Flow)> {
        let start = self.out.len();
        let flow = self.sequence(flow, context)?;
        Ok((self.finish_block(start), flow))
    }

    /// Runs `write`. If that finds no structure, takes back what it wrote and returns `None`.
    fn attempt(&mut self, write: impl FnOnce(&mut Self) -> Result<Flow>) -> Result<Option<Flow>> {
        let (statements, nodes, repeats) = (self.out.len(), self.history.len(), self.repeats_left);
        match write(self) {
            Err(Failure::Unstructured(_)) => {
                self.out.truncate(statements);
                self.history.drain(nodes..).for_each(|id| self.is_in_history[id as usize] = false);
                self.repeats_left = repeats;
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn finish_block(&mut self, start: usize) -> Block<'a> {
        let block = self.graph.arena.alloc_slice_copy(&self.out[start..]);
        self.out.truncate(start);
        block
    }

    fn with_jump(&self, block: Block<'a>, jump: Stmt<'a>) -> Block<'a> {
        self.graph.arena.alloc_slice_copy(&[block, &[jump]].concat())
    }

    /// Writes statements until control reaches what follows the block, or is gone.
    fn sequence(&mut self, mut flow: Flow, mut context: Context) -> Result<Flow> {
        if context.depth > STATEMENT_DEPTH || context.indentation > INDENTATION {
            return Err(Failure::TooDeep);
        }
        while let Flow::To { node, is_written } = flow {
            self.budget.spend(1)?;
            if self.arrives(node, context.follow, context) {
                return Ok(Flow::To { node: context.follow, is_written });
            }
            if let Some(jump) = self.jump_to(node, context) {
                self.out.push(jump);
                break;
            }
            if self.graph[node].scope != context.scope && !self.graph.is_movable(node) {
                return Err(Failure::Unstructured("a jump out of a block"));
            }
            flow = if self.graph[node].is_reentered {
                self.while_loop(node, context)?
            } else if self.tries_idle_loops && self.graph[node].next[1] != NOWHERE {
                // A loop whose body never gets back to its head leaves no trace but its breaks.
                match self.attempt(|this| this.statement(node, context))? {
                    Some(flow) => flow,
                    None => self.while_loop(node, context)?,
                }
            } else {
                self.statement(node, context)?
            };
            context.is_else = false;
        }
        Ok(Flow::Gone)
    }

    /// Whether going to `node` is going to `goal`. A copy of the goal is written out where it can be.
    fn arrives(&self, node: Id, goal: Id, context: Context) -> bool {
        let graph = self.graph;
        let can_stay =
            || graph.is_function && (graph[node].scope == context.scope || graph.is_movable(node));
        node == goal || (node != NOWHERE && !can_stay() && graph.same_ending(node, goal))
    }

    /// The statement that goes straight to `node`, if there is one.
    fn jump_to(&self, node: Id, context: Context) -> Option<Stmt<'a>> {
        match context.innermost {
            Some(Loop { head, .. }) if node == head => Some(Stmt::Continue),
            _ if self.graph.is_function && self.graph.is_end(node) => Some(self.return_none),
            Some(Loop { exit, .. }) if self.arrives(node, exit, context) => Some(Stmt::Break),
            _ => None,
        }
    }

    /// Writes the statement that starts at a node.
    fn statement(&mut self, id: Id, context: Context) -> Result<Flow> {
        let node = &self.graph[id];
        if !std::mem::replace(&mut self.is_in_history[id as usize], true) {
            self.history.push(id);
        } else if !self.graph.is_movable(id) {
            // Repeating a definition would repeat all that is inside it, at every level.
            if self.repeats_left == 0 || matches!(node.kind, Kind::Statement(Stmt::Define(_))) {
                return Err(Failure::Unstructured("code with two ways in"));
            }
            self.repeats_left -= 1;
        }
        match node.kind {
            Kind::Statement(Stmt::Return(_)) if !self.graph.is_function => {
                Err(Failure::Unstructured("an early end outside a function"))
            }
            Kind::Statement(statement) => {
                self.out.push(if statement == Stmt::Return(Some(NONE)) {
                    self.return_none
                } else {
                    statement
                });
                Ok(Flow::along(node, 0))
            }
            Kind::Pass | Kind::Landing | Kind::ClauseEnd => Ok(Flow::to(node.next[0])),
            Kind::Branch(test) => self.if_statement(id, test, context),
            Kind::Case { subject: Some(subject), .. } => self.match_statement(id, subject, context),
            Kind::For(iteration) => self.for_loop(node.next[0], iteration, context),
            Kind::With { item, body } => {
                let (block, _) =
                    self.block(Flow::along(node, 0), context.inner_scope(body, node.next[1]))?;
                self.out.push(Stmt::With(item, block));
                Ok(Flow::to(node.next[1]))
            }
            Kind::Try { body, is_finally: true } => self.try_finally(id, body, context),
            Kind::Try { body, is_finally: false } => self.try_except(id, body, context),
            Kind::Unreachable => Ok(Flow::Gone),
            _ => Err(Failure::Unstructured("a jump into a statement")),
        }
    }
}
