//! Splits code that no symbol or unwind entry covers into functions.
//!
//! A run of instructions ends where control cannot go on and no branch leads past. Runs that jump
//! into each other's middles are then joined.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Calls, jump_table, next_reference};
use crate::image::{Image, covers};
use crate::ir::{Flow, Role, Step};
use crate::steps::{self, Steps};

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

/// The stable sort only has to merge the runs that are in order.
fn merged(mut runs: Vec<u64>) -> Vec<u64> {
    runs.sort();
    runs.dedup();
    runs
}

pub struct Splitter<'a> {
    image: &'a Image<'a>,
    calls: &'a Calls,
    /// Addresses that are called or named, sorted: each starts a function.
    certain: Vec<u64>,
    /// Addresses that code or data refers to, sorted.
    references: Vec<u64>,
    /// Whether most functions that are called start at a multiple of `alignment`.
    aligned: bool,
    alignment: u64,
}

/// Instructions up to a dead end.
struct Run {
    range: Range<u64>,
    /// Targets outside it, and whether each could be a tail call.
    jumps: Vec<(u64, bool)>,
    /// It takes down a frame that it never built.
    inherits_frame: bool,
    /// It branches back to its first instruction.
    starts_with_loop: bool,
    /// It calls before it has built a frame, which only a few functions can do.
    calls_without_frame: bool,
    valid: bool,
}

