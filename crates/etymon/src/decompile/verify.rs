//! Compiles recovered source again, and tries other structurings where a function differs.

use std::collections::BTreeMap;

use etymon_compile::python::{CompileError, Compiler};
use etymon_core::limits::python_input::{REJECTED_ROUNDS, VERIFY_ROUNDS};
use etymon_pyc::equivalence::{self, Difference};
use etymon_pyc::{Choices, Code, CodeId, Function, Module, marshal};

use super::Verdict;

/// The source of one module, and what the check made of it.
pub struct Recovery {
    pub module: Module,
    /// `Err` says why a check that was asked for did not run.
    pub check: Option<Result<Check, String>>,
    /// How many sources were compiled.
    pub rounds: u32,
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

    pub fn verdict(&self) -> Verdict {
        let verdicts = self.module.functions.iter().map(|function| self.verdict_of(function));
        verdicts.max().unwrap_or(Verdict::Failed)
    }
}

pub fn recover(code: &Code, compiler: Option<&Compiler>) -> Recovery {
    let module = etymon_pyc::decompile(code, &Choices::default());
    let Some(compiler) = compiler else { return Recovery { module, check: None, rounds: 0 } };
    let mut search = Search { code, compiler, module, choices: Choices::default(), rounds: 0 };
    let check = search.run().map_err(|error| error.to_string());
    Recovery { module: search.module, check: Some(check), rounds: search.rounds }
}

struct Search<'a> {
    code: &'a Code<'a>,
    compiler: &'a Compiler,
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
            self.module = etymon_pyc::decompile(self.code, &self.choices);
            check = self.check()?;
        }
        if check.differences.is_empty() {
            return Ok(check);
        }
        // Where no choice is right, the first is the likeliest to be close.
        let tried = self.choices.alternatives.len();
        self.choices.alternatives.retain(|id, _| !check.differences.contains_key(id));
        if self.choices.alternatives.len() < tried {
            self.module = etymon_pyc::decompile(self.code, &self.choices);
            check = self.check()?;
        }
        let recovered = self.module.functions.iter().filter(|function| function.failure.is_none());
        self.choices.comments = recovered
            .filter_map(|function| Some((function.id, check.differences.get(&function.id)?)))
            .map(|(id, difference)| (id, format!("differs from the bytecode: {difference}")))
            .collect();
        if !self.choices.comments.is_empty() {
            self.module = etymon_pyc::decompile(self.code, &self.choices);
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
            self.module = etymon_pyc::decompile(self.code, &self.choices);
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
