//! Draws words on a plane.

use std::path::Path;

use etymon_core::limits::words::PLOTTED_WORDS;
use etymon_core::{Error, Result};
use serde::Serialize;

use super::Model;
use crate::plot::{Point, Projection, Scatter, project};

/// How many words are drawn when none is asked for.
const COMMONEST: usize = 300;

/// What to draw.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Each is drawn in a colour of its own, with its nearest words.
    pub words: Vec<String>,
    pub neighbours: usize,
    /// An arrow leads from the first to the second.
    pub pairs: Vec<[String; 2]>,
    /// Also this many of the commonest words.
    pub commonest: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Drawn {
    pub schema: &'static str,
    pub points: Vec<DrawnWord>,
}

#[derive(Debug, Serialize)]
pub struct DrawnWord {
    pub word: String,
    pub x: f32,
    pub y: f32,
}

/// Places in the model, each with the first colour that it was given.
#[derive(Default)]
struct Chosen(Vec<(usize, Option<usize>)>);

impl Chosen {
    fn add(&mut self, place: usize, group: Option<usize>) -> usize {
        self.0.iter().position(|it| it.0 == place).unwrap_or_else(|| {
            self.0.push((place, group));
            self.0.len() - 1
        })
    }
}

impl Model {
    /// Writes an SVG file.
    pub fn plot(
        &self,
        selection: &Selection,
        projection: Projection,
        output: &Path,
    ) -> Result<Drawn> {
        let Selection { words, neighbours, pairs, commonest } = selection;
        let known = self.vectors.words();
        let nothing_asked = words.is_empty() && pairs.is_empty();
        let commonest =
            commonest.unwrap_or(if nothing_asked { COMMONEST } else { 0 }).min(known.len());
        if commonest + 2 * pairs.len() + words.len() * (1 + known.len().min(*neighbours))
            > PLOTTED_WORDS
        {
            return Err(Error::new(output, format!("a map holds at most {PLOTTED_WORDS} words")));
        }

        let (mut chosen, mut arrows) = (Chosen::default(), Vec::new());
        for [from, to] in pairs {
            arrows.push([
                chosen.add(self.place(from)?, Some(0)),
                chosen.add(self.place(to)?, Some(1)),
            ]);
        }
        let groups = || words.iter().zip(if pairs.is_empty() { 0 } else { 2 }..);
        for (word, group) in groups() {
            chosen.add(self.place(word)?, Some(group));
        }
        for (word, group) in groups() {
            for neighbour in self.similar(word, *neighbours)?.neighbours {
                chosen.add(self.place(&neighbour.word)?, Some(group));
            }
        }
        for place in 0..commonest {
            chosen.add(place, nothing_asked.then_some(0));
        }

        let vectors = Vec::from_iter(chosen.0.iter().map(|it| self.vectors.vector(it.0)));
        let points: Vec<Point> = (project(&vectors, projection).into_iter().zip(chosen.0))
            .map(|(at, (place, group))| Point { at, label: known[place].clone(), group })
            .collect();
        let method = if projection == Projection::Pca { "PCA" } else { "t-SNE" };
        let title = format!("{} words, by {method}", points.len());
        let scatter = Scatter { title, points, arrows, hide_labels: false };
        scatter.write(output)?;
        let drawn = |Point { at: [x, y], label, .. }| DrawnWord { word: label, x, y };
        Ok(Drawn {
            schema: "etymon.words.plot/1",
            points: scatter.points.into_iter().map(drawn).collect(),
        })
    }
}
