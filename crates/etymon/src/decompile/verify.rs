//! Compiles recovered source again, and tries other structurings where a function differs.

use std::collections::{BTreeMap, BTreeSet};

use etymon_compile::python::{CompileError, Compiler};
use etymon_core::limits::python_input::{REJECTED_ROUNDS, VERIFY_ROUNDS};
use etymon_pyc::equivalence::{self, Difference};
use etymon_pyc::translation::{Arena, Draft};
use etymon_pyc::{Choices, Code, CodeId, Function, Module, dead, marshal, write_draft};

use super::Verdict;

/// The source of one module, and what the check made of it.
pub struct Recovery {
    pub module: Module,
    /// `Err` says why a check that was asked for did not run.
    pub check: Option<Result<Check, String>>,
    /// How many sources were compiled.
    pub rounds: u32,
    /// The code that dead code was left out of.
    pub cleaned: BTreeSet<CodeId>,
}

pub struct Check {
    pub differences: BTreeMap<CodeId, Difference>,
    /// What was compiled: the module's source before comments about differences were added.
    pub source: String,
    /// The marshalled code of `source`, if it compiled.
    pub rebuilt: Option<Vec<u8>>,
}

impl Recovery {
    pub fn difference(&self, function: &Function) -> Option<&Difference> {
        self.check.as_ref()?.as_ref().ok()?.differences.get(&function.id)
    }

    pub fn verdict_of(&self, function: &Function) -> Verdict {
        match &self.check {
            _ if function.failure.is_some() => Verdict::Failed,
            Some(Ok(_)) if self.difference(function).is_some() => Verdict::Differs,
            Some(Ok(_)) => Verdict::Verified,
            _ => Verdict::Unchecked,
        }
    }

    pub fn is_checked(&self) -> bool {
        matches!(self.check, Some(Ok(_)))
    }

    /// Those whose verdict passes the test.
    pub fn functions(&self, test: impl Fn(Verdict) -> bool) -> BTreeSet<CodeId> {
        let passing = self.module.functions.iter().filter(|it| test(self.verdict_of(it)));
        passing.map(|function| function.id).collect()
    }

    /// Those that differ or failed.
    pub fn wrong(&self) -> BTreeSet<CodeId> {
        self.functions(|verdict| verdict > Verdict::Unchecked)
    }

    /// What a reader must know before trusting the function's source.
    fn warning(&self, function: &Function) -> Option<String> {
        let author = if function.is_translated { "written by a model, and " } else { "" };
        match self.verdict_of(function) {
            Verdict::Differs => {
                Some(format!("{author}differs from the bytecode: {}", self.difference(function)?))
            }
            // Code inside an expression has the warning of the code around it.
            Verdict::Unchecked if function.is_translated && !function.lines.is_empty() => {
                Some(format!("{author}not checked"))
            }
            _ => None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        let verdicts = self.module.functions.iter().map(|function| self.verdict_of(function));
        verdicts.max().unwrap_or(Verdict::Failed)
    }
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub code: &'a Code<'a>,
    pub compiler: Option<&'a Compiler>,
    /// If the check is to pass over what is provably dead: the code without any of that.
    pub clean: Option<&'a Code<'a>>,
}

impl Task<'_> {
    /// `guesses` are sources of a model's that did not verify. They become comments.
    pub fn recover(self, draft: Option<&Draft>, guesses: &BTreeMap<CodeId, String>) -> Recovery {
        let (Self { code, compiler, clean }, mut choices) = (self, Choices::default());
        let module = write_draft(code, &choices, draft);
        let mut recovery = Recovery { module, check: None, rounds: 0, cleaned: BTreeSet::new() };
        if let Some(compiler) = compiler {
            let module = recovery.module;
            let mut search = Search { code, compiler, clean, draft, module, choices, rounds: 0 };
            recovery.check = Some(search.run().map_err(|error| error.to_string()));
            (recovery.module, recovery.rounds, choices) =
                (search.module, search.rounds, search.choices);
        }
        let comment = |function: &Function| {
            let guess = guesses
                .get(&function.id)
                .map(|it| format!("A model's guess, which did not verify:\n{it}"));
            let lines = Vec::from_iter(recovery.warning(function).into_iter().chain(guess));
            (!lines.is_empty()).then(|| (function.id, lines.join("\n")))
        };
        choices.comments = recovery.module.functions.iter().filter_map(comment).collect();
        if !choices.comments.is_empty() {
            recovery.module = write_draft(code, &choices, draft);
        }
        recovery
    }
}

