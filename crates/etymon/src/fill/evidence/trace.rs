//! Follows each value through registers and memory, and notes where it came from and all that is done
//! with it. Each line is visited once, with what the first path to reach it brings.

use std::collections::VecDeque;

use etymon_binary::asm::registers::{ARGUMENTS, PASSED, PRESERVED, RAX, RETURNED, VECTORS};
use etymon_binary::asm::{Access, Class, Field};
use rustc_hash::FxHashMap;

use super::flow::Flow;
use crate::fill::line::{Line, hash, members};

/// The general and the vector registers are followed.
pub const FOLLOWED: usize = VECTORS.end as usize;
pub const ALL: u64 = (1 << FOLLOWED) - 1;
/// The origins that are no class of line.
pub const ARGUMENT: u8 = Class::COUNT as u8;
pub const OBSCURE: u8 = ARGUMENT + 1;
/// How many lines are followed from a hole's end.
const AHEAD: usize = 64;

/// What is done with a value and with its copies.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    /// A set of the five constants below.
    pub kinds: u8,
    /// A bit for each place among a call's arguments.
    pub passed: u8,
    /// Hashed to bits: the fields, constants and callees that it meets, and the families that read it.
    particular: u64,
    general: u32,
}

impl Uses {
    pub const POINTER: u8 = 1;
    const INDEX: u8 = 2;
    pub const NARROW: u8 = 4;
    pub const WIDE: u8 = 8;
    pub const COMPARED: u8 = 16;

    pub fn with(self, other: Self) -> Self {
        Self {
            kinds: self.kinds | other.kinds,
            passed: self.passed | other.passed,
            particular: self.particular | other.particular,
            general: self.general | other.general,
        }
    }

    /// From 0 to 11.
    pub fn likeness(self, other: Self) -> usize {
        let particular = (self.particular & other.particular).count_ones().min(3);
        (3 * particular + (self.general & other.general).count_ones().min(2)) as usize
    }

    fn of(line: &Line, register: usize) -> Self {
        let names = |field| line.register(field) == Some(register as u8);
        let bit = |key: u32| 1u64 << (hash(key) >> 8 & 63);
        let (class, offset) = (line.class(), line.tokens.value(Field::Displacement).unwrap_or(0));
        let general = hash((line.family, names(Field::First))) >> 8 & 31;
        if names(Field::Base) && line.effects.access != Access::Point {
            let particular = bit((offset as u32) << 8 | u32::from(line.effects.memory_bytes));
            return Self { kinds: Self::POINTER, particular, ..Self::default() };
        }
        let width = match line.effects.widths[usize::from(!names(Field::First))] {
            _ if names(Field::Index) => Self::INDEX,
            0..3 => Self::NARROW,
            _ => Self::WIDE,
        };
        let compared = matches!(class, Class::Compare | Class::Test);
        let number = line.tokens.value(Field::Immediate).or((offset != 0).then_some(offset));
        Self {
            kinds: width | (u8::from(compared) * Self::COMPARED),
            passed: 0,
            particular: number.map_or(0, |number| bit(hash((class as u8, number)))),
            general: u32::from(class != Class::Move) << general,
        }
    }
}

/// What one write of a register holds.
#[derive(Clone, Copy, Default)]
pub struct Value {
    /// The value that it is a copy of, or 0, and the first of all its copies.
    parent: u16,
    pub kin: u16,
    pub writer: Option<u16>,
    pub reader: Option<u16>,
    /// The class of the line that computed it, before any copying, and that line's identity.
    pub origin: u8,
    pub source: u32,
    pub width: u8,
    /// How many calls had been made when it was written.
    pub calls: u8,
    pub reads: u8,
    pub is_read_after_a_call: bool,
    pub uses: Uses,
}

