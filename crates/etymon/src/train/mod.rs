//! Trains the models of `identify`, and makes its built-in index. Each step writes into one
//! folder of models, and reads what the earlier steps left there.

mod autoencoder;
mod claim;
pub(crate) mod classifier;
mod code2vec;
mod curves;
mod fill;
mod listings;
mod matcher;
mod source;
mod translator;
mod twin;
mod word2vec;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use etymon_core::corpus::{self, Entry, Split};
use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::progress::Progress;
use etymon_core::text::line_at;
use etymon_core::{About, Result, files};
use etymon_learn::{Run, functions};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use autoencoder::{Sizes, autoencoder};
pub use classifier::{ClassifierOptions, Kind, classifier};
pub use code2vec::code2vec;
pub use curves::Curves;
pub use etymon_learn::Device;
pub use etymon_learn::word2vec::{Architecture, Settings};
pub use fill::{diffusion, masked};
pub use listings::{Encoder, ListingData, listings};
pub use matcher::{Corpora, matcher};
pub use source::{SourceData, source};
pub(crate) use translator::shipped_translator;
pub use translator::{adapt, merge, read_translator, translator};
pub use twin::twin;
pub use word2vec::word2vec;

pub use crate::pairs::Corpus as PairedCorpus;

use crate::models::{self, ENCODER, INDEX};
use crate::{Models, cases, samples};
use claim::Claim;

pub struct Options<'a> {
    /// The folder of models.
    pub output: &'a Path,
    /// In place of the recipe of the shipped model.
    pub recipe: Option<&'a Path>,
    pub seed: u64,
    pub device: Device,
    pub progress: &'a dyn Progress,
}

#[derive(Debug, Serialize)]
pub struct Trained {
    pub schema: &'static str,
    pub files: Vec<PathBuf>,
    /// What the files are, what they were made from, and how they validated.
    pub card: String,
    /// Numbers from the run, for programs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<&'static str, f64>,
}

impl Trained {
    fn new(files: Vec<PathBuf>, card: String) -> Self {
        Self { schema: "etymon.train/1", files, card, figures: BTreeMap::new() }
    }
}

/// The recipe in `file` or else the `shipped` one, and its text.
pub(crate) fn read_recipe<T: DeserializeOwned>(
    file: Option<&Path>,
    shipped: &str,
) -> Result<(T, String)> {
    let text = match file {
        Some(path) => files::read_utf8(path, SIDE_FILE_BYTES)?,
        None => shipped.to_owned(),
    };
    let recipe = toml::from_str(&text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        format!("line {}: {}", line_at(&text, start), error.message())
    });
    let recipe = recipe.about(file.unwrap_or(Path::new("the recipe")))?;
    Ok((recipe, text))
}

impl Options<'_> {
    /// The recipe, its text, and the claim to hold while `model` is trained. Fails early on what
    /// would otherwise fail after a long run.
    fn begin<T: DeserializeOwned>(&self, model: &str, shipped: &str) -> Result<(T, String, Claim)> {
        self.device.check()?;
        let (recipe, text) = read_recipe(self.recipe, shipped)?;
        fs::create_dir_all(self.output).about(self.output)?;
        Ok((recipe, text, Claim::new(self.output, model)?))
    }

    fn run(&self, name: &str) -> Run<'_> {
        let checkpoint = Some(self.output.join(format!("{name}.checkpoint")));
        Run { seed: self.seed, device: self.device, checkpoint, progress: self.progress }
    }
}

/// Writes the results, and only then removes the checkpoints of `runs`.
fn finish(folder: &Path, results: &[(&str, &[u8])], runs: &[Run], card: String) -> Result<Trained> {
    let files = Vec::from_iter(results.iter().map(|(name, _)| folder.join(name)));
    let contents = files.iter().zip(results).map(|(path, (_, bytes))| (&**path, *bytes));
    files::write_together(&Vec::from_iter(contents))?;
    for checkpoint in runs.iter().filter_map(|run| run.checkpoint.as_ref()) {
        fs::remove_file(checkpoint).about(checkpoint)?;
    }
    Ok(Trained::new(files, card))
}

/// The packages of a corpus with their licences, by split.
fn credits(folder: &Path) -> Result<String> {
    let entries = corpus::read(folder)?;
    let list = |split: Split| {
        let credit = |entry: &Entry| format!("{} ({})", entry.package, entry.licence);
        let packages: BTreeSet<String> =
            entries.iter().filter(|entry| entry.split == split).map(credit).collect();
        Vec::from_iter(packages).join(", ")
    };
    Ok(format!("Trained on: {}.\n\nValidated on: {}.", list(Split::Train), list(Split::Validation)))
}

/// Trains the function encoder on a corpus of packages that were each built several ways.
pub fn functions(corpus: &Path, options: &Options) -> Result<Trained> {
    let (recipe, recipe_text, _claim) =
        options.begin("functions", include_str!("../../recipes/functions.toml"))?;
    let credits = credits(corpus)?;
    let packages =
        samples::packages(samples::load(corpus, |_| true, options.progress, |sample| sample)?);
    let run = options.run("functions");
    let mut card = String::new();
    let model = functions::train(&packages, &recipe, &run, &mut |score| {
        card = format!(
            "Function encoder. Recall@1 among 1,024 neighbouring functions of held-out packages: {score:.3}.\n\n\
             {credits}\n\nRecipe, with seed {}:\n{recipe_text}",
            options.seed
        );
        card.clone()
    })?;
    finish(options.output, &[(ENCODER.file, &model)], &[run], card)
}

/// Makes a built-in index of every file of a corpus. Its packages are the libraries.
pub fn index(corpus: &Path, output: &Path, progress: &dyn Progress) -> Result<Trained> {
    fs::create_dir_all(output).about(output)?;
    let encoder = Models { folder: Some(output.to_owned()) }.encoder()?;
    let references = cases::load(corpus, |_| true, &encoder, progress)?;
    let catalog = cases::catalog(&references);
    let [vectors, symbols] = catalog.write(&models::vector_space(&encoder));
    let functions: usize = catalog.libraries.iter().map(|library| library.symbols.len()).sum();
    let card = format!(
        "Built-in index: {functions} functions of {} libraries, from {} files.",
        catalog.libraries.len(),
        references.len()
    );
    finish(output, &[(INDEX[0].file, &vectors), (INDEX[1].file, &symbols)], &[], card)
}

/// Makes the signatures of known flaws from a corpus of fixes.
pub fn signatures(corpus: &Path, output: &Path) -> Result<Trained> {
    let (file, card) = crate::known::shipped::make(corpus)?;
    fs::create_dir_all(output).about(output)?;
    finish(output, &[(models::KNOWN_FLAWS.file, &file)], &[], card)
}
