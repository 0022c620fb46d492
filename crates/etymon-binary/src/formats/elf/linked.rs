//! Executables and shared libraries. Segments are trusted as the loader trusts them; sections
//! only refine what they say.

use std::borrow::Cow;
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

use super::{Header, Sections, Symbols, dynamic, is_code, section_namer, unwind};
use crate::Error;
use crate::image::{Image, Imports, Segment, covers};

/// In the hole between user and kernel addresses, where no segment can be.
const IMPORT_BASE: u64 = 1 << 62;

pub fn load<'a>(header: &'a Header, bytes: &'a [u8]) -> Result<Image<'a>, Error> {
    let headers = header.program_headers(LE, bytes).map_err(|error| {
        let length = u64::from(header.e_phnum(LE)) * size_of::<ProgramHeader64<LE>>() as u64;
        if header.e_phoff(LE).saturating_add(length) > bytes.len() as u64 {
            Error::Truncated("it ends before its program headers do".into())
        } else {
            error.into()
        }
    })?;
    let of_type = |kind| headers.iter().find(move |header| header.p_type(LE) == kind);
    let mut image = Image {
        segments: segments(headers, bytes)?,
        fixed_addresses: header.e_type(LE) == elf::ET_EXEC,
        relocated_constants: of_type(elf::PT_GNU_RELRO).map_or(0..0, memory_range),
        imports: Imports::starting_at(IMPORT_BASE),
        entries: vec![header.e_entry(LE)],
        ..Image::default()
    };
    let sections = header.sections(LE, bytes).unwrap_or_else(|error| {
        image
            .warnings
            .push(format!("ignored the section headers, which are cut off or damaged: {error}"));
        Sections::default()
    });
    let name_of = section_namer(header, &sections, bytes);

    match Symbols::of(&sections, bytes) {
        Ok(table) => {
            image
                .symbols
                .extend(table.entries.iter().filter_map(|s| table.function(s, s.st_value(LE))));
        }
        Err(error) => image.warnings.push(format!("ignored the damaged symbol table: {error}")),
    }
    if let Some(table) = of_type(elf::PT_DYNAMIC).and_then(|h| h.data(LE, bytes).ok()) {
        dynamic::read(&mut image, table);
    } else if let Some(table) = sections.iter().find(|section| name_of(section) == ".rela.plt") {
        let relocations = table.data_as_array(LE, bytes).unwrap_or_default();
        dynamic::relocate(&mut image, relocations, Symbols::default());
    }

    let unwind_header = of_type(elf::PT_GNU_EH_FRAME).map(|header| header.p_vaddr(LE));
    let frames = sections.iter().find(|section| name_of(section) == ".eh_frame");
    let frames = frames.map(|section| range(section.sh_addr(LE), section.sh_size(LE)));
    if let Some(frames) = frames.or_else(|| Some(unwind::locate(&image, unwind_header?)?..u64::MAX))
    {
        image.unwind = unwind::ranges(image.bytes_of(&frames), frames.start);
    }

    let holds_stubs = |name: &str| name.starts_with(".plt") || name == ".iplt";
    let code = sections.iter().filter(|section| is_code(section) && !holds_stubs(name_of(section)));
    image.code =
        backed(&image, code.map(|section| range(section.sh_addr(LE), section.sh_size(LE))));
    let executable = headers
        .iter()
        .filter(|h| h.p_type(LE) == elf::PT_LOAD && h.p_flags(LE).contains(elf::PF_X));
    let mapped =
        backed(&image, executable.map(|header| code_within(header, &image, unwind_header)));
    let listed = backed(
        &image,
        sections
            .iter()
            .filter(|section| is_code(section))
            .map(|section| range(section.sh_addr(LE), section.sh_size(LE))),
    );
    // Sections that leave out the entry point, or many functions, are there to mislead.
    let is_hidden =
        |address: u64| address != 0 && covers(&mapped, address) && !covers(&listed, address);
    let hidden = image.unwind.iter().filter(|unwind| is_hidden(unwind.range.start)).count();
    if image.code.is_empty() || is_hidden(header.e_entry(LE)) || 20 * hidden > image.unwind.len() {
        if !listed.is_empty() {
            image.warnings.push(
                "its section headers leave out some of its code, so the segments were used".into(),
            );
        }
        image.code = mapped;
    }
    if image.fixed_addresses {
        find_plain_pointers(&mut image);
    }
    Ok(image)
}

