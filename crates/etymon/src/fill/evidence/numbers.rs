//! Clues to displacements and immediates: the slots and fields that the function uses, runs of
//! numbers, and the balance of the stack.

use etymon_binary::asm::registers::RSP;
use etymon_binary::asm::{Access, Field};

use super::echoes::{FREE_MARK, nearness};
use super::menu::raise;
use super::{Menu, Partial, Step, kinship};
use crate::fill::line::{Line, scale};

/// Only lines this near suggest numbers next to their own.
const NEAR: usize = 10;

enum Mark {
    Uses = FREE_MARK as isize,
    Accesses,
    /// How near, and how, the same memory is last used before and first used after.
    Last,
    LastAccess,
    Next,
    NextAccess,
    SamePointer,
    Above,
    Below,
    Stride,
    Stack,
    OtherField,
    Related,
    SameRegister,
}

pub fn mark(step: &Step, partial: &Partial, menu: &mut Menu) {
    let field = menu.field;
    let other = if field == Field::Immediate { Field::Displacement } else { Field::Immediate };
    for (_, distance, line) in
        step.others().filter(|(_, distance, _)| distance.unsigned_abs() <= 4 * NEAR)
    {
        if let Some(value) = line.tokens.value(other) {
            menu.raise(value, Mark::OtherField as usize, nearness(distance));
        }
        let Some(value) = line.tokens.value(Field::Immediate).filter(|_| field == Field::Immediate)
        else {
            continue;
        };
        if distance.unsigned_abs() <= NEAR {
            let related =
                [value.wrapping_neg(), !value, value.wrapping_sub(1), value.wrapping_add(1)];
            for (relation, value) in related.into_iter().enumerate() {
                menu.raise(
                    value,
                    Mark::Related as usize,
                    4 * (7 - scale(distance.unsigned_abs(), 6)) + relation,
                );
            }
        }
        if partial
            .value(Field::First)
            .is_some_and(|first| line.tokens.value(Field::First) == Some(first))
        {
            menu.raise(value, Mark::SameRegister as usize, nearness(distance));
        }
    }
    if let Some(base) = partial.value(Field::Base).filter(|_| field == Field::Displacement) {
        mark_memory(step, partial, base as u8, menu);
    }
    mark_strides(step, partial, menu);
    if partial.value(Field::First) == Some(RSP.into()) && field == Field::Immediate {
        // The rest of the hole may push or pop registers too.
        for (gap, registers) in
            step.stack_gap().into_iter().flat_map(|gap| (0..7).map(move |it| (gap, it)))
        {
            menu.raise(
                i64::from(gap).abs() - 8 * registers,
                Mark::Stack as usize,
                registers as usize + 1,
            );
        }
    }
}

fn mark_memory(step: &Step, partial: &Partial, base: u8, menu: &mut Menu) {
    let size = i64::from(partial.tokens.effects().memory_bytes);
    for (place, distance, line) in step.others() {
        let Some(their_base) = line.register(Field::Base) else { continue };
        let pointer = place.and_then(|place| step.scene.values.of(place, Field::Base));
        let same_pointer = pointer == Some(step.held.by(base));
        if their_base != base && !same_pointer {
            continue;
        }
        let (offset, their_size) =
            (line.tokens.get(Field::Displacement), i64::from(line.effects.memory_bytes));
        let access = 2 * line.effects.access as u8 + u8::from(their_size == size);
        let levels = menu.levels(offset);
        levels[Mark::Uses as usize] = (levels[Mark::Uses as usize] + 1).min(12);
        levels[Mark::Accesses as usize] |=
            line.effects.access as u8 | u8::from(their_size == size) << 3;
        let side = if distance < 0 {
            [Mark::Last, Mark::LastAccess]
        } else {
            [Mark::Next, Mark::NextAccess]
        };
        let [near, how] = side.map(|mark| mark as usize);
        if nearness(distance) / 2 > levels[near].into() {
            (levels[near], levels[how]) = (nearness(distance) as u8 / 2, access);
        }
        if same_pointer {
            raise(&mut levels[Mark::SamePointer as usize], access.into());
        }
        if distance.unsigned_abs() <= NEAR && line.effects.access != Access::Point {
            menu.raise(offset + their_size, Mark::Above as usize, nearness(distance));
            menu.raise(offset - size, Mark::Below as usize, nearness(distance));
        }
    }
}

