//! Tokens: names, numbers, characters and strings.

use super::Lowering;
use crate::describe::term::{Id, Op};
use crate::{Node, Role};

impl<'a> Lowering<'a> {
    pub(super) fn token(&mut self, token: Node<'a>) -> Option<Id> {
        let text = token.text();
        Some(match (token.role(), token.kind()) {
            (Role::Punctuation, _) | (_, "statement_identifier") => return None,
            (Role::Number, _) => self.terms.number(number(text).unwrap_or(f64::MAX)),
            (Role::String, "char_literal" | "character_literal") => {
                self.terms.number(character(contents(text)).into())
            }
            (Role::String, _) => self.terms.add(Op::Text, contents(text), []),
            (_, "true") => self.terms.number(1.0),
            (_, "false" | "null" | "NULL" | "nullptr" | "null_literal" | "none") => {
                self.terms.number(0.0)
            }
            (_, "primitive_type" | "boolean_type") => self.built_in_type(text),
            (_, "type_identifier") if self.defined.contains(text) => return None,
            (_, "type_identifier") => self.terms.add(Op::Type, text, []),
            (_, "this") => self.terms.add(Op::Name, text, []),
            (Role::Keyword, _) => return None,
            _ if text == "endl" => self.terms.add(Op::Text, "\\n", []),
            _ if is_lambda_parameter(token) => self.declare(text, 0, []),
            _ => self.terms.add(Op::Name, self.outside_name(text), []),
        })
    }

    /// Nothing, for a function that is defined here.
    pub(super) fn outside_name(&self, name: &'a str) -> &'a str {
        if self.defined.contains(name) { "" } else { name }
    }

    /// Widths and signs say little about what code does.
    pub(super) fn built_in_type(&mut self, text: &str) -> Id {
        let family = match text {
            _ if text.contains("char") => "char",
            _ if text.contains("float") || text.contains("double") => "float",
            "void" => "void",
            _ => "int",
        };
        self.terms.add(Op::Type, family, [])
    }
}

/// Java's `x -> ...` has no list around its one parameter.
fn is_lambda_parameter(token: Node) -> bool {
    token.field() == "parameters"
}

fn number(text: &str) -> Option<f64> {
    let plain = text.replace(['_', '\''], "").to_ascii_lowercase();
    let digits = plain.trim_start_matches(['-', '+']).trim_end_matches(['u', 'l']);
    let in_radix = |digits: &str, radix| u64::from_str_radix(digits, radix).ok();
    let whole = match digits.split_at_checked(2) {
        Some(("0x", rest)) => in_radix(rest, 16),
        Some(("0b", rest)) => in_radix(rest, 2),
        Some(("0o", rest)) => in_radix(rest, 8),
        _ => digits.strip_prefix('0').and_then(|rest| in_radix(rest, 8)),
    };
    let size = whole.map(|whole| whole as f64);
    let size = size.or_else(|| digits.trim_end_matches(['f', 'd']).parse().ok())?;
    Some(if text.starts_with('-') { -size } else { size })
}

/// Without its prefix and its quotes.
fn contents(literal: &str) -> &str {
    let quoted = literal.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    let marks = if quoted.starts_with("\"\"\"") || quoted.starts_with("'''") { 3 } else { 1 };
    quoted.get(marks..quoted.len().saturating_sub(marks)).unwrap_or_default()
}

fn character(contents: &str) -> u32 {
    let first = |text: &str| text.chars().next().map_or(0, u32::from);
    match contents.strip_prefix('\\') {
        None => first(contents),
        Some("n") => 10,
        Some("t") => 9,
        Some("r") => 13,
        Some(escape) => match escape.strip_prefix(['x', 'u']) {
            Some(digits) => u32::from_str_radix(digits, 16),
            None => u32::from_str_radix(escape, 8),
        }
        .unwrap_or(first(escape)),
    }
}
