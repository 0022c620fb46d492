//! From files to a report in one step, for a front end that has few options to offer.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use etymon_core::progress::Progress;
use etymon_core::{Error, Result};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::{Modules, Report, title_of};
use crate::classifier::files_under;
use crate::classifier::functions::is_c;
use crate::clones::{self, Grouping};
use crate::decompile::{self, Decompiler, Finding};
use crate::embed::{Inputs, ModelChoice};
use crate::feedback::{self, Answers};
use crate::identify::{self, Identifier};
use crate::sources::{is_record_file, language_of};
use crate::{Target, diff, known, scan};

/// How many findings are explained. All are listed, so that a dismissal can be taken back.
const EXPLAINED_FINDINGS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Job {
    // Of the jobs that fit some file of a folder, the first is taken.
    Scan,
    Decompile,
    Clones,
    Identify,
    Diff,
}

/// What holds for every job.
#[derive(Clone, Default)]
pub struct Settings {
    pub indexes: Vec<PathBuf>,
    pub target: Target,
    /// The answers that `scan` heeds, if the file exists.
    pub feedback: PathBuf,
    pub pythons: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Outcome {
    pub report: Report,
    /// For `feedback::record`. They outlive the files that were scanned.
    pub answerable: Answers,
}

impl FromStr for Job {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl Job {
    /// The likeliest job for these files and folders, by their names.
    pub fn fitting(paths: &[PathBuf]) -> Self {
        const BYTECODE: [&str; 6] = ["pyc", "pyo", "pyz", "whl", "egg", "zip"];
        let fitting = |file: PathBuf| {
            let extension = file.extension().unwrap_or_default();
            match language_of(&file) {
                Some(language) if is_c(language) => Self::Scan,
                Some(_) => Self::Clones,
                None if BYTECODE.iter().any(|it| extension.eq_ignore_ascii_case(it)) => {
                    Self::Decompile
                }
                None if paths.contains(&file) && is_record_file(&file) => Self::Clones,
                None => Self::Identify,
            }
        };
        let files = paths.iter().flat_map(|path| files_under(path)).flatten();
        files.map(fitting).min().unwrap_or(Self::Identify)
    }

    /// Fails if nothing could be done. Other failures are in the report.
    pub fn run(
        self,
        paths: &[PathBuf],
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let mut run =
            Run { paths, settings, progress, outcome: Outcome::default(), errors: vec![] };
        let needed = match self {
            Self::Identify => run.identify().map(|()| "executable")?,
            Self::Diff => run.diff().map(|()| "executable")?,
            Self::Decompile => run.decompile().map(|()| "Python bytecode")?,
            Self::Scan => run.scan().map(|()| "C or C++ function")?,
            Self::Clones => run.clones().map(|()| "function")?,
        };
        let Run { mut outcome, errors, .. } = run;
        if outcome.report.is_empty() {
            let nothing = || Error::new(title_of(paths), format!("holds no {needed}"));
            return Err(errors.into_iter().next().unwrap_or_else(nothing));
        }
        outcome.report.errors = errors.iter().map(Error::to_string).collect();
        Ok(outcome)
    }
}

struct Run<'a> {
    paths: &'a [PathBuf],
    settings: &'a Settings,
    progress: &'a dyn Progress,
    outcome: Outcome,
    errors: Vec<Error>,
}

impl Run<'_> {
    /// The files that were named, and the executables in the folders.
    fn binaries(&self) -> Vec<PathBuf> {
        let of = |path: &PathBuf| match path.is_dir() {
            // Nothing tells a raw dump from any other file.
            true if self.settings.target.base.is_some() => files_under(path).flatten().collect(),
            true => scan::binaries::within(path).collect(),
            false => vec![path.clone()],
        };
        self.paths.iter().flat_map(of).collect()
    }

    fn identify(&mut self) -> Result<()> {
        let (indexes, target) = (self.settings.indexes.clone(), self.settings.target);
        let options = identify::Options { indexes, target, ..Default::default() };
        let identifier = Identifier::new(&options, self.progress)?;
        for path in self.binaries() {
            let result = self.outcome.report.identify(&identifier, &path, self.progress);
            self.errors.extend(result.err());
        }
        Ok(())
    }

    fn diff(&mut self) -> Result<()> {
        let [old, new] = &self.binaries()[..] else {
            return Err(Error::new("diff", "takes two executables: the old build, then the new"));
        };
        let options = diff::Options { target: self.settings.target, ..Default::default() };
        self.outcome.report.diff([old, new], &options, self.progress).map(drop)
    }

    fn decompile(&mut self) -> Result<()> {
        let options =
            decompile::Options { pythons: self.settings.pythons.clone(), ..Default::default() };
        let mut modules = Modules::default();
        let Ok(()) = Decompiler::new(&options)?.with_bytecode().run(self.paths, |finding| {
            match finding {
                Finding::Note(origin, text) => modules.notes.push(format!("{origin}: {text}")),
                Finding::Module(module) => {
                    self.errors.extend(module.failure());
                    modules.add(*module);
                }
            }
            Ok::<_, Infallible>(())
        });
        self.outcome.report.decompiled(self.paths, modules);
        Ok(())
    }

    fn scan(&mut self) -> Result<()> {
        let (indexes, file) =
            (known::with_fixes(&self.settings.indexes)?, self.settings.feedback.as_path());
        let options = scan::Options {
            top: EXPLAINED_FINDINGS,
            all: true,
            feedback: Some(file).filter(|file| file.exists()).map(Path::to_owned),
            known: known::Options { indexes, builtin: true, ..Default::default() },
            ..Default::default()
        };
        let scan = scan::scan(self.paths, &options, |done| self.errors.extend(done.err()))?;
        if scan.scanned > 0 {
            self.outcome.report.scanned(self.paths, &scan, Some(file), self.progress);
            self.outcome.answerable = feedback::prepare(&scan);
        }
        Ok(())
    }

    fn clones(&mut self) -> Result<()> {
        let inputs = Inputs { paths: self.paths.to_vec(), ..Default::default() };
        let options = clones::Options {
            model: ModelChoice::default(),
            grouping: Grouping::Threshold(clones::DEFAULT_THRESHOLD),
            min_tokens: clones::DEFAULT_MIN_TOKENS,
            seed: 0,
            plot: None,
        };
        let clones = clones::clones(&inputs, &options, |done| self.errors.extend(done.err()))?;
        if clones.compared + clones.too_short > 0 {
            self.outcome.report.clones(self.paths, &clones, self.progress);
        }
        Ok(())
    }
}
