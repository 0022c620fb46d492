//! `etymon eval`: one file per kind of input.

mod binaries;
mod names;

use crate::batch::Tally;

#[derive(clap::Subcommand)]
pub enum Task {
    /// How often `embed` puts a function nearest to itself, built another way
    Functions(binaries::Functions),
    /// Precision, recall and calibration of `identify`, and its function starts
    Identify(binaries::Identify),
    /// Sub-token precision, recall and F1 of `name`, against the names that the functions have
    Names(names::Names),
}

pub fn run(task: Task) -> anyhow::Result<Tally> {
    match task {
        Task::Functions(arguments) => binaries::functions(arguments),
        Task::Identify(arguments) => binaries::identify(arguments),
        Task::Names(arguments) => names::run(arguments),
    }
}
