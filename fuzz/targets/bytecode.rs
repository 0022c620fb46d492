//! Marshal data, through everything that `decompile` does without an interpreter.
#![no_main]

use etymon_fuzz::exercise;
use etymon_pyc::container::read_bytecode;
use etymon_pyc::translation::{Arena, Body, Draft, Mode};
use etymon_pyc::{Choices, dead, decompile, disassemble, equivalence};
use libfuzzer_sys::fuzz_target;

fuzz_target!(init: etymon_fuzz::start(), |bytes: &[u8]| read(bytes));

fn read(bytes: &[u8]) {
    let Ok(bytecode) = read_bytecode(bytes, None) else { return };
    let (code, arena) = (&bytecode.code, &Arena::new());
    let module = decompile(code, &Choices::default());
    let mut choices = Choices::default();
    for function in module.functions.iter().filter(|it| it.alternatives > 1) {
        choices
            .alternatives
            .insert(function.id, 1 + bytes.len() as u32 % (function.alternatives - 1));
    }
    if !choices.alternatives.is_empty() {
        exercise!(decompile(code, &choices));
    }

    let cleaned = dead::remove(arena, code);
    if !cleaned.changed.is_empty() {
        exercise!(decompile(&cleaned.code, &Choices::default()));
    }
    exercise!(equivalence::compare(code, &cleaned.code), disassemble(code));

    exercise!(Draft::new(None).questions(arena, code).len());
    for function in code.with_descendants().into_values() {
        exercise!(Body::of(arena, function, Mode::Faithful));
    }
}
