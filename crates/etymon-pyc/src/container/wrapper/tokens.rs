//! Splits source into logical lines of tokens. It knows as much of Python as wrappers use, and
//! enough of the rest to step over it.

use std::rc::Rc;

use etymon_core::limits::python_input::WRAPPER_TOKENS;

#[derive(Clone, PartialEq)]
pub enum Token<'s> {
    Name(&'s str),
    Number(i64),
    Text(Rc<str>),
    Bytes(Rc<[u8]>),
    Symbol(char),
    /// A literal whose value is not worked out, such as a float or an f-string.
    Opaque,
}

pub struct Line<'s> {
    pub indent: usize,
    pub tokens: Vec<Token<'s>>,
}

/// The lines of `source`, which has `\n` for line breaks. What is over the limit is one opaque line.
pub fn lines(source: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let (mut rest, mut count) = (source, 0);
    while !rest.is_empty() {
        let indent = rest.len() - rest.trim_start_matches([' ', '\t', '\x0c']).len();
        let (mut tokens, mut brackets) = (Vec::new(), 0usize);
        while let Some(first) = rest.chars().next() {
            if count == WRAPPER_TOKENS {
                lines.push(Line { indent: 0, tokens: vec![Token::Opaque] });
                return lines;
            }
            match first {
                '\n' if brackets == 0 => break,
                '#' => rest = &rest[rest.find('\n').unwrap_or(rest.len())..],
                '\\' if rest.starts_with("\\\n") => rest = &rest[2..],
                ' ' | '\t' | '\x0c' | '\n' => rest = &rest[1..],
                _ => {
                    brackets += usize::from("([{".contains(first));
                    brackets = brackets.saturating_sub(usize::from(")]}".contains(first)));
                    tokens.push(token(&mut rest, first));
                    count += 1;
                }
            }
        }
        rest = rest.strip_prefix('\n').unwrap_or(rest);
        if !tokens.is_empty() {
            lines.push(Line { indent, tokens });
        }
    }
    lines
}

fn token<'s>(rest: &mut &'s str, first: char) -> Token<'s> {
    let length = rest.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(rest.len());
    let (word, after) = rest.split_at(length);
    let is_prefix = word.len() <= 2 && word.chars().all(|c| "rRbBuUfFtT".contains(c));
    if is_prefix && after.starts_with(['\'', '"']) {
        *rest = after;
        return literal(&word.to_ascii_lowercase(), quoted(rest)).unwrap_or(Token::Opaque);
    }
    *rest = &rest[length.max(first.len_utf8())..];
    match word {
        "" => Token::Symbol(first),
        _ if first.is_ascii_digit() => number(word).map_or(Token::Opaque, Token::Number),
        _ => Token::Name(word),
    }
}

fn number(word: &str) -> Option<i64> {
    let word = word.replace('_', "").to_ascii_lowercase();
    let mut radixes = [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)].into_iter();
    radixes.find_map(|(prefix, radix)| i64::from_str_radix(word.strip_prefix(prefix)?, radix).ok())
}

/// Takes a string off the front of `rest`, and returns what is between its quotes.
fn quoted<'s>(rest: &mut &'s str) -> &'s str {
    let bytes = rest.as_bytes();
    let quotes = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut end = quotes.len();
    while end < bytes.len() && !bytes[end..].starts_with(quotes) {
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    let body = &rest[quotes.len()..end.min(bytes.len())];
    *rest = rest.get(end + quotes.len()..).unwrap_or_default();
    body
}

fn literal<'s>(prefix: &str, body: &str) -> Option<Token<'s>> {
    if prefix.contains('t') || prefix.contains('f') && body.contains(['{', '}']) {
        return None;
    }
    let is_bytes = prefix.contains('b');
    let text = if prefix.contains('r') { body.into() } else { unescaped(body, is_bytes)? };
    if is_bytes {
        latin1(&text).map(|bytes| Token::Bytes(bytes.into()))
    } else {
        Some(Token::Text(text.into()))
    }
}

pub fn latin1(text: &str) -> Option<Vec<u8>> {
    text.chars().map(|c| u8::try_from(c).ok()).collect()
}

fn unescaped(mut body: &str, is_bytes: bool) -> Option<String> {
    let mut text = String::with_capacity(body.len());
    while let Some((plain, escape)) = body.split_once('\\') {
        text.push_str(plain);
        let letter = escape.chars().next()?;
        let digits = |from: usize, to: usize, radix| {
            Some((char::from_u32(u32::from_str_radix(escape.get(from..to)?, radix).ok()?), to))
        };
        let (meaning, length) = match letter {
            'x' => digits(1, 3, 16)?,
            'u' if !is_bytes => digits(1, 5, 16)?,
            'U' if !is_bytes => digits(1, 9, 16)?,
            'N' if !is_bytes => return None,
            '0'..='7' => {
                digits(0, escape.chars().take(3).take_while(|c| c.is_digit(8)).count(), 8)?
            }
            '\n' => {
                body = &escape[1..];
                continue;
            }
            _ => match "\\'\"abfnrtv".find(letter) {
                Some(index) => (Some(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[index].into()), 1),
                None => (Some('\\'), 0),
            },
        };
        text.push(meaning?);
        body = &escape[length..];
    }
    Some(text + body)
}
