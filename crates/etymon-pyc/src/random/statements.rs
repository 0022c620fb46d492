//! Statements, other than definitions and `match`.

use super::expressions::{ANY, OPERATORS};
use super::{Form, Kind, Scope, Writer, when};

const DEEPEST: usize = 4;

impl Writer {
    pub(super) fn module(&mut self) {
        self.docstring();
        if self.percent(10) {
            self.line("from __future__ import annotations");
        }
        while self.statements_left > 0 {
            self.statements_left -= 1;
            self.choose(&[
                (24, &Self::function),
                (6, &Self::class),
                (8, &Self::statement),
                (1, &|w| w.line("from package import *")),
                (when(self.since(15), 1), &|w| {
                    let import = w.import();
                    w.line(format!("lazy {import}"));
                }),
            ]);
        }
    }

    /// A few statements, of which only the last may leave.
    pub(super) fn block(&mut self) {
        let scope = self.scope;
        let leaves =
            self.percent(if scope.kind == Kind::Function || scope.can_break { 35 } else { 5 });
        for _ in 0..self.count(u32::from(!leaves), if scope.depth == 0 { 3 } else { 2 }) {
            self.statement();
        }
        if leaves {
            let value = |w: &mut Self| format!(" {}", w.values());
            let line = self.choose(&[
                (when(scope.can_break, 5), &|_| "break".into()),
                (when(scope.can_break, 4), &|_| "continue".into()),
                (when(scope.can_return, 2), &|_| "return".into()),
                (when(scope.can_return && !(scope.is_async && scope.is_generator), 8), &|w| {
                    format!("return{}", value(w))
                }),
                (1, &|_| "raise".into()),
                (2, &|w| {
                    format!("raise {}{}", w.call(1), w.pick(&["", "", " from error", " from None"]))
                }),
            ]);
            self.line(line);
        }
    }

    /// Writes `head:` and a block.
    pub(super) fn clause(&mut self, head: impl AsRef<str>, scope: Scope) {
        self.suite(head, Scope { depth: scope.depth + 1, ..scope }, Self::block);
    }

