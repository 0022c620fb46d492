//! A map of labelled points, with groups and arrows.

use std::path::Path;

use etymon_core::Result;
use svg::node::element::{Circle, Polygon, Title};
use svg::{Document, Node};

use super::canvas::{self, FAINT, FONT_SIZE, Scale, colour, heading, line, plain, text};

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 680.0;
const MARGIN: f64 = 56.0;
const RADIUS: f64 = 3.5;
const LETTER_WIDTH: f64 = 0.61 * FONT_SIZE;
/// A longer label is cut, and shown whole on hovering.
const LABEL_LETTERS: usize = 32;
const ARROW: &str = "#c0392b";

pub struct Point {
    pub at: [f32; 2],
    /// Written beside the point if there is room, earlier points first. Always shown on hovering.
    pub label: String,
    /// Decides the colour. A point with none is grey.
    pub group: Option<usize>,
}

#[derive(Default)]
pub struct Scatter {
    pub title: String,
    pub points: Vec<Point>,
    /// From and to, as places in `points`.
    pub arrows: Vec<[usize; 2]>,
    /// For a crowded map, whose labels then show only on hovering.
    pub hide_labels: bool,
}

impl Scatter {
    pub fn write(&self, path: &Path) -> Result<()> {
        canvas::write(path, &self.draw())
    }

    fn draw(&self) -> Document {
        let values = |axis: usize| self.points.iter().map(move |point| f64::from(point.at[axis]));
        let across = Scale::covering(values(0), MARGIN..WIDTH - MARGIN);
        let up = Scale::covering(values(1), HEIGHT - MARGIN / 2.0..MARGIN);
        let pixels: Vec<[f64; 2]> =
            values(0).zip(values(1)).map(|(x, y)| [across.pixel(x), up.pixel(y)]).collect();

        let mut page = canvas::page(WIDTH, HEIGHT).add(heading(&self.title, [16.0, 26.0]));
        for &[from, to] in &self.arrows {
            draw_arrow(&mut page, pixels[from], pixels[to]);
        }
        for (point, [x, y]) in self.points.iter().zip(&pixels) {
            let dot = Circle::new().set("cx", x.round()).set("cy", y.round()).set("r", RADIUS);
            let dot = dot.set("fill", point.group.map_or(FAINT.into(), colour));
            page.append(dot.set("fill-opacity", 0.8).add(Title::new(plain(&point.label))));
        }
        let mut taken = Vec::new();
        for (point, &pixel) in self.points.iter().zip(&pixels).filter(|_| !self.hide_labels) {
            let label: String = plain(&point.label).chars().take(LABEL_LETTERS).collect();
            if let Some(room) = find_room(pixel, label.chars().count(), &taken, &pixels) {
                page.append(text(&label, [room.left, room.top + FONT_SIZE - 2.0]));
                taken.push(room);
            }
        }
        page
    }
}

/// What a label covers.
struct Room {
    left: f64,
    top: f64,
    width: f64,
}

/// A place next to a point that is on the page, and covers no other label and the fewest dots.
fn find_room([x, y]: [f64; 2], letters: usize, taken: &[Room], dots: &[[f64; 2]]) -> Option<Room> {
    let (width, gap) = (letters as f64 * LETTER_WIDTH, RADIUS + 2.0);
    let tops = [y - FONT_SIZE / 2.0, y - FONT_SIZE - RADIUS, y + RADIUS];
    let corners = tops.into_iter().flat_map(|top| [(x + gap, top), (x - gap - width, top)]);
    let free = corners.map(|(left, top)| Room { left, top, width }).filter(|room| {
        let overlaps = |other: &Room| {
            (room.top - other.top).abs() < FONT_SIZE
                && room.left < other.left + other.width + gap
                && other.left < room.left + width + gap
        };
        room.left >= 0.0 && room.left + width <= WIDTH && !taken.iter().any(overlaps)
    });
    free.min_by_key(|room| {
        let across = room.left - RADIUS..room.left + width + RADIUS;
        let down = room.top - RADIUS / 2.0..room.top + FONT_SIZE + RADIUS / 2.0;
        dots.iter().filter(|[x, y]| across.contains(x) && down.contains(y)).count()
    })
}

fn draw_arrow(page: &mut Document, from: [f64; 2], [x, y]: [f64; 2]) {
    let angle = (y - from[1]).atan2(x - from[0]);
    let behind = |distance: f64, turn: f64| {
        let (sine, cosine) = (angle + turn).sin_cos();
        ((x - distance * cosine).round(), (y - distance * sine).round())
    };
    let head = vec![behind(RADIUS, 0.0), behind(14.0, 0.28), behind(14.0, -0.28)];
    page.append(line(from, behind(10.0, 0.0).into(), ARROW).set("stroke-opacity", 0.6));
    page.append(Polygon::new().set("points", head).set("fill", ARROW));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(labels: &[&str]) -> String {
        let point = |label: &&str| Point { at: [1.0, 1.0], label: (*label).into(), group: Some(0) };
        let points = labels.iter().map(point).collect();
        Scatter { title: labels[0].into(), points, ..Scatter::default() }.draw().to_string()
    }

    #[test]
    fn a_label_stays_text() {
        let svg = drawn(&["<b>&\x1b\u{ffff}"]);
        assert_eq!(svg.matches("&lt;b&gt;&amp;\\u{1b}\u{fffd}").count(), 3);
        assert!(!svg.contains("<b>") && !svg.contains("NaN"));
    }

    #[test]
    fn labels_that_find_no_room_are_left_to_hovering() {
        let svg = drawn(&["same"; 20]);
        assert_eq!(svg.matches("<title").count(), 20);
        assert!((3..=7).contains(&svg.matches("<text").count()));
    }
}
