//! Source code as tokens.

use std::borrow::Cow;

use etymon_core::Result;
use serde_json::{Value, json};

use super::{Options, Sentence};
use crate::sources::{Role, Source, Span, subtokens};

/// A literal of up to this many bytes, such as `'\n'`, is a word of its own.
const SHORT_STRING: usize = 4;

/// The tokens as `etymon corpus tokens` writes them, which models trained on those expect.
pub fn of_source(span: Span<'_>) -> impl Iterator<Item = &str> {
    with_roles(span).map(|(word, _)| word)
}

fn with_roles(span: Span<'_>) -> impl Iterator<Item = (&str, Role)> {
    span.tokens().flat_map(|token| {
        let (text, role) = (token.text(), token.role());
        let hidden = role == Role::String
            && (text.len() > SHORT_STRING || text.contains(char::is_whitespace));
        (if hidden { "<string>" } else { text }).split_whitespace().map(move |word| (word, role))
    })
}

fn split_identifiers(span: Span<'_>) -> Vec<Cow<'_, str>> {
    let mut words = Vec::new();
    for (word, role) in with_roles(span) {
        match role {
            Role::Identifier => words.extend(subtokens(word)),
            _ => words.push(word.into()),
        }
    }
    words
}

pub fn sentences(source: &Source, options: Options) -> Result<Vec<Sentence>> {
    let (tree, path) = (source.parse()?, source.path.to_string_lossy());
    let sentence = |origin, span| match options.subtokens {
        true => Sentence::new(origin, split_identifiers(span)),
        false => Sentence::new(origin, of_source(span)),
    };
    Ok(if let Some(record) = &source.record {
        let mut origin = Value::Object(record.fields.clone());
        origin["id"] = json!(record.id);
        Vec::from_iter(sentence(origin, tree.whole()))
    } else if options.whole_files {
        Vec::from_iter(sentence(json!({"path": path}), tree.whole()))
    } else {
        let functions = tree.functions().filter_map(|function| {
            let origin = json!({"path": path, "line": function.line, "name": function.name});
            sentence(origin, function.span)
        });
        functions.collect()
    })
}
