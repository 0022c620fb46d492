//! Searches for the sequences whose IR is fittest on a sample of programs.

use std::path::{Path, PathBuf};

use etymon_compile::llvm::Llvm;
use etymon_compile::llvm::search::{self as genetic, Found, Generation, Settings};
use etymon_core::progress::Progress;
use etymon_core::{Error, Result, files};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::fitness::{Design, Fitness};
use super::programs::{Compiled, compilable, evenly, listing};
use super::{SCHEMA, Tools, write_json};
use crate::plot::{Chart, Charts};
use crate::sources::{Language, Source};

/// What is common is counted in this many programs.
const CORPUS: usize = 2000;
/// For each program of the sample, so that a search of large files takes no longer.
const MEAN_IR_BYTES: usize = 32 << 10;

pub struct Search<'a> {
    pub paths: &'a [PathBuf],
    pub language: Option<Language>,
    /// The programs that each sequence is run on.
    pub sample: usize,
    pub design: Design,
    pub settings: Settings,
    pub seed: u64,
    pub output: &'a Path,
    pub plot: Option<&'a Path>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Searched {
    pub schema: String,
    pub llvm: u32,
    pub design: Design,
    pub seed: u64,
    #[serde(flatten)]
    pub found: Found,
}

/// `outcome` is told of each input whether it could be read.
pub fn search(
    job: &Search,
    tools: &Tools,
    progress: &dyn Progress,
    mut outcome: impl FnMut(Result<()>),
) -> Result<Searched> {
    let llvm = Llvm::find(tools)?;
    // A path that cannot be written should fail now, and not after minutes.
    job.plot.into_iter().chain([job.output]).try_for_each(|path| files::begin(path).map(drop))?;
    let mut sources = Vec::new();
    compilable(job.paths, job.language).for_each(|it| outcome(it.map(|it| sources.push(it))));
    let listed = |source: Source| Some((listing(&source).ok()?, source));
    let corpus = Vec::from_iter(evenly(sources, CORPUS)).into_par_iter().filter_map(listed);
    let (corpus, sources): (Vec<_>, Vec<_>) =
        corpus.filter(|it| !it.0.statements.is_empty()).unzip();
    if corpus.is_empty() {
        return Err(Error::new("the inputs", "have no C or C++ to compile"));
    }

    let sample = evenly(Vec::from_iter(sources.into_iter().zip(&corpus)), job.sample);
    let (sources, listings): (Vec<_>, Vec<_>) = sample.unzip();
    let compiled = Compiled::new(&llvm, &sources, progress)?;
    let mut sample = Vec::from_iter(compiled.ir.iter().zip(compiled.places));
    sample.sort_by_key(|(ir, _)| ir.len());
    let totals = sample.iter().scan(0, |total, (ir, _)| {
        *total += ir.len();
        Some(*total)
    });
    let fitting = totals.take_while(|&total| total <= job.sample * MEAN_IR_BYTES).count().max(1);
    if fitting < sample.len() {
        let all = sample.len();
        progress.note(&format!("taking the smallest {fitting} of {all} programs; see --sample"));
    }
    let (ir, listings): (Vec<_>, _) =
        sample[..fitting].iter().map(|&(ir, place)| (ir.as_str(), listings[place])).unzip();
    let fitness = Fitness::new(&llvm, &ir, listings, &corpus)?;
    let searched = Searched::new(&llvm, &fitness, job.design, &job.settings, job.seed, progress)?;
    searched.write(job.output, job.plot)?;
    Ok(searched)
}

impl Searched {
    pub(super) fn new(
        llvm: &Llvm,
        fitness: &Fitness,
        design: Design,
        settings: &Settings,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let found = genetic::search(settings, seed, &|it| fitness.of(it, design), progress);
        if found.sequences.is_empty() {
            return Err(Error::new(
                "the search",
                "no sequence scored above zero; give it more programs",
            ));
        }
        Ok(Self { schema: SCHEMA.into(), llvm: llvm.version, design, seed, found })
    }

    pub(super) fn write(&self, path: &Path, plot: Option<&Path>) -> Result<()> {
        write_json(path, self)?;
        let chart = |title: &str, value: fn(&Generation) -> f64| {
            let mut line = Vec::from_iter(
                (0..).zip(&self.found.history).map(|(at, it)| [f64::from(at), value(it)]),
            );
            let last = line.pop();
            let line = evenly(line, 100).chain(last).collect();
            Chart {
                title: title.into(),
                x_label: "iteration".into(),
                lines: vec![line],
                names: Vec::new(),
            }
        };
        let charts = vec![chart("best fitness", |it| it.best), chart("mean fitness", |it| it.mean)];
        plot.map_or(Ok(()), |plot| Charts(charts).write(plot))
    }
}
