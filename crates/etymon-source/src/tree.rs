//! A syntax tree as one list in preorder, so that no depth of nesting can overflow a stack.

use std::ops::Range;

use crate::functions::Extent;
use crate::languages::Kind;
use crate::{Function, Language};

/// What a token is, alike in all languages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Identifier,
    /// Also built-in types and constants, and the unparsed text of a directive.
    Keyword,
    Number,
    /// A whole string or character literal, with its quotes.
    String,
    /// Operators too.
    Punctuation,
}

/// A parsed text. Comments are not in the tree.
pub struct Tree {
    pub(crate) language: Language,
    pub(crate) text: String,
    pub(crate) slots: Vec<Slot>,
    pub(crate) functions: Vec<Extent>,
}

pub(crate) struct Slot {
    pub kind: &'static Kind,
    pub field: u16,
    pub has_error: bool,
    pub is_token: bool,
    pub parent: u32,
    /// The place after the node's last descendant.
    pub end: u32,
    pub bytes: Range<u32>,
    pub line: u32,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    index: usize,
}

/// A run of nodes: a whole file, or one function.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    tree: &'a Tree,
    start: usize,
    end: usize,
}

impl Tree {
    pub fn language(&self) -> Language {
        self.language
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    pub fn whole(&self) -> Span<'_> {
        self.span(0..self.slots.len())
    }

    /// The functions that have a body, in the order in which they start.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.functions.iter().map(|extent| Function::new(self, extent))
    }

    /// The node whose [`Node::index`] this is.
    pub fn node(&self, index: usize) -> Node<'_> {
        Node { tree: self, index }
    }

    pub(crate) fn span(&self, nodes: Range<usize>) -> Span<'_> {
        Span { tree: self, start: nodes.start, end: nodes.end }
    }
}

impl<'a> Node<'a> {
    fn slot(self) -> &'a Slot {
        &self.tree.slots[self.index]
    }

    /// Its place in the tree's preorder, which tells it from all other nodes.
    pub fn index(self) -> usize {
        self.index
    }

    /// The grammar's name for it, such as `for_statement`, `identifier` or `+=`.
    pub fn kind(self) -> &'static str {
        &self.slot().kind.name
    }

    /// What it is to its parent, such as `condition`, or nothing.
    pub fn field(self) -> &'static str {
        self.tree.language.grammar().field(self.slot().field)
    }

    pub fn is_token(self) -> bool {
        self.slot().is_token
    }

    /// Has a meaning for tokens only.
    pub fn role(self) -> Role {
        self.slot().kind.role
    }

    pub fn text(self) -> &'a str {
        self.tree.text.get(self.bytes()).unwrap_or_default()
    }

    /// The line on which it starts, from 1.
    pub fn line(self) -> u32 {
        self.slot().line
    }

    /// Whether the grammar had to skip or invent something inside it.
    pub fn has_error(self) -> bool {
        self.slot().has_error
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.tree.node(self.slot().parent as usize))
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let inside = move |index| (index < self.nodes().end).then(|| self.tree.node(index));
        std::iter::successors(inside(self.index + 1), move |child| inside(child.nodes().end))
    }

    /// The first child in `field`.
    pub fn child(self, field: &str) -> Option<Self> {
        self.children().find(|child| child.field() == field)
    }

    /// The node and all below it.
    pub fn span(self) -> Span<'a> {
        self.tree.span(self.nodes())
    }

    pub fn tokens(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.span().tokens()
    }

    /// The indexes of the node and of all below it.
    pub fn nodes(self) -> Range<usize> {
        self.index..self.slot().end as usize
    }

    pub(crate) fn bytes(self) -> Range<usize> {
        self.slot().bytes.start as usize..self.slot().bytes.end as usize
    }

    pub(crate) fn defines_function(self) -> bool {
        self.slot().kind.defines_function
    }
}

impl<'a> Span<'a> {
    pub fn language(self) -> Language {
        self.tree.language
    }

    /// In preorder.
    pub fn nodes(self) -> impl DoubleEndedIterator<Item = Node<'a>> + Clone {
        (self.start..self.end).map(|index| self.tree.node(index))
    }

    pub fn tokens(self) -> impl DoubleEndedIterator<Item = Node<'a>> + Clone {
        self.nodes().filter(|node| node.is_token())
    }

    /// From its first token to its last, with the comments between them.
    pub fn text(self) -> &'a str {
        let Some((first, last)) = self.ends() else { return "" };
        self.tree.text.get(first.bytes().start..last.bytes().end).unwrap_or_default()
    }

    /// Its first and its last line, from 1.
    pub fn lines(self) -> (u32, u32) {
        let Some((first, last)) = self.ends() else { return (1, 1) };
        (first.line(), last.line() + last.text().matches('\n').count() as u32)
    }

    fn ends(self) -> Option<(Node<'a>, Node<'a>)> {
        self.tokens().next().zip(self.tokens().next_back())
    }
}
