//! `etymon mcp`: answers an assistant over standard input and output.
//!
//! `server` speaks the protocol, and hands each call to one thread that runs the `tools`. A `Call`
//! checks their paths and keeps their results, and `pages` cuts those to size.

mod call;
mod pages;
mod server;
mod tools;

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use etymon::decompile::{self, Decompiler};
use etymon::{About, Models, confinement, index};
use rmcp::ServiceExt;

use crate::batch::Tally;
use crate::options::ModelsOption;
use call::Setup;
use server::Server;

#[derive(Args)]
#[command(after_help = "Examples:
  etymon mcp ~/samples
  etymon mcp ~/samples ~/firmware --index postgres://ann@db.example.org/etymon")]
pub struct Arguments {
    /// The folders that the assistant may read. Its relative paths start in the first
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// An index for `identify`, `search` and `scan`, which is only read; may be repeated
    #[arg(long = "index", value_name = "DIR")]
    indexes: Vec<PathBuf>,
    /// Start no interpreter to check decompiled source
    #[arg(long)]
    no_verify: bool,
    /// An interpreter for that check, beside those found on the machine; may be repeated
    #[arg(long = "python", value_name = "EXE", conflicts_with = "no_verify")]
    pythons: Vec<PathBuf>,
    #[command(flatten)]
    models: ModelsOption,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments { folders, indexes, no_verify, pythons, models } = arguments;
    let folders = folders.iter().map(|folder| folder.canonicalize().about(folder));
    let folders: Vec<PathBuf> = folders.collect::<Result<_, _>>()?;
    for folder in &folders {
        ensure!(folder.is_dir(), etymon::Error::new(folder, "is not a folder"));
    }
    // A wrong index is told to the person now, and not to the assistant later.
    indexes.iter().try_for_each(|it| index::revision(it).map(drop))?;
    let decompiler =
        Decompiler::new(&decompile::Options { no_verify, pythons, ..Default::default() })?;
    let models = Models::from(models);
    let own = indexes.iter().filter(|it| !index::is_database(it)).chain(&models.folder);
    confinement::confine(&Vec::from_iter(folders.iter().chain(own).cloned()))?;

    let server = Server::start(Setup { folders, indexes, models, decompiler })?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(Tally::success())
    });
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    served
}
