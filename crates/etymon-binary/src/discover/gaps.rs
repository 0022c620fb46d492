//! Splits code that no symbol or unwind entry covers into functions.
//!
//! A run of instructions ends where control cannot go on and no branch leads past. Runs that jump
//! into each other's middles are then joined.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Calls, Piece, jump_table};
use crate::image::Image;
use crate::ir::{Flow, Role, Step};
use crate::x86::Steps;

/// Compilers start functions at multiples of this, unless they optimise for size.
pub const ALIGNMENT: u64 = 16;

/// The parts of `code` outside `covered`. Both are sorted, and each covered range is in the code.
pub fn between(code: &[Range<u64>], covered: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut gaps = Vec::new();
    let mut covered = covered.iter().peekable();
    for range in code {
        let mut start = range.start;
        while let Some(next) = covered.next_if(|next| next.start < range.end) {
            gaps.push(start..next.start);
            start = next.end;
        }
        gaps.push(start..range.end);
    }
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

pub struct Splitter<'a> {
    image: &'a Image<'a>,
    calls: &'a Calls,
    /// Addresses that are called or named, sorted: each starts a function.
    certain: Vec<u64>,
    /// Addresses that code or data refers to, sorted.
    references: Vec<u64>,
}

/// Instructions up to a dead end.
struct Run {
    range: Range<u64>,
    /// Targets outside it, and whether each could be a tail call.
    jumps: Vec<(u64, bool)>,
    /// It takes down a frame that it never built.
    inherits_frame: bool,
    valid: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(image: &'a Image, pieces: &[Piece], calls: &'a Calls) -> Self {
        let called = pieces.iter().flat_map(|piece| &piece.calls).chain(&image.entries).copied();
        let mut certain: Vec<u64> =
            called.chain(image.symbols.iter().map(|symbol| symbol.address)).collect();
        let mentioned = pieces.iter().flat_map(|piece| &piece.references).copied();
        let mut references: Vec<u64> =
            mentioned.chain(image.pointers.iter().map(|&(_, target)| target)).collect();
        for addresses in [&mut certain, &mut references] {
            addresses.sort_unstable();
            addresses.dedup();
        }
        Self { image, calls, certain, references }
    }

    pub fn split(&self, gap: &Range<u64>) -> Vec<Range<u64>> {
        let first = self.certain.partition_point(|&start| start <= gap.start);
        let inner = self.certain[first..].iter().copied().take_while(|&start| start < gap.end);
        let mut functions = Vec::new();
        let mut start = gap.start;
        for end in inner.chain([gap.end]) {
            functions.extend(self.join(self.runs(start..end)));
            start = end;
        }
        functions
    }

    fn is_certain(&self, address: u64) -> bool {
        self.certain.binary_search(&address).is_ok()
    }

    fn is_referenced(&self, address: u64) -> bool {
        self.references.binary_search(&address).is_ok()
    }

    fn skip_padding(&self, mut range: Range<u64>) -> Option<Step> {
        loop {
            range.start +=
                self.image.bytes_of(&range).iter().take_while(|&&byte| byte == 0).count() as u64;
            let step = Steps::new(self.image, &range).next()?;
            if step.role != Role::Padding || self.is_certain(step.address) {
                return Some(step);
            }
            range.start = step.end;
        }
    }

