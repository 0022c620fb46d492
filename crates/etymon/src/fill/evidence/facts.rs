//! The evidence that is about a step or a choice as a whole, as numbered facts.

use etymon_binary::asm::registers::{self, ARGUMENTS, FLAGS, PRESERVED, RBP, RSP, VECTORS};
use etymon_binary::asm::{Access, Class, Field};

use super::registers::{Event, Future, Past};
use super::trace::{OBSCURE, Uses, Value};
use super::{Edition, Partial, Step};
use crate::fill::line::{Line, members, scale};

/// In each edition.
pub const FACTS: [usize; 2] = [1568, 1904];
pub const DETAILS: [usize; 2] = [432, 624];
const STATES: usize = Past::STATES * Future::STATES;

/// Gives each question its own run of numbers, one for each answer.
struct Answers<F> {
    first: usize,
    note: F,
}

impl<F: FnMut(u32)> Answers<F> {
    /// A greater answer counts as the last.
    fn one_of(&mut self, answers: usize, answer: impl Into<Option<usize>>) {
        if let Some(answer) = answer.into() {
            (self.note)((self.first + answer.min(answers - 1)) as u32);
        }
        self.first += answers;
    }

    fn origin(&mut self, value: Option<Value>) {
        self.one_of(usize::from(OBSCURE) + 1, value.map(|value| value.origin.into()));
    }

    fn uses(&mut self, uses: Option<Uses>) {
        self.one_of(32, uses.map(|uses| uses.kinds.into()));
    }

    fn event(&mut self, event: Option<Event>) {
        self.one_of(Class::COUNT, event.map(|event| event.class as usize));
        self.one_of(10, event.map(|event| scale(event.distance.into(), 9)));
        self.one_of(30, event.map(|event| usize::from(event.role * 5 + event.width)));
    }
}

