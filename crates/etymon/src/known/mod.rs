//! Known flaws: finds copies of functions that had one, and tells whether each has the fix.

mod align;
mod comparison;
mod document;
mod machine;
pub(crate) mod pair;
mod renaming;
pub(crate) mod shipped;
mod signature;
mod source;
pub(crate) mod stored;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use etymon_binary::{Analysis, Hints};
use etymon_core::{Error, Result};
use etymon_index::Access;
use etymon_source::lexed::Routine;
use rayon::prelude::*;

pub use document::{BinaryMatch, Change, Match, Origin, Verdict};
pub use pair::Pair;
pub use stored::{Fixed, add_builds};

use crate::{Models, binary};
use signature::Signature;
use stored::{Builds, Entry};

/// It has no `Debug`, since the name of an index may hold a password.
#[derive(Clone, Default)]
pub struct Options {
    /// The user's own indexes.
    pub indexes: Vec<PathBuf>,
    /// Whether the shipped signatures count too.
    pub builtin: bool,
    pub models: Models,
}

/// The signatures, loaded once for any number of functions.
pub struct Flaws {
    options: Options,
    source: source::Table,
    builds: Vec<Builds>,
    /// Only a binary needs it.
    machine: OnceLock<Result<machine::Table>>,
}

impl Flaws {
    pub fn load(options: &Options) -> Result<Self> {
        let (mut pairs, mut builds) = (Vec::new(), Vec::new());
        for index in &options.indexes {
            let entries = etymon_index::open(index, Access::Read)?.fixes()?;
            if entries.is_empty() {
                return Err(Error::new(index, "holds no fixes; add some with `etymon index add`"));
            }
            entries
                .into_iter()
                .try_for_each(|it| Entry::read(it)?.sort_into(&mut pairs, &mut builds))?;
        }
        Self::new(options.clone(), &pairs, builds)
    }

    /// Of these alone.
    pub fn of_pairs(pairs: &[Pair]) -> Result<Self> {
        Self::new(Options::default(), pairs, Vec::new())
    }

    fn new(options: Options, pairs: &[Pair], builds: Vec<Builds>) -> Result<Self> {
        let mut signatures =
            if options.builtin { shipped::source(&options.models)? } else { Vec::new() };
        signatures.par_extend(pairs.par_iter().filter_map(Signature::new));
        Ok(Self {
            options,
            source: source::Table::new(signatures),
            builds,
            machine: OnceLock::new(),
        })
    }

    /// Each function that a fix changed, as source or, for `binaries`, in any build too.
    pub(crate) fn origins(&self, binaries: bool) -> Result<Vec<&Origin>> {
        let machine = binaries.then(|| self.machine()).transpose()?;
        let built = machine.into_iter().flat_map(|table| table.by_function.values().flatten());
        Ok(self
            .source
            .signatures
            .iter()
            .map(|it| &it.origin)
            .chain(built.map(|it| &it.origin))
            .collect())
    }

    /// Never call it first from a thread of the pool, whose other work could wait on it.
    fn machine(&self) -> Result<&machine::Table> {
        let table = self.machine.get_or_init(|| machine::Table::new(&self.options, &self.builds));
        table.as_ref().map_err(Error::clone)
    }

    /// How many functions a binary has, and those that are copies of flawed ones.
    pub fn in_binary(&self, path: &Path) -> Result<(usize, Vec<BinaryMatch>)> {
        let analysis = binary::analyse(path, &Hints::default())?;
        Ok((analysis.program.functions.len(), self.in_analysis(&analysis)?))
    }

    pub(crate) fn in_analysis(&self, analysis: &Analysis) -> Result<Vec<BinaryMatch>> {
        let mut found = self.machine()?.matches(analysis);
        let matches = found.iter_mut().flat_map(|function| &mut function.matches);
        for it in matches.filter(|it| it.verdict != Verdict::Fixed) {
            it.changes = self.source.changes(&it.origin);
        }
        Ok(found)
    }

    /// One for each flaw that `function` had or has, the most pressing first.
    pub fn in_source(&self, function: &Routine) -> Vec<Match> {
        self.source.matches(function)
    }
}

/// Those of `indexes` that hold fixes, as one that is given to `scan` must.
pub fn with_fixes(indexes: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut kept = Vec::new();
    for index in indexes {
        let has_fixes = !etymon_index::open(index, Access::Read)?.fixes()?.is_empty();
        kept.extend(has_fixes.then(|| index.clone()));
    }
    Ok(kept)
}

/// A fix may be known for several releases. The one most like the copy decides.
fn best_of_each_flaw(mut matches: Vec<Match>) -> Vec<Match> {
    matches.sort_by(|a, b| {
        let undecided = |it: &Match| it.verdict == Verdict::CannotTell;
        (a.origin.flaw.cmp(&b.origin.flaw))
            .then(b.similarity.total_cmp(&a.similarity))
            .then(undecided(a).cmp(&undecided(b)))
    });
    matches.dedup_by(|a, b| a.origin.flaw == b.origin.flaw);
    matches.sort_by_key(|it| it.verdict);
    matches
}
