//! Finds functions: from symbols and unwind tables where there are some, and in the gaps between
//! those from calls and from where control flow ends.

mod cold;
mod gaps;
mod jump_tables;
mod piece;

use std::ops::Range;

use etymon_core::limits::binary::{BYTES_PER_FUNCTION, FUNCTIONS};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::image::Image;
use crate::ir::Role;
use crate::steps::{self, Steps};

pub use jump_tables::jump_table;
use piece::Piece;

/// Imports that never return, so that what follows a call to one may be another function.
const NEVER_RETURN: [&str; 31] = [
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "err",
    "errx",
    "verr",
    "verrx",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "pthread_exit",
    "__assert_fail",
    "__stack_chk_fail",
    "__longjmp_chk",
    "__chk_fail",
    "__cxa_throw",
    "__cxa_rethrow",
    "__cxa_throw_bad_array_new_length",
    "__cxa_call_unexpected",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "__libc_start_main",
    "__assert_rtn",
    "__stack_chk_fail_local",
    "__cxa_end_cleanup",
    "ExitProcess",
    "ExitThread",
    "_CxxThrowException",
    "_invalid_parameter_noinfo_noreturn",
];

/// Where the functions of an image are.
pub struct Layout {
    /// In address order.
    pub functions: Vec<Extent>,
    /// Every address that code or data refers to, sorted. Each ends the datum before it.
    pub references: Vec<u64>,
    pub calls: Calls,
    starts: FxHashMap<u64, u32>,
}

pub struct Extent {
    pub range: Range<u64>,
    /// Rarely run parts that the compiler moved away.
    pub cold: Vec<Range<u64>>,
    /// Instructions that do more than shuffle values: a size that optimisation changes little.
    pub work: u32,
    /// How many functions call it or jump to it.
    pub callers: u32,
}

/// What is known of the targets of calls.
#[derive(Default)]
pub struct Calls {
    /// A linker's stub, and where it leads.
    stubs: FxHashMap<u64, u64>,
    never_return: FxHashSet<u64>,
}

impl Calls {
    pub fn through_stub(&self, target: u64) -> u64 {
        self.stubs.get(&target).copied().unwrap_or(target)
    }

    pub fn returns(&self, target: u64) -> bool {
        !self.never_return.contains(&self.through_stub(target))
    }

    /// The targets of the pieces before `new` have been learned already.
    fn learn(&mut self, image: &Image, pieces: &[Piece], new: usize) {
        let slot_of = |target| {
            let slot = steps::stub_slot(image, target);
            (target, slot.filter(|&slot| !image.is_code(target) || is_stub_slot(image, slot)))
        };
        let targets = sorted(&pieces[new..], Piece::targets, []).into_par_iter();
        for (target, slot) in Vec::from_par_iter(targets.map(slot_of)) {
            let resolved = slot.and_then(|slot| image.linkage.get(&slot)).copied();
            self.stubs.extend(resolved.map(|resolved| (target, resolved)));
            let target = resolved.unwrap_or(target);
            let import =
                image.imports.at(target).map(|import| image.imports.names[import as usize]);
            if import.is_some_and(|name| NEVER_RETURN.contains(&name) || name.contains("__throw_"))
            {
                self.never_return.insert(target);
            }
        }
        // Chains of wrappers around `abort` are short.
        for _ in 0..3 {
            let stuck = pieces
                .iter()
                .filter(|piece| piece.never_returns(self))
                .map(|piece| piece.range.start);
            self.never_return.extend(stuck.collect::<Vec<_>>());
        }
    }
}

impl Layout {
    /// The function that a call to `address` enters.
    pub fn function_at(&self, address: u64) -> Option<u32> {
        self.starts.get(&self.calls.through_stub(address)).copied()
    }

    /// Where the datum at `address` ends at the latest.
    pub fn next_reference(&self, address: u64) -> u64 {
        next_reference(&self.references, address)
    }
}

/// The first of `references`, which are sorted, that lies past `address`.
fn next_reference(references: &[u64], address: u64) -> u64 {
    let next = references.partition_point(|&reference| reference <= address);
    references.get(next).copied().unwrap_or(u64::MAX)
}

fn sort_and_dedup<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

/// What `addresses` gives for each piece, and `more`, sorted and without repeats.
fn sorted<'a, I: Iterator<Item = u64>>(
    pieces: &'a [Piece],
    addresses: impl Fn(&'a Piece) -> I + Sync,
    more: impl IntoIterator<Item = u64>,
) -> Vec<u64> {
    let of_part = |pieces: &'a [Piece]| {
        let mut found = Vec::new();
        pieces.iter().for_each(|piece| found.extend(addresses(piece)));
        sort_and_dedup(&mut found);
        found
    };
    let mut all = Vec::from_par_iter(pieces.par_chunks(512).map(of_part)).concat();
    all.extend(more);
    all.par_sort();
    all.dedup();
    all
}

