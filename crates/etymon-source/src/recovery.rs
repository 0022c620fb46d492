//! Finds the functions that a syntax error hid from the grammar, by brackets and indentation.

use crate::functions::Extent;
use crate::{Node, Role, Tree};

/// How many tokens of a head may stand before its name, or between its parameters and its body.
const HEAD_TOKENS: usize = 12;
/// How far back the start of a line is looked for.
const LINE_BYTES: usize = 256;

/// Around an error, the grammar takes these for names.
pub fn is_statement_keyword(word: &str) -> bool {
    matches!(word, "if" | "for" | "while" | "switch" | "catch" | "synchronized" | "try" | "return")
}

/// Adds the missed functions to `parsed`, and cuts short those that ran on into them.
pub fn mend(tree: &Tree, parsed: Vec<Extent>) -> Vec<Extent> {
    let mut candidates: Vec<_> = parsed.into_iter().map(|extent| (extent, true)).collect();
    let names: Vec<_> = candidates.iter().map(|(extent, _)| extent.name).collect();
    let missed = by_brackets(tree).into_iter().filter(|it| names.binary_search(&it.name).is_err());
    candidates.extend(missed.map(|extent| (extent, false)));
    candidates.sort_by_key(|(extent, is_parsed)| (extent.nodes.start, !is_parsed));

    let mut functions: Vec<Extent> = Vec::new();
    let mut outermost: Option<(usize, bool)> = None;
    for (candidate, is_parsed) in candidates {
        if let Some((place, is_sound)) = outermost
            && candidate.nodes.start < functions[place].nodes.end
        {
            let outer = &mut functions[place];
            let stands_beside = candidate.nodes.start > outer.name
                && tree.node(candidate.name).line() > tree.node(outer.name).line()
                && indentation(tree, candidate.name) <= indentation(tree, outer.name);
            if is_sound || !stands_beside {
                functions.extend(is_parsed.then_some(candidate));
                continue;
            }
            outer.nodes.end = candidate.nodes.start;
        }
        let is_sound = is_parsed && !tree.node(candidate.nodes.start).has_error();
        outermost = Some((functions.len(), is_sound));
        functions.push(candidate);
    }
    functions
}

/// Everything of the shape `words name(...) words {...}`.
fn by_brackets(tree: &Tree) -> Vec<Extent> {
    let tokens: Vec<_> = tree.whole().tokens().collect();
    let closers = closers(&tokens);
    let text = |place: usize| tokens.get(place).map_or("", |token| token.text());
    let is_word = |place: usize| {
        text(place).starts_with(|c: char| c.is_alphabetic() || c == '_')
            && !matches!(text(place), "new" | "else" | "class" | "struct" | "enum" | "namespace")
    };
    let function_named_at = |name: usize| {
        if text(name + 1) != "("
            || tokens[name].role() != Role::Identifier
            || is_statement_keyword(text(name))
            || name > 0 && matches!(text(name - 1), "new" | "," | ":" | "." | "@")
        {
            return None;
        }
        let after_parameters = closers[name + 1]? + 1;
        let brace = (after_parameters..after_parameters + HEAD_TOKENS)
            .find(|&place| !is_word(place) && text(place) != ",")
            .filter(|&place| text(place) == "{")?;
        let specifiers = (name.saturating_sub(HEAD_TOKENS)..name).rev().take_while(|&place| {
            (is_word(place) || matches!(text(place), "*" | "&" | "::"))
                && tokens[place].line() + 1 >= tokens[name].line()
        });
        let first = tokens[specifiers.last().unwrap_or(name)];
        let last = tokens[closers[brace].unwrap_or(tokens.len() - 1)];
        Some(Extent { name: tokens[name].index(), nodes: first.index()..last.index() + 1 })
    };
    (0..tokens.len()).filter_map(function_named_at).collect()
}

/// For each opening parenthesis or brace, the place of the one that closes it.
fn closers(tokens: &[Node]) -> Vec<Option<usize>> {
    let mut closers = vec![None; tokens.len()];
    let (mut parentheses, mut braces) = (Vec::new(), Vec::new());
    for (place, token) in tokens.iter().enumerate() {
        let mut close = |opener: Option<usize>| opener.map(|it| closers[it] = Some(place));
        match token.text() {
            "(" => parentheses.push(place),
            "{" => braces.push(place),
            ")" => _ = close(parentheses.pop()),
            "}" => _ = close(braces.pop()),
            _ => {}
        }
    }
    closers
}

/// The white space at the start of the line on which a node stands.
fn indentation(tree: &Tree, node: usize) -> usize {
    let start = tree.node(node).bytes().start;
    let before = &tree.text.as_bytes()[start.saturating_sub(LINE_BYTES)..start];
    let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    line.len() - line.trim_ascii_start().len()
}
