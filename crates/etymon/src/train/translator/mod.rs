//! Trains a translator on a corpus of pairs, and merges adapters into one.

mod hub;
mod pairs;
mod start;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::{About, Result, files};
use etymon_learn::Schedule;
use etymon_learn::translate::{Course, Longest, Score, Shape, Translator, Tuning, limits};
use serde::Deserialize;

use super::{Options, Trained, finish};
use pairs::Corpus;
use start::Start;

const MODEL: &str = "translator.safetensors";
const ADAPTER: &str = "adapter.safetensors";
/// The pretrained weights that an adapter belongs to, as a translator.
const BASE: &str = "base.safetensors";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    longest: Longest,
    validation_pairs: usize,
    #[serde(default)]
    projection_steps: u32,
    /// Of the parts that no start gives.
    model: Option<Shape>,
    #[serde(default)]
    tuning: Tuning,
    schedule: Schedule,
}

pub(crate) fn shipped_translator() -> Translator {
    Translator::read(crate::models::TRANSLATOR.shipped)
        .expect("a test reads the shipped translator")
}

/// A translator's file, with an adapter's merged into it if one is given.
pub fn read_translator(model: &Path, adapter: Option<&Path>) -> Result<Translator> {
    adapt(Translator::read(&files::read(model, limits::FILE_BYTES)?).about(model)?, adapter)
}

/// `model`, with an adapter's file merged into it if one is given.
pub fn adapt(model: Translator, adapter: Option<&Path>) -> Result<Translator> {
    match adapter {
        Some(path) => model.adapted(&files::read(path, limits::FILE_BYTES)?).about(path),
        None => Ok(model),
    }
}

/// Writes one translator that does what a model and its adapter do together.
pub fn merge(model: &Path, adapter: &Path, output: &Path) -> Result<Trained> {
    let merged = read_translator(model, Some(adapter))?;
    files::write_atomically(output, &merged.write())?;
    Ok(Trained::new(vec![output.to_owned()], merged.description().card.clone()))
}

/// `starts` is nothing, `shipped`, a translator's file, or the folders or Hugging Face names of pretrained
/// models.
pub fn translator(folder: &Path, starts: &[PathBuf], options: &Options) -> Result<Trained> {
    std::fs::read_dir(folder).about(folder)?;
    let start = Start::read(starts, options.progress)?;
    let (recipe, text, _claim): (Recipe, _, _) =
        options.begin("translator", start.usual_recipe())?;
    let mut corpus =
        Corpus::read(folder, recipe.longest, recipe.validation_pairs, options.progress)?;
    let credits = Some(folder.join("card.json")).filter(|path| path.exists());
    let credits = credits.map(|path| files::read_utf8(&path, SIDE_FILE_BYTES)).transpose()?;
    let is_pretrained = matches!(start, Start::Pretrained(_));
    let mut model = start.model(&recipe, &corpus.tokens, options.seed)?;
    let names =
        Vec::from_iter(starts.iter().flat_map(|it| it.file_name()).map(|it| it.to_string_lossy()));
    model.description_mut().start = (!starts.is_empty()).then(|| names.join(" and "));
    corpus.renumber(&model);

    let card = |trained: &Translator, score: Score| {
        let earlier = model.description();
        let origin =
            earlier.start.as_ref().map(|name| format!("\nStarted from {name}.\n{}", earlier.card));
        format!(
            "Translator ({}) of {} parameters. On {} held-out pairs, its loss is {:.4} and {:.2}% are exact.\n\n\
             Corpus of {} training pairs.\n{}\n\nRecipe, with seed {}:\n{text}{}",
            trained.architecture(),
            trained.parameters(),
            corpus.validation.len(),
            score.loss,
            100.0 * score.exact,
            corpus.training.len(),
            credits.as_deref().unwrap_or_default(),
            options.seed,
            origin.unwrap_or_default(),
        )
    };
    let course = Course {
        training: &corpus.training,
        validation: &corpus.validation,
        fingerprint: corpus.fingerprint(),
        tuning: recipe.tuning,
        projection_steps: recipe.projection_steps,
        schedule: &recipe.schedule,
    };
    let runs = [options.run("projection"), options.run("translator")];
    let outcome = model.train(&course, runs.each_ref(), &card)?;

    let [before, after] = outcome.scores;
    let figures = BTreeMap::from([
        ("parameters", model.parameters() as f64),
        ("loss_before", before.loss),
        ("loss", after.loss),
        ("exact", after.exact),
    ]);
    let base = (is_pretrained && outcome.adapter.is_some()).then(|| model.write());
    let results = [(MODEL, Some(outcome.model.write())), (ADAPTER, outcome.adapter), (BASE, base)];
    let results =
        Vec::from_iter(results.iter().filter_map(|(name, it)| Some((*name, it.as_deref()?))));
    let runs = runs.into_iter().filter(|run| run.checkpoint.iter().any(|path| path.exists()));
    let card = outcome.model.description().card.clone();
    Ok(Trained { figures, ..finish(options.output, &results, &Vec::from_iter(runs), card)? })
}
