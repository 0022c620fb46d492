//! Trains an autoencoder on a file of tokens, and measures it beside PCA.

use std::path::Path;

use etymon_core::Result;
use etymon_learn::autoencoder::{Autoencoder, Errors, Recipe};

use super::{Options, Trained, finish};
use crate::tokens::read_text;

/// What takes the place of the recipe's sizes.
#[derive(Debug, Clone, Default)]
pub struct Sizes {
    pub dimensions: Option<usize>,
    pub hidden: Option<Vec<usize>>,
}

/// `corpus` has a document a line, with white space between its tokens.
pub fn autoencoder(corpus: &Path, sizes: Sizes, options: &Options) -> Result<Trained> {
    let (mut recipe, _, _claim): (Recipe, _, _) =
        options.begin("autoencoder", include_str!("../../recipes/autoencoder.toml"))?;
    recipe.dimensions = sizes.dimensions.unwrap_or(recipe.dimensions);
    recipe.hidden = sizes.hidden.unwrap_or(recipe.hidden);
    let (name, run) = (corpus.display().to_string(), options.run("autoencoder"));
    let (model, errors) = Autoencoder::train(&read_text(corpus)?, &name, &recipe, &run)?;

    let Errors { autoencoder, pca, mean, rows } = errors;
    let card = format!(
        "{} autoencoder, {} dimensions. Squared error on {rows} held-out lines: {autoencoder:.4}; \
         PCA {pca:.4}; the mean {mean:.4}.\n\nTrained on {}, with seed {}: {recipe:#?}",
        if recipe.hidden.is_empty() { "Linear" } else { "Deep" },
        recipe.dimensions,
        corpus.file_name().unwrap_or_default().display(),
        options.seed,
    );
    let file = model.write(&card);
    let trained = finish(options.output, &[("autoencoder.safetensors", &file)], &[run], card)?;
    let figures = [("error", autoencoder), ("pca_error", pca), ("mean_error", mean)].into();
    Ok(Trained { figures, ..trained })
}