fn range(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}

fn memory_range(header: &ProgramHeader64<LE>) -> Range<u64> {
    range(header.p_vaddr(LE), header.p_memsz(LE))
}

fn segments<'a>(
    headers: &[ProgramHeader64<LE>],
    bytes: &'a [u8],
) -> Result<Vec<Segment<'a>>, Error> {
    let mut segments = Vec::new();
    for header in headers.iter().filter(|header| header.p_type(LE) == elf::PT_LOAD) {
        let (offset, length) = header.file_range(LE);
        let data = header.data(LE, bytes).map_err(|()| {
            let end = offset.saturating_add(length);
            Error::Truncated(format!(
                "a segment ends at byte {end}, and the file has {}",
                bytes.len()
            ))
        })?;
        let (address, size) = (header.p_vaddr(LE), header.p_memsz(LE).max(length));
        if address.checked_add(size).is_none_or(|end| end > u64::MAX - 0xffff) {
            return Err(Error::Damaged("a segment runs past the end of the address space".into()));
        }
        let writable = header.p_flags(LE).contains(elf::PF_W);
        segments.push(Segment { address, bytes: Cow::Borrowed(data), size, writable });
    }
    if segments.iter().map(|segment| segment.bytes.len()).sum::<usize>() > 2 * bytes.len() {
        return Err(Error::Damaged("its segments map the same bytes many times".into()));
    }
    segments.retain(|segment| segment.size > 0);
    segments.sort_by_key(|segment| segment.address);
    for next in 1..segments.len() {
        let room = segments[next].address - segments[next - 1].address;
        let segment = &mut segments[next - 1];
        segment.size = segment.size.min(room);
        if let Cow::Borrowed(bytes) = &mut segment.bytes {
            *bytes = &bytes[..bytes.len().min(room as usize)];
        }
    }
    Ok(segments)
}

/// `ranges` cut down to the bytes that the file holds, in order and without overlap.
fn backed(image: &Image, ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut ranges: Vec<_> =
        ranges.map(|r| range(r.start, image.bytes_of(&r).len() as u64)).collect();
    ranges.sort_by_key(|range| range.start);
    let mut covered = 0;
    ranges.retain_mut(|range| {
        range.start = range.start.max(covered);
        covered = covered.max(range.end);
        !range.is_empty()
    });
    ranges
}

/// Older linkers put the headers before the code and the constants after it, all in one segment.
fn code_within(
    header: &ProgramHeader64<LE>,
    image: &Image,
    unwind_header: Option<u64>,
) -> Range<u64> {
    let whole = memory_range(header);
    if header.p_offset(LE) != 0 {
        return whole;
    }
    let starts = image.entries.iter().copied().chain(image.unwind.iter().map(|u| u.range.start));
    let starts = starts.chain(image.symbols.iter().map(|symbol| symbol.address));
    let first =
        starts.filter(|start| *start != 0 && whole.contains(start)).min().unwrap_or(whole.start);
    let unwound_end =
        image.unwind.iter().map(|u| u.range.end).filter(|end| whole.contains(end)).max();
    let last = unwound_end.or(unwind_header).filter(|last| (first..whole.end).contains(last));
    // A few unwind entries, as the C runtime brings, say nothing of where the code ends.
    let unwound: u64 =
        image.unwind.iter().map(|u| (u.range.end - u.range.start).min(1 << 32)).sum();
    first..last.filter(|last| unwound > (last - first) / 2).unwrap_or(whole.end)
}

/// A program at a fixed address needs no relocations, so its pointers are known by their values.
fn find_plain_pointers(image: &mut Image) {
    let mut found = Vec::new();
    for segment in &image.segments {
        let skipped = (segment.address.wrapping_neg() % 8) as usize;
        let (words, _) = segment.bytes.get(skipped..).unwrap_or_default().as_chunks();
        for (word, slot) in words.iter().zip((segment.address + skipped as u64..).step_by(8)) {
            let target = u64::from_le_bytes(*word);
            if image.is_absolute_address(target)
                && !image.is_code(slot)
                && !image.linkage.contains_key(&slot)
            {
                found.push((slot, target));
            }
        }
    }
    image.pointers.extend(found);
}
