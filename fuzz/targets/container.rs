//! Zips, PyInstaller executables and wrappers, down to the bytecode in them.
#![no_main]

use etymon_core::limits::python_input::ARCHIVE_DEPTH;
use etymon_fuzz::exercise;
use etymon_pyc::Version;
use etymon_pyc::container::{Allowance, Refusal, read_archive, read_bytecode, wrapper};
use libfuzzer_sys::fuzz_target;

fuzz_target!(init: etymon_fuzz::start(), |bytes: &[u8]| {
    exercise!(open(bytes, None, &Allowance::for_input(bytes.len()), 0));
});

/// As in `decompile`, only a bomb ends the work on the whole file.
fn open(
    bytes: &[u8],
    version: Option<Version>,
    allowance: &Allowance,
    depth: usize,
) -> Result<(), Refusal> {
    match read_archive(bytes) {
        Some(Ok(archive)) if depth < ARCHIVE_DEPTH => {
            for member in &archive.members {
                match member.unpack(bytes, allowance) {
                    Ok(inner) => open(&inner, archive.version.or(version), allowance, depth + 1)?,
                    Err(Refusal::Bomb) => return Err(Refusal::Bomb),
                    Err(_) => {}
                }
            }
        }
        Some(_) => {}
        None => exercise!(match read_bytecode(bytes, version) {
            Ok(bytecode) => wrapper::unwrap_code(&bytecode.code, allowance),
            Err(_) => wrapper::unwrap_source(bytes, allowance),
        }),
    }
    Ok(())
}
