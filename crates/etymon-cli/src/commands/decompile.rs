//! `etymon decompile`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::bail;
use clap::ValueEnum;
use etymon::decompile::{Decompiler, Finding, Module, Options, Origin, OutputFolder, Verdict};
use etymon::report::Modules;
use etymon::text::printable;
use etymon::{Error, Progress};

use crate::batch::{Tally, write_json_line};
use crate::html;
use crate::progress::{Bar, say};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  etymon decompile app.pyc
  etymon decompile app.exe -o source
  etymon decompile app.exe --format html > source.html")]
pub struct Arguments {
    /// Bytecode with any header or none, folders, zips, wheels, PyInstaller executables, or
    /// wrappers that decode and exec a payload
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write a .py file per module here [default: one module, to standard output]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Overwrite files that are already in the output folder
    #[arg(long)]
    force: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Do not compile the source again to check it
    #[arg(long)]
    no_verify: bool,
    /// An interpreter for the check, tried before those on PATH and of pyenv and uv
    #[arg(long = "python", value_name = "EXE")]
    pythons: Vec<PathBuf>,
    #[command(flatten)]
    method: super::method::MethodOptions,
    /// Give the bytecode as text, in .dis files, in place of source
    #[arg(long)]
    disassemble: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// One page for a browser, which needs no network
    Html,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments { paths, output, force, format, no_verify, pythons, method, disassemble } =
        arguments;
    if disassemble && format == Format::Html {
        bail!("the page shows the bytecode beside the source; leave out --disassemble");
    }
    let page = html::begin(format == Format::Html)?;
    let decompiler =
        Decompiler::new(&Options { no_verify, pythons, disassemble, method: method.into() })?;
    let decompiler = if page.is_some() { decompiler.with_bytecode() } else { decompiler };
    let mut folder = output.map(|root| OutputFolder::new(&root, force)).transpose()?;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let is_terminal = io::stdout().is_terminal();
    let (mut tally, mut verdicts, mut held) = (Tally::default(), [0; 4], Vec::<Module>::new());
    let (bar, mut shown) = (Bar::beside_output("decompiling"), Modules::default());
    decompiler.run(&paths, |finding| {
        let mut module = match finding {
            Finding::Module(module) => *module,
            Finding::Note(origin, text) => {
                note(&origin, &text);
                shown.notes.push(format!("{origin}: {text}"));
                return Ok(());
            }
        };
        bar.advance(1);
        if page.is_some() {
            shown.add(module.clone());
        }
        if let Some(folder) = &mut folder {
            folder.write(&mut module);
        }
        if format == Format::Json {
            write_json_line(&mut out, &module)?;
        } else if format == Format::Text && module.output.is_some() {
            write_verdicts(&mut out, &module)?;
        }
        if is_terminal {
            out.flush()?;
        }
        report(&module, &mut tally);
        verdicts[module.verdict as usize] += usize::from(module.error.is_none());
        if format == Format::Text && module.source.is_some() {
            if held.first().is_some_and(|first| first.origin != module.origin) {
                bail!("there is more than one module: name a folder for them with -o DIR");
            }
            held.push(module);
        }
        Ok(())
    })?;
    drop(bar);
    if let Some(mut page) = page {
        page.decompiled(&paths, shown);
        html::write(&mut out, page, &tally)?;
    }
    write_sources(&mut out, &held, is_terminal)?;
    out.flush()?;
    if format == Format::Text && !disassemble {
        summarise(verdicts);
    }
    Ok(tally)
}

fn note(origin: &Origin, text: &str) {
    say(format!("note: {}", Error::new(origin.to_string(), text)));
}

/// A module that is not wholly right is written all the same, so it counts as done and as failed.
fn report(module: &Module, tally: &mut Tally) {
    module.notes.iter().for_each(|text| note(&module.origin, text));
    if let (true, Some(output)) = (module.entry_script, &module.output) {
        note(&module.origin, &format!("is the entry script: start reading at {output}"));
    }
    let done = tally.record(module.failure().map_or(Ok(()), Err)).is_some();
    if done && module.verdict > Verdict::Unchecked {
        let wrong =
            module.functions.iter().filter(|function| function.verdict > Verdict::Unchecked);
        let cause =
            format!("{} of {} functions differ or failed", wrong.count(), module.functions.len());
        tally.record(Err::<(), _>(Error::new(module.origin.to_string(), cause)));
    }
}

fn write_verdicts(out: &mut impl Write, module: &Module) -> io::Result<()> {
    writeln!(
        out,
        "{:9}  {}",
        module.verdict,
        printable(module.output.as_deref().unwrap_or_default())
    )?;
    for function in &module.functions {
        if let Some(reason) = &function.reason {
            let (qualname, reason) = (printable(&function.qualname), printable(reason));
            writeln!(out, "  {:7}    {qualname}: {reason}", function.verdict)?;
        }
    }
    Ok(())
}

/// A module, and what was found wrapped in it.
fn write_sources(out: &mut impl Write, modules: &[Module], is_terminal: bool) -> io::Result<()> {
    for (index, source) in modules.iter().filter_map(|module| module.source.as_deref()).enumerate()
    {
        if index > 0 {
            writeln!(out, "\n# ---- payload {index} ----")?;
        }
        if is_terminal {
            let shown = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
            source.lines().try_for_each(|line| writeln!(out, "{}", shown(line)))?;
        } else {
            out.write_all(source.as_bytes())?;
        }
    }
    Ok(())
}

fn summarise(counts: [usize; 4]) {
    let verdicts = [Verdict::Verified, Verdict::Unchecked, Verdict::Differs, Verdict::Failed];
    let present = counts.into_iter().zip(verdicts).filter(|(count, _)| *count > 0);
    let parts: Vec<_> = present.map(|(count, verdict)| format!("{count} {verdict}")).collect();
    if !parts.is_empty() {
        say(format!("modules: {}", parts.join(", ")));
    }
}
