//! Works out the values that are the same on every run, and what they make dead.

use std::ops::Range;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Edit;
use crate::bytecode::{Instruction, Opcode};
use crate::lower::{Op, Place, operations};
use crate::reach::{self, Handlers};
use crate::syntax::{Binary, Comparison, Unary};
use crate::{Code, Constant, flags};

/// How many instructions may be followed in one round, to prove that variables are bound.
const EFFORT: usize = 4_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Integer(i64),
    /// Any other constant, or a quotient, with its truth.
    Other(bool),
}

#[derive(Clone, Copy, PartialEq)]
enum Action<'a> {
    Op(Op<'a>),
    ToBool,
    JumpIf(bool),
    Nothing,
    Unknown,
}

pub struct Listing<'a> {
    code: &'a Code<'a>,
    handlers: Handlers,
    /// In the order of their offsets. An instruction may have two.
    actions: Vec<(Instruction, Action<'a>)>,
    targets: FxHashSet<u32>,
}

/// What is done with one variable: the places of the actions.
#[derive(Default)]
struct Uses {
    loads: Vec<usize>,
    stores: Vec<usize>,
    is_unbound_again: bool,
}

impl<'a> Listing<'a> {
    /// `None` if its instructions overlap, so that none can be changed alone.
    pub fn of(arena: &'a Bump, code: &'a Code<'a>) -> Option<Self> {
        use Opcode::*;
        let handlers = Handlers::of(code);
        let mut instructions = reach::reachable(code, &handlers).instructions;
        instructions.sort_unstable_by_key(|it| it.start);
        if !handlers.are_ordered() || !instructions.is_sorted_by(|a, b| a.end <= b.start) {
            return None;
        }
        let mut actions = Vec::new();
        for (&instruction, ops) in instructions.iter().zip(operations(arena, code, &instructions)) {
            let action = match (instruction.opcode, ops) {
                (POP_JUMP_IF_TRUE | POP_JUMP_FORWARD_IF_TRUE | POP_JUMP_BACKWARD_IF_TRUE, _) => {
                    Action::JumpIf(true)
                }
                (POP_JUMP_IF_FALSE | POP_JUMP_FORWARD_IF_FALSE | POP_JUMP_BACKWARD_IF_FALSE, _) => {
                    Action::JumpIf(false)
                }
                (TO_BOOL, _) => Action::ToBool,
                (NOP, _) => Action::Nothing,
                (_, Some(ops)) if !ops.is_empty() => {
                    actions.extend(ops.into_iter().map(|op| (instruction, Action::Op(op))));
                    continue;
                }
                _ => Action::Unknown,
            };
            actions.push((instruction, action));
        }
        let jumps = instructions.iter().filter_map(|it| reach::jump_target(code, it));
        let targets = jumps.chain(code.exception_ranges().map(|range| range.target)).collect();
        Some(Self { code, handlers, actions, targets })
    }

    /// Whether the variable is the function's alone, and starts unbound.
    fn is_private(&self, name: &str) -> bool {
        let Code { variables, cell_variables, free_variables, .. } = self.code;
        let shared = [&variables[..self.code.parameter_count()], cell_variables, free_variables];
        !shared.iter().any(|names| names.contains(&name))
    }

