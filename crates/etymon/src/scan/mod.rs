//! Ranks functions by how much they deserve a reviewer's time, or whatever else a classifier judges.

pub(crate) mod binaries;
mod changes;
mod document;
mod explain;
mod ranking;
mod sarif;

use std::path::{Path, PathBuf};

use etymon_core::{About, Error, Result};
use etymon_learn::classifier::Row;
use etymon_source::lexed::Routine;
use rayon::prelude::*;

pub use crate::classifier::Subject;
use crate::classifier::functions::{Code, sources, with_functions};
use crate::classifier::{Assessment, Model, Verdict, alerts, rounded};
use crate::feedback::{self, Answers};
use crate::known::{self, Flaws};
use crate::sources::{Language, Skipped, Source};
use changes::Changes;
pub use document::{Finding, Line, Scale, Scan};
use ranking::{Candidate, Ranking};

pub const DEFAULT_TOP: usize = 20;

#[derive(Clone, Default)]
pub struct Options {
    /// A file from `train classifier`, in place of the shipped model.
    pub model: Option<PathBuf>,
    /// How many lead the ranking. They and the flagged are listed and explained.
    pub top: usize,
    /// List the others too.
    pub all: bool,
    /// Leave out the functions that this git revision has as they are.
    pub since: Option<String>,
    pub feedback: Option<PathBuf>,
    /// Of files given by name, and of records that state none.
    pub language: Option<Language>,
    /// Where the relative paths of alerts start.
    pub source_root: Option<PathBuf>,
    /// The known flaws to look for copies of. None by default.
    pub known: known::Options,
}

struct Scanner<'a> {
    paths: &'a [PathBuf],
    model: Model,
    flaws: Flaws,
    answers: Answers,
    changes: Option<Changes>,
}

/// Tells `report` of each input that was done or that failed.
pub fn scan(
    paths: &[PathBuf],
    options: &Options,
    mut report: impl FnMut(Result<()>),
) -> Result<Scan> {
    let model = Model::open(options.model.as_deref())?;
    let subject = model.facts.subject;
    if options.since.is_some() && subject != Subject::Functions {
        return Err(Error::new(
            "--diff",
            format!("is for functions, and the model judges {}", subject.plural()),
        ));
    }
    if !options.known.indexes.is_empty() && subject != Subject::Functions {
        let cause = format!("is for functions, and the model judges {}", subject.plural());
        return Err(Error::new("--index", cause));
    }
    let builtin = options.known.builtin && model.facts.finds_flaws;
    let scanner = Scanner {
        paths,
        flaws: Flaws::load(&known::Options { builtin, ..options.known.clone() })?,
        model,
        answers: options.feedback.as_deref().map(feedback::read).transpose()?.unwrap_or_default(),
        changes: options
            .since
            .as_deref()
            .map(|revision| Changes::since(revision, paths))
            .transpose()?,
    };
    let (mut ranking, mut skipped) = (Ranking::new(options.top, options.all), Skipped::default());
    let mut has_scores = true;
    let mut take = |found: Result<Vec<Candidate>>| report(found.map(|found| ranking.extend(found)));
    match subject {
        Subject::Functions => {
            let (named, others): (Vec<_>, Vec<_>) =
                paths.iter().cloned().partition(|it| binaries::is_binary(it));
            let mut sources = sources(&others, options.language);
            sources
                .in_parallel(|source| scanner.functions(&source))
                .flat_map(Result::transpose)
                .for_each(take);
            skipped = sources.skipped;
            has_scores = ranking.scanned > 0;
            // Beside source, the binaries in a folder are mostly built from it.
            let folders =
                others.iter().filter(|it| it.is_dir() && !has_scores && options.since.is_none());
            for path in named.into_iter().chain(folders.flat_map(|it| binaries::within(it))) {
                report(binaries::rank(&path, &scanner.flaws, &mut ranking));
            }
        }
        Subject::Alerts => {
            for path in paths {
                scanner
                    .alerts(path, options.source_root.as_deref())
                    .into_iter()
                    .for_each(&mut take);
            }
        }
        Subject::Executables => scanner.executables().into_iter().for_each(take),
    }
    let Ranking { scanned, flagged, dismissed, .. } = ranking;
    let Scanner { model, .. } = scanner;
    let findings = ranking.finish(|code| explain::heaviest_lines(&model, code));
    let (schema, scale) = ("etymon.scan/1", scale(&model).filter(|_| has_scores));
    Ok(Scan {
        schema,
        model: model.id,
        subject,
        scale,
        scanned,
        flagged,
        dismissed,
        skipped,
        findings,
    })
}

