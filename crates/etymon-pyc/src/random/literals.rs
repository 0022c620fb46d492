//! Names, constants, and strings with fields.

use super::expressions::OR;
use super::{Scope, Writer, when};

const VARIABLES: [&str; 8] = ["a", "b", "c", "d", "x", "y", "item", "value"];
const GLOBALS: [&str; 12] = [
    "len",
    "print",
    "all",
    "any",
    "tuple",
    "list",
    "set",
    "isinstance",
    "os",
    "log",
    "LIMIT",
    "größe",
];
const ATTRIBUTES: [&str; 6] = ["name", "size", "items", "next", "_state", "__doc__"];
const NUMBERS: [&str; 18] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "10",
    "255",
    "256",
    "1000",
    "0xFFFFFFFF",
    "18446744073709551616",
    "0.0",
    "0.5",
    "1e100",
    "1e999",
    "2.5e-07",
    "1j",
    "0j",
];
const STRINGS: [&str; 14] = [
    "''",
    "'text'",
    "'two words'",
    "\"it's\"",
    r#"'say "hi"'"#,
    r"'line\nbreak'",
    r"'back\\slash'",
    r"'\x00\x1b\x7f'",
    "'naïve ☃ 🐍'",
    "'{braces} %s'",
    r#"'\'\'\'"""'"#,
    // The rest cannot be docstrings.
    r"'\ud800'",
    "b''",
    r"b'\xff\x00raw'",
];

impl Writer {
    /// A name that may be assigned.
    pub(super) fn variable(&mut self) -> String {
        if self.scope.in_class && self.percent(4) { "__private" } else { self.pick(&VARIABLES) }
            .into()
    }

    pub(super) fn name(&mut self) -> String {
        self.choose(&[
            (16, &Self::variable),
            (4, &|w| w.pick(&GLOBALS).into()),
            (when(self.scope.in_comprehension, 12), &|w| w.pick(&["i", "j"]).into()),
            (when(self.scope.in_class, 4), &|_| "self".into()),
            (when(self.scope.cell.is_some(), 2), &|w| format!("cell{}", w.scope.cell.unwrap_or(0))),
        ])
    }

    pub(super) fn attribute(&mut self) -> &'static str {
        if self.scope.in_class && self.percent(15) { "__hidden" } else { self.pick(&ATTRIBUTES) }
    }

    pub(super) fn constant(&mut self) -> String {
        let text = self.choose(&[
            (4, &|w| w.pick(&NUMBERS[..6])),
            (2, &|w| w.pick(&NUMBERS)),
            (3, &|w| w.pick(&STRINGS[..3])),
            (when(!self.scope.in_field || self.since(12), 2), &|w| w.pick(&STRINGS)),
            (3, &|w| w.pick(&["None", "True", "False", "None", "..."])),
        ]);
        text.into()
    }

    pub(super) fn docstring(&mut self) {
        if self.percent(15) {
            let indent = "    ".repeat(self.indent);
            let long = format!(
                "\"\"\"Summary.\n\n{indent}More, with a \\\\ and a \"quote\".\n{indent}\"\"\""
            );
            let text = if self.percent(50) { &long } else { self.pick(&STRINGS[..11]) };
            self.line(text);
        }
    }

    /// An f-string or a t-string.
    pub(super) fn formatted(&mut self, size: usize) -> String {
        let prefix = if self.since(14) && self.percent(25) { 't' } else { 'f' };
        let pieces = self.within(Scope { in_field: true, ..self.scope }, |w| {
            w.several(1, 3, |w| {
                let text = w.pick(&["", "", " ", "text ", "{{", "}}", "'", "%", "é"]);
                format!("{text}{}", w.field(size / 2))
            })
        });
        let end = if self.scope.in_field { "" } else { self.pick(&["", "", ".", r"\n", r#"\""#]) };
        format!("{prefix}\"{}{end}\"", pieces.concat())
    }

    fn field(&mut self, size: usize) -> String {
        let value = self.expression(size, OR);
        let gap = if value.starts_with('{') { " " } else { "" };
        let shown = if self.percent(5) { "=" } else { "" };
        let conversion = self.pick(&["", "", "", "", "!r", "!s", "!a"]);
        let specification = self.choose(&[
            (12, &|_| String::new()),
            (3, &|w| w.pick(&[":>10", ":.2f", ":#x", ":"]).into()),
            (1, &|w| format!(":{{{}}}", w.name())),
            (1, &|w| format!(":>{{{}}}.{{{}}}f", w.name(), w.name())),
        ]);
        format!("{{{gap}{value}{shown}{conversion}{specification}}}")
    }

    pub(super) fn annotation(&mut self) -> String {
        self.choose(&[
            (8, &|w| w.pick(&["int", "str", "T", "None", "typing.Any", "'Later'"]).into()),
            (2, &|w| format!("list[{}]", w.annotation())),
            (1, &|w| format!("dict[str, {}]", w.annotation())),
            (1, &|w| format!("Callable[[{}], ...]", w.annotation())),
            (1, &|w| format!("{} | None", w.annotation())),
        ])
    }
}
