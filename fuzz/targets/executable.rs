//! Executables, objects, archives and raw dumps, from loading to description, and what goes with
//! them: debug files, FLIRT signatures and mangled names.
#![no_main]

use etymon_binary::asm::{self, Executable};
use etymon_binary::flirt::Signatures;
use etymon_binary::symbol_table::{Symbol, with_symbols};
use etymon_binary::{Hints, debug, demangle, packaging, toolchain};
use etymon_fuzz::exercise;
use libfuzzer_sys::fuzz_target;

/// Parts a binary from the debug file that follows it in one input.
const DEBUG_FILE: &[u8] = b"<debug file>";
/// Of the functions whose instructions are listed.
const LISTED: usize = 16;

fuzz_target!(init: etymon_fuzz::start(), |bytes: &[u8]| {
    match memchr::memmem::find(bytes, DEBUG_FILE) {
        Some(end) => {
            let names = debug::names(&bytes[..end], &bytes[end + DEBUG_FILE.len()..]);
            names.iter().for_each(|names| analyse(&bytes[..end], names));
        }
        None if etymon_binary::recognises(bytes) => analyse(bytes, &[]),
        None => {
            exercise!(packaging::detect(bytes), str::from_utf8(bytes).map(demangle));
            exercise!(Signatures::parse(bytes).map(|it| it.fitting(&[0x55; 99]).len()));
        }
    }
});

fn analyse(bytes: &[u8], names: &[debug::Name]) {
    exercise!(packaging::detect(bytes), debug::link(bytes));
    let Ok((analysis, code)) = etymon_binary::open(bytes, &Hints { names, ..Hints::default() })
    else {
        return;
    };
    let functions = &analysis.program.functions;
    exercise!(
        code.packing(),
        toolchain::by_tables(&code),
        toolchain::by_marks(bytes),
        etymon_index::ties(&analysis.program)
    );
    for (place, function) in functions.iter().enumerate().take(LISTED) {
        exercise!(code.flow(place, &|target| target.address), code.bytes_from(place));
        exercise!(code.text(function.address), function.names.first().map(|it| demangle(it)));
        for target in code.lines(place).into_iter().filter_map(|line| line.target) {
            exercise!(code.string(target.address));
        }
    }
    let symbols = functions.iter().map(|function| Symbol {
        name: "found",
        address: function.address,
        size: function.size.into(),
    });
    exercise!(with_symbols(bytes, &Vec::from_iter(symbols)));
    if let Ok(executable) = Executable::open(bytes) {
        exercise!(etymon_binary::tokens(bytes));
        executable.functions.iter().take(1).for_each(|it| assemble_again(executable.bytes(it)));
    }
}

fn assemble_again(code: &[u8]) {
    let mut offset = 0;
    for tokens in asm::decode(code, 0, code.len()) {
        exercise!(tokens.effects(), tokens.assemble(offset, code.len()));
        offset += tokens.shape.length() as usize;
    }
}
