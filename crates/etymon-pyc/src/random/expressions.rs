//! Expressions. `size` is about how many operators one may have.

use super::{Form, Kind, Scope, Writer, when};

/// How tightly an expression binds.
type Level = u8;
pub const ANY: Level = 0;
pub const OR: Level = 1;
const AND: Level = 2;
const NOT: Level = 3;
const COMPARISON: Level = 4;
pub const BIT_OR: Level = 5;
const UNARY: Level = 11;
const POWER: Level = 12;
const AWAIT: Level = 13;
pub const ATOM: Level = 14;

pub const OPERATORS: [(&str, Level); 13] = [
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("//", 10),
    ("%", 10),
    ("@", 10),
    ("|", BIT_OR),
    ("^", 6),
    ("&", 7),
    ("<<", 8),
    (">>", 8),
    ("**", POWER),
];
const COMPARISONS: [&str; 10] = ["==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not"];

fn bracketed((text, level): (String, Level), least: Level) -> String {
    if level < least { format!("({text})") } else { text }
}

impl Writer {
    /// An expression of the size that most in real code have.
    pub(super) fn value(&mut self) -> String {
        let size = self.usual_size();
        self.expression(size, ANY)
    }

    pub(super) fn usual_size(&mut self) -> usize {
        [0, 0, 1, 1, 1, 2, 2, 3, 4, 6][self.count(0, 9)]
    }

    /// An expression that binds at least as tightly as `least`.
    pub(super) fn expression(&mut self, size: usize, least: Level) -> String {
        if size == 0 && self.percent(30) { self.constant() } else { self.varying(size, least) }
    }

    /// Like `expression`, but no bare constant, which the compiler would fold away.
    pub(super) fn varying(&mut self, size: usize, least: Level) -> String {
        let Some(rest) = size.checked_sub(1) else { return self.name() };
        let (half, scope) = (size / 2, self.scope);
        let made = self.choose(&[
            (self.weight(Form::Call, 20), &|w| (w.call(rest), ATOM)),
            (self.weight(Form::Access, 18), &|w| (w.access(rest), ATOM)),
            (self.weight(Form::Arithmetic, 12), &|w| w.arithmetic(half)),
            (self.counted.weight(Form::Comparison, Form::Conditional).unwrap_or(14), &|w| {
                w.logic(size, Self::varying)
            }),
            (self.weight(Form::Display, 10), &|w| (w.display(half), ATOM)),
            (self.weight(Form::Comprehension, 5), &|w| (w.comprehension(half), ATOM)),
            (when(!scope.in_field || self.since(12), self.weight(Form::Formatted, 4)), &|w| {
                (w.formatted(rest), ATOM)
            }),
            (self.weight(Form::Lambda, 2), &|w| (w.lambda(rest), ANY)),
            (self.weight(Form::Sign, 2), &|w| {
                (format!("{}{}", w.pick(&["-", "-", "+", "~"]), w.expression(rest, UNARY)), UNARY)
            }),
            (when(scope.can_assign, self.weight(Form::Named, 2)), &|w| {
                (w.assignment_expression(rest), ATOM)
            }),
            (when(scope.can_await, self.weight(Form::Await, 10)), &|w| {
                (format!("await {}", w.varying(rest, ATOM)), AWAIT)
            }),
            (when(scope.can_yield, self.weight(Form::Yield, 3)), &|w| {
                (format!("({})", w.yielding(rest)), ATOM)
            }),
        ]);
        bracketed(made, least)
    }

    /// What an `if` or a `while` tests.
    pub(super) fn condition(&mut self, size: usize, least: Level) -> String {
        match self.count(0, 99) {
            0 => self.constant(),
            1..=65 if size > 0 => bracketed(self.logic(size, Self::condition), least),
            _ => self.varying(size.min(2), least),
        }
    }

