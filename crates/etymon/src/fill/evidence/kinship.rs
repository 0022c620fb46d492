//! The evidence that a `Trace` gives: what kind of value each register holds, what kind the code
//! after the hole wants, and which other lines make or use values of those kinds.

use etymon_binary::asm::registers::{ARGUMENTS, FLAGS, PRESERVED, RAX, RSP};
use etymon_binary::asm::{Class, Field};

use super::menu::{LATER_MARK, raise};
use super::trace::{ALL, ARGUMENT, FOLLOWED, Trace, Uses, Value};
use super::{Menu, Partial, Scene, Step};
use crate::fill::line::{Line, members, scale};
use crate::fill::models::Vocabulary;

/// How many lines on each side keep a line company.
const COMPANY: usize = 4;
/// How many of the values that nothing reads are looked for elsewhere.
const UNREAD: usize = 3;

enum Mark {
    Feeds = LATER_MARK as isize,
    Fed,
    Company,
    Fit,
    SameKin,
    Altogether,
}

/// The marks that others may use begin here.
pub const FREE_MARK: usize = Mark::Altogether as usize + 1;

/// What speaks for another line as a pattern for this step.
#[derive(Clone, Copy, Default)]
struct Affinity {
    /// How like its result is used to how the wanted values are.
    feeds: u8,
    /// How like an operand was made to how an unread value was, and the register of each.
    fed: u8,
    registers: [u8; 2],
    /// How many of our neighbours are near it, in any order. Odd if it is none of them itself.
    company: u8,
}

impl Affinity {
    fn total(self) -> usize {
        usize::from(self.feeds + 2 * self.fed + self.company / 2)
    }
}

pub struct Kinship {
    /// What each register holds at the step.
    pub values: [Value; FOLLOWED],
    pub calls: u8,
    /// The registers that the code after the hole must be given, and those that it may be.
    pub wanted: u64,
    pub needy: u64,
    /// Those that hold what nothing else reads, and the latest of them.
    pub unread: u64,
    pub latest: Option<usize>,
    affinities: Vec<Affinity>,
    /// The line with the most affinity.
    pub best: Option<usize>,
}

impl Kinship {
    pub fn new(step: &Step) -> Self {
        let (scene, past) = (step.scene, &step.past);
        let (trace, hole, lines) = (&scene.lives().trace, scene.hole, &scene.lines);
        let mut values: [Value; FOLLOWED] =
            std::array::from_fn(|register| *trace.at(hole, register));
        let mut calls = trace.states[hole].calls;
        for line in &step.draft {
            for register in members(line.effects.reads & ALL) {
                let value = &mut values[register];
                value.reads = value.reads.saturating_add(1);
                value.is_read_after_a_call |= value.calls != calls;
            }
            calls = calls.wrapping_add((line.class() == Class::Call).into());
            let mut made = Value::computed_by(line, calls);
            if let (Class::Move, Some(second)) = (line.class(), line.register(Field::Second)) {
                let copied = values[usize::from(second)];
                (made.kin, made.origin, made.source) = (copied.kin, copied.origin, copied.source);
            }
            members(line.effects.writes & ALL).for_each(|register| values[register] = made);
        }

        let (live, kept) = (scene.future.live & ALL, scene.flow.kept[hole + 1] & ALL);
        let (wanted, unread) = (live & !past.defined, past.fresh & ALL & !live);
        let needy = wanted | kept & !past.fresh & !PRESERVED;
        let mut recent = Vec::from_iter(members(unread));
        recent.sort_by_key(|&it| (kept >> it & 1, past.writes[it].map(|write| write.distance)));
        recent.truncate(UNREAD);
        let uses =
            members(needy).map(|it| scene.lives().ahead[it].uses).fold(Uses::default(), Uses::with);

        let behind = (1..=COMPANY).filter_map(|distance| step.before(distance));
        let ours = Vec::from_iter(
            behind.chain(lines[hole + 1..].iter().take(COMPANY)).map(|it| it.identity),
        );
        let shared = Vec::from_iter(lines.iter().enumerate().map(|(place, line)| {
            let is_shared = place.abs_diff(hole) > COMPANY && ours.contains(&line.identity);
            u8::from(is_shared) << u8::from(line.class() == Class::Call)
        }));
        let affinity = |(place, line): (usize, &Line)| {
            let near = &shared[place.saturating_sub(COMPANY)..lines.len().min(place + COMPANY + 1)];
            let company = near.iter().sum::<u8>() - shared[place];
            let mut affinity = Affinity {
                feeds: (trace.made_by(place).uses.likeness(uses)
                    * usize::from(line.effects.writes & ALL != 0)) as u8,
                company: 2 * company + u8::from(company > 0 && shared[place] == 0),
                ..Affinity::default()
            };
            for read in members(line.effects.reads & ALL) {
                let theirs = trace.at(place, read);
                for &register in &recent {
                    let ours = &values[register];
                    let fed = u8::from(ours.origin == theirs.origin && ours.width == theirs.width)
                        + 2 * u8::from(ours.source == theirs.source);
                    if fed > affinity.fed {
                        (affinity.fed, affinity.registers) = (fed, [read as u8, register as u8]);
                    }
                }
            }
            affinity
        };
        let affinities = Vec::from_iter(lines.iter().enumerate().map(affinity));
        let rank = |&place: &usize| (affinities[place].total(), usize::MAX - place.abs_diff(hole));
        let best = (0..lines.len()).max_by_key(rank).filter(|&best| affinities[best].total() > 2);
        Self {
            values,
            calls,
            wanted,
            needy,
            unread,
            latest: recent.first().copied(),
            affinities,
            best,
        }
    }

