//! The details of `identify` and `diff`: evidence and disassembly.

use std::path::Path;

use etymon_binary::listing::{Line, Meaning};
use etymon_core::Result;
use etymon_core::progress::Progress;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Job, Report, chunks};
use crate::Address;
use crate::diff::{self, Diff};
use crate::identify::{Candidate, Case, Explainer, Identification, Identifier, demangle};

/// How much of a string is quoted where an instruction refers to it.
const QUOTED_CHARACTERS: usize = 120;
/// Stands in the text of an instruction for what it refers to.
const PLACEHOLDER: &str = "@";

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
        let mut details = Vec::new();
        let result = identifier.examine(path, &mut |case| {
            let explainer = Explainer::new(case);
            let readable = |name: &String| demangle(name).unwrap_or_else(|| name.clone());
            let detail = |function: usize| Detail {
                candidates: explainer.candidates(function),
                other_names: case.functions[function].other_names.iter().map(readable).collect(),
                used_by: case.matching.query.uses(function, true).collect(),
                instructions: instructions(case, function),
            };
            details = chunks(case.functions.len(), detail, progress);
            Ok(None)
        })?;
        self.add(Job::Identify, result.file.path.clone(), &result, details);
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
                    let name = &case.analysis.program.imports[import as usize];
                    Referent::Import(demangle(name).unwrap_or_else(|| name.clone()))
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
