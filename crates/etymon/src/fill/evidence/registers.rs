//! What became of each register before the hole, and what is done with it afterwards. A value that
//! nothing reads was read in the hole, and one that nothing wrote was written there.

use etymon_binary::asm::registers::{self, ARGUMENTS, FLAGS, PASSED, RBP, RETURNED, RSP};
use etymon_binary::asm::{Access, Class, Field};
use rustc_hash::FxHashMap;

use super::echoes::FREE_MARK;
use super::flow::{Flow, defined_after};
use super::{Menu, Partial, Scene, Step};
use crate::fill::line::{Line, members, scale};
use crate::fill::models::Vocabulary;

const REGISTERS: usize = FLAGS as usize + 1;
/// How many lines are followed from the hole, each way.
const PATH: u8 = 48;

/// A line's use of a register.
#[derive(Clone, Copy)]
pub struct Event {
    pub distance: u8,
    pub class: Class,
    pub width: u8,
    /// The field that names the register, or 0.
    pub role: u8,
}

/// The last field of `line` that names `register`, or 0.
pub fn role(line: &Line, register: usize) -> usize {
    let names = |field: &Field| line.register(*field) == Some(register as u8);
    Field::REGISTERS.into_iter().rev().find(names).map_or(0, |field| field as usize)
}

fn record(events: &mut [Option<Event>; REGISTERS], set: u64, line: &Line, distance: u8) {
    for register in members(set) {
        let role = if line.class() == Class::Call { 0 } else { role(line, register) as u8 };
        let width =
            if role >= Field::Base as u8 { 3 } else { line.effects.widths[usize::from(role > 1)] };
        events[register] = Some(Event { distance, class: line.class(), width, role });
    }
}

/// Along one path that leads to a step.
pub struct Past {
    pub writes: [Option<Event>; REGISTERS],
    /// The last read since that write.
    pub reads: [Option<Event>; REGISTERS],
    /// Written, and read neither on this path nor on one that leaves it.
    pub fresh: u64,
    pub defined: u64,
    pub depth: Option<i32>,
    from_entry: bool,
}

impl Past {
    pub const STATES: usize = 8;

    pub fn new(scene: &Scene, draft: &[Line]) -> Self {
        let (flow, hole) = (&scene.flow, scene.hole);
        let (defined, depth) = (flow.defined[hole], flow.depths[hole]);
        let mut past = Self {
            writes: [None; _],
            reads: [None; _],
            fresh: 0,
            defined,
            depth,
            from_entry: false,
        };
        // After a jump in the draft, the path comes from whatever leads to the next line.
        let ended = draft.iter().rposition(|line| !line.class().falls_through());
        let entry = ended.map(|last| scene.entries.iter().find(|entry| entry.0 == draft[last].end));
        if let Some(entry) = entry {
            (past.defined, past.depth) = entry
                .map_or((u64::MAX, None), |&(_, jump)| (flow.defined[jump], flow.depths[jump]));
        }
        let draft = &draft[ended.map_or(0, |last| last + 1)..];
        for line in draft {
            past.defined = defined_after(past.defined, &line.effects);
            past.depth = past.depth.zip(line.effects.pushes).and_then(|(a, b)| a.checked_add(b));
        }

        let live_at =
            |offset: u32| flow.live[scene.lines.partition_point(|line| line.end <= offset)];
        let drafted = draft.iter().rev().map(|line| (line, line.target().map_or(0, live_at)));
        let first = entry
            .map_or_else(|| predecessor(scene, hole), |entry| entry.map(|&(_, jump)| (jump, true)));
        let path = std::iter::successors(first, |&(line, _)| predecessor(scene, line));
        let path = path.take_while(|&(line, _)| line != hole).map(|(line, jumped)| {
            let aside = if jumped { Some(line + 1) } else { flow.targets[line].map(usize::from) };
            let aside = aside.filter(|_| scene.lines[line].class() == Class::Branch);
            (&scene.lines[line], aside.map_or(0, |aside| flow.live[aside]))
        });
        let (mut written, mut read, mut read_aside) = (0, 0, 0);
        past.from_entry = scene.bytes().start == 0 && ended.is_none();
        for ((line, live_aside), distance) in drafted.chain(path).zip(1..=PATH) {
            read_aside |= live_aside & !written;
            let writes = line.effects.writes & !written;
            record(&mut past.writes, writes, line, distance);
            let results = if line.class() == Class::Call { 1 << registers::RAX } else { u64::MAX };
            past.fresh |= writes & results & !read & !read_aside;
            written |= writes;
            record(&mut past.reads, line.effects.reads & !written & !read, line, distance);
            read |= line.effects.reads & !written;
            past.from_entry |= line.start == 0;
        }
        past
    }

