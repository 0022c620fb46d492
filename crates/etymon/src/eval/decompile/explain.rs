//! Shows one failure: both sources, and both bytecodes around the first difference.

use std::fmt::Write;

use etymon_pyc::{Code, Function, disassemble, marshal};

use crate::decompile::verify::Recovery;

const MOST_LINES: usize = 70;
/// How many instructions are shown on each side of a difference.
const CONTEXT: usize = 7;

pub fn explain(
    original: &Code,
    source: Option<&[u8]>,
    recovery: &Recovery,
    function: &Function,
) -> String {
    let mut text = String::new();
    let mut section = |title: &str, lines: Vec<String>| {
        let _ = writeln!(text, "--- {title}\n{}", lines.join("\n"));
    };
    if let Some(source) = source {
        section("original source", definition(&String::from_utf8_lossy(source), original));
    }
    let check = recovery.check.as_ref().and_then(|check| check.as_ref().ok());
    let rebuilt =
        check.and_then(|check| marshal::read_code(check.rebuilt.as_ref()?, original.version).ok());
    let difference = recovery.difference(function).filter(|_| function.failure.is_none());
    let counterpart = difference.and_then(|difference| {
        rebuilt.as_ref()?.with_descendants().remove(&difference.counterpart?)
    });
    if let Some(counterpart) = counterpart {
        section(
            "decompiled source",
            definition(check.map_or("", |check| &check.source), counterpart),
        );
        if let Some((old, new)) = difference.and_then(|difference| difference.offsets) {
            section("original bytecode", around(original, old));
            section("bytecode of the decompiled source", around(counterpart, new));
        }
    }
    text
}

/// The lines of `source` that define `code`, judged by their indentation.
fn definition(source: &str, code: &Code) -> Vec<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = source.lines().skip(code.first_line.saturating_sub(1) as usize).peekable();
    let own = lines.peek().map_or(0, |line| indent(line));
    let mut has_begun = false;
    let belongs = |line: &&str| {
        let is_inside =
            line.trim().is_empty() || indent(line) > own || line.trim_start().starts_with(')');
        let belongs = code.name == "<module>" || is_inside || !has_begun;
        has_begun |= !is_inside && !line.trim_start().starts_with('@');
        belongs
    };
    lines
        .take_while(belongs)
        .filter(|line| !line.trim().is_empty())
        .take(MOST_LINES)
        .map(Into::into)
        .collect()
}

fn around(code: &Code, offset: u32) -> Vec<String> {
    let place = code.instructions().take_while(|instruction| instruction.start < offset).count();
    let listing = disassemble(code);
    // After its title, the listing has a line for each instruction.
    let own = listing.lines().skip(1).take_while(|line| !line.is_empty()).enumerate();
    let near = own.filter(|(index, _)| index.abs_diff(place) <= CONTEXT);
    near.map(|(index, line)| format!("{}{line}", if index == place { '>' } else { ' ' })).collect()
}
