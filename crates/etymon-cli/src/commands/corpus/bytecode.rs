//! `etymon corpus bytecode`: pairs of Python bytecode and source.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use etymon::corpus::bytecode::{self, Options, Summary};

use super::Fetching;
use crate::batch::{Tally, write_json_line};
use crate::options::Format;
use crate::progress::Bar;

#[derive(Args)]
#[command(
    after_help = "Example:\n  etymon corpus bytecode corpora/bytecode.toml -o corpus/bytecode"
)]
pub struct Arguments {
    /// Real code: a manifest of pinned packages, or folders of source, each of which is a package
    #[arg(value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// The corpus's folder, which gets a file of pairs for each split
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// An interpreter, or a version such as 3.12; may be repeated [default: all on the machine]
    #[arg(long = "python", value_name = "EXE")]
    pythons: Vec<PathBuf>,
    /// Random arithmetic functions to train on
    #[arg(long, value_name = "N", default_value_t = 30_000, value_parser = clap::value_parser!(u64).range(..=10_000_000))]
    arithmetic: u64,
    /// Random programs of the whole language to train on
    #[arg(long, value_name = "N", default_value_t = 8000, value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    grammar: u64,
    /// The most files to take from one package
    #[arg(long, value_name = "N", default_value_t = 600)]
    files: usize,
    /// A shell command that rewrites the .pyc files named after it, in the place of etymon's own
    /// dead code
    #[arg(long, value_name = "COMMAND")]
    obfuscator: Option<String>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    fetching: Fetching,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let (summaries, errors) = bytecode::build(&Options {
        inputs: &arguments.inputs,
        output: &arguments.output,
        cache: &arguments.fetching.cache(&arguments.output),
        pythons: &arguments.pythons,
        arithmetic: arguments.arithmetic,
        grammar: arguments.grammar,
        files_per_package: arguments.files,
        obfuscator: arguments.obfuscator.as_deref(),
        seed: arguments.seed,
        time_limit: arguments.fetching.time_limit(),
        progress: &Bar::new(),
    })?;
    let mut tally = Tally::success();
    errors.into_iter().for_each(|error| _ = tally.record(Err::<(), _>(error)));
    let out = &mut io::stdout().lock();
    if arguments.format == Format::Json {
        summaries.iter().try_for_each(|summary| write_json_line(out, summary))?;
        return Ok(tally);
    }
    writeln!(out, "SPLIT       FROM        STATEMENTS  FUNCTIONS  OBFUSCATED")?;
    for Summary { split, origin, statements, functions, obfuscated, .. } in summaries {
        let (split, origin) = (split.name(), format!("{origin:?}").to_lowercase());
        writeln!(
            out,
            "{split:<11} {origin:<11} {statements:>10} {functions:>10} {obfuscated:>11}"
        )?;
    }
    Ok(tally)
}
