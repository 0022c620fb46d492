//! A user's index. Its location may be a URL, so it is never treated as a path here.

use std::path::PathBuf;

use etymon::index::{self, AddOptions, Listing};
use etymon::search::{DEFAULT_TOP, HITS, Options, Question, Searcher};
use pyo3::prelude::*;

use crate::arguments::Arguments;
use crate::call::{Document, Log, run};

fn listings(
    arguments: &Arguments,
    job: impl FnOnce(PathBuf, &Log) -> etymon::Result<Vec<etymon::Result<Listing>>> + Send + 'static,
) -> PyResult<Document> {
    let location = arguments.get("location")?;
    run(arguments, move |log| {
        let done = job(location, log)?.into_iter().filter_map(|result| log.record(result));
        Ok(Document::of(&Vec::from_iter(done)))
    })
}

#[pyfunction]
pub fn index_add(arguments: Arguments) -> PyResult<Document> {
    let paths: Vec<PathBuf> = arguments.list("paths")?;
    let options = AddOptions {
        library: arguments.get("library")?,
        version: arguments.get("version")?,
        names: arguments.get("names")?,
        debug_file: arguments.get("debug_file")?,
        target: arguments.target()?,
        defines: arguments.list("defines")?,
        models: arguments.models()?,
    };
    listings(&arguments, move |location, log| index::add(&location, &paths, &options, log))
}

#[pyfunction]
pub fn index_list(arguments: Arguments) -> PyResult<Document> {
    listings(&arguments, |location, _| index::list(&location))
}

#[pyfunction]
pub fn index_remove(arguments: Arguments) -> PyResult<Document> {
    let targets: Vec<String> = arguments.list("targets")?;
    listings(&arguments, move |location, _| index::remove(&location, &targets))
}

#[pyfunction]
pub fn search(arguments: Arguments) -> PyResult<Document> {
    let options = Options {
        indexes: arguments.list("location")?,
        models: arguments.models()?,
        ..Options::default()
    };
    let (path, tree): (PathBuf, Option<PathBuf>) =
        (arguments.get("query")?, arguments.get("tree")?);
    let (function, defines) = (arguments.function("function")?, arguments.list("defines")?);
    let top = arguments.within("top", 1..=HITS)?.unwrap_or(DEFAULT_TOP);
    let min_similarity = arguments.within("min_similarity", 0.0..=1.0)?;
    run(&arguments, move |log| {
        let (function, tree) = (function.as_deref(), tree.as_deref());
        let question =
            Question { path: &path, function, tree, defines: &defines, top, min_similarity };
        Ok(Document::of(&Searcher::new(&options, log)?.0.search(&question, log)?))
    })
}