fn is_stub_slot(image: &Image, slot: u64) -> bool {
    image.stub_slots.binary_search(&slot).is_ok()
}

pub fn discover(image: &Image) -> Result<Layout, Error> {
    let (declared, mid_frame) = declared_ranges(image);
    let most = FUNCTIONS + image.code_bytes() / BYTES_PER_FUNCTION;
    let sweep = |ranges: &[Range<u64>]| -> Result<Vec<Piece>, Error> {
        etymon_core::interrupt::checkpoint();
        if ranges.len() > most {
            return Err(Error::PastLimit(format!(
                "it has over {most} functions, more than real code of its size"
            )));
        }
        Ok(ranges
            .par_iter()
            .with_max_len(64)
            .map(|range| Piece::sweep(image, range.clone()))
            .collect())
    };
    let mut pieces = sweep(&declared)?;
    let gaps = gaps::between(&image.code, &declared);
    let mut found = sweep(&gaps)?;
    let mut calls = Calls::default();
    // Code that takes a function's address takes its thunk's.
    calls.stubs.extend(image.thunks.each());
    let named =
        image.symbols.iter().map(|symbol| symbol.address).chain(image.entries.iter().copied());
    let pointed_to =
        sorted(&[], Piece::references, image.pointers.iter().map(|&(_, target)| target));
    let called = sorted(&pieces, |piece| piece.calls.iter().copied(), named);
    let mentioned = sorted(&pieces, Piece::references, []);
    // The second round knows which of the first round's functions never return.
    for new in [0, pieces.len()] {
        let called = sorted(&found, |piece| piece.calls.iter().copied(), called.iter().copied());
        let mentioned = sorted(&found, Piece::references, mentioned.iter().copied());
        let known = pieces.len();
        pieces.append(&mut found);
        calls.learn(image, &pieces, new);
        let splitter = gaps::Splitter::new(image, &calls, &gaps, called, &mentioned, &pointed_to);
        let ranges: Vec<_> = gaps.par_iter().flat_map_iter(|gap| splitter.split(gap)).collect();
        found = sweep(&ranges)?;
        pieces.truncate(known);
    }
    pieces.append(&mut found);
    let mut pieces = Vec::from_par_iter(pieces.into_par_iter().filter(|it| !it.is_stub(image)));
    pieces.par_sort_by_key(|piece| piece.range.start);
    let references = sorted(
        &pieces,
        Piece::references,
        pointed_to.into_iter().chain(image.linkage.values().copied()),
    );

    let functions = cold::gather(image, &pieces, &mid_frame, &references, &calls);
    let starts =
        functions.iter().zip(0..).map(|(function, place)| (function.range.start, place)).collect();
    Ok(Layout { functions, references, calls, starts })
}

/// Assembly often opens its unwind entry before it aligns the function.
fn past_alignment(image: &Image, range: &Range<u64>) -> Range<u64> {
    let aligned = range
        .start
        .checked_next_multiple_of(image.processor.alignment())
        .filter(|&aligned| aligned < range.end);
    let is_padding = |&end: &u64| {
        end > range.start
            && Steps::new(image, &(range.start..end))
                .all(|step| step.role == Role::Padding && step.end - step.address > 1)
    };
    aligned.filter(is_padding).unwrap_or(range.start)..range.end
}

/// The ranges that symbols and unwind tables give, in order and without overlap, and the starts
/// of those that cannot be entered by a call.
fn declared_ranges(image: &Image) -> (Vec<Range<u64>>, FxHashSet<u64>) {
    let sized = image.symbols.iter().filter(|symbol| symbol.size > 0);
    let mut named: Vec<Range<u64>> =
        sized.map(|s| s.address..s.address.saturating_add(s.size)).collect();
    named.sort_unstable_by_key(|range| (range.start, range.end));
    let within_named = |address: u64| {
        let after = named.partition_point(|range| range.start < address);
        after > 0 && address < named[after - 1].end
    };
    let unwound = image.unwind.iter().map(|unwind| past_alignment(image, &unwind.range));
    let mut ranges: Vec<_> = unwound.filter(|range| !within_named(range.start)).collect();
    ranges.extend(named);
    ranges.retain(|range| !range.is_empty() && image.is_code(range.start));
    ranges.sort_unstable_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    ranges.dedup_by_key(|range| range.start);

    let mut next_start = u64::MAX;
    for range in ranges.iter_mut().rev() {
        let holder = image.code.partition_point(|code| code.start <= range.start) - 1;
        range.end = range.end.min(next_start).min(image.code[holder].end);
        next_start = range.start;
    }
    let mid_frame = image.unwind.iter().filter(|unwind| unwind.mid_frame);
    (ranges, mid_frame.map(|unwind| unwind.range.start).collect())
}
