//! What changed between two builds.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use etymon::diff::{self, Difference, Instruction, Options, Row};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Machine, Tool};
use crate::commands::mcp::call::{Basis, Call};
use crate::commands::mcp::pages::value;
use crate::progress::Bar;

#[derive(Deserialize, JsonSchema)]
struct Builds {
    /// The earlier build, stripped or not.
    old: PathBuf,
    /// The later build.
    new: PathBuf,
    #[serde(flatten)]
    machine: Machine,
}

/// Pairs the functions of two builds of a program, stripped or not, and ranks those that changed,
/// the largest change first. Use it to find what a patch or an update did. Each change tells the
/// calls and strings that came or went. `diff_function` then shows one pair's instructions.
#[derive(Deserialize, JsonSchema)]
pub struct Diff {
    #[serde(flatten)]
    builds: Builds,
    /// Which to list: `changed` pairs (the default), `unchanged` pairs, or functions that were
    /// `added` or `removed`.
    list: Option<List>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum List {
    Changed,
    Unchanged,
    Added,
    Removed,
}

/// Shows one function of two builds as a diff of its instructions. A line starts with - or + where
/// the old or the new build really differs, and with < or > where only registers or order do.
#[derive(Deserialize, JsonSchema)]
pub struct DiffFunction {
    #[serde(flatten)]
    builds: Builds,
    /// Its name, an address in either build such as 0x401200, or its rank among the changes from 1.
    function: String,
}

impl Builds {
    fn compare(self, call: &mut Call, show: Option<String>) -> Result<Rc<diff::Diff>> {
        let (old, new) = (call.input(&self.old)?, call.input(&self.new)?);
        let (target, models) = (self.machine.target()?, call.setup.models.clone());
        let options = Options { show, target, models, ..Options::default() };
        call.keep(Basis::Files, (&self.machine, &options.show), |_| {
            Ok(diff::diff(&old, &new, &options, &Bar::new())?)
        })
    }
}

impl Tool for Diff {
    fn run(self, call: &mut Call) -> Result<Value> {
        let found = self.builds.compare(call, None)?;
        let (changed, unchanged): (Vec<_>, Vec<_>) = found.pairs.iter().partition(|it| it.changed);
        let counts = json!({
            "changed": changed.len(),
            "unchanged": unchanged.len(),
            "added": found.added.len(),
            "removed": found.removed.len(),
        });
        let head = json!({"old": found.old, "new": found.new, "counts": counts, "warnings": found.warnings});
        match self.list.unwrap_or(List::Changed) {
            List::Changed => call.page(head, "pairs", &changed),
            List::Unchanged => call.page(head, "pairs", &unchanged),
            List::Added => call.page(head, "functions", &found.added_functions),
            List::Removed => call.page(head, "functions", &found.removed_functions),
        }
    }
}

fn lines(Row { old, new, difference }: &Row) -> String {
    let line = |mark: char, side: &Option<Instruction>| {
        side.as_ref().map_or(String::new(), |it| format!("{mark} {} {}\n", it.address, it.text))
    };
    match difference {
        Difference::None => line(' ', new),
        Difference::Minor => line('<', old) + &line('>', new),
        Difference::Real => line('-', old) + &line('+', new),
    }
}

impl Tool for DiffFunction {
    fn run(self, call: &mut Call) -> Result<Value> {
        let found = self.builds.compare(call, Some(self.function))?;
        let listing = found.listing.as_ref().expect("it was asked for");
        let head = json!({"pair": value(&found.pairs[listing.pair])});
        call.text_page(head, "instructions", &String::from_iter(listing.rows.iter().map(lines)))
    }
}
