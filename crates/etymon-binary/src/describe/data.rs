//! What lies at the addresses that a function mentions: strings, tables and other functions.

use etymon_core::program::LinkKind;
use xxhash_rust::xxh3::xxh3_64;

use super::facts::{Class, Facts};
use super::value::label;
use super::walk::Walk;
use crate::discover::jump_table;
use crate::image::Image;
use crate::steps;

const STRING_BYTES: usize = 256;
const WORDS: usize = 8;
/// A table is hashed in these parts, so that a change late in it leaves the early ones equal.
const TABLE_PARTS: [std::ops::Range<usize>; 4] = [0..8, 8..32, 32..96, 96..256];
const SOURCE_SUFFIXES: [&[u8]; 6] = [b".c", b".h", b".cc", b".cpp", b".hpp", b".rs"];

/// The text at `address`, if there is some. Of a source file's path only the name is kept.
pub fn string_at<'a>(image: &'a Image, address: u64) -> Option<&'a [u8]> {
    let bytes = image.bytes_from(address);
    let bytes = &bytes[..bytes.len().min(STRING_BYTES)];
    let length =
        bytes.iter().take_while(|byte| matches!(byte, b' '..=b'~' | b'\t'..=b'\r' | 0x1b)).count();
    let ended = bytes.get(length).is_none_or(|&end| end == 0);
    // Text that runs into a byte outside ASCII is still text, once it is long enough.
    let text = (length > 0 && ended || length >= 16).then(|| &bytes[..length])?;
    if image.is_code(address) || image.pointer_at(address).is_some() {
        return None;
    }
    let is_path = SOURCE_SUFFIXES.iter().any(|suffix| text.ends_with(suffix));
    if is_path { text.rsplit(|&byte| byte == b'/' || byte == b'\\').next() } else { Some(text) }
}

fn note_string(text: &[u8], facts: &mut Facts) -> u64 {
    let label = xxh3_64(text);
    facts.add(Class::String, [label]);
    let words = text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| word.len() > 2);
    words.take(WORDS).for_each(|word| facts.add(Class::Word, [xxh3_64(word)]));
    label
}

impl Walk<'_> {
    /// Notes what is at `address`, the first time that the function mentions it.
    pub fn mention(&mut self, address: u64) {
        if !self.data.contains_key(&address) {
            let label = self.note_code(address).unwrap_or_else(|| self.note_data(address));
            self.data.insert(address, label);
        }
    }

    fn note_code(&mut self, address: u64) -> Option<u64> {
        let (image, layout) = (self.context.image, self.context.layout);
        if let Some(import) = image
            .imports
            .at(layout.calls.through_stub(address))
            .filter(|_| Some(address) != image.canary)
        {
            let label = self.context.imports[import as usize].label;
            self.facts.import(import);
            self.facts.add(Class::Import, [label]);
            return Some(label);
        }
        self.facts.link(layout.function_at(address)?, LinkKind::Address);
        Some(label::FUNCTION)
    }

    fn note_data(&mut self, address: u64) -> u64 {
        let (image, layout) = (self.context.image, self.context.layout);
        let is_plumbing = Some(address) == image.canary || image.linkage.contains_key(&address);
        if !steps::is_plain(image) && (is_plumbing || image.survey.tables.contains(&address)) {
            return label::GLOBAL;
        }
        let end = layout.next_reference(address).min(address.saturating_add(STRING_BYTES as u64));
        let bytes = image.bytes_of(&(address..end));
        // A table of small numbers starts like a short string, and goes on after its end.
        let goes_on = |text: &[u8]| {
            text.len() < 3
                && bytes.len() > 8
                && bytes[text.len() + 1..][..3].contains(&0)
                && bytes[4..].iter().any(|&b| b != 0)
        };
        if let Some(text) = string_at(image, address).filter(|text| !goes_on(text)) {
            return note_string(text, &mut self.facts);
        }
        let is_case = |target| image.is_code(target) && layout.function_at(target).is_none();
        if bytes.first() == Some(&0) && bytes.len() == 1
            || !jump_table(image, address, address.saturating_add(4), is_case).is_empty()
        {
            return label::GLOBAL;
        }

        let (mut contents, word) = ([0; STRING_BYTES], usize::from(image.processor.word()));
        contents[..bytes.len()].copy_from_slice(bytes);
        let first = image.first_pointer(address);
        for &(slot, target) in image.pointers[first..]
            .iter()
            .take_while(|&&(slot, _)| slot < end)
            .take(STRING_BYTES / word)
        {
            contents[(slot - address) as usize..].iter_mut().take(word).for_each(|byte| *byte = 0);
            if self.note_code(target).is_none()
                && let Some(text) = string_at(image, target)
            {
                self.facts.add(Class::TableString, [xxh3_64(text)]);
            }
        }
        let mut label = label::GLOBAL;
        for part in TABLE_PARTS
            .into_iter()
            .map(|part| &contents[part])
            .filter(|part| part.iter().any(|&b| b != 0))
        {
            self.facts.add(Class::Table, [xxh3_64(part)]);
            if label == label::GLOBAL && image.is_constant(address) {
                label = xxh3_64(part);
            }
        }
        label
    }
}
