//! The versions of CPython whose bytecode can be read.

use std::fmt;

use crate::bytecode::table::Table;
use crate::bytecode::tables::TABLES;

/// A minor version of CPython 3. Its patch releases share one magic number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    minor: u8,
}

impl Version {
    pub const V3_8: Self = Self { minor: 8 };
    pub const V3_9: Self = Self { minor: 9 };
    pub const V3_10: Self = Self { minor: 10 };
    pub const V3_11: Self = Self { minor: 11 };
    pub const V3_12: Self = Self { minor: 12 };
    pub const V3_13: Self = Self { minor: 13 };
    pub const V3_14: Self = Self { minor: 14 };
    pub const V3_15: Self = Self { minor: 15 };

    /// Every supported version, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        TABLES.iter().map(|table| Self { minor: table.minor })
    }

    pub fn from_minor(minor: u8) -> Option<Self> {
        Self::all().find(|version| version.minor == minor)
    }

    /// The version whose final releases start a `.pyc` with this little-endian number.
    pub fn from_magic(magic: u16) -> Option<Self> {
        Self::all().find(|version| version.magic() == magic)
    }

    pub fn minor(self) -> u8 {
        self.minor
    }

    pub fn magic(self) -> u16 {
        self.table().magic
    }

    /// The source text of what `LOAD_COMMON_CONSTANT` loads, such as `AssertionError` or `-1`.
    pub fn common_constant(self, index: u32) -> Option<&'static str> {
        self.table().common_constants.get(index as usize).copied()
    }

    pub(crate) fn table(self) -> &'static Table {
        TABLES[usize::from(self.minor - Self::V3_8.minor)]
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "3.{}", self.minor)
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
