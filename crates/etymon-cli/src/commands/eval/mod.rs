//! `etymon eval`: one file per kind of input.

mod analogies;
mod binaries;
mod clones;
mod decompile;
mod fill;
mod irgen;
mod known;
mod names;
mod scan;
mod search;
mod translate;

use crate::batch::Tally;

#[derive(clap::Subcommand)]
pub enum Task {
    /// How well vectors of source put together the records that have one label
    Clones(clones::Arguments),
    /// What a model of source gains from IR: standard, random and searched sequences of passes
    Irgen(irgen::Arguments),
    /// How many analogies a token model gets right
    Analogies(analogies::Arguments),
    /// How often `embed` puts a function nearest to itself, built another way
    Functions(binaries::Functions),
    /// Precision, recall and calibration of `identify`, and its function starts
    Identify(binaries::Identify),
    /// Precision and recall of the pairs of `diff`
    Diff(binaries::Diff),
    /// How often source finds its own machine code, and how well it names a binary
    Space(search::Space),
    /// How much `search` finds of what comparing every vector would
    Search(search::Search),
    /// How many unfixed copies of known flaws are reported, and how many fixed or false ones
    Known(known::Arguments),
    /// Sub-token precision, recall and F1 of `name`, against the names that the functions have
    Names(names::Names),
    /// Accuracy and AUC of `scan` on labelled functions, or how it orders flaws and their fixes
    Scan(scan::Scan),
    /// How many functions that were fixed later reach the top twenty of `scan`
    Top(scan::Top),
    /// How much a reviewer's answers improve the next findings of `scan`
    Review(scan::Review),
    /// How often the models of `fill` restore tokens and instructions, beside n-grams
    Fill(fill::Holes),
    /// How often `fill --suspicious` finds a planted hook
    Hooks(fill::Hooks),
    /// Decompile many modules, check each, and sort the failures by cause
    Decompile(decompile::Arguments),
    /// How often translators of bytecode are exact, parse, verify and remove dead code, by length
    Translate(translate::Arguments),
}

pub fn run(task: Task) -> anyhow::Result<Tally> {
    match task {
        Task::Clones(arguments) => clones::run(arguments),
        Task::Irgen(arguments) => irgen::run(arguments),
        Task::Analogies(arguments) => analogies::run(arguments),
        Task::Functions(arguments) => binaries::functions(arguments),
        Task::Identify(arguments) => binaries::identify(arguments),
        Task::Diff(arguments) => binaries::diff(arguments),
        Task::Space(arguments) => search::space(arguments),
        Task::Search(arguments) => search::search(arguments),
        Task::Fill(arguments) => fill::holes(arguments),
        Task::Hooks(arguments) => fill::hooks(arguments),
        Task::Known(arguments) => known::run(arguments),
        Task::Names(arguments) => names::run(arguments),
        Task::Scan(arguments) => scan::scan(arguments),
        Task::Top(arguments) => scan::top(arguments),
        Task::Review(arguments) => scan::review(arguments),
        Task::Decompile(arguments) => decompile::run(arguments),
        Task::Translate(arguments) => translate::run(arguments),
    }
}
