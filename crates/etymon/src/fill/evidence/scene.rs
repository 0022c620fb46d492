//! A function with a hole in it. Nothing that stood in the hole is kept, so no evidence can leak it.

use std::cell::OnceCell;
use std::ops::Range;

use etymon_binary::asm::Effects;

use super::flow::Flow;
use super::kinship::Lives;
use super::registers::{Future, Habits};
use super::values::Values;
use crate::fill::line::Line;

/// How many lines on each side of a hole are looked at.
const REACH: usize = 384;

pub struct Scene {
    /// One of them stands for the hole.
    pub lines: Vec<Line>,
    pub hole: usize,
    pub function_bytes: u32,
    pub(super) flow: Flow,
    pub(super) future: Future,
    pub(super) habits: Habits,
    pub(super) values: Values,
    lives: OnceCell<Lives>,
    /// The offsets in the hole that jumps lead to, each with such a jump's line.
    pub(super) entries: Vec<(u32, usize)>,
}

impl Scene {
    pub fn new(before: &[Line], hole: Range<u32>, after: &[Line]) -> Self {
        let function_bytes = after.last().map_or(hole.end, |last| last.end);
        let before = &before[before.len().saturating_sub(REACH)..];
        let effects = Effects { pushes: None, ..Effects::default() };
        let gap = Line { start: hole.start, end: hole.end, effects, ..Line::default() };
        let lines = [before, &[gap], &after[..after.len().min(REACH)]].concat();
        let flow = Flow::new(&lines, before.len());
        let entering =
            (0..lines.len()).filter(|&line| flow.targets[line] == Some(before.len() as u16));
        Self {
            entries: entering.filter_map(|line| Some((lines[line].target()?, line))).collect(),
            future: Future::new(&lines, &flow, before.len()),
            habits: Habits::new(&lines),
            values: Values::new(&lines, before.len()),
            lives: OnceCell::new(),
            hole: before.len(),
            function_bytes,
            flow,
            lines,
        }
    }

    /// With the lines `hidden` of a whole function as its hole.
    pub fn cut(function: &[Line], hidden: Range<usize>) -> Self {
        let hole = function[hidden.start].start..function[hidden.end - 1].end;
        Self::new(&function[..hidden.start], hole, &function[hidden.end..])
    }

    pub(super) fn lives(&self) -> &Lives {
        self.lives.get_or_init(|| Lives::new(self))
    }

    /// The function with `filling` in the hole.
    pub fn filled(&self, filling: &[Line]) -> Vec<Line> {
        [&self.lines[..self.hole], filling, &self.lines[self.hole + 1..]].concat()
    }

    pub fn bytes(&self) -> Range<u32> {
        self.lines[self.hole].start..self.lines[self.hole].end
    }

    /// The line that many after the hole, or before it.
    pub fn beside(&self, distance: isize) -> Option<&Line> {
        self.lines.get(self.hole.checked_add_signed(distance)?)
    }

    pub fn is_label(&self, line: usize) -> bool {
        self.flow.incoming.get(line).is_some_and(|&jumps| jumps > 0)
    }
}