impl<'a> Splitter<'a> {
    /// `certain` are called or named, `mentioned` by code, and `pointed_to` by data. All are sorted.
    pub fn new(
        image: &'a Image,
        calls: &'a Calls,
        gaps: &[Range<u64>],
        certain: Vec<u64>,
        mentioned: &[u64],
        pointed_to: &[u64],
    ) -> Self {
        let references = merged([mentioned, pointed_to].concat());
        let own = certain.iter().filter(|&&start| image.is_code(start));
        let alignment = image.processor.alignment();
        let aligned = 3 * own.clone().filter(|start| start.is_multiple_of(alignment)).count()
            > 2 * own.count();
        let mut splitter = Self { image, calls, certain, references, aligned, alignment };
        let is_function =
            |&address: &u64| covers(gaps, address) && splitter.could_be_entry(address);
        let functions = Vec::from_par_iter(mentioned.par_iter().copied().filter(is_function));
        splitter.certain = merged([splitter.certain, functions].concat());
        splitter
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

    /// Whether code whose address is taken is a function, rather than a label or a table.
    fn could_be_entry(&self, address: u64) -> bool {
        let is_code = |run: Run| run.valid && !run.inherits_frame && !run.calls_without_frame;
        // Every instruction is aligned on ARM, and a table or a label is as likely to be mentioned.
        let is_placed = match self.image.processor.is_x86() {
            true => address.is_multiple_of(self.alignment),
            false => self.follows_dead_end(address),
        };
        is_placed && is_code(self.run(address..address.saturating_add(512)))
    }

    fn follows_dead_end(&self, address: u64) -> bool {
        let before = Steps::new(self.image, &(address.saturating_sub(4)..address)).last();
        before.is_none_or(|step| step.flow != Flow::Next || step.role == Role::Padding)
    }

    fn is_certain(&self, address: u64) -> bool {
        self.certain.binary_search(&address).is_ok()
    }

    fn is_referenced(&self, address: u64) -> bool {
        self.references.binary_search(&address).is_ok()
    }

    fn skip_padding(&self, mut range: Range<u64>) -> Option<Step> {
        loop {
            if self.image.processor.is_x86() {
                range.start +=
                    self.image.bytes_of(&range).iter().take_while(|&&byte| byte == 0).count()
                        as u64;
            }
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
            calls_without_frame: false,
            starts_with_loop: false,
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
            run.calls_without_frame |= matches!(step.flow, Flow::Call(_)) && !has_frame;
            let dead_end = match step.flow {
                Flow::Next => continue,
                Flow::ReturnIf(_) => false,
                // The last instruction may only have been cut short.
                Flow::Invalid => {
                    return Run { valid: step.end >= room.end && step.address > room.start, ..run };
                }
                Flow::Branch(target, _) => {
                    if room.contains(&target) {
                        reach = reach.max(target);
                    }
                    run.starts_with_loop |= target == room.start;
                    run.jumps.push((target, false));
                    false
                }
                Flow::Jump(target) => {
                    run.jumps.push((target, unwound || !has_frame));
                    true
                }
                Flow::Computed if !steps::is_plain(self.image) => {
                    let cases = self.image.survey.switches.get(&step.address).into_iter().flatten();
                    reach = cases
                        .filter(|case| room.contains(case))
                        .fold(reach, |reach, &case| reach.max(case));
                    true
                }
                Flow::Computed => {
                    for table in mentioned.drain(..).filter(|&table| seen_tables.insert(table)) {
                        reach = reach.max(self.furthest_case(table, &room));
                    }
                    true
                }
                Flow::Call(target) => {
                    // Compilers often put a trap after a call that must not return.
                    let trap_follows = || {
                        Steps::new(self.image, &(step.end..room.end)).next().is_some_and(|next| {
                            next.flow == Flow::Trap && next.role != Role::Padding
                        })
                    };
                    (target.is_some_and(|target| !self.calls.returns(target)) && !trap_follows())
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
        let end = next_reference(&self.references, table);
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
        let next = Steps::new(self.image, &rest).take(16).find(|step| step.role != Role::Padding);
        let Some(Step { address, role, .. }) = next else { return false };
        let pushes = || self.opening(address).filter(|&role| role == Role::GrowsFrame).count();
        match (address.is_multiple_of(self.alignment), address > rest.start) {
            // Only x86 pushes arguments.
            _ if !self.image.processor.is_x86() => matches!(role, Role::GrowsFrame | Role::Landing),
            (true, true) => self.is_referenced(address) || self.has_prologue(address),
            // Without padding, it takes more to tell a prologue from the pushing of arguments.
            _ if role == Role::Landing => pushes() > 0,
            (aligned, _) => aligned && role == Role::GrowsFrame && pushes() == 4,
        }
    }

    fn has_prologue(&self, address: u64) -> bool {
        address.is_multiple_of(self.alignment)
            && matches!(self.opening(address).next(), Some(Role::Landing | Role::GrowsFrame))
    }

    /// Whether only an exception leads to it: nothing refers to it, and no function looks so.
    fn is_landing_pad(&self, run: &Run) -> bool {
        let start = run.range.start;
        let builds_frame =
            self.opening(start).find(|&role| role != Role::Landing) == Some(Role::GrowsFrame);
        let misplaced = match self.image.processor.is_x86() {
            true => {
                (self.aligned || run.calls_without_frame) && !start.is_multiple_of(self.alignment)
            }
            // A call would lose the return address.
            false => run.calls_without_frame,
        };
        misplaced && !builds_frame && !self.is_certain(start) && !self.is_referenced(start)
    }

    /// The roles of the first few instructions at `address`.
    fn opening(&self, address: u64) -> impl Iterator<Item = Role> {
        Steps::new(self.image, &(address..address.saturating_add(32))).take(4).map(|step| step.role)
    }

    fn join(&self, mut runs: Vec<Run>) -> Vec<Range<u64>> {
        runs.retain(|run| run.valid);
        // For each run, the furthest run that is in the same function.
        let mut joined_to: Vec<usize> = (0..runs.len()).collect();
        for (place, run) in runs.iter().enumerate() {
            if place > 0 && (run.inherits_frame || self.is_landing_pad(run)) {
                joined_to[place - 1] = joined_to[place - 1].max(place);
            }
            for &(target, may_be_tail_call) in &run.jumps {
                let after = runs.partition_point(|other| other.range.start <= target);
                let Some(other) =
                    after.checked_sub(1).filter(|&other| target < runs[other].range.end)
                else {
                    continue;
                };
                let lacks_frame = !self.image.processor.is_x86()
                    && (runs[other].inherits_frame || runs[other].calls_without_frame);
                let enters = target == runs[other].range.start
                    && ((may_be_tail_call
                        && !lacks_frame
                        && !(other == place + 1 && runs[other].starts_with_loop))
                        || self.is_certain(target));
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
