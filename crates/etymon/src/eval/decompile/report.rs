//! The rates and causes that an evaluation reports.

use etymon_compile::python::Release;
use serde::Serialize;

use super::Options;
use crate::Result;

/// How many of the files passed over are named in the report.
const SKIPPED_SHOWN: usize = 5;

/// What came of one module.
pub struct Trial {
    pub release: Release,
    pub objects: usize,
    /// One source was compiled, so `--no-verify` gives the same.
    pub first_try: bool,
    pub failures: Vec<Failure>,
}

pub struct Failure {
    pub cause: String,
    pub objects: usize,
    pub example: Example,
}

#[derive(Debug, Serialize)]
pub struct Evaluation {
    pub schema: &'static str,
    /// By interpreter, oldest first.
    pub rates: Vec<Rates>,
    /// The cause that spoils most files first.
    pub causes: Vec<Cause>,
    /// Files that are no test, such as source that the interpreter rejects.
    pub skipped: usize,
    pub skipped_examples: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Rates {
    pub python: String,
    pub files: usize,
    pub files_verified: usize,
    /// Those that needed no other structuring, and so are right with `--no-verify` too.
    pub files_verified_first_try: usize,
    pub objects: usize,
    pub objects_verified: usize,
    #[serde(skip)]
    order: (u8, u8),
}

#[derive(Debug, Serialize)]
pub struct Cause {
    pub cause: String,
    pub files: usize,
    pub objects: usize,
    /// The smallest first.
    pub examples: Vec<Example>,
}

#[derive(Debug, Serialize)]
pub struct Example {
    pub file: String,
    pub python: String,
    pub qualname: String,
    /// Of its bytecode, in bytes.
    pub size: usize,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
}

impl Default for Evaluation {
    fn default() -> Self {
        let schema = "etymon.eval.decompile/1";
        Self {
            schema,
            rates: Vec::new(),
            causes: Vec::new(),
            skipped: 0,
            skipped_examples: Vec::new(),
        }
    }
}

/// The first of `items` that is `wanted`, added by `new` if there is none.
fn entry<T>(items: &mut Vec<T>, wanted: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> &mut T {
    match items.iter().position(wanted) {
        Some(index) => &mut items[index],
        None => items.push_mut(new()),
    }
}

/// Offsets and counts would make every failure a cause of its own.
fn without_numbers(cause: &str) -> String {
    let general =
        |word: &str| word.trim_matches(|c: char| c.is_ascii_punctuation()).parse::<u64>().is_ok();
    cause
        .split(' ')
        .map(|word| if general(word) { "N" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}

impl Evaluation {
    pub(super) fn add(&mut self, trial: Result<Trial>, options: &Options) {
        let trial = match trial {
            Ok(trial) => trial,
            Err(error) => {
                self.skipped += 1;
                self.skipped_examples
                    .extend((self.skipped <= SKIPPED_SHOWN).then(|| error.to_string()));
                return;
            }
        };
        let order = (trial.release.minor, trial.release.patch);
        let new = || Rates { python: trial.release.to_string(), order, ..Rates::default() };
        let rates = entry(&mut self.rates, |rates| rates.order == order, new);
        rates.files += 1;
        rates.files_verified += usize::from(trial.failures.is_empty());
        rates.files_verified_first_try += usize::from(trial.failures.is_empty() && trial.first_try);
        rates.objects += trial.objects;
        rates.objects_verified +=
            trial.objects - trial.failures.iter().map(|f| f.objects).sum::<usize>();

        let mut counted = Vec::new();
        for Failure { cause, objects, example } in trial.failures {
            let text = without_numbers(&cause);
            if options.cause.as_ref().is_some_and(|wanted| !text.contains(wanted)) {
                continue;
            }
            let new = || Cause { cause: text.clone(), files: 0, objects: 0, examples: Vec::new() };
            let cause = entry(&mut self.causes, |cause| cause.cause == text, new);
            cause.objects += objects;
            let place = cause.examples.partition_point(|kept| kept.size <= example.size);
            cause.examples.insert(place, example);
            cause.examples.truncate(options.examples);
            if !counted.contains(&text) {
                cause.files += 1;
                counted.push(text);
            }
        }
    }

    pub(super) fn sort(&mut self) {
        self.rates.sort_by_key(|rates| rates.order);
        self.causes.sort_by_key(|cause| std::cmp::Reverse((cause.files, cause.objects)));
    }
}
