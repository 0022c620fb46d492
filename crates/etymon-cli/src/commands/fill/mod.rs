//! `etymon fill`.

mod table;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{anyhow, bail};
use clap::{ArgGroup, Args, ValueEnum};
use etymon::fill::{
    self, Answer, Case, DEFAULT_MODEL, DEFAULT_SAMPLING, Filler, Hole, Options, Sampling, TIMESTEPS,
};
use etymon::text::printable;
use etymon::{About, Address, Progress};

use crate::batch::{Tally, write_json_line};
use crate::progress::{Bar, say, waiting};

const EXAMPLES: &str = "Examples:
  etymon fill app --at 0x4011a0 --bytes 5
  etymon fill app --at 0x4011a0 --bytes 5 --reference app.clean --write app.mended
  etymon fill --hex '55 ?? ?? ?? 89 7d fc 5d c3'
  etymon fill app --suspicious";

#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("question").required(true).args(["at", "hex", "batch", "suspicious"]))]
pub struct Arguments {
    /// An x86-64 executable or shared library
    #[arg(conflicts_with_all = ["hex", "batch"])]
    binary: Option<PathBuf>,
    /// The address of the hole's first byte, in hexadecimal
    #[arg(long, value_name = "ADDR", requires_all = ["binary", "bytes"])]
    at: Option<Address>,
    /// The length of the hole
    #[arg(long, value_name = "N", conflicts_with_all = ["hex", "batch", "suspicious"])]
    bytes: Option<usize>,
    /// A function in hexadecimal, with ?? for each missing byte
    #[arg(long, value_name = "BYTES")]
    hex: Option<String>,
    /// A file with such a function on each line
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    /// Rank the places that look least like a compiler's work
    #[arg(long, requires = "binary")]
    suspicious: bool,
    /// A binary that may have the same function undamaged; may be repeated
    #[arg(long = "reference", value_name = "FILE", conflicts_with_all = ["hex", "batch", "suspicious"])]
    references: Vec<PathBuf>,
    /// Save a copy of the binary with the hole filled
    #[arg(long, value_name = "OUT", conflicts_with_all = ["hex", "batch", "suspicious"])]
    write: Option<PathBuf>,
    /// Which candidate to write [default: 1]
    #[arg(long, value_name = "RANK", requires = "write", value_parser = clap::value_parser!(u8).range(1..=100))]
    candidate: Option<u8>,
    /// How many to show [default: 5 candidates, or 10 places]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    top: Option<u8>,
    /// `masked`, `diffusion`, or a file that `etymon train` wrote
    #[arg(long, value_name = "NAME_OR_FILE", default_value = DEFAULT_MODEL)]
    model: String,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    sampling: SamplingOptions,
    /// Show how one sample sharpens, step by step
    #[arg(long, conflicts_with = "suspicious")]
    trace: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    /// A line for each hole
    #[value(alias = "jsonl")]
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Diffusion")]
pub struct SamplingOptions {
    /// [default: ddim]
    #[arg(long, value_enum)]
    sampler: Option<Sampler>,
    /// Steps from noise to code [default: 6]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=TIMESTEPS as i64))]
    steps: Option<u16>,
    /// Samples whose fillings are pooled [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=128))]
    samples: Option<u8>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sampler {
    Ddim,
    Ddpm,
}

impl From<SamplingOptions> for Sampling {
    fn from(SamplingOptions { sampler, steps, samples, seed }: SamplingOptions) -> Self {
        Self {
            sampler: sampler.map_or(DEFAULT_SAMPLING.sampler, |sampler| match sampler {
                Sampler::Ddim => fill::Sampler::Ddim,
                Sampler::Ddpm => fill::Sampler::Ddpm,
            }),
            steps: steps.map_or(DEFAULT_SAMPLING.steps, usize::from),
            samples: samples.map_or(DEFAULT_SAMPLING.samples, usize::from),
            seed,
        }
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments { binary, top, format, sampling, .. } = arguments;
    let asks_for_diffusion =
        sampling.sampler.is_some() || sampling.steps.is_some() || sampling.samples.is_some();
    let rank = arguments.candidate.map_or(1, usize::from);
    let candidates = top.filter(|_| !arguments.suspicious).map_or(5, usize::from).max(rank);
    let filler = Filler::new(Options {
        model: arguments.model,
        candidates,
        sampling: sampling.into(),
        trace: arguments.trace,
    })?;
    if asks_for_diffusion && !filler.diffuses() {
        bail!("--sampler, --steps and --samples are for diffusion; add `--model diffusion`");
    }
    let out = &mut anstream::stdout().lock();
    let show =
        |out: &mut anstream::AutoStream<io::StdoutLock<'static>>, answer: &Answer| match format {
            Format::Table => table::write_answer(out, answer),
            Format::Json => write_json_line(out, answer),
        };
    if let Some(path) = &arguments.batch {
        let mut tally = Tally::default();
        let bar = Bar::beside_output("filling");
        filler.fill_batch(path, |result| -> anyhow::Result<()> {
            bar.advance(1);
            match (tally.record(result.as_ref()), format) {
                (Some(answer), Format::Table) => show(out, answer).and_then(|()| writeln!(out))?,
                (Some(answer), Format::Json) => show(out, answer)?,
                // Each case keeps its line.
                (None, Format::Json) => {
                    let error = result.err().map(|error| error.cause);
                    write_json_line(out, &serde_json::json!({"schema": "etymon.fill/1", "candidates": [], "error": error}))?;
                }
                (None, Format::Table) => {}
            }
            Ok(())
        })?;
        return Ok(tally);
    }
    match (binary, arguments.at.zip(arguments.bytes)) {
        (Some(path), Some((address, length))) => {
            let hole = Hole { path, address, length, references: arguments.references };
            let answer = waiting("filling", || filler.fill_file(&hole))?;
            if !hole.references.is_empty() && answer.candidates[0].reference.is_none() {
                say("warning: no reference has this code, so all candidates are the model's");
            }
            // A reader that has seen enough must not keep the copy from being written.
            let shown = show(out, &answer);
            if let Some(output) = &arguments.write {
                let candidate = answer
                    .candidates
                    .get(rank - 1)
                    .ok_or(anyhow!("there is no candidate {rank}"))?;
                fill::write_patched(&hole, candidate, output)?;
                say(format!(
                    "wrote {} with `{}`",
                    printable(&output.to_string_lossy()),
                    candidate.asm
                ));
            }
            shown?;
        }
        (Some(path), None) => {
            let suspicions = filler.suspicious(&path, top.map_or(10, usize::from), &Bar::new())?;
            match format {
                Format::Table => table::write_suspicions(out, &suspicions)?,
                Format::Json => write_json_line(out, &suspicions)?,
            }
        }
        (None, _) => {
            let case = Case::parse(&arguments.hex.unwrap_or_default());
            show(out, &case.and_then(|case| filler.fill(&case)).about("--hex")?)?;
        }
    }
    Ok(Tally::success())
}
