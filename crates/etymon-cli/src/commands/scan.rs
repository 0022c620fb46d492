//! `etymon scan`: the functions most worth reading.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::{Args, ValueEnum};
use etymon::scan::{self, DEFAULT_TOP, Finding, Options, Scale, Scan};
use etymon::sources::Language;
use etymon::text::printable;
use etymon::{feedback, known};

use super::identify::table::{ALARM, FAINT, HEADING, grouped};
use crate::batch::{Tally, write_json_line};
use crate::html;
use crate::options::ModelsOption;
use crate::progress::{Bar, say};

#[derive(Args)]
#[command(after_help = "Examples:
  etymon scan src
  etymon scan src --top 200 --format html > findings.html
  etymon scan firmware/libfoo.so --index my-fixes
  etymon scan . --diff origin/main --fail-on-findings --format sarif > scan.sarif")]
pub struct Arguments {
    /// C and C++ files, folders or record files; binaries, for known flaws; or the alerts or executables that --model judges
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List this many, and any more that are flagged
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
    top: usize,
    /// List all, the dismissed last
    #[arg(long)]
    all: bool,
    /// Scan only the functions that differ from this git revision
    #[arg(long, value_name = "REV")]
    diff: Option<String>,
    /// Exit with 3 if anything is flagged
    #[arg(long)]
    fail_on_findings: bool,
    /// scan, which ships, or a file from `etymon train classifier`
    #[arg(long, value_name = "NAME_OR_FILE")]
    model: Option<PathBuf>,
    /// The answers of `etymon feedback` [default: etymon-feedback.jsonl, here or at the root of this repository]
    #[arg(long, value_name = "FILE")]
    feedback: Option<PathBuf>,
    /// Heed no answers, as for a repository that you do not trust
    #[arg(long, conflicts_with = "feedback")]
    no_feedback: bool,
    /// Look for copies of the flaws whose fixes this index holds; may be repeated
    #[arg(long = "index", value_name = "DIR")]
    indexes: Vec<PathBuf>,
    /// Leave out the shipped signatures of known flaws
    #[arg(long)]
    no_builtin: bool,
    #[command(flatten)]
    models: ModelsOption,
    /// c or cpp: for files given by name, and records that state none
    #[arg(long, value_name = "NAME")]
    language: Option<Language>,
    /// Where the relative paths of SARIF alerts start
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    /// One page for a browser, which needs no network
    Html,
    /// One document
    Json,
    /// A line for each finding
    Jsonl,
    /// A table with a row for each finding
    Parquet,
    Sarif,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let report = html::begin(matches!(arguments.format, Format::Html))?;
    let usual =
        || Some(feedback::default_file()).filter(|file| !arguments.no_feedback && file.exists());
    let options = Options {
        model: arguments.model,
        top: arguments.top,
        all: arguments.all,
        since: arguments.diff,
        feedback: arguments.feedback.clone().or_else(usual),
        language: arguments.language,
        source_root: arguments.source_root,
        known: known::Options {
            indexes: arguments.indexes,
            builtin: !arguments.no_builtin,
            models: arguments.models.into(),
        },
    };
    let parquet = crate::parquet::output(matches!(arguments.format, Format::Parquet))?;
    let mut tally = Tally::default();
    let scan = tally.watch("scanning", |record| scan::scan(&arguments.paths, &options, record))?;
    if scan.skipped.total() > 0 {
        say(format!("warning: {}", scan.skipped));
    }
    let is_unchanged = options.since.is_some() && !tally.has_failures();
    ensure!(scan.scanned > 0 || is_unchanged, "found no {} to scan", scan.subject.plural());
    if arguments.fail_on_findings && scan.flagged > 0 {
        tally.fail_for_findings();
    }
    let out = &mut BufWriter::new(anstream::stdout().lock());
    let written = match arguments.format {
        Format::Table => write_table(out, &scan, options.feedback.as_deref()),
        Format::Html => {
            let mut report = report.unwrap_or_default();
            report.scanned(&arguments.paths, &scan, arguments.feedback.as_deref(), &Bar::new());
            html::write(out, report, &tally)
        }
        Format::Json => write_json_line(out, &scan),
        Format::Jsonl => scan.findings.iter().try_for_each(|finding| write_json_line(out, finding)),
        Format::Parquet => parquet.map_or(Ok(()), |out| etymon::table::write_findings(out, &scan)),
        Format::Sarif => write_json_line(out, &scan.sarif()),
    };
    match written.and_then(|()| out.flush()) {
        // A reader that has seen enough must not turn findings into success.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(tally),
    }
}

fn write_table(out: &mut impl Write, scan: &Scan, feedback: Option<&Path>) -> io::Result<()> {
    if !scan.findings.is_empty() {
        writeln!(out, "{HEADING}RANK  SCORE    {:<8} FINDING{HEADING:#}", "KIND")?;
        scan.findings.iter().try_for_each(|finding| write_finding(out, finding))?;
        writeln!(out)?;
    }
    let (scanned, subject) = (grouped(scan.scanned), scan.subject.plural());
    write!(out, "Scanned {subject}: {scanned}. Flagged (!): {}.", grouped(scan.flagged))?;
    if let Some(file) = feedback.filter(|_| scan.dismissed > 0) {
        write!(out, " Dismissed in {}: {}.", printable(&file.to_string_lossy()), scan.dismissed)?;
    }
    writeln!(out)?;
    if let Some(Scale { class, base_rate, threshold, chance_at_threshold }) = &scan.scale {
        writeln!(
            out,
            "{FAINT}A score is a ranking: it assumes that half of all {subject} are `{}`.\n\
             Where the model learned, {:.1}% were. At that rate, the flag at {threshold:.2} is a chance of {:.0}%.{FAINT:#}",
            printable(class),
            100.0 * base_rate,
            100.0 * chance_at_threshold
        )?;
    }
    Ok(())
}

fn write_finding(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    let Finding { rank, cwe, class, name, rule, .. } = finding;
    let score = finding.score.map_or("-".into(), |score| format!("{score:.3}"));
    let answer = finding
        .answer
        .map(|is_real| if is_real { "(confirmed)" } else { "(dismissed)" }.to_owned());
    let words = [Some(finding.place()), name.clone(), rule.clone(), answer];
    writeln!(
        out,
        "{rank:>4}  {score:>5} {ALARM}{}{ALARM:#}  {:<8} {}",
        if finding.flagged { '!' } else { ' ' },
        printable(cwe.as_ref().or(class.as_ref()).map_or("", String::as_str)),
        printable(&Vec::from_iter(words.into_iter().flatten()).join("  "))
    )?;
    for known in &finding.known {
        let style = if known.verdict == known::Verdict::Unfixed { ALARM } else { FAINT };
        writeln!(out, "{:24}{style}{}{style:#}", "", printable(&known.summary()))?;
        for (line, remedy) in known.remedies() {
            writeln!(
                out,
                "{:>28}  {}",
                line.map_or(String::new(), |it| it.to_string()),
                printable(&remedy)
            )?;
        }
    }
    for line in finding.lines.iter().filter(|_| finding.unfixed().is_none()) {
        let reason = line
            .reason
            .as_ref()
            .map_or(String::new(), |reason| format!("  {FAINT}<- {reason}{FAINT:#}"));
        writeln!(out, "{:>28}  {}{reason}", line.line, printable(&line.text))?;
    }
    Ok(())
}