    pub fn state(&self, register: usize) -> usize {
        match (self.writes[register], self.reads[register]) {
            _ if self.defined >> register & 1 == 0 => 0,
            (Some(write), None) if write.class == Class::Call => 1,
            (Some(_), None) => 2 + usize::from(self.fresh >> register & 1 == 0),
            (Some(_), Some(_)) => 4,
            (None, Some(_)) => 5,
            (None, None) => 6 + usize::from(self.from_entry),
        }
    }
}

/// A line that runs just before `line`, and whether it jumps there.
fn predecessor(scene: &Scene, line: usize) -> Option<(usize, bool)> {
    let above = scene.lines[..line].iter().rposition(|line| line.class() != Class::NoOp)?;
    if scene.lines[above].class().falls_through() {
        return Some((above, false));
    }
    let start = Some(scene.lines[line].start);
    let jump = scene
        .flow
        .targets
        .iter()
        .zip(&scene.lines)
        .position(|(target, jump)| *target == Some(line as u16) && jump.target() == start);
    Some((jump?, true))
}

/// Along the path from the hole's end that takes no branch.
pub struct Future {
    /// The first use of each register.
    pub uses: [Option<Event>; REGISTERS],
    /// Those whose first use is a read.
    pub read: u64,
    pub live: u64,
    /// Those that reach a call or a jump out of the function, and those that reach a return.
    passed: u64,
    returned: u64,
    /// Those that are written for the first call, and how far away that is.
    pub prepared: u64,
    pub call: Option<u8>,
    /// Its line.
    pub callee: Option<usize>,
}

impl Future {
    pub const STATES: usize = 6;

    pub fn new(lines: &[Line], flow: &Flow, hole: usize) -> Self {
        let live = flow.live[hole + 1];
        let mut future = Self {
            uses: [None; _],
            read: 0,
            live,
            passed: 0,
            returned: 0,
            prepared: 0,
            call: None,
            callee: None,
        };
        let (mut place, mut used, mut written) = (hole + 1, 0, 0);
        for distance in 1..=PATH {
            let Some(line) = lines.get(place).filter(|_| place != hole) else { break };
            let (reads, writes, class) = (line.effects.reads, line.effects.writes, line.class());
            future.read |= reads & !used;
            record(&mut future.uses, (reads | writes) & !used, line, distance);
            let goes_out = !class.falls_through() && flow.targets[place].is_none();
            if future.call.is_none() && (class == Class::Call || goes_out && class != Class::Return)
            {
                (future.passed, future.call) = (PASSED & !written, Some(distance));
                future.callee = Some(place);
            } else if future.call.is_none() {
                future.prepared = future.prepared & !reads | writes;
            }
            if class == Class::Return {
                future.returned = RETURNED & !written;
            }
            (used, written) = (used | reads | writes, written | writes);
            place = match flow.targets[place] {
                _ if goes_out => break,
                Some(target) if class == Class::Jump => target.into(),
                _ => place + 1,
            };
        }
        future
    }

    pub fn state(&self, register: usize) -> usize {
        let within = |set: u64| set >> register & 1 == 1;
        match self.uses[register] {
            Some(first) if within(self.read) && first.distance <= 3 => 0,
            _ if within(self.live) => 1,
            _ if within(self.passed) => 2,
            _ if within(self.returned) => 3,
            Some(_) => 4,
            None => 5,
        }
    }
}

/// Of the function as a whole.
#[derive(Default)]
pub struct Habits {
    pub pushed: u64,
    pub popped: u64,
    /// Other than to save and restore them, or by a call.
    pub written: u64,
    pub read: u64,
    /// How many slots of the stack are read but never written, and the reverse.
    pub lopsided_slots: [usize; 2],
}

