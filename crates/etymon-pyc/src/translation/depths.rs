//! How deep the stack is along a listing, and so where each operand starts.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::listing::{Item, Jump, Label};
use crate::lower::Op;
use crate::syntax::Collection;

pub struct Depths {
    /// Before each item, and after the last.
    before: Vec<i64>,
    /// How many values each item leaves untouched.
    untouched: Vec<i64>,
    /// For a jump or a label: the first and last item that mention the label.
    ties: Vec<(usize, usize)>,
}

/// How many values an item touches, and how many stand in their place afterwards.
fn effect(item: &Item) -> (i64, i64) {
    let op = match *item {
        Item::Step(op) => op,
        Item::Jump(Jump::Always, _) | Item::Label(_) => return (0, 0),
        Item::Jump(Jump::If { .. }, _) => return (1, 0),
        Item::Jump(Jump::Exhausted { .. }, _) => return (1, 2),
        Item::Keyword(_) => return (1, 1),
        Item::Import(_) | Item::Generator | Item::Written(_) | Item::Part(_) => return (0, 1),
    };
    let n = i64::from;
    match op {
        Op::Constant(_) | Op::Builtin(_) | Op::Load(..) => (0, 1),
        Op::Pop | Op::Store(..) | Op::DeleteAttribute(_) | Op::Return | Op::ImportStar => (1, 0),
        Op::StoreAttribute(_) | Op::DeleteSubscript => (2, 0),
        Op::StoreSubscript => (3, 0),
        Op::Raise(count) | Op::Discard(count) => (n(count), 0),
        Op::Copy(place) => (n(place), n(place) + 1),
        Op::Swap(place) | Op::Rotate(place) => (n(place), n(place)),
        Op::Unpack { before, after } => (1, n(before) + after.map_or(0, |after| n(after) + 1)),
        Op::ImportFrom(_) => (1, 2),
        Op::Attribute(_) | Op::Unary(_) | Op::ToTuple | Op::Convert(_) => (1, 1),
        Op::Await | Op::Yield | Op::YieldFrom => (1, 1),
        Op::Subscript | Op::Binary(_) | Op::InPlace(_) | Op::Compare(_) | Op::Link(_) => (2, 1),
        Op::Template => (2, 1),
        Op::Build(Collection::Dict, count) => (2 * n(count), 1),
        Op::Build(_, count) | Op::Slice(count) | Op::Join(count) => (n(count), 1),
        Op::Concatenate { count, .. } => (n(count), 1),
        Op::BuildKeyed(count) => (n(count) + 1, 1),
        Op::Append(place) | Op::Extend(place) | Op::Update(place) if place == 1 => (2, 1),
        Op::AppendPair(1) => (3, 1),
        // In a comprehension. How deep its collection lies depends on the version.
        Op::Append(_) | Op::Extend(_) | Op::Update(_) => (1, 0),
        Op::AppendPair(_) => (2, 0),
        Op::Format { has_format } => (1 + i64::from(has_format), 1),
        Op::Interpolation { has_format, .. } => (2 + i64::from(has_format), 1),
        Op::Call { count, has_keywords } => (n(count) + 1 + i64::from(has_keywords), 1),
        Op::CallUnpacked { has_keywords } => (2 + i64::from(has_keywords), 1),
        _ => (0, 0),
    }
}

impl Depths {
    pub fn of(items: &[Item]) -> Self {
        let (mut before, mut untouched, mut depth) = (Vec::new(), Vec::new(), 0);
        let mut arrivals = FxHashMap::<Label, i64>::default();
        let mut mentions = FxHashMap::<Label, (usize, usize)>::default();
        for (place, item) in items.iter().enumerate() {
            if let Item::Jump(_, label) | Item::Label(label) = *item {
                mentions.entry(label).or_insert((place, place)).1 = place;
            }
            let (touched, left) = effect(item);
            before.push(depth);
            untouched.push(depth - touched);
            let arrival = match *item {
                Item::Jump(Jump::Always, label) => Some((label, depth)),
                Item::Jump(Jump::If { truth, keeps }, label) => {
                    Some((label, depth - i64::from(keeps != Some(truth))))
                }
                Item::Jump(Jump::Exhausted { .. }, label) => Some((label, depth - 1)),
                Item::Label(label) => {
                    depth = arrivals.get(&label).copied().unwrap_or(depth);
                    None
                }
                _ => None,
            };
            arrivals.extend(arrival);
            depth += left - touched;
        }
        before.push(depth);
        let tie = |(place, item): (usize, &Item)| match item {
            Item::Jump(_, label) | Item::Label(label) => mentions[label],
            _ => (place, place),
        };
        Self { before, untouched, ties: items.iter().enumerate().map(tie).collect() }
    }

    /// The items that put the top value on the stack, as it is before `end`, and do nothing else.
    pub fn value_before(&self, end: usize) -> Option<Range<usize>> {
        let (below, mut earliest_tie) = (self.before[end] - 1, end);
        for start in (0..end).rev() {
            let (first, last) = self.ties[start];
            if self.untouched[start] < below || last >= end {
                return None;
            }
            earliest_tie = earliest_tie.min(first);
            if self.before[start] == below && earliest_tie == start {
                return Some(start..end);
            }
        }
        None
    }

    /// The same for the top `count` values, lowest first.
    pub fn values_before(&self, mut end: usize, count: usize) -> Option<Vec<Range<usize>>> {
        let next = |_| self.value_before(end).inspect(|value| end = value.start);
        let mut values = (0..count).map(next).collect::<Option<Vec<_>>>()?;
        values.reverse();
        Some(values)
    }

    /// For each place: the next item that touches the value on top there, and how many values lie
    /// above that one by then.
    pub fn users(&self) -> Vec<Option<(usize, i64)>> {
        let mut users = vec![None; self.before.len()];
        let mut waiting = Vec::<usize>::new();
        for (place, &untouched) in self.untouched.iter().enumerate() {
            waiting.push(place);
            while let Some(end) = waiting.pop_if(|end| self.before[*end] > untouched) {
                users[end] = Some((place, self.before[place] - self.before[end]));
            }
        }
        users
    }
}
