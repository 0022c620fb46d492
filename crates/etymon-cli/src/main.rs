//! The `etymon` command: arguments in, documents rendered.

mod batch;
mod commands;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use batch::Tally;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tells what a piece of code is.
#[derive(Parser)]
#[command(name = "etymon", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Recover the source of Python bytecode, and check it function by function
    Decompile(commands::decompile::Arguments),
    /// Measure a job on inputs whose right answers are known
    #[command(subcommand)]
    Eval(commands::eval::Task),
}

fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let threads = arguments.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    match arguments.command {
        Command::Decompile(arguments) => commands::decompile::run(arguments),
        Command::Eval(task) => commands::eval::run(task),
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(tally) => tally.exit_code(),
        // The reader has seen enough, as `head` does.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|e: &io::Error| e.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