    pub(super) fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let room = if self.statements_left > 0 {
            DEEPEST.saturating_sub(self.scope.depth) as u32
        } else {
            0
        };
        let compound =
            |form, usual| self.counted.weight(form, form).map_or(usual, |it| it * room / 2);
        self.choose(&[
            (self.counted.weight(Form::CallStatement, Form::TypeAlias).unwrap_or(90), &|w| {
                let line = w.simple();
                w.line(line);
            }),
            (compound(Form::If, 8 * room), &Self::branches),
            (compound(Form::For, 3 * room), &Self::for_loop),
            (compound(Form::While, 2 * room), &Self::while_loop),
            (compound(Form::Try, 4 * room), &Self::attempt),
            (compound(Form::With, 2 * room), &Self::with),
            (when(self.since(10), compound(Form::Match, room)), &Self::match_statement),
            (compound(Form::Function, room), &Self::function),
            (compound(Form::Class, room / 3), &Self::class),
        ]);
    }

    fn simple(&mut self) -> String {
        let size = self.usual_size();
        self.choose(&[
            (self.weight(Form::CallStatement, 30), &|w| w.call(size)),
            (self.weight(Form::Assignment, 30), &|w| format!("{} = {}", w.target(), w.value())),
            (self.weight(Form::ChainedAssignment, 3), &|w| {
                format!("{} = {} = {}", w.target(), w.target(), w.value())
            }),
            (self.weight(Form::Unpacking, 4), &|w| format!("{} = {}", w.targets(), w.values())),
            (self.weight(Form::ParallelAssignment, 2), &|w| {
                format!("{}, {} = {}, {}", w.target(), w.target(), w.value(), w.value())
            }),
            (self.weight(Form::Augmented, 6), &|w| {
                format!("{} {}= {}", w.target(), OPERATORS[w.count(0, 12)].0, w.value())
            }),
            (self.weight(Form::Annotated, 3), &Self::annotated),
            (self.weight(Form::Bare, 2), &|w| w.varying(size, ANY)),
            (self.weight(Form::Delete, 2), &|w| {
                format!("del {}", w.several(1, 2, Self::target).join(", "))
            }),
            (self.weight(Form::Assert, 3), &|w| {
                format!("assert {}{}", w.test(), w.perhaps(40, |w| format!(", {}", w.value())))
            }),
            (self.weight(Form::Import, 2), &Self::import),
            (3, &|_| "pass".into()),
            (when(self.scope.can_yield, self.weight(Form::YieldStatement, 20)), &|w| {
                w.yielding(size)
            }),
            (when(self.scope.can_await, self.weight(Form::AwaitStatement, 10)), &|w| {
                format!("await {}", w.call(size))
            }),
            (when(self.since(12), self.weight(Form::TypeAlias, 1)), &|w| {
                format!("type {}{} = {}", w.fresh("Alias"), w.type_parameters(), w.annotation())
            }),
        ])
    }

    fn import(&mut self) -> String {
        let forms = [
            "import os",
            "import os.path",
            "import json as codec, sys",
            "import xml.dom.minidom as dom",
            "from os import path",
            "from os.path import join as glue, split",
            "from . import sibling",
            "from ..parent import first, second",
        ];
        self.pick(&forms).into()
    }

    fn test(&mut self) -> String {
        let size = self.usual_size();
        self.condition(size, ANY)
    }

    /// A value, or a tuple without brackets.
    fn values(&mut self) -> String {
        let most = if self.percent(20) { 3 } else { 1 };
        self.several(1, most, Self::value).join(", ")
    }

    fn target(&mut self) -> String {
        if self.percent(75) { self.variable() } else { self.access(1) }
    }

    fn annotated(&mut self) -> String {
        let target = self.choose(&[
            (6, &Self::variable),
            (2, &|w| format!("{}.{}", w.name(), w.attribute())),
            (1, &|w| format!("{}[{}]", w.name(), w.name())),
        ]);
        let annotation = self.annotation();
        format!("{target}: {annotation}{}", self.perhaps(70, |w| format!(" = {}", w.value())))
    }

    /// What a sequence is unpacked into.
    fn targets(&mut self) -> String {
        let mut targets = self.several(2, 3, |w| {
            if w.percent(8) { format!("({})", w.targets()) } else { w.target() }
        });
        if self.percent(20) {
            let place = self.count(0, targets.len() as u32);
            targets.insert(place, format!("*{}", self.variable()));
        }
        targets.join(", ")
    }

    fn async_prefix(&mut self) -> &'static str {
        if self.scope.can_await && self.percent(50) { "async " } else { "" }
    }

    fn otherwise(&mut self, chance: u32) {
        if self.percent(chance) {
            self.clause("else", self.scope);
        }
    }

    fn branches(&mut self) {
        let mut keyword = "if";
        while keyword == "if" || self.percent(20) {
            let test = self.test();
            self.clause(format!("{keyword} {test}"), self.scope);
            keyword = "elif";
        }
        self.otherwise(35);
    }

    fn for_loop(&mut self) {
        let target = if self.percent(25) { self.targets() } else { self.target() };
        let size = self.usual_size();
        let head = format!("{}for {target} in {}", self.async_prefix(), self.varying(size, ANY));
        self.clause(head, Scope { can_break: true, ..self.scope });
        self.otherwise(15);
    }

    fn while_loop(&mut self) {
        let is_endless = self.percent(30);
        let test = if is_endless { "True".into() } else { self.test() };
        self.clause(format!("while {test}"), Scope { can_break: true, ..self.scope });
        self.otherwise(when(!is_endless, 15));
    }

    fn attempt(&mut self) {
        self.clause("try", self.scope);
        let handlers = [0, 1, 1, 1, 1, 2, 3][self.count(0, 6)];
        let is_grouped = self.since(11) && self.percent(10);
        let Scope { can_break, can_return, .. } = self.scope;
        let scope = Scope {
            can_break: can_break && !is_grouped,
            can_return: can_return && !is_grouped,
            ..self.scope
        };
        for left in (0..handlers).rev() {
            let head = if left == 0 && !is_grouped && self.percent(15) {
                "except".into()
            } else {
                let kind = self.pick(&[
                    "OSError",
                    "KeyError",
                    "(TypeError, ValueError)",
                    "errors.Timeout",
                ]);
                format!(
                    "except{} {kind}{}",
                    if is_grouped { "*" } else { "" },
                    self.pick(&["", " as error"])
                )
            };
            self.clause(head, scope);
        }
        self.otherwise(when(handlers > 0, 20));
        if handlers == 0 || self.percent(15) {
            self.clause("finally", self.scope);
        }
    }

    fn with(&mut self) {
        let most = if self.percent(25) { 2 } else { 1 };
        let items = self.several(1, most, |w| {
            let target = |w: &mut Self| {
                if w.percent(15) {
                    format!(" as ({})", w.targets())
                } else {
                    format!(" as {}", w.target())
                }
            };
            w.call(1) + &w.perhaps(60, target)
        });
        let head = format!("{}with {}", self.async_prefix(), items.join(", "));
        self.clause(head, self.scope);
    }
}
