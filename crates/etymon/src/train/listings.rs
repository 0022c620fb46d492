//! Trains the DPCNN or ncc on labelled programs, and on their IR.

use std::path::Path;

use etymon_compile::llvm::Llvm;
use etymon_core::{About, Error, Result};
use etymon_learn::listings::{self, Recipe};

use super::{Options, Trained, finish};
use crate::passes::programs::{Compiled, Labelled};
use crate::passes::{Sequence, Tools};

#[derive(Debug, Clone, Copy)]
pub enum Encoder {
    Dpcnn,
    Ncc,
}

impl Encoder {
    pub(crate) fn recipe(self) -> &'static str {
        match self {
            Self::Dpcnn => include_str!("../../recipes/dpcnn.toml"),
            Self::Ncc => include_str!("../../recipes/ncc.toml"),
        }
    }
}

pub struct ListingData<'a> {
    /// Records whose labels say which do the same thing.
    pub records: &'a Path,
    /// The same, with other labels.
    pub validation: &'a Path,
    /// The most records that are taken of one label.
    pub per_label: usize,
    /// Without any, no compiler is needed.
    pub sequences: &'a [Sequence],
    pub tools: &'a Tools,
}

pub fn listings(encoder: Encoder, data: &ListingData, options: &Options) -> Result<Trained> {
    let command = format!("{encoder:?}").to_lowercase();
    let (recipe, recipe_text, _claim): (Recipe, _, _) =
        options.begin(&command, encoder.recipe())?;
    recipe.check().about("the recipe")?;
    let name = recipe.layout.name();
    if !name.eq_ignore_ascii_case(&command) {
        return Err(Error::new("the recipe", format!("is one for `etymon train {name}`")));
    }
    let llvm = (!data.sequences.is_empty()).then(|| Llvm::find(data.tools)).transpose()?;
    let read = |path| Labelled::read(path, data.per_label, options.progress);
    let (validation, programs) = (read(data.validation)?, read(data.records)?);
    let (mut views, mut taught) = (Vec::new(), "their source alone".to_owned());
    if let Some(llvm) = &llvm {
        let compiled = Compiled::new(llvm, &programs.sources, options.progress)?;
        views =
            compiled.views(llvm, data.sequences, |it, prefix| it.list(prefix), options.progress);
        let sequences = Vec::from_iter(data.sequences.iter().map(Sequence::to_string)).join("; ");
        taught = format!(
            "their source, and their IR from LLVM {} after each of: {sequences}",
            llvm.version
        );
    }
    let corpus = programs.corpus(&Vec::from_iter(&views), &validation);
    let run = options.run(name);
    let mut card = String::new();
    let (model, score) = listings::train(&corpus, &recipe, &run, &mut |score| {
        card = format!(
            "Encoder of statements ({name}). MAP@R on a sample of the validation records: {score:.3}.\n\n\
             Trained on {} records with {} labels: on {taught}.\n\nRecipe, with seed {}:\n{recipe_text}",
            programs.labels.len(),
            corpus.problems.len(),
            options.seed
        );
        card.clone()
    })?;
    let trained =
        finish(options.output, &[(&format!("{name}.safetensors"), &model)], &[run], card)?;
    Ok(Trained { figures: [("validation", score)].into(), ..trained })
}
