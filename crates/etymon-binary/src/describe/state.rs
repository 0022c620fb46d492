//! What the registers and the stack hold at one point of a function.

use super::value::{Nodes, Value};
use crate::ir::{REGISTERS, SCRATCH, VECTORS};

/// Stack slots that are followed at once.
const SLOTS: usize = 160;
/// The registers before this are in use in most functions.
const COMMON: usize = VECTORS as usize + 4;

#[derive(Clone)]
pub struct State {
    pub registers: [Value; REGISTERS],
    pub compared: [Value; 2],
    /// What the last branch tested: before a switch, its index.
    pub bounded: Value,
    /// Sorted by offset, and not overlapping.
    pub slots: Vec<Slot>,
    /// Registers written and not read since: likely arguments of the next call.
    pub unread: u64,
    /// Registers that hold a value set since the last call.
    pub current: u64,
    /// Registers that were ever set. Past `COMMON`, the others are unknown.
    pub written: u64,
    /// The label of the last store or call.
    pub last_effect: u64,
    /// The label of the last test, until something happens under it.
    pub guard: u64,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub offset: i32,
    pub width: u8,
    /// Written since the last call and not read since: it may be an argument of the next.
    pub unread: bool,
    pub value: Value,
}

impl State {
    pub const UNKNOWN: Self = Self {
        registers: [Value::UNKNOWN; REGISTERS],
        compared: [Value::UNKNOWN; 2],
        bounded: Value::UNKNOWN,
        slots: Vec::new(),
        unread: 0,
        current: 0,
        written: 0,
        last_effect: 0,
        guard: 0,
    };

    pub fn slot(&mut self, offset: i32) -> Option<&mut Slot> {
        let place = self.slots.binary_search_by_key(&offset, |slot| slot.offset).ok()?;
        Some(&mut self.slots[place])
    }

    pub fn set_slot(&mut self, new: Slot) {
        // Frames are small, and counting has no branch to mispredict.
        let is_before = |slot: &&Slot| slot.offset.saturating_add(slot.width.into()) <= new.offset;
        let first = match self.slots.len() {
            ..=16 => self.slots.iter().filter(is_before).count(),
            _ => self.slots.partition_point(|slot| is_before(&slot)),
        };
        let end = new.offset.saturating_add(new.width.into());
        match self.slots[first..].iter().take_while(|slot| slot.offset < end).count() {
            0 if self.slots.len() < SLOTS => self.slots.insert(first, new),
            0 => {}
            overlapping => {
                self.slots[first] = new;
                if overlapping > 1 {
                    self.slots.drain(first + 1..first + overlapping);
                }
            }
        }
    }

    /// Takes in another path to the same block.
    pub fn join(&mut self, other: &Self, nodes: &mut Nodes) {
        let same = self.common_equal(|at| other.registers[at]);
        let differing = !same & ((1 << COMMON) - 1) | other.written >> COMMON << COMMON;
        for at in each_bit(differing & ((1 << SCRATCH) - 1)) {
            self.registers[at] = nodes.choice(self.registers[at], other.registers[at]);
        }
        self.written |= other.written;
        let mut place = 0;
        for theirs in &other.slots {
            while self.slots.get(place).is_some_and(|mine| mine.offset < theirs.offset) {
                place += 1;
            }
            match self.slots.get_mut(place).filter(|mine| mine.offset == theirs.offset) {
                Some(mine) if mine.value == theirs.value => {}
                Some(mine) => mine.value = nodes.choice(mine.value, theirs.value),
                None => {
                    self.set_slot(*theirs);
                    place = place.saturating_sub(1);
                }
            }
        }
        self.unread &= other.unread;
        self.current &= other.current;
        self.last_effect = self.last_effect.max(other.last_effect);
        if self.guard != other.guard {
            self.guard = 0;
        }
    }

    /// Puts `new` wherever `old` is held.
    pub fn replace(&mut self, old: Value, new: Value) {
        for at in each_bit(self.common_equal(|_| old) | self.written >> COMMON << COMMON) {
            let value = self.registers[at];
            self.registers[at] = std::hint::select_unpredictable(value == old, new, value);
        }
        self.slots.iter_mut().filter(|slot| slot.value == old).for_each(|slot| slot.value = new);
    }

    /// A bit for each common register that holds what `other` gives for it.
    #[inline(always)]
    fn common_equal(&self, other: impl Fn(usize) -> Value) -> u64 {
        (0..COMMON).rfold(0, |bits, at| 2 * bits + u64::from(self.registers[at] == other(at)))
    }
}

fn each_bit(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// States that are no longer needed, whose memory serves again.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "they are handed out as boxes")]
pub struct Spares(Vec<Box<State>>);

impl Spares {
    pub fn copy(&mut self, state: &State) -> Box<State> {
        let Some(mut copy) = self.0.pop() else { return Box::new(state.clone()) };
        let mut slots = std::mem::take(&mut copy.slots);
        slots.clone_from(&state.slots);
        *copy = State { slots, ..*state };
        copy
    }

    pub fn keep(&mut self, state: Box<State>) {
        self.0.push(state);
    }
}
