//! `def`, `class` and `type`.

use super::Printer;
use crate::syntax::{Definition, DefinitionKind, Parameter, ParameterKind};

/// One place in a parameter list.
enum Entry<'p, 'a> {
    Parameter(&'p Parameter<'a>),
    Marker(&'static str),
}

/// The parameters, with `/` and `*` where their kinds change.
fn entries<'p, 'a>(parameters: &'p [Parameter<'a>]) -> Vec<Entry<'p, 'a>> {
    use ParameterKind::*;
    let mut entries = Vec::with_capacity(parameters.len() + 2);
    let mut previous = Plain;
    for (index, parameter) in parameters.iter().enumerate() {
        if parameter.kind == KeywordOnly && !matches!(previous, Star | KeywordOnly) {
            entries.push(Entry::Marker("*"));
        }
        entries.push(Entry::Parameter(parameter));
        previous = parameter.kind;
        if previous == PositionalOnly
            && parameters.get(index + 1).is_none_or(|it| it.kind != previous)
        {
            entries.push(Entry::Marker("/"));
        }
    }
    entries
}

impl<'a> Printer<'a> {
    pub(super) fn definition(&mut self, definition: &Definition<'a>) {
        let first_line = self.line_number();
        for decorator in definition.decorators {
            self.heading("@");
            self.value(decorator);
            self.end_line();
        }
        self.heading(match definition.kind {
            DefinitionKind::Function { is_async: true, .. } => "async def ",
            DefinitionKind::Function { .. } => "def ",
            DefinitionKind::Class(_) => "class ",
            DefinitionKind::TypeAlias(_) => "type ",
        });
        self.identifier(definition.name);
        if !definition.type_parameters.is_empty() {
            self.put("[");
            self.listed(definition.type_parameters, |printer, it| printer.parameter(it, true));
            self.put("]");
        }
        match definition.kind {
            DefinitionKind::Function { parameters, returns, .. } => {
                self.put("(");
                self.listed(&entries(parameters), Self::entry);
                self.put(")");
                self.optional(" -> ", returns);
                self.suite(definition.body);
            }
            DefinitionKind::Class(arguments) => {
                if !arguments.is_empty() {
                    self.put("(");
                    self.listed(arguments, Self::value);
                    self.put(")");
                }
                let outer =
                    std::mem::replace(&mut self.class, definition.name.trim_start_matches('_'));
                self.suite(definition.body);
                self.class = outer;
            }
            DefinitionKind::TypeAlias(value) => {
                self.optional(" = ", Some(value));
                self.end_line();
            }
        }
        let lines = first_line..self.line_number();
        self.spans.extend(definition.code.map(|id| (id, lines)));
    }

    pub(super) fn lambda_parameters(&mut self, parameters: &[Parameter<'a>]) {
        self.separated(&entries(parameters), ", ", Self::entry);
    }

    fn entry(&mut self, entry: &Entry<'_, 'a>) {
        match entry {
            Entry::Parameter(parameter) => {
                self.parameter(parameter, parameter.annotation.is_some())
            }
            Entry::Marker(marker) => self.put(marker),
        }
    }

    fn parameter(&mut self, parameter: &Parameter<'a>, is_spaced: bool) {
        self.put(match parameter.kind {
            ParameterKind::Star => "*",
            ParameterKind::DoubleStar => "**",
            _ => "",
        });
        self.name(parameter.name);
        self.optional(": ", parameter.annotation);
        self.optional(if is_spaced { " = " } else { "=" }, parameter.default);
    }
}
