//! The jobs that keep nothing between calls.

use std::path::PathBuf;

use etymon::decompile::{Decompiler, Engine, Finding, Method, OutputFolder};
use etymon::fill::{Case, DEFAULT_SAMPLING, Filler, Hole, Sampling};
use etymon::{About, Error, Progress, known};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arguments::{Arguments, invalid};
use crate::call::{Document, run};

#[pyfunction]
pub fn diff(arguments: Arguments) -> PyResult<Document> {
    let (old, new): (PathBuf, PathBuf) = (arguments.get("old")?, arguments.get("new")?);
    let options = etymon::diff::Options {
        names: arguments.get("names")?,
        show: arguments.function("show")?,
        target: arguments.target()?,
        models: arguments.models()?,
    };
    run(&arguments, move |log| Ok(Document::of(&etymon::diff::diff(&old, &new, &options, log)?)))
}

#[pyfunction]
pub fn decompile(arguments: Arguments) -> PyResult<Document> {
    let paths: Vec<PathBuf> = arguments.list("paths")?;
    let (output, force): (Option<PathBuf>, _) = (arguments.get("output")?, arguments.get("force")?);
    let engines = [("auto", Engine::Auto), ("rules", Engine::Rules), ("neural", Engine::Neural)];
    let options = etymon::decompile::Options {
        no_verify: !arguments.get::<bool>("verify")?,
        pythons: arguments.list("pythons")?,
        disassemble: arguments.get("disassemble")?,
        method: Method {
            engine: arguments.choice("engine", &engines)?.unwrap_or_default(),
            clean: arguments.get("clean")?,
            model: arguments.get("model")?,
            adapter: arguments.get("adapter")?,
        },
    };
    run(&arguments, move |log| {
        let decompiler = Decompiler::new(&options)?;
        let mut folder = output.map(|root| OutputFolder::new(&root, force)).transpose()?;
        let mut modules = Vec::new();
        decompiler.run(&paths, |finding| -> etymon::Result<()> {
            match finding {
                Finding::Note(origin, text) => log.warn(origin.to_string().as_ref(), &[text]),
                Finding::Module(mut module) => {
                    folder.iter_mut().for_each(|folder| folder.write(&mut module));
                    log.record(module.failure().map_or(Ok(()), Err));
                    modules.push(module);
                }
            }
            Ok(())
        })?;
        Ok(Document::of(&modules))
    })
}

#[pyfunction]
pub fn scan(arguments: Arguments) -> PyResult<Document> {
    let (paths, top): (Vec<PathBuf>, _) = (arguments.list("paths")?, arguments.get("top")?);
    let options = etymon::scan::Options {
        model: arguments.get("model")?,
        top,
        all: arguments.get("all")?,
        since: arguments.get("since")?,
        feedback: arguments.get("feedback")?,
        language: arguments.parsed("language")?,
        source_root: arguments.get("source_root")?,
        known: known::Options {
            indexes: arguments.list("indexes")?,
            builtin: arguments.get("builtin")?,
            models: arguments.models()?,
        },
    };
    run(&arguments, move |log| {
        let scan = etymon::scan::scan(&paths, &options, |outcome| _ = log.record(outcome))?;
        if scan.skipped.total() > 0 {
            log.note(&scan.skipped.to_string());
        }
        Ok(Document::of(&scan))
    })
}

fn fill_options(
    arguments: &Arguments,
    candidates: Option<usize>,
) -> PyResult<etymon::fill::Options> {
    let usual = etymon::fill::Options::default();
    let seed = arguments.get::<Option<u64>>("seed")?.unwrap_or(DEFAULT_SAMPLING.seed);
    Ok(etymon::fill::Options {
        model: arguments.get::<PathBuf>("model")?.to_string_lossy().into_owned(),
        candidates: candidates.unwrap_or(usual.candidates),
        sampling: Sampling { seed, ..DEFAULT_SAMPLING },
        ..usual
    })
}

/// An answer for each function. One that has none is null.
#[pyfunction]
pub fn fill_code(arguments: Arguments) -> PyResult<Document> {
    let options = fill_options(&arguments, arguments.within("top", 1..=100)?)?;
    let cases: Vec<String> = arguments.list("code")?;
    run(&arguments, move |log| {
        let filler = Filler::new(options)?;
        let answer = |(place, case): (usize, &String)| {
            etymon::checkpoint();
            Case::parse(case).and_then(|case| filler.fill(&case)).about(format!("code[{place}]"))
        };
        let answers: Vec<Result<_, Error>> = cases.par_iter().enumerate().map(answer).collect();
        Ok(Document::of(&Vec::from_iter(answers.into_iter().map(|answer| log.record(answer)))))
    })
}

#[pyfunction]
pub fn fill_file(arguments: Arguments) -> PyResult<Document> {
    let options = fill_options(&arguments, arguments.within("top", 1..=100)?)?;
    let write: Option<PathBuf> = arguments.get("write")?;
    let hole = Hole {
        path: arguments.get("path")?,
        address: arguments.address("at")?.ok_or_else(|| invalid("at", "is needed with a file"))?,
        length: arguments.get("length")?,
        references: arguments.list("references")?,
    };
    run(&arguments, move |_| {
        let answer = Filler::new(options)?.fill_file(&hole)?;
        if let Some(output) = write {
            etymon::fill::write_patched(&hole, &answer.candidates[0], &output)?;
        }
        Ok(Document::of(&answer))
    })
}

#[pyfunction]
pub fn suspicious(arguments: Arguments) -> PyResult<Document> {
    let options = fill_options(&arguments, None)?;
    let (path, top): (PathBuf, _) = (arguments.get("path")?, arguments.get("top")?);
    run(&arguments, move |log| {
        Ok(Document::of(&Filler::new(options)?.suspicious(&path, top, log)?))
    })
}
