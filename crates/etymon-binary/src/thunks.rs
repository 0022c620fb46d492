//! The table of jumps that Microsoft's linker puts first in an incrementally linked file. Every call,
//! pointer and export leads through it, so it would hide the call graph and take the names.

use std::ops::Range;

use crate::Code;
use crate::image::Image;
use crate::processor::Platform;

const JUMP: u8 = 0xe9;
const JUMP_BYTES: usize = 5;
const PADDING: u8 = 0xcc;
/// Fewer may be functions that only call another.
const FEWEST: usize = 16;

#[derive(Default)]
pub struct Thunks {
    start: u64,
    targets: Vec<u64>,
}

impl Thunks {
    fn find(image: &Image, code: &Range<u64>) -> Self {
        let bytes = image.bytes_of(code);
        let padding = bytes.iter().take(JUMP_BYTES).take_while(|&&byte| byte == PADDING).count();
        let start = code.start + padding as u64;
        let jumps = bytes[padding..].as_chunks::<JUMP_BYTES>().0.iter().zip(1..);
        let targets = jumps.map_while(|(&[opcode, distance @ ..], number)| {
            let end = start + number * JUMP_BYTES as u64;
            let target = end.wrapping_add_signed(i32::from_le_bytes(distance).into());
            (opcode == JUMP && image.is_code(target)).then_some(target)
        });
        Self { start, targets: targets.collect() }
    }

    fn end(&self) -> u64 {
        self.start + (JUMP_BYTES * self.targets.len()) as u64
    }

    /// The address of each, and its target.
    pub fn each(&self) -> impl Iterator<Item = (u64, u64)> {
        (self.start..).step_by(JUMP_BYTES).zip(self.targets.iter().copied())
    }

    /// Where a jump to `address` ends up.
    #[inline]
    pub fn past(&self, address: u64) -> u64 {
        let offset = address.wrapping_sub(self.start) as usize;
        let target = self.targets.get(offset / JUMP_BYTES);
        target.filter(|_| offset.is_multiple_of(JUMP_BYTES)).copied().unwrap_or(address)
    }
}

impl Code<'_> {
    /// The function that `address` stands for, if it is a thunk's. Any other is returned as it is.
    pub fn past_thunk(&self, address: u64) -> u64 {
        self.image.thunks.past(address)
    }
}

/// Takes the table out of the code, and makes all that led to it lead to the functions.
pub fn bypass(image: &mut Image) {
    let is_linked_for_windows = image.platform == Platform::Windows && image.placements.is_empty();
    let Some(code) =
        image.code.first().filter(|_| is_linked_for_windows && image.processor.is_x86())
    else {
        return;
    };
    let thunks = Thunks::find(image, code);
    let leads_on = thunks.targets.iter().all(|&target| target >= thunks.end());
    if thunks.targets.len() < FEWEST || !leads_on || thunks.end() == code.end {
        return;
    }
    image.code[0].start = thunks.end();
    for symbol in image.symbols.iter_mut().filter(|it| thunks.past(it.address) != it.address) {
        (symbol.address, symbol.size) = (thunks.past(symbol.address), 0);
    }
    let pointers = image.pointers.iter_mut().map(|(_, target)| target);
    pointers.chain(&mut image.entries).for_each(|address| *address = thunks.past(*address));
    image.entries.extend(&thunks.targets);
    image.thunks = thunks;
}
