//! The functions of a tree.

use std::ops::Range;

use etymon_core::limits::source::FUNCTION_DEPTH;

use crate::{Node, Span, Tree, recovery};

/// A function with a body.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    /// Without its class or namespace.
    pub name: &'a str,
    /// The line of its name, from 1.
    pub line: u32,
    /// All of it, head and body.
    pub span: Span<'a>,
    pub name_node: Node<'a>,
}

/// A function among a tree's nodes. One that the grammar missed is no single node.
pub(crate) struct Extent {
    pub name: usize,
    pub nodes: Range<usize>,
}

impl<'a> Function<'a> {
    pub(crate) fn new(tree: &'a Tree, extent: &Extent) -> Self {
        let name_node = tree.node(extent.name);
        let span = tree.span(extent.nodes.clone());
        Self { name: name_node.text(), line: name_node.line(), span, name_node }
    }
}

pub(crate) fn find(tree: &Tree) -> Vec<Extent> {
    let definition = tree.language.grammar().definition;
    let mut found: Vec<_> = (tree.whole().nodes())
        .filter(|node| node.defines_function() && node.child("body").is_some())
        .filter_map(|node| Some((node, (definition.name_of)(node)?)))
        .filter(|(_, name)| !recovery::is_statement_keyword(name.text()))
        .map(|(node, name)| Extent { name: name.index(), nodes: node.nodes() })
        .collect();
    keep_to_depth(&mut found, if definition.functions_nest { FUNCTION_DEPTH } else { 1 });
    if definition.has_braces && tree.root().has_error() {
        found = recovery::mend(tree, found);
    }
    found
}

fn keep_to_depth(functions: &mut Vec<Extent>, depth: usize) {
    let mut open_ends: Vec<usize> = Vec::new();
    functions.retain(|function| {
        open_ends.retain(|&end| end > function.nodes.start);
        let is_kept = open_ends.len() < depth;
        open_ends.extend(is_kept.then_some(function.nodes.end));
        is_kept
    });
}
