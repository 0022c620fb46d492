//! Makes a long listing short, by depths of the stack alone: operands are cut out, and a row of
//! very many items is dealt into several rows.

use std::cmp::Reverse;
use std::ops::Range;

use super::depths::Depths;
use super::listing::Item;
use crate::lower::Op;
use crate::syntax::Collection;

/// The items of a display, call, string or import that are translated together.
pub const ROW_ITEMS: usize = 6;

/// The listing with its largest operands cut out, until it has at most `limit` items.
pub fn without_operands<'a>(items: &'a [Item<'a>], limit: usize) -> Vec<Item<'a>> {
    if items.len() <= limit {
        return items.to_vec();
    }
    let mut operands = operands(items);
    operands.sort_by_key(|operand| Reverse(operand.len()));
    let mut length = items.len();
    operands.retain(|operand| {
        let is_needed = length > limit && operand.len() > 1;
        length -= if is_needed { operand.len() - 1 } else { 0 };
        is_needed
    });
    operands.sort_by_key(|operand| operand.start);
    let (mut short, mut done) = (Vec::new(), 0);
    for operand in operands {
        short.extend(&items[done..operand.start]);
        done = operand.end;
        short.push(Item::Part(&items[operand]));
    }
    [&short, &items[done..]].concat()
}

/// The outermost expressions inside the listing, in whose place a name could stand.
fn operands(items: &[Item]) -> Vec<Range<usize>> {
    let depths = Depths::of(items);
    let users = depths.users();
    let (mut found, mut end) = (Vec::new(), items.len().saturating_sub(1));
    while end > 0 {
        let user = users[end].map(|(place, above)| (items[place], above));
        let value = stands_alone(items[end - 1], user).then(|| depths.value_before(end)).flatten();
        match value.filter(|value| !matches!(items[value.start], Item::Step(Op::Builtin(_)))) {
            Some(value) => {
                end = value.start;
                found.push(value);
            }
            None => end -= 1,
        }
    }
    found
}

/// Whether a value whose last item is `last` is an expression, and not a piece of its user's.
fn stands_alone(last: Item, user: Option<(Item, i64)>) -> bool {
    use Op::*;
    let maker = match last {
        Item::Step(op) => op,
        Item::Label(_) => Nop,
        _ => return false,
    };
    let (user, above) = match user {
        Some((Item::Step(op), above)) => (op, above),
        _ => (Nop, 0),
    };
    let is_display = matches!(
        maker,
        Build(..)
            | Concatenate { .. }
            | Append(_)
            | AppendPair(_)
            | Extend(_)
            | Update(_)
            | ToTuple
    );
    match (maker, user) {
        (Link(_) | Convert(_) | Slice(_) | InPlace(_) | Store(..) | Interpolation { .. }, _) => {
            false
        }
        (StoreAttribute(_) | StoreSubscript | Pop | Copy(_) | Swap(_) | Rotate(_), _) => false,
        (Format { .. }, Join(_)) | (Format { .. } | Join(_), Swap(_)) => false,
        (_, Format { has_format: true } | Interpolation { has_format: true, .. }) => above > 0,
        (Build(Collection::Tuple, _), Subscript | StoreSubscript | DeleteSubscript | Copy(2)) => {
            false
        }
        (_, Append(1) | Extend(1)) => above == 0,
        (_, AppendPair(1)) => above < 2,
        (_, Update(1) | ToTuple | Template | CallUnpacked { .. } | Concatenate { .. }) => {
            !is_display
        }
        _ => true,
    }
}

/// An expression that is a row of items, as several of the same kind, each with a few of them.
pub fn rows<'a>(items: &[Item<'a>]) -> Option<Vec<Vec<Item<'a>>>> {
    let row = Row { items, depths: Depths::of(items) };
    let end = items.len().checked_sub(1)?;
    let (head, elements, op) = match items[end] {
        Item::Step(op @ Op::Call { count, .. }) => {
            let arguments = row.depths.values_before(end, count as usize)?;
            (&items[..arguments.first()?.start], row.slices(arguments, 1), op)
        }
        Item::Step(op @ Op::Join(count)) => {
            (&items[..0], row.slices(row.depths.values_before(end, count as usize)?, 1), op)
        }
        Item::Step(op @ Op::CallUnpacked { has_keywords: true }) => {
            let [tuple, dict] = row.depths.values_before(end, 2)?.try_into().ok()?;
            let (positional, pairs) = (row.display(tuple.end)?.1, row.display(dict.end)?.1);
            let named = pairs.iter().map(|pair| match pair[..] {
                [Item::Step(Op::Constant(key)), ref value @ ..] => {
                    Some([value, &[Item::Keyword(key.as_str()?)]].concat())
                }
                _ => None,
            });
            let arguments = positional.into_iter().map(Some).chain(named);
            (&items[..tuple.start], arguments.collect::<Option<_>>()?, op)
        }
        _ => {
            let (collection, elements) = row.display(items.len())?;
            (&items[..0], elements, Op::Build(collection, 0))
        }
    };
    // The rows are even, so that none is left with a single piece of an f-string.
    let count = elements.len().div_ceil(ROW_ITEMS);
    let row = |number: usize| {
        let chunk =
            &elements[elements.len() * number / count..elements.len() * (number + 1) / count];
        let count = chunk.len() as u32;
        let last = match op {
            Op::Join(_) => Op::Join(count),
            Op::Build(collection, _) => Op::Build(collection, count),
            _ => Op::Call { count, has_keywords: false },
        };
        let callee = [Item::Written(&crate::syntax::Expr::Name("_"))];
        let head = if number == 0 || head.is_empty() { head } else { &callee };
        [head, &chunk.concat(), &[Item::Step(last)]].concat()
    };
    (count > 1).then(|| (0..count).map(row).collect())
}