impl Step<'_> {
    fn state(&self, register: usize) -> usize {
        self.past.state(register) * Future::STATES + self.scene.future.state(register)
    }

    pub fn facts(&self, edition: Edition, note: impl FnMut(u32)) {
        let (scene, past, future) = (self.scene, &self.past, &self.scene.future);
        let (flow, hole, end) = (&scene.flow, scene.hole, scene.bytes().end);
        let mut facts = Answers { first: 0, note };
        facts.one_of(40, self.left() as usize);
        facts.one_of(16, self.room() as usize);
        facts.one_of(8, self.draft.len());
        facts.one_of(20, scale(self.start as usize, 19));
        facts.one_of(20, scale((scene.function_bytes - end) as usize, 19));
        let entering = scene.entries.iter().filter(|entry| entry.0 == self.start).count();
        let cut_off = self.before(1).is_some_and(|line| !line.class().falls_through());
        facts.one_of(8, 2 * entering.min(3) + usize::from(cut_off));
        let jumps_after = flow.incoming.get(hole + 1).map_or(3, |&jumps| usize::from(jumps.min(2)));
        facts.one_of(12, 3 * jumps_after + (end.trailing_zeros() as usize).clamp(2, 4) - 2);
        facts.one_of(16, self.start as usize % 16);
        let padded =
            (1..4).find(|&by| scene.beside(by as isize).is_none_or(|it| it.class() != Class::NoOp));
        facts.one_of(8, padded.map(|by| 2 * by + usize::from(scene.is_label(hole + by))));
        for line in [self.before(2), self.before(1), scene.beside(1), scene.beside(2)] {
            let bounds = [scene.bytes().start, self.start + 1, end, end + 1, end + 16];
            facts.one_of(
                6,
                line.and_then(Line::target).map(|to| bounds.partition_point(|&it| it <= to)),
            );
        }
        let orphans = |within: &dyn Fn(i64) -> bool| {
            let lines = scene.lines.iter().zip(&flow.orphans);
            lines
                .filter(|&(line, &orphan)| orphan && within(i64::from(line.start) - i64::from(end)))
                .count()
        };
        facts.one_of(4, orphans(&|distance| (-128..0).contains(&distance)));
        facts.one_of(4, orphans(&|distance| (0..128).contains(&distance)));
        facts.one_of(5, orphans(&|distance| !(-128..128).contains(&distance)));

        facts.one_of(21, self.stack_gap().map(|gap| ((gap / 8).clamp(-10, 10) + 10) as usize));
        facts.one_of(
            3,
            past.depth.map(|depth| if depth == 0 { 0 } else { 1 + usize::from(depth % 16 == 8) }),
        );
        let habits = scene.habits.with(&self.draft);
        let count = |set: u64| (set & !(1 << FLAGS)).count_ones() as usize;
        facts.one_of(7, count(habits.pushed & !habits.popped & PRESERVED));
        facts.one_of(7, count(habits.written & !habits.pushed & PRESERVED));
        facts.one_of(7, count(habits.popped & !habits.pushed));
        habits.lopsided_slots.into_iter().for_each(|slots| facts.one_of(4, slots));

        for register in
            (0..VECTORS.start + 2).filter(|it| !registers::HIGH_BYTES.contains(it)).chain([FLAGS])
        {
            facts.one_of(STATES, self.state(register.into()));
        }
        let not_flags = !(1 << FLAGS);
        let (wanted, unread) =
            (future.live & !past.defined & not_flags, past.fresh & !future.live & not_flags);
        let nearest = |set, events: &[Option<Event>]| {
            members(set).filter_map(|it| events[it]).min_by_key(|it| it.distance)
        };
        facts.one_of(4, count(wanted));
        facts.one_of(5, count(unread));
        facts.one_of(4, count(unread & !future.prepared & registers::PASSED));
        facts.one_of(4, count((wanted | unread) >> VECTORS.start));
        facts.event(nearest(wanted, &future.uses));
        facts.event(nearest(unread, &past.writes));
        facts.event(nearest(future.read & !past.fresh & not_flags, &future.uses));
        facts.event(past.writes[usize::from(FLAGS)]);
        facts.event(future.uses[usize::from(FLAGS)]);
        facts.one_of(12, future.call.map(|distance| scale(distance.into(), 11)));

        self.echoes
            .strength
            .into_iter()
            .for_each(|strength| facts.one_of(15, usize::from(strength)));
        facts.one_of(8, self.echo().len());
        assert!(facts.first <= FACTS[0], "{} facts", facts.first);
        if edition == Edition::Second {
            self.facts_of_values(Answers { first: FACTS[0], ..facts });
        }
    }

    fn facts_of_values(&self, mut facts: Answers<impl FnMut(u32)>) {
        let (scene, kinship, lives) = (self.scene, self.kinship(), self.scene.lives());
        let (habits, kept) = (scene.habits.with(&self.draft), scene.flow.kept[scene.hole + 1]);
        let count = |set: u64| set.count_ones() as usize;
        let idle = habits.pushed & !habits.written & PRESERVED;
        let calls = scene.lines.iter().any(|line| line.class() == Class::Call);
        facts.one_of(
            12,
            4 * count(idle).min(2) + 2 * (idle >> RBP & 1) as usize + usize::from(calls),
        );
        facts.one_of(2, usize::from(lives.returns));
        facts.one_of(5, count(kinship.unread & !kept));
        // A value is put in a preserved register so that it outlasts a call.
        let is_stranded = |&register: &usize| {
            let value = &kinship.values[register];
            value.writer.is_some()
                && !value.is_read_after_a_call
                && scene.future.live >> register & 1 == 0
        };
        for has_called in [false, true] {
            let stranded = members(PRESERVED).filter(is_stranded);
            facts.one_of(
                4,
                stranded
                    .filter(|&it| (kinship.values[it].calls != kinship.calls) == has_called)
                    .count(),
            );
        }
        for (place, register) in ARGUMENTS.into_iter().enumerate() {
            let is_set = (self.past.fresh | scene.future.prepared) >> register & 1 == 1;
            facts.one_of(
                4,
                lives.signature.map(|set| usize::from(set >> place & 1) + 2 * usize::from(is_set)),
            );
        }
        let tested = self.tested();
        facts.origin(tested.map(|it| kinship.values[it]));
        facts.uses(tested.map(|it| lives.ahead[it].uses));
        facts.uses(tested.map(|it| lives.trace.all_uses(&kinship.values[it])));
        facts.origin(kinship.latest.map(|it| kinship.values[it]));
        facts.uses(kinship.latest.map(|it| lives.trace.all_uses(&kinship.values[it])));
        facts.uses(self.first_wanted().map(|it| lives.ahead[it].uses));

        // The nearest slot of the stack that is only read, and the nearest that is only written.
        let slot = |line: &Line| {
            matches!(line.register(Field::Base), Some(RSP))
                .then(|| line.tokens.get(Field::Displacement))
        };
        let (before, after) = (&scene.lines[..scene.hole], &scene.lines[scene.hole + 1..]);
        let sides: [&mut dyn Iterator<Item = &Line>; 2] =
            [&mut after.iter(), &mut before.iter().rev()];
        for (side, access) in sides.into_iter().zip([Access::Read, Access::Write]) {
            let is_lopsided = |line: &&Line| {
                let mut all = scene.lines.iter().chain(&self.draft);
                slot(line).is_some()
                    && all.all(|it| slot(it) != slot(line) || it.effects.access == access)
            };
            let line = side.take(24).filter(|line| line.effects.access == access).find(is_lopsided);
            let form = |line: &Line| {
                let size = line.effects.memory_bytes.clamp(1, 16).ilog2() as usize;
                3 * size + line.shape().bytes_of(Field::Displacement).min(2)
            };
            facts.one_of(15, line.map(form));
        }
        assert!(facts.first <= FACTS[1], "{} facts", facts.first);
    }

    pub fn details(
        &self,
        edition: Edition,
        partial: &Partial,
        field: Field,
        note: impl FnMut(u32),
    ) {
        let mut details = Answers { first: 0, note };
        let length = partial.value(Field::Shape).map(|_| partial.tokens.shape.length());
        let left = length.map(|length| self.left().saturating_sub(length) as usize);
        let stage = if partial.looks_ahead(field) { 2 } else { usize::from(left == Some(0)) };
        details.one_of(3 * Field::ALL.len(), 3 * field as usize + stage);
        details.one_of(16, left);
        for known in [Field::First, Field::Second, Field::Base, Field::Index] {
            let register =
                partial.value(known).map(|number| usize::from(registers::whole(number as u8)));
            details.one_of(STATES, register.map(|register| self.state(register)));
            let write = register.and_then(|register| self.past.writes[register]);
            details.one_of(Class::COUNT, write.map(|write| write.class as usize));
            details.one_of(5, write.map(|write| usize::from(write.width)));
            let next = register.and_then(|register| self.scene.future.uses[register]);
            details.one_of(5, next.map(|next| usize::from(next.width)));
        }
        let target = partial.value(Field::Target);
        let line = target
            .map(|target| self.scene.lines.partition_point(|line| i64::from(line.end) <= target));
        details.one_of(
            2,
            line.and_then(|line| self.scene.flow.orphans.get(line)).map(|&it| usize::from(it)),
        );
        details.one_of(
            Class::COUNT,
            line.and_then(|line| self.scene.lines.get(line)).map(|it| it.class() as usize),
        );
        let first = partial.value(Field::First);
        details
            .one_of(2, first.zip(partial.value(Field::Second)).map(|(a, b)| usize::from(a == b)));
        details.one_of(2, first.zip(partial.value(Field::Base)).map(|(a, b)| usize::from(a == b)));
        assert!(details.first <= DETAILS[0], "{} details", details.first);
        if edition == Edition::Second {
            details.first = DETAILS[0];
            let lives = self.scene.lives();
            for register in [first, partial.value(Field::Base)] {
                let value = register.map(|register| self.kinship().value(register as u8));
                details.origin(value);
                details.uses(value.map(|value| lives.trace.all_uses(&value)));
                details.uses(register.and_then(|it| Some(lives.ahead.get(it as usize)?.uses)));
            }
            assert!(details.first <= DETAILS[1], "{} details", details.first);
        }
    }
}
