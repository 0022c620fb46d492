//! The instruction list that a translator reads: lowered steps in a line, with labels for their
//! jumps, and without the idioms in which versions differ for no reason that source would show.

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::depths::Depths;
use crate::lower::{Op, Pc, Program};
use crate::order::NOWHERE;
use crate::syntax::{Collection, ExprRef};
use crate::{CodeId, Constant};

/// A constant tuple of at most this many items is listed as if it were built. It may be the
/// arguments of a call, or an index.
pub const SPELLED_TUPLE: usize = 4;

pub type Label = (CodeId, Pc);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Item<'a> {
    /// Goes on to the next item.
    Step(Op<'a>),
    Jump(Jump, Label),
    Label(Label),
    /// Names the argument before it.
    Keyword(&'a str),
    Import(Imported<'a>),
    /// Starts a generator expression, as an empty list starts a comprehension.
    Generator,
    /// A lambda, whose body is translated with its own code.
    Written(ExprRef<'a>),
    /// An operand that was cut out, to be translated apart.
    Part(&'a [Item<'a>]),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Jump {
    Always,
    If { truth: bool, keeps: Option<bool> },
    Exhausted { is_async: bool },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Imported<'a> {
    pub module: &'a str,
    /// The number of leading dots, in a `from` import.
    pub level: Option<usize>,
    pub is_lazy: bool,
}

/// A step that was run.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub pc: Pc,
    pub next: Pc,
    pub shown: Shown<'a>,
}

#[derive(Clone, Copy)]
pub enum Shown<'a> {
    /// The compiler's own bookkeeping.
    Nothing,
    Step(Op<'a>),
    Items(&'a [Item<'a>]),
}

impl<'a> Entry<'a> {
    pub fn of(program: &Program<'a>, pc: Pc) -> Self {
        let shown = match program[pc].op {
            Op::Nop | Op::TryLine | Op::Null | Op::Iterate | Op::Discard(0) | Op::Save(_) => {
                Shown::Nothing
            }
            op => Shown::Step(op),
        };
        Self { pc, next: program[pc].next, shown }
    }
}

/// The entries in their order, with a jump wherever one does not lead to the next.
pub fn list<'a>(program: &Program<'a>, code: CodeId, entries: &[Entry<'a>]) -> Vec<Item<'a>> {
    let places: FxHashMap<Pc, usize> = entries.iter().map(|it| it.pc).zip(0..).collect();
    let is_shown = |place: &usize| !matches!(entries[*place].shown, Shown::Nothing);
    // An arm of a conditional expression may end in its own copy of what follows.
    let copy_of = |pc: Pc, from: usize| {
        (from + 1..entries.len()).find(|&place| program.same_ending(pc, entries[place].pc))
    };
    let landing = |pc: Pc, from: usize| {
        let find = |pc: Pc| places.get(&pc).copied().or_else(|| copy_of(pc, from));
        let passed = std::iter::successors(find(pc), |&place| find(entries[place].next));
        passed.take(entries.len()).find(is_shown).map_or(NOWHERE, |place| entries[place].pc)
    };
    let shown = Vec::from_iter((0..entries.len()).filter(is_shown));
    let mut items = Vec::new();
    for (number, &place) in shown.iter().enumerate() {
        let Entry { pc, next, shown: content } = entries[place];
        let following = shown.get(number + 1).map_or(NOWHERE, |&place| entries[place].pc);
        let mut onward = (next != NOWHERE).then(|| landing(next, place));
        let other = || landing(program[pc].other, place);
        items.push(Item::Label((code, pc)));
        match content {
            Shown::Step(Op::Branch { keeps }) => {
                let truth = onward != Some(following);
                let taken = if truth { onward.replace(other()) } else { Some(other()) };
                items.push(Item::Jump(Jump::If { truth, keeps }, (code, taken.unwrap_or(NOWHERE))));
            }
            Shown::Step(Op::Next { is_async }) => {
                items.push(Item::Jump(Jump::Exhausted { is_async }, (code, other())));
            }
            Shown::Step(Op::CallUnpacked { .. })
                if place > 0 && program[entries[place - 1].pc].op == Op::Null =>
            {
                items.push(Item::Step(Op::CallUnpacked { has_keywords: false }));
            }
            Shown::Step(op) => items.push(Item::Step(op)),
            Shown::Items(inner) => items.extend(inner),
            Shown::Nothing => {}
        }
        let jump = onward.filter(|&onward| onward != following);
        items.extend(jump.map(|target| Item::Jump(Jump::Always, (code, target))));
    }
    items.push(Item::Label((code, NOWHERE)));
    let target = |item: &Item| if let Item::Jump(_, label) = *item { Some(label) } else { None };
    let targets = FxHashSet::from_iter(items.iter().filter_map(target));
    items.retain(|item| !matches!(item, Item::Label(label) if !targets.contains(label)));
    items
}

pub fn normalise<'a>(arena: &'a Bump, items: &[Item<'a>]) -> Vec<Item<'a>> {
    let plain = place_keys(arena, &without_idioms(items));
    let mut spelled = Vec::with_capacity(plain.len());
    for (place, &item) in plain.iter().enumerate() {
        let grows = |next: &Item| matches!(next, Item::Step(Op::ToTuple));
        match (item, &spelled[..]) {
            // A list or set of literals is made from one constant.
            (Item::Step(Op::Extend(1)), _)
                if place > 1 && !plain.get(place + 1).is_some_and(grows) =>
            {
                match literals(&plain[place - 2..place]) {
                    Some((collection, literals)) => {
                        spelled.truncate(spelled.len() - 2);
                        literals.iter().for_each(|literal| spell_constant(literal, &mut spelled));
                        spelled.push(Item::Step(Op::Build(collection, literals.len() as u32)));
                    }
                    None => spelled.push(item),
                }
            }
            (Item::Step(Op::Constant(constant)), _)
                if plain.get(place + 1) != Some(&Item::Step(Op::Extend(1))) =>
            {
                spell_constant(constant, &mut spelled);
            }
            _ => spelled.push(item),
        }
    }
    spelled
}

fn literals<'a>(items: &[Item<'a>]) -> Option<(Collection, &'a [Constant<'a>])> {
    match *items {
        [Item::Step(Op::Build(collection, 0)), Item::Step(Op::Constant(constant))] => {
            let (Constant::Tuple(all) | Constant::FrozenSet(all)) = constant else { return None };
            (all.len() > 2).then_some((collection, all))
        }
        _ => None,
    }
}

