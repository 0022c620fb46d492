//! Reads steps as an observer would, who cannot tell whether an optional optimisation was made.

use std::cell::Cell;
use std::collections::BTreeMap;

use etymon_core::limits::python_input::COMPARISON_EFFORT;

use super::steps::{self, Action, At, END, Handler, Move, Step};
use crate::bytecode::Opcode;
use crate::{Code, Version};

/// A place on a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    at: At,
    /// The step here is a branch on a comparison that was reported as its opposite.
    inverted: bool,
}

impl From<At> for Place {
    fn from(at: At) -> Self {
        Self { at, inverted: false }
    }
}

/// The net effect of a run of moves. A value is known by its depth before the run.
#[derive(Default, PartialEq)]
pub struct Rearrangement<'c> {
    taken: u32,
    /// What is put back, the top last.
    kept: Vec<u32>,
    pub stored: BTreeMap<&'c str, u32>,
}

#[derive(PartialEq)]
pub enum Sight<'c> {
    Action(Action<'c>),
    Rearrangement(Rearrangement<'c>),
}

pub struct Event<'c> {
    pub sight: Sight<'c>,
    pub handler: Option<Handler>,
    pub exits: [Place; 2],
    pub offset: u32,
}

/// A branch on the top of the stack, in any of its spellings.
#[derive(Clone, Copy)]
struct Fork {
    if_true: At,
    if_false: At,
    /// The step whose handler is the branch's.
    at: At,
}

pub struct Observer<'c> {
    steps: Vec<Step<'c>>,
    version: Version,
    pub entry: Place,
    effort_left: Cell<usize>,
}

impl<'c> Observer<'c> {
    pub fn new(code: &'c Code<'c>) -> Self {
        let (steps, entry) = steps::spell(code);
        let effort_left = Cell::new(COMPARISON_EFFORT * steps.len());
        Self { steps, version: code.version, entry: entry.into(), effort_left }
    }

    /// Every loop here that the input controls pays as it goes, and gives up with `None`.
    fn spend(&self, effort: usize) -> Option<()> {
        self.effort_left.set(self.effort_left.get().checked_sub(effort)?);
        Some(())
    }

