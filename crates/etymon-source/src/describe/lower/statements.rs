//! Branches, loops and jumps. Every loop becomes a `while`.

use super::Lowering;
use crate::Node;
use crate::describe::term::{Id, Op, Parts};

impl<'a> Lowering<'a> {
    pub(super) fn branch(&mut self, node: Node<'a>) -> Option<Id> {
        let mut branches = self.parts_in(node, |field| field != "condition");
        let condition = match self.field(node, "condition") {
            Some(condition) => condition,
            // Python's `a if condition else b` names no parts.
            None if branches.len() == 3 => branches.remove(1),
            None => return None,
        };
        let blocks: Parts = branches.into_iter().map(|it| self.terms.block([it])).collect();
        Some(self.terms.add(Op::If, "", [condition].into_iter().chain(blocks)))
    }

    pub(super) fn case(&mut self, node: Node<'a>) -> Option<Id> {
        let mut body = self.parts_in(node, |field| field != "value");
        body.retain(|statement| !self.terms[*statement].is(Op::Jump, "break"));
        let body = self.terms.block(body);
        let Some(value) = self.field(node, "value") else { return Some(body) };
        let subject = self.terms.add(Op::Name, "", []);
        let condition = self.operation("==", subject, value);
        Some(self.terms.add(Op::If, "", [condition, body]))
    }

    pub(super) fn repetition(&mut self, node: Node<'a>) -> Option<Id> {
        let mut before = self.parts_in(node, |field| matches!(field, "initializer" | "init"));
        let mut body = self.parts_in(node, |field| field == "body");
        body.extend(self.parts_in(node, |field| field == "update"));
        let item = ["left", "declarator", "name"].iter().find_map(|it| self.field(node, it));
        let items = self.field(node, "right").or_else(|| self.field(node, "value"));
        let condition = match item.zip(items) {
            Some((item, items)) => self.each_of(item, items, &mut before, &mut body),
            None => self.field(node, "condition").unwrap_or_else(|| self.terms.number(1.0)),
        };
        let body = self.terms.block(body);
        before.push(self.terms.add(Op::Loop, "", [condition, body]));
        Some(self.terms.block(before))
    }

    /// The condition of a loop over `items`. Counting through a range adds to `before` and `body`.
    fn each_of(&mut self, item: Id, items: Id, before: &mut Parts, body: &mut Parts) -> Id {
        let is_range = self.terms[items].is(Op::Call, "range") && self.terms[item].op == Op::Name;
        let (start, end) = match *self.terms[items].parts.as_slice() {
            [end] if is_range => (self.terms.number(0.0), end),
            [start, end] if is_range => (start, end),
            _ => return self.terms.add(Op::Assign, "each", [item, items]),
        };
        let [tested, stepped] = [item; 2].map(|item| self.terms.repeat(item));
        before.push(self.assign(item, start));
        body.push(self.step("+", stepped));
        self.operation("<", tested, end)
    }

    pub(super) fn jump(&mut self, node: Node<'a>) -> Option<Id> {
        let keyword = match node.tokens().next()?.kind() {
            "raise" => "throw",
            other => other,
        };
        Some(self.terms.add(Op::Jump, keyword, self.parts(node)))
    }

    /// A string alone is documentation.
    pub(super) fn expression_statement(&mut self, node: Node<'a>) -> Option<Id> {
        self.parts(node).first().copied().filter(|&it| self.terms[it].op != Op::Text)
    }
}
