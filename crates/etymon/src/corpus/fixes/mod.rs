//! Mines security fixes as pairs of functions: from a git history, or from pinned packages.

pub mod history;
mod osv;
pub mod packages;

use std::path::Path;

use etymon_core::{About, Result, files};
use etymon_source::lexed::{Lexed, Routine};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::known::Pair;
use crate::sources::{Language, language_of};

const COMPRESSION_LEVEL: i32 = 9;

/// What one fix gave.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub schema: &'static str,
    pub project: String,
    pub cve: Option<String>,
    /// The commit, or the package and its patch.
    pub fix: String,
    pub functions: Vec<String>,
}

impl Summary {
    fn of(fix: &Pair, pairs: &[Pair]) -> Self {
        Self {
            schema: "etymon.corpus.fixes/1",
            project: fix.project.clone().unwrap_or_default(),
            cve: fix.cve.clone(),
            fix: fix.fix.clone().unwrap_or_default(),
            functions: pairs.iter().filter_map(|pair| pair.function.clone()).collect(),
        }
    }
}

fn c_language(path: &Path) -> Option<Language> {
    language_of(path).filter(|language| matches!(language, Language::C | Language::Cpp))
}

/// The functions of a file whose tokens differ between two texts. `fix` has their other fields.
fn changed_functions(fix: &Pair, path: &Path, texts: [&str; 2]) -> Vec<Pair> {
    let lexed = texts.map(Lexed::new);
    let [old, new] = [&lexed[0], &lexed[1]].map(|lexed| {
        let functions = lexed.functions().into_iter();
        Vec::from_iter(functions.map(|function| (function.fingerprint(), function)))
    });
    let [in_old, in_new] = [&old, &new].map(|all| FxHashSet::from_iter(all.iter().map(|it| it.0)));
    // Overloads, and the branches of an `#if`, share a name: those that changed pair up in order.
    let mut replaced: FxHashMap<&str, Vec<&Routine>> = FxHashMap::default();
    for (_, function) in old.iter().rev().filter(|(hash, _)| !in_new.contains(hash)) {
        replaced.entry(function.name).or_default().push(function);
    }
    let pair = |(_, after): &(u64, Routine)| {
        let (before, line) = (replaced.get_mut(after.name)?.pop()?, after.lines().0);
        let (path, origin) = (path.display().to_string(), fix.fix.as_deref().unwrap_or_default());
        Some(Pair {
            id: Some(format!("{origin}:{path}:{line}")),
            function: Some(after.name.to_owned()),
            language: c_language(path.as_ref()),
            path: Some(path),
            line: Some(line),
            before: before.text.to_owned(),
            after: after.text.to_owned(),
            ..fix.clone()
        })
    };
    new.iter().filter(|(hash, _)| !in_old.contains(hash)).filter_map(pair).collect()
}

/// Leaves out the pairs that were `seen`, as when one fix is applied to several branches.
fn keep_new(pairs: &mut Vec<Pair>, seen: &mut FxHashSet<[u64; 2]>) {
    let fingerprint = |code: &String| Lexed::new(code).whole().fingerprint();
    pairs.retain(|pair| seen.insert([&pair.before, &pair.after].map(fingerprint)));
}

/// Writes a record a line, compressed if the name ends in `.zst`.
fn write_records(path: &Path, records: &[impl Serialize]) -> Result<()> {
    let mut text = Vec::new();
    for record in records {
        serde_json::to_writer(&mut text, record).about(path)?;
        text.push(b'\n');
    }
    if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("zst")) {
        text = zstd::encode_all(&text[..], COMPRESSION_LEVEL).about(path)?;
    }
    files::write_atomically(path, &text)
}
