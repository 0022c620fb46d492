//! A binary as it would lie in memory, whatever its file format.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::processor::{Convention, Platform, Processor};
use crate::steps::Survey;
use crate::thunks::Thunks;

/// The distance between the made-up addresses of imports.
const IMPORT_STRIDE: u64 = 8;

#[derive(Default)]
pub struct Image<'a> {
    pub format: &'static str,
    pub processor: Processor,
    pub platform: Platform,
    /// Where the headers ask for the file to be loaded.
    pub base: u64,
    /// What code adds offsets to: the table of slots in 32-bit ELF, or a Windows image's base.
    pub anchor: Option<u64>,
    /// Where the stack protector's secret is, unless it is thread-local.
    pub canary: Option<u64>,
    /// Sorted, and not overlapping.
    pub segments: Vec<Segment<'a>>,
    /// Where functions may be: sorted, not overlapping, and backed by bytes.
    pub code: Vec<Range<u64>>,
    /// Writable only while the program is being loaded.
    pub relocated_constants: Range<u64>,
    /// Whether a plain number in the code can be an address.
    pub fixed_addresses: bool,
    pub symbols: Vec<Symbol<'a>>,
    /// Whether it has Go's table of functions.
    pub is_go: bool,
    pub unwind: Vec<UnwindRange>,
    /// Addresses that the headers say are called.
    pub entries: Vec<u64>,
    /// Slots that the linker made, and the address that each will hold.
    pub linkage: FxHashMap<u64, u64>,
    /// The linker's slots that are only there for its stubs to jump through.
    pub stub_slots: Vec<u64>,
    /// The pointers in the program's own data, as slot and target, sorted.
    pub pointers: Vec<(u64, u64)>,
    pub imports: Imports<'a>,
    /// Where ARM's branches lead in object files, whatever their bytes say.
    pub branch_targets: FxHashMap<u64, u64>,
    pub thunks: Thunks,
    pub survey: Survey,
    pub placements: Vec<Placement>,
    pub warnings: Vec<String>,
}

pub struct Segment<'a> {
    pub address: u64,
    pub bytes: Cow<'a, [u8]>,
    /// With the zeroes that follow `bytes`.
    pub size: u64,
    pub writable: bool,
}

pub struct Symbol<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
    pub public: bool,
}

pub struct UnwindRange {
    pub range: Range<u64>,
    /// It starts with a frame already built, so no call enters here.
    pub mid_frame: bool,
}

/// Where a code section of an object file was put.
#[derive(Debug, Clone)]
pub struct Placement {
    pub address: u64,
    /// The archive member, if there is an archive.
    pub member: Option<String>,
    pub section: String,
}

/// Each import has a made-up address, so that calls and pointers to it need no special case.
#[derive(Default)]
pub struct Imports<'a> {
    base: u64,
    pub names: Vec<&'a str>,
    places: FxHashMap<&'a str, u64>,
}

impl<'a> Imports<'a> {
    pub fn starting_at(base: u64) -> Self {
        Self { base, ..Self::default() }
    }

    pub fn address_of(&mut self, name: &'a str) -> u64 {
        let place = *self.places.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() as u64 - 1
        });
        self.base + place * IMPORT_STRIDE
    }

    pub fn find(&self, name: &str) -> Option<u64> {
        self.places.get(name).map(|place| self.base + place * IMPORT_STRIDE)
    }

    pub fn at(&self, address: u64) -> Option<u32> {
        let place = address.checked_sub(self.base)? / IMPORT_STRIDE;
        self.names.get(place as usize).filter(|name| !name.is_empty()).map(|_| place as u32)
    }

    /// Makes the imports whose names have one of `prefixes` mere addresses.
    pub fn forget(&mut self, prefixes: &[String]) {
        let is_meant = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
        self.names.iter_mut().filter(|name| is_meant(name)).for_each(|name| *name = "");
    }
}

/// Whether one of `ranges`, which are sorted and do not overlap, holds `address`.
pub fn covers(ranges: &[Range<u64>], address: u64) -> bool {
    let after = ranges.partition_point(|range| range.start <= address);
    after > 0 && address < ranges[after - 1].end
}

