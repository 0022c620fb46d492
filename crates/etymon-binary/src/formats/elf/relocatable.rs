//! A small linker for object files and archives, so that calls and data resolve across members
//! and the rest of the crate sees a linked program.

use std::borrow::Cow;
use std::ops::Range;

use object::elf::{self, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Header, Sections, Symbols, header, is_code, section_namer, unwind};
use crate::Error;
use crate::image::{Image, Imports, Placement, Segment};

/// Code, constants, data, zeroed data, linker's slots and imports each get this much room. All
/// must be within 2 GiB, for 32-bit relocations.
const AREA_BYTES: u64 = 256 << 20;
/// An odd place, where the constants of real code seldom fall.
const FIRST_AREA: u64 = 0x1d35_1000;
const CODE: usize = 0;
const CONSTANTS: usize = 1;
const DATA: usize = 2;
const ZEROES: usize = 3;
const SLOTS: usize = 4;
const IMPORTS: usize = 5;

fn area_address(area: usize) -> u64 {
    FIRST_AREA + area as u64 * AREA_BYTES
}

pub struct Object<'a> {
    member: Option<String>,
    bytes: &'a [u8],
    header: &'a Header,
    sections: Sections<'a>,
    symbols: Symbols<'a>,
    /// Knows the sections of symbols in files with over 65,000 of them.
    table: SymbolTable<'a, Header>,
}

impl<'a> Object<'a> {
    pub fn parse(bytes: &'a [u8], member: Option<String>) -> Result<Self, Error> {
        let header = header(bytes)?;
        if header.e_shoff(LE) >= bytes.len() as u64 {
            return Err(Error::Truncated("it ends before its section headers".into()));
        }
        let sections = header.sections(LE, bytes)?;
        let stored = sections.iter().filter_map(|section| section.file_range(LE));
        if stored.fold(0u64, |sum, (_, size)| sum.saturating_add(size)) > 2 * bytes.len() as u64 {
            return Err(Error::Damaged("its sections are larger than the file".into()));
        }
        let symbols = Symbols::of(&sections, bytes)?;
        let table = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        Ok(Self { member, bytes, header, sections, symbols, table })
    }

    fn section_of(&self, index: usize, symbol: &Sym64<LE>) -> Option<usize> {
        Some(self.table.symbol_section(LE, symbol, SymbolIndex(index)).ok()??.0)
    }
}

#[derive(Default)]
struct Linker<'a> {
    image: Image<'a>,
    areas: [Vec<u8>; ZEROES],
    zeroes: u64,
    /// For each object and each of its sections, where that was put.
    addresses: Vec<Vec<Option<u64>>>,
    globals: FxHashMap<&'a str, u64>,
    slots: FxHashMap<u64, u64>,
    frames: Vec<Range<u64>>,
}

pub fn link<'a>(objects: &[Object<'a>]) -> Result<Image<'a>, Error> {
    let mut linker = Linker::default();
    linker.image.imports = Imports::starting_at(area_address(IMPORTS));
    for object in objects {
        linker.place(object)?;
    }
    for (number, object) in objects.iter().enumerate() {
        for section in object.sections.iter().filter(|section| section.sh_type(LE) == elf::SHT_RELA)
        {
            let target = section.sh_info(LE) as usize;
            let Some(&Some(base)) = linker.addresses[number].get(target) else { continue };
            for relocation in section.data_as_array(LE, object.bytes)? {
                linker.relocate(number, object, base, relocation);
            }
        }
    }
    Ok(linker.finish())
}

impl<'a> Linker<'a> {
    fn place(&mut self, object: &Object<'a>) -> Result<(), Error> {
        let name_of = section_namer(object.header, &object.sections, object.bytes);
        let symbols = || object.symbols.entries.iter().enumerate();
        // Each object brings its own copy of an inline function, in a group of its own.
        let repeated: FxHashSet<usize> = symbols()
            .filter(|(_, s)| {
                s.is_weak() && object.symbols.name(s).is_some_and(|n| self.globals.contains_key(n))
            })
            .filter_map(|(index, symbol)| object.section_of(index, symbol))
            .collect();

        let mut addresses = Vec::new();
        for (index, section) in object.sections.iter().enumerate() {
            let flags = section.sh_flags(LE);
            if !flags.contains(elf::SHF_ALLOC)
                || (flags.contains(elf::SHF_GROUP) && repeated.contains(&index))
            {
                addresses.push(None);
                continue;
            }
            let name = name_of(section);
            let range = self.append(section, name, object.bytes)?;
            addresses.push(Some(range.start));
            if name == ".eh_frame" {
                self.frames.push(range);
            } else if is_code(section) && !range.is_empty() {
                let (member, section) = (object.member.clone(), name.chars().take(255).collect());
                self.image.placements.push(Placement { address: range.start, member, section });
                self.image.code.push(range);
            }
        }
        self.addresses.push(addresses);

        for (index, symbol) in symbols() {
            let Some(address) = self.defined(self.addresses.len() - 1, object, index, symbol)
            else {
                continue;
            };
            self.image.symbols.extend(object.symbols.function(symbol, address));
            if let Some(name) = object.symbols.name(symbol).filter(|_| !symbol.is_local()) {
                let known = self.globals.entry(name).or_insert(address);
                if !symbol.is_weak() {
                    *known = address;
                }
            }
        }
        Ok(())
    }