    fn runs(&self, mut rest: Range<u64>) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        while let Some(first) = self.skip_padding(rest.clone()) {
            let mut run = self.run(first.address..rest.end);
            // Data ends only where something else is known to begin.
            let in_data =
                runs.last().is_some_and(|last| !last.valid) && !self.has_prologue(first.address);
            run.valid = (run.valid && !in_data) || self.is_certain(first.address);
            rest.start = run.range.end;
            runs.push(run);
        }
        runs
    }

    fn run(&self, room: Range<u64>) -> Run {
        let mut run = Run {
            range: room.start..room.start,
            jumps: Vec::new(),
            inherits_frame: false,
            valid: true,
        };
        let mut reach = room.start;
        let (mut has_frame, mut unwound) = (false, false);
        let mut mentioned = Vec::new();
        let mut seen_tables = FxHashSet::default();
        for step in Steps::new(self.image, &room) {
            if step.role != Role::Padding || run.range.is_empty() {
                run.range.end = step.end;
            }
            mentioned.extend(step.reference);
            has_frame |= step.role == Role::GrowsFrame;
            unwound |= step.role == Role::ShrinksFrame;
            run.inherits_frame |= unwound && !has_frame;
            let dead_end = match step.flow {
                Flow::Next => continue,
                Flow::Invalid => return Run { valid: false, ..run },
                Flow::Branch(target, _) => {
                    if room.contains(&target) {
                        reach = reach.max(target);
                    }
                    run.jumps.push((target, false));
                    false
                }
                Flow::Jump(target) => {
                    run.jumps.push((target, unwound || !has_frame));
                    true
                }
                Flow::Computed => {
                    for table in mentioned.drain(..).filter(|&table| seen_tables.insert(table)) {
                        reach = reach.max(self.furthest_case(table, &room));
                    }
                    true
                }
                Flow::Call(target) => {
                    target.is_some_and(|target| !self.calls.returns(target))
                        || (step.end > reach && self.function_follows(step.end..room.end))
                }
                Flow::Return | Flow::Trap => true,
            };
            unwound = false;
            if dead_end && step.end > reach {
                break;
            }
        }
        run.jumps.retain(|(target, _)| !run.range.contains(target));
        run
    }

    fn furthest_case(&self, table: u64, room: &Range<u64>) -> u64 {
        let next = self.references.partition_point(|&reference| reference <= table);
        let end = self.references.get(next).copied().unwrap_or(u64::MAX);
        let cases = jump_table(self.image, table, end, |target| self.image.is_code(target));
        // A table of pointers may hold functions, and a case seldom looks like one.
        if self.image.pointer_at(table).is_some()
            && cases.iter().any(|&case| self.has_prologue(case))
        {
            return 0;
        }
        cases.into_iter().filter(|case| room.contains(case)).max().unwrap_or(0)
    }

    /// Whether a new function begins in `rest`, after a call that may not return.
    fn function_follows(&self, rest: Range<u64>) -> bool {
        let padded =
            |next: &Step| next.address > rest.start && next.address.is_multiple_of(ALIGNMENT);
        let next = Steps::new(self.image, &rest).take(16).find(|step| step.role != Role::Padding);
        next.is_some_and(|next| {
            padded(&next) && (self.is_referenced(next.address) || self.has_prologue(next.address))
        })
    }

    fn has_prologue(&self, address: u64) -> bool {
        let first = Steps::new(self.image, &(address..address.saturating_add(16))).next();
        address.is_multiple_of(ALIGNMENT)
            && first.is_some_and(|step| matches!(step.role, Role::Landing | Role::GrowsFrame))
    }

    fn join(&self, mut runs: Vec<Run>) -> Vec<Range<u64>> {
        runs.retain(|run| run.valid);
        // For each run, the furthest run that is in the same function.
        let mut joined_to: Vec<usize> = (0..runs.len()).collect();
        for (place, run) in runs.iter().enumerate() {
            if run.inherits_frame && place > 0 {
                joined_to[place - 1] = joined_to[place - 1].max(place);
            }
            for &(target, may_be_tail_call) in &run.jumps {
                let after = runs.partition_point(|other| other.range.start <= target);
                let Some(other) =
                    after.checked_sub(1).filter(|&other| target < runs[other].range.end)
                else {
                    continue;
                };
                let enters = target == runs[other].range.start
                    && (may_be_tail_call || self.is_certain(target));
                if !enters {
                    let (low, high) = (place.min(other), place.max(other));
                    joined_to[low] = joined_to[low].max(high);
                }
            }
        }
        let mut functions: Vec<Range<u64>> = Vec::new();
        let mut open_until = None;
        for (place, run) in runs.iter().enumerate() {
            match functions.last_mut().filter(|_| open_until >= Some(place)) {
                Some(function) => function.end = run.range.end,
                None => functions.push(run.range.clone()),
            }
            open_until = open_until.max(Some(joined_to[place]));
        }
        functions
    }
}
