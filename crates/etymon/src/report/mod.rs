//! One self-contained page that shows the results of `identify`, `diff`, `decompile`, `scan` or
//! `clones`.
//!
//! A report holds a job's result document, and a detail for each of its rows. Details are
//! compressed in chunks, which the page inflates only when they are looked at.

mod binaries;
mod bytecode;
mod html;
mod jobs;
mod sources;

use std::path::Path;

use etymon_core::passwords;
use etymon_core::progress::Progress;
use rayon::prelude::*;
use serde::Serialize;

pub use bytecode::Modules;
pub use html::Server;
pub use jobs::{Job, Outcome, Settings};

/// More would compress better, and take longer to open.
const ROWS_PER_CHUNK: usize = 64;

/// Without any result, it is the first page of a server.
#[derive(Default)]
pub struct Report {
    parts: Vec<Part>,
    /// Why inputs are missing from it.
    pub errors: Vec<String>,
}

/// The result of one job.
#[derive(Serialize)]
struct Part {
    job: Job,
    title: String,
    rows_per_chunk: usize,
    /// JSON.
    #[serde(skip)]
    document: String,
    /// Each is a list of details, packed.
    #[serde(skip)]
    chunks: Vec<String>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// What it is about, in a line.
    pub fn title(&self) -> String {
        title_of(&Vec::from_iter(self.parts.iter().map(|part| &part.title)))
    }

    /// Shows the paths in a temporary folder without `prefix`, which no input can have foreseen.
    pub fn leave_out(&mut self, prefix: &str) {
        let quoted = json(&prefix);
        for part in &mut self.parts {
            part.title = part.title.replace(prefix, "");
            part.document = part.document.replace(&quoted[1..quoted.len() - 1], "");
        }
        self.errors.iter_mut().for_each(|error| *error = error.replace(prefix, ""));
    }

    fn add(&mut self, job: Job, title: String, document: &impl Serialize, chunks: Vec<String>) {
        let document = json(document);
        self.parts.push(Part { job, title, rows_per_chunk: ROWS_PER_CHUNK, document, chunks });
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("results are plain data")
}

/// Only the chunks at work are ever held unpacked.
fn chunks<T: Serialize>(
    rows: usize,
    detail: impl Fn(usize) -> T + Sync,
    progress: &dyn Progress,
) -> Vec<String> {
    progress.stage("making the page", rows as u64);
    let chunk = |rows: Vec<usize>| {
        let packed = html::pack(&json(&Vec::from_iter(rows.iter().map(|&row| detail(row)))));
        progress.advance(rows.len() as u64);
        packed
    };
    (0..rows).into_par_iter().chunks(ROWS_PER_CHUNK).map(chunk).collect()
}

fn title_of(paths: &[impl AsRef<Path>]) -> String {
    const NAMED: usize = 3;
    let named = paths
        .iter()
        .take(NAMED)
        .map(|path| passwords::hide(&path.as_ref().to_string_lossy()).into_owned());
    let more = (paths.len() > NAMED).then(|| format!("and {} more", paths.len() - NAMED));
    Vec::from_iter(named.chain(more)).join(", ")
}
