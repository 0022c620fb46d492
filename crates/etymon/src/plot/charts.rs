//! Line charts, side by side.

use std::path::Path;

use etymon_core::Result;
use svg::Node;
use svg::node::element::{Circle, Group, Polyline};

use super::canvas::{self, FAINT, Scale, colour, heading, line, text};

const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 340.0;
const LEFT: f64 = 70.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = HEIGHT - 50.0;
const LEGEND_LINE: f64 = 16.0;
const IN_A_ROW: usize = 3;

pub struct Chart {
    pub title: String,
    pub x_label: String,
    pub lines: Vec<Vec<[f64; 2]>>,
    /// Of the lines, if they need a legend.
    pub names: Vec<String>,
}

pub struct Charts(pub Vec<Chart>);

impl Charts {
    pub fn write(&self, path: &Path) -> Result<()> {
        let names = self.0.iter().map(|chart| chart.names.len()).max().unwrap_or(0);
        let height = HEIGHT + LEGEND_LINE * names as f64;
        let (columns, rows) = (self.0.len().min(IN_A_ROW), self.0.len().div_ceil(IN_A_ROW));
        let mut page = canvas::page(WIDTH * columns as f64, height * rows as f64);
        for (place, chart) in self.0.iter().enumerate() {
            let [x, y] = [WIDTH * (place % IN_A_ROW) as f64, height * (place / IN_A_ROW) as f64];
            let shift = format!("translate({x} {y})");
            page.append(chart.draw().set("transform", shift));
        }
        canvas::write(path, &page)
    }
}

impl Chart {
    fn draw(&self) -> Group {
        let values = |axis: usize| self.lines.iter().flatten().map(move |point| point[axis]);
        let across = Scale::covering(values(0), LEFT..RIGHT);
        let up = Scale::covering(values(1), BOTTOM..TOP);
        let mut chart = Group::new()
            .add(heading(&self.title, [LEFT, 26.0]))
            .add(text(&self.x_label, [(LEFT + RIGHT) / 2.0, BOTTOM + 38.0]));
        for (x, label) in ticks(&across) {
            chart.append(line([x, BOTTOM], [x, BOTTOM + 5.0], FAINT));
            chart.append(text(&label, [x, BOTTOM + 19.0]).set("text-anchor", "middle"));
        }
        for (y, label) in ticks(&up) {
            chart.append(line([LEFT, y], [RIGHT, y], "#e4e4e4"));
            chart.append(text(&label, [LEFT - 8.0, y + 4.0]).set("text-anchor", "end"));
        }
        chart.append(line([LEFT, BOTTOM], [RIGHT, BOTTOM], FAINT));
        for (place, points) in self.lines.iter().enumerate() {
            let pixels: Vec<(f64, f64)> = points
                .iter()
                .map(|&[x, y]| (across.pixel(x).round(), up.pixel(y).round()))
                .collect();
            for &(x, y) in &pixels {
                let dot = Circle::new().set("cx", x).set("cy", y).set("r", 2.5);
                chart.append(dot.set("fill", colour(place)));
            }
            let curve = Polyline::new().set("points", pixels).set("fill", "none");
            chart.append(curve.set("stroke", colour(place)).set("stroke-width", 1.5));
        }
        for (place, name) in self.names.iter().enumerate() {
            let at = [LEFT, HEIGHT + LEGEND_LINE * (place as f64 + 0.5)];
            chart.append(text(name, at).set("fill", colour(place)));
        }
        chart
    }
}

/// The pixels and labels of about five round values.
pub(super) fn ticks(scale: &Scale) -> Vec<(f64, String)> {
    let least = (scale.values.end - scale.values.start) / 7.0;
    let power = 10f64.powf(least.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|digit| digit * power);
    let step = steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * power);
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    let first = (scale.values.start / step).ceil();
    let values = (0..8).map(|count| (first + f64::from(count)) * step);
    let shown = values.filter(|&value| value <= scale.values.end + step * 1e-6);
    shown.map(|value| (scale.pixel(value), format!("{value:.decimals$}"))).collect()
}
