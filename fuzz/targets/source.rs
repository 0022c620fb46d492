//! Source and IR text, through each of its readers. The first byte says what the text is.
#![no_main]

use etymon_binary::Hints;
use etymon_cfront::{File, Settings};
use etymon_fuzz::exercise;
use etymon_source::lexed::Lexed;
use etymon_source::{Language, describe, hazards, ir, list};
use libfuzzer_sys::fuzz_target;

fuzz_target!(init: etymon_fuzz::start(), |bytes: &[u8]| {
    let Some((reader, text)) = bytes.split_first() else { return };
    let text = &String::from_utf8_lossy(text);
    match reader {
        b'c' => parse(Language::C, text),
        b'+' => parse(Language::Cpp, text),
        b'j' => parse(Language::Java, text),
        b'p' => parse(Language::Python, text),
        b'C' => compile("a.c", text),
        b'X' => compile("a.cpp", text),
        b's' => scan(text),
        b'i' => {
            let module = ir::Module::parse(text);
            exercise!(module.list(""), module.describe(""));
        }
        _ => {}
    }
});

fn parse(language: Language, text: &str) {
    let Ok(tree) = etymon_source::parse(language, text) else { return };
    exercise!(describe(tree.whole(), &[]), tree.whole().outline(""));
    for function in tree.functions() {
        exercise!(list(function.span, &[function.name]), function.outline());
        exercise!(function.has_chosen_name(), function.spell(&function.name_words()));
        exercise!(function.span.text(), function.span.lines());
    }
}

fn compile(path: &str, text: &str) {
    let made =
        etymon_cfront::translate(&[File { path, text, is_unit: true }], &Settings::default());
    if !made.definitions.is_empty() {
        exercise!(etymon_binary::analyse(&made.object, &Hints::default()));
    }
}

fn scan(text: &str) {
    let lexed = Lexed::new(text);
    let functions = lexed.functions();
    for routine in functions.iter().chain([&lexed.whole()]) {
        let description = hazards::Description::of(routine);
        exercise!(description.terms(), description.measures(&description.hazards));
        exercise!(routine.statements(), routine.fingerprint(), routine.lines());
    }
    exercise!(functions.first().map(|first| lexed.excerpt(&[first.name])));
}
