//! Statements and the blocks inside them.

use super::Printer;
use super::expressions::{Precedence, binary};
use crate::Constant;
use crate::syntax::{
    Block, Catch, Collection, DefinitionKind, Expr, ExprRef, Import, Stmt, Try, WithItem,
};

/// Whether blank lines set the statement apart.
fn stands_apart(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Define(it) if !matches!(it.kind, DefinitionKind::TypeAlias(_)))
}

impl<'a> Printer<'a> {
    pub(super) fn statements(&mut self, block: Block<'a>) {
        for (index, statement) in block.iter().enumerate() {
            let blank_lines = match index.checked_sub(1).map(|previous| &block[previous]) {
                None | Some(Stmt::Comment(_)) => 0,
                Some(previous) if stands_apart(previous) || stands_apart(statement) => {
                    if self.indent == 0 { 2 } else { 1 }
                }
                Some(Stmt::Import(_)) if matches!(statement, Stmt::Import(_)) => 0,
                Some(Stmt::Docstring(_) | Stmt::Import(_)) if self.indent == 0 => 1,
                Some(_) => 0,
            };
            (0..blank_lines).for_each(|_| self.end_line());
            self.statement(statement);
        }
    }

    /// The colon after a heading, and the block below it.
    pub(super) fn suite(&mut self, block: Block<'a>) {
        self.put(":");
        self.end_line();
        self.indent += 1;
        self.statements(block);
        if block.iter().all(|statement| matches!(statement, Stmt::Comment(_))) {
            self.heading("pass");
            self.end_line();
        }
        self.indent -= 1;
    }

    pub(super) fn heading(&mut self, keyword: &str) {
        self.start_line();
        self.put(keyword);
    }

    fn tested(&mut self, keyword: &str, test: ExprRef<'a>, body: Block<'a>) {
        self.heading(keyword);
        self.wrapped(
            test,
            if let Expr::Named(..) = test { Precedence::Named } else { Precedence::Lambda },
        );
        self.suite(body);
    }

    fn otherwise(&mut self, block: Block<'a>) {
        if !block.is_empty() {
            self.heading("else");
            self.suite(block);
        }
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        match *statement {
            Stmt::Comment(text) => self.comment(text),
            Stmt::Define(definition) => self.definition(definition),
            Stmt::If(test, body, mut otherwise) => {
                self.tested("if ", test, body);
                while let [Stmt::If(test, body, rest)] = *otherwise {
                    self.tested("elif ", test, body);
                    otherwise = rest;
                }
                self.otherwise(otherwise);
            }
            Stmt::While(test, body, otherwise) => {
                self.tested("while ", test, body);
                self.otherwise(otherwise);
            }
            Stmt::For(iteration, body, otherwise) => {
                self.start_line();
                self.iteration(iteration, Precedence::Lambda);
                self.suite(body);
                self.otherwise(otherwise);
            }
            Stmt::With(item, body) => self.with(item, body),
            Stmt::Try(statement) => self.try_statement(statement),
            Stmt::Match(subject, cases) => self.match_statement(subject, cases),
            _ => {
                self.start_line();
                self.simple(statement);
                self.end_line();
            }
        }
    }

