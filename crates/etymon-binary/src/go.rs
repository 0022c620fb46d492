//! The table of functions that Go's runtime needs for its stack traces, and stripping leaves.

use std::borrow::Cow;

use etymon_core::limits::binary::SYMBOL_BYTES;
use memchr::memmem;

use crate::image::{Image, Symbol};

/// What follows the first byte of the table, which tells its version.
const MARK: &[u8] = b"\xff\xff\xff\0\0";
const BUILD_MARK: &[u8] = b"\xff Go buildinf:";
/// Headers that are tried. A program may carry others inside it.
const CANDIDATES: usize = 8;
/// In the runtime's record of a module, the word that holds where its code starts.
const TEXT_WORD: u64 = 22;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Since1_2,
    Since1_16,
    /// Its addresses are offsets of 32 bits. Go 1.20 changed only fields that are not read here.
    Since1_18,
}

struct Table<'a> {
    address: u64,
    /// From the header to the end of its segment.
    bytes: &'a [u8],
    layout: Layout,
    /// The size of a pointer.
    word: usize,
}

fn number(bytes: &[u8], at: u64, width: usize) -> Option<u64> {
    let bytes = bytes.get(usize::try_from(at).ok()?..)?.get(..width)?;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// The address in `slot`, whether the file holds it there or in a relocation.
fn pointer(image: &Image, slot: u64, word: usize) -> Option<u64> {
    image.pointer_at(slot).or_else(|| image.number_at(slot, word))
}

/// Each place of `mark` in the file's own bytes: its address, and the bytes from `lead` before it.
fn find<'a>(image: &Image<'a>, mark: &[u8], lead: usize) -> impl Iterator<Item = (u64, &'a [u8])> {
    let segments = image.segments.iter().filter_map(|segment| match segment.bytes {
        Cow::Borrowed(bytes) => Some((segment.address, bytes)),
        Cow::Owned(_) => None,
    });
    segments.flat_map(move |(address, bytes)| {
        let starts = memmem::find_iter(bytes, mark).filter_map(move |at| at.checked_sub(lead));
        starts.map(move |at| (address + at as u64, &bytes[at..]))
    })
}

impl<'a> Table<'a> {
    fn at((address, bytes): (u64, &'a [u8])) -> Option<Self> {
        let [version, .., 1 | 2 | 4, word @ (4 | 8)] = *bytes.first_chunk::<8>()? else {
            return None;
        };
        let layout = match version {
            0xfb => Layout::Since1_2,
            0xfa => Layout::Since1_16,
            0xf0 | 0xf1 => Layout::Since1_18,
            _ => return None,
        };
        Some(Self { address, bytes, layout, word: word.into() })
    }

    fn field(&self, place: usize) -> Option<u64> {
        number(self.bytes, (8 + place * self.word) as u64, self.word)
    }

    fn from(&self, field: usize) -> Option<&'a [u8]> {
        self.bytes.get(usize::try_from(self.field(field)?).ok()?..)
    }

    /// Where the code starts. From Go 1.26 on only the module's record says, which begins with
    /// pointers to the table and to its names.
    fn text(&self, image: &Image) -> Option<u64> {
        let word = self.word as u64;
        let stated = pointer(image, self.address + 8 + 2 * word, self.word);
        stated.filter(|&text| text != 0).or_else(|| {
            let names = self.address.checked_add(self.field(3)?)?;
            let relocated = image.pointers.iter().filter(|(_, target)| *target == self.address);
            let plain = self.address.to_le_bytes();
            let plain = find(image, &plain[..self.word], 0).map(|(slot, _)| slot);
            let mut slots = relocated.map(|&(slot, _)| slot).chain(plain);
            let module = slots
                .find(|slot| pointer(image, slot.wrapping_add(word), self.word) == Some(names))?;
            pointer(image, module.wrapping_add(TEXT_WORD * word), self.word)
        })
    }

