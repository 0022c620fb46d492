//! Source, machine code, Python bytecode and prose as sentences of tokens. No token holds white
//! space, so a sentence is a line that any tool can split.

mod bytecode;
mod source;

use std::path::{Path, PathBuf};

use etymon_core::limits::words::TEXT_BYTES;
use etymon_core::{About, Error, Result};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use unicode_segmentation::UnicodeSegmentation;
use walkdir::WalkDir;

pub use source::of_source;

use crate::sources::{Skipped, Sources, is_record_file, language_of};
use crate::{Place, binary};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Source,
    Binary,
    Bytecode,
    Text,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// What named files are, and what to take from folders. Without it, a file's name or content
    /// tells, and folders give their source.
    pub kind: Option<Kind>,
    /// Split the identifiers of source into their words.
    pub subtokens: bool,
    /// A sentence for each source file, and not for each of its functions.
    pub whole_files: bool,
}

/// A function, a record, or a line of prose.
#[derive(Debug, Serialize)]
pub struct Sentence {
    /// Where it is from. A record keeps its own fields.
    #[serde(flatten)]
    pub origin: Map<String, Value>,
    /// With a space between each two.
    #[serde(serialize_with = "as_list")]
    pub tokens: String,
}

fn as_list<S: Serializer>(tokens: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(tokens.split(' '))
}

impl Sentence {
    /// Nothing, if there are no tokens. `origin` is an object, whose nulls are left out.
    fn new(origin: Value, tokens: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        let mut line = String::new();
        for token in tokens {
            token.as_ref().split_whitespace().for_each(|word| line.extend([word, " "]));
        }
        line.pop()?;
        let Value::Object(mut origin) = origin else { return None };
        origin.retain(|key, value| !value.is_null() && key != "tokens");
        Some(Self { origin, tokens: line })
    }
}

/// Hands `take` the sentences of each file or record in turn, until it fails.
pub fn read<E>(
    paths: &[PathBuf],
    options: Options,
    mut take: impl FnMut(Result<Vec<Sentence>>) -> Result<(), E>,
    mut note_skipped: impl FnMut(Skipped),
) -> Result<(), E> {
    let kind = |path: &PathBuf| match options.kind {
        None if path.is_file() => kind_of(path),
        kind => kind.or(Some(Kind::Source)),
    };
    for paths in paths.chunk_by(|one, next| kind(one) == kind(next)) {
        let kind = kind(&paths[0]);
        let sentences: fn(&Path) -> Result<Vec<Sentence>> = match kind {
            Some(Kind::Source) => {
                let mut sources = Sources::new(paths, None);
                sources
                    .in_parallel(|it| source::sentences(&it, options))
                    .try_for_each(&mut take)?;
                note_skipped(sources.skipped);
                continue;
            }
            Some(Kind::Binary) => machine_code,
            Some(Kind::Bytecode) => bytecode::sentences,
            Some(Kind::Text) => prose,
            None => |path| {
                let cause =
                    "is not known as source, records, machine code, bytecode or text; try --kind";
                Err(Error::new(path, cause))
            },
        };
        for path in paths {
            for entry in WalkDir::new(path).sort_by_file_name() {
                match entry {
                    Err(error) => take(Err(Error::new(path, error)))?,
                    Ok(entry) if entry.depth() == 0 && !path.is_dir() => take(sentences(path))?,
                    Ok(entry) if entry.file_type().is_file() && kind_of(entry.path()) == kind => {
                        take(sentences(entry.path()))?;
                    }
                    Ok(_) => {}
                }
            }
        }
    }
    Ok(())
}

fn kind_of(path: &Path) -> Option<Kind> {
    match path.extension().and_then(|extension| extension.to_str()) {
        _ if is_record_file(path) || language_of(path).is_some() => Some(Kind::Source),
        Some("pyc") => Some(Kind::Bytecode),
        Some("txt" | "md" | "rst") => Some(Kind::Text),
        _ => etymon_binary::recognises(&binary::open(path).ok()?).then_some(Kind::Binary),
    }
}

fn machine_code(path: &Path) -> Result<Vec<Sentence>> {
    let analysis = binary::analyse(path, &Default::default())?;
    let texts = etymon_binary::tokens(&binary::open(path)?).about(path)?;
    let functions = analysis.program.functions.iter().zip(texts).enumerate();
    let sentences = functions.filter_map(|(place, (function, text))| {
        let mut origin = json!(Place::of(&analysis, place));
        origin["path"] = json!(path.to_string_lossy());
        origin["name"] = json!(function.names.first());
        Sentence::new(origin, [text])
    });
    Ok(sentences.collect())
}

fn prose(path: &Path) -> Result<Vec<Sentence>> {
    let text = read_text(path)?.to_lowercase();
    let sentences = text.lines().zip(1u64..).filter_map(|(line, number)| {
        Sentence::new(json!({"path": path.to_string_lossy(), "line": number}), line.unicode_words())
    });
    Ok(sentences.collect())
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    crate::sources::read_text(path, TEXT_BYTES)?
        .ok_or_else(|| Error::new(path, "is binary, and not text"))
}
