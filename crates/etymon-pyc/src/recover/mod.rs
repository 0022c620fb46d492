//! Runs a lowered program on expressions instead of values, and so turns it into a graph of whole
//! statements. All control flow inside expressions is gone afterwards; the rest is left to
//! `structure`.

mod annotations;
mod assignments;
mod blocks;
mod bodies;
mod calls;
mod declarations;
mod definitions;
mod displays;
mod execute;
mod handlers;
mod imports;
mod joins;
mod loops;
mod patterns;
mod percent;
mod stack;
mod trace;
mod translated;
mod unfolded;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use annotations::Deferred;
use assignments::Assignments;
use blocks::Frame;
pub use bodies::Session;
use bodies::{Purpose, Unit};
use bumpalo::Bump;
use declarations::Usage;
pub use definitions::parameters;
use joins::Visit;
use rustc_hash::{FxHashMap, FxHashSet};
use stack::{Slot, Value};
use trace::Trace;

use crate::failure::{Budget, Failure, Result};
use crate::lower::{Op, Pc, Program, Step};
use crate::order::NOWHERE;
use crate::structure::{Graph, Id, Kind, Scope};
use crate::syntax::{Expr, Parameter, Stmt};
use crate::{Code, Version};

/// A place from which the program has yet to be run.
#[derive(Clone, Copy)]
struct Path<'a> {
    pc: Pc,
    start: Start,
    stack: &'a [Slot<'a>],
    floor: usize,
}

#[derive(Clone, Copy)]
enum Start {
    Node(Id),
    /// After the comprehension whose first `for` is at this place in the trail.
    AfterComprehension(usize),
}

struct Machine<'a, 'm> {
    session: &'m mut Session<'a>,
    arena: &'a Bump,
    code: &'a Code<'a>,
    version: Version,
    unit: Unit<'a>,
    program: &'m Program<'a>,
    usage: Usage<'a>,
    budget: Budget,
    graph: Graph<'a>,

    paths: Vec<Path<'a>>,
    /// Indices of the paths not yet run, by the rank of their first step.
    queue: BinaryHeap<Reverse<(u32, usize)>>,
    /// The node that starts at each step, for the steps that paths can meet at.
    labels: Vec<Id>,
    /// Nodes that stand for no step of their own, by the step that they are known by.
    stand_ins: FxHashMap<Pc, Id>,
    /// What each scope of the graph is.
    frames: Vec<Frame<'a>>,

    step: Step<'a>,
    /// The node that the next statement or test will fill.
    node: Id,
    scope: Scope,
    stack: Vec<Slot<'a>>,
    /// The slots below this are older than the conditional expression in hand, so no arm uses them.
    floor: usize,
    /// The greatest depth among the values that the step in hand has taken.
    depth: u32,
    serial: u32,
    /// The line of the last step that pushed a value.
    line: u32,

    /// The nodes in the order that they were filled, less those folded into expressions.
    trail: Vec<Visit>,
    /// The places in the trail whose value waits for the other arms of its expression.
    waiting: Vec<usize>,
    assignments: Assignments<'a>,
    not_last_cases: FxHashSet<Pc>,
    type_parameters: Vec<Parameter<'a>>,
    deferred: Vec<Deferred<'a>>,
    /// Where the cases of `match` statements fail to.
    case_starts: FxHashSet<Pc>,
    /// What the code returns, where that is not a statement's business.
    result: Option<Slot<'a>>,
    /// Kept only for a translator.
    trace: Option<Box<Trace<'a>>>,
}

impl<'a, 'm> Machine<'a, 'm> {
    fn new(
        session: &'m mut Session<'a>,
        unit: Unit<'a>,
        program: &'m Program<'a>,
        usage: Usage<'a>,
        budget: Budget,
    ) -> Self {
        let (arena, code) = (session.arena, unit.code);
        let is_function = !matches!(unit.purpose, Purpose::Module | Purpose::Class);
        let mut graph = Graph::new(arena, code.version, is_function);
        graph.nodes.reserve(program.size() / 3);
        Self {
            session,
            arena,
            code,
            version: code.version,
            unit,
            program,
            usage,
            budget,
            graph,
            paths: Vec::new(),
            queue: BinaryHeap::new(),
            labels: vec![NOWHERE; program.size()],
            stand_ins: FxHashMap::default(),
            frames: vec![Frame::WHOLE],
            step: program[program.entry],
            node: NOWHERE,
            scope: 0,
            stack: Vec::with_capacity(16),
            floor: 0,
            depth: 0,
            serial: 0,
            line: 0,
            trail: Vec::with_capacity(program.size() / 3),
            waiting: Vec::new(),
            assignments: Assignments::default(),
            not_last_cases: FxHashSet::default(),
            type_parameters: Vec::new(),
            deferred: Vec::new(),
            case_starts: FxHashSet::default(),
            result: None,
            trace: unit.is_translated.then(Box::default),
        }
    }

    fn run(&mut self) -> Result<()> {
        self.read_deferred_annotations();
        self.graph.entry = self.label(self.past_format_check())?;
        while let Some(Reverse((_, index))) = self.queue.pop() {
            let Path { pc, start, stack, floor } = self.paths[index];
            self.stack.clear();
            self.stack.extend_from_slice(stack);
            self.floor = floor;
            let pc = match start {
                Start::Node(node) => {
                    self.scope = self.graph[node].scope;
                    self.open(node);
                    self.tracing(Trace::start_statement);
                    self.next_case(pc)?
                }
                Start::AfterComprehension(place) => self.finish_comprehension(place, pc)?,
            };
            self.run_path(pc)?;
        }
        if self.waiting.is_empty() { Ok(()) } else { Err(Failure::PastJoin) }
    }

