//! Which compilers built a file, by the marks that they and their runtimes leave.

use std::sync::OnceLock;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};

use crate::{Code, go};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Toolchain {
    Go,
    Rust,
    Delphi,
    Msvc,
    MinGw,
    Clang,
    Gcc,
}

/// A fixed text, and a pattern for what follows it, whose group holds the version. A toolchain's
/// first mark that is found counts.
const MARKS: [(Toolchain, &str, &str); 7] = [
    (Toolchain::Rust, "rustc version ", r"^(1\.\d+\.\d+)"),
    (Toolchain::Rust, "/rustc/", r"^[0-9a-f]{40}[/\\]"),
    (Toolchain::Delphi, "Embarcadero Delphi for Win", r"^\d\d compiler version (\d+\.\d+)"),
    (Toolchain::Delphi, r"SOFTWARE\Borland\Delphi\RTL", r"^\x00"),
    (Toolchain::MinGw, "Mingw", r"^(?:-w64)? runtime failure:\n?\x00"),
    (Toolchain::Clang, "clang version ", r"^(\d+\.\d+\.\d+)"),
    (Toolchain::Gcc, "GCC: (", r"^[^\x00]+?\) (\d+(?:\.\d+)*)"),
];
/// Object files bring a mark each, and most are the same.
const READ_MARKS: usize = 64;
const TRIED_TEXTS: usize = 1 << 14;
const MARK_BYTES: usize = 100;

/// Each is compiled once its text has been seen, since that takes longer than a small file does.
static PATTERNS: [OnceLock<Regex>; MARKS.len()] = [const { OnceLock::new() }; MARKS.len()];

/// A toolchain with its version.
pub type Found = (Toolchain, Option<String>);

/// Go leaves no mark but its tables.
pub fn by_tables(code: &Code) -> Option<Found> {
    code.image.is_go.then(|| (Toolchain::Go, go::version(&code.image)))
}

/// The most telling first.
pub fn by_marks(bytes: &[u8]) -> Vec<Found> {
    let is_windows = bytes.starts_with(b"MZ");
    let mut found: Vec<Found> = Vec::new();
    for (&(toolchain, text, rest), pattern) in MARKS.iter().zip(&PATTERNS) {
        let is_foreign = !is_windows && matches!(toolchain, Toolchain::Delphi | Toolchain::MinGw);
        if is_foreign || found.last().is_some_and(|(last, _)| *last == toolchain) {
            continue;
        }
        let compile = || RegexBuilder::new(rest).unicode(false).build().expect("a valid pattern");
        let marks = memmem::find_iter(bytes, text).take(TRIED_TEXTS).filter_map(|at| {
            let after = &bytes[at + text.len()..];
            pattern.get_or_init(compile).captures(&after[..after.len().min(MARK_BYTES)])
        });
        let versions = marks.take(READ_MARKS).map(|mark| {
            mark.get(1).map(|version| String::from_utf8_lossy(version.as_bytes()).into_owned())
        });
        // The C library's start-up code may come from an older compiler.
        let major =
            |version: &Option<String>| version.as_ref()?.split('.').next()?.parse::<u32>().ok();
        found.extend(versions.max_by_key(major).map(|version| (toolchain, version)));
    }
    let is_mingw = found.iter().any(|(toolchain, _)| *toolchain == Toolchain::MinGw);
    let linker = microsoft_linker(bytes).filter(|_| is_windows && !is_mingw);
    found.extend(linker.map(|version| (Toolchain::Msvc, Some(version))));
    found.sort_by_key(|(toolchain, _)| *toolchain as u8);
    found
}

/// Microsoft's linker signs the space before the PE header. LLVM's stand-in gives its version as 14.
fn microsoft_linker(bytes: &[u8]) -> Option<String> {
    let header = u32::from_le_bytes(*bytes.get(0x3c..)?.first_chunk()?) as usize;
    let [major, minor] = *bytes.get(header..)?.strip_prefix(b"PE\0\0")?.get(22..)?.first_chunk()?;
    let is_signed = memmem::find(&bytes[..header.min(4096)], b"Rich").is_some();
    (is_signed || major == 14).then(|| format!("{major}.{minor}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_program_is_by_the_linker_that_signed_it() {
        let mut program = vec![0; 0x200];
        program[..2].copy_from_slice(b"MZ");
        program[0x3d] = 1;
        program[0x100..0x102].copy_from_slice(b"PE");
        program[0x11a..0x11c].copy_from_slice(&[9, 0]);
        assert_eq!(by_marks(&program), []);
        program[0xe0..0xe4].copy_from_slice(b"Rich");
        assert_eq!(by_marks(&program), [(Toolchain::Msvc, Some("9.0".into()))]);
        program.extend(b"Mingw-w64 runtime failure:\n\0GCC: (GNU) 12-win32\0");
        assert_eq!(
            by_marks(&program),
            [(Toolchain::MinGw, None), (Toolchain::Gcc, Some("12".into()))]
        );
    }
}
