//! Compilers repeat themselves. What stands at the places most like the hole is a clue to it.

use std::ops::Range;

use etymon_binary::asm::{Class, Field};

use super::menu::raise;
use super::{Menu, Partial, Scene, Step, before};
use crate::fill::line::{Line, scale};
use crate::fill::models::Vocabulary;

/// How much the nearest lines on a side count.
const WEIGHTS: [u8; 4] = [3, 2, 1, 1];
/// From this likeness on, a place's operands are also translated to the hole's.
const ANALOGOUS: usize = 4;

/// The first five are about lines that agree with all that is known of the instruction.
enum Mark {
    Before,
    After,
    Both,
    Count,
    Nearness,
    Best,
    SameFamily,
    Anywhere,
    Analogy,
    SameValue,
}

/// The marks that others may use begin here.
pub const FREE_MARK: usize = Mark::SameValue as usize + 1;

#[derive(Clone, Copy, Default)]
struct Likeness {
    before: u8,
    after: u8,
    /// The line that begins as many bytes on as the hole has left, if one does.
    next: Option<u16>,
}

impl Likeness {
    fn total(self) -> usize {
        usize::from(self.before + self.after) + usize::from(self.next.is_some())
    }
}

pub struct Echoes {
    /// Of each line's place to the step's.
    likenesses: Vec<Likeness>,
    pub best: Range<usize>,
    /// The best place's likeness before and after.
    pub strength: [u8; 2],
}

fn likeness(ours: &[Option<&Line>; 4], theirs: impl Fn(usize) -> Option<(u32, u32)>) -> u8 {
    let weigh = |(distance, ours): (usize, &Option<&Line>)| match ours.zip(theirs(distance)) {
        Some((ours, (identity, family))) => {
            WEIGHTS[distance]
                * (u8::from(ours.identity == identity) + u8::from(ours.family == family))
        }
        None => 0,
    };
    ours.iter().enumerate().map(weigh).sum()
}

impl Echoes {
    pub fn likeness(&self, line: usize) -> usize {
        self.likenesses[line].total()
    }

    pub fn new(scene: &Scene, draft: &[Line], start: u32) -> Self {
        let (lines, hole) = (&scene.lines, scene.hole);
        let behind = [1, 2, 3, 4].map(|distance| before(scene, draft, distance));
        let ahead = [1, 2, 3, 4].map(|distance| scene.beside(distance));
        let key = |line: usize| lines.get(line).map(|line| (line.identity, line.family));
        let (left, mut next) = (scene.bytes().end - start, 0);
        let measure = |(place, line): (usize, &Line)| {
            while lines.get(next).is_some_and(|next| next.start < line.start + left) {
                next += 1;
            }
            let before = likeness(&behind, |distance| key(place.checked_sub(distance + 1)?));
            let fits = lines[next - 1].end == line.start + left && !(place..next).contains(&hole);
            // A jump to the end of the hole goes on just as the hole does.
            let rejoins = fits
                && lines.get(next).is_some_and(|it| {
                    it.class() == Class::Jump && it.target() == Some(start + left)
                });
            let after = if fits { likeness(&ahead, |distance| key(next + distance)) } else { 0 };
            let after = after.max(8 * u8::from(rejoins));
            Likeness {
                before: if place == hole { 0 } else { before },
                after,
                next: fits.then_some(next as u16),
            }
        };
        let likenesses = Vec::from_iter(lines.iter().enumerate().map(measure));
        let rank = |&place: &usize| (likenesses[place].total(), usize::MAX - place.abs_diff(hole));
        let best =
            (0..lines.len()).max_by_key(rank).filter(|&best| likenesses[best].total() >= ANALOGOUS);
        let end = |best: usize| likenesses[best].next.map_or(best + 1, usize::from);
        Self {
            strength: best.map_or([0; 2], |best| [likenesses[best].before, likenesses[best].after]),
            best: best.map_or(0..0, |best| best..end(best)),
            likenesses,
        }
    }
}

