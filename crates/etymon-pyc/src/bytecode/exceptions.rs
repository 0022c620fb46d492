//! The exception table of 3.11 and later.

use crate::Code;

/// Exceptions in the bytes `start..end` go to `target`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExceptionRange {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    /// How many values stay on the stack.
    pub depth: u32,
    /// Whether the offset of the instruction that raised is pushed too.
    pub pushes_offset: bool,
}

impl Code<'_> {
    /// The entries of the table, up to the first that is cut short.
    pub fn exception_ranges(&self) -> impl Iterator<Item = ExceptionRange> {
        let mut bytes = self.exception_table.iter().copied();
        std::iter::from_fn(move || {
            let start = varint(&mut bytes)?.saturating_mul(2);
            let end = start.saturating_add(varint(&mut bytes)?.saturating_mul(2));
            let target = varint(&mut bytes)?.saturating_mul(2);
            let last = varint(&mut bytes)?;
            Some(ExceptionRange {
                start,
                end,
                target,
                depth: last >> 1,
                pushes_offset: last & 1 != 0,
            })
        })
    }
}

/// Six bits a byte, high bits first; bit 6 says that more follow.
fn varint(bytes: &mut impl Iterator<Item = u8>) -> Option<u32> {
    let mut value = 0;
    loop {
        let byte = bytes.next()?;
        value = value << 6 | u32::from(byte & 63);
        if byte & 64 == 0 {
            return Some(value);
        }
    }
}
