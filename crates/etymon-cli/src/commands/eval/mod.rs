//! `etymon eval`: one file per task.

mod decompile;

use crate::batch::Tally;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Decompile many modules, check each, and sort the failures by cause
    Decompile(decompile::Arguments),
}

pub fn run(task: Task) -> anyhow::Result<Tally> {
    match task {
        Task::Decompile(arguments) => decompile::run(arguments),
    }
}
