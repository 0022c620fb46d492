//! `etymon embed`: a vector for each function.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etymon::embed::{DEFAULT_MODEL, Embedder};
use rayon::prelude::*;

use crate::batch::{Tally, write_json_line};
use crate::progress::warn;

#[derive(Args)]
#[command(after_help = "Example:\n  etymon embed ./server > vectors.jsonl")]
pub struct Arguments {
    /// Executables, shared libraries, object files or static archives
    #[arg(required = true, value_name = "BIN")]
    paths: Vec<PathBuf>,
    /// A shipped model, or a file from `etymon train functions`
    #[arg(long, value_name = "NAME_OR_FILE", default_value = DEFAULT_MODEL)]
    model: PathBuf,
    /// Leave out callers and neighbours, so that a function has one vector wherever it is linked
    #[arg(long)]
    no_context: bool,
    #[arg(long, value_enum, default_value = "jsonl")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A line for each function
    #[value(alias = "json")]
    Jsonl,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Format::Jsonl = arguments.format;
    let embedder = Embedder::new(&arguments.model, !arguments.no_context)?;
    let mut tally = Tally::default();
    for path in &arguments.paths {
        let Some(opened) = tally.record(embedder.open(path)) else { continue };
        warn(path, opened.warnings());
        for part in opened.embeddings() {
            // Printing the numbers costs as much as computing them.
            let texts = part.par_chunks(128).map(|embeddings| {
                let mut text = Vec::new();
                embeddings
                    .iter()
                    .try_for_each(|embedding| write_json_line(&mut text, embedding))
                    .map(|()| text)
            });
            for text in texts.collect::<io::Result<Vec<_>>>()? {
                io::stdout().write_all(&text)?;
            }
        }
    }
    Ok(tally)
}
