//! Trains the model that names functions.

use std::collections::BTreeMap;
use std::path::Path;

use etymon_core::Result;
use etymon_core::progress::Progress;
use etymon_learn::code2vec::{self, Example};

use super::{Options, Trained, finish};
use crate::corpus::source::Split;
use crate::models::CODE2VEC;
use crate::name::lessons;
use crate::sources::{Source, Sources};

/// Trains on a corpus as `etymon corpus source` writes it. Its test split is never read.
pub fn code2vec(corpus: &Path, options: &Options) -> Result<Trained> {
    let (recipe, recipe_text, _claim) =
        options.begin("code2vec", include_str!("../../recipes/code2vec.toml"))?;
    let (validation, validated_on) = read(&Split::Validation.file_in(corpus), options.progress)?;
    let (training, trained_on) = read(&Split::Train.file_in(corpus), options.progress)?;
    let run = options.run("code2vec");
    let mut card = String::new();
    let model = code2vec::train(&training, &validation, &recipe, &run, &mut |score| {
        card = format!(
            "code2vec, trained on {} functions. Sub-token F1 on held-out packages: {score:.3}.\n\n\
             Trained on: {trained_on}.\n\nValidated on: {validated_on}.\n\n\
             Recipe, with seed {}:\n{recipe_text}",
            training.len(),
            options.seed
        );
        card.clone()
    })?;
    finish(options.output, &[(CODE2VEC.file, &model)], &[run], card)
}

/// The examples of a record file, and its packages with their licences.
fn read(path: &Path, progress: &dyn Progress) -> Result<(Vec<Example>, String)> {
    drop(etymon_core::files::open(path, u64::MAX)?);
    let outline = |source: Source| {
        let [package, licence] = ["package", "licence"]
            .map(|field| source.field(field).unwrap_or_else(|| format!("no {field} stated")));
        let tree = source.parse()?;
        let functions = lessons(&source, &tree).map(|it| (it.outline(), it.name_words()));
        Ok((format!("{package} ({licence})"), Vec::from_iter(functions)))
    };
    let (mut examples, mut projects) = (Vec::new(), BTreeMap::new());
    for record in Sources::new(&[path], None).in_parallel(outline) {
        let warn = |error: &_| progress.note(&format!("warning: {error}"));
        let Ok((credit, functions)) = record.inspect_err(warn) else { continue };
        let next = projects.len() as u32;
        let project = *projects.entry(credit).or_insert(next);
        examples.extend(functions.into_iter().map(|(outline, name)| Example {
            outline,
            name,
            project,
        }));
    }
    progress.note(&format!("{}: {} functions", path.display(), examples.len()));
    Ok((examples, Vec::from_iter(projects.into_keys()).join(", ")))
}
