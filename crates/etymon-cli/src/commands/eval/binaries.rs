//! `etymon eval functions`, `identify` and `diff`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use etymon::eval::{self, Figure, Report};
use etymon::identify::DEFAULT_MIN_CONFIDENCE;
use etymon::text::printable;

use crate::batch::{Tally, write_json_line};
use crate::options::{Format, ModelsOption, probability};
use crate::progress::{self, Bar};

#[derive(Args)]
#[command(after_help = "Example:\n  etymon eval functions corpus/training")]
pub struct Functions {
    /// Packages that `etymon corpus binaries` built several ways
    corpus: PathBuf,
    /// Decides the pool
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    models: ModelsOption,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  etymon eval identify --builds corpus/training --wild corpus/wild"
)]
pub struct Identify {
    /// Packages built several ways, to be named from their own gcc -O2 builds
    #[arg(long, value_name = "CORPUS", required_unless_present = "wild")]
    builds: Option<PathBuf>,
    /// Other people's programs, to be named from the built-in index
    #[arg(long, value_name = "CORPUS")]
    wild: Option<PathBuf>,
    #[arg(long, value_name = "P", default_value_t = DEFAULT_MIN_CONFIDENCE, value_parser = probability)]
    min_confidence: f32,
    #[command(flatten)]
    models: ModelsOption,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  etymon eval diff --builds corpus/training\n  \
    etymon eval diff old/libcrypto.so new/libcrypto.so")]
pub struct Diff {
    /// Two builds with symbols, which are hidden from `diff` and then mark its pairs
    #[arg(value_names = ["OLD", "NEW"], num_args = 2, required_unless_present = "builds")]
    files: Vec<PathBuf>,
    /// Packages built several ways, to be compared with their own gcc -O2 builds
    #[arg(long, value_name = "CORPUS", conflicts_with = "files")]
    builds: Option<PathBuf>,
    #[command(flatten)]
    models: ModelsOption,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn diff(Diff { files, builds, models, format }: Diff) -> anyhow::Result<Tally> {
    write(&eval::diff(builds.as_deref(), files.as_chunks().0, &models.into(), &Bar::new())?, format)
}

pub fn functions(Functions { corpus, seed, models, format }: Functions) -> anyhow::Result<Tally> {
    let report = eval::functions(&corpus, &models.into(), seed, &Bar::new())?;
    write(&report, format)
}

pub fn identify(
    Identify { builds, wild, min_confidence, models, format }: Identify,
) -> anyhow::Result<Tally> {
    let report = eval::identify(
        builds.as_deref(),
        wild.as_deref(),
        &models.into(),
        min_confidence,
        &Bar::new(),
    )?;
    write(&report, format)
}

pub(super) fn write(report: &Report, format: Format) -> anyhow::Result<Tally> {
    progress::clear();
    let out = &mut io::stdout().lock();
    if format == Format::Json {
        write_json_line(out, report)?;
        return Ok(Tally::success());
    }
    writeln!(out, "{:<40} {:>7} {:>9} {:>8}", "FIGURE", "ETYMON", "BASELINE", "OF")?;
    for Figure { name, value, baseline, count } in &report.figures {
        let [value, baseline] =
            [value, baseline].map(|share| share.map_or("-".into(), |share| format!("{share:.4}")));
        writeln!(out, "{:<40} {value:>7} {baseline:>9} {count:>8}", printable(name))?;
    }
    writeln!(out, "The baseline is {}.", report.baseline)?;
    Ok(Tally::success())
}
