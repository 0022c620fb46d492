//! `etymon eval translate`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use etymon::corpus::source::Split;
use etymon::eval::{self, TranslateOptions, Translations};
use etymon::text::printable;

use crate::batch::{Tally, write_json_line};
use crate::options::Format;
use crate::progress::Bar;

#[derive(Args)]
#[command(
    after_help = "Example:\n  etymon eval translate corpus/bytecode --model a/translator.safetensors --model b/translator.safetensors --plot rates.svg"
)]
pub struct Arguments {
    /// A folder that `etymon corpus bytecode` made
    corpus: PathBuf,
    /// A translator's file; may be repeated [default: the shipped one]
    #[arg(long = "model", value_name = "FILE")]
    models: Vec<PathBuf>,
    /// Use the validation pairs, and leave the test pairs unseen
    #[arg(long)]
    validation: bool,
    /// The most pairs of each kind
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    pairs: u32,
    /// An interpreter for the check, tried before those on the machine
    #[arg(long = "python", value_name = "EXE")]
    pythons: Vec<PathBuf>,
    /// Draw each figure against the length of the input, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let results = eval::translate(
        &arguments.corpus,
        &TranslateOptions {
            models: &arguments.models,
            split: if arguments.validation { Split::Validation } else { Split::Test },
            pairs: arguments.pairs as usize,
            pythons: &arguments.pythons,
            plot: arguments.plot.as_deref(),
            progress: &Bar::new(),
        },
    )?;
    let out = &mut io::stdout().lock();
    match arguments.format {
        Format::Json => results.iter().try_for_each(|result| write_json_line(out, result))?,
        Format::Table => results.iter().try_for_each(|result| write_table(out, result))?,
    }
    Ok(Tally::success())
}

fn write_table(out: &mut impl Write, result: &Translations) -> io::Result<()> {
    let Translations { model, architecture, parameters, by_kind, by_length, .. } = result;
    writeln!(out, "{}: {architecture}, {parameters} parameters", printable(model))?;
    writeln!(out, "{:<26} PAIRS    EXACT   PARSES VERIFIES  CLEANED BASELINE TOKENS/S", "INPUTS")?;
    for it in by_kind.iter().chain(by_length) {
        let percent =
            |share: Option<f64>| share.map_or("-".into(), |it| format!("{:.1}%", 100.0 * it));
        let shares = [it.exact, it.parses, it.verifies, it.cleaned, it.baseline];
        let shares = shares.map(|share| format!("{:>9}", percent(share))).concat();
        writeln!(out, "{:<26} {:>5}{shares} {:>8.0}", it.inputs, it.pairs, it.tokens_per_second)?;
    }
    writeln!(out)
}
