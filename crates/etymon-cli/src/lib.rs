//! The `etymon` command: arguments in, documents rendered.

mod batch;
mod commands;
mod html;
mod llvm_options;
mod options;
mod parquet;
mod progress;
mod source_options;
mod usage;

use std::ffi::OsString;
use std::io;
use std::io::ErrorKind::{BrokenPipe, FileTooLarge, QuotaExceeded, StorageFull};

use clap::{CommandFactory, Parser, Subcommand};

use batch::Tally;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tells what a piece of code is.
#[derive(Parser)]
#[command(
    name = "etymon",
    version,
    after_help = "Examples:
  etymon identify ./server
  etymon decompile app.pyc
  etymon scan src --format html > report.html
  etymon serve"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Name the functions of a stripped binary, and find the libraries in it
    Identify(commands::identify::Arguments),
    /// Remember binaries and source, for `identify` and `search`
    Index(commands::index::Arguments),
    /// Pair the functions of two builds, and rank what changed
    Diff(commands::diff::Arguments),
    /// Find a function, from machine code or source, or the samples that share a program's code
    Search(commands::search::Arguments),
    /// Recover the source of Python bytecode, and check it function by function
    Decompile(commands::decompile::Arguments),
    /// Rank C and C++ functions by how likely they are to be vulnerable
    Scan(commands::scan::Arguments),
    /// Mark a finding of `scan` true or false
    Feedback(commands::feedback::Arguments),
    /// Propose the instructions that belong in a hole, or point at code that was tampered with
    Fill(commands::fill::Arguments),
    /// Suggest a name for each function of source code
    Name(commands::name::Arguments),
    /// Print a vector for each function, file or record
    Embed(commands::embed::Arguments),
    /// Find the functions or programs that do the same thing
    Clones(commands::clones::Arguments),
    /// Show the results in a browser, for files that you drop on it
    Serve(commands::serve::Arguments),
    /// Ask a token model for neighbours, analogies and maps
    Words(commands::words::Arguments),
    /// Let an assistant query the files in some folders, by the Model Context Protocol
    Mcp(commands::mcp::Arguments),
    /// Find the LLVM passes that make IR best to learn from
    #[command(
        subcommand,
        after_help = "Example:\n  etymon passes search train.jsonl -o passes.json"
    )]
    Passes(commands::passes::Command),
    /// Make data to learn from, with a compiler
    Corpus(commands::corpus::Arguments),
    /// Train a model on a corpus
    Train(commands::train::Arguments),
    /// Measure a job on inputs whose right answers are known
    #[command(subcommand, after_help = "Example:\n  etymon eval identify --builds corpus/training")]
    Eval(commands::eval::Task),
    /// Print the script that lets a shell complete etymon's commands and options
    Completions(commands::shell::Completions),
    /// Print or install the manual pages
    Man(commands::shell::Manual),
}

/// All commands, with their options and help.
pub fn command() -> clap::Command {
    Arguments::command()
}

fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let threads = arguments.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    match arguments.command {
        Command::Identify(arguments) => commands::identify::run(arguments),
        Command::Index(arguments) => commands::index::run(arguments),
        Command::Diff(arguments) => commands::diff::run(arguments),
        Command::Scan(arguments) => commands::scan::run(arguments),
        Command::Feedback(arguments) => commands::feedback::run(arguments),
        Command::Search(arguments) => commands::search::run(arguments),
        Command::Fill(arguments) => commands::fill::run(arguments),
        Command::Name(arguments) => commands::name::run(arguments),
        Command::Embed(arguments) => commands::embed::run(arguments),
        Command::Clones(arguments) => commands::clones::run(arguments),
        Command::Serve(arguments) => commands::serve::run(arguments),
        Command::Words(arguments) => commands::words::run(arguments),
        Command::Mcp(arguments) => commands::mcp::run(arguments),
        Command::Passes(command) => commands::passes::run(command),
        Command::Corpus(arguments) => commands::corpus::run(arguments),
        Command::Train(arguments) => commands::train::run(arguments),
        Command::Decompile(arguments) => commands::decompile::run(arguments),
        Command::Eval(task) => commands::eval::run(task),
        Command::Completions(arguments) => commands::shell::completions(arguments),
        Command::Man(arguments) => commands::shell::manual(arguments),
    }
}

/// By default the allocator keeps freed memory for a second, so a short job holds all of its
/// stages' memory at once.
fn return_freed_memory_after(milliseconds: std::ffi::c_long) {
    /// `mi_option_purge_delay` of mimalloc.h, which the binding leaves out.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: options may be set while there is only one thread.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, milliseconds) }
}

/// Runs the command line `arguments`, whose first is the program's name, and gives the exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = usage::parse::<Arguments>(arguments.into_iter().collect());
    // Training needs the same memory again at every step.
    return_freed_memory_after(if matches!(arguments.command, Command::Train(_)) {
        5000
    } else {
        25
    });
    match run(arguments) {
        Ok(tally) => tally.exit_code(),
        Err(error) => {
            // Every other failure to write has named its file by now.
            let subject = match error.downcast_ref().map(io::Error::kind) {
                // The reader has seen enough, as `head` does.
                Some(BrokenPipe) => return 0,
                Some(StorageFull | QuotaExceeded | FileTooLarge) => "standard output: ",
                _ => "",
            };
            progress::say(format!("error: {subject}{error:#}"));
            2
        }
    }
}
