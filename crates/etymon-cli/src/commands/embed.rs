//! `etymon embed`: a vector for each function, file or record.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueEnum};
use etymon::Progress;
use etymon::embed::{Embedder, Embedding, Event, npy};
use etymon::table::Vectors;
use rayon::prelude::*;

use crate::batch::{Tally, write_json_line};
use crate::progress::{Bar, say, warn};
use crate::source_options::{ModelOptions, ReadingOptions};

/// Vectors that are printed together, on all threads. Printing costs as much as computing them.
const PRINTED_TOGETHER: usize = 1024;

#[derive(Args)]
#[command(after_help = "Examples:
  etymon embed ./server > vectors.jsonl
  etymon embed src --npy vectors.npy > rows.jsonl
  etymon embed ./server --format parquet > vectors.parquet
  etymon embed records.jsonl --model tfidf --ngrams 2")]
pub struct Arguments {
    /// Binaries, source files, folders of source, or record files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: ReadingOptions,
    /// In a binary, leave out callers and neighbours, so that a function has one vector wherever it
    /// is linked
    #[arg(long)]
    no_context: bool,
    /// Write the vectors to this NumPy file. Each printed line then tells what one row is
    #[arg(long, value_name = "FILE")]
    npy: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "jsonl")]
    format: Format,
    #[command(flatten)]
    model: ModelOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A line for each vector
    #[value(alias = "json")]
    Jsonl,
    /// A table with a row for each vector
    Parquet,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let is_parquet = arguments.format == Format::Parquet;
    ensure!(
        !is_parquet || arguments.npy.is_none(),
        "Parquet holds the vectors, so leave out --npy"
    );
    let mut table = crate::parquet::output(is_parquet)?.map(Vectors::new).transpose()?;
    let inputs = arguments.reading.inputs(arguments.paths);
    let mut matrix = arguments.npy.as_deref().map(npy::Writer::create).transpose()?;
    let embedder = Embedder::new(&inputs, &arguments.model.into(), !arguments.no_context)?;
    let bar = Bar::beside_output("embedding");
    let mut tally = Tally::default();
    // A reader that has seen enough must not cost the matrix.
    let print = |embeddings| match print(embeddings) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe && arguments.npy.is_some() => {
            Ok(())
        }
        printed => printed,
    };
    let (mut waiting, mut count) = (Vec::new(), 0);
    embedder.run(&inputs, |event| -> anyhow::Result<()> {
        match event {
            Event::Warnings(path, warnings) => warn(path, &warnings),
            Event::Skipped(skipped) if skipped.total() > 0 => say(format!("warning: {skipped}")),
            Event::Skipped(_) => {}
            Event::Embedded(result) => {
                for mut embedding in tally.record(result).into_iter().flatten() {
                    if let Some(matrix) = &mut matrix {
                        matrix.push(&embedding)?;
                        embedding.vector = Vec::new();
                    }
                    match &mut table {
                        Some(table) => table.push(&embedding)?,
                        None => waiting.push(embedding),
                    }
                    count += 1;
                    bar.advance(1);
                }
            }
        }
        if waiting.len() >= PRINTED_TOGETHER {
            print(std::mem::take(&mut waiting))?;
        }
        Ok(())
    })?;
    drop(bar);
    ensure!(
        count > 0 || tally.has_failures(),
        "found no function; `--per file` embeds whole files"
    );
    if let Some(matrix) = matrix.filter(|_| count > 0) {
        matrix.finish()?;
    }
    table.map(Vectors::finish).transpose()?;
    print(waiting)?;
    Ok(tally)
}

fn print(embeddings: Vec<Embedding>) -> io::Result<()> {
    let texts = embeddings.par_chunks(128).map(|embeddings| {
        let mut text = Vec::new();
        embeddings.iter().try_for_each(|it| write_json_line(&mut text, it)).map(|()| text)
    });
    texts.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|text| io::stdout().write_all(text))
}