    fn uses(&self) -> FxHashMap<&'a str, Uses> {
        let mut uses = FxHashMap::<&str, Uses>::default();
        for (place, (_, action)) in self.actions.iter().enumerate() {
            match *action {
                Action::Op(Op::Load(Place::Local, name)) => {
                    uses.entry(name).or_default().loads.push(place)
                }
                Action::Op(Op::Store(Place::Local, name)) => {
                    uses.entry(name).or_default().stores.push(place)
                }
                Action::Op(Op::Delete(Place::Local, name) | Op::Save(name)) => {
                    uses.entry(name).or_default().is_unbound_again = true;
                }
                _ => {}
            }
        }
        uses
    }

    /// The places of the variables that no instruction names.
    pub fn unmentioned(&self) -> Vec<usize> {
        let uses = self.uses();
        let is_unused = |name: &str| !uses.contains_key(name) && self.is_private(name);
        (0..self.code.variables.len())
            .filter(|&place| is_unused(self.code.variables[place]))
            .collect()
    }

    /// The known values that a store or a test takes, each with the actions that make it.
    fn taken(&self, loaded: &FxHashMap<usize, Known>) -> FxHashMap<usize, (Known, Range<usize>)> {
        let (mut stack, mut taken) = (Vec::<(Known, usize)>::new(), FxHashMap::default());
        for (place, &(instruction, action)) in self.actions.iter().enumerate() {
            let is_first = place == 0 || self.actions[place - 1].0 != instruction;
            if is_first && self.targets.contains(&instruction.start) {
                stack.clear();
            }
            let result = match action {
                Action::Nothing => continue,
                Action::Op(Op::Constant(constant)) => of_constant(constant).map(|it| (it, place)),
                Action::Op(Op::Load(..)) => loaded.get(&place).map(|&value| (value, place)),
                Action::ToBool => stack.pop().map(|(it, start)| (Known::from(it.is_true()), start)),
                Action::Op(Op::Unary(operator)) => {
                    stack.pop().and_then(|(value, start)| Some((value.unary(operator)?, start)))
                }
                Action::Op(op @ (Op::Binary(_) | Op::Compare(_))) => {
                    match (stack.pop(), stack.pop()) {
                        (Some((Known::Integer(right), _)), Some((Known::Integer(left), start))) => {
                            calculate(op, left, right).map(|value| (value, start))
                        }
                        _ => None,
                    }
                }
                Action::Op(Op::Store(Place::Local, _)) | Action::JumpIf(_) => {
                    taken.extend(stack.pop().map(|(value, start)| (place, (value, start..place))));
                    None
                }
                _ => None,
            };
            match result {
                Some(value) => stack.push(value),
                None => stack.clear(),
            }
        }
        taken
    }

    /// The names that can be loaded, each with the name that it is then stored as, if it is.
    pub fn names(&self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        self.actions.array_windows().filter_map(|[(_, first), (_, second)]| {
            let Action::Op(Op::Load(_, name) | Op::Attribute(name) | Op::ImportFrom(name)) = *first
            else {
                return None;
            };
            Some((
                name,
                if let Action::Op(Op::Store(_, alias)) = *second { Some(alias) } else { None },
            ))
        })
    }

    /// With one of `spies`, a function may read or write its variables without naming them.
    pub fn edits(&self, spies: &FxHashSet<String>) -> Vec<Edit> {
        let mut uses = self.uses();
        let is_closed = self.code.has_flag(flags::OPTIMIZED)
            && !self.names().any(|(name, _)| spies.contains(name));
        // Tools look for names such as `__tracebackhide__` in a frame.
        uses.retain(|name, uses| {
            is_closed && !name.ends_with("__") && !uses.is_unbound_again && self.is_private(name)
        });
        let mut variables = Vec::from_iter(uses.into_values());
        variables.sort_unstable_by_key(|uses| uses.stores.first().copied());

        let (mut loaded, mut effort) = (FxHashMap::default(), EFFORT);
        let mut taken = self.taken(&loaded);
        for uses in &variables {
            let (&[store], [_, ..]) = (&uses.stores[..], &uses.loads[..]) else { continue };
            let Some(&(value, _)) = taken.get(&store) else { continue };
            let Some(left) = effort.checked_sub(self.actions.len()) else { break };
            effort = left;
            let offset = |place: usize| self.actions[place].0.start;
            let before = reach::reachable_avoiding(self.code, &self.handlers, Some(offset(store)));
            let before = FxHashSet::from_iter(before.instructions.iter().map(|it| it.start));
            let is_bound = |&&load: &&usize| {
                !before.contains(&offset(load)) && (offset(load) != offset(store) || load > store)
            };
            loaded.extend(uses.loads.iter().filter(is_bound).map(|&load| (load, value)));
            taken = self.taken(&loaded);
        }

        let (mut is_removed, mut edits) = (vec![false; self.actions.len()], Vec::new());
        for (&place, (value, made_by)) in &taken {
            let (instruction, Action::JumpIf(truth)) = self.actions[place] else { continue };
            is_removed[made_by.clone()].fill(true);
            let always_jumps = value.is_true() == truth;
            edits.push(if always_jumps {
                Edit::AlwaysJump(instruction)
            } else {
                Edit::Remove(instruction)
            });
        }
        // Later variables first, so that a chain of them goes at once.
        for Uses { loads, stores, .. } in variables.iter().rev() {
            if loads.iter().all(|&it| is_removed[it])
                && stores.iter().all(|it| taken.contains_key(it))
            {
                stores.iter().for_each(|it| is_removed[taken[it].1.start..=*it].fill(true));
            }
        }
        let marked = Vec::from_iter(self.actions.iter().zip(is_removed));
        for actions in marked.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let instruction = actions[0].0.0;
            edits.extend(match *actions {
                [((_, kept), false), (_, true)] | [(_, true), ((_, kept), false)] => {
                    let is_store = matches!(kept, Action::Op(Op::Store(..)));
                    Some(Edit::KeepHalf { instruction, is_first: !actions[0].1, is_store })
                }
                _ => actions[0].1.then_some(Edit::Remove(instruction)),
            });
        }
        edits
    }
}

