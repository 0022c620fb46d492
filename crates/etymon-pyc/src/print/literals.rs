//! Constants, written so that the compiler makes the very same value again.

use std::fmt::Write;

use num_bigint::BigUint;

use super::expressions::Precedence;
use super::{Printer, WIDTH};
use crate::{Constant, Float, Text, Version};

/// CPython refuses decimal integers of more than 4,300 digits.
const MOST_DECIMAL_BITS: u64 = 14_000;

/// The bytes that stand for themselves in every kind of string, unless they are its quote.
const PLAIN: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = b' ';
    while byte <= b'~' {
        table[byte as usize] = !matches!(byte, b'\\' | b'{' | b'}');
        byte += 1;
    }
    table
};

/// A constant as source, on one line.
pub fn constant_text(constant: &Constant, version: Version) -> String {
    let mut printer = Printer::new(version);
    printer.breaks = 0;
    printer.constant(constant);
    printer.out
}

/// From 3.13 the compiler expands the tabs of a docstring and takes off its indentation.
pub fn survives_cleaning(Text(text): Text) -> bool {
    !text.contains(&b'\t') && !text.starts_with(b" ") && margin(text).is_none_or(|width| width == 0)
}

/// The least indentation of the lines after the first that are not blank.
fn margin(text: &[u8]) -> Option<usize> {
    let lines = text.split(|&byte| byte == b'\n').skip(1);
    lines.filter_map(|line| line.iter().position(|&byte| byte != b' ')).min()
}

pub(super) fn precedence(constant: &Constant) -> Precedence {
    match *constant {
        Constant::Int(..0) | Constant::Long { negative: true, .. } => Precedence::Unary,
        Constant::Float(Float(value)) if value.is_nan() => Precedence::Sum,
        Constant::Float(Float(value)) if value.is_sign_negative() => Precedence::Unary,
        Constant::Complex(Float(real), Float(imaginary))
            if real.to_bits() != 0 || imaginary.is_sign_negative() =>
        {
            Precedence::Sum
        }
        _ => Precedence::Atom,
    }
}

