//! The jobs for source code: flaws, clones and names.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use etymon::clones::{self, DEFAULT_MIN_TOKENS, DEFAULT_THRESHOLD, Grouping};
use etymon::embed::Inputs;
use etymon::limits::assistant::PAGE_ITEMS;
use etymon::name::{self, Namer};
use etymon::sources::Sources;
use etymon::{known, scan};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Tool, sorted, within};
use crate::commands::mcp::call::{Basis, Call};
use crate::commands::mcp::pages::value;

/// Ranks C and C++ functions by how likely they are to be vulnerable, with the lines that weighed
/// most, and finds copies of known flaws (CVEs) in source or in binaries, telling whether each has
/// its fix. A `score` is a ranking and not a probability: read the code before you call it a flaw.
#[derive(Deserialize, JsonSchema)]
pub struct Scan {
    /// C and C++ files, binaries, or folders.
    #[schemars(length(min = 1))]
    paths: Vec<PathBuf>,
    /// How many to list, beside any more that are flagged. By default 20.
    #[schemars(range(min = 1, max = PAGE_ITEMS))]
    top: Option<usize>,
    /// The project's etymon-feedback.jsonl, to leave out what people have dismissed.
    feedback: Option<PathBuf>,
}

/// Finds groups of functions that do the same thing, even if renamed or rewritten, in C, C++, Java
/// or Python source. The group with the most copied code is first.
#[derive(Deserialize, JsonSchema)]
pub struct Clones {
    /// Source files or folders.
    #[schemars(length(min = 1))]
    paths: Vec<PathBuf>,
    /// The least cosine within a group. By default 0.85, and 1 finds only renamed copies.
    #[schemars(range(min = 0, max = 1))]
    threshold: Option<f32>,
    /// Leave out shorter functions. By default 50.
    min_tokens: Option<usize>,
}

/// Suggests names for each function of C, C++, Java or Python source, from its body alone.
#[derive(Deserialize, JsonSchema)]
pub struct SuggestNames {
    /// Source files or folders.
    #[schemars(length(min = 1))]
    paths: Vec<PathBuf>,
}

impl Tool for Scan {
    fn run(self, call: &mut Call) -> Result<Value> {
        let paths = call.inputs(&self.paths)?;
        let feedback = self.feedback.map(|file| call.input(&file)).transpose()?;
        let top = within("top", self.top, 1..=PAGE_ITEMS, scan::DEFAULT_TOP)?;
        let found = call.keep(Basis::FilesAndIndexes, (top, feedback.is_some()), |call| {
            let models = call.setup.models.clone();
            let indexes = known::with_fixes(&call.setup.indexes)?;
            let known = known::Options { indexes, builtin: true, models };
            let (options, mut outcomes) =
                (scan::Options { top, feedback, known, ..Default::default() }, Vec::new());
            let found = scan::scan(&paths, &options, |outcome| outcomes.push(outcome))?;
            let errors = sorted(outcomes)?.1;
            ensure!(found.scanned > 0, "found no {} to scan", found.subject.plural());
            Ok((found, errors))
        })?;
        let (found, errors) = &*found;
        let head = json!({
            "scanned": found.scanned,
            "flagged": found.flagged,
            "dismissed": found.dismissed,
            "scale": value(&found.scale),
            "skipped": found.skipped,
            "errors": errors,
        });
        call.page(head, "findings", &found.findings)
    }
}

impl Tool for Clones {
    fn run(self, call: &mut Call) -> Result<Value> {
        let inputs = Inputs { paths: call.inputs(&self.paths)?, ..Inputs::default() };
        let threshold = within("threshold", self.threshold, 0.0..=1.0, DEFAULT_THRESHOLD)?;
        let min_tokens = self.min_tokens.unwrap_or(DEFAULT_MIN_TOKENS);
        let found = call.keep(Basis::Files, (threshold.to_bits(), min_tokens), |_| {
            let (grouping, mut outcomes) = (Grouping::Threshold(threshold), Vec::new());
            let options = clones::Options {
                model: Default::default(),
                grouping,
                min_tokens,
                seed: 0,
                plot: None,
            };
            let found = clones::clones(&inputs, &options, |outcome| outcomes.push(outcome))?;
            Ok((found, sorted(outcomes)?.1))
        })?;
        let (clones::Clones { compared, too_short, skipped, groups, .. }, errors) = &*found;
        let head = json!({"compared": compared, "too_short": too_short, "skipped": skipped, "errors": errors});
        call.page(head, "groups", groups)
    }
}

#[derive(Serialize)]
struct Suggested<'a> {
    #[serde(flatten)]
    origin: &'a name::Origin,
    line: u32,
    name: &'a str,
    suggestions: &'a [name::Suggestion],
}

impl Tool for SuggestNames {
    fn run(self, call: &mut Call) -> Result<Value> {
        let paths = call.inputs(&self.paths)?;
        let found = call.keep(Basis::Files, (), |_| {
            let namer = Namer::new(name::DEFAULT_MODEL.as_ref())?;
            let options = name::Options { suggestions: 3, paths: 0 };
            sorted(Sources::new(&paths, None).in_parallel(|source| namer.name(&source, options)))
        })?;
        let functions = found.0.iter().flat_map(|name::Document { origin, functions, .. }| {
            let suggested = move |it| {
                let name::Named { line, name, suggestions, .. }: &name::Named = it;
                Suggested { origin, line: *line, name, suggestions }
            };
            functions.iter().map(suggested)
        });
        call.page(json!({"errors": found.1}), "functions", &Vec::from_iter(functions))
    }
}
