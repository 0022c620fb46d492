//! Simple statements, `if`, `while` and `for`.

use super::Parser;
use crate::print::binary;
use crate::syntax::{Binary, Block, Import, Stmt};
use crate::translation::piece::Operand;

impl<'a> Parser<'a, '_> {
    pub(super) fn block(&mut self) -> Option<Block<'a>> {
        let mut statements = Vec::new();
        while !matches!(self.peek(), "" | "end") {
            if !self.eat("pass") {
                statements.push(self.statement()?);
            }
            self.eat(";");
        }
        Some(self.slice(&statements))
    }

    fn suite(&mut self) -> Option<Block<'a>> {
        self.expect("begin")?;
        self.block().filter(|_| self.eat("end"))
    }

    fn otherwise(&mut self) -> Option<Block<'a>> {
        self.after("else", Self::suite).map(Option::unwrap_or_default)
    }

    fn branches(&mut self) -> Option<Stmt<'a>> {
        let (test, body) = (self.expression()?, self.suite()?);
        let otherwise = match self.after("elif", Self::branches)? {
            Some(rest) => self.slice(&[rest]),
            None => self.otherwise()?,
        };
        Some(Stmt::If(test, body, otherwise))
    }

    fn statement(&mut self) -> Option<Stmt<'a>> {
        if self.eat("if") {
            self.branches()
        } else if self.eat("while") {
            Some(Stmt::While(self.expression()?, self.suite()?, self.otherwise()?))
        } else if matches!(self.peek(), "for" | "async") {
            let iteration = self.arena.alloc(self.iteration(Self::expression)?);
            Some(Stmt::For(iteration, self.suite()?, self.otherwise()?))
        } else {
            self.simple().filter(|_| matches!(self.peek(), "" | ";" | "end"))
        }
    }

    fn simple(&mut self) -> Option<Stmt<'a>> {
        let before = self.rest;
        Some(match self.advance()? {
            "break" => Stmt::Break,
            "continue" => Stmt::Continue,
            "return" if self.is_at_end() => Stmt::Return(None),
            "return" => Stmt::Return(Some(self.expressions()?)),
            "del" => Stmt::Delete(self.expression()?),
            "raise" if self.is_at_end() => Stmt::Raise { exception: None, cause: None },
            "raise" => Stmt::Raise {
                exception: Some(self.expression()?),
                cause: self.after("from", Self::expression)?,
            },
            "assert" => Stmt::Assert(self.expression()?, self.after(",", Self::expression)?),
            "import" | "from" => self.import()?,
            _ => {
                self.rest = before;
                self.assignment()?
            }
        })
    }

    fn assignment(&mut self) -> Option<Stmt<'a>> {
        let mut sides = vec![self.expressions()?];
        let symbol = self.peek().strip_suffix('=');
        if let Some(operator) = Binary::ALL.into_iter().find(|&it| Some(binary(it).0) == symbol) {
            self.advance();
            return Some(Stmt::Augment(sides[0], operator, self.expressions()?));
        }
        while self.eat("=") {
            sides.push(self.expressions()?);
        }
        let value = sides.pop()?;
        Some(if sides.is_empty() {
            Stmt::Expr(value)
        } else {
            Stmt::Assign(self.slice(&sides), value)
        })
    }

    fn import(&mut self) -> Option<Stmt<'a>> {
        let Operand::Module(imported) = self.slot()?.1 else { return None };
        let mut names = Vec::new();
        if imported.level.is_none() {
            names.push((imported.module, self.after("as", Self::name)?));
        } else if self.eat("import *") {
            names.push(("*", None));
        } else {
            while self.eat(if names.is_empty() { "import" } else { "," }) {
                names.push((self.name()?, self.after("as", Self::name)?));
            }
        }
        let from = imported.level.map(|level| (level, imported.module));
        let import = Import { is_lazy: imported.is_lazy, from, names: self.slice(&names) };
        (!names.is_empty()).then(|| Stmt::Import(self.arena.alloc(import)))
    }
}
