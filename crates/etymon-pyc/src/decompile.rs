//! The way in: a module's code to its source.

use std::collections::BTreeMap;
use std::ops::Range;

use bumpalo::Bump;

use crate::recover::Session;
use crate::translation::Draft;
use crate::{Code, CodeId, print};

/// What a caller that checks the source can ask for on another try. Choices for different code
/// objects do not affect each other.
#[derive(Debug, Default, Clone)]
pub struct Choices {
    /// Which structuring to use, below `Function::alternatives`. Without an entry it is 0, the best.
    pub alternatives: BTreeMap<CodeId, u32>,
    /// Comments to put at the start of functions.
    pub comments: BTreeMap<CodeId, String>,
    /// Functions to write as failed, each with the reason.
    pub abandoned: BTreeMap<CodeId, String>,
}

pub(crate) static NO_CHOICES: Choices = Choices {
    alternatives: BTreeMap::new(),
    comments: BTreeMap::new(),
    abandoned: BTreeMap::new(),
};

#[derive(Debug, Clone)]
pub struct Module {
    pub source: String,
    /// Every code object that live code loads, in the order of their ids, so the module is first.
    pub functions: Vec<Function>,
}

#[derive(Debug, Clone)]
pub struct Function {
    pub id: CodeId,
    pub qualname: String,
    /// Why its disassembly stands in the source instead.
    pub failure: Option<String>,
    /// How many structurings there are to choose from. At least 1.
    pub alternatives: u32,
    /// Whether a translator was asked for its expressions, and not the rules.
    pub is_translated: bool,
    /// Its lines in the source, counted from 1. Empty for code that is part of an expression.
    pub lines: Range<u32>,
}

/// Recovers the source of a module. Code that cannot be recovered costs only itself.
pub fn decompile(code: &Code, choices: &Choices) -> Module {
    write_draft(code, choices, None)
}

/// The same, with a translator's answers in the place of the rules, where the draft has it so.
pub fn write_draft(code: &Code, choices: &Choices, draft: Option<&Draft>) -> Module {
    let arena = Bump::with_capacity(1 << 16);
    let mut session = Session::new(&arena, code, choices, draft);
    let (body, mut functions) = (session.read(code), session.functions);
    let (source, spans) = print::module(body, code.id, code.version);
    for (id, lines) in spans {
        functions.entry(id).and_modify(|function| function.lines = lines);
    }
    Module { source, functions: functions.into_values().collect() }
}
