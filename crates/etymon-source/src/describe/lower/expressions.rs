//! Operators and assignments, each in one form.

use super::Lowering;
use crate::describe::term::{Id, Op, Parts};
use crate::{Node, Role};

/// The first sign or keyword among a node's children.
fn operator(node: Node<'_>) -> Option<&'static str> {
    let is_operator = |child: &Node| {
        child.field().starts_with("operator")
            || child.is_token() && (child.role() == Role::Punctuation || child.kind() == "not")
    };
    node.children().find(is_operator).map(Node::kind)
}

impl<'a> Lowering<'a> {
    pub(super) fn binary(&mut self, node: Node<'a>) -> Option<Id> {
        let &[left, right] = self.parts(node).as_slice() else { return None };
        let operator = match operator(node)? {
            "and" => "&&",
            "or" => "||",
            "is" => "==",
            "is not" => "!=",
            "//" => "/",
            other => other,
        };
        Some(
            self.stream(operator, left, right)
                .unwrap_or_else(|| self.operation(operator, left, right)),
        )
    }

    pub(super) fn operation(&mut self, operator: &'a str, left: Id, right: Id) -> Id {
        let is_zero = |id: Id| self.terms[id].number() == Some(0.0);
        let beside_zero = (is_zero(right).then_some(left)).or(is_zero(left).then_some(right));
        match (operator, beside_zero) {
            ("==", Some(other)) => self.terms.add(Op::Operator, "!", [other]),
            ("!=", Some(other)) => other,
            (">", _) => self.operation("<", right, left),
            (">=", _) => self.operation("<=", right, left),
            ("<=", _) => match self.one_less_than(right) {
                Some(bound) => self.terms.add(Op::Operator, "<", [left, bound]),
                None => self.terms.add(Op::Operator, "<=", [left, right]),
            },
            ("+" | "*" | "&&" | "||" | "|", _) => {
                let mut parts = Parts::new();
                for side in [left, right] {
                    match self.terms[side].is(Op::Operator, operator) {
                        true => parts.extend(self.terms.take_parts(side)),
                        false => parts.push(side),
                    }
                }
                self.terms.add(Op::Operator, operator, parts)
            }
            _ => self.terms.add(Op::Operator, operator, [left, right]),
        }
    }

    /// The `n` of `n - 1`.
    fn one_less_than(&self, id: Id) -> Option<Id> {
        let &[whole, taken] = self.terms[id].parts.as_slice() else { return None };
        (self.terms[id].is(Op::Operator, "-") && self.terms[taken].number() == Some(1.0))
            .then_some(whole)
    }

    pub(super) fn unary(&mut self, node: Node<'a>) -> Option<Id> {
        let operand = *self.parts(node).first()?;
        Some(match (operator(node)?, self.terms[operand].number()) {
            (twice @ ("++" | "--"), _) => self.step(&twice[1..], operand),
            ("-", Some(number)) => self.terms.number(-number),
            ("&" | "+", _) => operand,
            ("*", _) if self.terms[operand].is(Op::Operator, "+") => {
                let parts = self.terms.take_parts(operand);
                self.terms.add(Op::Index, "", parts)
            }
            ("*", _) => self.terms.add(Op::Index, "", [operand]),
            ("not", _) => self.terms.add(Op::Operator, "!", [operand]),
            (other, _) => self.terms.add(Op::Operator, other, [operand]),
        })
    }

    pub(super) fn step(&mut self, operator: &'a str, target: Id) -> Id {
        let one = self.terms.number(1.0);
        self.terms.add(Op::Update, operator, [target, one])
    }

    pub(super) fn assignment(&mut self, node: Node<'a>) -> Option<Id> {
        let (target, value) = (self.field(node, "left")?, self.field(node, "right")?);
        Some(match operator(node)?.strip_suffix('=') {
            None | Some("") => self.assign(target, value),
            Some("//") => self.terms.add(Op::Update, "/", [target, value]),
            Some(operator) => self.terms.add(Op::Update, operator, [target, value]),
        })
    }

    pub(super) fn assign(&mut self, target: Id, value: Id) -> Id {
        let term = &self.terms[value];
        if term.op == Op::Read && term.parts.is_empty() {
            return self.terms.add(Op::Read, "", [target]);
        }
        let is_target = |part: &Id| self.terms[*part].spelling == self.terms[target].spelling;
        let old_value = (term.op == Op::Operator && term.parts.len() > 1)
            .then(|| term.parts.iter().position(is_target))
            .flatten()
            .filter(|&place| place == 0 || term.is_commutative());
        let Some(place) = old_value else { return self.terms.add(Op::Assign, "", [target, value]) };
        let operator = term.text;
        let mut others = self.terms.take_parts(value);
        others.remove(place);
        let change = match others.len() {
            1 => others[0],
            _ => self.terms.add(Op::Operator, operator, others),
        };
        self.terms.add(Op::Update, operator, [target, change])
    }

    pub(super) fn member(&mut self, node: Node<'a>) -> Option<Id> {
        let name = node.child("field").or_else(|| node.child("attribute"))?;
        let owner = self.parts_in(node, |field| matches!(field, "argument" | "object"));
        Some(self.terms.add(Op::Field, self.outside_name(name.text()), owner))
    }

    pub(super) fn keyword_argument(&mut self, node: Node<'a>) -> Option<Id> {
        Some(self.terms.add(Op::Field, node.child("name")?.text(), self.field(node, "value")))
    }
}
