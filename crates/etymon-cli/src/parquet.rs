//! Where `--format parquet` goes.

use std::io::{self, IsTerminal};

use anyhow::ensure;
use etymon::table::Output;

/// Standard output, if the format is wanted. Ask before the work, since a terminal is refused.
pub fn output(is_wanted: bool) -> anyhow::Result<Option<Output<'static>>> {
    ensure!(
        !is_wanted || !io::stdout().is_terminal(),
        "Parquet is not text: send it to a file, as with `> table.parquet`"
    );
    Ok(is_wanted.then(|| Box::new(io::stdout()) as Output))
}
