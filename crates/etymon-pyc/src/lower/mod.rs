//! Lowers the bytecode of any version to a graph of one instruction set.
//!
//! Only code that can be reached is read, so junk between instructions does not matter. Jumps become
//! edges, and exception tables become the `Enter` and `Leave` instructions that older versions have.

mod idioms;
mod op;
mod operations;
mod regions;
mod translate;

use std::ops::{Index, IndexMut};

use bumpalo::Bump;
use etymon_core::limits::python::COPY_LENGTH;
pub use op::{Intrinsic, Op, Place, attributes};
pub use translate::operations;

use crate::Code;
use crate::failure::Result;
use crate::order::{NOWHERE, ranks, reverse_postorder};

/// The index of a step in its program.
pub type Pc = u32;

#[derive(Debug, Clone, Copy)]
pub struct Step<'a> {
    pub op: Op<'a>,
    pub next: Pc,
    pub other: Pc,
    pub offset: u32,
    /// 0 if it is not known.
    pub line: u32,
    /// For `next` and `other`: whether the edge falls into code from a later line.
    pub falls_to_new_line: [bool; 2],
    /// From 3.14, a test loses its handler if it is inside the parentheses of `(a or b) or c`.
    pub is_grouped: bool,
    /// Whether more than one edge leads here.
    pub is_join: bool,
}

pub struct Program<'a> {
    steps: Vec<Step<'a>>,
    pub entry: Pc,
    /// From 3.11: the offset and first step of each handler.
    handlers: Vec<(u32, Pc)>,
    /// An order in which all the steps of an expression or loop body come before what follows it.
    pub ranks: Vec<u32>,
}

pub fn lower<'a>(arena: &'a Bump, code: &'a Code<'a>) -> Result<Program<'a>> {
    let regions = regions::Regions::read(code)?;
    let mut program = translate::translate(arena, code, &regions)?;
    program.skip_nops();
    regions.bracket(&mut program);
    idioms::simplify(&mut program);
    program.rank();
    Ok(program)
}

impl<'a> Index<Pc> for Program<'a> {
    type Output = Step<'a>;

    fn index(&self, pc: Pc) -> &Step<'a> {
        &self.steps[pc as usize]
    }
}

impl IndexMut<Pc> for Program<'_> {
    fn index_mut(&mut self, pc: Pc) -> &mut Self::Output {
        &mut self.steps[pc as usize]
    }
}

impl<'a> Program<'a> {
    pub fn size(&self) -> usize {
        self.steps.len()
    }

    /// The steps that can be reached.
    pub fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.steps
            .iter()
            .zip(&self.ranks)
            .filter(|(_, rank)| **rank != NOWHERE)
            .map(|(step, _)| step)
    }

    /// The steps from `pc` on, along `next` edges. In a loop they never end.
    pub fn walk(&self, pc: Pc) -> impl Iterator<Item = (Pc, &Step<'a>)> {
        let at = |pc: Pc| Some((pc, self.steps.get(pc as usize)?));
        std::iter::successors(at(pc), move |(_, step)| at(step.next))
    }

    /// The next `N` operations from `pc`, padded with `Nop`, and the step after them.
    pub fn peek<const N: usize>(&self, mut pc: Pc) -> ([Op<'a>; N], Pc) {
        let ops = std::array::from_fn(|_| match self.steps.get(pc as usize) {
            Some(step) => {
                pc = step.next;
                step.op
            }
            None => Op::Nop,
        });
        (ops, pc)
    }

    /// Whether the same thing happens from both steps on. From 3.10 the compiler replaces a jump to
    /// a short final block with a copy of it.
    pub fn same_ending(&self, mut left: Pc, mut right: Pc) -> bool {
        for _ in 0..COPY_LENGTH {
            if left == right || left == NOWHERE || right == NOWHERE {
                break;
            }
            if self[left].op != self[right].op || self[left].other != self[right].other {
                return false;
            }
            (left, right) = (self[left].next, self[right].next);
        }
        left == right
    }

    fn push(&mut self, step: Step<'a>) -> Pc {
        self.steps.push(step);
        self.steps.len() as Pc - 1
    }

    fn all(&self) -> std::ops::Range<Pc> {
        0..self.steps.len() as Pc
    }

    fn skip_nops(&mut self) {
        let mut visited = vec![NOWHERE; self.steps.len()];
        for pc in self.all() {
            self[pc].next = self.past_nops(self[pc].next, &mut visited);
            self[pc].other = self.past_nops(self[pc].other, &mut visited);
        }
        self.entry = self.past_nops(self.entry, &mut visited);
        for pc in self.all() {
            if matches!(self[pc].op, Op::Nop) && self[pc].next != pc {
                self[pc].next = NOWHERE;
            }
        }
    }

    /// `ends` remembers where each `Nop` leads, so that a long run is walked once.
    #[inline]
    fn past_nops(&self, start: Pc, ends: &mut [Pc]) -> Pc {
        if !matches!(self.steps.get(start as usize), Some(Step { op: Op::Nop, .. })) {
            return start;
        }
        const ON_PATH: Pc = NOWHERE - 1;
        let mut pc = start;
        while pc != NOWHERE && matches!(self[pc].op, Op::Nop) && ends[pc as usize] == NOWHERE {
            ends[pc as usize] = ON_PATH;
            pc = self[pc].next;
        }
        let end = ends.get(pc as usize).copied().filter(|&end| end < ON_PATH).unwrap_or(pc);
        pc = start;
        while ends.get(pc as usize) == Some(&ON_PATH) {
            ends[pc as usize] = end;
            pc = self[pc].next;
        }
        end
    }

    fn rank(&mut self) {
        let successors = |pc: Pc| match self[pc] {
            Step { op: Op::Link(_), next, .. } => [next, NOWHERE],
            Step { op: Op::Branch { .. }, next, other, .. }
                if self[other].offset < self[next].offset =>
            {
                [other, next]
            }
            Step { next, other, .. } => [next, other],
        };
        let order = reverse_postorder(self.size(), self.entry, successors);
        let mut arrivals = vec![0u8; self.size()];
        for target in order.iter().flat_map(|&pc| successors(pc)).chain([self.entry]) {
            if let Some(count) = arrivals.get_mut(target as usize) {
                *count = count.saturating_add(1);
            }
        }
        for (step, count) in self.steps.iter_mut().zip(arrivals) {
            step.is_join = count > 1;
        }
        self.ranks = ranks(self.size(), &order);
    }
}
