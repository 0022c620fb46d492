//! `etymon eval scan`, `etymon eval top` and `etymon eval review`.

use std::path::PathBuf;

use clap::Args;
use etymon::eval;

use super::binaries::write;
use crate::batch::Tally;
use crate::options::Format;
use crate::progress::waiting;

#[derive(Args)]
struct Common {
    /// scan, which ships, or a file from `etymon train classifier`
    #[arg(long, value_name = "NAME_OR_FILE")]
    model: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etymon eval scan test.jsonl --trained-on train.jsonl")]
pub struct Scan {
    /// A record file of labelled functions, or of fix pairs
    records: PathBuf,
    /// Also measure the functions whose names these records lack
    #[arg(long, value_name = "RECORDS")]
    trained_on: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  etymon corpus fixes zlib -o zlib-1.2.8.jsonl\n  etymon eval top zlib-1.2.8"
)]
pub struct Top {
    /// Folders of source, each with its later fixes in FOLDER.jsonl, and perhaps another tool's
    /// alerts in FOLDER.sarif
    #[arg(required = true, value_name = "FOLDER")]
    releases: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etymon eval review labelled.jsonl --plot review.svg")]
pub struct Review {
    /// Record files of labelled functions, or folders as for `eval top`
    #[arg(required = true, value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// Learn from the answers by this recipe, in place of the default
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Draw the figures in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn scan(Scan { records, trained_on, common }: Scan) -> anyhow::Result<Tally> {
    let measure = || eval::scan(&records, common.model.as_deref(), trained_on.as_deref());
    write(&waiting("measuring", measure)?, common.format)
}

pub fn top(Top { releases, common }: Top) -> anyhow::Result<Tally> {
    write(&waiting("measuring", || eval::top(&releases, common.model.as_deref()))?, common.format)
}

pub fn review(Review { inputs, recipe, plot, common }: Review) -> anyhow::Result<Tally> {
    let measure =
        || eval::review(&inputs, common.model.as_deref(), recipe.as_deref(), plot.as_deref());
    write(&waiting("measuring", measure)?, common.format)
}
