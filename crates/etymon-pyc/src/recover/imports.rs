//! `import` statements.

use super::Machine;
use crate::Version;
use crate::failure::{Failure, Result};
use crate::lower::{Op, Pc};
use crate::syntax::{Import, Stmt};

const MALFORMED: Failure = Failure::Unexpected("import");

/// The most dots that a relative import is taken to have.
const MOST_DOTS: i64 = 256;

impl<'a> Machine<'a, '_> {
    pub(super) fn import(&mut self, module: &'a str, is_lazy: bool) -> Result<Pc> {
        let wanted = self.pop_expr()?;
        let level = self
            .pop_expr()?
            .as_int()
            .filter(|level| (0..MOST_DOTS).contains(level))
            .ok_or(MALFORMED)?;
        let mut names = Vec::new();
        let (from, after) = if wanted.is_none() {
            (None, self.import_module(module, &mut names)?)
        } else {
            (Some((level as usize, module)), self.import_names(&mut names)?)
        };
        self.trace_until(after);
        self.emit(Stmt::Import(self.arena.alloc(Import {
            is_lazy,
            from,
            names: self.slice(&names),
        })))?;
        Ok(after)
    }

    /// `import a.b.c as d` fetches each part of the name from the one before.
    fn import_module(
        &mut self,
        module: &'a str,
        names: &mut Vec<(&'a str, Option<&'a str>)>,
    ) -> Result<Pc> {
        let mut is_submodule = false;
        for (_, step) in self.program.walk(self.step.next) {
            self.budget.spend(1)?;
            match step.op {
                Op::ImportFrom(_) => is_submodule = true,
                Op::Swap(2) | Op::Rotate(2) | Op::Pop => {}
                Op::Store(_, name) => {
                    let is_renamed = is_submodule || module.split('.').next() != Some(name);
                    names.push((module, is_renamed.then_some(name)));
                    return if is_submodule { self.past_pop(step.next) } else { Ok(step.next) };
                }
                _ => break,
            }
        }
        Err(MALFORMED)
    }

    fn import_names(&mut self, names: &mut Vec<(&'a str, Option<&'a str>)>) -> Result<Pc> {
        let mut pc = self.step.next;
        if let ([Op::ImportStar], after) = self.program.peek(pc) {
            names.push(("*", None));
            return if self.version >= Version::V3_12 { self.past_pop(after) } else { Ok(after) };
        }
        while let ([fetch @ Op::ImportFrom(name), store @ Op::Store(_, stored)], after) =
            self.program.peek(pc)
        {
            self.budget.spend(fetch.size() + store.size())?;
            names.push((name, (name != stored).then_some(stored)));
            pc = after;
        }
        if names.is_empty() { Err(MALFORMED) } else { self.past_pop(pc) }
    }

    fn past_pop(&self, pc: Pc) -> Result<Pc> {
        match self.program.peek(pc) {
            ([Op::Pop], after) => Ok(after),
            _ => Err(MALFORMED),
        }
    }
}
