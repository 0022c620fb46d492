//! What a code object says beside its instructions.

use super::Difference;
use crate::{Code, Constant, Text, Version, flags};

pub fn difference(old: &Code, new: &Code) -> Option<Difference> {
    let agreements = [
        ("name", (old.name, old.qualname) == (new.name, new.qualname)),
        ("signature", signature(old) == signature(new)),
        ("set of flags", code_flags(old) == code_flags(new)),
        ("closure", closure(old) == closure(new)),
        ("docstring", docstring(old) == docstring(new)),
    ];
    let (part, _) = agreements.into_iter().find(|(_, agrees)| !agrees)?;
    Some(Difference::new(format!("another {part}")))
}

/// Python 3.8.3 moved the flag of `from __future__ import annotations`.
fn code_flags(code: &Code) -> u32 {
    const EARLY: u32 = flags::FUTURE_ANNOTATIONS >> 4;
    let is_early = code.version == Version::V3_8 && code.has_flag(EARLY);
    if is_early { code.flags & !EARLY | flags::FUTURE_ANNOTATIONS } else { code.flags }
}

fn signature<'c>(code: &'c Code) -> ([u32; 3], Option<&'c [&'c str]>) {
    let counts = [code.positional_only_count, code.argument_count, code.keyword_only_count];
    (counts, code.variables.get(..code.parameter_count()))
}

/// The order of free variables must agree with the closure that the parent builds; that of cells
/// need not.
fn closure<'c>(code: &'c Code) -> (Vec<&'c str>, &'c [&'c str]) {
    let mut cells = code.cell_variables.clone();
    cells.sort_unstable();
    (cells, &code.free_variables)
}

/// A function's docstring is its first constant, which no instruction loads.
fn docstring<'c>(code: &Code<'c>) -> Option<Text<'c>> {
    let may_have_one = if code.version >= Version::V3_14 {
        code.has_flag(flags::HAS_DOCSTRING)
    } else {
        code.has_flag(flags::OPTIMIZED) && !code.name.starts_with('<')
    };
    match code.constants.first() {
        Some(Constant::Str(text)) if may_have_one => Some(*text),
        _ => None,
    }
}
