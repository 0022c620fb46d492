//! What the tables that point to a function say of it. A method's name or number is often stored
//! next to its address.

use etymon_core::program::LinkKind;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Context;
use super::data::string_at;
use super::facts::{Class, Facts};
use crate::discover::Layout;
use crate::image::Image;

/// Tables that are looked at for one function.
const TABLES: usize = 3;
/// How far apart two pointers of one table may be.
const NEIGHBOURHOOD: u64 = 64;

/// Each function with the places in `Image::pointers` that point to it, sorted.
pub fn pointers_to_functions(image: &Image, layout: &Layout) -> Vec<(u32, usize)> {
    let targets = image.pointers.par_iter().enumerate();
    let mut found: Vec<_> = targets
        .filter_map(|(place, &(_, target))| Some((layout.function_at(target)?, place)))
        .collect();
    found.sort_unstable();
    found
}

pub fn note_tables(context: &Context, function: u32, facts: &mut Facts) {
    let (image, layout) = (context.image, context.layout);
    let first = context.pointers_to_functions.partition_point(|&(target, _)| target < function);
    let pointers = context.pointers_to_functions[first..]
        .iter()
        .take_while(|&&(target, _)| target == function);
    for &(_, place) in pointers.take(TABLES) {
        let slot = image.pointers[place].0;
        let before = layout.references.partition_point(|&reference| reference <= slot);
        let start = before.checked_sub(1).map_or(slot, |before| layout.references[before]);
        let table = start..layout.next_reference(slot);

        // Distances are as they would be with pointers of 8 bytes.
        let scale = 8 / image.processor.word();
        for distance in [-16i64, -8, 8] {
            let neighbour = slot.wrapping_add_signed(distance / i64::from(scale));
            if let Some(word) = word_at(image, neighbour).filter(|_| table.contains(&neighbour)) {
                facts.add(Class::TableNeighbour, [distance as u64, word]);
            }
        }
        if slot - start < 512 {
            facts.add(Class::TablePlace, [(slot - start) * u64::from(scale)]);
            if let Some(word) = word_at(image, start) {
                facts.add(Class::TableNeighbour, [0, word]);
            }
        }
        let near = |&&(next, _): &&(u64, u64)| next - slot <= NEIGHBOURHOOD && next < table.end;
        let following = image.pointers[place + 1..].iter().take(8).take_while(near);
        if let Some(next) = following
            .filter_map(|&(_, target)| layout.function_at(target))
            .find(|&next| next != function)
        {
            facts.link(next, LinkKind::NextInTable);
        }
    }
}

/// The number at `slot`, or the hash of the string that it points to.
fn word_at(image: &Image, slot: u64) -> Option<u64> {
    match image.pointer_at(slot) {
        Some(target) => string_at(image, target).map(xxh3_64),
        None => image.word_at(slot).filter(|&number| number != 0),
    }
}