impl Habits {
    pub fn new(lines: &[Line]) -> Self {
        let mut habits = Self::default();
        let mut slots = FxHashMap::<i64, u8>::default();
        for line in lines {
            habits.add(line);
            if let Some(RSP | RBP) = line.register(Field::Base) {
                *slots.entry(line.tokens.get(Field::Displacement)).or_default() |=
                    line.effects.access as u8;
            }
        }
        let only = |access: Access| slots.values().filter(|&&seen| seen == access as u8).count();
        Self { lopsided_slots: [Access::Read, Access::Write].map(only), ..habits }
    }

    fn add(&mut self, Line { effects, .. }: &Line) {
        match effects.class {
            Class::Push => self.pushed |= effects.reads,
            Class::Pop => self.popped |= effects.writes,
            Class::Call => self.read |= effects.reads,
            _ => {
                (self.written, self.read) =
                    (self.written | effects.writes, self.read | effects.reads)
            }
        }
    }

    pub fn with(&self, draft: &[Line]) -> Self {
        let mut habits = Self { ..*self };
        draft.iter().for_each(|line| habits.add(line));
        habits
    }
}

pub fn mark(step: &Step, vocabulary: &Vocabulary, partial: &Partial, menu: &mut Menu) {
    let (past, future, shape) = (&step.past, &step.scene.future, partial.tokens.shape);
    let habits = step.scene.habits.with(&step.draft);
    let known = || {
        Field::REGISTERS.into_iter().filter_map(|field| Some((field, partial.value(field)? as u8)))
    };
    let is_extended =
        |number: u8| number.checked_sub(registers::VECTORS.start).unwrap_or(number) & 8 != 0;
    let prefixed = known().any(|(_, number)| is_extended(number));
    let spare = vocabulary.spare_bytes(shape).min(2);
    let neighbours = [step.before(1), step.before(2), step.scene.beside(1), step.scene.beside(2)];
    let set = ARGUMENTS.map(|argument| (past.fresh | future.prepared) >> argument & 1 == 1);
    for number in shape.range_of(menu.field) {
        let register = usize::from(registers::whole(number));
        let bit = |set: u64| (set >> register & 1) as usize;
        let (write, read, next) =
            (past.writes[register], past.reads[register], future.uses[register]);
        let distance = |event: Option<Event>| event.map(|event| scale(event.distance.into(), 12));
        let roles =
            neighbours.map(|line| line.map(|line| role(line, register)).filter(|&role| role > 0));
        let argument = ARGUMENTS
            .iter()
            .position(|&it| usize::from(it) == register)
            .filter(|_| future.call.is_some());
        let twin = known().find(|&(_, other)| {
            step.held.by(registers::whole(other)) == step.held.by(register as u8)
        });
        let fresher = |other: &usize| {
            *other != usize::from(FLAGS) && distance(past.writes[*other]) < distance(write)
        };
        let levels = [
            Some(past.state(register)),
            Some(
                future.state(register) * 3
                    + bit(future.passed)
                    + 2 * bit(future.returned & !future.passed),
            ),
            distance(write),
            write.map(|write| write.class as usize),
            write.map(|write| {
                usize::from(write.width) * 5 + next.map_or(4, |next| next.width.into())
            }),
            distance(read),
            read.map(|read| read.class as usize),
            distance(next).map(|distance| 2 * distance + bit(future.read)),
            next.map(|next| next.class as usize),
            next.map(|next| usize::from(next.role) * 5 + usize::from(next.width)),
            roles[0],
            roles[1],
            roles[2],
            roles[3],
            twin.map(|(field, other)| 2 * field as usize + usize::from(other == number)),
            Some(
                bit(habits.pushed)
                    + 2 * bit(habits.popped)
                    + 4 * bit(habits.written)
                    + 8 * bit(habits.read),
            ),
            argument.map(|at| {
                let (later, earlier) = (set[at + 1..].contains(&true), at == 0 || set[at - 1]);
                usize::from(later)
                    + 2 * usize::from(earlier)
                    + 4 * usize::from(set[at])
                    + 8 * bit(future.passed)
            }),
            (bit(past.fresh) == 1).then(|| members(past.fresh).filter(fresher).count().min(6)),
            Some(
                8 * spare
                    + 4 * usize::from(prefixed)
                    + 2 * usize::from(is_extended(number))
                    + usize::from(number & 7 == 4),
            ),
            read.map(|read| usize::from(read.role) * 5 + usize::from(read.width)),
        ];
        menu.describe(number.into(), FREE_MARK, &levels);
    }
}
