//! What is amiss in a function whose hole has been filled, and how each line takes part in it.

use etymon_binary::asm::registers::{ARGUMENTS, FLAGS, PRESERVED, RSP};
use etymon_binary::asm::{Access, Class, Field};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Flow;
use super::registers::{Habits, role};
use super::trace::{ALL, Trace, Uses, Value};
use crate::fill::features::Bag;
use crate::fill::line::{Line, members, scale};

pub const FAULTS: usize = 25;

pub struct Review<'a> {
    lines: &'a [Line],
    flow: Flow,
    trace: Trace,
}

impl<'a> Review<'a> {
    pub fn new(lines: &'a [Line]) -> Self {
        let flow = Flow::new(lines, usize::MAX);
        Self { trace: Trace::new(lines, &flow, usize::MAX), flow, lines }
    }

    /// The first copy of what a field's register holds before a line.
    fn kin(&self, place: usize, field: Field) -> Option<u16> {
        Some(self.trace.at(place, self.lines[place].register(field)?.into()).kin)
    }

    /// The pointer and the offset of the memory that a line names.
    fn address(&self, place: usize) -> Option<(u16, i64)> {
        let line = &self.lines[place];
        let pointer =
            if line.register(Field::Base)? == RSP { 0 } else { self.kin(place, Field::Base)? };
        Some((pointer, line.tokens.get(Field::Displacement)))
    }

    /// Whether a line gives a register what it holds already.
    fn is_redundant(&self, place: usize) -> bool {
        let line = &self.lines[place];
        matches!(
            line.class(),
            Class::Move | Class::Load | Class::Constant | Class::Zero | Class::Sum
        ) && self.kin(place, Field::First) == Some(self.trace.made_by(place).kin)
    }

    /// How many arguments before a call's last hold nothing.
    fn gaps(&self, call: usize) -> usize {
        let count = (u8::BITS - self.trace.arguments[call].leading_zeros()).max(1) as usize;
        ARGUMENTS[..count].iter().filter(|&&it| self.flow.defined[call] >> it & 1 == 0).count()
    }

