//! Draws the loss and the validation score of any training run.

use std::path::PathBuf;
use std::sync::Mutex;

use etymon_core::Result;
use etymon_core::progress::{Measurement, Progress};

use crate::plot::{Chart, Charts};

/// Passes progress on, and redraws a file at every measurement.
pub struct Curves<'a> {
    path: PathBuf,
    shown: &'a dyn Progress,
    history: Mutex<Vec<Measurement>>,
}

impl<'a> Curves<'a> {
    /// Draws at once, so that a path that cannot be written fails before the run and not after.
    pub fn new(path: PathBuf, shown: &'a dyn Progress) -> Result<Self> {
        charts(&[]).write(&path)?;
        Ok(Self { path, shown, history: Mutex::default() })
    }
}

fn charts(history: &[Measurement]) -> Charts {
    // A model that is trained in stages counts each stage's steps from the start.
    let chart = |title: String, value: fn(&Measurement) -> Option<f64>| {
        let stages = history.chunk_by(|earlier, later| earlier.step < later.step);
        let point = |it: &Measurement| Some([it.step.into(), value(it)?]);
        let lines = stages.map(|stage| stage.iter().filter_map(point).collect()).collect();
        Chart { title, x_label: "step".into(), lines, names: Vec::new() }
    };
    let mut charts = vec![chart("training loss".into(), |it| Some(it.loss))];
    if let Some((measure, _)) = history.iter().find_map(|it| it.validation.as_ref()) {
        charts.push(chart(format!("validation {measure}"), |it| Some(it.validation.as_ref()?.1)));
    }
    Charts(charts)
}

impl Progress for Curves<'_> {
    fn stage(&self, name: &str, total: u64) {
        self.shown.stage(name, total);
    }

    fn advance(&self, steps: u64) {
        self.shown.advance(steps);
    }

    fn note(&self, line: &str) {
        self.shown.note(line);
    }

    fn measured(&self, measurement: &Measurement) {
        self.shown.measured(measurement);
        let mut history = self.history.lock().expect("a panic ends the run");
        history.push(measurement.clone());
        if let Err(error) = charts(&history).write(&self.path) {
            self.note(&format!("warning: {error}"));
        }
    }
}
