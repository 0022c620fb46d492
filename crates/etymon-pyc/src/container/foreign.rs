//! Python programs that hold no bytecode that can be read here, so that the user is told why.

use memchr::memmem;

use super::Refusal;
use crate::{Code, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Foreign {
    #[error("is for Python {0}.{1}; only {oldest} to {newest} can be decompiled", oldest = range().0, newest = range().1)]
    OtherPython(u8, u8),
    #[error("is PyPy bytecode, which is not CPython's and cannot be decompiled")]
    PyPy,
    #[error(
        "is protected by PyArmor: the real bytecode is encrypted, and only its loader can be read"
    )]
    PyArmor,
    #[error("was compiled by Nuitka to machine code: the program's bytecode is not in it")]
    Nuitka,
    #[error("was compiled by Cython to machine code, and holds no bytecode")]
    Cython,
}

fn range() -> (Version, Version) {
    let mut all = Version::all();
    (all.next().unwrap_or(Version::V3_8), all.next_back().unwrap_or(Version::V3_8))
}

/// The first magic number of each version of Python 3 before they came in steps of 50, from 3.11.
const FIRST_MAGIC: [u16; 11] = [3000, 3141, 3160, 3190, 3250, 3320, 3360, 3390, 3400, 3420, 3430];

/// The CPython, preview or final, that wrote this magic number.
pub fn python_of_magic(magic: u16) -> Option<(u8, u8)> {
    Some(match magic {
        3000..3450 => (3, FIRST_MAGIC.partition_point(|&first| first <= magic) as u8 - 1),
        3450..4500 => (3, 11 + ((magic - 3450) / 50) as u8),
        20121 => (1, 5),
        50428 => (1, 6),
        50823 => (2, 0),
        60202 => (2, 1),
        60717 => (2, 2),
        62011..=62021 => (2, 3),
        62041..=62061 => (2, 4),
        62071..=62131 => (2, 5),
        62151..=62161 => (2, 6),
        62171..=62211 => (2, 7),
        _ => return None,
    })
}

impl Foreign {
    pub(super) fn from_magic(magic: u16) -> Option<Self> {
        match python_of_magic(magic) {
            Some((3, minor)) if Version::from_minor(minor).is_some() => None,
            Some((major, minor)) => Some(Self::OtherPython(major, minor)),
            // PyPy 3 counts in steps of 16, and PyPy 2.7 adds 7 to CPython's number.
            None => (magic == 62218 || (48..1024).contains(&magic) && magic.is_multiple_of(16))
                .then_some(Self::PyPy),
        }
    }

    /// Whether this module only hands an encrypted program to a protector's runtime.
    pub fn of_loader(code: &Code) -> Option<Self> {
        let is_runtime = |name: &&str| name.starts_with("__pyarmor") || *name == "__armor_enter__";
        code.names.iter().any(is_runtime).then_some(Self::PyArmor)
    }
}

pub fn executable_kind(data: &[u8]) -> Option<&'static str> {
    match data {
        [0x7f, b'E', b'L', b'F', ..] => Some("an ELF executable"),
        [b'M', b'Z', ..] => Some("a Windows executable"),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..]
        | [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, ..44, ..] => Some("a Mach-O executable"),
        _ => None,
    }
}

/// What `data` is, given that it is no bytecode, archive or wrapper.
pub fn describe(data: &[u8]) -> Refusal {
    let has =
        |marks: &[&str]| marks.iter().any(|mark| memmem::find(data, mark.as_bytes()).is_some());
    // This program holds the marks too, but never followed by a zero.
    let has_symbol = |marks: &[&str]| marks.iter().any(|mark| has(&[&format!("{mark}\0")]));
    match executable_kind(data) {
        _ if data.is_empty() => Refusal::Empty,
        Some(_)
            if has_symbol(&[
                "NUITKA_ONEFILE_PARENT",
                "nuitka_module_loader",
                "__nuitka_version__",
            ]) =>
        {
            Foreign::Nuitka.into()
        }
        Some(_) if has_symbol(&["cython_runtime", "__pyx_capi__"]) => Foreign::Cython.into(),
        Some(_) if has_symbol(&["PyInit_pyarmor_runtime"]) => Foreign::PyArmor.into(),
        Some(_)
            if has_symbol(&["_MEIPASS"])
                && has_symbol(&["pyi-runtime-tmpdir", "PYINSTALLER_STRICT_UNPACK_MODE"]) =>
        {
            Refusal::damaged("it is a PyInstaller executable whose archive is missing or cut short")
        }
        Some(kind) => Refusal::Unrelated(kind),
        None if has(&["__pyarmor__(__name__"]) => Foreign::PyArmor.into(),
        None if is_text(data) => Refusal::Unrelated("text"),
        None => Refusal::Unrelated("data of an unknown kind"),
    }
}

/// Python refuses source that holds a zero byte, and nearly every other format has one early.
pub fn is_text(data: &[u8]) -> bool {
    memchr::memchr(0, data).is_none()
}
