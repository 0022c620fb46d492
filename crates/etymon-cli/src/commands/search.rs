//! `etymon search`: where else have I seen this function, or this program's code?

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use etymon::search::{
    Answer, DEFAULT_TOP, Function, HITS, Hit, Location, Occurrences, Options, OwnCode, Question,
    Sample, Search, Searcher,
};
use etymon::text::printable;

use crate::batch::{Tally, write_json_line};
use crate::options::{Format, ModelsOption, probability};
use crate::progress::{Bar, say};

#[derive(Args)]
#[command(after_help = "Examples:
  etymon search zlib/inflate.c --function inflate --in ./server
  etymon index add zoo samples/
  etymon search new-sample --function 0x401200 --index zoo
  etymon search new-sample --index zoo")]
pub struct Arguments {
    /// A binary, a C or C++ file, or a folder of source
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// A name, an address or a line [default: each function of a source file; for a binary or a
    /// folder, the samples that share its code]
    #[arg(short, long, value_name = "WHICH")]
    function: Option<String>,
    /// Search this index, a folder or a postgres:// address. May be repeated
    #[arg(long, value_name = "DIR", required_unless_present = "binaries")]
    index: Vec<PathBuf>,
    /// Search this binary, or the binaries in this folder, without an index. May be repeated
    #[arg(long = "in", value_name = "PATH")]
    binaries: Vec<PathBuf>,
    /// The project of a source file [default: looked for above the file]
    #[arg(long, value_name = "DIR")]
    tree: Option<PathBuf>,
    /// A macro that the source was built with. May be repeated
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Leave the functions that this index names out of shared code, as built-in libraries are
    #[arg(long, value_name = "DIR")]
    library_index: Vec<PathBuf>,
    /// How many hits or samples to list
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=HITS as u64))]
    top: usize,
    /// [default: 0.3 for a hit, and 0.8 for a shared function]
    #[arg(long, value_name = "COSINE", value_parser = probability)]
    min_similarity: Option<f32>,
    #[command(flatten)]
    models: ModelsOption,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments { index: indexes, binaries, library_index, top, min_similarity, .. } = arguments;
    let options = Options {
        indexes,
        binaries,
        library_indexes: library_index,
        models: arguments.models.into(),
    };
    let (searcher, failures) = Searcher::new(&options, &Bar::new())?;
    let mut tally = Tally::default();
    failures.into_iter().for_each(|error| _ = tally.record(Err::<(), _>(error)));
    let (function, tree) = (arguments.function.as_deref(), arguments.tree.as_deref());
    let out = &mut io::BufWriter::new(io::stdout().lock());
    for path in &arguments.queries {
        let question =
            Question { path, function, tree, defines: &arguments.defines, top, min_similarity };
        let Some(search) = tally.record(searcher.search(&question, &Bar::new())) else { continue };
        for warning in &search.warnings {
            say(format!("warning: {}", etymon::Error::new(path, warning)));
        }
        match arguments.format {
            Format::Json => write_json_line(out, &search)?,
            Format::Table => write_table(out, &search)?,
        }
        out.flush()?;
    }
    Ok(tally)
}

/// Its place, and its name if it has one.
fn describe(Function { name, location }: &Function) -> String {
    let place = match location {
        Location::Source { file, line } => format!("{file}:{line}"),
        Location::Binary { place, .. } => match &place.member {
            Some(member) => format!("{member}+{}", place.address),
            None => place.address.to_string(),
        },
    };
    printable(format!("{place} {}", name.as_deref().unwrap_or_default()).trim_end()).into_owned()
}

fn write_table(out: &mut impl Write, search: &Search) -> io::Result<()> {
    let (files, functions) = (search.searched.files, search.searched.functions);
    writeln!(out, "{}: searched {functions} functions in {files} files", printable(&search.query))?;
    match &search.answer {
        Answer::Functions { functions } => functions.iter().try_for_each(|it| write_hits(out, it)),
        Answer::Samples { own, samples } => write_samples(out, own, samples),
    }
}

fn write_hits(
    out: &mut impl Write,
    Occurrences { function, hits }: &Occurrences,
) -> io::Result<()> {
    writeln!(out, "\n{}", describe(function))?;
    if hits.is_empty() {
        return writeln!(out, "  Nothing is like it.");
    }
    writeln!(out, "  {:<15}  {:>7}  WHERE", "SIMILARITY", "BYTES")?;
    hits.iter().try_for_each(|Hit { path, function, similarity, identical, .. }| {
        let bytes = match function.location {
            Location::Binary { size, .. } => size.to_string(),
            Location::Source { .. } => "-".into(),
        };
        let (note, path) = (if *identical { "identical" } else { "" }, printable(path));
        writeln!(out, "  {similarity:.3} {note:<9}  {bytes:>7}  {path}  {}", describe(function))
    })
}

fn write_samples(out: &mut impl Write, own: &OwnCode, samples: &[Sample]) -> io::Result<()> {
    write!(out, "Compared {} functions", own.functions)?;
    if !own.libraries.is_empty() {
        let libraries = own.libraries.join(", ");
        write!(out, ", and left out {} of {}", own.library_functions, printable(&libraries))?;
    }
    writeln!(out, ".")?;
    if samples.is_empty() {
        return writeln!(out, "No sample has any of them.");
    }
    writeln!(
        out,
        "\n{:>6}  {:>9}  {:>9}  {:<12}  PATH",
        "SHARED", "FUNCTIONS", "IDENTICAL", "HASH"
    )?;
    samples.iter().try_for_each(|Sample { path, sha256, share, functions, identical, .. }| {
        let (percent, hash, path) = (100.0 * share, printable(sha256), printable(path));
        writeln!(out, "{percent:>5.1}%  {functions:>9}  {identical:>9}  {hash:<12.12}  {path}")
    })
}
