//! Finds where a function occurs, given as machine code or as source, and which samples share the
//! most code with a program.

mod document;
mod query;
mod sharing;

use std::path::{Path, PathBuf};

use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result};
use etymon_index::{Access, Found, Searched, Shelf, Table, Wanted};
use rayon::prelude::*;

pub use document::{
    Answer, Extent, Function, Hit, Location, Occurrences, OwnCode, Pair, Sample, Search,
};
pub use etymon_core::limits::search::HITS;

use crate::index::{self, Space};
use crate::{Models, binary};

pub const DEFAULT_TOP: usize = 10;

/// It has no `Debug`, since the name of an index may hold a password.
#[derive(Clone, Default)]
pub struct Options {
    pub indexes: Vec<PathBuf>,
    /// Binaries, or folders of them, to search without an index.
    pub binaries: Vec<PathBuf>,
    /// Indexes of libraries to leave out of shared code, beside the built-in one.
    pub library_indexes: Vec<PathBuf>,
    pub models: Models,
}

#[derive(Debug, Clone)]
pub struct Question<'a> {
    /// A binary, a C or C++ file, or a folder of source.
    pub path: &'a Path,
    /// A name, an address in a binary, or a line of source. Without one, a source file asks for
    /// each of its functions, and a binary or a folder for the samples that share its code.
    pub function: Option<&'a str>,
    /// The project of a source file. By default it is looked for above the file.
    pub tree: Option<&'a Path>,
    /// As a compiler's `-D` takes them.
    pub defines: &'a [String],
    pub top: usize,
    /// By default, what tells likeness from chance.
    pub min_similarity: Option<f32>,
}

/// The models and tables, opened once for any number of questions.
pub struct Searcher {
    space: Space,
    pub(crate) shelf: Shelf,
    options: Options,
}

/// Less is chance.
const LEAST_SIMILARITY: f32 = 0.3;

impl Searcher {
    /// Also returns an error for each of the binaries that could not be read.
    pub fn new(options: &Options, progress: &dyn Progress) -> Result<(Self, Vec<Error>)> {
        let (space, mut shelf) = (Space::new(&options.models)?, Shelf::default());
        for index in &options.indexes {
            etymon_index::open(index, Access::Read)?.shelve(&mut shelf, &space, progress)?;
        }
        let paths: Vec<_> =
            options.binaries.iter().flat_map(|path| index::binaries(path)).collect();
        let rows = |path: Result<PathBuf>| {
            let path = &path?;
            let bytes = binary::open(path)?;
            let described = space.binary(&bytes, &Default::default()).about(path)?;
            Ok(described.rows(&binary::sha256(&bytes), &path.display().to_string()))
        };
        let mut failures = Vec::new();
        for rows in paths.into_par_iter().map(rows).collect::<Vec<_>>() {
            rows.map_or_else(|error| failures.push(error), |rows| shelf.add(rows));
        }
        if shelf.is_empty() {
            let empty = options.indexes.first().map_or(Path::new("--index"), PathBuf::as_path);
            let empty =
                Error::new(empty, "holds nothing to search; fill it with `etymon index add`");
            return Err(failures.into_iter().next().unwrap_or(empty));
        }
        Ok((Self { space, shelf, options: options.clone() }, failures))
    }

    pub fn search(&self, question: &Question, progress: &dyn Progress) -> Result<Search> {
        self.shelf.with_members(|at_hand| {
            let mut draft = Table::default();
            let query = query::read(question, self, at_hand, &mut draft)?;
            let answer = match &query.asked {
                Some(rows) => {
                    let points = &Vec::from_iter(rows.iter().map(|&row| query.table.point(row)));
                    let served = self
                        .shelf
                        .shortlists(&Wanted::Nearest { points, count: question.top + 1 })?;
                    let searched = &at_hand.and(&served);
                    let occurrences = |&row: &usize| occurrences(&query, row, question, searched);
                    Answer::Functions { functions: rows.par_iter().map(occurrences).collect() }
                }
                None => sharing::samples(&query, question, self, at_hand, progress)?,
            };
            let (files, functions) = self.shelf.extent(at_hand);
            Ok(Search {
                schema: "etymon.search/1",
                query: question.path.display().to_string(),
                tree: query.tree.map(|tree| tree.display().to_string()),
                searched: Extent { files, functions },
                answer,
                warnings: query.warnings,
            })
        })
    }
}

fn occurrences(
    query: &query::Query,
    row: usize,
    question: &Question,
    searched: &Searched,
) -> Occurrences {
    let own = query.table.rows[row];
    let is_itself = |found: &Found| {
        let (table, member) = searched.0[found.member];
        member.sha256 == query.member.sha256
            && table.rows[found.row].address == own.address
            && table.labels(found.row).skip(1).eq(query.table.labels(row).skip(1))
    };
    let least = question.min_similarity.unwrap_or(LEAST_SIMILARITY);
    let hit = |found: Found| {
        let (table, member) = searched.0[found.member];
        Hit {
            path: member.path.clone(),
            sha256: member.sha256.clone(),
            function: Function::of(table, member, found.row),
            similarity: rounded(found.similarity),
            identical: !member.is_source && searched.row(&found).hash == own.hash,
        }
    };
    let found = searched.nearest(&query.table.point(row), question.top + 1).into_iter();
    let found = found.filter(|found| rounded(found.similarity) >= least && !is_itself(found));
    Occurrences {
        function: Function::of(query.table, query.member, row),
        hits: found.take(question.top).map(hit).collect(),
    }
}

fn rounded(share: f32) -> f32 {
    (share * 1e3).round() / 1e3
}
