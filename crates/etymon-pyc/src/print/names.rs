//! Names, comments, and source text that the compiler kept.

use std::fmt::Write;

use etymon_core::text::printable;
use unicode_ident::{is_xid_continue, is_xid_start};

use super::Printer;

#[rustfmt::skip]
fn is_keyword(name: &str) -> bool {
    matches!(
        name,
        "False" | "None" | "True" | "and" | "as" | "assert" | "async" | "await" | "break" | "class"
            | "continue" | "def" | "del" | "elif" | "else" | "except" | "finally" | "for" | "from"
            | "global" | "if" | "import" | "in" | "is" | "lambda" | "nonlocal" | "not" | "or"
            | "pass" | "raise" | "return" | "try" | "while" | "with" | "yield"
    )
}

/// The letters, digits and underscore of ASCII, which nearly every name is made of.
const IN_WORDS: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

pub fn is_identifier(name: &str) -> bool {
    if name.bytes().all(|byte| IN_WORDS[usize::from(byte)]) {
        return name.as_bytes().first().is_some_and(|first| !first.is_ascii_digit())
            && !is_keyword(name);
    }
    let mut characters = name.chars();
    characters.next().is_some_and(|first| first == '_' || is_xid_start(first))
        && characters.all(is_xid_continue)
        && !is_keyword(name)
}

/// Whether `text` stays in its place when written where an expression belongs: it is on one line,
/// closes its own brackets and strings, and holds nothing that ends an expression.
pub(super) fn is_contained(text: &str) -> bool {
    let mut depth = 0usize;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let before = &text[..text.len() - rest.len()];
        rest = &rest[first.len_utf8()..];
        match first {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            '\'' | '"' => match after_string(&text[before.len()..]) {
                Some(after) => rest = after,
                None => return false,
            },
            '=' if rest.starts_with('=') || before.ends_with(['=', '<', '>', '!']) => {}
            ':' if before.contains("lambda") => {}
            ':' | '=' if depth == 0 => return false,
            ')' | ']' | '}' | '#' | ';' | '\\' => return false,
            _ => {}
        }
    }
    depth == 0 && !text.trim().is_empty() && printable(text) == text
}

/// What follows the string literal that `text` starts with.
fn after_string(text: &str) -> Option<&str> {
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, body) = text.split_at(if is_triple { 3 } else { 1 });
    let mut characters = body.chars();
    loop {
        if let Some(after) = characters.as_str().strip_prefix(quote) {
            return Some(after);
        }
        if characters.next()? == '\\' {
            characters.next()?;
        }
    }
}

impl Printer<'_> {
    /// A name that the compiler mangles in a class: `_Class__private` is written `__private`.
    pub(super) fn name(&mut self, name: &str) {
        let private =
            name.strip_prefix('_').and_then(|rest| rest.strip_prefix(self.class)).filter(|rest| {
                !self.class.is_empty() && rest.starts_with("__") && !rest.ends_with("__")
            });
        self.identifier(private.unwrap_or(name));
    }

    /// Obfuscators use names that no source can spell. Each gets a spelling of its own.
    pub(super) fn identifier(&mut self, name: &str) {
        if is_identifier(name) {
            return self.put(name);
        }
        self.put("_");
        for character in name.chars() {
            if character.is_ascii_alphanumeric() {
                self.out.push(character);
            } else {
                let _ = write!(self.out, "_{:x}_", u32::from(character));
            }
        }
        self.put("_");
    }

    pub(super) fn dotted_name(&mut self, name: &str) {
        for (index, part) in name.split('.').enumerate() {
            self.put(if index > 0 { "." } else { "" });
            self.identifier(part);
        }
    }

    pub(super) fn comment(&mut self, text: &str) {
        for line in text.lines() {
            self.start_line();
            self.put("# ");
            // In the first two lines of a file, these would choose its encoding.
            let line =
                printable(line).replace("coding:", "coding :").replace("coding=", "coding =");
            self.put(&line.replace(['\u{2028}', '\u{2029}'], " "));
            self.end_line();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Version;

    #[test]
    fn kept_source_must_stay_in_its_place() {
        for text in ["dict[str, 'a#b)']", "Annotated[int, f(x=1)]", "a == b", "x[1:2]"] {
            assert!(is_contained(text), "{text}");
        }
        for text in ["int): pass", "int\nimport os", "int; x", "int # x", "'open", "int = 1", ""] {
            assert!(!is_contained(text), "{text}");
        }
    }

    #[test]
    fn names_and_comments_cannot_start_a_line() {
        let mut printer = Printer::new(Version::V3_12);
        printer.name("a\nimport os");
        printer.comment("x\rimport os\ny");
        assert_eq!(printer.out, "_a_a_import_20_os_# x\\rimport os\n# y\n");
    }
}
