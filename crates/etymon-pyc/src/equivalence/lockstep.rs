//! Follows two code objects along every path at once, until they show different events.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::events::{Event, Observer, Sight};
use super::steps::Action;
use super::{Difference, values};
use crate::Code;

/// The nested code objects that are met side by side, or else the first difference.
pub fn follow<'c>(
    old: &'c Code<'c>,
    new: &'c Code<'c>,
) -> Result<Vec<(&'c Code<'c>, &'c Code<'c>)>, Difference> {
    if identical(old, new) {
        return Ok(old.children().zip(new.children()).collect());
    }
    let (old, new) = (Observer::new(old), Observer::new(new));
    let (mut nested, mut differences) = (Vec::new(), Vec::new());
    let mut pending = vec![(old.entry, new.entry)];
    let mut seen = FxHashSet::default();
    while let Some(places) = pending.pop() {
        if !seen.insert(places) {
            continue;
        }
        let (Some(a), Some(b)) = (old.event(places.0), new.event(places.1)) else {
            return Err(Difference::new("too tangled to compare"));
        };
        if let Some(difference) = difference(&a, &b) {
            differences.push(difference);
            continue;
        }
        if let (Sight::Action(Action::Push(a)), Sight::Action(Action::Push(b))) =
            (&a.sight, &b.sight)
        {
            nested.extend(a.as_code().zip(b.as_code()));
        }
        pending.extend(a.handler.zip(b.handler).map(|(a, b)| (a.at.into(), b.at.into())));
        pending.extend(a.exits.into_iter().zip(b.exits));
    }
    // The one nearest the top of the function is the likeliest cause of the others.
    differences.into_iter().max_by_key(|found| Reverse(found.offsets)).map_or(Ok(nested), Err)
}

/// Most functions come back byte for byte, and need no walk.
fn identical(old: &Code, new: &Code) -> bool {
    (old.bytecode, old.exception_table) == (new.bytecode, new.exception_table)
        && (&old.names, &old.variables) == (&new.names, &new.variables)
        && (&old.cell_variables, &old.free_variables) == (&new.cell_variables, &new.free_variables)
        && old.constants.len() == new.constants.len()
        && old.constants.iter().zip(new.constants.iter()).all(|(a, b)| values::same(a, b))
}

fn difference<'c>(old: &Event<'c>, new: &Event<'c>) -> Option<Difference> {
    let protection = |event: &Event| event.handler.map(|h| (h.depth, h.pushes_offset));
    let is_same = old.sight == new.sight && old.sight != Sight::Action(Action::Invalid);
    if is_same && protection(old) == protection(new) {
        return None;
    }
    let ((old_kind, old_detail), (new_kind, new_detail)) = (describe(old), describe(new));
    let (cause, detail) = if is_same {
        (
            "another exception handler".into(),
            format!("{old_kind}{old_detail} has another exception handler"),
        )
    } else {
        (
            format!("{old_kind} became {new_kind}"),
            format!("{old_kind}{old_detail} became {new_kind}{new_detail}"),
        )
    };
    Some(Difference { cause, detail, counterpart: None, offsets: Some((old.offset, new.offset)) })
}

/// The kind of event, and what sets it apart from others of its kind.
fn describe(event: &Event) -> (String, String) {
    let plain = |kind: &str| (kind.to_owned(), String::new());
    match &event.sight {
        Sight::Action(Action::Push(value)) => ("constant".into(), format!(" {value}")),
        Sight::Action(Action::Do(opcode, Some(name), _)) => {
            (format!("{opcode:?}"), format!(" {name:.40}"))
        }
        Sight::Action(Action::Do(opcode, None, 0)) => plain(&format!("{opcode:?}")),
        Sight::Action(Action::Do(opcode, None, number)) => {
            (format!("{opcode:?}"), format!(" {number}"))
        }
        Sight::Action(Action::Branch) => plain("branch"),
        Sight::Action(Action::Nothing) => plain("endless loop"),
        Sight::Action(Action::Invalid) => plain("invalid code"),
        Sight::Rearrangement(net) if !net.stored.is_empty() => {
            ("store".into(), net.stored.keys().take(4).map(|name| format!(" {name:.40}")).collect())
        }
        Sight::Rearrangement(_) | Sight::Action(Action::Move(_)) => plain("pop or swap"),
    }
}
