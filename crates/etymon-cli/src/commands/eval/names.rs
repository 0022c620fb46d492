//! `etymon eval names`.

use clap::Args;

use super::binaries::write;
use crate::batch::Tally;
use crate::commands::name::{Inputs, warn_of_skipped};
use crate::options::Format;

#[derive(Args)]
#[command(after_help = "Example:\n  etymon eval names corpus/test.jsonl.zst")]
pub struct Names {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn run(Names { inputs, format }: Names) -> anyhow::Result<Tally> {
    let (mut sources, namer) = inputs.open()?;
    let mut tally = Tally::default();
    let report =
        tally.watch("measuring", |record| etymon::eval::names(&mut sources, &namer, record));
    warn_of_skipped(&sources);
    write(&report?, format)?;
    Ok(tally)
}
