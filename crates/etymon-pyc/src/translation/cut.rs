//! Makes a long listing short, by depths of the stack alone: its largest operands are cut out.

use std::cmp::Reverse;
use std::ops::Range;

use super::depths::Depths;
use super::listing::Item;
use crate::lower::Op;
use crate::syntax::Collection;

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
        // It may be how a generator expression gives its element.
        (Yield, Pop) => false,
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
