//! Turns the exception table of 3.11 and later back into nested `try` and `with` bodies.

use etymon_core::limits::python::BLOCK_DEPTH;
use rustc_hash::FxHashMap;

use super::{Op, Pc, Program, Step};
use crate::Code;
use crate::bytecode::{ExceptionRange, Opcode};
use crate::failure::{Failure, Result};
use crate::order::NOWHERE;

/// A body is known by the offset of its handler. `NOWHERE` is the outside of all bodies.
type Body = u32;

/// Handlers that only tidy up and raise again are the compiler's own, and make no body.
#[derive(Default)]
pub struct Regions {
    ranges: Vec<ExceptionRange>,
    /// For each range, the innermost body that it is in.
    bodies: Vec<Body>,
    /// The first offset of each body.
    starts: FxHashMap<Body, u32>,
}

impl Regions {
    pub fn read(code: &Code) -> Result<Self> {
        let mut ranges: Vec<_> = code.exception_ranges().collect();
        ranges.sort_by_key(|range| range.start);
        let (mut bodies, mut starts) = (Vec::new(), FxHashMap::default());
        let regions = Self { ranges, ..Self::default() };
        for range in &regions.ranges {
            let handlers = std::iter::successors(Some(range.target), |&at| regions.handler_at(at));
            if handlers.clone().nth(3 * BLOCK_DEPTH).is_some() {
                return Err(Failure::TooDeep);
            }
            let is_written = |&at: &u32| {
                code.instruction_at(at).is_some_and(|it| it.opcode == Opcode::PUSH_EXC_INFO)
            };
            let body = handlers.clone().find(is_written).unwrap_or(NOWHERE);
            bodies.push(body);
            for body in handlers.filter(is_written) {
                starts.entry(body).or_insert(range.start);
            }
        }
        Ok(Self { bodies, starts, ..regions })
    }

    fn index_at(&self, offset: u32) -> Option<usize> {
        let index = self.ranges.partition_point(|range| range.start <= offset).checked_sub(1)?;
        (offset < self.ranges[index].end).then_some(index)
    }

    pub fn handler_at(&self, offset: u32) -> Option<u32> {
        self.index_at(offset).map(|index| self.ranges[index].target)
    }

    /// The body around an offset. For a body's own handler, that is the body around the statement.
    pub fn body_at(&self, offset: u32) -> Body {
        self.index_at(offset).map_or(NOWHERE, |index| self.bodies[index])
    }

    /// Whether the padding from `start` to `end` stands for the line that says `try:`.
    pub fn is_try_line(&self, start: u32, end: u32) -> bool {
        let body = self.body_at(end);
        body != NOWHERE && self.starts[&body] == end && self.body_at(start) != body
    }

    /// Puts `Leave` and `Enter` steps on each edge that crosses from one body to another.
    pub fn bracket(&self, program: &mut Program) {
        if self.bodies.iter().all(|&body| body == NOWHERE) {
            return;
        }
        let mut bodies: Vec<_> = program.steps.iter().map(|step| self.body_of(step)).collect();
        for pc in program.all() {
            let next = program[pc].next;
            if next != NOWHERE && inherits_body(program, next) && program[pc].op != Op::TryLine {
                bodies[next as usize] = bodies[pc as usize];
            }
        }
        self.merge_entries(program, &bodies);
        let handlers = program.handlers.iter().copied().collect();
        let mut bridges = Bridges { regions: self, bodies, handlers, made: FxHashMap::default() };
        for pc in program.all() {
            if program[pc].op != Op::TryLine {
                let body = bridges.bodies[pc as usize];
                program[pc].next = bridges.between(program, body, program[pc].next);
                program[pc].other = bridges.between(program, body, program[pc].other);
            }
        }
        program.entry = bridges.between(program, NOWHERE, program.entry);
    }

    /// `body` and those around it, out to `NOWHERE`.
    fn bodies_around(&self, body: Body) -> impl Iterator<Item = Body> {
        std::iter::successors(Some(body), |&body| (body != NOWHERE).then(|| self.body_at(body)))
    }

    /// A short body that ends the function may have been copied, and each copy has the same handler.
    fn merge_entries(&self, program: &mut Program, bodies: &[Body]) {
        let mut entries = FxHashMap::default();
        for pc in program.all() {
            [program[pc].next, program[pc].other] =
                [program[pc].next, program[pc].other].map(|target| {
                    match bodies.get(target as usize) {
                        Some(&to)
                            if !self.bodies_around(bodies[pc as usize]).any(|body| body == to) =>
                        {
                            let entry = *entries.entry(to).or_insert(target);
                            if program.same_ending(entry, target) { entry } else { target }
                        }
                        _ => target,
                    }
                });
        }
    }

    fn body_of(&self, step: &Step) -> Body {
        match step.op {
            Op::TryLine => self.body_at(self.body_at(step.offset + 2)),
            _ => self.body_at(step.offset),
        }
    }
}

/// The compiler leaves out the handler of a test that it turns round or rewrites, and of a jump.
fn inherits_body(program: &Program, pc: Pc) -> bool {
    let (step, mut steps) = (&program[pc], program.walk(pc).take(3));
    match steps.position(|(_, step)| matches!(step.op, Op::Branch { .. })) {
        Some(1) if step.op == Op::Copy(1) => true,
        Some(distance) => {
            program.walk(pc).nth(distance).is_some_and(|(_, test)| test.offset == step.offset)
        }
        None => step.op == Op::Nop,
    }
}

struct Bridges<'r> {
    regions: &'r Regions,
    /// The body of each step.
    bodies: Vec<Body>,
    /// The first step of each body's handler.
    handlers: FxHashMap<Body, Pc>,
    /// Edges that cross alike share their steps, so that they still meet where they did.
    made: FxHashMap<(Body, Pc), Pc>,
}

impl Bridges<'_> {
    /// The step that leads from inside `from` to `target`.
    fn between(&mut self, program: &mut Program, mut from: Body, mut target: Pc) -> Pc {
        let (mut first, mut last) = (NOWHERE, NOWHERE);
        while target != NOWHERE {
            let to = self.bodies[target as usize];
            if from == to && program[target].op == Op::TryLine {
                target = program[target].next;
                continue;
            }
            let known =
                if from == to { Some(target) } else { self.made.get(&(from, target)).copied() };
            let pc = known.unwrap_or_else(|| self.cross(program, &mut from, target));
            match last {
                NOWHERE => first = pc,
                _ => program[last].next = pc,
            }
            last = pc;
            if known.is_some() {
                break;
            }
        }
        first
    }

    /// Makes the step that crosses one border on the way to `target`, and moves `from` over it.
    fn cross(&mut self, program: &mut Program, from: &mut Body, target: Pc) -> Pc {
        let entered = (self.regions.bodies_around(self.bodies[target as usize]))
            .take_while(|&body| body != NOWHERE)
            .find(|&body| self.regions.body_at(body) == *from);
        let (op, other) = match entered {
            Some(body) => (Op::Enter, self.handlers.get(&body).copied().unwrap_or(NOWHERE)),
            None => (Op::Leave, NOWHERE),
        };
        let pc = program.push(Step { op, other, falls_to_new_line: [false; 2], ..program[target] });
        self.made.insert((*from, target), pc);
        *from = entered.unwrap_or_else(|| self.regions.body_at(*from));
        pc
    }
}