fn of_constant(constant: &Constant) -> Option<Known> {
    match *constant {
        Constant::Int(value) => Some(Known::Integer(value)),
        Constant::Bool(truth) => Some(truth.into()),
        Constant::Code(_) => None,
        _ => Some(Known::Other(constant.is_true())),
    }
}

impl From<bool> for Known {
    fn from(truth: bool) -> Self {
        Self::Integer(truth.into())
    }
}

impl Known {
    fn is_true(self) -> bool {
        !matches!(self, Self::Integer(0) | Self::Other(false))
    }

    /// `~` is left out: of a bool it gives a warning.
    fn unary(self, operator: Unary) -> Option<Self> {
        match (operator, self) {
            (Unary::Not, _) => Some((!self.is_true()).into()),
            (Unary::Minus, Self::Integer(value)) => value.checked_neg().map(Self::Integer),
            _ => None,
        }
    }
}

/// As Python does it. `None` where it would raise, or where the result is too large to follow.
fn calculate(op: Op, left: i64, right: i64) -> Option<Known> {
    let shift = u32::try_from(right).ok().filter(|&shift| shift < 62);
    let floor = || {
        Some(left.checked_div(right)? - i64::from(left % right != 0 && (left < 0) != (right < 0)))
    };
    Some(Known::Integer(match op {
        Op::Binary(Binary::Add) => left.checked_add(right)?,
        Op::Binary(Binary::Subtract) => left.checked_sub(right)?,
        Op::Binary(Binary::Multiply) => left.checked_mul(right)?,
        Op::Binary(Binary::FloorDivide) => floor()?,
        Op::Binary(Binary::Remainder) => left.checked_sub(floor()?.checked_mul(right)?)?,
        Op::Binary(Binary::Divide) => return (right != 0).then_some(Known::Other(left != 0)),
        Op::Binary(Binary::Power) => left.checked_pow(shift?)?,
        Op::Binary(Binary::ShiftLeft) => left.checked_mul(1 << shift?)?,
        Op::Binary(Binary::ShiftRight) => left >> shift?,
        Op::Binary(Binary::And) => left & right,
        Op::Binary(Binary::Or) => left | right,
        Op::Binary(Binary::Xor) => left ^ right,
        Op::Compare(Comparison::Less) => (left < right).into(),
        Op::Compare(Comparison::LessOrEqual) => (left <= right).into(),
        Op::Compare(Comparison::Equal) => (left == right).into(),
        Op::Compare(Comparison::NotEqual) => (left != right).into(),
        Op::Compare(Comparison::Greater) => (left > right).into(),
        Op::Compare(Comparison::GreaterOrEqual) => (left >= right).into(),
        _ => return None,
    }))
}
