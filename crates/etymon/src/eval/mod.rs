//! Measures each job on inputs whose right answers are known, and each model beside a baseline.

mod analogies;
mod clones;
pub mod decompile;
mod fill;
mod hooks;
mod known;
mod names;
mod naming;
mod outside_vectors;
mod pairs;
mod retrieval;
mod review;
mod scan;
mod search;
mod space;
mod starts;
mod translate;

use serde::Serialize;

pub use analogies::analogies;
pub use clones::{ClonesOptions, clones};
pub(crate) use clones::{clone_baseline, clone_figures};
pub use fill::{FillOptions, fill};
pub use hooks::hooks;
pub use known::{KnownOptions, known};
pub use names::names;
pub use naming::identify;
pub use pairs::diff;
pub use retrieval::functions;
pub use review::review;
pub use scan::{scan, top};
pub use search::search;
pub use space::space;
pub use translate::{TranslateOptions, TranslationRates, Translations, translate};

/// Figures of one task, in groups.
#[derive(Debug, Serialize)]
pub struct Report {
    pub schema: &'static str,
    pub task: &'static str,
    /// What the `baseline` of a figure is.
    pub baseline: &'static str,
    pub figures: Vec<Figure>,
}

#[derive(Debug, Serialize)]
pub struct Figure {
    pub name: String,
    /// None where the corpus has nothing to measure it on.
    pub value: Option<f64>,
    pub baseline: Option<f64>,
    /// What the figure is a share of.
    pub count: usize,
}

impl Report {
    fn new(task: &'static str, baseline: &'static str, figures: Vec<Figure>) -> Self {
        Self { schema: "etymon.eval/1", task, baseline, figures }
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

fn mean(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    let known: Vec<f64> = values.into_iter().flatten().collect();
    (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
}