fn spell_constant<'a>(constant: &'a Constant<'a>, items: &mut Vec<Item<'a>>) {
    let op = match constant {
        Constant::Tuple(all) if all.len() <= SPELLED_TUPLE => {
            all.iter().for_each(|inner| spell_constant(inner, items));
            Op::Build(Collection::Tuple, all.len() as u32)
        }
        _ => Op::Constant(constant),
    };
    items.push(Item::Step(op));
}

fn without_idioms<'a>(items: &[Item<'a>]) -> Vec<Item<'a>> {
    use Item::Step;
    let call = |count| Step(Op::Call { count, has_keywords: false });
    let (mut plain, mut is_assertion) = (Vec::<Item>::with_capacity(items.len()), false);
    for &item in items {
        let length = plain.len();
        match (item, &mut plain[..]) {
            // What an `await` sends first, and the scope that a lazy annotation looks in.
            (Step(Op::Discard(_)), [.., Step(Op::Constant(_) | Op::Load(..) | Op::Builtin(_))]) => {
                plain.pop();
            }
            (Step(Op::SuperAttribute { name, has_arguments }), [.., _, _]) => {
                plain.truncate(if has_arguments { length } else { length - 2 });
                plain.extend([call(2 * u32::from(has_arguments)), Step(Op::Attribute(name))]);
            }
            (
                Step(Op::Import { module, is_lazy }),
                [.., Step(Op::Constant(Constant::Int(level @ 0..256))), Step(Op::Constant(names))],
            ) => {
                let level = (**names != Constant::None).then_some(*level as usize);
                plain.truncate(length - 2);
                plain.push(Item::Import(Imported { module, level, is_lazy }));
            }
            (Step(Op::Raise(1)), [.., last @ Step(Op::Call { .. })]) if is_assertion => {
                *last = call(1);
                plain.push(item);
            }
            (Step(Op::Rotate(2)), _) => plain.push(Step(Op::Swap(2))),
            _ => plain.push(item),
        }
        match item {
            Step(Op::Builtin("AssertionError")) => is_assertion = true,
            Step(Op::Raise(_)) => is_assertion = false,
            _ => {}
        }
    }
    plain
}

/// Moves the names of a call's arguments and the keys of a dict from their tuple to their values.
fn place_keys<'a>(arena: &'a Bump, items: &[Item<'a>]) -> Vec<Item<'a>> {
    use Item::Step;
    let has_keys =
        |item: &Item| matches!(item, Step(Op::BuildKeyed(_) | Op::Call { has_keywords: true, .. }));
    if !items.iter().any(has_keys) {
        return items.to_vec();
    }
    let depths = Depths::of(items);
    // What stands in the place of each item. An outer key is added later, and goes before.
    let mut placed = Vec::from_iter(items.iter().map(|&item| bumpalo::vec![in arena; item]));
    let mut names = vec![None; items.len()];
    for (place, pair) in items.array_windows().enumerate() {
        let &[Step(Op::Constant(Constant::Tuple(keys))), Step(op)] = pair else { continue };
        let values = has_keys(&pair[1]).then(|| depths.values_before(place, keys.len()));
        let Some(values) = values.flatten() else { continue };
        placed[place].clear();
        for (key, value) in keys.iter().zip(values) {
            match op {
                Op::BuildKeyed(_) => placed[value.start].insert(0, Step(Op::Constant(key))),
                _ => names[value.end] = key.as_str().map(Item::Keyword),
            }
        }
        placed[place + 1][0] = Step(match op {
            Op::Call { count, .. } => Op::Call { count, has_keywords: false },
            _ => Op::Build(Collection::Dict, keys.len() as u32),
        });
    }
    names.into_iter().zip(placed).flat_map(|(name, items)| name.into_iter().chain(items)).collect()
}