    pub fn value(&self, register: u8) -> Value {
        self.values.get(usize::from(register)).copied().unwrap_or_default()
    }
}

/// How well `line`, just as it is, would mend the flow of values here. From 0 to 9.
fn fit(step: &Step, Line { effects, .. }: &Line) -> usize {
    let (kinship, past, after) =
        (step.kinship(), &step.past, step.scene.flow.kept[step.scene.hole + 1]);
    let writes = if effects.class == Class::Call { 1 << RAX } else { effects.writes };
    let any = |set: u64| usize::from(set != 0);
    let lacking = step.scene.future.live & !past.fresh & 1 << FLAGS;
    let good = any(writes & (kinship.wanted | lacking)) + any(writes & kinship.needy);
    let good = good + 2 * any(effects.reads & kinship.unread);
    let bad = any(effects.reads & !past.defined) + any(writes & past.fresh & !effects.reads & ALL);
    good + 5 - 2 * bad - usize::from(writes != 0 && writes & after == 0)
}

/// Marks what the lines with affinity have for the field.
pub fn mark_patterns(step: &Step, vocabulary: &Vocabulary, partial: &Partial, menu: &mut Menu) {
    let (field, scene, kinship, room) = (menu.field, step.scene, step.kinship(), step.room());
    let (trace, is_register) = (&scene.lives().trace, Field::REGISTERS.contains(&field));
    let family = partial.value(Field::Shape).map(|_| partial.tokens.shape.family());
    let known = partial.known.without(Field::Shape);
    let result =
        partial.value(Field::First).and_then(|first| scene.lives().ahead.get(first as usize));
    for (place, line) in scene.lines.iter().enumerate().filter(|&(place, _)| place != scene.hole) {
        let Some(value) = line.tokens.value(field) else { continue };
        if family.is_some_and(|family| family != line.family) {
            continue;
        }
        let mut affinity = kinship.affinities[place];
        if let Some(result) = result.filter(|_| line.effects.writes & ALL != 0) {
            affinity.feeds = trace.made_by(place).uses.likeness(result.uses) as u8;
        }
        let is_read = |field| {
            let register = Field::REGISTERS.contains(&field).then(|| line.register(field))??;
            ((line.effects.reads | 1 << RSP) >> register & 1 == 1).then_some(register)
        };
        let kin = |field| is_read(field).map(|register| trace.at(place, register.into()).kin);
        let is_same = |field| line.tokens.value(field) == partial.value(field);
        let is_akin = |field| match kin(field) {
            Some(kin) => kin > 0 && kinship.value(partial.tokens.get(field) as u8).kin == kin,
            None => field == Field::First || is_same(field),
        };
        let (agrees, akin) = ({ known }.all(is_same), { known }.all(is_akin));
        let total = affinity.total() + step.echoes.likeness(place) / 2;
        let mut mark = |value: i64, literally: bool| {
            let levels = menu.levels(value);
            let mut raise = |mark: Mark, level: usize| raise(&mut levels[mark as usize], level);
            let doubled =
                |level: u8| 2 * usize::from(level) + usize::from(level > 0 && (agrees || akin));
            raise(Mark::Feeds, doubled(affinity.feeds));
            raise(Mark::Company, usize::from(affinity.company) * usize::from(agrees || akin));
            raise(Mark::SameKin, (total + 1) * usize::from(akin && !(literally && is_register)));
            if literally {
                raise(Mark::Fed, doubled(affinity.fed) * usize::from(!is_register));
            }
            if literally && agrees {
                let fit = fit(step, line);
                raise(Mark::Fit, 1 + 3 * fit + (total / 4).min(2));
                raise(Mark::Altogether, (total + 2 * fit).saturating_sub(6));
            }
        };
        if field != Field::Shape || line.shape().length() <= room {
            mark(value, true);
        }
        if field == Field::Shape && total > 3 {
            let relatives =
                vocabulary.relatives(line.shape()).iter().filter(|it| it.length() <= room);
            relatives.for_each(|relative| mark(relative.0.into(), false));
        }
        if let Some(kin) = kin(field).filter(|&kin| kin > 0) {
            (0..FOLLOWED)
                .filter(|&it| kinship.values[it].kin == kin)
                .for_each(|it| mark(it as i64, false));
        }
        if is_register && affinity.fed > 0 && line.register(field) == Some(affinity.registers[0]) {
            menu.raise(affinity.registers[1].into(), Mark::Fed as usize, affinity.fed.into());
        }
    }
}

