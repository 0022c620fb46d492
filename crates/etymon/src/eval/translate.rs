//! How well translators do on the held-out pairs of a corpus of bytecode.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use data_encoding::BASE64;
use etymon_compile::python::Compiler;
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result};
use etymon_pyc::translation::{Arena, Body, Mode, Piece, first_function, first_statement};
use etymon_pyc::{Code, marshal};
use serde::Serialize;

use super::share;
use crate::corpus::bytecode::{Origin, Record, file_of};
use crate::corpus::source::Split;
use crate::decompile::interpreters::{self, version_named};
use crate::decompile::model::Model;
use crate::decompile::neural::{Outcome, Question, solve};
use crate::plot::{Chart, Charts};
use crate::sources::RecordFile;

/// The width of a class of lengths, in tokens of input.
const LENGTHS: usize = 20;

pub struct TranslateOptions<'a> {
    /// None is the shipped one.
    pub models: &'a [PathBuf],
    pub split: Split,
    /// The most pairs of each kind.
    pub pairs: usize,
    pub pythons: &'a [PathBuf],
    pub plot: Option<&'a Path>,
    pub progress: &'a dyn Progress,
}

#[derive(Debug, Serialize)]
pub struct Translations {
    pub schema: &'static str,
    pub model: String,
    pub architecture: String,
    pub parameters: usize,
    pub by_kind: Vec<TranslationRates>,
    pub by_length: Vec<TranslationRates>,
}

#[derive(Debug, Serialize)]
pub struct TranslationRates {
    pub inputs: String,
    pub pairs: usize,
    /// The mean, in tokens of input.
    pub length: f64,
    /// Of the first guess.
    pub exact: Option<f64>,
    pub parses: Option<f64>,
    /// Of the search with beams.
    pub verifies: Option<f64>,
    /// Of the functions with dead code that were asked for clean: those that verify and have none.
    pub cleaned: Option<f64>,
    /// How often the output of the training pair whose input starts most alike verifies.
    pub baseline: Option<f64>,
    /// Of output, in a greedy search.
    pub tokens_per_second: f64,
}

struct Case<'a> {
    record: &'a Record,
    question: Question<'a, 'a>,
    compiler: &'a Compiler,
    baseline_verifies: bool,
}

#[derive(Clone, Copy)]
struct Mark {
    exact: bool,
    parses: bool,
    verifies: bool,
    cleaned: Option<bool>,
}

enum Asked<'a> {
    Statement(Piece<'a>),
    Function(Body<'a>),
}

fn mode_of(record: &Record) -> Mode {
    let is_it = |mode: &Mode| record.input.starts_with(mode.token());
    [Mode::Statement, Mode::Clean].into_iter().find(is_it).unwrap_or(Mode::Faithful)
}

fn length(record: &Record) -> usize {
    record.input.split(' ').count()
}

fn kind_of(record: &Record) -> (Origin, &'static str) {
    let kind = match (mode_of(record), record.obfuscated) {
        (Mode::Statement, _) => "statements",
        (_, false) => "functions",
        (_, true) => "with dead code",
    };
    (record.origin, kind)
}

fn read_split(corpus: &Path, split: Split) -> Result<Vec<Record>> {
    let mut file = RecordFile::open(file_of(split, corpus))?;
    std::iter::from_fn(|| file.next_record()).collect()
}

/// Up to `most` of each kind, spread over the file.
fn chosen(records: &[Record], most: usize) -> Vec<&Record> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    records.iter().for_each(|record| kinds.entry(kind_of(record)).or_default().push(record));
    let spread = |all: Vec<_>| {
        let count = most.min(all.len());
        Vec::from_iter((0..count).map(|place| all[place * all.len() / count]))
    };
    kinds.into_values().flat_map(spread).collect()
}

pub fn translate(corpus: &Path, options: &TranslateOptions) -> Result<Vec<Translations>> {
    let path = file_of(options.split, corpus);
    let (held_out, mut training) =
        (read_split(corpus, options.split)?, read_split(corpus, Split::Train)?);
    training.sort_unstable_by(|a, b| a.input.cmp(&b.input));
    let (compilers, arena) = (interpreters::chosen(options.pythons)?.0, Arena::new());
    let compiled = chosen(&held_out, options.pairs).into_iter().map(|record| {
        let Record { python, bytecode, .. } = record;
        let version = version_named(python).ok_or("a pair has an unknown `python`").about(&path)?;
        let compiler = compilers.matching(version.minor(), version.magic());
        let compiler =
            compiler.ok_or(format!("needs Python {version}, which was not found")).about(&path)?;
        let text = bytecode.as_ref().ok_or("a pair has no `bytecode`").about(&path)?;
        Ok((record, compiler, version, BASE64.decode(text.as_bytes()).about(&path)?))
    });
    let compiled = compiled.collect::<Result<Vec<_>>>()?;
    let modules = compiled
        .iter()
        .map(|(_, _, version, data)| marshal::read_code(data, *version).about(&path));
    let modules: Vec<Code> = modules.collect::<Result<_>>()?;
    let asked = compiled.iter().zip(&modules).map(|((record, ..), module)| match mode_of(record) {
        Mode::Statement => first_statement(&arena, module).map(Asked::Statement),
        mode => Body::of(&arena, first_function(module)?, mode).map(Asked::Function),
    });
    let asked: Vec<_> = asked
        .collect::<Option<_>>()
        .ok_or("is from another release; make it again")
        .about(&path)?;
    let cases = compiled.iter().zip(&asked).map(|((record, compiler, version, _), asked)| {
        let question = match asked {
            Asked::Statement(piece) => Question::Statement(piece, *version),
            Asked::Function(body) => Question::Function(body),
        };
        let baseline_verifies = nearest(&training, &record.input)
            .is_some_and(|it| question.check(&it.output, compiler).is_some());
        Case { record, question, compiler, baseline_verifies }
    });
    let cases = Vec::from_iter(cases);
    if cases.is_empty() {
        return Err(Error::new(path, "has no pairs"));
    }

    let files = Vec::from_iter(options.models.iter().map(|file| Some(file.as_path())));
    let files = if files.is_empty() { vec![None] } else { files };
    options.progress.stage("translating", files.len() as u64);
    let measured = files
        .into_iter()
        .map(|file| measure(file, &cases).inspect(|_| options.progress.advance(1)));
    let results = measured.collect::<Result<Vec<_>>>()?;
    options.plot.map(|path| charts(&results).write(path)).transpose()?;
    Ok(results)
}

