//! Instructions with their places in a function.

use std::hash::BuildHasher;

use etymon_binary::asm::{Class, Effects, Field, Shape, Tokens, registers};
use rustc_hash::FxBuildHasher;

#[derive(Debug, Clone, Copy, Default)]
pub struct Line {
    pub tokens: Tokens,
    pub effects: Effects,
    pub start: u32,
    pub end: u32,
    /// Equal for lines that are the same, down to where they call or point.
    pub identity: u32,
    pub family: u32,
}

impl Line {
    pub fn new(tokens: Tokens, start: u32) -> Self {
        Self {
            tokens,
            effects: tokens.effects(),
            start,
            end: start + tokens.shape.length(),
            identity: hash(tokens),
            family: tokens.shape.family(),
        }
    }

    pub fn shape(&self) -> Shape {
        self.tokens.shape
    }

    pub fn class(&self) -> Class {
        self.effects.class
    }

    pub fn target(&self) -> Option<u32> {
        self.tokens.value(Field::Target).and_then(|target| target.try_into().ok())
    }

    /// Whether it is `mov rbp, rsp`.
    pub fn sets_frame(&self) -> bool {
        let operands = [Field::First, Field::Second].map(|field| self.register(field));
        self.class() == Class::Move && operands == [Some(registers::RBP), Some(registers::RSP)]
    }

    /// The whole register that a field names.
    pub fn register(&self, field: Field) -> Option<u8> {
        self.tokens.value(field).map(|number| registers::whole(number as u8))
    }
}

pub fn hash(value: impl std::hash::Hash) -> u32 {
    FxBuildHasher.hash_one(value) as u32
}

/// `instructions` one after another, from `start`.
pub fn lines(instructions: impl IntoIterator<Item = Tokens>, mut start: u32) -> Vec<Line> {
    let line = |tokens| {
        let line = Line::new(tokens, start);
        start = line.end;
        line
    };
    instructions.into_iter().map(line).collect()
}

/// 0 to 4 as they are, and then two steps for each doubling, up to `most`.
pub fn scale(number: usize, most: usize) -> usize {
    let doublings = number.max(4).ilog2() as usize;
    (if number < 4 { number } else { 2 * doublings + (number >> (doublings - 1) & 1) }).min(most)
}

/// The registers of a set.
pub fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}