/// What a scene's trace says, whatever the step.
pub struct Lives {
    pub trace: Trace,
    pub ahead: [Value; FOLLOWED],
    /// The arguments that other calls of the next callee are given, if it has any.
    pub signature: Option<u8>,
    /// Whether a result is set for some return.
    pub returns: bool,
}

impl Lives {
    pub fn new(Scene { lines, flow, hole, future, .. }: &Scene) -> Self {
        let trace = Trace::new(lines, flow, *hole);
        let others = future.callee.into_iter().flat_map(|call| {
            (0..lines.len())
                .filter(move |&it| it != call && lines[it].identity == lines[call].identity)
        });
        let gives_result = |place: usize| {
            let result = trace.at(place, RAX.into());
            let writer = result.writer.map(|writer| lines[usize::from(writer)].class());
            lines[place].class() == Class::Return
                && result.reads == 0
                && writer.is_some_and(|it| it != Class::Call)
        };
        Self {
            signature: others.map(|call| trace.arguments[call]).reduce(|a, b| a | b),
            returns: (0..lines.len()).any(gives_result),
            ahead: Trace::ahead(lines, flow, *hole),
            trace,
        }
    }
}

pub fn mark_registers(step: &Step, partial: &Partial, menu: &mut Menu) {
    let (scene, kinship, field) = (step.scene, step.kinship(), menu.field);
    let Lives { trace, ahead, signature, returns } = scene.lives();
    let argument = |register: usize| ARGUMENTS.iter().position(|&it| usize::from(it) == register);
    let first = partial.value(Field::First).map(|first| first as usize);
    let (result, place) = (first.and_then(|first| ahead.get(first)), first.and_then(argument));
    let width = match field {
        Field::Base | Field::Index => 3,
        _ => partial.tokens.effects().widths[usize::from(field != Field::First)],
    };
    for register in
        partial.tokens.shape.range_of(field).map(usize::from).filter(|&it| it < FOLLOWED)
    {
        let (value, later) = (&kinship.values[register], &ahead[register]);
        let (uses, bit) = (trace.all_uses(value), |set: u64| (set >> register & 1) as usize);
        let given = (value.origin == ARGUMENT).then(|| argument(usize::from(value.kin) - 1));
        let expected = match (argument(register), signature) {
            (Some(place), Some(set)) => {
                Some(usize::from(set >> place & 1) + 2 * usize::from(set >> place > 1))
            }
            _ => (register == usize::from(RAX)).then_some(4 + usize::from(*returns)),
        };
        let levels = [
            Some(value.origin.into()),
            Some(usize::from(5 * value.width + width)),
            Some(uses.kinds.into()),
            Some(later.uses.kinds.into()),
            result.map(|result| {
                let is_passed_alike = place.is_some_and(|place| uses.passed >> place & 1 == 1);
                2 * uses.with(later.uses).likeness(result.uses) + usize::from(is_passed_alike)
            }),
            Some(
                usize::from(kinship.calls.wrapping_sub(value.calls).min(2))
                    + 3 * usize::from(value.is_read_after_a_call)
                    + 6 * bit(scene.future.live)
                    + 12 * bit(PRESERVED),
            ),
            Some(
                usize::from(value.reads.min(4) + 10 * later.reads.min(2))
                    + 5 * bit(scene.flow.kept[scene.hole + 1]),
            ),
            expected.map(|expected| 2 * expected + bit(step.past.fresh)),
            value.writer.map(|writer| {
                2 * scale(scene.hole.abs_diff(writer.into()), 14) + usize::from(value.reads > 0)
            }),
            given.flatten().map(|given| place.map_or(11 + given, |place| 5 + given - place)),
        ];
        menu.describe(register as i64, FREE_MARK, &levels);
    }
}
