//! `etymon corpus KIND`: make data with a compiler.

mod asm;
mod bytecode;
mod fixes;
mod source;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use etymon::Progress;
use etymon::corpus::binaries::{self, Options, Summary};
use etymon::text::printable;

use crate::batch::{Tally, write_json_line};
use crate::options::Format;
use crate::progress::{Bar, aside, say};

#[derive(Args)]
#[command(after_help = "Example:\n  etymon corpus tokens src > corpus.txt")]
pub struct Arguments {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Subcommand)]
enum Kind {
    /// Print source, machine code, bytecode or text as tokens, a sentence a line
    Tokens(super::tokens::Arguments),
    /// Fetch pinned packages, and build each several ways or take its ready files
    Binaries(Binaries),
    /// Compile C and C++ to LLVM IR, a file for each program
    #[command(after_help = "Example:\n  etymon corpus ir src --flag -Iinclude -o ir")]
    Ir(super::passes::Compile),
    /// Turn folders of binaries into shards of tokens, for the models of `fill`
    Asm(asm::Arguments),
    /// Compile Python with real interpreters, and pair bytecode with source, for the translator
    Bytecode(bytecode::Arguments),
    /// Fetch pinned source packages, and write their functions as records, split by package
    Source(source::Arguments),
    /// Mine a git history for security fixes, and write each function before and after
    Fixes(fixes::History),
    /// Mine pinned Debian packages and releases for security fixes, and compile both sides
    Patches(fixes::Packages),
}

/// For a corpus that is made of pinned packages.
#[derive(Args)]
struct Fetching {
    /// Where to keep fetched packages [default: .cache in the corpus's folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// How long each client, compiler or script may run
    #[arg(long, value_name = "SECONDS", default_value_t = 900, value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
}

impl Fetching {
    fn cache(&self, corpus: &Path) -> PathBuf {
        self.cache.clone().unwrap_or_else(|| corpus.join(".cache"))
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs(self.time_limit.into())
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  etymon corpus binaries corpora/training.toml -o corpus/training"
)]
struct Binaries {
    /// The packages and their recipes, as TOML. Its scripts are run, so it must be trusted
    manifest: PathBuf,
    /// The corpus's folder. What is already built there is kept
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Decides the sampled ways of building
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Build only this package; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Build only this configuration, such as gcc12-O0; may be repeated
    #[arg(long = "config", value_name = "NAME")]
    configs: Vec<String>,
    #[command(flatten)]
    fetching: Fetching,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    match arguments.kind {
        Kind::Tokens(arguments) => super::tokens::run(arguments),
        Kind::Binaries(arguments) => build_binaries(arguments),
        Kind::Ir(arguments) => arguments.run(&[]),
        Kind::Asm(arguments) => asm::run(arguments),
        Kind::Bytecode(arguments) => bytecode::run(arguments),
        Kind::Source(arguments) => source::run(arguments),
        Kind::Fixes(arguments) => fixes::history(arguments),
        Kind::Patches(arguments) => fixes::packages(arguments),
    }
}

fn build_binaries(arguments: Binaries) -> anyhow::Result<Tally> {
    let options = Options {
        manifest: arguments.manifest,
        cache: arguments.fetching.cache(&arguments.output),
        output: arguments.output,
        seed: arguments.seed,
        only: arguments.only,
        configs: arguments.configs,
        time_limit: arguments.fetching.time_limit(),
    };
    let mut tally = Tally::default();
    // The corpus is the result that counts, so a closed pipe only ends the report.
    let mut reported = Ok(());
    let mut needs_heading = true;
    let bar = Bar::counting("building packages");
    binaries::build(&options, |result| {
        bar.advance(1);
        let Some(summary) = tally.record(result) else { return };
        warn_of_skipped_sources(&summary);
        if reported.is_ok() {
            let out = &mut io::stdout().lock();
            reported = aside(|| match arguments.format {
                Format::Table => write_row(out, &summary, std::mem::take(&mut needs_heading)),
                Format::Json => write_json_line(out, &summary),
            });
        }
    })?;
    reported?;
    Ok(tally)
}

fn warn_of_skipped_sources(summary: &Summary) {
    let fresh = summary.builds.iter().filter(|build| !build.cached);
    if let Some(build) = fresh.max_by_key(|build| build.skipped.len())
        && let Some(first) = build.skipped.first()
    {
        let (package, config, count) = (&summary.package, &build.config, build.skipped.len());
        say(format!("warning: {package}: {config}: {count} skipped, first {}", printable(first)));
    }
}

fn write_row(out: &mut impl Write, summary: &Summary, with_heading: bool) -> io::Result<()> {
    let mut write = |[package, version, builds, cached, functions]: [&str; 5]| {
        writeln!(out, "{package:<20} {version:<14} {builds:>6} {cached:>6} {functions:>9}")
    };
    if with_heading {
        write(["PACKAGE", "VERSION", "BUILDS", "CACHED", "FUNCTIONS"])?;
    }
    let cached = summary.builds.iter().filter(|build| build.cached).count();
    let functions = summary.builds.iter().map(|build| build.functions).max().unwrap_or(0);
    let [builds, cached, functions] =
        [summary.builds.len(), cached, functions].map(|count| count.to_string());
    write([&summary.package, &summary.version, &builds, &cached, &functions])
}
