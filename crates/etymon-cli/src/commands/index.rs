//! `etymon index`: remember references, source and samples.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, Subcommand};
use etymon::index::{self, AddOptions, Listing};
use etymon::known;
use etymon::text::printable;

use crate::batch::{Tally, write_json_line};
use crate::options::{Format, ModelsOption, TargetOptions};
use crate::progress::{Bar, waiting};

#[derive(Args)]
#[command(
    after_help = "Example:\n  etymon index add my-index libfoo.a vendor/libbar-src/\n  etymon identify ./server --index my-index"
)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[arg(long, global = true, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Action {
    /// Add references, source or samples, and make the index if it is missing
    #[command(
        after_help = "Example:\n  etymon index add my-index libfoo.a --library foo --library-version 1.2"
    )]
    Add {
        /// A folder, or a team's postgres:// address
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Executables, shared libraries, object files, static archives, C or C++ source, record files of
        /// fix pairs, or folders of those. A binary without names is kept as a sample, for `search`
        #[arg(required_unless_present = "before", value_name = "REF")]
        references: Vec<PathBuf>,
        /// Addresses and names for one stripped file, as a disassembler exports them
        #[arg(long, value_name = "FILE")]
        names: Option<PathBuf>,
        /// The PDB, ELF debug file or dSYM file of one stripped file [default: looked for beside it]
        #[arg(long, value_name = "FILE")]
        debug_file: Option<PathBuf>,
        #[command(flatten)]
        target: TargetOptions,
        /// The library that the references are part of [default: from each file's name]
        #[arg(long, value_name = "NAME")]
        library: Option<String>,
        /// The library's version
        #[arg(long, value_name = "VERSION")]
        library_version: Option<String>,
        /// A macro that the source is built with. May be repeated
        #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
        defines: Vec<String>,
        #[command(flatten)]
        builds: Option<TwoBuilds>,
        #[command(flatten)]
        models: ModelsOption,
    },
    /// List the references
    #[command(after_help = "Example:\n  etymon index list my-index")]
    List {
        /// A folder, or a team's postgres:// address
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Remove references
    #[command(after_help = "Example:\n  etymon index remove my-index foo")]
    Remove {
        /// A folder, or a team's postgres:// address
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// A library, a path or a hash, as `list` shows them
        #[arg(required = true, value_name = "WHAT")]
        targets: Vec<String>,
    },
}

/// A fix in machine code, for `scan`.
#[derive(Args)]
#[group(conflicts_with_all = ["references", "names"], requires_all = ["before", "after", "cve"])]
struct TwoBuilds {
    /// For `scan`: a build with symbols that has a flaw
    #[arg(long, value_name = "BIN", required = false)]
    before: PathBuf,
    /// The same with the fix, built the same way
    #[arg(long, value_name = "BIN", required = false)]
    after: PathBuf,
    /// The flaw's CVE, or any other id
    #[arg(long, value_name = "ID", required = false)]
    cve: String,
    /// A function that the fix changed; may be repeated [default: all that differ]
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let results = match arguments.action {
        Action::Add {
            folder,
            references,
            names,
            debug_file,
            target,
            library,
            library_version,
            defines,
            builds,
            models,
        } => {
            let options = AddOptions {
                library,
                version: library_version,
                names,
                debug_file,
                target: target.into(),
                defines,
                models: models.into(),
            };
            match builds {
                None => index::add(&folder, &references, &options, &Bar::new())?,
                Some(TwoBuilds { before, after, cve, functions }) => {
                    let fixed = known::Fixed { flaw: cve, functions };
                    let add = || known::add_builds(&folder, [&before, &after], fixed, &options);
                    vec![waiting("comparing", add)]
                }
            }
        }
        Action::List { folder } => index::list(&folder)?,
        Action::Remove { folder, targets } => index::remove(&folder, &targets)?,
    };
    let mut tally = Tally::default();
    let listings: Vec<Listing> =
        results.into_iter().filter_map(|result| tally.record(result)).collect();
    let out = &mut io::stdout().lock();
    match arguments.format {
        Format::Json => listings.iter().try_for_each(|listing| write_json_line(out, listing))?,
        Format::Table => write_table(out, &listings)?,
    }
    Ok(tally)
}

fn write_table(out: &mut impl Write, listings: &[Listing]) -> io::Result<()> {
    let Some(first) = listings.first() else { return Ok(()) };
    let change_width = if first.change.is_some() { 11 } else { 0 };
    let mut row = |[change, library, version, functions, hash, path]: [&str; 6]| {
        let [library, version, path] = [library, version, path].map(printable);
        writeln!(
            out,
            "{change:change_width$}{library:<20} {version:<10} {functions:>9}  {hash:<12.12}  {path}"
        )
    };
    row(["", "LIBRARY", "VERSION", "FUNCTIONS", "HASH", "PATH"])?;
    listings.iter().try_for_each(
        |Listing { kind, change, library, version, functions, sha256, path, fixes, .. }| {
            row([
                change.unwrap_or(""),
                library,
                version.as_deref().unwrap_or("-"),
                &if *kind == "sample" { kind.to_string() } else { functions.to_string() },
                sha256,
                &fixes.as_ref().map_or(path.clone(), |fixes| format!("{path} ({fixes})")),
            ])
        },
    )
}
