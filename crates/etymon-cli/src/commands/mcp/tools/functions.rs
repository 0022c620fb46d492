//! The functions of one binary: their names, the evidence for one, and its instructions.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail};
use etymon::identify::{DEFAULT_MIN_CONFIDENCE, Function, Identification, Identifier, Options};
use etymon::{Address, diff};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Machine, Tool, within};
use crate::commands::mcp::call::{Basis, Call};
use crate::commands::mcp::pages::value;
use crate::progress::Bar;

#[derive(Deserialize, JsonSchema)]
struct Binary {
    /// An executable, library, object file or static archive: ELF, PE, COFF or Mach-O.
    path: PathBuf,
    /// Leave a function unnamed if its name is less likely than this to be right. By default 0.9.
    #[schemars(range(min = 0, max = 1))]
    min_confidence: Option<f32>,
    /// Take names from this PDB, ELF debug file or dSYM file of the same build.
    debug_file: Option<PathBuf>,
    #[serde(flatten)]
    machine: Machine,
}

/// Names the functions of a binary, stripped or not, and finds the libraries in it with their
/// versions. Start here with any binary. The first page sums up the file. Each function has an
/// `address`, a `size` and a `name`, which is null where it is unknown: those are the program's
/// own code, or of a library that is in no index. Filters cost no new analysis.
#[derive(Deserialize, JsonSchema)]
pub struct Identify {
    #[serde(flatten)]
    binary: Binary,
    /// Only functions whose name has this text, in either case.
    name: Option<String>,
    /// Only the functions of this library.
    library: Option<String>,
    /// True for only the functions with a name, and false for only the unknown ones.
    named: Option<bool>,
    /// True for only those that differ from an otherwise identical library: patched or tampered with.
    modified: Option<bool>,
    /// Only functions of at least this many bytes.
    min_size: Option<u32>,
    /// List the largest first, and not by address.
    #[serde(default)]
    largest_first: bool,
}

/// Gives the evidence for one function's name: the rival candidates, the likeliest first, each with
/// its confidence, its similarity, and the callers, callees and neighbours that agree or disagree.
/// It also shows the best guesses for a function that `identify` left unnamed.
#[derive(Deserialize, JsonSchema)]
pub struct Explain {
    #[serde(flatten)]
    binary: Binary,
    /// An address in the function, such as 0x401200, or its name as `identify` gives it.
    function: String,
}

/// Lists the instructions of one function, a line each after its address. The functions, imports
/// and strings that they refer to are named, with the names that `identify` found.
#[derive(Deserialize, JsonSchema)]
pub struct Disassemble {
    #[serde(flatten)]
    binary: Binary,
    /// An address in the function, such as 0x401200, or its name as `identify` gives it.
    function: String,
}

/// A binary whose paths have been checked.
struct Subject {
    path: PathBuf,
    options: Options,
    key: (u32, Option<PathBuf>, Machine),
}

impl Binary {
    fn open(self, call: &mut Call) -> Result<Subject> {
        let path = call.input(&self.path)?;
        let options = Options {
            indexes: call.setup.indexes.clone(),
            target: self.machine.target()?,
            debug_file: self.debug_file.map(|file| call.input(&file)).transpose()?,
            min_confidence: within(
                "min_confidence",
                self.min_confidence,
                0.0..=1.0,
                DEFAULT_MIN_CONFIDENCE,
            )?,
            models: call.setup.models.clone(),
            ..Options::default()
        };
        let key = (options.min_confidence.to_bits(), options.debug_file.clone(), self.machine);
        Ok(Subject { path, options, key })
    }
}

impl Subject {
    fn identify(&self, call: &mut Call, explain: Option<Address>) -> Result<Rc<Identification>> {
        call.keep(Basis::FilesAndIndexes, (&self.key, explain), |call| {
            let load = |_: &mut Call| Ok(Identifier::new(&self.options, &Bar::new())?);
            Ok(call.keep(Basis::Indexes, &self.key, load)?.identify(&self.path, explain)?)
        })
    }
}