struct Search<'a> {
    code: &'a Code<'a>,
    compiler: &'a Compiler,
    clean: Option<&'a Code<'a>>,
    draft: Option<&'a Draft<'a>>,
    /// What `choices` give.
    module: Module,
    choices: Choices,
    rounds: u32,
}

impl Search<'_> {
    /// Functions are structured independently, so each round tries the next choice of all that differ.
    fn run(&mut self) -> Result<Check, CompileError> {
        let mut check = self.check()?;
        while self.rounds < VERIFY_ROUNDS && self.advance_all(&check) {
            self.module = write_draft(self.code, &self.choices, self.draft);
            check = self.check()?;
        }
        if check.differences.is_empty() {
            return Ok(check);
        }
        // Where no choice is right, the first is the likeliest to be close.
        let tried = self.choices.alternatives.len();
        self.choices.alternatives.retain(|id, _| !check.differences.contains_key(id));
        if self.choices.alternatives.len() < tried {
            self.module = write_draft(self.code, &self.choices, self.draft);
            check = self.check()?;
        }
        Ok(check)
    }

    /// Moves each function that differs on to its next choice. False if none has one.
    fn advance_all(&mut self, check: &Check) -> bool {
        let differing =
            self.module.functions.iter().filter(|it| check.differences.contains_key(&it.id));
        differing.filter(|function| advance(&mut self.choices, function)).count() > 0
    }

    /// The marshalled code of the source. A function that the compiler rejects gets its next
    /// choice, or is given up, so that the rest can be checked.
    fn compile(&mut self) -> Result<Vec<u8>, CompileError> {
        loop {
            self.rounds += 1;
            let result = self.compiler.compile(self.module.source.as_bytes());
            let Err(CompileError::Rejected { line: Some(line), reason }) = &result else {
                return result;
            };
            let is_there = |function: &&Function| {
                function.failure.is_none() && function.lines.contains(&(*line as u32))
            };
            let culprit = self
                .module
                .functions
                .iter()
                .rev()
                .filter(is_there)
                .min_by_key(|function| function.lines.len());
            let Some(culprit) = culprit.filter(|_| self.rounds < VERIFY_ROUNDS + REJECTED_ROUNDS)
            else {
                return result;
            };
            if !advance(&mut self.choices, culprit) {
                self.choices
                    .abandoned
                    .insert(culprit.id, format!("what was recovered does not compile ({reason})"));
            }
            self.module = write_draft(self.code, &self.choices, self.draft);
        }
    }

    fn check(&mut self) -> Result<Check, CompileError> {
        let compiled = self.compile();
        let functions = &self.module.functions;
        let all_differ = |difference: Difference| Check {
            differences: functions
                .iter()
                .map(|function| (function.id, difference.clone()))
                .collect(),
            source: self.module.source.clone(),
            rebuilt: None,
        };
        let data = match compiled {
            Err(CompileError::Rejected { reason, .. }) => {
                return Ok(all_differ(Difference::new(format!(
                    "the source does not compile: {reason}"
                ))));
            }
            compiled => compiled?,
        };
        let mut differences = match marshal::read_code(&data, self.code.version) {
            Ok(rebuilt) if let Some(clean) = self.clean => {
                equivalence::compare(clean, &dead::remove(&Arena::new(), &rebuilt).code)
            }
            Ok(rebuilt) => equivalence::compare(self.code, &rebuilt),
            Err(error) => {
                return Ok(all_differ(Difference::new(format!("once compiled, {error}"))));
            }
        };
        // Code that the decompiler did not list must still count against its module.
        let is_listed =
            |id: &CodeId| functions.binary_search_by_key(id, |function| function.id).is_ok();
        if let Some((_, unlisted)) = differences.iter().find(|(id, _)| !is_listed(id)) {
            let difference = Difference::new(format!("in nested code, {}", unlisted.cause));
            differences.entry(self.code.id).or_insert(difference);
        }
        Ok(Check { differences, source: self.module.source.clone(), rebuilt: Some(data) })
    }
}

/// Moves `function` on to its next choice, if it has one.
fn advance(choices: &mut Choices, function: &Function) -> bool {
    let next = choices.alternatives.get(&function.id).map_or(1, |choice| choice + 1);
    (next < function.alternatives).then(|| choices.alternatives.insert(function.id, next)).is_some()
}
