//! One sweep over a stretch of code, noting everything that leads out of it.

use std::ops::Range;

use super::{Calls, is_stub_slot, sort_and_dedup};
use crate::image::Image;
use crate::ir::{Flow, Role};
use crate::processor::Platform;
use crate::steps::{self, Steps};

#[derive(Default)]
pub struct Piece {
    pub range: Range<u64>,
    pub calls: Vec<u64>,
    pub exits: Vec<Exit>,
    pub references: Vec<u64>,
    pub work: u32,
    /// It begins by building a frame of its own.
    pub opens_frame: bool,
    /// It returns, or may.
    returns: bool,
}

/// A jump out of the piece.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit {
    pub target: u64,
    pub conditional: bool,
}

impl Piece {
    pub fn sweep(image: &Image, range: Range<u64>) -> Self {
        let mut piece = Self { range, ..Self::default() };
        let mut runs_on = false;
        let (mut first_turn, mut end) = (None, piece.range.end);
        for step in Steps::new(image, &piece.range.clone()) {
            piece.references.extend(step.reference);
            piece.opens_frame |= step.address == piece.range.start
                && matches!(step.role, Role::GrowsFrame | Role::Landing);
            first_turn = first_turn.or((step.flow != Flow::Next).then_some(step.flow));
            piece.work += u32::from(step.role == Role::Work);
            match step.flow {
                Flow::Call(Some(target)) => piece.calls.push(target),
                Flow::Jump(target) | Flow::Branch(target, _) if !piece.range.contains(&target) => {
                    piece.exits.push(Exit { target, conditional: step.flow.falls_through() });
                }
                Flow::Return | Flow::ReturnIf(_) | Flow::Computed => piece.returns = true,
                _ => {}
            }
            if step.role != Role::Padding {
                runs_on = matches!(step.flow, Flow::Next | Flow::Branch(..));
                end = step.end;
            }
        }
        // Only ELF's symbols and unwind tables say where a function really ends.
        if image.platform != Platform::Elf {
            piece.range.end = end;
        }
        // What follows a trap that cannot be avoided is never reached.
        piece.returns = (piece.returns || runs_on) && first_turn != Some(Flow::Trap);
        sort_and_dedup(&mut piece.calls);
        sort_and_dedup(&mut piece.exits);
        sort_and_dedup(&mut piece.references);
        piece
    }

    pub fn targets(&self) -> impl Iterator<Item = u64> {
        self.calls.iter().copied().chain(self.exits.iter().map(|exit| exit.target))
    }

    pub fn references(&self) -> impl Iterator<Item = u64> {
        self.references.iter().copied()
    }

    pub fn never_returns(&self, calls: &Calls) -> bool {
        !self.returns && self.exits.iter().all(|exit| !calls.returns(exit.target))
    }

    /// Whether it is part of the linker's table of stubs, which no section header marks.
    pub fn is_stub(&self, image: &Image) -> bool {
        let jumps_through_slot =
            steps::stub_slot(image, self.range.start).is_some_and(|slot| is_stub_slot(image, slot));
        // The table's head uses the two slots before the first stub's.
        let head = image
            .stub_slots
            .first()
            .filter(|_| steps::is_plain(image))
            .map(|first| [first.wrapping_sub(16), first.wrapping_sub(8)]);
        jumps_through_slot || head.is_some_and(|head| self.references.starts_with(&head))
    }
}