    /// Runs in a straight line, up to a test or a step where paths meet.
    fn run_path(&mut self, mut pc: Pc) -> Result<()> {
        let mut is_first = true;
        // The last two steps before which the stack held one arm's value and nothing above it.
        let mut arm_ends = [None; 2];
        while pc != NOWHERE {
            self.step = self.program[pc];
            self.budget.spend(self.step.op.size())?;
            let has_value =
                self.stack.len() > self.floor && self.top().is_some_and(|top| top.is_operand());
            let is_join = !std::mem::take(&mut is_first) && self.step.is_join;
            if has_value && !matches!(self.step.op, Op::Next { .. }) {
                if (is_join || !self.waiting.is_empty()) && !self.meet(pc, false)? {
                    return Ok(());
                }
                if self.floor > 0
                    && self.stack.len() == self.floor + 1
                    && !self.is_top(|top| matches!(top, Value::Converted(..)))
                {
                    arm_ends = [Some((pc, self.stack[self.floor])), arm_ends[0]];
                }
            } else if is_join && !has_value {
                return self.go_to(pc).map(drop);
            }
            self.depth = 0;
            self.trace_step(pc);
            pc = match (self.execute(pc), self.end_of_arm(arm_ends)) {
                (Err(Failure::PastJoin), Some((pc, slot))) => {
                    self.tracing(|trace| trace.go_back_to(slot));
                    self.stack.truncate(self.floor);
                    self.stack.push(slot);
                    arm_ends = [None; 2];
                    if self.meet(pc, true)? { pc } else { NOWHERE }
                }
                (next, _) => next?,
            };
        }
        Ok(())
    }

    /// Formatting a value for an f-string is the string's doing, not the arm's.
    fn end_of_arm(&self, [last, earlier]: [Option<(Pc, Slot<'a>)>; 2]) -> Option<(Pc, Slot<'a>)> {
        match (self.step.op, last?.1.value) {
            (Op::Join(_), Value::Expr(Expr::Formatted([_]))) => earlier,
            _ => last,
        }
    }

    fn open(&mut self, node: Id) {
        self.node = node;
        self.trail.push(Visit { node, floor: self.floor, waits_at: None });
    }

    /// Says what the open node does.
    fn fill(&mut self, kind: Kind<'a>) -> Id {
        let id = self.node;
        self.tracing(|trace| trace.fill(id));
        let node = &mut self.graph[id];
        (node.kind, node.scope, node.depth) = (kind, self.scope, self.depth);
        (node.line, node.is_written) = (self.step.line, self.step.falls_to_new_line);
        // The step in hand for an arm is where the arms meet, which would not tell them apart.
        if !matches!(kind, Kind::Value(_)) {
            node.offset = self.step.offset;
        }
        self.node
    }

    /// Opens a new node, which one edge of the open node leads to.
    fn open_next(&mut self) {
        let next = self.graph.add(self.scope, self.step.offset);
        self.graph.link(self.node, 0, next);
        self.open(next);
    }

    fn emit(&mut self, statement: Stmt<'a>) -> Result<()> {
        if self.floor > 0 {
            return Err(Failure::PastJoin);
        }
        if self.has_operand() {
            return Err(Failure::Unexpected("statement inside an expression"));
        }
        self.fill(Kind::Statement(statement));
        if !statement.ends_flow() {
            self.open_next();
        }
        Ok(())
    }

    /// Queues a run from `pc`, with the stack as it is now.
    fn queue_path(&mut self, pc: Pc, start: Start) -> Result<()> {
        self.budget.spend(self.stack.len())?;
        let rank = *self.program.ranks.get(pc as usize).ok_or(Failure::OutOfBounds)?;
        self.queue.push(Reverse((rank, self.paths.len())));
        self.paths.push(Path { pc, start, stack: self.slice(&self.stack), floor: self.floor });
        Ok(())
    }

    /// The node that starts at `pc`. A new one is run later, from the present stack and scope.
    fn label(&mut self, pc: Pc) -> Result<Id> {
        match *self.labels.get(pc as usize).ok_or(Failure::OutOfBounds)? {
            NOWHERE => {
                let node = self.graph.add(self.scope, self.program[pc].offset);
                self.labels[pc as usize] = node;
                self.queue_path(pc, Start::Node(node))?;
                Ok(node)
            }
            node => Ok(node),
        }
    }

    /// Makes one edge of the open node lead to `pc`.
    fn fork(&mut self, side: usize, pc: Pc) -> Result<()> {
        let target = self.label(pc)?;
        self.graph.link(self.node, side, target);
        Ok(())
    }

    /// Ends this path with a jump.
    fn go_to(&mut self, pc: Pc) -> Result<Pc> {
        self.fork(0, pc).map(|()| NOWHERE)
    }

    /// The node that the step `key` stands for. It leads to `next`, from the present stack and scope.
    fn stand_in(&mut self, key: Pc, kind: Kind<'a>, next: Pc) -> Result<Id> {
        if let Some(&node) = self.stand_ins.get(&key) {
            return Ok(node);
        }
        let node = self.graph.add(self.scope, self.program[key].offset);
        self.graph[node].kind = kind;
        self.stand_ins.insert(key, node);
        if next != NOWHERE {
            let next = self.label(next)?;
            self.graph.link(node, 0, next);
        }
        Ok(node)
    }

    /// Ends this path with a jump to a node.
    fn go_to_node(&mut self, node: Id) -> Pc {
        self.graph.link(self.node, 0, node);
        NOWHERE
    }

    fn is_top(&self, test: impl FnOnce(Value<'a>) -> bool) -> bool {
        self.top().is_some_and(test)
    }
}
