//! Gives an ELF file a symbol table, so that debuggers and profilers show its functions' names.
//!
//! The tables and a new section header table are appended. Of the file's own bytes, only the header
//! fields that point to the section headers change, so the copy runs as the original does.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian, U16, U32, U64, pod};

type Header = FileHeader64<LittleEndian>;
type Section = SectionHeader64<LittleEndian>;
type Segment = ProgramHeader64<LittleEndian>;
type Entry = Sym64<LittleEndian>;

const LE: LittleEndian = LittleEndian;

/// A function to name.
#[derive(Debug, Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
}

/// A copy of the executable or shared library `elf` whose `.symtab` has `symbols` too.
/// Where the file already names a function, its own name stays the only one.
pub fn with_symbols(elf: &[u8], symbols: &[Symbol]) -> Result<Vec<u8>, String> {
    let header = linked_file_header(elf)?;
    let mut sections = Sections::read(header, elf).unwrap_or_else(Sections::empty);
    let mut table = Table::read(&sections, elf).unwrap_or_else(Table::empty);
    let homes = sections.house(symbols, header, elf)?;
    table.add(symbols, &homes)?;

    let mut copy = elf.to_vec();
    let strings = sections.append(&mut copy, ".strtab", elf::SHT_STRTAB, &table.names)?;
    let entries = pod::bytes_of_slice(&table.entries);
    let symtab = sections.append(&mut copy, ".symtab", elf::SHT_SYMTAB, entries)?;
    let symtab = &mut sections.headers[usize::from(symtab)];
    symtab.sh_link.set(LE, strings.into());
    symtab.sh_info.set(LE, table.first_global);
    symtab.sh_entsize.set(LE, size_of::<Entry>() as u64);
    sections.finish(&mut copy, *header)?;
    Ok(copy)
}

fn linked_file_header(elf: &[u8]) -> Result<&Header, String> {
    if elf.starts_with(&object::archive::MAGIC) || elf.starts_with(&object::archive::THIN_MAGIC) {
        return Err("is an archive; symbols can be written only into a linked file".into());
    }
    let header = Header::parse(elf).ok().filter(|header| header.is_little_endian());
    let header = header.ok_or("is not a 64-bit little-endian ELF file")?;
    match header.e_type(LE) {
        elf::ET_EXEC | elf::ET_DYN => Ok(header),
        elf::ET_REL => {
            Err("is an object file; symbols can be written only into a linked file".into())
        }
        _ => Err("is neither an executable nor a shared library".into()),
    }
}

/// The section headers of the copy. The file's own keep their numbers, which symbols refer to.
struct Sections {
    headers: Vec<Section>,
    names: Vec<u8>,
}

impl Sections {
    fn empty() -> Self {
        Self { headers: vec![zeroed()], names: vec![0] }
    }

    /// `None` if the file has no section headers, or ones that the tools would reject.
    fn read(header: &Header, elf: &[u8]) -> Option<Self> {
        let headers = header.section_headers(LE, elf).ok()?;
        let names = headers.get(header.shstrndx(LE, elf).ok()? as usize)?.data(LE, elf).ok()?;
        let sound =
            |it: &Section| it.data(LE, elf).is_ok() && (it.sh_name(LE) as usize) < names.len();
        let mut sections = Self { headers: headers.to_vec(), names: terminated(names) };
        sections.headers[0] = zeroed(); // It may hold the old table's length.
        headers.iter().skip(1).all(sound).then_some(sections)
    }

    /// The number of the section that holds each symbol. The tools ignore a symbol that has none,
    /// so segments stand in for sections that are missing.
    fn house(
        &mut self,
        symbols: &[Symbol],
        header: &Header,
        elf: &[u8],
    ) -> Result<Vec<u16>, String> {
        let own = self.loaded(0);
        let first_made = self.headers.len();
        if own.is_empty() || symbols.iter().any(|it| section_at(&own, it.address).is_none()) {
            self.add_segments(header, elf)?;
        }
        let made = self.loaded(first_made);
        let home = |&Symbol { name, address, .. }: &Symbol| {
            let number = section_at(&own, address).or_else(|| section_at(&made, address));
            number.ok_or_else(|| format!("loads nothing at {address:#x}, where {name} should be"))
        };
        symbols.iter().map(home).collect()
    }