/// A `from` import of many names, as several.
pub fn import_rows<'a>(items: &[Item<'a>]) -> Option<Vec<Vec<Item<'a>>>> {
    let [first @ Item::Import(_), ref names @ .., last] = *items else { return None };
    let row = |chunk: &[Item<'a>]| [&[first], chunk, &[last]].concat();
    (names.len() > 2 * ROW_ITEMS).then(|| names.chunks(2 * ROW_ITEMS).map(row).collect())
}

struct Row<'r, 'a> {
    items: &'r [Item<'a>],
    depths: Depths,
}

impl<'a> Row<'_, 'a> {
    /// The items of each `width` values together.
    fn slices(&self, values: Vec<Range<usize>>, width: usize) -> Vec<Vec<Item<'a>>> {
        let joined = |run: &[Range<usize>]| self.items[run[0].start..run[width - 1].end].to_vec();
        values.chunks_exact(width).map(joined).collect()
    }

    /// The elements of the display that ends before `end`. A long one is built a few at a time.
    fn display(&self, mut end: usize) -> Option<(Collection, Vec<Vec<Item<'a>>>)> {
        let (mut backwards, mut is_tuple) = (Vec::new(), false);
        loop {
            end = end.checked_sub(1)?;
            let Item::Step(op) = self.items[end] else { return None };
            let (count, width) = match op {
                Op::Build(Collection::Dict, count) => (count as usize, 2),
                Op::Build(_, count) => (count as usize, 1),
                Op::Append(1) => (1, 1),
                Op::AppendPair(1) => (1, 2),
                Op::ToTuple => {
                    is_tuple = true;
                    continue;
                }
                Op::Update(1) => {
                    backwards.extend(self.display(end)?.1.into_iter().rev());
                    end = self.depths.value_before(end)?.start;
                    continue;
                }
                _ => return None,
            };
            let values = self.depths.values_before(end, count * width)?;
            end = values.first().map_or(end, |value| value.start);
            backwards.extend(self.slices(values, width).into_iter().rev());
            if let Op::Build(collection, _) = op {
                backwards.reverse();
                return Some((if is_tuple { Collection::Tuple } else { collection }, backwards));
            }
        }
    }
}
