//! `etymon corpus tokens`: a sentence of tokens a line.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etymon::Progress;
use etymon::sources::Skipped;
use etymon::text::printable;
use etymon::tokens::{self, Options, Sentence};

use crate::batch::{Tally, write_json_line};
use crate::progress::{Bar, say};

#[derive(Args)]
#[command(after_help = "Example:\n  etymon corpus tokens src/ ./server > corpus.txt")]
pub struct Arguments {
    /// Source, record files, binaries, .pyc files, text, or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What the files are, and what to take from folders [default: by file; source from folders]
    #[arg(long, value_enum)]
    kind: Option<Kind>,
    /// Split the identifiers of source into their words
    #[arg(long)]
    subtokens: bool,
    /// What a sentence of a source file is. A record is always one sentence
    #[arg(long, value_enum, default_value = "function")]
    per: Unit,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Source,
    Binary,
    Bytecode,
    Text,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Unit {
    Function,
    File,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Tokens with spaces between them
    Text,
    /// A list of tokens, and where they are from
    #[value(alias = "json")]
    Jsonl,
}

pub fn run(Arguments { paths, kind, subtokens, per, format }: Arguments) -> anyhow::Result<Tally> {
    let kind = kind.map(|kind| match kind {
        Kind::Source => tokens::Kind::Source,
        Kind::Binary => tokens::Kind::Binary,
        Kind::Bytecode => tokens::Kind::Bytecode,
        Kind::Text => tokens::Kind::Text,
    });
    let options = Options { kind, subtokens, whole_files: per == Unit::File };
    let mut out = BufWriter::new(io::stdout().lock());
    let (mut tally, mut inputs) = (Tally::default(), 0);
    let bar = Bar::beside_output("reading");
    let write = |sentences: etymon::Result<Vec<Sentence>>| {
        inputs += 1;
        bar.advance(1);
        tally.record(sentences).into_iter().flatten().try_for_each(|sentence| match format {
            Format::Text => writeln!(out, "{}", printable(&sentence.tokens)),
            Format::Jsonl => write_json_line(&mut out, &sentence),
        })
    };
    let warn = |skipped: Skipped| {
        if skipped.total() > 0 {
            say(format!("warning: {skipped}"));
        }
    };
    tokens::read(&paths, options, write, warn)?;
    drop(bar);
    out.flush()?;
    anyhow::ensure!(inputs > 0, "found nothing to read; --kind says what to take from a folder");
    Ok(tally)
}
