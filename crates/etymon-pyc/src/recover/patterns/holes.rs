//! What is known about each part of a subject, and the pattern that this comes to.

use bumpalo::Bump;
use etymon_core::limits::python::BLOCK_DEPTH;

use crate::syntax::{ExprRef, Pattern};

pub type HoleId = usize;

/// The most items that one sequence or class pattern is taken to have.
const MOST_ITEMS: usize = 1 << 12;

#[derive(Clone, Default)]
pub enum Shape<'a> {
    #[default]
    Unknown,
    Value(ExprRef<'a>),
    /// `length` does not count a starred item. `star` is its place, where the code shows that.
    Sequence {
        length: usize,
        has_star: bool,
        star: Option<usize>,
    },
    Mapping {
        keys: &'a [ExprRef<'a>],
        rest: Option<HoleId>,
    },
    Class {
        class: ExprRef<'a>,
        length: usize,
        keywords: &'a [&'a str],
    },
    /// It was copied to be matched: once before `as`, or once for each choice of an `|`.
    Copied(Vec<HoleId>),
    /// The dict after `**`.
    Rest,
}

#[derive(Default)]
pub struct Hole<'a> {
    pub shape: Shape<'a>,
    /// The items that were looked at, by index. A negative one counts from the end.
    pub items: Vec<(i64, HoleId)>,
    pub name: Option<&'a str>,
    /// Only the first choice of an `|` is followed to the stores. Later ones capture what it does.
    pub same_as: Option<HoleId>,
    pub depth: usize,
}

#[derive(Default)]
pub struct Holes<'a>(pub Vec<Hole<'a>>);

impl<'a> Holes<'a> {
    pub fn add(&mut self, parent: Option<HoleId>) -> Option<HoleId> {
        let depth = parent.map_or(0, |parent| self.0[parent].depth + 1);
        self.0.push(Hole { depth, ..Hole::default() });
        (depth < BLOCK_DEPTH).then_some(self.0.len() - 1)
    }

    pub fn add_item(&mut self, parent: HoleId, index: i64) -> Option<HoleId> {
        let item = self.add(Some(parent))?;
        self.0[parent].items.push((index, item));
        Some(item)
    }

    fn name(&self, id: HoleId) -> Option<&'a str> {
        let same = std::iter::successors(Some(id), |&id| {
            self.0[id].same_as.filter(|&earlier| earlier < id)
        });
        same.into_iter().find_map(|id| self.0[id].name)
    }

    pub fn pattern(&self, arena: &'a Bump, id: HoleId) -> Option<Pattern<'a>> {
        let hole = &self.0[id];
        let items = |length: usize| {
            let items = arena.alloc_slice_fill_copy(
                Some(length).filter(|&it| it <= MOST_ITEMS)?,
                Pattern::Wildcard,
            );
            for &(index, item) in &hole.items {
                let place = if index < 0 {
                    length.checked_sub(index.unsigned_abs() as usize)?
                } else {
                    index as usize
                };
                *items.get_mut(place)? = self.pattern(arena, item)?;
            }
            Some(items)
        };
        let pattern = match hole.shape {
            Shape::Unknown | Shape::Rest => Pattern::Wildcard,
            Shape::Value(value) => Pattern::Value(value),
            Shape::Sequence { length, has_star, star } => {
                let items = items(length.checked_add(has_star.into())?)?;
                if has_star {
                    let after_front =
                        hole.items.iter().map(|&(index, _)| index + 1).max().unwrap_or(0).max(0);
                    let from_end = hole.items.iter().any(|&(index, _)| index < 0);
                    let item = items.get_mut(star.unwrap_or(if from_end {
                        after_front as usize
                    } else {
                        length
                    }))?;
                    *item = Pattern::Star(arena.alloc(*item));
                }
                Pattern::Sequence(items)
            }
            Shape::Mapping { keys, rest } => Pattern::Mapping {
                keys,
                values: items(keys.len())?,
                rest: rest.and_then(|id| self.name(id)),
            },
            Shape::Class { class, length, keywords } => {
                Pattern::Class { class, items: items(length)?, keywords }
            }
            Shape::Copied(ref copies) => match copies[..] {
                [only] => self.pattern(arena, only)?,
                _ => {
                    let choices: Vec<_> =
                        copies.iter().map(|&id| self.pattern(arena, id)).collect::<Option<_>>()?;
                    Pattern::Or(arena.alloc_slice_copy(&choices))
                }
            },
        };
        Some(self.name(id).map_or(pattern, |name| Pattern::As(arena.alloc(pattern), name)))
    }
}
