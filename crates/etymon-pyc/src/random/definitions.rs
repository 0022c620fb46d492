//! Functions and classes.

use super::expressions::{ATOM, OR};
use super::{Kind, Scope, Writer, when};

impl Writer {
    pub(super) fn function(&mut self) {
        self.decorators();
        let (outer, is_async, is_generator) = (self.scope, self.percent(18), self.percent(15));
        let stem =
            if outer.kind == Kind::Class && self.percent(15) { "__method" } else { "function" };
        let (name, generic) = (self.fresh(stem), self.type_parameters());
        let is_annotated = self.percent(25);
        let mut parameters = self.parameters(is_annotated);
        if outer.kind == Kind::Class {
            parameters =
                format!("self{}{parameters}", if parameters.is_empty() { "" } else { ", " });
        }
        let result = self.perhaps(when(is_annotated, 70), |w| format!(" -> {}", w.annotation()));
        let head = format!(
            "{}def {name}{generic}({parameters}){result}",
            if is_async { "async " } else { "" }
        );
        let scope = Scope {
            kind: Kind::Function,
            is_async,
            is_generator,
            in_class: outer.in_class,
            can_return: true,
            can_await: is_async,
            can_yield: is_generator,
            can_assign: true,
            cell: outer.cell,
            ..Scope::default()
        };
        self.suite(head, scope, |w| {
            w.docstring();
            w.declarations();
            w.block();
        });
    }

    /// Binds a variable for inner functions, or declares and binds one of an outer scope.
    fn declarations(&mut self) {
        let (keyword, name) = match (self.count(0, 19), self.scope.cell) {
            (0, _) => ("global", "shared".into()),
            (1..=8, Some(cell)) => ("nonlocal", format!("cell{cell}")),
            (1..=4, None) => {
                self.scope.cell = Some(self.names_made);
                return self.line(format!("cell{} = 0", self.names_made));
            }
            _ => return,
        };
        self.line(format!("{keyword} {name}"));
        let line = format!("{name} {} {}", self.pick(&["=", "+="]), self.value());
        self.line(line);
    }

    pub(super) fn class(&mut self) {
        self.decorators();
        let bases = [
            "",
            "",
            "(Base)",
            "(Base, abc.Mixin)",
            "(Base, metaclass=Meta)",
            "(*bases, **options)",
        ];
        let head =
            format!("class {}{}{}", self.fresh("Class"), self.type_parameters(), self.pick(&bases));
        let cell = self.scope.cell;
        let scope =
            Scope { kind: Kind::Class, in_class: true, can_assign: true, cell, ..Scope::default() };
        self.suite(head, scope, |w| {
            w.docstring();
            for _ in 0..w.count(1, 4) {
                w.choose(&[
                    (5, &Self::function),
                    (3, &Self::statement),
                    (2, &|w| {
                        let line = format!(
                            "{}: {}{}",
                            w.variable(),
                            w.annotation(),
                            w.pick(&["", " = 0"])
                        );
                        w.line(line);
                    }),
                ]);
            }
        });
    }

    fn decorators(&mut self) {
        while self.percent(15) {
            let decorator = self.choose(&[
                (6, &|w| w.pick(&["property", "staticmethod", "app.route"]).into()),
                (3, &|w| format!("cache({})", w.arguments(0).join(", "))),
                (when(self.since(9), 1), &|w| w.varying(1, ATOM)),
            ]);
            self.line(format!("@{decorator}"));
        }
    }

    pub(super) fn parameters(&mut self, is_annotated: bool) -> String {
        let parameter = |w: &mut Self, name: &str, has_default: bool| {
            let annotation = w.perhaps(when(is_annotated, 80), |w| format!(": {}", w.annotation()));
            let size = usize::from(w.percent(20));
            let default =
                if has_default { format!("={}", w.expression(size, OR)) } else { String::new() };
            format!("{name}{annotation}{default}")
        };
        let (mut list, mut has_default) = (Vec::new(), false);
        for name in &["a", "b", "c"][..self.count(0, 3)] {
            has_default |= self.percent(20);
            list.push(parameter(self, name, has_default));
        }
        if !list.is_empty() && self.percent(6) {
            list.insert(self.count(1, list.len() as u32), "/".into());
        }
        let has_rest = self.percent(10);
        list.extend(has_rest.then(|| parameter(self, "*item", false)));
        if self.percent(12) {
            list.extend((!has_rest).then(|| "*".into()));
            for name in &["d", "x"][..self.count(1, 2)] {
                let has_default = self.percent(60);
                list.push(parameter(self, name, has_default));
            }
        }
        list.extend(self.percent(10).then(|| parameter(self, "**value", false)));
        list.join(", ")
    }

    pub(super) fn type_parameters(&mut self) -> String {
        if !self.since(12) || !self.percent(8) {
            return String::new();
        }
        let mut list = vec![self.pick(&["T", "T", "T: int", "T: (str, bytes)"]).to_owned()];
        let has_defaults = self.since(13) && self.percent(30);
        for (name, default) in [("U", " = int"), ("*Ts", " = *tuple[int]"), ("**P", " = [str]")] {
            list.extend(
                self.percent(30)
                    .then(|| format!("{name}{}", if has_defaults { default } else { "" })),
            );
        }
        format!("[{}]", list.join(", "))
    }
}
