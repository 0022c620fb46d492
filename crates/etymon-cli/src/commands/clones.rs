//! `etymon clones`: groups of functions or programs that do the same thing.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use etymon::clones::{self, Clones, DEFAULT_MIN_TOKENS, DEFAULT_THRESHOLD, Grouping, Options};
use etymon::plot::Projection;
use etymon::text::printable;

use crate::batch::{Tally, write_json_line};
use crate::html;
use crate::options::{ReportFormat as Format, probability};
use crate::progress::{Bar, say};
use crate::source_options::{ModelOptions, ReadingOptions};

#[derive(Args)]
#[command(after_help = "Examples:
  etymon clones src
  etymon clones src --format html > clones.html
  etymon clones submissions --per file --clusters 12 --plot map.svg")]
pub struct Arguments {
    /// Source files, folders or record files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: ReadingOptions,
    /// The least cosine between a group's first member and each other. 1 finds only renamed copies
    #[arg(long, value_name = "COSINE", default_value_t = DEFAULT_THRESHOLD, value_parser = probability)]
    threshold: f32,
    /// Leave out what is shorter
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MIN_TOKENS)]
    min_tokens: usize,
    /// Put everything into K groups, by k-means
    #[arg(long, value_name = "K", conflicts_with = "threshold")]
    clusters: Option<usize>,
    /// Decides where k-means starts
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Draw a map in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let report = html::begin(arguments.format == Format::Html)?;
    let options = Options {
        model: arguments.model.into(),
        grouping: arguments
            .clusters
            .map_or(Grouping::Threshold(arguments.threshold), Grouping::Clusters),
        min_tokens: arguments.min_tokens,
        seed: arguments.seed,
        plot: arguments.plot.map(|path| (path, Projection::Tsne)),
    };
    let mut tally = Tally::default();
    let inputs = arguments.reading.inputs(arguments.paths);
    let found = tally.watch("comparing", |record| clones::clones(&inputs, &options, record))?;
    if found.skipped.total() > 0 {
        say(format!("warning: {}", found.skipped));
    }
    ensure!(found.compared + found.too_short > 0, "found no function to compare");
    let out = &mut BufWriter::new(io::stdout().lock());
    match arguments.format {
        Format::Json => write_json_line(out, &found)?,
        Format::Table => write_table(out, &found)?,
        Format::Html => {
            let mut report = report.unwrap_or_default();
            report.clones(&inputs.paths, &found, &Bar::new());
            html::write(out, report, &tally)?
        }
    }
    out.flush()?;
    Ok(tally)
}

fn write_table(out: &mut impl Write, found: &Clones) -> io::Result<()> {
    for (group, number) in found.groups.iter().zip(1..) {
        writeln!(out, "Group {number}")?;
        for member in &group.members {
            let function = member.location.function.as_ref();
            let name = function.map_or(String::new(), |function| format!("  {}", function.name));
            let place = format!("{}{name}", member.location);
            writeln!(
                out,
                "  {:.2} {:>6} tokens  {}",
                member.similarity,
                member.tokens,
                printable(&place)
            )?;
        }
        writeln!(out)?;
    }
    let grouped: usize = found.groups.iter().map(|group| group.members.len()).sum();
    let Clones { compared, too_short, min_tokens, .. } = found;
    writeln!(
        out,
        "Groups: {}. In a group: {grouped} of {compared}. Under {min_tokens} tokens, and left out: {too_short}.",
        found.groups.len()
    )
}
