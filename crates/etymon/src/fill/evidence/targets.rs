//! Where a jump in the hole could lead, and what speaks for each place.

use etymon_binary::asm::registers::{FLAGS, PRESERVED, RAX};
use etymon_binary::asm::{Class, Field};

use super::echoes::FREE_MARK;
use super::trace::ALL;
use super::{Menu, Partial, Scene, Step, kinship};
use crate::fill::line::{Line, members, scale};
use crate::fill::models::Vocabulary;

/// Each side of the hole has this many ranks for each of orphans, labels and other lines.
const RANKS: usize = 12;
/// The last stands for any place in the hole.
pub const LANDMARKS: usize = 2 * 3 * RANKS + 1;

/// Names each line by what it is and where, such as "the second orphan after the hole".
pub struct Landmarks(Vec<u8>);

impl Landmarks {
    pub fn new(scene: &Scene) -> Self {
        let mut names = vec![LANDMARKS as u8 - 1; scene.lines.len()];
        let sides: [&mut dyn Iterator<Item = usize>; 2] =
            [&mut (0..scene.hole).rev(), &mut (scene.hole + 1..scene.lines.len())];
        for (side, lines) in sides.into_iter().enumerate() {
            let mut seen = [0; 3];
            for line in lines {
                let kind = if scene.flow.orphans[line] {
                    0
                } else {
                    2 - usize::from(scene.is_label(line))
                };
                names[line] = ((3 * side + kind) * RANKS + seen[kind].min(RANKS - 1)) as u8;
                seen[kind] += 1;
            }
        }
        Self(names)
    }

    pub fn at(&self, scene: &Scene, offset: i64) -> usize {
        let line = scene.lines.partition_point(|line| i64::from(line.end) <= offset);
        self.0.get(line).map_or(LANDMARKS - 1, |&name| name.into())
    }
}

/// For each line, how the run of lines from it ends: in a return, a jump to near the hole, and so on.
fn endings(scene: &Scene) -> Vec<usize> {
    let (mut endings, mut ending) = (vec![0; scene.lines.len()], 0);
    for (place, line) in scene.lines.iter().enumerate().rev() {
        ending = match (line.class(), scene.flow.targets[place].map(usize::from)) {
            _ if place == scene.hole => 1,
            (Class::Jump, Some(target)) if target >= scene.hole => {
                5 + scale(target - scene.hole, 13)
            }
            (Class::Jump, Some(target)) => 19 + scale(scene.hole - target, 11),
            (Class::Return, _) => 2,
            (Class::Trap, _) => 3,
            (Class::Jump | Class::IndirectJump, _) => 4,
            _ => ending,
        };
        endings[place] = ending;
    }
    endings
}

pub fn mark(step: &Step, partial: &Partial, menu: &mut Menu) {
    let (scene, shape) = (step.scene, partial.tokens.shape);
    let (flow, hole, end) = (&scene.flow, scene.hole, step.start + shape.length());
    // A long jump may be one that a short one could only just make.
    let reaches = |offset: u32| match i64::from(offset) - i64::from(end) {
        distance if shape.bytes_of(Field::Target) == 1 => (-128..128).contains(&distance),
        distance => !(-120..112).contains(&distance),
    };
    let (landmarks, endings) = (Landmarks::new(scene), endings(scene));
    let inside =
        step.draft.iter().map(|line| line.start).chain([step.start]).chain(end..scene.bytes().end);
    for offset in inside.filter(|&offset| reaches(offset)) {
        menu.suggest(offset.into(), Vocabulary::landmark(LANDMARKS - 1));
        let is_entry = scene.entries.iter().any(|entry| entry.0 == offset);
        menu.describe(
            offset.into(),
            FREE_MARK,
            &[Some(10 + usize::from(is_entry) + 2 * usize::from(offset < end))],
        );
    }

    let near = |lines: &mut dyn Iterator<Item = &Line>| {
        let mut targets = lines.take(64).filter_map(Line::target);
        [targets.next(), targets.next()]
    };
    let behind = near(&mut (1..).map_while(|distance| step.before(distance)));
    let ahead = near(&mut scene.lines[hole + 1..].iter());
    let just_written =
        (1..=3).filter_map(|by| step.before(by)).fold(0, |set, line| set | line.effects.writes);
    let count = |set: u64, most: usize| ((set & !(1 << FLAGS)).count_ones() as usize).min(most);
    let (past, live_after) = (&step.past, scene.future.live);
    for (place, line) in scene.lines.iter().enumerate() {
        if place == hole || line.class() == Class::NoOp || !reaches(line.start) {
            continue;
        }
        let (live, start) = (flow.live[place], Some(line.start));
        let above =
            place.checked_sub(1).filter(|&above| above != hole).map(|above| &scene.lines[above]);
        let shared = behind
            .iter()
            .chain(&ahead)
            .zip(0..)
            .map(|(&it, bit)| usize::from(it == start) << bit)
            .sum();
        let margin = (i64::from(line.start) - i64::from(end)).unsigned_abs() as usize;
        let levels = [
            Some(usize::from(flow.incoming[place].min(4)) + 5 * usize::from(flow.orphans[place])),
            Some(line.class() as usize),
            above.map(|above| above.class() as usize),
            Some(2 * scale(place.abs_diff(hole), 14) + usize::from(place < hole)),
            flow.depths[place].zip(past.depth).map(|(there, here)| usize::from(there == here)),
            Some(count(live & !past.defined, 3) + 4 * (live >> FLAGS & 1) as usize),
            Some(
                count(live & past.fresh & !live_after, 3)
                    + 4 * count(past.fresh & !live_after & !live, 3),
            ),
            Some(endings[place]),
            Some(
                (line.start.trailing_zeros() as usize).clamp(2, 4) + 5 * usize::from(margin < 130),
            ),
            Some(shared).filter(|&shared| shared > 0),
            Some(count(live & !live_after, 4) + 5 * count(live_after & !live, 4)),
            Some(
                count(live & just_written, 3)
                    + 4 * count(above.map_or(0, |it| it.effects.writes) & live & !past.fresh, 2),
            ),
            scene.lines.get(place + 1).map(|next| next.class() as usize),
            Some(usize::from(place + 1 == scene.lines.len() || scene.is_label(place + 1))),
        ];
        menu.suggest(line.start.into(), Vocabulary::landmark(landmarks.0[place].into()));
        menu.describe(line.start.into(), FREE_MARK, &levels);
    }
}

