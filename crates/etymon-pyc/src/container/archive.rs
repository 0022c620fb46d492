//! What all kinds of archive have in common: members that are unpacked one at a time.

use std::ops::Range;

use etymon_core::limits::python_input::{ARCHIVE_MEMBERS, MEMBER_BYTES};

use super::Refusal;
use super::unpack::{Allowance, Packing};
use crate::Version;

#[derive(Default)]
pub struct Archive {
    pub members: Vec<Member>,
    /// The Python that the archive says its bytecode is for.
    pub version: Option<Version>,
    /// Its members are modules of the program around it, and belong beside that program's own.
    pub is_module_store: bool,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It may hold anything.
    File,
    /// The archive says that it is bytecode.
    Module,
    /// The module that the program starts with.
    EntryScript,
}

pub struct Member {
    /// Folders and file, as the archive gives them: not yet fit to be a path.
    pub name: String,
    pub role: Role,
    pub(super) range: Range<usize>,
    pub(super) packing: Result<Packing, Refusal>,
    pub(super) declared_size: Option<u64>,
    pub(super) checksum: Option<u32>,
}

impl Archive {
    pub(super) fn add(&mut self, member: Member) -> Result<(), Refusal> {
        if self.members.len() == ARCHIVE_MEMBERS {
            return Err(Refusal::Unsupported(format!("lists more than {ARCHIVE_MEMBERS} members")));
        }
        self.members.push(member);
        Ok(())
    }
}

impl Member {
    pub(super) fn new(name: String, role: Role, range: Range<usize>, packing: Packing) -> Self {
        Self { name, role, range, packing: Ok(packing), declared_size: None, checksum: None }
    }

    /// The member's bytes. `archive` is the data that its list was read from.
    pub fn unpack(&self, archive: &[u8], allowance: &Allowance) -> Result<Vec<u8>, Refusal> {
        if self.declared_size.is_some_and(|size| size > MEMBER_BYTES as u64) {
            return Err(Refusal::TooLarge);
        }
        let packing = self.packing.clone()?;
        let packed = archive.get(self.range.clone());
        let packed = packed.ok_or_else(|| Refusal::damaged("it lies outside its archive"))?;
        let bytes = packing.unpack(packed, allowance)?;
        let mut checksum = flate2::Crc::new();
        match self.checksum.inspect(|_| checksum.update(&bytes)) {
            Some(expected) if expected != checksum.sum() => {
                Err(Refusal::damaged("its checksum is wrong"))
            }
            _ => Ok(bytes),
        }
    }
}