    /// An expression that branches, with parts made by `part`.
    fn logic(
        &mut self,
        size: usize,
        part: fn(&mut Self, usize, Level) -> String,
    ) -> (String, Level) {
        let half = size / 2;
        let joined = |w: &mut Self, word, level| {
            let mut parts = w.several(1, 2, |w| part(w, half, level + 1));
            parts.push(if w.percent(10) { w.constant() } else { part(w, half, level + 1) });
            (parts.join(word), level)
        };
        self.choose(&[
            (self.weight(Form::Comparison, 8), &|w| (w.comparison(half), COMPARISON)),
            (self.weight(Form::And, 4), &|w| joined(w, " and ", AND)),
            (self.weight(Form::Or, 4), &|w| joined(w, " or ", OR)),
            (self.weight(Form::Not, 3), &|w| (format!("not {}", part(w, size - 1, NOT)), NOT)),
            (self.weight(Form::Conditional, 2), &|w| {
                let (then, test) = (w.expression(half, OR), w.condition(half, OR));
                (format!("{then} if {test} else {}", w.expression(half, ANY)), ANY)
            }),
        ])
    }

    fn comparison(&mut self, size: usize) -> String {
        let (first, most) = (self.varying(size, BIT_OR), if self.percent(20) { 3 } else { 1 });
        let links = self.several(1, most, |w| {
            let operator = w.pick(&COMPARISONS);
            let right = match operator {
                "is" | "is not" if w.percent(70) => "None".into(),
                "in" | "not in" if w.percent(40) => {
                    w.pick(&["(1, 2)", "[1, 'a']", "{1, 2, 'b'}"]).into()
                }
                _ => w.expression(size / 2, BIT_OR),
            };
            format!(" {operator} {right}")
        });
        first + &links.concat()
    }

    fn arithmetic(&mut self, size: usize) -> (String, Level) {
        let (operator, level) = OPERATORS[self.count(0, 12)];
        if operator == "%" && !self.scope.in_field && self.percent(50) {
            // From 3.11 the compiler turns some of these into f-strings.
            let template = self.pick(&["'%s and %r'", "'%5s%-3a'", "'%d of %s'"]);
            return (format!("{template} % ({}, {})", self.varying(size, ANY), self.name()), level);
        }
        let (left, right) = if level == POWER { (AWAIT, UNARY) } else { (level, level + 1) };
        (
            format!("{} {operator} {}", self.expression(size, left), self.expression(size, right)),
            level,
        )
    }

    fn assignment_expression(&mut self, size: usize) -> String {
        format!("({} := {})", self.pick(&["found", "n"]), self.expression(size, ANY))
    }

    pub(super) fn yielding(&mut self, size: usize) -> String {
        self.choose(&[
            (1, &|_| "yield".into()),
            (5, &|w| format!("yield {}", w.expression(size, ANY))),
            (when(!self.scope.is_async, 2), &|w| format!("yield from {}", w.varying(size, ANY))),
        ])
    }

    /// An attribute or a subscript, which may also be assigned.
    pub(super) fn access(&mut self, size: usize) -> String {
        let owner = self.varying(size / 2, ATOM);
        let index = |w: &mut Self| w.expression(size / 2, OR);
        let slice = |w: &mut Self| {
            let step = w.perhaps(25, |w| format!(":{}", index(w)));
            format!("{}:{}{step}", w.perhaps(60, index), w.perhaps(60, index))
        };
        self.choose(&[
            (12, &|w| format!("{owner}.{}", w.attribute())),
            (6, &|w| format!("{owner}[{}]", index(w))),
            (3, &|w| format!("{owner}[{}]", slice(w))),
            (1, &|w| format!("{owner}[{}, {}]", slice(w), index(w))),
            (when(self.since(11), 1), &|w| format!("{owner}[{}, *{}]", index(w), w.name())),
        ])
    }

    pub(super) fn call(&mut self, size: usize) -> String {
        let is_method = self.scope.in_class && self.scope.kind == Kind::Function;
        let callee = self.choose(&[
            (8, &Self::name),
            (8, &|w| format!("{}.{}", w.varying(size / 2, ATOM), w.attribute())),
            (1, &|w| w.varying(size / 2, ATOM)),
            (when(is_method, 3), &|w| {
                format!("super({}).{}", w.pick(&["", "", "Base, self"]), w.attribute())
            }),
        ]);
        if self.percent(6) {
            return format!("{callee}({})", self.comprehension_inside(size / 2, '('));
        }
        format!("{callee}({})", self.arguments(size / 2).join(", "))
    }