/// Higher for nearer lines, and odd for those before.
pub fn nearness(distance: isize) -> usize {
    2 * (15 - scale(distance.unsigned_abs(), 14)) + usize::from(distance < 0)
}

pub fn mark(step: &Step, vocabulary: &Vocabulary, partial: &Partial, menu: &mut Menu) {
    let (field, room) = (menu.field, step.room());
    let family = partial.value(Field::Shape).map(|_| partial.tokens.shape.family());
    let mut best = (0, None);
    for (place, distance, line) in step.others() {
        let Some(value) = line.tokens.value(field) else { continue };
        let likeness = place.map_or(Likeness::default(), |place| step.echoes.likenesses[place]);
        let total = likeness.total();
        if field == Field::Shape && total >= ANALOGOUS {
            for relative in
                vocabulary.relatives(line.shape()).iter().filter(|it| it.length() <= room)
            {
                menu.raise(relative.0.into(), Mark::SameFamily as usize, total);
            }
        }
        if field == Field::Shape && line.shape().length() > room {
            continue;
        }
        let levels = menu.levels(value);
        levels[Mark::Anywhere as usize] = (levels[Mark::Anywhere as usize] + 1).min(12);
        if family.is_some_and(|family| family != line.family) {
            continue;
        }
        raise(&mut levels[Mark::SameFamily as usize], total + 1);
        let mut operands = partial.known.without(Field::Shape);
        let agrees = operands.all(|known| line.tokens.value(known) == partial.value(known));
        if agrees {
            raise(&mut levels[Mark::Before as usize], likeness.before.into());
            raise(&mut levels[Mark::After as usize], total - usize::from(likeness.before));
            raise(&mut levels[Mark::Both as usize], total);
            raise(&mut levels[Mark::Nearness as usize], nearness(distance));
            levels[Mark::Count as usize] = (levels[Mark::Count as usize] + 1).min(12);
            best = best.max((32 * total + nearness(distance), Some(value)));
        }
        if let Some(place) = place.filter(|_| field != Field::Shape) {
            if total >= ANALOGOUS {
                analogies(step, place, field, |value| {
                    menu.raise(value, Mark::Analogy as usize, total)
                });
            }
            if let Some(held) = step.scene.values.of(place, field).filter(|_| agrees) {
                for register in (0..16).filter(|&register| step.held.by(register) == held) {
                    menu.raise(register.into(), Mark::SameValue as usize, total + 1);
                }
            }
        }
    }
    if let (rank, Some(value)) = best {
        menu.raise(value, Mark::Best as usize, rank / 32 + 1);
    }
}

/// What `field` would be if it stood to our neighbours as it does to those of line `place`.
fn analogies(step: &Step, place: usize, field: Field, mut found: impl FnMut(i64)) {
    let (lines, value) = (&step.scene.lines, step.scene.lines[place].tokens.get(field));
    let next = step.echoes.likenesses[place].next.map(usize::from);
    let behind = (1..=2).map(|by| (step.before(by), place.checked_sub(by)));
    let ahead = (0..2).map(|by| (step.scene.beside(by as isize + 1), next.map(|next| next + by)));
    let pairs = behind.chain(ahead).filter_map(|(ours, theirs)| ours.zip(lines.get(theirs?)));
    for (ours, theirs) in pairs.filter(|(ours, theirs)| ours.family == theirs.family) {
        let both = |field| ours.tokens.value(field).zip(theirs.tokens.value(field));
        if Field::REGISTERS.contains(&field) {
            let renamed = Field::REGISTERS.into_iter().filter_map(both);
            renamed.filter(|&(_, theirs)| theirs == value).for_each(|(ours, _)| found(ours));
        } else if matches!(field, Field::Displacement | Field::Immediate) {
            let moved = [Field::Displacement, Field::Immediate].into_iter().filter_map(both);
            let shifts = moved.map(|(ours, theirs)| ours.wrapping_sub(theirs));
            shifts.filter(|&shift| shift != 0).for_each(|shift| found(value.wrapping_add(shift)));
        }
    }
}
