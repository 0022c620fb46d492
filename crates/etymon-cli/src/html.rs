//! What the commands with `--format html` do alike.

use std::io::{self, IsTerminal, Write};

use anyhow::ensure;
use etymon::report::Report;

use crate::batch::Tally;

/// An empty report, if one is wanted. It is refused before the work, and not after.
pub fn begin(is_wanted: bool) -> anyhow::Result<Option<Report>> {
    ensure!(
        !(is_wanted && io::stdout().is_terminal()),
        "--format html prints a page for a browser; send it to a file with `> report.html`"
    );
    Ok(is_wanted.then(Report::default))
}

/// The page names the inputs that failed, since whoever is sent it sees no terminal.
pub fn write(out: &mut impl Write, mut report: Report, tally: &Tally) -> io::Result<()> {
    if report.is_empty() {
        return Ok(());
    }
    report.errors = tally.errors();
    report.write_html(out, None)?;
    out.flush()
}