    pub(super) fn arguments(&mut self, size: usize) -> Vec<String> {
        let mut arguments = self.several(0, 2, |w| w.element(size));
        for keyword in ["key", "default"] {
            if self.percent(12) {
                arguments.push(format!("{keyword}={}", self.expression(size, ANY)));
            }
            if self.percent(4) {
                arguments.push(format!("**{}", self.varying(size, BIT_OR)));
            }
        }
        arguments
    }

    fn element(&mut self, size: usize) -> String {
        if self.percent(8) {
            format!("*{}", self.varying(size, BIT_OR))
        } else {
            self.expression(size, ANY)
        }
    }

    fn display(&mut self, size: usize) -> String {
        // The compiler builds long displays, and those of constants, in other ways.
        let (most, size) = if self.percent(3) { (40, 0) } else { (3, size) };
        let all_constant = self.percent(20);
        let item = move |w: &mut Self| if all_constant { w.constant() } else { w.element(size) };
        let pair = |w: &mut Self| match w.count(0, 9) {
            _ if all_constant => format!("{}: {}", w.constant(), w.expression(size, ANY)),
            0 => format!("**{}", w.varying(size, BIT_OR)),
            _ => format!("{}: {}", w.expression(size, OR), w.expression(size, ANY)),
        };
        self.choose(&[
            (3, &|w| format!("[{}]", w.several(0, most, item).join(", "))),
            (3, &|w| match &w.several(0, most, item)[..] {
                [one] => format!("({one},)"),
                items => format!("({})", items.join(", ")),
            }),
            (1, &|w| format!("{{{}}}", w.several(1, most, item).join(", "))),
            (3, &|w| format!("{{{}}}", w.several(0, most, pair).join(", "))),
        ])
    }

    fn comprehension(&mut self, size: usize) -> String {
        let (open, close) = [('[', ']'), ('[', ']'), ('(', ')'), ('{', '}')][self.count(0, 3)];
        format!("{open}{}{close}", self.comprehension_inside(size, open))
    }

    fn comprehension_inside(&mut self, size: usize, bracket: char) -> String {
        let outer = self.scope;
        let scope = Scope {
            in_comprehension: true,
            can_yield: false,
            can_assign: outer.can_assign && outer.kind != Kind::Class,
            can_await: outer.can_await && (!outer.in_comprehension || self.since(11)),
            ..outer
        };
        self.within(scope, |w| {
            let element = w.choose(&[
                (8, &|w| w.varying(size, ANY)),
                (when(bracket == '{', 12), &|w| {
                    format!("{}: {}", w.varying(size, OR), w.expression(size, ANY))
                }),
                (when(w.since(15), 1), &|w| format!("*{}", w.varying(size, BIT_OR))),
                (when(w.since(15) && bracket == '{', 2), &|w| {
                    format!("**{}", w.varying(size, BIT_OR))
                }),
            ]);
            let most = if w.percent(25) { 2 } else { 1 };
            element + &w.several(1, most, |w| w.comprehension_loop(size)).concat()
        })
    }

    fn comprehension_loop(&mut self, size: usize) -> String {
        let keyword = if self.scope.can_await && self.percent(30) { "async for" } else { "for" };
        let target = self.pick(&["i", "i", "j", "x", "i, j", "i, (j, *y)"]);
        let items = self.within(Scope { can_assign: false, ..self.scope }, |w| w.varying(size, OR));
        let most = self.count(0, 2) as u32;
        let tests = self.several(0, most, |w| format!(" if {}", w.condition(size + 1, OR)));
        format!(" {keyword} {target} in {items}{}", tests.concat())
    }

    fn lambda(&mut self, size: usize) -> String {
        let parameters = self.parameters(false);
        let scope = Scope { can_await: false, can_yield: false, ..self.scope };
        let body = self.within(scope, |w| w.expression(size, ANY));
        format!("lambda{}{parameters}: {body}", if parameters.is_empty() { "" } else { " " })
    }
}