    fn simple(&mut self, statement: &Stmt<'a>) {
        match *statement {
            Stmt::Docstring(text) => self.docstring(text),
            // A plain string would be dropped, or be taken for a docstring.
            Stmt::Expr(text @ Expr::Constant(Constant::Str(_))) => self.interpolated("f", &[text]),
            Stmt::Expr(value) => self.bare(value, Precedence::Yield),
            Stmt::Assign(targets, value) => {
                for target in targets {
                    self.bare(target, Precedence::Lambda);
                    self.put(" = ");
                }
                match value {
                    Expr::Constant(Constant::Tuple(_)) | Expr::Display(Collection::Tuple, _)
                        if !matches!(targets, [Expr::Display(..)]) =>
                    {
                        self.value(&value);
                    }
                    _ => self.bare(value, Precedence::Yield),
                }
            }
            Stmt::Augment(target, operator, value) => {
                self.value(&target);
                self.out.extend([" ", binary(operator).0, "= "]);
                self.wrapped(value, Precedence::Yield);
            }
            Stmt::AnnotateNothing => self.put("(_): None"),
            Stmt::Annotate { name, annotation, value } => {
                self.name(name);
                self.optional(": ", Some(annotation));
                self.optional(" = ", value);
            }
            Stmt::Delete(target) => self.optional("del ", Some(target)),
            Stmt::Return(None) => self.put("return"),
            Stmt::Return(Some(value)) => {
                self.put("return ");
                self.bare(value, Precedence::Lambda);
            }
            Stmt::Raise { exception, cause } => {
                self.put("raise");
                self.optional(" ", exception);
                self.optional(" from ", cause);
            }
            Stmt::Assert(test, message) => {
                self.put("assert ");
                self.wrapped(test, Precedence::Lambda);
                self.optional(", ", message);
            }
            Stmt::Break => self.put("break"),
            Stmt::Continue => self.put("continue"),
            Stmt::Import(import) => self.import(import),
            Stmt::Global(names) => self.declaration("global ", names),
            Stmt::Nonlocal(names) => self.declaration("nonlocal ", names),
            _ => self.put("pass"),
        }
    }

    pub(super) fn optional(&mut self, prefix: &str, value: Option<ExprRef<'a>>) {
        if let Some(value) = value {
            self.put(prefix);
            self.value(&value);
        }
    }

    fn alias(&mut self, name: Option<&str>) {
        if let Some(name) = name {
            self.put(" as ");
            self.name(name);
        }
    }

    fn declaration(&mut self, keyword: &str, names: &[&str]) {
        self.put(keyword);
        self.separated(names, ", ", |printer, name| printer.name(name));
    }

    fn import(&mut self, import: &Import) {
        self.put(if import.is_lazy { "lazy " } else { "" });
        if let Some((level, module)) = import.from {
            self.put("from ");
            self.put(&".".repeat(level));
            if !module.is_empty() || level == 0 {
                self.dotted_name(module);
            }
            self.put(" ");
        }
        self.put("import ");
        let item = |printer: &mut Self, &(name, alias): &(&str, Option<&str>)| {
            match (name, import.from) {
                ("*", Some(_)) => printer.put("*"),
                (_, Some(_)) => printer.name(name),
                (_, None) => printer.dotted_name(name),
            }
            printer.alias(alias);
        };
        if let [only] = import.names {
            item(self, only);
        } else if !self.fits(|printer| printer.separated(import.names, ", ", item)) {
            self.put("(");
            self.broken(import.names, ",", item);
            self.put(")");
        }
    }

    fn with(&mut self, mut item: WithItem<'a>, mut body: Block<'a>) {
        self.heading(if item.is_async { "async with " } else { "with " });
        loop {
            // One pair of parentheses would make a tuple's items into managers.
            let is_tuple = matches!(item.manager, Expr::Display(Collection::Tuple, _));
            self.put(if is_tuple { "(" } else { "" });
            self.value(&item.manager);
            self.put(if is_tuple { ")" } else { "" });
            self.optional(" as ", item.target);
            match *body {
                [Stmt::With(inner, rest)] if inner.is_async == item.is_async => {
                    (item, body) = (inner, rest)
                }
                _ => return self.suite(body),
            }
            self.put(", ");
        }
    }

    fn try_statement(&mut self, statement: &Try<'a>) {
        self.heading("try");
        self.suite(statement.body);
        for &(Catch { is_star, class, name }, body) in statement.handlers {
            self.heading(if is_star { "except*" } else { "except" });
            self.optional(" ", class);
            self.alias(name);
            self.suite(body);
        }
        self.otherwise(statement.otherwise);
        if let Some(body) = statement.finally {
            self.heading("finally");
            self.suite(body);
        }
    }
}
