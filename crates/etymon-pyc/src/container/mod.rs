//! The files in which bytecode arrives: `.pyc` files with any header or none, archives,
//! PyInstaller executables, and wrappers that decode and `exec` it. Names and extensions count for
//! nothing here, and nothing is run.

mod archive;
mod fit;
mod foreign;
mod header;
mod pyinstaller;
mod unpack;
pub mod wrapper;
mod zip;

pub use archive::{Archive, Member, Role};
pub use foreign::Foreign;
pub use header::{Bytecode, has_header, read_bytecode, with_header};
pub use unpack::Allowance;

use etymon_core::limits::python_input::{MEMBER_BYTES, UNPACK_RATIO};

use crate::MarshalError;

/// Why a file, or a part of one, gives no bytecode.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("is empty")]
    Empty,
    #[error("is {0}, not Python bytecode, an archive of it, or a wrapper around it")]
    Unrelated(&'static str),
    #[error(transparent)]
    Foreign(#[from] Foreign),
    #[error(transparent)]
    Marshal(#[from] MarshalError),
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("unpacks to more than the limit of {} MiB; it may be a decompression bomb", MEMBER_BYTES >> 20)]
    TooLarge,
    #[error("unpacks to more than {UNPACK_RATIO} times its size; it may be a decompression bomb")]
    Bomb,
}

impl Refusal {
    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// The list of members, if `data` is an archive.
pub fn read_archive(data: &[u8]) -> Option<Result<Archive, Refusal>> {
    // A constant in bytecode may itself be a whole archive.
    if header::has_header(data) || header::starts_code(data) {
        return None;
    }
    pyinstaller::read_modules(data)
        .or_else(|| pyinstaller::read_executable(data))
        .or_else(|| zip::read(data))
}