/// Continues the numbers of the nearest lines of the same family.
fn mark_strides(step: &Step, partial: &Partial, menu: &mut Menu) {
    let (family, field) = (partial.tokens.shape.family(), menu.field);
    let value = |line: &Line| line.tokens.value(field).filter(|_| line.family == family);
    let mut behind = (1..=2 * NEAR).filter_map(|distance| value(step.before(distance)?));
    let mut ahead =
        (1..=2 * NEAR).filter_map(|distance| value(step.scene.beside(distance as isize)?));
    let (last, next) = (behind.next(), ahead.next());
    let beyond = |near: Option<i64>, far: Option<i64>| near?.checked_mul(2)?.checked_sub(far?);
    let between = last.zip(next).map(|(last, next)| last.midpoint(next));
    for (value, bit) in
        [beyond(last, behind.next()), beyond(next, ahead.next()), between].into_iter().zip(0..)
    {
        if let Some(value) = value {
            menu.levels(value)[Mark::Stride as usize] |= 1 << bit;
        }
    }
}

enum ValueMark {
    /// How the same field of the same pointer is used, and what is done with its contents.
    Accesses = kinship::FREE_MARK as isize,
    Contents,
    Origin,
    /// It would overlap a field, or lie next to one.
    Overlap,
    Adjacent,
    /// The line that made an operand has it, or the one that reads the result.
    Handed,
    /// It is a field of another pointer that is used in the same ways.
    SameType,
}

pub fn mark_by_values(step: &Step, partial: &Partial, menu: &mut Menu) {
    let (scene, lives, field) = (step.scene, step.scene.lives(), menu.field);
    let first = partial.value(Field::First).map(|first| first as u8);
    let writer = first.and_then(|first| step.kinship().value(first).writer);
    let reader = first.and_then(|first| lives.ahead.get(usize::from(first))?.reader);
    for (line, side) in [writer, reader].into_iter().zip([0, 2]) {
        for (other, bit) in [Field::Displacement, Field::Immediate].into_iter().zip(side..) {
            if let Some(value) =
                line.and_then(|line| scene.lines[usize::from(line)].tokens.value(other))
            {
                menu.levels(value)[ValueMark::Handed as usize] |= 1 << bit;
            }
        }
    }
    let Some(base) = partial.value(Field::Base).filter(|_| field == Field::Displacement) else {
        return;
    };
    let (pointer, effects) = (step.kinship().value(base as u8), partial.tokens.effects());
    let uses = lives.trace.all_uses(&pointer).with(lives.ahead[base as usize].uses);
    let size = i64::from(effects.memory_bytes).max(1);
    for (place, line) in scene.lines.iter().enumerate() {
        let Some(their_base) = line.register(Field::Base) else { continue };
        let theirs = lives.trace.at(place, their_base.into());
        let (offset, their_size) =
            (line.tokens.get(Field::Displacement), i64::from(line.effects.memory_bytes));
        if theirs.kin != pointer.kin && (their_base, base) != (RSP, RSP.into()) {
            let likeness = lives.trace.all_uses(theirs).likeness(uses) / 3
                + usize::from(theirs.source == pointer.source);
            if likeness > 0 && their_base != RSP {
                menu.raise(
                    offset,
                    ValueMark::SameType as usize,
                    2 * likeness + usize::from(their_size == size),
                );
            }
            continue;
        }
        let (contents, levels) = (lives.trace.made_by(place), menu.levels(offset));
        levels[ValueMark::Accesses as usize] |=
            line.effects.access as u8 | u8::from(their_size == size) << 3;
        levels[ValueMark::Contents as usize] |= lives.trace.all_uses(contents).kinds;
        if line.effects.access == Access::Write {
            levels[ValueMark::Origin as usize] = contents.origin + 1;
        }
        if line.effects.access == Access::Point || effects.access == Access::Point {
            continue;
        }
        for inside in (1..4).map(|by| by * size).take_while(|&inside| inside < their_size) {
            menu.levels(offset + inside)[ValueMark::Overlap as usize] |= line.effects.access as u8;
        }
        let alike = u8::from(line.effects.access == effects.access && their_size == size);
        for (value, bit) in [(offset + their_size, 1), (offset - size, 2)] {
            menu.levels(value)[ValueMark::Adjacent as usize] |= bit << (2 * alike);
        }
    }
}
