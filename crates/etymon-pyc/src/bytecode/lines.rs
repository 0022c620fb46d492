//! Line tables, in their three formats. They are only ever hints: obfuscators remove them.

use crate::{Code, Version};

impl Code<'_> {
    /// The source line of each two-byte code unit, or 0 where the table gives none.
    pub(crate) fn lines(&self) -> Vec<u32> {
        let units = self.bytecode.len() / 2;
        let mut lines = Vec::with_capacity(units);
        let mut line = self.first_line;
        let mut extend =
            |count: usize, line: u32| lines.resize(units.min(lines.len() + count), line);
        if self.version >= Version::V3_11 {
            let mut rest = self.line_table;
            while let Some((&head, tail)) = rest.split_first() {
                let length = tail.iter().position(|byte| byte & 0x80 != 0).unwrap_or(tail.len());
                let form = head >> 3 & 15;
                line = line.wrapping_add_signed(match form {
                    10..=12 => i32::from(form) - 10,
                    13 | 14 => signed_varint(tail),
                    _ => 0,
                });
                extend(usize::from(head & 7) + 1, if form == 15 { 0 } else { line });
                rest = &tail[length..];
            }
        } else {
            // Pairs of a length in bytes and a change of line. 3.10 changes the line first.
            let mut odd_byte = 0;
            for &[bytes, change] in self.line_table.as_chunks().0 {
                let (change, bytes) =
                    (i32::from(change.cast_signed()), usize::from(bytes) + odd_byte);
                let next = line.wrapping_add_signed(change);
                odd_byte = bytes % 2;
                match self.version {
                    Version::V3_10 if change == -128 => {
                        extend(bytes / 2, 0);
                        continue;
                    }
                    Version::V3_10 => extend(bytes / 2, next),
                    _ => extend(bytes / 2, line),
                }
                line = next;
            }
            if self.version < Version::V3_10 && !self.line_table.is_empty() {
                extend(units, line);
            }
        }
        extend(units, 0);
        lines
    }
}

/// Six bits a byte, low bits first, with the sign in the lowest.
fn signed_varint(bytes: &[u8]) -> i32 {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(5).enumerate() {
        value |= i32::from(byte & 63) << (6 * index);
        if byte & 64 == 0 {
            break;
        }
    }
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}
