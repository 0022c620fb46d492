//! `etymon diff`: which functions changed between two builds.

mod listing;
mod table;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use etymon::diff::{self, Options};

use super::identify::{Export, Handover, output};
use crate::batch::{Tally, write_json_line};
use crate::html;
use crate::options::{ModelsOption, ReportFormat as Format, TargetOptions};
use crate::progress::{Bar, say};

#[derive(Args)]
#[command(after_help = "Examples:\n  etymon diff server-1.4 server-1.5\n  \
    etymon diff server-1.4 server-1.5 --show 1\n  \
    etymon diff server-1.4 server-1.5 --format html > changes.html\n  \
    etymon diff server-1.4 server-1.5 --names renamed.csv --write-symbols server-1.5.named")]
pub struct Arguments {
    /// The earlier build, stripped or not
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// List one pair side by side: its place in the ranking, its name, or an address such as 0x401200
    #[arg(long, value_name = "FUNCTION")]
    show: Option<String>,
    /// Your names for the functions of OLD, in any form that `etymon index add --names` takes
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    handover: Handover,
    /// List every change even on a terminal, and with --show every instruction
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    models: ModelsOption,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments { old, new, show, names, target, handover, all, format, models } = arguments;
    if handover.export == Some(Export::Cyclonedx) {
        bail!("`diff` finds no libraries; use `etymon identify --export cyclonedx`");
    }
    if show.is_some() && format == Format::Html {
        bail!("the page lists every change; leave out --show");
    }
    let mut report = html::begin(format == Format::Html)?;
    let options = Options { names, show, target: target.into(), models: models.into() };
    let result = match &mut report {
        Some(report) => report.diff([&old, &new], &options, &Bar::named("comparing"))?,
        None => diff::diff(&old, &new, &options, &Bar::named("comparing"))?,
    };
    let export = handover.perform(&result.named, &new, &[&old])?;
    result.warnings.iter().take(10).for_each(|warning| say(format!("warning: {warning}")));
    let out = &mut output(format == Format::Table);
    match (format, &result.listing) {
        _ if let Some(export) = export => out.write_all(export.as_bytes())?,
        (Format::Html, _) => html::write(out, report.unwrap_or_default(), &Tally::success())?,
        (Format::Json, _) => write_json_line(out, &result)?,
        (Format::Table, Some(listing)) => listing::write(out, &result, listing, all)?,
        (Format::Table, None) => {
            table::write(out, &result, all || !std::io::stdout().is_terminal())?
        }
    }
    out.flush()?;
    Ok(Tally::success())
}
