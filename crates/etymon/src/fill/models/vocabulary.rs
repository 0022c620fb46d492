//! Numbers the tokens: first those that every model has, then the shapes and the numbers that were
//! most frequent in its corpus.

use std::ops::Range;

use etymon_binary::asm::{
    Class, Field, Fields, LONGEST_INSTRUCTION, Shape, Tokens, UNKNOWN, registers,
};
use etymon_learn::holes::Language;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::masked::NEIGHBOURS;
use crate::fill::evidence::{CLUES, DETAILS, Edition, FACTS, LANDMARKS};
use crate::fill::line::{Line, scale};

pub const FOREIGN: &str = "the model was trained on other tokens or evidence than this release has";
/// Beyond the function's ends.
pub const EDGE: u32 = 0;
/// Marks a line that a jump leads to.
pub const LABEL: u32 = 1;
/// A hole, by its bytes.
const HOLES: u32 = 2;
const CLASSES: u32 = HOLES + 40;
/// A jump, by its direction and distance.
const JUMPS: u32 = CLASSES + Class::COUNT as u32;
const TARGETS: u32 = JUMPS + 40;
const UNKNOWN_TARGET: u32 = TARGETS + LANDMARKS as u32;
const REGISTERS: u32 = UNKNOWN_TARGET + 1;
/// A slot that a hole does not need.
pub const PADDING: u32 = REGISTERS + 5 * registers::COUNT as u32 + 4;
const SHAPES: u32 = PADDING + 1;
/// Numbers of one byte all have tokens.
const SMALL: Range<i64> = -128..128;
/// Another number's token tells its sign and its bits.
const MAGNITUDES: u32 = 2 * 28;
const NUMBERS: [Field; 2] = [Field::Displacement, Field::Immediate];

/// How many of each kind get a token of their own.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sizes {
    pub shapes: usize,
    /// Of more than one byte, for each of displacements and immediates.
    pub numbers: usize,
}

pub struct Vocabulary {
    pub edition: Edition,
    /// The shapes in order, their counts in each million, and the frequent displacements and immediates.
    lists: [Vec<i64>; 4],
    /// What each token stands for.
    values: Vec<i64>,
    tokens: FxHashMap<(Field, i64), u32>,
    /// For each kind of number, its tokens: the small, the frequent, and the unknown one.
    numbers: [Range<u32>; 2],
    spare_bytes: Vec<usize>,
    families: FxHashMap<u32, Vec<Shape>>,
}