/// Of pairs in the order of their inputs.
fn nearest<'a>(training: &'a [Record], input: &str) -> Option<&'a Record> {
    let place = training.partition_point(|it| it.input.as_str() < input);
    let shared =
        |it: &&Record| it.input.bytes().zip(input.bytes()).take_while(|(a, b)| a == b).count();
    training[place.saturating_sub(1)..].iter().take(2).max_by_key(shared)
}

fn measure(file: Option<&Path>, cases: &[Case]) -> Result<Translations> {
    let model = Model::new(file, None)?;
    let questions = Vec::from_iter(cases.iter().map(|case| (case.question, Some(case.compiler))));
    let mark = |(case, outcome): (&Case, Outcome)| {
        let first = outcome.first.map(|guess| guess.text).unwrap_or_default();
        let is_cleaning = case.record.obfuscated && mode_of(case.record) == Mode::Clean;
        Mark {
            exact: first == case.record.output,
            parses: !first.is_empty() && case.question.source(&first).is_some(),
            verifies: outcome.right.is_some()
                || case.question.check(&first, case.compiler).is_some(),
            cleaned: is_cleaning.then_some(outcome.right.is_some()),
        }
    };
    let marks = Vec::from_iter(cases.iter().zip(solve(&model, &questions)).map(mark));
    let (mut kinds, mut lengths) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (case, &mark) in cases.iter().zip(&marks) {
        kinds.entry(kind_of(case.record)).or_default().push((case, mark));
        lengths.entry(length(case.record) / LENGTHS).or_default().push((case, mark));
    }
    let by_kind = kinds.into_iter().map(|((origin, kind), all)| {
        rates(format!("{origin:?} {kind}").to_lowercase(), &all, &model)
    });
    let by_length = lengths.into_iter().map(|(class, all)| {
        rates(format!("{} to {} tokens", class * LENGTHS, (class + 1) * LENGTHS - 1), &all, &model)
    });
    Ok(Translations {
        schema: "etymon.eval.translate/1",
        model: file.map_or("shipped".into(), |file| file.display().to_string()),
        architecture: model.translator().architecture().to_string(),
        parameters: model.translator().parameters(),
        by_kind: by_kind.collect(),
        by_length: by_length.collect(),
    })
}

fn rates(inputs: String, marked: &[(&Case, Mark)], model: &Model) -> TranslationRates {
    /// Enough to fill a batch.
    const TIMED: usize = 48;
    let rate = |of: fn(&Case, Mark) -> Option<bool>| {
        let known = Vec::from_iter(marked.iter().filter_map(|&(case, mark)| of(case, mark)));
        share(known.iter().filter(|&&it| it).count(), known.len())
    };
    let timed = Vec::from_iter(marked.iter().take(TIMED).map(|(case, _)| case.question.text()));
    let start = Instant::now();
    let guesses = model.guesses(&timed, 1);
    let tokens: usize = guesses.iter().flatten().map(|guess| guess.text.split(' ').count()).sum();
    TranslationRates {
        inputs,
        pairs: marked.len(),
        length: marked.iter().map(|(case, _)| length(case.record)).sum::<usize>() as f64
            / marked.len() as f64,
        tokens_per_second: tokens as f64 / start.elapsed().as_secs_f64(),
        exact: rate(|_, mark| Some(mark.exact)),
        parses: rate(|_, mark| Some(mark.parses)),
        verifies: rate(|_, mark| Some(mark.verifies)),
        cleaned: rate(|_, mark| mark.cleaned),
        baseline: rate(|case, _| Some(case.baseline_verifies)),
    }
}

fn charts(results: &[Translations]) -> Charts {
    type Plotted = (&'static str, fn(&TranslationRates) -> Option<f64>);
    let figures: [Plotted; 5] = [
        ("Exact", |it| it.exact),
        ("Parses", |it| it.parses),
        ("Verifies", |it| it.verifies),
        ("Dead code removed", |it| it.cleaned),
        ("Tokens per second", |it| Some(it.tokens_per_second)),
    ];
    let chart = |(title, figure): Plotted| {
        let point = |it: &TranslationRates| Some([it.length, figure(it)?]);
        Chart {
            title: title.into(),
            x_label: "tokens of input".into(),
            lines: results
                .iter()
                .map(|it| it.by_length.iter().filter_map(point).collect())
                .collect(),
            names: results.iter().map(|it| it.model.clone()).collect(),
        }
    };
    Charts(figures.map(chart).into())
}