    fn step(&self, at: At) -> &Step<'c> {
        &self.steps[at as usize]
    }

    fn pops(&self, at: At) -> bool {
        self.step(at).action == Action::Move(Move::Pop)
    }

    /// A branch that pops its value either way, perhaps after making a bool of it.
    fn consuming_fork(&self, at: At) -> Option<Fork> {
        let converts = matches!(self.step(at).action, Action::Do(Opcode::TO_BOOL, ..));
        let at = if converts { self.step(at).next } else { at };
        let Step { action, next, other, .. } = self.step(at);
        let consumes = *action == Action::Branch && self.pops(*next) && self.pops(*other);
        consumes.then_some(Fork { if_true: *next, if_false: *other, at })
    }

    fn fork(&self, at: At) -> Option<Fork> {
        let step = self.step(at);
        match step.action {
            Action::Branch => Some(Fork { if_true: step.next, if_false: step.other, at }),
            Action::Do(Opcode::TO_BOOL, ..) => self.consuming_fork(at),
            // To consume a copy is to leave the value where it is.
            Action::Do(Opcode::COPY, _, 1) => self.consuming_fork(step.next).map(|fork| Fork {
                if_true: self.step(fork.if_true).next,
                if_false: self.step(fork.if_false).next,
                at,
            }),
            _ => None,
        }
    }

    /// Where a value whose truth is known comes out of the branches on it.
    fn decided(&self, mut at: At, truth: bool) -> Option<At> {
        while let Some(fork) = self.fork(at) {
            self.spend(1)?;
            at = if truth { fork.if_true } else { fork.if_false };
        }
        Some(at)
    }

    fn outcomes(&self, fork: Fork) -> Option<[At; 2]> {
        Some([self.decided(fork.if_true, true)?, self.decided(fork.if_false, false)?])
    }

    /// The move at `at`, and the step after it.
    fn movement(&self, at: At) -> Option<(Move<'c>, At)> {
        let step = self.step(at);
        let after = self.step(step.next);
        match (&step.action, &after.action) {
            (Action::Move(movement), _) => Some((*movement, step.next)),
            (
                Action::Do(Opcode::BUILD_TUPLE, _, built),
                Action::Do(Opcode::UNPACK_SEQUENCE, _, taken),
            ) if built == taken && *built > 0 => Some((Move::Reverse(*built), after.next)),
            _ => None,
        }
    }

    /// Passes over constants that are pushed only to be popped.
    fn past_discards(&self, mut at: At) -> Option<At> {
        while let Step { action: Action::Push(value), next, .. } = self.step(at) {
            self.spend(1)?;
            let after = self.decided(*next, value.0.is_true())?;
            if !self.pops(after) {
                break;
            }
            at = self.step(after).next;
        }
        Some(at)
    }

    /// The moves from `start` that share its handler, and the step after them.
    fn rearrangement(&self, start: At) -> Option<(Rearrangement<'c>, At)> {
        let (mut net, mut at) = (Rearrangement::default(), start);
        while self.step(at).handler == self.step(start).handler
            && let Some((movement, next)) = self.movement(at)
        {
            let reach = match movement {
                Move::Pop | Move::Store(_) => 1,
                Move::Swap(count) | Move::Sink(count) | Move::Reverse(count) => {
                    count.max(1) as usize
                }
            };
            self.spend(reach)?;
            let missing = reach.saturating_sub(net.kept.len()) as u32;
            net.kept.splice(..0, (net.taken..net.taken + missing).rev());
            net.taken += missing;
            let bottom = net.kept.len() - reach;
            match movement {
                Move::Pop => drop(net.kept.pop()),
                Move::Store(name) => drop(net.stored.insert(name, net.kept.pop()?)),
                Move::Swap(_) => net.kept.swap(bottom, bottom + reach - 1),
                Move::Sink(_) => net.kept[bottom..].rotate_right(1),
                Move::Reverse(_) => net.kept[bottom..].reverse(),
            }
            at = self.past_discards(next)?;
        }
        let unmoved =
            net.kept.iter().zip((0..net.taken).rev()).take_while(|(a, b)| *a == b).count();
        net.kept.drain(..unmoved);
        net.taken -= unmoved as u32;
        Some((net, at))
    }

    /// For `is not` and `not in`, the argument of `is` and `in`.
    fn positive_form(&self, opcode: Opcode, argument: u32) -> Option<u32> {
        match (opcode, argument) {
            (Opcode::IS_OP | Opcode::CONTAINS_OP, 1) => Some(0),
            (Opcode::COMPARE_OP, 7 | 9) if self.version == Version::V3_8 => Some(argument - 1),
            _ => None,
        }
    }

    /// The first event at or after `place`. `None` if the effort allowed is spent.
    pub fn event(&self, place: Place) -> Option<Event<'c>> {
        let seen = |at: At, sight, exits| {
            let Step { handler, offset, .. } = *self.step(at);
            Some(Event { sight, handler, exits, offset })
        };
        self.spend(1)?;
        let mut at = self.past_discards(place.at)?;
        while self.movement(at).is_some() {
            let (net, after) = self.rearrangement(at)?;
            if net != Rearrangement::default() {
                return seen(at, Sight::Rearrangement(net), [after, END].map(Place::from));
            }
            at = after;
        }
        if let Some(fork) = self.fork(at) {
            let mut exits = self.outcomes(fork)?;
            if place.inverted {
                exits.reverse();
            }
            return seen(fork.at, Sight::Action(Action::Branch), exits.map(Place::from));
        }
        let step = self.step(at);
        let (mut action, mut next) = (step.action.clone(), Place::from(step.next));
        match &mut action {
            Action::Push(value) => next.at = self.decided(step.next, value.0.is_true())?,
            Action::Do(opcode, _, argument) => {
                if let Some(positive) = self.positive_form(*opcode, *argument)
                    && let Some(fork) = self.fork(step.next)
                    && self.outcomes(fork)?.iter().all(|&exit| self.pops(exit))
                {
                    (*argument, next.inverted) = (positive, true);
                }
            }
            _ => {}
        }
        seen(at, Sight::Action(action), [next, step.other.into()])
    }
}
