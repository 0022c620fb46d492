//! Runs tree-sitter within the limits, and copies what it made into a [`Tree`].

use std::ops::ControlFlow;
use std::time::Instant;

use etymon_core::limits::source::{PARSE_TIME, TEXT_BYTES, TREE_DEPTH};
use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::languages::Grammar;
use crate::tree::Slot;
use crate::{Language, Role, Tree, functions};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("is larger than the limit of {} MiB", TEXT_BYTES >> 20)]
    TooLarge,
    #[error("was not parsed within the limit of {} s", PARSE_TIME.as_secs())]
    TooSlow,
}

/// Syntax errors are no failure: the tree holds what could be understood.
pub fn parse(language: Language, text: &str) -> Result<Tree, ParseError> {
    if text.len() as u64 > TEXT_BYTES {
        return Err(ParseError::TooLarge);
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let grammar = language.grammar();
    let mut parser = Parser::new();
    parser.set_language(&grammar.parser_tables).expect("the grammars suit this tree-sitter");
    let deadline = Instant::now() + PARSE_TIME;
    let mut watch = |_: &ParseState| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let parsed = parser.parse_with_options(
        &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
        None,
        Some(ParseOptions::new().progress_callback(&mut watch)),
    );
    let slots = flatten(&parsed.ok_or(ParseError::TooSlow)?, grammar, &text);
    let mut tree = Tree { language, text, slots, functions: Vec::new() };
    tree.functions = functions::find(&tree);
    Ok(tree)
}

fn flatten(parsed: &tree_sitter::Tree, grammar: &'static Grammar, text: &str) -> Vec<Slot> {
    let mut slots: Vec<Slot> = Vec::with_capacity(parsed.root_node().descendant_count());
    let mut ancestors: Vec<u32> = Vec::new();
    let mut cursor = parsed.walk();
    loop {
        let node = cursor.node();
        let (kind, bytes) = (grammar.kind(node.kind_id()), node.byte_range());
        let is_comment = node.is_extra() && !node.is_error();
        // Tokens that the grammar invented are empty, and a directive's end is a line break.
        let is_blank = text.as_bytes()[bytes.clone()].iter().all(u8::is_ascii_whitespace);
        if slots.is_empty() || !(is_comment || is_blank) {
            let index = slots.len() as u32;
            let field = cursor.field_id().map_or(0, u16::from);
            let has_children = kind.role != Role::String
                && ancestors.len() < TREE_DEPTH
                && cursor.goto_first_child();
            slots.push(Slot {
                kind,
                field,
                has_error: node.has_error(),
                is_token: !has_children && !is_blank,
                parent: ancestors.last().copied().unwrap_or(0),
                end: index + 1,
                bytes: bytes.start as u32..bytes.end as u32,
                line: node.start_position().row as u32 + 1,
            });
            if has_children {
                ancestors.push(index);
                continue;
            }
        }
        while !cursor.goto_next_sibling() {
            let Some(finished) = ancestors.pop() else { return slots };
            slots[finished as usize].end = slots.len() as u32;
            cursor.goto_parent();
        }
    }
}
