//! `etymon eval decompile`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::bail;
use etymon::Progress;
use etymon::eval::decompile::{Evaluation, Options, evaluate};
use etymon::text::printable;

use crate::batch::{Tally, write_json_line};
use crate::progress::{Bar, say};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  etymon eval decompile site-packages --python 3.12 --sample 500"
)]
pub struct Arguments {
    /// Files and folders of .py, which each interpreter compiles first, or of .pyc
    #[arg(required_unless_present = "random", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// An interpreter, or a version such as 3.12 [default: every version on this machine]
    #[arg(long = "python", value_name = "EXE")]
    pythons: Vec<PathBuf>,
    /// Take only this many of the files, at random
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Add this many random programs for each interpreter, with seeds counting up from --seed
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=10_000_000))]
    random: u64,
    /// About how many statements each random program has
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    statements: u32,
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many causes to list
    #[arg(long, value_name = "N", default_value_t = 15)]
    causes: usize,
    /// List only the causes that contain this text
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
    /// How many examples to give of each cause, smallest first
    #[arg(long, value_name = "N", default_value_t = 2)]
    examples: usize,
    /// Show each example's two sources, and its two bytecodes around the first difference
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    method: crate::commands::method::MethodOptions,
    /// Add dead assignments, opaque predicates and junk jumps to the sources' functions first
    #[arg(long)]
    obfuscate: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let options = Options {
        pythons: arguments.pythons,
        sample: arguments.sample,
        random: arguments.random,
        statements: arguments.statements as usize,
        seed: arguments.seed,
        examples: arguments.examples,
        cause: arguments.cause,
        explain: arguments.explain,
        method: arguments.method.into(),
        obfuscate: arguments.obfuscate,
    };
    let bar = Bar::new();
    let evaluation = evaluate(&arguments.paths, &options, |done, total| {
        if done == 1 {
            bar.stage("checking", total as u64);
        }
        bar.advance(1);
    })?;
    drop(bar);
    for skipped in &evaluation.skipped_examples {
        say(format!("skipped {skipped}"));
    }
    if evaluation.rates.is_empty() {
        bail!("none of the {} files could be evaluated", evaluation.skipped);
    }
    let mut out = io::stdout().lock();
    match arguments.format {
        Format::Json => write_json_line(&mut out, &evaluation)?,
        Format::Text => {
            write_rates(&mut out, &evaluation)?;
            write_causes(&mut out, &evaluation, arguments.causes)?;
        }
    }
    Ok(Tally::success())
}

fn write_rates(out: &mut impl Write, evaluation: &Evaluation) -> io::Result<()> {
    let share = |part: usize, whole: usize| {
        format!("{part}/{whole} {:6.2}%", 100.0 * part as f64 / whole as f64)
    };
    writeln!(out, "{:8}{:>22}{:>22}{:>26}", "python", "files", "at first try", "code objects")?;
    for rates in &evaluation.rates {
        let files = share(rates.files_verified, rates.files);
        let first_try = share(rates.files_verified_first_try, rates.files);
        let objects = share(rates.objects_verified, rates.objects);
        writeln!(out, "{:8}{files:>22}{first_try:>22}{objects:>26}", rates.python)?;
    }
    if evaluation.skipped > 0 {
        writeln!(out, "{} skipped", evaluation.skipped)?;
    }
    Ok(())
}

fn write_causes(out: &mut impl Write, evaluation: &Evaluation, most: usize) -> io::Result<()> {
    for cause in evaluation.causes.iter().take(most) {
        writeln!(
            out,
            "\n{} files, {} objects: {}",
            cause.files,
            cause.objects,
            printable(&cause.cause)
        )?;
        for example in &cause.examples {
            let line = format!(
                "{} {} {} ({} bytes): {}",
                example.python, example.file, example.qualname, example.size, example.detail
            );
            writeln!(out, "  {}", printable(&line))?;
            for line in example.explanation.iter().flat_map(|text| text.lines()) {
                writeln!(out, "    {}", printable(&line.replace('\t', "    ")))?;
            }
        }
    }
    if evaluation.causes.len() > most {
        writeln!(out, "\nand {} rarer causes", evaluation.causes.len() - most)?;
    }
    Ok(())
}