    /// None, unless the whole table is sound and is about this image's code.
    fn symbols(&self, image: &Image) -> Option<Vec<Symbol<'a>>> {
        let (names, records, list, width, text) = match self.layout {
            Layout::Since1_2 => {
                (self.bytes, self.bytes, self.bytes.get(8 + self.word..)?, self.word, None)
            }
            Layout::Since1_16 => (self.from(2)?, self.from(6)?, self.from(6)?, self.word, None),
            Layout::Since1_18 => {
                (self.from(3)?, self.from(7)?, self.from(7)?, 4, Some(self.text(image)?))
            }
        };
        let list_address = self.address + (self.bytes.len() - list.len()) as u64;
        let start_of = |place: u64| {
            let at = 2 * place * width as u64;
            match text {
                Some(text) => text.checked_add(number(list, at, width)?),
                None => number(list, at, width).and(pointer(image, list_address + at, width)),
            }
        };
        let mut symbols = Vec::new();
        // Names may be shared, and each is copied later.
        let mut room = 2 * self.bytes.len();
        for place in 0..self.field(0)? {
            let (address, end) = (start_of(place)?, start_of(place + 1)?);
            let record = number(list, (2 * place + 1) * width as u64, width)?;
            let name =
                names.get(number(records, record.checked_add(width as u64)?, 4)? as usize..)?;
            let length = memchr::memchr(0, name)?;
            room = room.checked_sub(length)?;
            let size = end.checked_sub(address)?;
            // The linker marks the ends of some stretches with entries of its own.
            let name = str::from_utf8(&name[..length]).ok().filter(|name| {
                (1..=SYMBOL_BYTES).contains(&name.len())
                    && !["go:", "go.buildid", "runtime.etext"]
                        .iter()
                        .any(|mark| name.starts_with(mark))
            });
            symbols.extend(name.map(|name| Symbol { name, address, size, public: true }));
        }
        let in_code = symbols.iter().filter(|symbol| image.is_code(symbol.address)).count();
        (in_code > 0 && in_code == symbols.len()).then_some(symbols)
    }
}

/// The functions of the largest sound table.
fn symbols<'a>(image: &Image<'a>) -> Option<Vec<Symbol<'a>>> {
    let tables = find(image, MARK, 1).filter_map(Table::at).filter(|it| it.address % 4 == 0);
    let sound =
        tables.filter(|it| it.field(0).is_some_and(|count| count < it.bytes.len() as u64 / 8));
    sound.take(CANDIDATES).filter_map(|table| table.symbols(image)).max_by_key(Vec::len)
}

/// Names the functions that the file's symbols do not.
pub fn add_symbols(image: &mut Image) {
    let Some(mut found) = symbols(image) else { return };
    image.is_go = true;
    let named: rustc_hash::FxHashSet<u64> = image.symbols.iter().map(|it| it.address).collect();
    found.retain(|symbol| !named.contains(&symbol.address));
    image.symbols.append(&mut found);
}

/// Such as `1.22.3`. Programs record it from Go 1.13 on.
pub fn version(image: &Image) -> Option<String> {
    find(image, BUILD_MARK, 0).take(CANDIDATES).find_map(|(address, bytes)| {
        let [word @ (4 | 8), flags] = *bytes.get(BUILD_MARK.len()..)?.first_chunk()? else {
            return None;
        };
        let text = if flags & 2 != 0 {
            bytes.get(33..)?.get(..usize::from(*bytes.get(32)?))?
        } else {
            let string = pointer(image, address + 16, word.into())?;
            let length = image.number_at(string.checked_add(word.into())?, word.into())?;
            image.bytes_from(pointer(image, string, word.into())?).get(..length.min(64) as usize)?
        };
        let version = str::from_utf8(text).ok()?.strip_prefix("go")?;
        Some(version.split([' ', '-']).next()?.to_owned())
    })
}