impl Vocabulary {
    pub fn count<'a>(instructions: impl Iterator<Item = &'a Tokens>, sizes: Sizes) -> Self {
        let mut counts: [FxHashMap<i64, i64>; 3] = Default::default();
        for tokens in instructions {
            for (counts, field) in counts.iter_mut().zip([Field::Shape, NUMBERS[0], NUMBERS[1]]) {
                if let Some(value) = tokens.value(field) {
                    *counts.entry(value).or_default() += 1;
                }
            }
        }
        let most_frequent =
            |counts: &FxHashMap<i64, i64>, count: usize, suits: &dyn Fn(i64) -> bool| {
                let mut values = Vec::from_iter(counts.keys().copied());
                values.sort_unstable_by_key(|value| (-counts[value], *value));
                Vec::from_iter(values.into_iter().filter(|&value| suits(value)).take(count))
            };
        let assembles = |shape: i64| Shape(shape as u32).spare_bytes().is_some();
        let mut shapes = most_frequent(&counts[0], sizes.shapes, &assembles);
        shapes.extend(
            (1..=LONGEST_INSTRUCTION as u32).map(|length| i64::from(Shape::other(length).0)),
        );
        shapes.sort_unstable();
        let all = counts[0].values().sum::<i64>().max(1);
        let shares = shapes
            .iter()
            .map(|shape| counts[0].get(shape).unwrap_or(&0) * 1_000_000 / all)
            .collect();
        let is_wide = |value| !SMALL.contains(&value) && value != UNKNOWN;
        let [displacements, immediates] =
            [1, 2].map(|at| most_frequent(&counts[at], sizes.numbers, &is_wide));
        Self::new([shapes, shares, displacements, immediates])
    }

    /// An error is the cause alone.
    pub fn of(language: &Language) -> Result<Self, String> {
        let lists = <[Vec<i64>; 4]>::try_from(language.vocabulary.clone()).ok().filter(
            |[shapes, shares, ..]| {
                let has_other = |length| shapes.contains(&Shape::other(length).0.into());
                let is_shape = |&shape: &i64| {
                    (i64::from(Shape::other(1).0 & 0xf800_0000)..1 << 31).contains(&shape)
                };
                shapes.is_sorted()
                    && shapes.len() == shares.len()
                    && shapes.iter().all(is_shape)
                    && (1..=LONGEST_INSTRUCTION as u32).all(has_other)
            },
        );
        let edition = if language.facts == FACTS[0] { Edition::First } else { Edition::Second };
        let vocabulary = lists.map(|lists| Self::new(lists).with(edition));
        vocabulary.filter(|it| it.language() == *language).ok_or(FOREIGN.into())
    }

    pub fn with(self, edition: Edition) -> Self {
        Self { edition, ..self }
    }

    fn new(lists: [Vec<i64>; 4]) -> Self {
        let (mut values, mut tokens) = (vec![UNKNOWN; REGISTERS as usize], FxHashMap::default());
        let mut add = |values: &mut Vec<i64>, field: Field, own: &mut dyn Iterator<Item = i64>| {
            for value in own {
                tokens.insert((field, value), values.len() as u32);
                values.push(value);
            }
        };
        Field::REGISTERS
            .into_iter()
            .for_each(|field| add(&mut values, field, &mut (0..registers::COUNT.into())));
        add(&mut values, Field::Scale, &mut (0..4));
        values.push(UNKNOWN);
        add(&mut values, Field::Shape, &mut lists[0].iter().copied());
        let numbers = [0, 1].map(|kind| {
            let first = values.len() as u32;
            add(
                &mut values,
                NUMBERS[kind],
                &mut SMALL.chain(lists[2 + kind].iter().copied()).chain([UNKNOWN]),
            );
            let own = first..values.len() as u32;
            values.extend([UNKNOWN; MAGNITUDES as usize]);
            own
        });
        let shapes = lists[0].iter().map(|&shape| Shape(shape as u32));
        let mut families = FxHashMap::<u32, Vec<Shape>>::default();
        shapes.clone().for_each(|shape| families.entry(shape.family()).or_default().push(shape));
        let spare_bytes = shapes.map(|shape| shape.spare_bytes().unwrap_or(0)).collect();
        Self { edition: Edition::First, lists, values, tokens, numbers, spare_bytes, families }
    }

    pub fn language(&self) -> Language {
        let mut parts = FxHashMap::<(&str, i64), u32>::default();
        let mut part = |key| {
            let next = parts.len() as u32;
            *parts.entry(key).or_insert(next)
        };
        let mut each =
            Vec::from_iter((0..self.values.len() as i64).map(|token| vec![part(("own", token))]));
        for (token, (parts, &value)) in (0..).zip(each.iter_mut().zip(&self.values)) {
            let shape = Shape(value as u32);
            if (REGISTERS..PADDING - 4).contains(&token) {
                parts.push(part(("register", value)));
            } else if (SHAPES..self.numbers[0].start).contains(&token) {
                let shared = [
                    ("opcode", shape.opcode()),
                    ("mnemonic", shape.mnemonic()),
                    ("form", shape.form()),
                    ("length", shape.length()),
                ];
                parts.extend(shared.map(|(kind, value)| part((kind, value.into()))));
            } else if token >= SHAPES && value != UNKNOWN {
                parts.push(part((
                    "size",
                    scale(value.unsigned_abs() as usize, 30) as i64 * value.signum(),
                )));
                parts.push(part(("alignment", value.trailing_zeros().min(5).into())));
            }
        }
        let (vocabulary, fields) = (self.lists.to_vec(), Field::ALL.len());
        Language {
            vocabulary,
            parts: each,
            fields,
            neighbours: NEIGHBOURS[self.edition as usize],
            facts: FACTS[self.edition as usize],
            details: DETAILS[self.edition as usize],
            clues: CLUES[self.edition as usize],
        }
    }

    pub fn hole(bytes: u32) -> u32 {
        (HOLES + bytes).min(CLASSES - 1)
    }

    pub fn landmark(landmark: usize) -> u32 {
        TARGETS + landmark as u32
    }

    pub fn value(&self, token: u32) -> i64 {
        self.values[token as usize]
    }

    pub fn shape(&self, token: u32) -> Shape {
        Shape(self.value(token) as u32)
    }

    /// The tokens of the shapes with these lengths.
    pub fn shapes(&self, lengths: Range<u32>) -> Range<u32> {
        let from =
            |length| self.lists[0].partition_point(|&it| Shape(it as u32).length() < length) as u32;
        SHAPES + from(lengths.start)..SHAPES + from(lengths.end)
    }

    pub fn other_shape(&self, length: u32) -> u32 {
        self.tokens[&(Field::Shape, Shape::other(length).0.into())]
    }

    /// The shapes of the same family.
    pub fn relatives(&self, shape: Shape) -> &[Shape] {
        self.families.get(&shape.family()).map_or(&[], Vec::as_slice)
    }

    fn place_of(&self, shape: Shape) -> Option<usize> {
        Some((self.own_token(Field::Shape, shape.0.into())? - SHAPES) as usize)
    }

    pub fn spare_bytes(&self, shape: Shape) -> usize {
        self.place_of(shape).map_or(0, |place| self.spare_bytes[place])
    }

    /// How often the corpus had it. None for one without a token.
    pub fn share(&self, shape: Shape) -> Option<f32> {
        let place = self.place_of(shape).filter(|_| !shape.is_opaque())?;
        Some(self.lists[1][place].clamp(1, 1_000_000) as f32 / 1e6)
    }

    /// The tokens that an operand of `shape` can be, whatever the function.
    pub fn operands(&self, shape: Shape, field: Field) -> Range<u32> {
        match field {
            Field::Target => UNKNOWN_TARGET..UNKNOWN_TARGET + 1,
            Field::Displacement | Field::Immediate => {
                let Range { start, end } = self.numbers[usize::from(field == Field::Immediate)];
                match shape.bytes_of(field) {
                    1 => start..start + 256,
                    // A small displacement from a base would have taken one byte.
                    _ if field == Field::Displacement && shape.fields().has(Field::Base) => {
                        start + 256..end
                    }
                    _ => start..end,
                }
            }
            _ => {
                let (first, numbers) = (self.token(field, 0), shape.range_of(field));
                first + u32::from(numbers.start)..first + u32::from(numbers.end)
            }
        }
    }

    pub fn own_token(&self, field: Field, value: i64) -> Option<u32> {
        self.tokens.get(&(field, value)).copied()
    }

    /// The token that is the answer when `value` is not on offer.
    pub fn stand_in(&self, field: Field, value: i64) -> Option<u32> {
        match field {
            Field::Shape => Some(self.other_shape(Shape(value as u32).length())),
            Field::Target => Some(UNKNOWN_TARGET),
            _ => self.own_token(field, UNKNOWN),
        }
    }

    /// For any field but the target.
    pub fn token(&self, field: Field, value: i64) -> u32 {
        match field {
            Field::Shape => self
                .own_token(field, value)
                .unwrap_or_else(|| self.other_shape(Shape(value as u32).length())),
            Field::Displacement | Field::Immediate => {
                let numbers = &self.numbers[usize::from(field == Field::Immediate)];
                if SMALL.contains(&value) {
                    return numbers.start + (value - SMALL.start) as u32;
                }
                let bits = (value.unsigned_abs().ilog2() - 7).min(MAGNITUDES / 2 - 1);
                self.own_token(field, value)
                    .unwrap_or(numbers.end + 2 * bits + u32::from(value < 0))
            }
            _ => {
                REGISTERS
                    + (field as u32 - Field::First as u32) * u32::from(registers::COUNT)
                    + value as u32
            }
        }
    }

    /// The tokens of `fields`, for an instruction at `start`.
    pub fn bag(&self, tokens: Tokens, fields: Fields, start: u32) -> impl Iterator<Item = u32> {
        fields.map(move |field| match (field, tokens.get(field)) {
            (Field::Target, UNKNOWN) => UNKNOWN_TARGET,
            (Field::Target, target) => {
                let distance = target.abs_diff(start.into()) as usize;
                JUMPS + 2 * scale(distance, 19) as u32 + u32::from(target < start.into())
            }
            (_, value) => self.token(field, value),
        })
    }

    pub fn line(&self, line: &Line) -> impl Iterator<Item = u32> + use<'_> {
        self.bag(line.tokens, line.shape().fields(), line.start)
            .chain([CLASSES + line.class() as u32])
    }
}