impl Printer<'_> {
    pub(super) fn constant(&mut self, constant: &Constant) {
        match constant {
            Constant::None => self.put("None"),
            Constant::Bool(value) => self.put(if *value { "True" } else { "False" }),
            Constant::StopIteration => self.put("StopIteration"),
            Constant::Ellipsis | Constant::Code(_) => self.put("..."),
            Constant::Int(value) => _ = write!(self.out, "{value}"),
            Constant::Long { negative, digits } => self.long(*negative, digits),
            Constant::Float(value) => self.float(value.0),
            Constant::Complex(real, imaginary) => self.complex(real.0, imaginary.0),
            Constant::Str(text) => self.string(*text),
            Constant::Bytes(bytes) => self.bytes(bytes),
            Constant::Tuple(items) if items.len() == 1 => {
                self.put("(");
                self.constant(&items[0]);
                self.put(",)");
            }
            Constant::Tuple(items) => self.constants("(", items, ")"),
            Constant::List(items) => self.constants("[", items, "]"),
            Constant::Slice(parts) => self.constants("slice(", &parts[..], ")"),
            Constant::FrozenSet(items) | Constant::Set(items) if items.is_empty() => {
                self.put("frozenset()");
            }
            Constant::FrozenSet(items) | Constant::Set(items) => self.constants("{", items, "}"),
            Constant::Dict(items) => {
                self.put("{");
                self.listed(items.as_chunks::<2>().0, |printer, pair| {
                    printer.separated(pair, ": ", Self::constant);
                });
                self.put("}");
            }
        }
    }

    fn constants(&mut self, open: &str, items: &[Constant], close: &str) {
        self.put(open);
        self.listed(items, Self::constant);
        self.put(close);
    }

    fn long(&mut self, negative: bool, digits: &[u8]) {
        let bits =
            digits.as_chunks().0.iter().flat_map(|&pair| {
                (0..15).map(move |bit| (u16::from_le_bytes(pair) >> bit & 1) as u8)
            });
        let value = BigUint::from_radix_le(&bits.collect::<Vec<_>>(), 2).unwrap_or_default();
        self.put(if negative { "-" } else { "" });
        let _ = match value.bits() {
            ..MOST_DECIMAL_BITS => write!(self.out, "{value}"),
            _ => write!(self.out, "{value:#x}"),
        };
    }

    fn float(&mut self, value: f64) {
        if value.is_nan() {
            // The difference has its sign bit set on x86-64, where most bytecode is made.
            self.put(if value.is_sign_negative() { "1e999 - 1e999" } else { "-(1e999 - 1e999)" });
        } else if value.is_infinite() {
            self.put(if value < 0.0 { "-1e999" } else { "1e999" });
        } else {
            let _ = write!(self.out, "{value:?}");
        }
    }

    /// Only `2j` is a literal. The rest are sums and negations, chosen to keep the sign of zero.
    fn complex(&mut self, real: f64, imaginary: f64) {
        // What the compiler makes of `real - size j`. From 3.14 it negates the imaginary part.
        let is_exact = |real: f64, imaginary: f64| match imaginary.is_sign_negative() {
            true => imaginary != 0.0 || self.version >= Version::V3_14,
            false if imaginary == 0.0 && self.version < Version::V3_14 => true,
            false => (real + 0.0).to_bits() == real.to_bits(),
        };
        let is_negative = imaginary.is_sign_negative();
        let is_literal = real == 0.0 && real.is_sign_negative() == is_negative;
        let is_turned = !is_literal && !is_exact(real, imaginary);
        let real = if is_turned { -real } else { real };
        self.put(if is_turned { "-(" } else { "" });
        if is_literal {
            self.put(if is_negative { "-" } else { "" });
        } else {
            self.float(real);
            let subtracts = is_negative != is_turned || real.to_bits() == (-0f64).to_bits();
            self.put(if subtracts { " - " } else { " + " });
        }
        self.float(imaginary.abs());
        if self.out.ends_with(".0") {
            self.out.truncate(self.out.len() - 2);
        }
        self.put(if is_turned { "j)" } else { "j" });
    }

    /// The quote that needs the fewest escapes.
    fn quote_for(&self, text: &[u8]) -> &'static str {
        match (text.contains(&b'"'), text.contains(&b'\'')) {
            (true, true) if self.in_field && self.version < Version::V3_12 => "'''",
            (true, false) => "'",
            (false, false) if self.in_field => "'",
            _ => "\"",
        }
    }

    /// A long string of several lines is written as adjacent strings, one for each.
    fn string(&mut self, text: Text) {
        let quote = self.quote_for(text.0);
        let quoted = |printer: &mut Self, piece: &&[u8]| {
            printer.put(quote);
            printer.escaped(Text(piece), quote, |_, _| false);
            printer.put(quote);
        };
        if self.breaks == 0 || text.0.len() < WIDTH || !text.0.trim_ascii().contains(&b'\n') {
            return quoted(self, &text.0);
        }
        self.put("(");
        self.broken(&text.0.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>(), "", quoted);
        self.put(")");
    }

    fn bytes(&mut self, bytes: &[u8]) {
        let quote = self.quote_for(bytes);
        self.put("b");
        self.put(quote);
        for &byte in bytes {
            match byte {
                0x80.. => _ = write!(self.out, "\\x{byte:02x}"),
                _ => self.character(byte.into(), quote.as_bytes()[0] == byte),
            }
        }
        self.put(quote);
    }

    pub(super) fn docstring(&mut self, text: Text) {
        let is_reindented = self.version >= Version::V3_13 && margin(text.0) == Some(0);
        self.put("\"\"\"");
        self.escaped(text, "\"\"\"", |printer, rest| {
            if rest[0] == b'\n' {
                printer.end_line();
                if is_reindented && rest.get(1) != Some(&b'\n') {
                    printer.start_line();
                }
            }
            rest[0] == b'\n'
        });
        self.put("\"\"\"");
    }

    /// The inside of a string. `special` sees the text from each newline or brace on, and says
    /// whether it has written that character.
    pub(super) fn escaped(
        &mut self,
        Text(mut rest): Text,
        quote: &str,
        mut special: impl FnMut(&mut Self, &[u8]) -> bool,
    ) {
        let mark = quote.as_bytes()[0];
        let is_plain = |byte: u8| PLAIN[usize::from(byte)] && byte != mark;
        loop {
            let length = rest.iter().position(|&byte| !is_plain(byte)).unwrap_or(rest.len());
            self.put(Text(&rest[..length]).as_str().unwrap_or_default());
            rest = &rest[length..];
            let Some(&first) = rest.first() else { return };
            if !first.is_ascii() {
                let length = rest.iter().position(u8::is_ascii).unwrap_or(rest.len());
                Text(&rest[..length]).code_points().for_each(|point| self.character(point, false));
                rest = &rest[length..];
                continue;
            }
            if !(b"\n{}".contains(&first) && special(self, rest)) {
                let closes = rest.iter().take(quote.len()).all(|&byte| byte == mark);
                self.character(first.into(), closes);
            }
            rest = &rest[1..];
        }
    }

    fn character(&mut self, point: u32, closes_string: bool) {
        let _ = match char::from_u32(point) {
            Some(quote) if closes_string => write!(self.out, "\\{quote}"),
            Some('\t') if self.in_field && self.version < Version::V3_12 => {
                self.out.write_char('\t')
            }
            Some(named @ ('\\' | '\n' | '\r' | '\t')) => {
                write!(self.out, "{}", named.escape_default())
            }
            Some(shown) if self.shows(shown) => self.out.write_char(shown),
            _ if point < 0x100 => write!(self.out, "\\x{point:02x}"),
            _ if point < 0x10000 => write!(self.out, "\\u{point:04x}"),
            _ => write!(self.out, "\\U{point:08x}"),
        };
    }

    fn shows(&self, character: char) -> bool {
        // Before 3.12 a field cannot hold a backslash.
        let must = self.in_field && self.version < Version::V3_12 && !character.is_control();
        // Letters, symbols and emoji spare most text the slow search behind `escape_debug`.
        let is_common = matches!(character, '"' | '\'' | '\u{2190}'..='\u{23ff}' | '\u{2500}'..='\u{27ff}' | '\u{1f1e6}'..='\u{1f1ff}' | '\u{1f300}'..='\u{1faff}');
        must || is_common
            || unicode_ident::is_xid_start(character)
            || character.escape_debug().len() == 1
    }
}
