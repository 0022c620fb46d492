//! What every picture is made of.

use std::ops::Range;
use std::path::Path;

use etymon_core::text::printable;
use etymon_core::{Result, files};
use svg::Document;
use svg::node::element::{Line, Rectangle, Text};

pub const FONT_SIZE: f64 = 12.0;
pub const INK: &str = "#222";
pub const FAINT: &str = "#bbb";

pub fn page(width: f64, height: f64) -> Document {
    Document::new()
        .set("viewBox", (0.0, 0.0, width, height))
        .set("width", width)
        .set("height", height)
        .set("font-family", "monospace")
        .set("font-size", FONT_SIZE)
        .add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"))
}

pub fn write(path: &Path, page: &Document) -> Result<()> {
    files::write_atomically(path, format!("{page}\n").as_bytes())
}

/// `content` without the characters that XML forbids. The library escapes markup.
pub fn plain(content: &str) -> String {
    printable(content).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub fn text(content: &str, [x, y]: [f64; 2]) -> Text {
    Text::new(plain(content)).set("x", x.round()).set("y", y.round()).set("fill", INK)
}

pub fn heading(content: &str, at: [f64; 2]) -> Text {
    text(content, at).set("font-size", 14).set("font-weight", "bold")
}

pub fn line([x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str) -> Line {
    let ends = [("x1", x1), ("y1", y1), ("x2", x2), ("y2", y2)];
    let line = ends.into_iter().fold(Line::new(), |line, (name, at)| line.set(name, at.round()));
    line.set("stroke", colour)
}

/// Hues a golden angle apart, so that any number of groups differ from their neighbours.
pub fn colour(group: usize) -> String {
    format!("hsl({}, 70%, {}%)", (210 + group % 360 * 137) % 360, [42, 32, 52][group / 8 % 3])
}

/// Maps the values of one axis to pixels.
pub struct Scale {
    pub values: Range<f64>,
    pixels: Range<f64>,
}

impl Scale {
    pub fn covering(values: impl Iterator<Item = f64>, pixels: Range<f64>) -> Self {
        let ends = values.filter(|value| value.is_finite()).map(|value| (value, value));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let values = if high - low > 1e-9 { low..high } else { low - 0.5..high + 0.5 };
        Self { values, pixels }
    }

    pub fn pixel(&self, value: f64) -> f64 {
        let share = (value - self.values.start) / (self.values.end - self.values.start);
        self.pixels.start + share * (self.pixels.end - self.pixels.start)
    }
}
