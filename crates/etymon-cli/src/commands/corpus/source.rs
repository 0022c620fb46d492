//! `etymon corpus source`: named functions from source packages.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use etymon::corpus::source::{self, Options, Summary};
use etymon::text::printable;

use super::Fetching;
use crate::batch::{Tally, write_json_line};
use crate::options::Format;
use crate::progress::Bar;

#[derive(Args)]
#[command(after_help = "Example:\n  etymon corpus source corpora/source.toml -o corpus")]
pub struct Arguments {
    /// The packages with their languages, licences and splits, as TOML
    manifest: PathBuf,
    /// The corpus's folder, which gets a record file for each split
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Decides which files of a large package are taken
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    fetching: Fetching,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let packages = source::build(&Options {
        manifest: &arguments.manifest,
        output: &arguments.output,
        cache: &arguments.fetching.cache(&arguments.output),
        seed: arguments.seed,
        time_limit: arguments.fetching.time_limit(),
        progress: &Bar::new(),
    })?;
    let mut tally = Tally::default();
    let summaries = Vec::from_iter(packages.into_iter().filter_map(|it| tally.record(it)));
    let out = &mut io::stdout().lock();
    match arguments.format {
        Format::Json => summaries.iter().try_for_each(|summary| write_json_line(out, summary))?,
        Format::Table => write_table(out, &summaries)?,
    }
    Ok(tally)
}

fn write_table(out: &mut impl Write, summaries: &[Summary]) -> io::Result<()> {
    writeln!(out, "{:<28} {:<8} {:<10} FUNCTIONS DUPLICATES", "PACKAGE", "LANGUAGE", "SPLIT")?;
    for Summary { package, language, split, functions, duplicates, .. } in summaries {
        let (package, split) = (printable(package), split.name());
        writeln!(out, "{package:<28} {language:<8} {split:<10} {functions:>9} {duplicates:>10}")?;
    }
    Ok(())
}