impl Image<'_> {
    pub fn convention(&self) -> &'static Convention {
        Convention::of(self.processor, self.platform)
    }

    /// `address` as the processor's arithmetic leaves it.
    pub fn wrapped(&self, address: u64) -> u64 {
        if self.processor.word() == 4 { address & 0xffff_ffff } else { address }
    }

    /// On ARM, the lowest bit of a pointer to code says that it is Thumb.
    pub fn without_mode(&self, address: u64) -> u64 {
        if self.processor == Processor::Arm && self.is_code(address) {
            address & !1
        } else {
            address
        }
    }

    /// Leaves every address of code without its mode.
    pub fn drop_modes(&mut self) {
        let code = &self.code;
        let symbols = self.symbols.iter_mut().map(|symbol| &mut symbol.address);
        let unwound = self.unwind.iter_mut().map(|unwind| &mut unwind.range.start);
        let pointers =
            self.pointers.iter_mut().map(|(_, target)| target).chain(self.linkage.values_mut());
        let all = symbols.chain(unwound).chain(pointers).chain(&mut self.entries);
        if self.processor == Processor::Arm {
            all.filter(|address| covers(code, **address)).for_each(|address| *address &= !1);
        }
    }

    /// Where the branch at `address` leads, given where its bytes say that it does.
    pub fn branch_target(&self, address: u64, encoded: u64) -> u64 {
        self.branch_targets.get(&address).copied().unwrap_or(encoded)
    }

    pub fn segment_at(&self, address: u64) -> Option<&Segment<'_>> {
        let after = self.segments.partition_point(|segment| segment.address <= address);
        let segment = &self.segments[after.checked_sub(1)?];
        (address - segment.address < segment.size).then_some(segment)
    }

    /// The bytes from `address` to the end of its segment; none if it is in no segment.
    pub fn bytes_from(&self, address: u64) -> &[u8] {
        let bytes =
            self.segment_at(address).and_then(|s| s.bytes.get((address - s.address) as usize..));
        bytes.unwrap_or_default()
    }

    pub fn bytes_of(&self, range: &Range<u64>) -> &[u8] {
        let bytes = self.bytes_from(range.start);
        &bytes[..bytes.len().min(range.end.saturating_sub(range.start) as usize)]
    }

    /// The little-endian number of `width` bytes, at most 8, at `address`.
    pub fn number_at(&self, address: u64, width: usize) -> Option<u64> {
        let mut word = [0; 8];
        word[..width].copy_from_slice(self.bytes_from(address).get(..width)?);
        Some(u64::from_le_bytes(word))
    }

    pub fn word_at(&self, address: u64) -> Option<u64> {
        self.number_at(address, self.processor.word().into())
    }

    /// The place in `pointers` of the first that is at `address` or later.
    pub fn first_pointer(&self, address: u64) -> usize {
        // Strings and constants mostly lie before all pointers.
        match self.pointers.first() {
            Some(&(first, _)) if first < address => {
                self.pointers.partition_point(|&(slot, _)| slot < address)
            }
            _ => 0,
        }
    }

    pub fn pointer_at(&self, slot: u64) -> Option<u64> {
        let &(found, target) = self.pointers.get(self.first_pointer(slot))?;
        (found == slot).then_some(target)
    }

    pub fn is_code(&self, address: u64) -> bool {
        covers(&self.code, address)
    }

    pub fn code_bytes(&self) -> usize {
        self.code.iter().map(|range| (range.end - range.start) as usize).sum()
    }

    pub fn is_constant(&self, address: u64) -> bool {
        self.segment_at(address).is_some_and(|s| !s.writable)
            || self.relocated_constants.contains(&address)
    }

    /// Whether a number written in an instruction is an address.
    pub fn is_absolute_address(&self, number: u64) -> bool {
        // Round numbers are flags and sizes far more often than addresses.
        self.fixed_addresses
            && number.trailing_zeros() < 16
            && number >= 0x1000
            && (self.segment_at(number).is_some() || self.imports.at(number).is_some())
    }
}
