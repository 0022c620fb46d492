//! Trains a translator on a corpus of pairs.

mod pairs;

use std::collections::BTreeMap;
use std::path::Path;

use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::{About, Error, Result, files};
use etymon_learn::Schedule;
use etymon_learn::translate::{Course, Longest, Score, Shape, Translator, Tuning, limits};
use serde::Deserialize;

use super::{Options, Trained, finish};
use pairs::Corpus;

const MODEL: &str = "translator.safetensors";
const ADAPTER: &str = "adapter.safetensors";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    longest: Longest,
    validation_pairs: usize,
    #[serde(default)]
    projection_steps: u32,
    model: Option<Shape>,
    #[serde(default)]
    tuning: Tuning,
    schedule: Schedule,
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

pub fn translator(folder: &Path, start: Option<&Path>, options: &Options) -> Result<Trained> {
    let (recipe, text): (Recipe, _) =
        options.begin(include_str!("../../../recipes/translator.toml"))?;
    let mut corpus =
        Corpus::read(folder, recipe.longest, recipe.validation_pairs, options.progress)?;
    let credits = folder.join("card.json");
    let credits =
        if credits.exists() { files::read_utf8(&credits, SIDE_FILE_BYTES)? } else { String::new() };
    let model = match (start, recipe.model) {
        (Some(path), _) => {
            read_translator(path, None)?.extended(&corpus.tokens, recipe.longest, options.seed)
        }
        (None, Some(shape)) => Translator::new(shape, &corpus.tokens, recipe.longest, options.seed),
        _ => return Err(Error::new("the recipe", "has no `model`")),
    }
    .about("the recipe")?;
    corpus.renumber(&model);
    let course = Course {
        training: &corpus.training,
        validation: &corpus.validation,
        fingerprint: corpus.fingerprint(),
        tuning: recipe.tuning,
        projection_steps: recipe.projection_steps,
        schedule: &recipe.schedule,
    };
    let card = |model: &Translator, score: Score| {
        format!(
            "Translator ({}) of {} parameters. On {} held-out pairs, its loss is {:.4} and {:.2}% are exact.\n\n\
             Corpus, of {} training pairs:\n{credits}\n\nRecipe, with seed {}:\n{text}",
            model.architecture(),
            model.parameters(),
            corpus.validation.len(),
            score.loss,
            100.0 * score.exact,
            corpus.training.len(),
            options.seed,
        )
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
    let file = outcome.model.write();
    let mut results = vec![(MODEL, &file[..])];
    results.extend(outcome.adapter.as_deref().map(|adapter| (ADAPTER, adapter)));
    let (runs, card) = (
        &runs[usize::from(recipe.projection_steps == 0)..],
        outcome.model.description().card.clone(),
    );
    Ok(Trained { figures, ..finish(options.output, &results, runs, card)? })
}
