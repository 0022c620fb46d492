//! `etymon name`: what each function should be called.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etymon::Progress;
use etymon::name::{AttendedPath, DEFAULT_MODEL, Document, Named, Namer, Options, Origin};
use etymon::sources::{Language, Sources};
use etymon::text::printable;
use serde::Serialize;

use crate::batch::{Tally, write_json_line};
use crate::progress::{Bar, say};

#[derive(Args)]
#[command(after_help = "Example:\n  etymon name src/Parser.java --top 3")]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Names to suggest for each function
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=50))]
    top: u8,
    /// Show this many of the syntax-tree paths that got the most attention
    #[arg(long = "paths", value_name = "N", default_value_t = 3)]
    attended: usize,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

/// The code to name, and the model to do it.
#[derive(Args)]
pub struct Inputs {
    /// C, C++, Java or Python files, folders of them, or record files (.jsonl, .jsonl.zst)
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The language of files given by name, and of records that state none
    #[arg(long, value_name = "c|cpp|java|python")]
    language: Option<Language>,
    /// The shipped model, or a file from `etymon train code2vec`
    #[arg(long, value_name = "NAME_OR_FILE", default_value = DEFAULT_MODEL)]
    model: PathBuf,
}

impl Inputs {
    pub fn open(&self) -> etymon::Result<(Sources, Namer)> {
        Ok((Sources::new(&self.paths, self.language), Namer::new(&self.model)?))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    /// A line for each file or record
    Json,
    /// A line for each function
    Jsonl,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    origin: &'a Origin,
    #[serde(flatten)]
    function: &'a Named,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let (mut sources, namer) = arguments.inputs.open()?;
    let options = Options { suggestions: arguments.top.into(), paths: arguments.attended };
    let (mut tally, mut functions) = (Tally::default(), 0);
    let out = &mut BufWriter::new(io::stdout());
    let bar = Bar::beside_output("naming");
    for document in
        sources.in_parallel(|source| namer.name(&source, options).inspect(|_| bar.advance(1)))
    {
        let Some(document) = tally.record(document) else { continue };
        functions += document.functions.len();
        write(out, &document, arguments.format)?;
    }
    drop(bar);
    out.flush()?;
    warn_of_skipped(&sources);
    if functions == 0 {
        say("warning: no functions were found");
    }
    Ok(tally)
}

pub fn warn_of_skipped(sources: &Sources) {
    if sources.skipped.total() > 0 {
        say(format!("warning: {}", sources.skipped));
    }
}

fn write(out: &mut impl Write, document: &Document, format: Format) -> io::Result<()> {
    let (origin, mut functions) = (&document.origin, document.functions.iter());
    match format {
        Format::Table => functions.try_for_each(|function| write_block(out, origin, function)),
        Format::Json => write_json_line(out, document),
        Format::Jsonl => {
            functions.try_for_each(|function| write_json_line(out, &Line { origin, function }))
        }
    }
}

fn write_block(out: &mut impl Write, origin: &Origin, function: &Named) -> io::Result<()> {
    let place = printable(origin.id.as_ref().unwrap_or(&origin.path));
    writeln!(out, "{place}:{}: {}", function.line, printable(&function.name))?;
    for suggestion in &function.suggestions {
        writeln!(
            out,
            "  {:5.1}%  {}",
            100.0 * suggestion.probability,
            printable(&suggestion.name)
        )?;
    }
    if !function.paths.is_empty() {
        writeln!(out, "  attention:")?;
    }
    for AttendedPath { attention, from, through, to } in &function.paths {
        let [from, to] = [from, to].map(|end| printable(&end.token));
        writeln!(out, "  {:5.1}%  {from} ({through}) {to}", 100.0 * attention)?;
    }
    Ok(())
}
