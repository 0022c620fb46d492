//! Functions, parameters and variables. A first value becomes an assignment of its own.

use super::Lowering;
use crate::describe::term::{Id, Op, Parts};
use crate::{Node, Role};

/// The next node on the way from a declarator down to its name.
fn inner(declarator: Node) -> Option<Node> {
    let leads_on = |child: &Node| {
        matches!(child.field(), "declarator" | "name")
            || child.kind().ends_with("declarator")
            || child.kind().ends_with("splat_pattern")
            || child.kind() == "identifier"
    };
    declarator.children().find(leads_on)
}

impl<'a> Lowering<'a> {
    pub(super) fn function(&mut self, node: Node<'a>) -> Option<Id> {
        let parts = self.parts_in(node, |it| !matches!(it, "name" | "type" | "return_type"));
        let body = self.terms.block(parts);
        Some(self.terms.add(Op::Function, "", [body]))
    }

    pub(super) fn declare(
        &mut self,
        name: &'a str,
        dimensions: u64,
        type_and_sizes: impl IntoIterator<Item = Id>,
    ) -> Id {
        let name = self.terms.add(Op::Name, name, []);
        let parts = [name].into_iter().chain(type_and_sizes).collect();
        self.terms.add_labelled(Op::Declare, "", dimensions, parts)
    }

    pub(super) fn declaration(&mut self, node: Node<'a>) -> Option<Id> {
        let written_type = node.child("type");
        let type_name =
            written_type.and_then(|it| it.span().nodes().find_map(|it| self.type_of(it)));
        // Java puts an array's brackets after its type.
        let brackets = written_type.and_then(|it| it.child("dimensions"));
        let brackets = brackets.map_or(0, |it| it.text().matches('[').count() as u64);
        let declares = |child: &Node| {
            matches!(child.field(), "declarator" | "name") || child.kind() == "variable_declarator"
        };
        // In a condition or a `try`, the value is no part of the declarator.
        let mut outer_value = self.field(node, "value");
        let mut statements = Parts::new();
        for declarator in node.children().filter(declares) {
            let (mut dimensions, mut details) = (brackets, Parts::new());
            details.extend(type_name.map(|it| self.terms.repeat(it)));
            let mut last = declarator;
            for step in std::iter::successors(Some(declarator), |&it| inner(it)) {
                dimensions +=
                    u64::from(matches!(step.kind(), "array_declarator" | "pointer_declarator"));
                details.extend(self.field(step, "size"));
                last = step;
            }
            // A prototype declares no variable.
            if last.role() != Role::Identifier || self.defined.contains(last.text()) {
                continue;
            }
            statements.push(self.declare(last.text(), dimensions, details));
            if let Some(value) = self.field(declarator, "value").or(outer_value.take()) {
                let target = self.terms.add(Op::Name, last.text(), []);
                statements.push(self.assign(target, value));
            }
        }
        Some(self.terms.block(statements))
    }

    fn type_of(&self, node: Node) -> Option<Id> {
        self.of(node).filter(|&id| self.terms[id].op == Op::Type)
    }

    /// Python's parameters and `as` targets, and the parameters of Java's lambdas.
    pub(super) fn untyped_names(&mut self, node: Node<'a>) -> Id {
        let name = |child| std::iter::successors(Some(child), |&it| inner(it)).last();
        let names = node.children().filter_map(name).filter(|it| it.kind() == "identifier");
        let declarations: Parts = names.map(|it| self.declare(it.text(), 0, [])).collect();
        self.terms.block(declarations)
    }
}