fn as_address(function: &str) -> Option<Address> {
    function.parse().ok().filter(|_| function.starts_with(|first: char| first.is_ascii_digit()))
}

/// The place in `functions` of the one that is meant.
fn find(functions: &[Function], wanted: &str) -> Result<usize> {
    let address = as_address(wanted);
    let is_meant = |&place: &usize| {
        let Function { place, size, name, demangled, .. } = &functions[place];
        let rest = demangled.as_deref().and_then(|name| name.strip_prefix(wanted));
        address.is_some_and(|it| it.0.wrapping_sub(place.address.0) < (*size).max(1).into())
            || name.as_deref() == Some(wanted)
            || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
    };
    let describe = |&place: &usize| {
        let Function { place, name, .. } = &functions[place];
        format!("{} {}", place.address, name.as_deref().unwrap_or("(unnamed)"))
    };
    match &Vec::from_iter((0..functions.len()).filter(is_meant))[..] {
        [] => bail!("no function has the name or holds the address `{wanted}`"),
        &[only] => Ok(only),
        all => bail!(
            "`{wanted}` may be any of {}",
            Vec::from_iter(all.iter().map(describe)).join(", ")
        ),
    }
}

impl Tool for Identify {
    fn run(self, call: &mut Call) -> Result<Value> {
        let found = self.binary.open(call)?.identify(call, None)?;
        let part = self.name.map(|part| part.to_lowercase());
        let is_wanted = |function: &&Function| {
            let mut names =
                function.name.iter().chain(&function.demangled).chain(&function.other_names);
            let library = function.library.as_deref().unwrap_or_default();
            part.as_ref().is_none_or(|part| names.any(|name| name.to_lowercase().contains(part)))
                && self.library.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(library))
                && self.named.is_none_or(|it| it == function.name.is_some())
                && self.modified.is_none_or(|it| it == function.modified)
                && function.size >= self.min_size.unwrap_or(0)
        };
        let mut functions = Vec::from_iter(found.functions.iter().filter(is_wanted));
        if self.largest_first {
            functions.sort_by_key(|function| Reverse(function.size));
        }
        let count = |test: fn(&&Function) -> bool| found.functions.iter().filter(test).count();
        let head = json!({
            "file": found.file,
            "toolchains": found.toolchains,
            "packaging": found.packaging,
            "libraries": value(&found.libraries),
            "counts": {
                "functions": found.functions.len(),
                "named": count(|it| it.name.is_some()),
                "modified": count(|it| it.modified),
            },
            "warnings": found.warnings,
        });
        call.page(head, "functions", &functions)
    }
}

impl Tool for Explain {
    fn run(self, call: &mut Call) -> Result<Value> {
        let subject = self.binary.open(call)?;
        let address = match as_address(&self.function) {
            Some(address) => address,
            None => {
                let functions = &subject.identify(call, None)?.functions;
                functions[find(functions, &self.function)?].place.address
            }
        };
        let found = subject.identify(call, Some(address))?;
        let explanation = found.explanation.as_ref().expect("it was asked for");
        let head = json!({"function": value(&found.functions[explanation.function])});
        call.page(head, "candidates", &explanation.candidates)
    }
}

impl Tool for Disassemble {
    fn run(self, call: &mut Call) -> Result<Value> {
        let subject = self.binary.open(call)?;
        let found = subject.identify(call, None)?;
        let place = find(&found.functions, &self.function)?;
        let text = call.keep(Basis::FilesAndIndexes, (&subject.key, place), |_| {
            let instructions = diff::disassemble(&found, place, &subject.options)?;
            Ok(String::from_iter(
                instructions.iter().map(|it| format!("{} {}\n", it.address, it.text)),
            ))
        })?;
        call.text_page(json!({"function": value(&found.functions[place])}), "instructions", &text)
    }
}
