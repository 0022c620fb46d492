//! What the data at an address holds, whatever its address and whatever lies around it.

use std::sync::OnceLock;

use etymon_core::limits::binary::DATUM_BYTES;
use xxhash_rust::xxh3::xxh3_64;

use super::{Code, Meaning};
use crate::describe::mix;

/// Anything shorter may as well be the start of a table.
const SHORTEST_STRING: usize = 4;
/// A linker shares the tails of strings. With more references into it than this, the text is many
/// strings without ends, as Rust and Go store them.
const SHARED_TAILS: usize = 6;
/// How far a table of records is taken to go on from its last pointer.
const RECORD_TAIL: usize = 24;
/// How `.eh_frame_hdr` begins.
const UNWIND_HEADER: [u8; 4] = [0x01, 0x1b, 0x03, 0x3b];
/// Unlike those of `describe`, these are in no stored feature, and so may grow.
const SOURCE_SUFFIXES: [&[u8]; 7] = [b".c", b".h", b".cc", b".cpp", b".cxx", b".hpp", b".rs"];

fn is_text(byte: &u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t'..=b'\r' | 0x1b)
}

fn without_trailing_zeroes(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

impl Code<'_> {
    /// The string at `address`, if there is one.
    pub fn string(&self, address: u64) -> Option<&str> {
        let Self { image, layout, .. } = self;
        let bytes = image.bytes_from(address);
        let bytes = &bytes[..bytes.len().min(DATUM_BYTES)];
        let length = bytes.iter().take_while(|byte| is_text(byte)).count();
        if length == 0 || image.pointer_at(address).is_some() || image.is_code(address) {
            return None;
        }
        let later = &layout.references[layout.references.partition_point(|&at| at <= address)..];
        let is_one = later.get(SHARED_TAILS).is_none_or(|at| at - address > length as u64);
        let text = if length >= SHORTEST_STRING && is_one && bytes.get(length) == Some(&0) {
            &bytes[..length]
        } else {
            without_trailing_zeroes(self.extent_of(address, None))
        };
        str::from_utf8(text).ok().filter(|text| text.len() <= length)
    }

    fn extent_of(&self, address: u64, width: Option<u8>) -> &[u8] {
        let end = match width {
            Some(width) => address.saturating_add(width.into()),
            None => self.layout.next_reference(address),
        };
        self.image.bytes_of(&(address..end.min(address.saturating_add(DATUM_BYTES as u64))))
    }

    fn pointers_within(&self, address: u64, length: usize) -> &[(u64, u64)] {
        let from = |address| self.image.pointers.partition_point(|&(slot, _)| slot < address);
        &self.image.pointers[from(address)..from(address.saturating_add(length as u64))]
    }

    /// The last table of a section runs on into what the linker made, which nothing refers to and
    /// which differs in every build. This cuts that off.
    fn table(&self, address: u64, width: Option<u8>) -> &[u8] {
        let bytes = self.extent_of(address, width);
        if width.is_some() {
            return bytes;
        }
        let is_unwind_data = |&at: &usize| {
            let Some(&word) = bytes[at..].first_chunk() else { return false };
            let target = (address + at as u64).wrapping_add_signed(i32::from_le_bytes(word).into());
            word == UNWIND_HEADER
                || self.image.is_code(target) && self.layout.function_at(target).is_some()
        };
        let unwind_data =
            (address.wrapping_neg() as usize % 4..bytes.len()).step_by(4).find(is_unwind_data);
        let last_pointer = self.pointers_within(address, bytes.len()).last();
        let records = last_pointer.map(|(slot, _)| (slot - address) as usize + RECORD_TAIL);
        &bytes[..[unwind_data, records].into_iter().flatten().fold(bytes.len(), usize::min)]
    }

    fn is_source_file(&self, address: u64) -> bool {
        let is_path = |text: &str| {
            !text.contains([' ', '%', '*'])
                && SOURCE_SUFFIXES
                    .iter()
                    .any(|suffix| text.len() > suffix.len() && text.as_bytes().ends_with(suffix))
        };
        self.string(address).is_some_and(is_path)
    }

    /// `width` is how much of it is read, if that is known.
    pub(super) fn datum(&self, address: u64, width: Option<u8>) -> Meaning {
        let references = &self.layout.references;
        let read = || self.read_datum(address, width);
        match references.binary_search(&address).ok().filter(|_| width.is_none()) {
            Some(place) => *self.data.get_or_init(|| vec![OnceLock::new(); references.len()])
                [place]
                .get_or_init(read),
            None => read(),
        }
    }

    fn read_datum(&self, address: u64, width: Option<u8>) -> Meaning {
        let image = &self.image;
        if image.is_code(address) {
            return Meaning::Constant(0);
        }
        // Rust passes the address of a record that starts with the file.
        if self.is_source_file(image.pointer_at(address).unwrap_or(address)) {
            return Meaning::SourceFile;
        }
        let hash_of_string = |address| self.string(address).map(|text| xxh3_64(text.as_bytes()));
        let hash =
            width.is_none().then(|| hash_of_string(address)).flatten().unwrap_or_else(|| {
                let (mut contents, mut strings) = (self.table(address, width).to_vec(), 0);
                // An address that is a round number is not among the image's pointers.
                let words = contents.as_chunks().0.iter().zip((address..).step_by(4));
                let round = words
                    .map(|(&word, slot)| (slot, u64::from(u32::from_le_bytes(word))))
                    .filter(|&(_, word)| {
                        image.fixed_addresses
                            && word != 0
                            && word.trailing_zeros() >= 16
                            && image.segment_at(word).is_some()
                    });
                let pointers: Vec<_> = round
                    .chain(self.pointers_within(address, contents.len()).iter().copied())
                    .collect();
                for (slot, target) in pointers {
                    // The upper half of a wide pointer is the same in any build.
                    contents[(slot - address) as usize..]
                        .iter_mut()
                        .take(4)
                        .for_each(|byte| *byte = 0);
                    if !self.is_source_file(target) {
                        strings ^= mix([slot - address, hash_of_string(target).unwrap_or(0)]);
                    }
                }
                xxh3_64(without_trailing_zeroes(&contents)) ^ strings
            });
        if image.is_constant(address) { Meaning::Constant(hash) } else { Meaning::Variable(hash) }
    }
}
