//! A function's syntax tree with its name taken out: all that a model of names may see.

use std::ops::Range;

/// The word that stands wherever the function's own name stood.
pub const HIDDEN_NAME: &str = "<name>";
/// The first word of a name such as Python's `__init__`.
pub const SPECIAL_NAME: &str = "__";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outline {
    /// In preorder. The first stands for the language, and is its own parent.
    pub nodes: Vec<Node>,
    /// The tokens that carry meaning, in order.
    pub leaves: Vec<Leaf>,
    /// The distinct sub-tokens of the leaves, each followed by a space.
    pub words: String,
    /// The sub-tokens of one leaf after another, as places in `words`.
    pub spellings: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Node {
    /// A hash of the grammar's name for it, and of its operator.
    pub kind: u32,
    /// A hash of what it is to its parent.
    pub field: u16,
    pub parent: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leaf {
    pub node: u16,
    /// Its part of `spellings`.
    pub spelling: Range<u16>,
    /// How many nodes into the function it lies in the parsed tree, for showing it to a person.
    pub origin: u32,
}

impl Outline {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.split_terminator(' ')
    }

    pub fn spelling(&self, leaf: &Leaf) -> &[u8] {
        &self.spellings[leaf.spelling.start.into()..leaf.spelling.end.into()]
    }

    pub fn node(&self, place: u16) -> Node {
        self.nodes[usize::from(place)]
    }
}
