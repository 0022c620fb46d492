//! Deals a display, call, f-string or import of very many items into several of the same kind.

use std::ops::Range;

use super::depths::Depths;
use super::listing::Item;
use crate::lower::Op;
use crate::syntax::{Collection, Expr};

/// The items that are translated together.
pub const ROW_ITEMS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Stars {
    None,
    One,
    Two,
}

struct Element<'a> {
    items: Vec<Item<'a>>,
    stars: Stars,
}

#[derive(Clone, Copy)]
enum Whole {
    Display(Collection),
    Call,
    String,
}

/// `None` if the expression is of no such kind, or has few items.
pub fn rows<'a>(items: &[Item<'a>]) -> Option<Vec<Vec<Item<'a>>>> {
    let reader = Reader { items, depths: Depths::of(items) };
    let end = items.len().checked_sub(1)?;
    let (callee, elements, whole) = match items[end] {
        Item::Step(Op::Call { count, .. }) => {
            let arguments = reader.depths.values_before(end, count as usize)?;
            (&items[..arguments.first()?.start], reader.plain(arguments, 1), Whole::Call)
        }
        Item::Step(Op::CallUnpacked { has_keywords }) => {
            let values = reader.depths.values_before(end, 1 + usize::from(has_keywords))?;
            let mut arguments = reader.spread(values[0].clone(), Stars::One);
            for element in
                values.get(1).map(|it| reader.spread(it.clone(), Stars::Two)).unwrap_or_default()
            {
                arguments.push(as_keyword(element)?);
            }
            (&items[..values[0].start], arguments, Whole::Call)
        }
        Item::Step(Op::Join(count)) => (
            &items[..0],
            reader.plain(reader.depths.values_before(end, count as usize)?, 1),
            Whole::String,
        ),
        _ => {
            let (collection, elements) = reader.display(items.len())?;
            (&items[..0], elements, Whole::Display(collection))
        }
    };
    // An unpacked item has a row to itself. The others are even, so that none is left with a single
    // piece of an f-string.
    let runs = elements.chunk_by(|a, b| a.stars == Stars::None && b.stars == Stars::None);
    let chunks = runs.flat_map(|run| {
        let count = run.len().div_ceil(ROW_ITEMS);
        (0..count).map(move |it| &run[run.len() * it / count..run.len() * (it + 1) / count])
    });
    let stand_in = [Item::Written(&Expr::Name("_"))];
    let callees =
        std::iter::once(callee).chain(std::iter::repeat(&stand_in[..callee.len().min(1)]));
    (elements.len() > ROW_ITEMS)
        .then(|| callees.zip(chunks).map(|(callee, it)| row(whole, callee, it)).collect())
}

fn row<'a>(whole: Whole, callee: &[Item<'a>], elements: &[Element<'a>]) -> Vec<Item<'a>> {
    use Collection::{Dict, List, Tuple};
    use Op::*;
    let count = elements.len() as u32;
    let (before, after): (&[Op], &[Op]) = match (whole, elements[0].stars) {
        (Whole::String, _) => (&[], &[Join(count)]),
        (Whole::Call, Stars::None) => (&[], &[Call { count, has_keywords: false }]),
        (Whole::Call, Stars::One) => (&[], &[CallUnpacked { has_keywords: false }]),
        (Whole::Call, Stars::Two) => {
            (&[Build(Tuple, 0), Build(Dict, 0)], &[Update(1), CallUnpacked { has_keywords: true }])
        }
        (Whole::Display(collection), Stars::None) => (&[], &[Build(collection, count)]),
        (Whole::Display(Tuple), _) => (&[Build(List, 0)], &[Extend(1), ToTuple]),
        (Whole::Display(Dict), _) => (&[Build(Dict, 0)], &[Update(1)]),
        (Whole::Display(collection), _) => (&[Build(collection, 0)], &[Extend(1)]),
    };
    let mut row = callee.to_vec();
    row.extend(before.iter().copied().map(Item::Step));
    row.extend(elements.iter().flat_map(|element| &element.items));
    row.extend(after.iter().copied().map(Item::Step));
    row
}

/// An item of the dict that a call unpacks.
fn as_keyword(element: Element) -> Option<Element> {
    let items = match element.items[..] {
        _ if element.stars == Stars::Two => return Some(element),
        [Item::Step(Op::Constant(key)), ref value @ ..] => {
            [value, &[Item::Keyword(key.as_str()?)]].concat()
        }
        _ => return None,
    };
    Some(Element { items, stars: Stars::None })
}

/// A `from` import of many names, as several.
pub fn import_rows<'a>(items: &[Item<'a>]) -> Option<Vec<Vec<Item<'a>>>> {
    let [first @ Item::Import(_), ref names @ .., last] = *items else { return None };
    let row = |chunk: &[Item<'a>]| [&[first], chunk, &[last]].concat();
    (names.len() > 2 * ROW_ITEMS).then(|| names.chunks(2 * ROW_ITEMS).map(row).collect())
}

struct Reader<'r, 'a> {
    items: &'r [Item<'a>],
    depths: Depths,
}

impl<'a> Reader<'_, 'a> {
    /// An element of each `width` values together.
    fn plain(&self, values: Vec<Range<usize>>, width: usize) -> Vec<Element<'a>> {
        let joined = |run: &[Range<usize>]| self.items[run[0].start..run[width - 1].end].to_vec();
        values
            .chunks_exact(width)
            .map(|run| Element { items: joined(run), stars: Stars::None })
            .collect()
    }

    /// The elements that unpacking a value adds: its own, if the compiler built it for that.
    fn spread(&self, value: Range<usize>, stars: Stars) -> Vec<Element<'a>> {
        match (self.display(value.end), stars) {
            (Some((Collection::Tuple, elements)), Stars::One)
            | (Some((Collection::Dict, elements)), Stars::Two) => elements,
            _ => vec![Element { items: self.items[value].to_vec(), stars }],
        }
    }

    /// The elements of the display that ends before `end`. A long one is built a few at a time.
    fn display(&self, mut end: usize) -> Option<(Collection, Vec<Element<'a>>)> {
        let (mut backwards, mut is_tuple) = (Vec::new(), false);
        loop {
            end = end.checked_sub(1)?;
            let Item::Step(op) = self.items[end] else { return None };
            let (count, width) = match op {
                Op::Build(Collection::Dict, count) => (count as usize, 2),
                Op::Build(_, count) => (count as usize, 1),
                Op::Append(1) | Op::Extend(1) | Op::Update(1) => (1, 1),
                Op::AppendPair(1) => (1, 2),
                Op::ToTuple => (0, 1),
                _ => return None,
            };
            is_tuple |= op == Op::ToTuple;
            let values = self.depths.values_before(end, count * width)?;
            end = values.first().map_or(end, |value| value.start);
            let elements = match op {
                Op::Extend(_) => vec![Element {
                    items: self.items[values[0].clone()].to_vec(),
                    stars: Stars::One,
                }],
                Op::Update(_) => self.spread(values[0].clone(), Stars::Two),
                _ => self.plain(values, width),
            };
            backwards.extend(elements.into_iter().rev());
            if let Op::Build(collection, _) = op {
                backwards.reverse();
                return Some((if is_tuple { Collection::Tuple } else { collection }, backwards));
            }
        }
    }
}