impl Value {
    pub fn computed_by(line: &Line, calls: u8) -> Self {
        let width = if line.class() == Class::Call { 4 } else { line.effects.widths[0] };
        Self { origin: line.class() as u8, source: line.identity, width, calls, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub struct State {
    /// Value 0 is what a call leaves of a register.
    pub held: [u16; FOLLOWED],
    pub calls: u8,
}

pub struct Trace {
    pub values: Vec<Value>,
    /// For each line: the state before it, the value that it makes or stores, and a bit for each
    /// argument that was set for it alone.
    pub states: Vec<State>,
    pub made: Vec<u16>,
    pub arguments: Vec<u8>,
    visited: Vec<bool>,
    /// The value at each address, and that of each constant.
    known: FxHashMap<u32, u16>,
}

impl Trace {
    const ENTRY: State = {
        let (mut held, mut register) = ([0; FOLLOWED], 0);
        while register < FOLLOWED {
            held[register] = register as u16 + 1;
            register += 1;
        }
        State { held, calls: 0 }
    };

    fn empty(lines: usize, arguments: u64) -> Self {
        let first = |kin: u16| {
            let origin = if arguments << 1 >> kin & 1 == 1 { ARGUMENT } else { OBSCURE };
            Value { kin, origin, source: kin.into(), width: 4, ..Value::default() }
        };
        let mut values = Vec::with_capacity(2 * FOLLOWED + lines);
        values.extend((0..=FOLLOWED as u16).map(first));
        Self {
            values,
            states: vec![Self::ENTRY; lines],
            made: vec![0; lines],
            arguments: vec![0; lines],
            visited: vec![false; lines],
            known: FxHashMap::default(),
        }
    }

    /// Values are taken to outlast the hole, but what is done with them after it is not held
    /// against them, since the hole may have replaced them.
    pub fn new(lines: &[Line], flow: &Flow, hole: usize) -> Self {
        let mut trace = Self::empty(lines.len(), if lines[0].start == 0 { PASSED } else { 0 });
        trace.walk(lines, flow, hole, (0, Self::ENTRY), usize::MAX);
        // What nothing reaches is reached from a table of jumps, or else from the hole.
        let table = lines.iter().position(|line| line.class() == Class::IndirectJump);
        let source =
            table.into_iter().chain([hole]).find(|&it| trace.visited.get(it) == Some(&true));
        let state = trace.states[source.unwrap_or(0)];
        for (place, line) in lines.iter().enumerate() {
            if !trace.visited[place] && line.class() != Class::NoOp {
                trace.walk(lines, flow, hole, (place, state), usize::MAX);
            }
        }
        trace.gathered()
    }

    /// What becomes of each register from the hole's end on.
    pub fn ahead(lines: &[Line], flow: &Flow, hole: usize) -> [Value; FOLLOWED] {
        let mut trace = Self::empty(lines.len(), 0);
        trace.visited[hole] = true;
        trace.walk(lines, flow, hole, (hole + 1, Self::ENTRY), AHEAD);
        let trace = trace.gathered();
        std::array::from_fn(|register| trace.values[register + 1])
    }

    /// What a register holds before a line runs.
    pub fn at(&self, line: usize, register: usize) -> &Value {
        &self.values[self.states[line].held.get(register).map_or(0, |&value| value.into())]
    }

    pub fn made_by(&self, line: usize) -> &Value {
        &self.values[usize::from(self.made[line])]
    }

    /// All that is done with any copy of `value`.
    pub fn all_uses(&self, value: &Value) -> Uses {
        self.values[usize::from(value.kin)].uses
    }

    fn gathered(mut self) -> Self {
        for value in (1..self.values.len()).rev() {
            let Value { parent, uses, .. } = self.values[value];
            let parent = &mut self.values[usize::from(parent)];
            parent.uses = parent.uses.with(uses);
        }
        self.values[0] = Value { origin: OBSCURE, width: 4, ..Value::default() };
        self
    }

    fn walk(
        &mut self,
        lines: &[Line],
        flow: &Flow,
        hole: usize,
        from: (usize, State),
        mut most: usize,
    ) {
        let mut waiting = VecDeque::from([from]);
        while let Some((mut place, mut state)) = waiting.pop_back() {
            while most > 0 && self.visited.get(place) == Some(&false) {
                (self.visited[place], self.states[place], most) = (true, state, most - 1);
                let line = &lines[place];
                if place == hole {
                    for held in state.held.iter_mut().filter(|held| **held > 0) {
                        *held = self.add(Value { parent: 0, ..self.values[usize::from(*held)] });
                    }
                } else {
                    self.run(line, place, &mut state, flow.targets[place].is_none());
                }
                waiting.extend(flow.targets[place].map(|target| (target.into(), state)));
                // A call may never return, so a jump to the line after it knows better.
                let may_end = place == hole || line.class() == Class::Call;
                place += 1;
                if may_end && flow.incoming.get(place).is_some_and(|&jumps| jumps > 0) {
                    waiting.push_front((place, state));
                    break;
                }
                if !line.class().falls_through() {
                    break;
                }
            }
        }
    }

    fn add(&mut self, value: Value) -> u16 {
        let number = self.values.len() as u16;
        self.values.push(Value { kin: if value.kin == 0 { number } else { value.kin }, ..value });
        number
    }

    fn read(&mut self, value: u16, uses: Uses, place: usize, calls: u8) {
        let value = &mut self.values[usize::from(value)];
        (value.reads, value.uses) = (value.reads.saturating_add(1), value.uses.with(uses));
        value.is_read_after_a_call |= calls != value.calls;
        value.reader.get_or_insert(place as u16);
    }

    fn call(&mut self, line: &Line, place: usize, state: &mut State) {
        let held = ARGUMENTS.map(|register| state.held[usize::from(register)]);
        let is_unread = |value: &Value| value.writer.is_some() && value.reads == 0;
        for (argument, &value) in held.iter().enumerate() {
            let value = &self.values[usize::from(value)];
            self.arguments[place] |=
                u8::from(is_unread(value) && value.origin != OBSCURE) << argument;
        }
        for (argument, &number) in held.iter().enumerate() {
            let particular = 1 << (hash((line.identity, argument)) >> 8 & 63);
            let uses = Uses { passed: 1 << argument, particular, ..Uses::default() };
            let value = &mut self.values[usize::from(number)];
            if argument == 0 || self.arguments[place] >> argument != 0 {
                self.read(number, uses, place, state.calls);
            } else if value.writer.is_none() {
                value.uses.particular |= particular;
            }
        }
        state.calls = state.calls.wrapping_add(1);
        members(ALL & !PRESERVED).for_each(|register| state.held[register] = 0);
        for register in members(RETURNED) {
            let value =
                Value { writer: Some(place as u16), ..Value::computed_by(line, state.calls) };
            let origin = if register == 2 { OBSCURE } else { value.origin };
            state.held[register] = self.add(Value { origin, ..value });
        }
        self.made[place] = state.held[usize::from(RAX)];
    }

    fn run(&mut self, line: &Line, place: usize, state: &mut State, may_leave: bool) {
        let (class, before) = (line.class(), *state);
        let held = |field| Some(*before.held.get(usize::from(line.register(field)?))?);
        let saves = class == Class::Push
            && held(Field::First).is_some_and(|it| usize::from(it) <= FOLLOWED);
        for register in members(line.effects.reads & ALL).filter(|_| !saves) {
            self.read(before.held[register], Uses::of(line, register), place, before.calls);
        }
        if class == Class::Call || class == Class::Jump && may_leave {
            return self.call(line, place, state);
        }
        let kin = |field| held(field).map_or(0, |value| self.values[usize::from(value)].kin);
        let address =
            hash((kin(Field::Base), kin(Field::Index), line.tokens.get(Field::Displacement)));
        let key = match class {
            Class::Load | Class::Store => Some(address),
            Class::Sum | Class::Address => Some(!address),
            Class::Constant | Class::Zero => Some(hash(line.tokens.get(Field::Immediate)) ^ 1),
            _ => None,
        };
        if let (Class::Store, Some(key), Some(stored)) = (class, key, held(Field::First)) {
            self.known.insert(key, stored);
            self.made[place] = stored;
        }
        for register in members(line.effects.writes & ALL) {
            let computed =
                Value { writer: Some(place as u16), ..Value::computed_by(line, before.calls) };
            let copied = match class {
                Class::Move => held(Field::Second),
                _ => key.and_then(|key| self.known.get(&key).copied()),
            };
            let value = copied.filter(|&parent| parent > 0).map_or(computed, |parent| {
                let Value { kin, origin, source, .. } = self.values[usize::from(parent)];
                Value { parent, kin, origin, source, ..computed }
            });
            let number = self.add(value);
            (state.held[register], self.made[place]) = (number, number);
            if let (Some(key), None) = (key, copied) {
                self.known.insert(key, number);
            }
        }
    }
}
