//! `etymon eval clones`.

use std::path::PathBuf;

use clap::Args;
use etymon::eval::{self, ClonesOptions};
use etymon::sources::Language;

use super::binaries::write;
use crate::batch::Tally;
use crate::options::Format;
use crate::source_options::ModelOptions;

#[derive(Args)]
#[command(after_help = "Example:\n  etymon eval clones test.jsonl --fit train.jsonl")]
pub struct Arguments {
    /// A record file, in which those with one `label` do the same thing
    records: PathBuf,
    /// Score these vectors: JSON Lines with `id` and `vector`, or .npy in the records' order
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    vectors: Option<PathBuf>,
    /// Count the baseline's terms in these records [default: the scored ones]
    #[arg(long, value_name = "RECORDS")]
    fit: Option<PathBuf>,
    /// c, cpp, java or python: for records that state none
    #[arg(long, value_name = "NAME")]
    language: Option<Language>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments { records, vectors, fit, language, format, model } = arguments;
    let options = ClonesOptions { model: model.into(), vectors, fit, language };
    let mut tally = Tally::default();
    let report = tally.watch("measuring", |record| eval::clones(&records, &options, record))?;
    write(&report, format)?;
    Ok(tally)
}
