//! From 3.11, `"%s and %r" % (a, b)` is compiled as if it were an f-string.

use super::Machine;
use crate::lower::Op;
use crate::syntax::{Binary, Collection, Expr, ExprRef};
use crate::{Constant, Text, Version};

impl<'a> Machine<'a, '_> {
    /// The `%` that an f-string was made from, where that is the likelier source.
    pub(super) fn as_percent(&self, parts: &[ExprRef<'a>]) -> Option<Expr<'a>> {
        let is_format = matches!(
            self.program[self.step.next].op,
            Op::Format { has_format: true } | Op::Interpolation { has_format: true, .. }
        );
        if self.version < Version::V3_11
            || is_format
            || !self.session.joins_percent
            || parts
                .array_windows()
                .any(|[left, right]| left.as_str().and(right.as_str()).is_some())
        {
            return None;
        }
        let (mut text, mut values, mut is_likelier) = (String::new(), Vec::new(), false);
        for part in parts {
            let Expr::Field { value, conversion, format } = **part else {
                text += &part.as_str().filter(|text| !text.is_empty())?.replace('%', "%%");
                continue;
            };
            let layout = format.map_or(Some(String::new()), |format| layout(format.as_str()?))?;
            text += &format!("%{layout}{}", conversion?);
            values.push(value);
            // Few write `!s`. And in 3.11 not every expression can be written in a field.
            let is_name = matches!(value, Expr::Name(_) | Expr::Attribute(..));
            is_likelier |= conversion == Some('s') || (self.version == Version::V3_11 && !is_name);
        }
        // A tuple of constants would be folded first, and then left alone.
        let is_folded = values.iter().all(|value| matches!(value, Expr::Constant(_)));
        (is_likelier && !is_folded).then(|| {
            let text =
                self.arena.alloc(Constant::Str(Text(self.arena.alloc_str(&text).as_bytes())));
            let tuple = Expr::Display(Collection::Tuple, self.slice(&values));
            Expr::Binary(Binary::Remainder, self.expr(Expr::Constant(text)), self.expr(tuple))
        })
    }

    /// The left side of a `%` that is still there. If the compiler would have made an f-string of
    /// the whole, this was no plain literal, and an `f` before it has the same effect.
    pub(super) fn left_of_percent(&self, left: ExprRef<'a>, right: ExprRef<'a>) -> ExprRef<'a> {
        match (left.as_str(), right) {
            (Some(text), Expr::Display(Collection::Tuple, values))
                if self.version >= Version::V3_11
                    && count_simple_fields(text) == Some(values.len())
                    && !values.iter().any(|value| value.is_unpacking()) =>
            {
                self.expr(Expr::Formatted(self.slice(&[left])))
            }
            _ => left,
        }
    }
}

/// What stands between `%` and its letter, for the formats that the compiler makes of that.
fn layout(format: &str) -> Option<String> {
    let is_number = |text: &str| {
        text.parse::<u8>().is_ok_and(|number| number < 100 && number.to_string() == text)
    };
    let (sign, numbers) = format.strip_prefix('>').map_or(("-", format), |numbers| ("", numbers));
    let (width, precision) =
        numbers.split_once('.').map_or((numbers, None), |(width, rest)| (width, Some(rest)));
    match width {
        _ if !precision.is_none_or(is_number) => None,
        "" => format.starts_with('.').then(|| format.to_owned()),
        _ => (is_number(width) && width != "0").then(|| format!("{sign}{numbers}")),
    }
}

/// How many fields a `%` format has, if all are `%s`, `%r` or `%a`.
fn count_simple_fields(mut text: &str) -> Option<usize> {
    let mut count = 0;
    while let Some((_, field)) = text.split_once('%') {
        text = match field.strip_prefix('%') {
            Some(rest) => rest,
            None => {
                count += 1;
                field
                    .trim_start_matches(|it: char| it.is_ascii_digit() || "-+ #.".contains(it))
                    .strip_prefix(['s', 'r', 'a'])?
            }
        };
    }
    Some(count)
}
