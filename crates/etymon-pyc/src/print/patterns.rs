//! `match` statements.

use super::Printer;
use super::expressions::Precedence;
use crate::syntax::{Case, ExprRef, Pattern};

impl<'a> Printer<'a> {
    pub(super) fn match_statement(&mut self, subject: ExprRef<'a>, cases: &[Case<'a>]) {
        self.heading("match ");
        self.bare(subject, Precedence::Lambda);
        self.put(":");
        self.end_line();
        self.indent += 1;
        for case in cases {
            self.heading("case ");
            // Brackets for breaking a line are not allowed everywhere in a pattern.
            let breaks = std::mem::take(&mut self.breaks);
            self.pattern(case.pattern);
            self.breaks = breaks;
            self.optional(" if ", case.guard);
            self.suite(case.body);
        }
        self.indent -= 1;
    }

    fn pattern(&mut self, pattern: &Pattern<'a>) {
        match *pattern {
            Pattern::Wildcard => self.put("_"),
            Pattern::Value(value) => self.value(&value),
            Pattern::As(Pattern::Wildcard, name) => self.name(name),
            Pattern::As(inner, name) => {
                self.closed(inner, matches!(inner, Pattern::As(..)));
                self.put(" as ");
                self.name(name);
            }
            Pattern::Or(choices) => self.separated(choices, " | ", |printer, choice| {
                let is_capture = matches!(choice, Pattern::As(Pattern::Wildcard, _));
                printer.closed(
                    choice,
                    matches!(choice, Pattern::Or(_) | Pattern::As(..)) && !is_capture,
                );
            }),
            Pattern::Sequence(items) => {
                self.put("[");
                self.separated(items, ", ", Self::pattern);
                self.put("]");
            }
            Pattern::Star(inner) => {
                self.put("*");
                self.pattern(inner);
            }
            Pattern::Mapping { keys, values, rest } => {
                self.put("{");
                let pairs: Vec<_> = keys.iter().zip(values).collect();
                self.separated(&pairs, ", ", |printer, (key, value)| {
                    printer.value(key);
                    printer.put(": ");
                    printer.pattern(value);
                });
                if let Some(rest) = rest {
                    self.put(if keys.is_empty() { "**" } else { ", **" });
                    self.name(rest);
                }
                self.put("}");
            }
            Pattern::Class { class, items, keywords } => {
                self.value(&class);
                self.put("(");
                let positional =
                    std::iter::repeat_n(None, items.len().saturating_sub(keywords.len()));
                let named: Vec<_> =
                    positional.chain(keywords.iter().map(Some)).zip(items).collect();
                self.separated(&named, ", ", |printer, (keyword, item)| {
                    if let Some(keyword) = keyword {
                        printer.identifier(keyword);
                        printer.put("=");
                    }
                    printer.pattern(item);
                });
                self.put(")");
            }
        }
    }

    fn closed(&mut self, pattern: &Pattern<'a>, in_parentheses: bool) {
        self.put(if in_parentheses { "(" } else { "" });
        self.pattern(pattern);
        self.put(if in_parentheses { ")" } else { "" });
    }
}
