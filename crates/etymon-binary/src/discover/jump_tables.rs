//! Reads the tables of switch statements.

use etymon_core::limits::binary::JUMP_TABLE_ENTRIES;

use crate::image::Image;

/// The targets of the table at `address`: its entries up to `end`, or up to the first that is not
/// `plausible`. They are pointers, or else offsets from the table. None, if it is not a table.
pub fn jump_table(
    image: &Image,
    address: u64,
    end: u64,
    plausible: impl Fn(u64) -> bool,
) -> Vec<u64> {
    if image.segment_at(address).is_none() || image.is_code(address) {
        return Vec::new();
    }
    let holds_pointers = image.pointer_at(address).is_some();
    let slots = (address..end).step_by(if holds_pointers { 8 } else { 4 }).take(JUMP_TABLE_ENTRIES);
    let entry = |slot| match holds_pointers {
        true => image.pointer_at(slot),
        false => Some(address.wrapping_add_signed((image.number_at(slot, 4)? as i32).into())),
    };
    slots.map_while(|slot| entry(slot).filter(|&target| plausible(target))).collect()
}
