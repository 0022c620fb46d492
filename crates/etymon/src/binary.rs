//! Opens a binary for any job, and says where in it a function is.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use etymon_binary::{Analysis, Hints};
use etymon_core::limits::binary::FILE_BYTES;
use etymon_core::{About, Result, files};
use memmap2::Mmap;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

/// Maps a file, so that its debug information costs no memory.
pub fn open(path: &Path) -> Result<Mmap> {
    crate::checkpoint();
    let file = files::open(path, FILE_BYTES)?;
    // SAFETY: the bytes are only read. Every parser checks its bounds against a length that
    // cannot change, so another process that rewrites the file gives a wrong answer at worst.
    unsafe { Mmap::map(&file) }.about(path)
}

/// Gives back the memory of the pages read so far. They are read again if they are needed.
pub fn release(bytes: &Mmap) {
    // SAFETY: the mapping is never written, so its pages come back as they were.
    #[cfg(unix)]
    let _ = unsafe { bytes.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
}

pub fn analyse(path: &Path, hints: &Hints) -> Result<Analysis> {
    etymon_binary::analyse(&open(path)?, hints).about(path)
}

/// With the names in its debug file, if there is one in a usual place.
pub fn analyse_reference(path: &Path) -> Result<Analysis> {
    let bytes = open(path)?;
    let names = crate::debug_files::beside(path, &bytes)?;
    etymon_binary::analyse(&bytes, &Hints { names: &names, ..Hints::default() }).about(path)
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Written and read in hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{:#x}", self.0))
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        u64::from_str_radix(digits, 16)
            .map(Self)
            .map_err(|_| format!("`{text}` is not a hexadecimal address"))
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Where a function is, as `nm` prints it. In an object file that is an offset in a section.
#[derive(Debug, Clone, Serialize)]
pub struct Place {
    pub address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
}

impl Place {
    pub(crate) fn of(analysis: &Analysis, function: usize) -> Self {
        let address = analysis.program.functions[function].address;
        let after = analysis.placements.partition_point(|placement| placement.address <= address);
        let placement = after.checked_sub(1).map(|place| &analysis.placements[place]);
        Self {
            address: Address(address - placement.map_or(0, |placement| placement.address)),
            member: placement.and_then(|placement| placement.member.clone()),
            section: placement.map(|placement| placement.section.clone()),
        }
    }
}