    /// The size and number of each loaded section from number `first` on, by address.
    fn loaded(&self, first: usize) -> BTreeMap<u64, (u64, u16)> {
        (self.headers.iter().zip(0..elf::SHN_LORESERVE).skip(first))
            .filter(|(it, _)| it.sh_flags(LE).contains(elf::SHF_ALLOC))
            .filter(|(it, _)| it.sh_type(LE) != elf::SHT_NOBITS && it.sh_size(LE) > 0)
            .map(|(it, number)| (it.sh_addr(LE), (it.sh_size(LE), number)))
            .collect()
    }

    fn add_segments(&mut self, header: &Header, elf: &[u8]) -> Result<(), String> {
        let segments =
            header.program_headers(LE, elf).map_err(|_| "has damaged program headers")?;
        let present = |segment: &Segment| {
            let (offset, size) = segment.file_range(LE);
            offset..offset.saturating_add(size).min(elf.len() as u64)
        };
        // gdb finds the dynamic loader, and through it the libraries, by these sections' names.
        let landmarks = [(elf::PT_INTERP, ".interp"), (elf::PT_DYNAMIC, ".dynamic")];
        let landmarks = Vec::from_iter(landmarks.into_iter().filter_map(|(kind, name)| {
            Some((present(segments.iter().find(|it| it.p_type(LE) == kind)?), name))
        }));
        for segment in segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD) {
            let (name, flags) = match segment.p_flags(LE) {
                it if it.contains(elf::PF_X) => (".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR),
                it if it.contains(elf::PF_W) => (".data", elf::SHF_ALLOC | elf::SHF_WRITE),
                _ => (".rodata", elf::SHF_ALLOC),
            };
            let Range { start, end } = present(segment);
            let cuts = landmarks.iter().flat_map(|(range, _)| [range.start, range.end]);
            let cuts = cuts.chain([start, end]).filter(|cut| (start..=end).contains(cut));
            let cuts = BTreeSet::from_iter(cuts);
            for (&from, &to) in cuts.iter().zip(cuts.iter().skip(1)) {
                let landmark = landmarks.iter().find(|(range, _)| *range == (from..to));
                let number = self.add(landmark.map_or(name, |it| it.1), elf::SHT_PROGBITS)?;
                let section = &mut self.headers[usize::from(number)];
                section.sh_flags.set(LE, flags);
                section.sh_addr.set(LE, segment.p_vaddr(LE).wrapping_add(from - start));
                section.sh_offset.set(LE, from);
                section.sh_size.set(LE, to - from);
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, kind: elf::SectionType) -> Result<u16, String> {
        let number = ordinary_number(self.headers.len())?;
        self.headers.push(Section {
            sh_name: U32::new(LE, add_string(&mut self.names, name)?),
            sh_type: U32::new(LE, kind),
            sh_addralign: U64::new(LE, 1),
            ..zeroed()
        });
        Ok(number)
    }

    /// The section that is to be `name`: the file's own if it has one, since it may have only one.
    fn claim(&mut self, name: &str, kind: elf::SectionType) -> Result<u16, String> {
        let terminated_name = terminated(name.as_bytes());
        let is_it = |it: &Section| {
            let own_name = self.names.get(it.sh_name(LE) as usize..).unwrap_or_default();
            it.sh_type(LE) == kind
                && (kind == elf::SHT_SYMTAB || own_name.starts_with(&terminated_name))
        };
        match self.headers.iter().position(is_it) {
            Some(number) => ordinary_number(number),
            None => self.add(name, kind),
        }
    }

    /// Appends `content` to `copy` as the section `name`, and returns its number.
    fn append(
        &mut self,
        copy: &mut Vec<u8>,
        name: &str,
        kind: elf::SectionType,
        content: &[u8],
    ) -> Result<u16, String> {
        let number = self.claim(name, kind)?;
        let section = &mut self.headers[usize::from(number)];
        *section = Section {
            sh_name: section.sh_name,
            sh_type: U32::new(LE, kind),
            sh_offset: U64::new(LE, append_aligned(copy, content)),
            sh_size: U64::new(LE, content.len() as u64),
            sh_addralign: U64::new(LE, if kind == elf::SHT_SYMTAB { 8 } else { 1 }),
            ..zeroed()
        };
        Ok(number)
    }

    fn finish(mut self, copy: &mut Vec<u8>, mut header: Header) -> Result<(), String> {
        self.claim(".shstrtab", elf::SHT_STRTAB)?; // The names must include their own section's.
        let names = self.names.clone();
        let number = self.append(copy, ".shstrtab", elf::SHT_STRTAB, &names)?;
        header.e_shstrndx.set(LE, elf::SymbolSection(number));
        header.e_shnum.set(LE, ordinary_number(self.headers.len())?);
        header.e_shentsize.set(LE, size_of::<Section>() as u16);
        header.e_shoff.set(LE, append_aligned(copy, pod::bytes_of_slice(&self.headers)));
        copy[..size_of::<Header>()].copy_from_slice(pod::bytes_of(&header));
        Ok(())
    }
}

/// The symbol table of the copy.
struct Table {
    entries: Vec<Entry>,
    names: Vec<u8>,
    first_global: u32,
}

impl Table {
    fn empty() -> Self {
        Self { entries: vec![zeroed()], names: vec![0], first_global: 1 }
    }

    /// The file's `.symtab`, or else its `.dynsym`, which the tools stop reading once it has both.
    fn read(sections: &Sections, elf: &[u8]) -> Option<Self> {
        let of_kind = |kind| sections.headers.iter().find(|it| it.sh_type(LE) == kind);
        let section = of_kind(elf::SHT_SYMTAB).or_else(|| of_kind(elf::SHT_DYNSYM))?;
        let entries: &[Entry] = section.data_as_array(LE, elf).ok()?;
        let names = sections.headers.get(section.sh_link(LE) as usize)?.data(LE, elf).ok()?;
        let locals = entries.iter().take_while(|it| it.st_bind() == elf::STB_LOCAL).count();
        let first_global = u32::try_from(locals).ok().filter(|&locals| locals > 0)?;
        Some(Self { entries: entries.to_vec(), names: terminated(names), first_global })
    }

    /// The new symbols are global, since locals come first and would renumber the file's own.
    fn add(&mut self, symbols: &[Symbol], homes: &[u16]) -> Result<(), String> {
        let functions = (self.entries.iter())
            .filter(|it| it.st_type() == elf::STT_FUNC && it.st_shndx.get(LE) != elf::SHN_UNDEF);
        let named: HashSet<u64> = functions.map(|it| it.st_value.get(LE)).collect();
        for (symbol, &home) in symbols.iter().zip(homes) {
            if !named.contains(&symbol.address) {
                self.entries.push(Entry {
                    st_name: U32::new(LE, add_string(&mut self.names, symbol.name)?),
                    st_info: elf::STB_GLOBAL | elf::STT_FUNC,
                    st_shndx: U16::new(LE, elf::SymbolSection(home)),
                    st_value: U64::new(LE, symbol.address),
                    st_size: U64::new(LE, symbol.size),
                    ..zeroed()
                });
            }
        }
        Ok(())
    }
}

fn section_at(loaded: &BTreeMap<u64, (u64, u16)>, address: u64) -> Option<u16> {
    let (start, &(size, number)) = loaded.range(..=address).next_back()?;
    (address - start < size).then_some(number)
}

/// Higher numbers need tables of their own, which no linker writes for a linked file.
fn ordinary_number(number: usize) -> Result<u16, String> {
    let number = u16::try_from(number).ok().filter(|&number| number < elf::SHN_LORESERVE);
    number.ok_or_else(|| "has too many sections to add a symbol table".into())
}

fn add_string(strings: &mut Vec<u8>, name: &str) -> Result<u32, String> {
    if name.contains('\0') {
        return Err(format!("cannot hold the name {name:?}, which has a zero byte"));
    }
    let offset = u32::try_from(strings.len()).map_err(|_| "would have over 4 GiB of names")?;
    strings.extend(terminated(name.as_bytes()));
    Ok(offset)
}

fn terminated(strings: &[u8]) -> Vec<u8> {
    [strings, &[0]].concat()
}

/// Returns where in `copy` the content starts.
fn append_aligned(copy: &mut Vec<u8>, content: &[u8]) -> u64 {
    let offset = copy.len().next_multiple_of(8);
    copy.resize(offset, 0);
    copy.extend(content);
    offset as u64
}

fn zeroed<T: pod::Pod>() -> T {
    let zeros = [0u64; size_of::<Section>() / 8];
    *pod::from_bytes(pod::bytes_of_slice(&zeros)).expect("no record is larger than a section's").0
}
