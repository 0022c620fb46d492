//! What there is, in the folders and the indexes, and where else a function occurs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use etymon::search::{self, Answer, DEFAULT_TOP, HITS, Question, Searcher};
use etymon::{About, confinement, index};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Tool, sorted, within};
use crate::commands::mcp::call::{Basis, Call};
use crate::commands::mcp::pages::value;
use crate::progress::Bar;

/// Lists the files and folders in one folder, with the size of each file.
#[derive(Deserialize, JsonSchema)]
pub struct ListFiles {
    /// Without it, the folders that may be read are listed.
    path: Option<PathBuf>,
}

/// Lists what the user's indexes hold: references with names, trees of source, samples without
/// names, and fixes of known flaws. `identify`, `search` and `scan` use all of them by themselves.
#[derive(Deserialize, JsonSchema)]
pub struct ListIndex {}

/// Finds where else a function occurs, even if it was built another way, in the user's indexes and
/// in any binaries given. The function may be machine code, or C or C++ source. For a binary
/// without `function`, it ranks the samples that share the most of its own code.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// A binary, a C or C++ file, or a folder of source.
    query: PathBuf,
    /// A name in the file, an address such as 0x401200, or a line of source. For a source file, by
    /// default each of its functions.
    function: Option<String>,
    /// Binaries, or folders of them, to search beside the indexes.
    #[serde(default)]
    within: Vec<PathBuf>,
    /// How many hits or samples to find. By default 10.
    #[schemars(range(min = 1, max = HITS))]
    top: Option<usize>,
    /// The least cosine. By default 0.3 for a hit, and 0.8 for a shared function.
    #[schemars(range(min = 0, max = 1))]
    min_similarity: Option<f32>,
    /// Macros that the source was built with, each as NAME or NAME=VALUE.
    #[serde(default)]
    defines: Vec<String>,
}

fn listed(path: &Path) -> Option<Value> {
    let file = confinement::may_read(path).ok().and_then(|()| path.metadata().ok())?;
    let path = path.to_string_lossy();
    Some(match file.is_dir() {
        true => json!({"path": path, "folder": true}),
        false => json!({"path": path, "bytes": file.len()}),
    })
}

impl Tool for ListFiles {
    fn run(self, call: &mut Call) -> Result<Value> {
        let mut paths = call.setup.folders.clone();
        if let Some(folder) = self.path.map(|path| call.locate(&path)).transpose()? {
            paths = fs::read_dir(&folder).about(&folder)?.flatten().map(|it| it.path()).collect();
            paths.sort();
        }
        call.page(json!({}), "files", &Vec::from_iter(paths.iter().filter_map(|it| listed(it))))
    }
}

impl Tool for ListIndex {
    fn run(self, call: &mut Call) -> Result<Value> {
        let indexes = &call.setup.indexes;
        let found = call.keep(Basis::Indexes, (), |_| {
            let lists = indexes.iter().map(|it| index::list(it));
            sorted(lists.collect::<Result<Vec<_>, _>>()?.into_iter().flatten())
        })?;
        let names = Vec::from_iter(indexes.iter().map(|it| index::shown(it)));
        call.page(json!({"indexes": names, "errors": found.1}), "entries", &found.0)
    }
}

impl Tool for Search {
    fn run(self, call: &mut Call) -> Result<Value> {
        let (path, binaries) = (call.input(&self.query)?, call.inputs(&self.within)?);
        let (indexes, models) = (call.setup.indexes.clone(), call.setup.models.clone());
        ensure!(
            indexes.len() + binaries.len() > 0,
            "the user gave no index, so `within` is needed"
        );
        let least = self.min_similarity.map(|it| within("min_similarity", Some(it), 0.0..=1.0, it));
        let question = Question {
            path: &path,
            function: self.function.as_deref(),
            tree: None,
            defines: &self.defines,
            top: within("top", self.top, 1..=HITS, DEFAULT_TOP)?,
            min_similarity: least.transpose()?,
        };
        let found = call.keep(Basis::Unknown, format!("{question:?}"), |_| {
            let options = search::Options { indexes, binaries, models, ..Default::default() };
            let (searcher, errors) = Searcher::new(&options, &Bar::new())?;
            Ok((searcher.search(&question, &Bar::new())?, errors))
        })?;
        let (found, errors) = (&found.0, Vec::from_iter(found.1.iter().map(ToString::to_string)));
        let mut head =
            json!({"searched": found.searched, "warnings": found.warnings, "errors": errors});
        match &found.answer {
            Answer::Functions { functions } if let [only] = &functions[..] => {
                head["function"] = value(&only.function);
                call.page(head, "hits", &only.hits)
            }
            Answer::Functions { functions } => call.page(head, "functions", functions),
            Answer::Samples { own, samples } => {
                head["own"] = value(own);
                call.page(head, "samples", samples)
            }
        }
    }
}