fn scale(model: &Model) -> Option<Scale> {
    let [_, class] = &model.facts.classes[..] else { return None };
    let (threshold, base_rate) = (model.facts.threshold, model.facts.base_rate);
    let (with, without) = (threshold * base_rate, (1.0 - threshold) * (1.0 - base_rate));
    let class = if model.facts.finds_flaws { "vulnerable".into() } else { class.clone() };
    Some(Scale {
        class,
        base_rate,
        threshold,
        chance_at_threshold: rounded(with / (with + without)),
    })
}

impl Scanner<'_> {
    fn finding(&self, id: String, path: &Path, verdict: Verdict) -> Finding {
        let facts = &self.model.facts;
        Finding {
            id,
            score: Some(verdict.score),
            flagged: verdict.is_flagged,
            path: path.display().to_string(),
            class: (!facts.finds_flaws).then(|| facts.classes[verdict.class].clone()),
            ..Finding::default()
        }
    }

    fn judge(&self, id: String, path: &Path, row: &Row) -> Result<Finding> {
        Ok(self.finding(id, path, self.model.verdicts(&[row]).about(path)?[0]))
    }

    /// None for a file of a folder that is in another language than the model's.
    fn functions(&self, source: &Source) -> Result<Option<Vec<Candidate>>> {
        if !self.model.reads(source.language) {
            let cause = format!("is in {}, which the model was not trained on", source.language);
            return if self.paths.contains(&source.path) {
                Err(source.error(cause))
            } else {
                Ok(None)
            };
        }
        let earlier = match &self.changes {
            Some(changes) => changes.earlier_functions(source)?,
            None => Some(Default::default()),
        };
        let Some(earlier) = earlier else { return Ok(Some(Vec::new())) };
        with_functions(source, |mut routines| {
            routines
                .retain(|routine| earlier.is_empty() || !earlier.contains(&routine.fingerprint()));
            let assessed = routines.iter().zip(self.model.assess(source, &routines)?);
            Ok(Some(
                assessed
                    .map(|(routine, assessment)| self.function(source, routine, &assessment))
                    .collect(),
            ))
        })
    }

    fn function(&self, source: &Source, routine: &Routine, assessment: &Assessment) -> Candidate {
        let id = match &source.record {
            Some(record) => record.id.clone(),
            None => format!("{}:{}", source.path.display(), routine.line),
        };
        let key = feedback::key(routine);
        let answer = self.answers.get(&key).map(|answer| answer.label);
        let gravest = assessment.gravest.filter(|_| self.model.facts.finds_flaws);
        let finding = Finding {
            flagged: answer.unwrap_or(assessment.verdict.is_flagged),
            record: source.record.is_some(),
            line: Some(routine.line),
            end_line: Some(routine.lines().1),
            name: Some(routine.name.to_owned()).filter(|name| !name.is_empty()),
            cwe: gravest.map(|hazard| format!("CWE-{}", hazard.sink.cwe())),
            key: Some(key),
            answer,
            ..self.finding(id, &source.path, assessment.verdict)
        };
        let finding = finding.with_known(self.flaws.in_source(routine));
        Candidate { finding, code: Some(Code::of(routine, source.language)) }
    }

    fn alerts(&self, path: &Path, root: Option<&Path>) -> Vec<Result<Vec<Candidate>>> {
        let judge = |joined: Result<alerts::Joined>| {
            let joined = joined?;
            let alert = &joined.alert;
            let id = format!("{}:{}", alert.path.display(), alert.line);
            let finding = Finding {
                line: Some(alert.line),
                name: Some(joined.function.clone()).filter(|name| !name.is_empty()),
                rule: Some(alert.rule.clone()),
                ..self.judge(id, &alert.path, &joined.row(&self.model.vectors)?)?
            };
            Ok(vec![Candidate { finding, code: None }])
        };
        match alerts::read_joined(path, root) {
            Ok(joined) => joined.into_par_iter().map(judge).collect(),
            Err(error) => vec![Err(error)],
        }
    }

    fn executables(&self) -> Vec<Result<Vec<Candidate>>> {
        let judge = |path: Result<PathBuf>| {
            let path = path?;
            let row = self.model.vectors.of_executable(&path)?;
            Ok(vec![Candidate {
                finding: self.judge(path.display().to_string(), &path, &row)?,
                code: None,
            }])
        };
        let files = self.paths.iter().flat_map(|path| crate::classifier::files_under(path));
        let is_wanted =
            |file: &PathBuf| self.paths.contains(file) || crate::classifier::is_binary(file);
        let files = Vec::from_iter(files.filter(|file| file.as_ref().map_or(true, is_wanted)));
        files.into_par_iter().map(judge).collect()
    }
}
