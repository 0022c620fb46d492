//! `etymon corpus fixes` and `etymon corpus patches`: functions before and after security fixes.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use etymon::corpus::fixes::{Summary, history, packages};
use etymon::text::printable;

use super::Fetching;
use crate::batch::{Tally, write_json_line};
use crate::options::Format;
use crate::progress::{self, Bar};

#[derive(Args)]
#[command(after_help = "Example:\n  etymon corpus fixes ~/src/libfoo -o fixes.jsonl\n  \
                        etymon index add my-index fixes.jsonl")]
pub struct History {
    /// A local git repository. By default its fixes are the commits whose messages name a CVE
    #[arg(value_name = "REPO")]
    repository: PathBuf,
    /// The record file to write: NAME.jsonl or NAME.jsonl.zst
    #[arg(short, long, value_name = "FILE", default_value = "fixes.jsonl")]
    output: PathBuf,
    /// Take these commits instead: one a line, each followed by its CVE if that is known
    #[arg(long, value_name = "FILE")]
    commits: Option<PathBuf>,
    /// Take the commits that these OSV records name: a JSON file or a folder; may be repeated
    #[arg(long, value_name = "PATH")]
    osv: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etymon corpus patches corpora/fixes.toml -o corpus/fixes")]
pub struct Packages {
    /// The libraries, their packages and their recipes, as TOML. It must be trusted
    manifest: PathBuf,
    /// The corpus's folder. What is already compiled there is kept
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    fetching: Fetching,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn history(arguments: History) -> anyhow::Result<Tally> {
    let fixes = history::mine(&history::Options {
        repository: &arguments.repository,
        output: &arguments.output,
        commits: arguments.commits.as_deref(),
        osv: &arguments.osv,
        progress: &Bar::new(),
    })?;
    write(fixes, arguments.format)
}

pub fn packages(
    Packages { manifest, output, fetching, format }: Packages,
) -> anyhow::Result<Tally> {
    let (cache, time_limit, progress) =
        (&fetching.cache(&output), fetching.time_limit(), &Bar::new());
    let options =
        packages::Options { manifest: &manifest, output: &output, cache, time_limit, progress };
    write(packages::mine(&options)?, format)
}

fn write(fixes: Vec<etymon::Result<Summary>>, format: Format) -> anyhow::Result<Tally> {
    progress::clear();
    let mut tally = Tally::default();
    let fixes = Vec::from_iter(fixes.into_iter().filter_map(|fix| tally.record(fix)));
    let out = &mut io::stdout().lock();
    if format == Format::Json {
        fixes.iter().try_for_each(|fix| write_json_line(out, fix))?;
    } else if !fixes.is_empty() {
        writeln!(out, "{:<16} {:<40} FUNCTIONS", "CVE", "FIX")?;
        for Summary { cve, fix, functions, .. } in &fixes {
            let functions = if functions.is_empty() { "-".into() } else { functions.join(" ") };
            let [cve, fix, functions] =
                [cve.as_deref().unwrap_or("-"), fix, &functions].map(printable);
            writeln!(out, "{cve:<16} {fix:<40} {functions}")?;
        }
    }
    Ok(tally)
}
