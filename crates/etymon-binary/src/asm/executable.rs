//! The code of a file, function by function.

use std::ops::Range;

use crate::image::Image;
use crate::{Error, Hints, Processor, formats, lay_out};

pub struct Executable<'a> {
    file: &'a [u8],
    image: Image<'a>,
    /// In address order. A part that the compiler moved away from its function stands alone.
    pub functions: Vec<Range<u64>>,
}

impl<'a> Executable<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, Error> {
        let image = formats::read(file)?;
        if image.processor != Processor::X86_64 {
            return Err(Error::Target(format!(
                "the file is for {}; the models of `fill` know only x86_64",
                image.processor
            )));
        }
        let (image, layout) = lay_out(image, &Hints::default())?;
        let extents = layout.functions.into_iter();
        let mut functions =
            Vec::from_iter(extents.flat_map(|it| it.cold.into_iter().chain([it.range])));
        functions.sort_unstable_by_key(|range| range.start);
        Ok(Self { file, image, functions })
    }

    /// Object files and archives are not, so their addresses are made up.
    pub fn is_linked(&self) -> bool {
        self.image.placements.is_empty()
    }

    pub fn code(&self) -> &[Range<u64>] {
        &self.image.code
    }

    pub fn bytes(&self, range: &Range<u64>) -> &[u8] {
        self.image.bytes_of(range)
    }

    /// Whether a number in an instruction is an address in this file.
    pub fn is_address(&self, number: i64) -> bool {
        self.image.is_absolute_address(number as u64)
    }

    /// Where the byte at `address` is in the file.
    pub fn offset_of(&self, address: u64) -> Option<usize> {
        self.file.element_offset(self.image.bytes_from(address).first()?)
    }

    /// The names in the file's symbol table, with their addresses.
    pub fn symbols(&self) -> impl Iterator<Item = (u64, &str)> {
        self.image.symbols.iter().map(|symbol| (symbol.address, symbol.name))
    }
}
