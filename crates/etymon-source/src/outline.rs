//! Outlines a function for a model of names, and describes the paths between its leaves.

use std::borrow::Cow;

use etymon_core::limits::source::{
    LEAF_WORDS, OUTLINE_LEAVES, OUTLINE_NODES, OUTLINE_WORDS, WORD_BYTES,
};
use etymon_core::outline::{self, HIDDEN_NAME, Leaf, Outline};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Function, Node, Role, Span, subtokens};

fn hash(text: &str, seed: u32) -> u32 {
    xxh3_64_with_seed(text.as_bytes(), seed.into()) as u32
}

impl Function<'_> {
    /// The result is the same whatever the function is called, in its head, its body or a string.
    pub fn outline(&self) -> Outline {
        self.span.outline(self.name)
    }
}

impl<'a> Span<'a> {
    /// The start of the span, as far as the limits go, with the name `hidden` taken out.
    pub fn outline(self, hidden: &str) -> Outline {
        let root = outline::Node { kind: hash(self.language().name(), 0), field: 0, parent: 0 };
        let mut outline = Outline { nodes: vec![root], ..Outline::default() };
        let mut words: Vec<Cow<str>> = Vec::new();
        // For each node of the span so far, its place in the outline.
        let mut places: Vec<u16> = Vec::new();
        for (origin, node) in self.nodes().take(OUTLINE_NODES).enumerate() {
            let steps_back = node.parent().map(|parent| node.index() - parent.index());
            let parent = steps_back.and_then(|steps| origin.checked_sub(steps));
            let parent = parent.map_or(0, |parent| places[parent]);
            let place = outline.nodes.len() as u16;
            places.push(place);
            if node.is_token() && node.field().starts_with("operator") {
                let kind = &mut outline.nodes[usize::from(parent)].kind;
                *kind = hash(node.kind(), *kind);
            }
            if node.is_token() && !carries_meaning(node) {
                continue;
            }
            let field = if origin == 0 { 0 } else { hash(node.field(), 0) as u16 };
            outline.nodes.push(outline::Node { kind: hash(node.kind(), 0), field, parent });
            if node.is_token() {
                let start = outline.spellings.len() as u16;
                let spelling = leaf_words(node.text(), hidden).take(LEAF_WORDS);
                outline.spellings.extend(spelling.filter_map(|word| number(word, &mut words)));
                let spelling = start..outline.spellings.len() as u16;
                outline.leaves.push(Leaf { node: place, spelling, origin: origin as u32 });
            }
            if outline.leaves.len() == OUTLINE_LEAVES {
                break;
            }
        }
        outline.words = words.iter().flat_map(|word| [word, " "]).collect();
        outline
    }

    /// The token that a leaf of this span's outline came from.
    pub fn token_of(self, leaf: &Leaf) -> Option<Node<'a>> {
        self.nodes().nth(leaf.origin as usize)
    }
}

/// The `if` of an `if_statement` says nothing new, and punctuation is in the tree's shape.
fn carries_meaning(token: Node) -> bool {
    let repeats_parent = || {
        let parent_word = token.parent().and_then(|parent| parent.kind().split('_').next());
        token.kind() == token.text() && parent_word == Some(token.kind())
    };
    match token.role() {
        Role::Punctuation => false,
        Role::Keyword => !repeats_parent(),
        _ => true,
    }
}

fn leaf_words<'a>(text: &'a str, hidden: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
    // The letter of an escape such as `\n` is no part of the word after it.
    let unescaped = text.split('\\').enumerate().map(|(place, piece)| match place {
        0 => piece,
        _ => piece.get(1..).unwrap_or(piece),
    });
    let identifiers = unescaped
        .flat_map(|piece| piece.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|identifier| !identifier.is_empty());
    // A name such as `~Parser` or `a$b` is not one run of letters, but it is one token.
    let identifiers = identifiers.filter(move |_| text != hidden);
    let words = identifiers.flat_map(move |identifier| {
        let marker = (identifier == hidden).then_some(HIDDEN_NAME.into());
        let shown = if marker.is_some() { "" } else { identifier };
        marker.into_iter().chain(subtokens(shown))
    });
    let whole = (text == hidden).then_some(HIDDEN_NAME.into());
    whole.into_iter().chain(words).filter(|word| word.len() <= WORD_BYTES)
}

/// The word's place among `words`, to which it is added while there is room.
fn number<'a>(word: Cow<'a, str>, words: &mut Vec<Cow<'a, str>>) -> Option<u8> {
    let place = words.iter().position(|known| *known == word).unwrap_or(words.len());
    if place == words.len() && place < OUTLINE_WORDS {
        words.push(word);
    }
    (place < words.len()).then_some(place as u8)
}

/// The kinds of the nodes between two tokens: `argument_list ↑ call ↓ attribute`.
pub fn path_between(from: Node, to: Node) -> String {
    let rising: Vec<_> = std::iter::successors(from.parent(), |node| node.parent()).collect();
    let top = rising.iter().position(|node| node.nodes().contains(&to.index()));
    let rising = &rising[..top.map_or(rising.len(), |top| top + 1)];
    let mut falling: Vec<_> = std::iter::successors(to.parent(), |node| node.parent())
        .take_while(|node| !node.nodes().contains(&from.index()))
        .map(|node| format!(" ↓ {}", node.kind()))
        .collect();
    falling.reverse();
    Vec::from_iter(rising.iter().map(|node| node.kind())).join(" ↑ ") + &falling.concat()
}