    /// How often each thing happens that compilers avoid. Much is only a count of what is different,
    /// since they repeat themselves.
    pub fn faults(&self) -> [usize; FAULTS] {
        let (lines, trace, habits) = (self.lines, &self.trace, Habits::new(self.lines));
        let count = |test: &dyn Fn(usize, &Line) -> bool| {
            lines.iter().enumerate().filter(|(place, line)| test(*place, line)).count()
        };
        let registers = |set: u64| (set & PRESERVED).count_ones() as usize;
        let is_call = |line: &Line| line.class() == Class::Call;
        let (calls, idle) = (lines.iter().any(is_call), registers(habits.pushed & !habits.written));
        let makes = |place: usize, line: &Line| {
            (line.effects.writes & ALL != 0 && !is_call(line)).then(|| trace.made_by(place))
        };

        let (mut fields, mut sized, mut tests) =
            (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
        let (mut signatures, mut repeated) = (FxHashSet::default(), 0);
        for (place, line) in lines.iter().enumerate() {
            if let Some(address) = self.address(place) {
                fields.insert(address);
                sized.insert((address, line.effects.memory_bytes));
            } else if matches!(line.class(), Class::Compare | Class::Test) {
                let operands = [Field::First, Field::Second].map(|field| self.kin(place, field));
                repeated +=
                    usize::from(!tests.insert((operands, line.tokens.get(Field::Immediate))));
            } else if is_call(line) {
                signatures.insert((line.identity, trace.arguments[place].leading_zeros()));
            }
        }
        let callees = FxHashMap::from_iter(signatures.iter().copied()).len();
        let saved = |class| {
            let lines = lines.iter().filter(move |line| line.class() == class);
            Vec::from_iter(
                lines
                    .filter_map(|line| line.register(Field::First))
                    .filter(|it| PRESERVED >> it & 1 == 1),
            )
        };
        let (pushes, pops) = (saved(Class::Push), saved(Class::Pop));
        let is_out_of_order = |pair: &&[u8]| {
            pushes.first() != Some(&pair[0])
                && !pushes.windows(2).any(|it| it == [pair[1], pair[0]])
        };
        let is_read = ARGUMENTS.map(|register| trace.values[usize::from(register) + 1].reads > 0);
        let last_read = is_read.iter().rposition(|&it| it).unwrap_or(0);

        let [unused, undefined, unreached, unbalanced] = self.flow.flaws(lines);
        [
            unused,
            undefined,
            unreached,
            unbalanced,
            idle * usize::from(calls),
            idle * usize::from(!calls),
            registers(habits.written & !habits.pushed),
            registers(habits.pushed ^ habits.popped),
            pops.windows(2).filter(is_out_of_order).count(),
            habits.lopsided_slots[0],
            habits.lopsided_slots[1],
            count(&|place, line| {
                let is_kept = line.effects.writes & PRESERVED != 0 && line.class() != Class::Pop;
                calls && is_kept && !trace.made_by(place).is_read_after_a_call
            }),
            count(&|place, line| {
                makes(place, line)
                    .is_some_and(|it| it.width < 3 && it.uses.kinds & Uses::POINTER != 0)
            }),
            count(&|place, line| {
                makes(place, line).is_some_and(|it| {
                    it.width == 3 && it.uses.kinds & !Uses::COMPARED == Uses::NARROW
                })
            }),
            count(&|place, line| {
                makes(place, line).is_some_and(|it| it.width < 3 && it.uses.kinds & Uses::WIDE != 0)
            }),
            count(&|place, line| {
                makes(place, line).is_some_and(|it| it.reads == 0)
                    && line.class() != Class::Pop
                    && line.effects.writes & self.flow.live[place + 1] == 0
            }),
            count(&|place, _| self.is_redundant(place)),
            (0..lines.len()).filter(|&it| is_call(&lines[it])).map(|it| self.gaps(it)).sum(),
            count(&|place, line| {
                is_call(line) && self.flow.depths[place].is_some_and(|depth| depth % 16 != 8)
            }),
            signatures.len() - callees,
            is_read[..last_read].iter().filter(|&&it| !it).count(),
            fields.len(),
            sized.len() - fields.len(),
            repeated,
            self.flow.incoming.iter().filter(|&&jumps| jumps > 0).count(),
        ]
    }

    fn class_at(&self, place: Option<u16>) -> usize {
        place.map_or(Class::COUNT, |place| self.lines[usize::from(place)].class() as usize)
    }

    pub fn describe(&self, place: usize, bag: &mut Bag) {
        let (lines, flow, trace, line) = (self.lines, &self.flow, &self.trace, &self.lines[place]);
        let (class, effects) = (line.class() as usize, line.effects);
        let beside = |distance| {
            place.checked_add_signed(distance).filter(|&it| it < lines.len()).map(|it| it as u16)
        };
        bag.add("mnemonic", [line.shape().mnemonic() as usize]);
        bag.add("after", [class, self.class_at(beside(-1))]);
        bag.add("before", [class, self.class_at(beside(1))]);
        bag.add("label", [class, flow.incoming[place].min(2).into(), flow.orphans[place].into()]);
        bag.add("redundant", [class, self.is_redundant(place).into()]);
        let after = |sets: &[u64]| {
            flow.successors(line, place).into_iter().flatten().fold(0, |set, next| set | sets[next])
        };
        let (live, kept) = (after(&flow.live), after(&flow.kept));
        if effects.writes >> FLAGS & 1 == 1 {
            bag.add("flags", [class, (live >> FLAGS & 1) as usize]);
        }
        for register in members(effects.reads & ALL) {
            let (value, role) = (trace.at(place, register), role(line, register));
            let (bit, uses) = (|set: u64| (set >> register & 1) as usize, trace.all_uses(value));
            let width = if role >= Field::Base as usize {
                5
            } else {
                effects.widths[usize::from(role > 1)].into()
            };
            bag.add("origin", [class, role.min(3), value.origin.into()]);
            bag.add("widths", [width, value.width.into(), usize::from(role > 1)]);
            bag.add("kinds", [width, uses.kinds.into()]);
            bag.add(
                "reads",
                [
                    value.reads.min(4).into(),
                    bit(PRESERVED),
                    bit(live),
                    bit(effects.writes),
                    bit(flow.defined[place]),
                ],
            );
            bag.add(
                "outlasts",
                [
                    bit(PRESERVED),
                    bit(live),
                    value.is_read_after_a_call.into(),
                    usize::from(value.calls != trace.states[place].calls),
                ],
            );
        }
        match line.class() {
            Class::Call => self.describe_call(place, bag),
            Class::Jump | Class::Branch => self.describe_jump(place, bag),
            _ => {}
        }
        if let Some(register) = members(effects.writes & ALL).next() {
            let (value, bit) = (trace.made_by(place), |set: u64| (set >> register & 1) as usize);
            let Value { reader, reads, uses, origin, width, .. } = *value;
            let distance =
                reader.map_or(15, |reader| scale(usize::from(reader).abs_diff(place), 8));
            bag.add("reader", [class, self.class_at(reader)]);
            bag.add("result", [class, reads.min(2).into(), bit(live), bit(kept)]);
            bag.add("used", [width.into(), uses.kinds.into(), bit(PRESERVED)]);
            bag.add("passed", [origin.into(), uses.passed.trailing_zeros() as usize]);
            bag.add("waits", [distance, bit(PRESERVED), value.is_read_after_a_call.into()]);
            bag.add(
                "replaces",
                [
                    class,
                    trace.at(place, register).reads.min(2).into(),
                    usize::from(trace.at(place, register).writer.is_some()),
                ],
            );
            bag.add("frame", [line.sets_frame().into(), self.class_at(beside(-1))]);
        }
        if let Some(address) = self.address(place) {
            let (mut accesses, mut siblings) = ([0; 2], 0);
            for other in (0..lines.len()).filter(|&other| other != place) {
                let Some(theirs) = self.address(other).filter(|theirs| theirs.0 == address.0)
                else {
                    continue;
                };
                siblings += 1;
                if theirs == address {
                    let theirs = lines[other].effects;
                    accesses[usize::from(other > place)] |= theirs.access as usize
                        | usize::from(theirs.memory_bytes != effects.memory_bytes) << 3;
                }
            }
            let (access, is_stack) = (effects.access as usize, usize::from(address.0 == 0));
            bag.add("memory", [access, is_stack, accesses[0], accesses[1]]);
            bag.add(
                "siblings",
                [access, is_stack, scale(siblings, 6), usize::from(accesses != [0; 2])],
            );
            if effects.access == Access::Write {
                bag.add("stores", [trace.made_by(place).origin.into(), is_stack]);
            }
        }
    }

    fn describe_call(&self, place: usize, bag: &mut Bag) {
        let arguments = self.trace.arguments[place];
        let others = (0..self.lines.len())
            .filter(|&it| it != place && self.lines[it].class() == Class::Call);
        let alike = others.filter(|&it| self.trace.arguments[it] == arguments).count();
        bag.add("arguments", [arguments.into()]);
        bag.add("gaps", [self.gaps(place), alike.min(2)]);
        bag.add(
            "aligned",
            [self.flow.depths[place].map_or(2, |depth| usize::from(depth % 16 == 8))],
        );
    }

    fn describe_jump(&self, place: usize, bag: &mut Bag) {
        let (flow, mnemonic) = (&self.flow, self.lines[place].shape().mnemonic() as usize);
        let setter =
            self.lines[..place].iter().rposition(|line| line.effects.writes >> FLAGS & 1 == 1);
        let tested = setter.and_then(|setter| self.lines[setter].register(Field::First));
        let Some(target) = flow.targets[place].map(usize::from) else { return };
        let is_jump = usize::from(self.lines[place].class() == Class::Jump);
        bag.add(
            "condition",
            [mnemonic, self.class_at(setter.map(|it| it as u16)), usize::from(target < place)],
        );
        bag.add(
            "lands",
            [is_jump, self.lines[target].class() as usize, flow.incoming[target].min(2).into()],
        );
        bag.add(
            "joins",
            [
                is_jump,
                self.class_at((target as u16).checked_sub(1)),
                flow.incoming[target].min(2).into(),
            ],
        );
        bag.add("skips", [is_jump, scale(target.abs_diff(place), 10), usize::from(target < place)]);
        bag.add(
            "lacks",
            [is_jump, (flow.live[target] & !flow.defined[place]).count_ones().min(2) as usize],
        );
        if let Some(tested) = tested {
            let [here, there] =
                [place + 1, target].map(|line| (flow.live[line] >> tested & 1) as usize);
            bag.add("tested", [mnemonic, here, there]);
        }
    }
}
