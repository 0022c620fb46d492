//! The details of `identify` and `diff`: evidence and disassembly.

use std::path::Path;
use std::sync::OnceLock;

use etymon_binary::listing::{Line, Meaning};
use etymon_core::Result;
use etymon_core::progress::Progress;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{Job, Report, chunks};
use crate::Address;
use crate::diff::{self, Diff};
use crate::identify::{Candidate, Case, Explainer, Identification, Identifier, demangle};

/// How much of a string is quoted where an instruction refers to it.
const QUOTED_CHARACTERS: usize = 120;
/// How much of what an unnamed function refers to is shown in the table, and can be searched.
const CLUE_CHARACTERS: usize = 200;
/// An unnamed function has many candidates that are less likely than this. Only the first is shown.
const NEGLIGIBLE: f32 = 0.001;
/// Stands in the text of an instruction for what it refers to.
const PLACEHOLDER: &str = "@";

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    result: &'a Identification,
    /// For each function without a name, its first strings and imports.
    clues: Vec<String>,
}

#[derive(Serialize)]
struct Detail {
    candidates: Vec<Candidate>,
    /// Demangled.
    other_names: Vec<String>,
    used_by: Vec<usize>,
    instructions: Vec<Instruction>,
}

/// Its distance from the one before, its text, and what it refers to. Distances repeat where
/// addresses do not, so they compress far better.
#[derive(Serialize)]
struct Instruction(i64, String, #[serde(skip_serializing_if = "Option::is_none")] Option<Referent>);

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Referent {
    /// This many instructions further on.
    Jump(i64),
    Function(u32),
    Import(String),
    String(String),
}

impl Report {
    /// Runs `identify`, and adds its result.
    pub fn identify(
        &mut self,
        identifier: &Identifier,
        path: &Path,
        progress: &dyn Progress,
    ) -> Result<Identification> {
        let (mut details, mut clues) = (Vec::new(), Vec::new());
        let result = identifier.examine(path, &mut |case| {
            let explainer = Explainer::new(case);
            clues.resize_with(case.functions.len(), OnceLock::new);
            let detail = |function: usize| {
                let mut detail = Detail::of(case, &explainer, function);
                if case.functions[function].name.is_none() {
                    clues[function].get_or_init(|| detail.clue());
                    let likely =
                        detail.candidates.partition_point(|it| it.confidence >= NEGLIGIBLE);
                    detail.candidates.truncate(likely.max(1));
                }
                detail
            };
            details = chunks(case.functions.len(), detail, progress);
            Ok(None)
        })?;
        let clues = clues.into_iter().map(|clue| clue.into_inner().unwrap_or_default()).collect();
        let document = Document { result: &result, clues };
        self.add(Job::Identify, result.file.path.clone(), &document, details);
        Ok(result)
    }

    /// Runs `diff`, and adds its result.
    pub fn diff(
        &mut self,
        [old, new]: [&Path; 2],
        options: &diff::Options,
        progress: &dyn Progress,
    ) -> Result<Diff> {
        let mut details = Vec::new();
        let result = diff::examine(old, new, options, progress, &mut |count, listing| {
            details = chunks(count, listing, progress);
        })?;
        let title = format!("{} → {}", result.old.path, result.new.path);
        self.add(Job::Diff, title, &result, details);
        Ok(result)
    }
}

impl Detail {
    fn of(case: &Case, explainer: &Explainer, function: usize) -> Self {
        Self {
            candidates: explainer.candidates(function),
            other_names: case.functions[function]
                .other_names
                .iter()
                .map(|it| readable(it))
                .collect(),
            used_by: case.matching.query.uses(function, true).collect(),
            instructions: instructions(case, function),
        }
    }

    /// Strings tell more than imports, so they come first.
    fn clue(&self) -> String {
        let (mut strings, mut imports, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        for Instruction(.., referent) in &self.instructions {
            match referent {
                Some(Referent::String(text)) if seen.insert(text) => {
                    strings.push(format!("{text:?}"))
                }
                Some(Referent::Import(name)) if seen.insert(name) => imports.push(name.clone()),
                _ => {}
            }
        }
        [strings, imports].concat().join(" ").chars().take(CLUE_CHARACTERS).collect()
    }
}

fn readable(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

fn instructions(case: &Case, function: usize) -> Vec<Instruction> {
    let lines = case.code.lines(function);
    let places: FxHashMap<u64, i64> = lines.iter().map(|line| line.address).zip(0..).collect();
    let mut previous = case.analysis.program.functions[function].address;
    let instruction = |(line, place): (&Line, i64)| {
        let distance = line.address.wrapping_sub(std::mem::replace(&mut previous, line.address));
        let mut text = case.code.text(line.address);
        let referent = line.target.and_then(|target| {
            let referent = match target.meaning {
                Meaning::Inside => Referent::Jump(places.get(&target.address)? - place),
                Meaning::Function(function) => Referent::Function(function),
                Meaning::Import(import) => {
                    Referent::Import(readable(&case.analysis.program.imports[import as usize]))
                }
                _ => Referent::String(
                    case.code.string(target.address)?.chars().take(QUOTED_CHARACTERS).collect(),
                ),
            };
            text = match text.split_once(&Address(target.address).to_string()) {
                Some((before, after)) => format!("{before}{PLACEHOLDER}{after}"),
                None => format!("{text} ; {PLACEHOLDER}"),
            };
            Some(referent)
        });
        Instruction(distance as i64, text, referent)
    };
    lines.iter().zip(0..).map(instruction).collect()
}
