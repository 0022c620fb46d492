//! Writes a syntax tree as source. Every name and constant passes through `names` or `literals`,
//! which is why none can break out of its place.

mod definitions;
mod expressions;
mod literals;
mod names;
mod patterns;
mod statements;
mod strings;

pub use expressions::{Precedence, binary, comparison_symbol};
pub use literals::{constant_text, survives_cleaning};
pub use names::is_identifier;

use std::ops::Range;

use crate::syntax::Block;
use crate::{CodeId, Version};

/// Longer lines are broken at their brackets.
const WIDTH: usize = 100;
/// Brackets nested deeper than this stay on one line. Each level prints its contents twice.
const MOST_BREAKS: usize = 6;

/// The source of the module whose code is `id`, and the lines that each definition in it covers.
pub fn module(body: Block, id: CodeId, version: Version) -> (String, Vec<(CodeId, Range<u32>)>) {
    let mut printer = Printer::new(version);
    printer.statements(body);
    let end = printer.line_number();
    printer.spans.insert(0, (id, 1..end));
    (printer.out, printer.spans)
}

/// The statements, each on one line however long.
pub fn unbroken(body: Block, version: Version) -> String {
    let mut printer = Printer { breaks: 0, ..Printer::new(version) };
    printer.statements(body);
    printer.out
}

struct Printer<'a> {
    out: String,
    version: Version,
    indent: usize,
    line_start: usize,
    /// How many more levels of brackets may be broken over lines.
    breaks: usize,
    /// The class whose name the compiler puts before private names here.
    class: &'a str,
    /// Inside the braces of an f-string, where quotes are scarce.
    in_field: bool,
    spans: Vec<(CodeId, Range<u32>)>,
    /// How much of the output has had its lines counted, and the number of the line after it.
    counted: (usize, u32),
}

impl<'a> Printer<'a> {
    fn new(version: Version) -> Self {
        let out = String::new();
        Self {
            out,
            version,
            indent: 0,
            line_start: 0,
            breaks: MOST_BREAKS,
            class: "",
            in_field: false,
            spans: Vec::new(),
            counted: (0, 1),
        }
    }

    fn line_number(&mut self) -> u32 {
        let (start, line) = self.counted;
        let lines = memchr::memchr_iter(b'\n', &self.out.as_bytes()[start..]).count();
        self.counted = (self.out.len(), line + lines as u32);
        self.counted.1
    }

    fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn start_line(&mut self) {
        self.line_start = self.out.len();
        for _ in 0..self.indent {
            self.put("    ");
        }
    }

    fn end_line(&mut self) {
        self.out.push('\n');
    }

    fn separated<T>(&mut self, items: &[T], separator: &str, mut print: impl FnMut(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.put(separator);
            }
            print(self, item);
        }
    }

    /// Prints on one line if that fits, and says whether it did. Otherwise it prints nothing.
    fn fits(&mut self, print: impl FnOnce(&mut Self)) -> bool {
        let (start, breaks) = (self.out.len(), std::mem::take(&mut self.breaks));
        print(self);
        self.breaks = breaks;
        let fits = breaks == 0 || self.out.len() - self.line_start < WIDTH;
        if !fits {
            self.out.truncate(start);
        }
        fits
    }

    /// The inside of a pair of brackets, an item a line.
    fn broken<T>(&mut self, items: &[T], ending: &str, mut print: impl FnMut(&mut Self, &T)) {
        self.breaks -= 1;
        self.indent += 1;
        for item in items {
            self.end_line();
            self.start_line();
            print(self, item);
            self.put(ending);
        }
        self.indent -= 1;
        self.breaks += 1;
        self.end_line();
        self.start_line();
    }

    /// The inside of a pair of brackets, on one line if it fits.
    fn listed<T>(&mut self, items: &[T], print: impl Fn(&mut Self, &T)) {
        if !items.is_empty() && !self.fits(|printer| printer.separated(items, ", ", &print)) {
            self.broken(items, ",", print);
        }
    }
}
