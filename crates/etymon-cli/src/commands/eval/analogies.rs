//! `etymon eval analogies`.

use std::path::PathBuf;

use clap::Args;
use etymon::eval;
use etymon::words::Model;

use crate::batch::Tally;
use crate::options::Format;
use crate::progress::waiting;

#[derive(Args)]
#[command(after_help = "Example:\n  etymon eval analogies questions.txt --vectors vectors.bin")]
pub struct Arguments {
    /// Lines of four words, or of pairs, under `: SECTION` lines [default: on assembly and C]
    questions: Option<PathBuf>,
    /// Word vectors from any tool, in either word2vec format [default: the shipped model]
    #[arg(long, alias = "model", value_name = "FILE")]
    vectors: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn run(Arguments { questions, vectors, format }: Arguments) -> anyhow::Result<Tally> {
    let report = waiting("asking", || {
        eval::analogies(&Model::open(vectors.as_deref())?, questions.as_deref())
    })?;
    super::binaries::write(&report, format)
}
