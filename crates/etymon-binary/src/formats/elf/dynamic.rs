//! What the dynamic loader reads: exports, imports and relocated pointers. It needs no sections.

use std::borrow::Cow;

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, Rela64};
use object::pod::Pod;
use object::read::elf::{Dyn, GnuHashTable, HashTable, Rela, RelrIterator, Sym};

use super::{Header, Symbols};
use crate::image::Image;

pub fn read<'a>(image: &mut Image<'a>, table: &'a [u8]) {
    let entries = array::<Dyn64<LE>>(table, u64::MAX);
    let entries = entries.split(|entry| entry.d_tag(LE) == elf::DT_NULL).next().unwrap_or_default();
    let value =
        |tag| entries.iter().find(|entry| entry.d_tag(LE) == tag).map(|entry| entry.d_val(LE));
    let bytes = |image: &Image<'a>, tag| value(tag).map_or(&[][..], |at| file_bytes(image, at));
    let size = |tag| value(tag).unwrap_or(0);

    let symbols = Symbols {
        entries: array(bytes(image, elf::DT_SYMTAB), u64::MAX),
        strings: bytes(image, elf::DT_STRTAB),
    };
    // Only the hash tables say how many symbols there are.
    let gnu_count = GnuHashTable::<Header>::parse(LE, bytes(image, elf::DT_GNU_HASH)).ok();
    let count = gnu_count.and_then(|table| table.symbol_table_length(LE)).or_else(|| {
        Some(HashTable::<Header>::parse(LE, bytes(image, elf::DT_HASH)).ok()?.symbol_table_length())
    });
    let exports = symbols.entries.iter().take(count.unwrap_or(0) as usize);
    image
        .symbols
        .extend(exports.filter_map(|symbol| symbols.function(symbol, symbol.st_value(LE))));
    image.entries.extend([elf::DT_INIT, elf::DT_FINI].into_iter().filter_map(value));

    for (table, length) in [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)] {
        relocate(image, array(bytes(image, table), size(length)), symbols);
    }
    let packed = array(bytes(image, elf::DT_RELR), size(elf::DT_RELRSZ));
    let words: usize = image.segments.iter().map(|segment| segment.bytes.len() / 8).sum();
    for slot in RelrIterator::<Header>::new(LE, packed).take(words) {
        if let Some(target) = image.number_at(slot, 8) {
            image.pointers.push((slot, target));
        }
    }
}

pub fn relocate<'a>(image: &mut Image<'a>, relocations: &[Rela64<LE>], symbols: Symbols<'a>) {
    for relocation in relocations {
        let (slot, addend) = (relocation.r_offset(LE), relocation.r_addend(LE) as u64);
        let mut symbol_address = || {
            let symbol = symbols.entries.get(Rela::r_sym(relocation, LE, false) as usize)?;
            Some(match symbol.is_undefined(LE) {
                true => image.imports.address_of(symbols.name(symbol)?),
                false => symbol.st_value(LE).wrapping_add(addend),
            })
        };
        match Rela::r_type(relocation, LE, false) {
            elf::R_X86_64_RELATIVE => image.pointers.push((slot, addend)),
            elf::R_X86_64_64 => {
                image.pointers.extend(symbol_address().map(|target| (slot, target)))
            }
            elf::R_X86_64_GLOB_DAT => {
                image.linkage.extend(symbol_address().map(|target| (slot, target)))
            }
            elf::R_X86_64_JUMP_SLOT => {
                image.linkage.extend(symbol_address().map(|target| (slot, target)));
                image.stub_slots.push(slot);
            }
            // The resolver stands for the function that it will choose, and bears its name.
            elf::R_X86_64_IRELATIVE => {
                image.linkage.insert(slot, addend);
                image.stub_slots.push(slot);
            }
            _ => {}
        }
    }
}

/// As `Image::bytes_from`, but borrowed from the file.
fn file_bytes<'a>(image: &Image<'a>, address: u64) -> &'a [u8] {
    let holder = image.segments.iter().rev().find(|segment| segment.address <= address);
    match holder.map(|segment| (&segment.bytes, address - segment.address)) {
        Some((Cow::Borrowed(bytes), offset)) => bytes.get(offset as usize..).unwrap_or_default(),
        _ => &[],
    }
}

/// The whole items in the first `length` bytes.
fn array<T: Pod>(bytes: &[u8], length: u64) -> &[T] {
    let count = length.min(bytes.len() as u64) as usize / size_of::<T>();
    object::slice_from_bytes(bytes, count).map_or(&[], |(items, _)| items)
}
