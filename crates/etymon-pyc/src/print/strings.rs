//! F-strings and t-strings.

use super::Printer;
use super::expressions::Precedence;
use crate::Constant;
use crate::syntax::{Expr, ExprRef};

const QUOTES: [&str; 4] = ["\"", "'", "\"\"\"", "'''"];

impl<'a> Printer<'a> {
    pub(super) fn interpolated(&mut self, prefix: &str, parts: &[ExprRef<'a>]) {
        // Before 3.12 a field cannot hold the quote of its string, so the fields are written first.
        let mut fields = Vec::new();
        self.write_fields(parts, &mut fields);
        let is_free = |quote: &&str| fields.iter().all(|field| !field.contains(quote));
        let needs_no_escape = |quote: &&str| {
            parts.iter().filter_map(|part| part.as_str()).all(|text| !text.contains(quote))
        };
        let choices = if self.in_field { &QUOTES[..] } else { &QUOTES[..2] };
        let quote = (choices.iter().copied().filter(is_free).find(needs_no_escape))
            .or_else(|| QUOTES.into_iter().find(is_free))
            .unwrap_or(QUOTES[0]);
        self.put(prefix);
        self.put(quote);
        self.parts(parts, quote, false, &mut fields.into_iter());
        self.put(quote);
    }

    fn write_fields(&self, parts: &[ExprRef<'a>], fields: &mut Vec<String>) {
        for part in parts {
            if let Expr::Field { value, format, .. } = part {
                let mut inner = Self {
                    in_field: true,
                    breaks: 0,
                    class: self.class,
                    ..Self::new(self.version)
                };
                inner.expression(value, Precedence::Conditional);
                fields.push(inner.out);
                self.write_fields(format_parts(format), fields);
            }
        }
    }

    fn parts(
        &mut self,
        parts: &[ExprRef<'a>],
        quote: &str,
        is_format: bool,
        fields: &mut impl Iterator<Item = String>,
    ) {
        for part in parts {
            match part {
                Expr::Constant(Constant::Str(text)) => {
                    self.escaped(*text, quote, |printer, rest| {
                        printer.put(match (rest[0], is_format) {
                            (b'{', false) => "{{",
                            (b'}', false) => "}}",
                            (b'{', true) => "\\x7b",
                            (b'}', true) => "\\x7d",
                            _ => return false,
                        });
                        true
                    })
                }
                Expr::Field { conversion, format, .. } => {
                    let value = fields.next().unwrap_or_default();
                    self.put(if value.starts_with('{') { "{ " } else { "{" });
                    self.put(&value);
                    if let Some(conversion) = conversion {
                        self.out.extend(['!', *conversion]);
                    }
                    if format.is_some() {
                        self.put(":");
                        self.parts(format_parts(format), quote, true, fields);
                    }
                    self.put("}");
                }
                _ => {}
            }
        }
    }
}

fn format_parts<'p, 'a>(format: &'p Option<ExprRef<'a>>) -> &'p [ExprRef<'a>] {
    match format {
        Some(Expr::Formatted(parts)) => parts,
        other => other.as_slice(),
    }
}
