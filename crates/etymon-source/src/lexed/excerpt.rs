//! Cuts a C file down to what decides the machine code of a few functions, to compile it sooner.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Kind, Lexed, Routine, Token, text_at};

/// A function of at most this many tokens may be inlined anywhere,
const INLINABLE_TOKENS: usize = 250;
/// and one of at most this many mostly is.
const SMALL_TOKENS: usize = 120;
/// How many of a small function's callers are kept.
const CALLERS: usize = 2;
/// How far up a chain of only callers is followed.
const CALLER_DEPTH: usize = 3;

pub struct Excerpt {
    /// The file, with the other functions only declared.
    pub text: String,
    /// The wanted functions, and those into which they may be inlined.
    pub holders: BTreeSet<String>,
}

/// Who uses each name.
#[derive(Default)]
struct Uses<'a> {
    callers: Vec<&'a Routine<'a>>,
    is_address_taken: bool,
}

impl Lexed<'_> {
    pub fn excerpt(&self, wanted: &[&str]) -> Excerpt {
        let functions = self.functions();
        let mut uses: FxHashMap<&str, Uses> =
            functions.iter().map(|function| (function.name, Uses::default())).collect();
        for (place, token) in self.tokens.iter().enumerate() {
            if let Some(uses) = uses.get_mut(token.text) {
                uses.is_address_taken |= text_at(&self.tokens, place + 1) != "(";
            }
        }
        for function in &functions {
            for callee in callees(function) {
                uses.entry(callee).or_default().callers.push(function);
            }
        }
        // An optimiser inlines these whatever their size.
        let has_one_use = |function: &Routine| {
            let Uses { callers, is_address_taken } = &uses[function.name];
            storage_class(function).is_some() && callers.len() == 1 && !is_address_taken
        };

        let mut holders = BTreeSet::from_iter(wanted.iter().copied());
        for depth in 0..CALLER_DEPTH {
            let held = Vec::from_iter(functions.iter().filter(|it| holders.contains(it.name)));
            for function in held {
                if has_one_use(function) || depth == 0 && function.tokens.len() <= SMALL_TOKENS {
                    holders
                        .extend(uses[function.name].callers.iter().take(CALLERS).map(|it| it.name));
                }
            }
        }
        let mut kept = holders.clone();
        let mut pending = Vec::from_iter(functions.iter().filter(|it| kept.contains(it.name)));
        let may_be_inlined = |it: &&Routine| has_one_use(it) || it.tokens.len() <= INLINABLE_TOKENS;
        // Of those with one name, the first counts.
        let inlinable = functions.iter().rev().filter(may_be_inlined).map(|it| (it.name, it));
        let inlinable = FxHashMap::from_iter(inlinable);
        while let Some(caller) = pending.pop() {
            let called = callees(caller).filter_map(|name| inlinable.get(name).copied());
            pending.extend(called.filter(|callee| kept.insert(callee.name)));
        }

        let (mut text, mut copied) = (String::new(), 0);
        let mut replace = |start: u32, end: u32, with: &str| {
            text.extend([&self.text[copied..start as usize], with]);
            copied = end as usize;
        };
        for function in &functions {
            let (brace, last) = (function.tokens[function.body], function.tokens.last());
            if kept.contains(function.name) {
                // Without its other callers, it would be inlined into the one that is left.
                if let Some(class) = storage_class(function).filter(|_| !has_one_use(function)) {
                    replace(class.start, class.start, "__attribute__((used)) ");
                }
            } else if let Some(last) = last.filter(|last| last.text == "}")
                && text_at(function.tokens, function.body - 1) == ")"
                && storage_class(function).is_none_or(|_| function.tokens.len() > SMALL_TOKENS)
            {
                let body = &self.text[brace.start as usize..last.start as usize];
                replace(brace.start, last.start + 1, &format!(";{}", directives(body)));
            }
        }
        text.push_str(&self.text[copied..]);
        Excerpt { text, holders: holders.into_iter().map(str::to_owned).collect() }
    }
}

fn callees<'a>(function: &Routine<'a>) -> impl Iterator<Item = &'a str> {
    let pairs = function.tokens[function.body..].windows(2);
    pairs.filter(|pair| pair[0].kind == Kind::Word && pair[1].text == "(").map(|pair| pair[0].text)
}

/// The word that keeps it within its file. zlib spells that `local`.
fn storage_class<'a>(function: &Routine<'a>) -> Option<&'a Token<'a>> {
    let head = &function.tokens[..function.parameters.start];
    head.iter().find(|token| matches!(token.text, "static" | "local"))
}

/// The lines of `body` that what follows may depend on, with the others left empty.
fn directives(body: &str) -> String {
    let (mut kept, mut goes_on) = (String::new(), false);
    for line in body.lines() {
        let directive = line.trim_start().strip_prefix('#').map(str::trim_start);
        let is_kept = goes_on || directive.is_some_and(|words| !words.starts_with("include"));
        goes_on = is_kept && line.ends_with('\\');
        if is_kept {
            let unclosed = line.rsplit_once("/*").filter(|(_, comment)| !comment.contains("*/"));
            kept.push_str(unclosed.map_or(line, |(code, _)| code));
        }
        kept.push('\n');
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_chain_of_small_callees_is_kept_whole() {
        let link = |place: usize| format!("int f{place}() {{ return f{}(); }}\n", place + 1);
        let chain = String::from_iter((0..50_000).map(link));
        let excerpt = Lexed::new(&format!("{chain}int unused() {{ return 0; }}")).excerpt(&["f0"]);
        assert_eq!(excerpt.text.strip_prefix(&chain).map(str::trim), Some("int unused() ;"));
    }
}