    fn append(
        &mut self,
        section: &SectionHeader64<LE>,
        name: &str,
        bytes: &[u8],
    ) -> Result<Range<u64>, Error> {
        if section.sh_type(LE) == elf::SHT_NOBITS {
            let start = area_address(ZEROES) + self.zeroes;
            self.zeroes = (self.zeroes + section.sh_size(LE).min(1 << 16) + 16).min(AREA_BYTES);
            return Ok(start..start);
        }
        let writable =
            section.sh_flags(LE).contains(elf::SHF_WRITE) && !name.starts_with(".data.rel.ro");
        let area = match (is_code(section), writable) {
            (true, _) => CODE,
            (false, false) => CONSTANTS,
            (false, true) => DATA,
        };
        let (data, placed) = (section.data(LE, bytes)?, &mut self.areas[area]);
        let start = placed.len().next_multiple_of(section.sh_addralign(LE).clamp(1, 64) as usize);
        if (start + data.len()) as u64 > AREA_BYTES {
            let limit = AREA_BYTES >> 20;
            return Err(Error::PastLimit(format!(
                "its objects hold over {limit} MiB of code or of data"
            )));
        }
        placed.resize(start, 0);
        placed.extend_from_slice(data);
        Ok(area_address(area) + start as u64..area_address(area) + placed.len() as u64)
    }

    fn defined(
        &self,
        number: usize,
        object: &Object,
        index: usize,
        symbol: &Sym64<LE>,
    ) -> Option<u64> {
        let section = (*self.addresses[number].get(object.section_of(index, symbol)?)?)?;
        Some(section.wrapping_add(symbol.st_value(LE)))
    }

    fn resolve(&mut self, number: usize, object: &Object<'a>, index: usize) -> Option<u64> {
        let symbol = object.symbols.entries.get(index)?;
        if symbol.is_local() {
            return self.defined(number, object, index, symbol);
        }
        let name = object.symbols.name(symbol)?;
        match self.globals.get(name) {
            Some(&address) => Some(address),
            None if symbol.is_common(LE) => Some(area_address(ZEROES)),
            None => Some(self.image.imports.address_of(name)),
        }
    }

    fn relocate(&mut self, number: usize, object: &Object<'a>, base: u64, relocation: &Rela64<LE>) {
        let place = base.wrapping_add(relocation.r_offset(LE));
        let Some(symbol) =
            self.resolve(number, object, Rela::r_sym(relocation, LE, false) as usize)
        else {
            return;
        };
        let addend = relocation.r_addend(LE) as u64;
        let target = symbol.wrapping_add(addend);
        let (value, width) = match Rela::r_type(relocation, LE, false) {
            elf::R_X86_64_64 => {
                self.image.pointers.push((place, target));
                (target, 8)
            }
            elf::R_X86_64_32 | elf::R_X86_64_32S => {
                self.image.fixed_addresses = true;
                (target, 4)
            }
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => (target.wrapping_sub(place), 4),
            elf::R_X86_64_PC64 => (target.wrapping_sub(place), 8),
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                (self.slot_for(symbol).wrapping_add(addend).wrapping_sub(place), 4)
            }
            elf::R_X86_64_GOTTPOFF | elf::R_X86_64_TLSGD | elf::R_X86_64_TLSLD => {
                (area_address(ZEROES).wrapping_sub(place).wrapping_add(addend), 4)
            }
            _ => return,
        };
        let offset = place.wrapping_sub(FIRST_AREA);
        let area = self.areas.get_mut((offset / AREA_BYTES) as usize);
        let start = (offset % AREA_BYTES) as usize;
        if let Some(bytes) = area.and_then(|area| area.get_mut(start..start + width)) {
            bytes.copy_from_slice(&value.to_le_bytes()[..width]);
        }
    }

    fn slot_for(&mut self, target: u64) -> u64 {
        let next = area_address(SLOTS) + 8 * self.slots.len() as u64;
        let slot = *self.slots.entry(target).or_insert(next);
        self.image.linkage.insert(slot, target);
        slot
    }

    fn finish(self) -> Image<'a> {
        let mut image = self.image;
        let contents = self.areas.into_iter().chain([Vec::new()]);
        for (area, bytes) in contents.enumerate() {
            let size = if area == ZEROES { self.zeroes.max(8) } else { bytes.len() as u64 };
            let (address, writable) = (area_address(area), area >= DATA);
            image.segments.push(Segment { address, bytes: Cow::Owned(bytes), size, writable });
        }
        let frames = self
            .frames
            .iter()
            .flat_map(|frames| unwind::ranges(image.bytes_of(frames), frames.start));
        image.unwind = frames.collect();
        image
    }
}
