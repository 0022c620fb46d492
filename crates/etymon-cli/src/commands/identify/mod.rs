//! `etymon identify`: name the functions of stripped binaries.

mod explanation;
mod handover;
mod spreadsheet;
pub mod table;

use std::io::{BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anstream::AutoStream;
use anyhow::bail;
use clap::{Args, ValueEnum};
use etymon::Address;
use etymon::identify::{DEFAULT_MIN_CONFIDENCE, Identifier, Options};
use etymon::table::Functions;

pub use handover::{Export, Handover};

use crate::batch::{Tally, write_json_line};
use crate::html;
use crate::options::{ModelsOption, TargetOptions, probability};
use crate::progress::{Bar, warn};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  etymon identify ./server\n  etymon identify ./server --explain 0x401200\n  \
    etymon identify ./server --format html > report.html\n  \
    etymon identify firmware.bin --arch arm --base 0x8000000\n  \
    etymon identify ./server --write-symbols server.named\n  \
    etymon identify ./server --export ghidra > etymon_names.py"
)]
pub struct Arguments {
    /// Executables, libraries, object files or static archives: ELF, PE, COFF or Mach-O
    #[arg(required = true, value_name = "BIN")]
    paths: Vec<PathBuf>,
    /// Also match against an index from `etymon index add`, a folder or a postgres:// address; may be repeated
    #[arg(long = "index", value_name = "DIR")]
    indexes: Vec<PathBuf>,
    /// Do not match against the built-in index
    #[arg(long)]
    no_builtin: bool,
    /// Also use a FLIRT .sig or .pat file, or a folder of them; may be repeated
    #[arg(long, value_name = "PATH")]
    signatures: Vec<PathBuf>,
    /// Leave a function unnamed if its name is less likely than this to be right
    #[arg(long, value_name = "P", default_value_t = DEFAULT_MIN_CONFIDENCE, value_parser = probability)]
    min_confidence: f32,
    /// Show the evidence for the name of the function at this address, and its rivals
    #[arg(long, value_name = "ADDR")]
    explain: Option<Address>,
    #[command(flatten)]
    target: TargetOptions,
    /// Take names from this PDB, ELF debug file or dSYM file of the same build
    #[arg(long, value_name = "FILE")]
    debug_file: Option<PathBuf>,
    #[command(flatten)]
    handover: Handover,
    /// On a terminal, list every name and not only those of the largest functions
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    models: ModelsOption,
}

/// Standard output. Only a report for people has colours that may need taking out.
pub fn output(is_report: bool) -> impl Write {
    let stdout = std::io::stdout();
    let colour =
        if is_report { AutoStream::choice(&stdout) } else { anstream::ColorChoice::AlwaysAnsi };
    BufWriter::with_capacity(1 << 16, AutoStream::new(stdout.lock(), colour))
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    /// One page for a browser, which needs no network
    Html,
    /// A line for each file
    #[value(alias = "jsonl")]
    Json,
    /// A row for each function
    Csv,
    /// A table with a row for each function
    Parquet,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments {
        paths,
        indexes,
        no_builtin,
        signatures,
        min_confidence,
        explain,
        target,
        debug_file,
        handover,
        all,
        format,
        models,
    } = arguments;
    if paths.len() > 1 && (explain.is_some() || debug_file.is_some() || handover.is_wanted()) {
        bail!("--explain, --debug-file, --export and --write-symbols take one file at a time");
    }
    if explain.is_some() && format == Format::Csv {
        bail!("--explain has no CSV form; use --format json");
    }
    if explain.is_some() && format == Format::Html {
        bail!("the page explains every function; leave out --explain");
    }
    let mut report = html::begin(format == Format::Html)?;
    if format == Format::Parquet && (explain.is_some() || handover.export.is_some()) {
        bail!("--explain and --export have no Parquet form");
    }
    let parquet = crate::parquet::output(format == Format::Parquet)?;
    let identifier = Identifier::new(
        &Options {
            indexes,
            builtin: !no_builtin,
            signatures,
            target: target.into(),
            debug_file,
            min_confidence,
            models: models.into(),
        },
        &Bar::new(),
    )?;

    let mut parquet = match parquet {
        Some(out) => Some(Functions::new(out, identifier.model()?)?),
        None => None,
    };
    let all = all || !std::io::stdout().is_terminal();
    let out = &mut output(format == Format::Table);
    let mut tally = Tally::default();
    let mut first = true;
    for (path, number) in paths.iter().zip(1..) {
        let bar = Bar::named(&format!("identifying file {number} of {}", paths.len()));
        let identified = match &mut report {
            Some(report) => report.identify(&identifier, path, &bar),
            None => identifier.identify(path, explain),
        };
        drop(bar);
        let identified = identified
            .and_then(|result| handover.perform(&result, path, &[]).map(|export| (result, export)));
        let Some((result, export)) = tally.record(identified) else { continue };
        warn(path, &result.warnings);
        match (format, &result.explanation) {
            _ if let Some(export) = export => out.write_all(export.as_bytes())?,
            (Format::Html, _) => {}
            (Format::Json, _) => write_json_line(out, &result)?,
            (Format::Csv, _) => spreadsheet::write(out, &result, first)?,
            (Format::Parquet, _) => parquet.iter_mut().try_for_each(|it| it.push(&result))?,
            (Format::Table, Some(found)) => explanation::write(out, &result, found)?,
            (Format::Table, None) => table::write(out, &result, all, first)?,
        }
        out.flush()?;
        first = false;
    }
    report.map_or(Ok(()), |report| html::write(out, report, &tally))?;
    parquet.map(Functions::finish).transpose()?;
    Ok(tally)
}
