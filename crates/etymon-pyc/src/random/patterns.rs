//! The `match` statement.

use super::expressions::ANY;
use super::{Writer, when};

const LITERALS: [&str; 9] =
    ["0", "1", "-1", "'text'", "b'raw'", "None", "True", "1 + 2j", "Color.RED"];

impl Writer {
    pub(super) fn match_statement(&mut self) {
        let subject = if self.percent(15) {
            format!("{}, {}", self.name(), self.name())
        } else {
            self.varying(1, ANY)
        };
        self.suite(format!("match {subject}"), self.scope, |w| {
            for _ in 0..w.count(1, 3) {
                let head = if w.percent(8) {
                    format!("case {} if {}", w.capture(), w.condition(1, ANY))
                } else {
                    let size = w.count(0, 2);
                    let guard = w.perhaps(20, |w| format!(" if {}", w.condition(2, ANY)));
                    format!("case {}{guard}", w.refutable(size, true))
                };
                w.clause(head, w.scope);
            }
            if w.percent(45) {
                let head = format!("case {}", w.capture());
                w.clause(head, w.scope);
            }
        });
    }

    fn capture(&mut self) -> String {
        if self.percent(35) { "_".into() } else { self.fresh("p") }
    }

    fn pattern(&mut self, size: usize, may_bind: bool) -> String {
        match self.percent(40) {
            true if may_bind => self.capture(),
            true => "_".into(),
            false => self.refutable(size, may_bind),
        }
    }

    /// A pattern that may fail, and so may have others after it.
    fn refutable(&mut self, size: usize, may_bind: bool) -> String {
        let Some(rest) = size.checked_sub(1) else { return self.pick(&LITERALS).into() };
        let inner = move |w: &mut Self| w.pattern(rest, may_bind);
        self.choose(&[
            (6, &|w| {
                let mut items = w.several(0, 3, inner);
                if w.percent(30) {
                    let name = if may_bind { w.capture() } else { "_".into() };
                    items.insert(w.count(0, items.len() as u32), format!("*{name}"));
                }
                format!("[{}]", items.join(", "))
            }),
            (4, &|w| {
                let keys = &["'kind'", "1", "Keys.NAME"][..w.count(0, 3)];
                let mut items: Vec<_> =
                    keys.iter().map(|key| format!("{key}: {}", inner(w))).collect();
                items.extend((may_bind && w.percent(25)).then(|| format!("**{}", w.fresh("p"))));
                format!("{{{}}}", items.join(", "))
            }),
            (6, &|w| {
                let mut items = w.several(0, 2, inner);
                let keywords = &["x", "y"][..w.count(0, 2)];
                items.extend(keywords.iter().map(|keyword| format!("{keyword}={}", inner(w))));
                format!("{}({})", w.pick(&["Point", "int", "shapes.Circle"]), items.join(", "))
            }),
            (4, &|w| format!("({})", w.several(2, 3, |w| w.refutable(rest, false)).join(" | "))),
            (when(may_bind, 2), &|w| format!("({} as {})", w.refutable(rest, true), w.fresh("p"))),
            // Alternatives must bind the same names, in any order.
            (when(may_bind, 1), &|w| {
                let (first, second) = (w.fresh("p"), w.fresh("p"));
                format!("([{first}, {second}, 0] | Point({second}, y={first}))")
            }),
        ])
    }
}