/// For the targets that `mark` has offered.
pub fn mark_by_values(step: &Step, menu: &mut Menu) {
    let (scene, kinship, past) = (step.scene, step.kinship(), &step.past);
    let (flow, trace, tested) = (&scene.flow, &scene.lives().trace, step.tested());
    let count = |set: u64, most: usize| (set.count_ones() as usize).min(most);
    let (fresh, after) = (past.fresh & ALL, flow.kept[scene.hole + 1]);
    for (place, line) in scene.lines.iter().enumerate() {
        if place == scene.hole || !menu.is_marked(line.start.into()) {
            continue;
        }
        let (live, kept) = (flow.live[place] & ALL, flow.kept[place]);
        let runs_on = |line: &&Line| line.class().falls_through();
        let above = || scene.lines[..place].iter().rev().take(3).take_while(runs_on);
        let prepared = above()
            .take_while(|it| it.class() != Class::Call)
            .fold(0, |set, it| set | it.effects.writes)
            & kept
            & ALL;
        let is_same =
            |&register: &usize| trace.at(place, register).kin == kinship.values[register].kin;
        let same = members(live).filter(is_same).fold(0, |set, register| set | 1 << register);
        let follows = |tested: usize| {
            let block = scene.lines[place..].iter().take(8).take_while(runs_on);
            let mut unchanged = block.take_while(|it| {
                it.effects.writes >> tested & 1 == 0 || it.effects.reads >> tested & 1 == 1
            });
            unchanged.any(|it| it.register(Field::Base) == Some(tested as u8))
        };
        let alike = |ours: Option<&Line>, theirs: Option<&Line>| {
            ours.zip(theirs).map_or(0, |(a, b)| {
                usize::from(a.family == b.family) + usize::from(a.identity == b.identity)
            })
        };
        let result = |set: u64| (set >> RAX & 1) as usize;
        let levels = [
            Some(
                count(fresh & kept, 3)
                    + 4 * count(fresh & !kept, 2)
                    + 12 * count(fresh & !kept & !after, 1),
            ),
            Some(count(prepared & fresh, 3) + 4 * count(prepared & !fresh, 3)),
            Some(
                count(live & !same & PRESERVED & !fresh, 4)
                    + 5 * count(live & !same & !PRESERVED & !fresh, 3),
            ),
            Some(count(same & PRESERVED, 4) + 5 * count(same & !PRESERVED, 3)),
            tested.map(|it| {
                (live >> it & 1) as usize
                    + 2 * (kept >> it & 1) as usize
                    + 4 * usize::from(follows(it))
                    + 8 * usize::from(is_same(&it))
            }),
            Some(
                alike(step.before(1), above().next())
                    + 3 * alike(scene.beside(1), Some(line))
                    + 9 * alike(step.before(2), above().nth(1)),
            ),
            Some(
                result(kept) + 2 * past.state(RAX.into()) + 16 * usize::from(scene.lives().returns),
            ),
            Some(count(kinship.unread & live, 2) + 3 * count(kinship.unread & !live, 2)),
        ];
        menu.describe(line.start.into(), kinship::FREE_MARK, &levels);
    }
}
