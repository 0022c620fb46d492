//! Who writes a module's source: the rules, the model, or the model where the rules fall short.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use etymon_compile::python::Compiler;
use etymon_pyc::dead::{self, Cleaned};
use etymon_pyc::translation::{Arena, Draft, Mode};
use etymon_pyc::{Code, CodeId};

use super::Verdict;
use super::model::Model;
use super::neural::Author;
use super::verify::{Recovery, Task};
use crate::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Engine {
    /// The rules, and the model for a function that they get wrong, if its answer verifies.
    #[default]
    Auto,
    Rules,
    Neural,
}

#[derive(Debug, Clone, Default)]
pub struct Method {
    pub engine: Engine,
    /// Leaves out what is provably dead.
    pub clean: bool,
    /// A translator in the place of the shipped one, and an adapter for either.
    pub model: Option<PathBuf>,
    pub adapter: Option<PathBuf>,
}

pub(crate) struct Recoverer {
    engine: Engine,
    clean: bool,
    model: Model,
}

impl Recoverer {
    pub fn new(method: &Method) -> Result<Self> {
        let model = Model::new(method.model.as_deref(), method.adapter.as_deref())?;
        Ok(Self { engine: method.engine, clean: method.clean, model })
    }

    pub fn recover(&self, original: &Code, compiler: Option<&Compiler>) -> Recovery {
        if !self.clean {
            return self.write(original, Task { code: original, compiler, clean: None });
        }
        let arena = Arena::new();
        let wholly = dead::remove(&arena, original);
        let write = |Cleaned { code, changed }: &Cleaned| {
            let task = Task { code, compiler, clean: Some(&wholly.code) };
            Recovery { cleaned: changed.clone(), ..self.write(original, task) }
        };
        let recovery = write(&wholly);
        // What is left may be no compiler's, as when a test goes from one copy of a `finally`.
        let wrong = recovery.wrong();
        let partly = (!wrong.is_empty()).then(|| dead::remove_except(&arena, original, &wrong));
        let retried = partly.filter(|it| it.changed != wholly.changed).map(|it| write(&it));
        retried.filter(|it| it.wrong().len() < wrong.len()).unwrap_or(recovery)
    }

    fn write(&self, original: &Code, task: Task) -> Recovery {
        let (model, compiler, arena) = (&self.model, task.compiler, &Arena::new());
        let author = |scope| Author { model, compiler, arena, draft: Draft::new(scope) };
        if self.engine == Engine::Neural {
            return self.translate(original, task, &mut author(None));
        }
        let recovery = task.recover(None, &BTreeMap::new());
        let wrong = recovery.wrong();
        if self.engine == Engine::Rules || wrong.is_empty() || !recovery.is_checked() {
            return recovery;
        }
        self.rescue(original, task, author(Some(wrong)), &recovery).unwrap_or(recovery)
    }

    /// The model reads a whole function as it is, dead code and all.
    fn translate<'a>(
        &self,
        original: &'a Code<'a>,
        task: Task,
        author: &mut Author<'a>,
    ) -> Recovery {
        let mode = if self.clean { Mode::Clean } else { Mode::Faithful };
        let mut guesses = author.write_functions(original, mode);
        author.write_statements(task.code);
        let mut recovery = task.recover(Some(&author.draft), &BTreeMap::new());
        // A function that verified alone may yet differ among the others.
        let wrong = recovery.wrong();
        let withdrawn = wrong.iter().filter(|&&id| author.draft.withdraw(id)).count();
        // A user's model may know dead code that cannot be proved so.
        guesses.retain(|id, _| wrong.contains(id) || self.clean && !self.model.is_shipped);
        if withdrawn > 0 || !guesses.is_empty() {
            author.write_statements(task.code);
            recovery = task.recover(Some(&author.draft), &guesses);
        }
        recovery
    }

    /// `None` unless some function is gained and none is lost.
    fn rescue<'a>(
        &self,
        original: &'a Code<'a>,
        task: Task,
        mut author: Author<'a>,
        rules: &Recovery,
    ) -> Option<Recovery> {
        let verified = |recovery: &Recovery| recovery.functions(|it| it == Verdict::Verified);
        let before = verified(rules);
        let gained: BTreeSet<CodeId> =
            &verified(&self.translate(original, task, &mut author)) - &before;
        if gained.is_empty() {
            return None;
        }
        author.draft.scope = Some(gained);
        let recovery = task.recover(Some(&author.draft), &BTreeMap::new());
        let after = verified(&recovery);
        let is_shown_unverified =
            |it: &etymon_pyc::Function| it.is_translated && !after.contains(&it.id);
        let is_better = after.len() > before.len() && after.is_superset(&before);
        (is_better && !recovery.module.functions.iter().any(is_shown_unverified))
            .then_some(recovery)
    }
}
