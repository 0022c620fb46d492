//! Draws the holes that models learn from.

use std::ops::Range;

use etymon_binary::asm::registers::RBP;
use etymon_binary::asm::{Class, Field, Tokens};
use fastrand::Rng;

use super::line::{Line, lines};
use crate::corpus::asm::Functions;

/// How many instructions a hole hides.
pub fn span_length(rng: &mut Rng) -> usize {
    match rng.u8(..100) {
        0..48 => 1,
        48..62 => 2,
        62..88 => 3,
        88..95 => 4,
        _ => rng.usize(5..=8),
    }
}

#[derive(Clone, Copy)]
pub struct Drill<'a> {
    pub functions: &'a Functions,
    /// The chance of keeping an unoptimised function, or a hole with padding. Both are soon learnt,
    /// and seldom asked about.
    pub easy: f32,
}

/// An unoptimised function keeps its variables below the frame pointer.
fn is_unoptimised(function: &[Tokens]) -> bool {
    let is_local =
        |it: &&Tokens| it.value(Field::Base) == Some(RBP.into()) && it.get(Field::Displacement) < 0;
    4 * function.iter().filter(is_local).count() > function.len()
}

impl Drill<'_> {
    pub fn function(&self, rng: &mut Rng) -> Vec<Line> {
        loop {
            let function = self.functions.draw(rng);
            if !is_unoptimised(function) || rng.f32() < self.easy {
                return lines(function.iter().copied(), 0);
            }
        }
    }

    pub fn keeps(&self, hidden: &[Line], rng: &mut Rng) -> bool {
        hidden.iter().all(|line| line.class() != Class::NoOp) || rng.f32() < self.easy
    }

    /// A hole of at most `longest` lines.
    pub fn span(&self, function: &[Line], longest: usize, rng: &mut Rng) -> Range<usize> {
        loop {
            let length = span_length(rng).min(longest).min(function.len());
            let first = rng.usize(..=function.len() - length);
            if self.keeps(&function[first..][..length], rng) {
                return first..first + length;
            }
        }
    }
}
