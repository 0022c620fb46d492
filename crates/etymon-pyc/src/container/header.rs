//! Finds the code object in a `.pyc` file and tells its version, trusting the header no further
//! than the bytecode bears it out.

use super::foreign::{self, Foreign, python_of_magic};
use super::{Refusal, fit};
use crate::{Code, MarshalError, Version, marshal};

const HEADER_SIZE: usize = 16;
/// The farthest from the start that code is looked for, to allow for a header written twice.
const LONGEST_HEADER: usize = 32;

/// How many times better another version must fit, so that one damaged function does not overrule
/// the header.
const BENEFIT_OF_DOUBT: usize = 8;

pub struct Bytecode<'a> {
    pub code: Code<'a>,
    /// The marshal data that `code` was read from.
    pub data: &'a [u8],
    /// Where the version was inferred, the others that fit as well.
    pub also_fits: Vec<Version>,
    /// Why the version had to be inferred, if it had.
    pub doubt: Option<String>,
}

fn magic(data: &[u8]) -> Option<u16> {
    match data {
        [low, high, b'\r', b'\n', ..] => Some(u16::from_le_bytes([*low, *high])),
        _ => None,
    }
}

/// Whether `data` starts with the magic number of some Python.
pub fn has_header(data: &[u8]) -> bool {
    let is_known = |magic| python_of_magic(magic).is_some() || Foreign::from_magic(magic).is_some();
    // Two characters and a Windows line break can look like one.
    magic(data).is_some_and(is_known) && !foreign::is_text(data)
}

/// Marshalled code as a `.pyc` file, with no flags, time or size of its source.
pub fn with_header(data: &[u8], version: Version) -> Vec<u8> {
    [&version.magic().to_le_bytes()[..], b"\r\n", &[0; 12], data].concat()
}

/// Whether `data` starts as a marshalled code object does: its type, then counts of parameters.
pub fn starts_code(data: &[u8]) -> bool {
    matches!(data, [b'c' | 0xe3, _, 0, 0, 0, _, 0, 0, 0, ..])
}

/// Reads a `.pyc` file or bare marshal data. `hint` is the version that its surroundings suggest.
pub fn read_bytecode(data: &[u8], hint: Option<Version>) -> Result<Bytecode<'_>, Refusal> {
    let magic = magic(data).filter(|_| has_header(data));
    let stated = magic.and_then(Version::from_magic);
    let expected = stated.or(hint);
    let usual = if magic.is_some() { HEADER_SIZE } else { 0 };
    let mut error = None;
    let starts = [usual].into_iter().chain((0..=LONGEST_HEADER).filter(|&start| start != usual));
    for start in starts.filter(|&start| data.get(start..).is_some_and(starts_code)) {
        match infer(&data[start..], expected) {
            Ok((misfits, mut bytecode)) => {
                if let Some(foreign) = magic.and_then(Foreign::from_magic).filter(|_| misfits > 0) {
                    return Err(foreign.into());
                }
                if start != usual || Some(bytecode.code.version) != expected {
                    bytecode.doubt = Some(doubt(magic, start, bytecode.code.version));
                }
                return Ok(bytecode);
            }
            Err(cause) => error = error.or(Some(cause)),
        }
    }
    Err(match (magic.and_then(Foreign::from_magic), error) {
        (Some(foreign), _) => foreign.into(),
        (None, Some(cause)) => cause.into(),
        (None, None) if magic.is_some() => {
            let rest = data.get(HEADER_SIZE..).unwrap_or_default();
            let read = marshal::read_code(rest, expected.unwrap_or(Version::V3_8));
            read.err().unwrap_or(MarshalError::Malformed("code object")).into()
        }
        (None, None) => foreign::describe(data),
    })
}

/// The reading with the fewest misfits, and their weighted number. `expected` wins a tie.
fn infer(data: &[u8], expected: Option<Version>) -> Result<(usize, Bytecode<'_>), MarshalError> {
    let others = Version::all().rev().filter(|&version| Some(version) != expected);
    let mut best: Option<(usize, Bytecode)> = None;
    let mut error = MarshalError::Truncated;
    for (index, version) in expected.into_iter().chain(others).enumerate() {
        let code = match marshal::read_code(data, version) {
            Ok(code) => code,
            // Another version's layout fails in its first few fields, so a deeper cause is truer.
            Err(cause) => {
                let is_shallow =
                    matches!(cause, MarshalError::UnknownType(_) | MarshalError::Malformed(_));
                if index == 0 || expected.is_none() && !is_shallow {
                    error = cause;
                }
                continue;
            }
        };
        let is_settled = Some(version) == expected && fit::is_evident(&code);
        let weight = if Some(version) == expected { 1 } else { BENEFIT_OF_DOUBT };
        let misfits = if is_settled { 0 } else { weight * fit::misfits(&code) };
        match &mut best {
            Some((fewest, _)) if *fewest < misfits => {}
            Some((fewest, bytecode)) if *fewest == misfits => bytecode.also_fits.push(version),
            _ => {
                best = Some((misfits, Bytecode { code, data, also_fits: Vec::new(), doubt: None }))
            }
        }
        if misfits == 0 && Some(version) == expected {
            break;
        }
    }
    best.ok_or(error)
}

fn doubt(magic: Option<u16>, start: usize, found: Version) -> String {
    match magic.map(|magic| (python_of_magic(magic), Version::from_magic(magic))) {
        None if start == 0 => "it has no header".into(),
        None => "its magic number is damaged".into(),
        Some((_, Some(stated))) if stated == found => {
            format!("its header has {start} bytes, not {HEADER_SIZE}")
        }
        Some((Some((3, minor)), None)) if minor == found.minor() => {
            "its header is that of a preview".into()
        }
        Some((Some((major, minor)), _)) => format!("its header says Python {major}.{minor}"),
        Some((None, _)) => "its header says that PyPy made it".into(),
    }
}
