//! What one token could be, and the clues about each option.

use std::ops::Range;

use etymon_binary::asm::{Field, Shape, UNKNOWN};
use rustc_hash::FxHashMap;

use super::{Edition, Partial, Step};
use crate::fill::models::Vocabulary;

/// A clue is a mark at a level. Level 0 is no clue.
const MARKS: usize = 48;
const LEVELS: usize = 32;
/// The marks from this one on came with the second edition of the evidence.
pub const LATER_MARK: usize = 32;
/// Shapes, registers, numbers and targets each have their own marks.
const KINDS: usize = 4;
/// In each edition.
pub const CLUES: [usize; 2] = [KINDS * LATER_MARK * LEVELS, KINDS * MARKS * LEVELS];

pub struct Menu {
    pub field: Field,
    /// The first options are these tokens of the vocabulary.
    listed: Range<u32>,
    /// The rest are values that the function suggests, each with a token for its kind.
    suggested: Vec<(i64, u32)>,
    /// The numbers that the instruction has room for.
    fits: Range<i64>,
    places: FxHashMap<i64, usize>,
    marked: Vec<Marked>,
}

struct Marked {
    value: i64,
    option: Option<usize>,
    levels: [u8; MARKS],
}

impl Menu {
    pub(super) fn new(
        step: &Step,
        vocabulary: &Vocabulary,
        partial: &Partial,
        field: Field,
    ) -> Self {
        let shape = partial.tokens.shape;
        let mut suggested = Vec::new();
        let listed = match field {
            Field::Shape if partial.looks_ahead(field) => {
                let shapes = vocabulary.shapes(step.left()..step.left() + 1);
                let fields = partial.known.with(field);
                let fitting = shapes.filter(|&token| vocabulary.shape(token).fields() == fields);
                suggested.extend(fitting.map(|token| (vocabulary.value(token), token)));
                let other = vocabulary.other_shape(step.left());
                other..other + 1
            }
            Field::Shape => vocabulary.shapes(1..step.room() + 1),
            _ => vocabulary.operands(shape, field),
        };
        let half =
            1i64.checked_shl(8 * shape.bytes_of(field).max(1) as u32 - 1).filter(|&it| it > 0);
        let fits = half.map_or(i64::MIN..i64::MAX, |half| -half..half);
        Self { field, listed, suggested, fits, places: FxHashMap::default(), marked: Vec::new() }
    }

    pub(super) fn suggest(&mut self, value: i64, token: u32) {
        self.levels(value);
        self.marked[self.places[&value]].option = Some(self.len());
        self.suggested.push((value, token));
    }

    pub(super) fn is_marked(&self, value: i64) -> bool {
        self.places.contains_key(&value)
    }

    /// The levels of the marks on `value`.
    pub(super) fn levels(&mut self, value: i64) -> &mut [u8; MARKS] {
        let place = *self.places.entry(value).or_insert_with(|| {
            self.marked.push(Marked { value, option: None, levels: [0; MARKS] });
            self.marked.len() - 1
        });
        &mut self.marked[place].levels
    }

    /// Sets the marks from `first` on, each one above its given level.
    pub(super) fn describe(&mut self, value: i64, first: usize, levels: &[Option<usize>]) {
        for (own, level) in self.levels(value)[first..][..levels.len()].iter_mut().zip(levels) {
            *own = level.map_or(0, |level| level.min(LEVELS - 2) as u8 + 1);
        }
    }

    pub(super) fn raise(&mut self, value: i64, mark: usize, level: usize) {
        raise(&mut self.levels(value)[mark], level);
    }

    /// Finds the option of each marked value. A number or a shape that has none becomes one.
    pub(super) fn close(&mut self, vocabulary: &Vocabulary, step: &Step, partial: &Partial) {
        let is_number = matches!(self.field, Field::Displacement | Field::Immediate);
        let suits = |value: i64| {
            let shape = Shape(value as u32);
            let is_alike = || {
                shape.length() == step.left() && shape.fields() == partial.known.with(Field::Shape)
            };
            vocabulary.edition == Edition::Second
                && (!partial.looks_ahead(Field::Shape) || is_alike())
                && shape.spare_bytes().is_some()
        };
        for place in 0..self.marked.len() {
            let Marked { value, option: None, .. } = self.marked[place] else { continue };
            let listed = vocabulary.own_token(self.field, value);
            self.marked[place].option = match self.field {
                Field::Target => None,
                _ if is_number && (!self.fits.contains(&value) || value == UNKNOWN) => None,
                _ if listed.is_none()
                    && (is_number || self.field == Field::Shape && suits(value)) =>
                {
                    self.suggested.push((value, vocabulary.token(self.field, value)));
                    Some(self.len() - 1)
                }
                _ => listed.and_then(|token| self.option_with(token, value)),
            };
        }
    }

    fn option_with(&self, token: u32, value: i64) -> Option<usize> {
        match self.listed.contains(&token) {
            true => Some((token - self.listed.start) as usize),
            false => self.suggested_option(value),
        }
    }

    fn suggested_option(&self, value: i64) -> Option<usize> {
        Some(self.listed.len() + self.suggested.iter().position(|&(it, _)| it == value)?)
    }

    pub fn len(&self) -> usize {
        self.listed.len() + self.suggested.len()
    }

    pub fn tokens(&self) -> impl Iterator<Item = u32> {
        self.listed.clone().chain(self.suggested.iter().map(|&(_, token)| token))
    }

    pub fn value(&self, vocabulary: &Vocabulary, option: usize) -> i64 {
        match option.checked_sub(self.listed.len()) {
            Some(place) => self.suggested[place].0,
            None => vocabulary.value(self.listed.start + option as u32),
        }
    }

    /// The option that is `value`, or else the one that stands for all that are not offered.
    pub fn option_for(&self, vocabulary: &Vocabulary, value: i64) -> Option<usize> {
        let listed =
            |token: u32| self.listed.contains(&token).then(|| (token - self.listed.start) as usize);
        (vocabulary.own_token(self.field, value).and_then(listed))
            .or_else(|| self.suggested_option(value))
            .or_else(|| listed(vocabulary.stand_in(self.field, value)?))
    }

    /// The options that have clues, with those clues.
    pub fn clues(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = u32>)> {
        let kind = match self.field {
            Field::Shape => 0,
            Field::Displacement | Field::Immediate | Field::Scale => 1,
            Field::Target => 2,
            _ => 3,
        };
        self.marked.iter().filter_map(move |Marked { option, levels, .. }| {
            let number = move |mark: usize| match mark.checked_sub(LATER_MARK) {
                None => (kind * LATER_MARK + mark) * LEVELS,
                Some(later) => CLUES[0] + (kind * (MARKS - LATER_MARK) + later) * LEVELS,
            };
            let marks = levels.iter().enumerate().filter(|&(_, &level)| level > 0);
            Some((
                (*option)?,
                marks.map(move |(mark, &level)| number(mark) as u32 + u32::from(level)),
            ))
        })
    }
}

pub fn raise(own: &mut u8, level: usize) {
    *own = (*own).max(level.min(LEVELS - 1) as u8);
}
