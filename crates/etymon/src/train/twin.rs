//! Trains the encoder's twin for source, on a corpus and the source that it was compiled from.

use etymon_compile::binaries::source_trees;
use etymon_core::Result;
use etymon_core::corpus::Entry;
use etymon_learn::functions::{Build, Scope, twin};
use rayon::prelude::*;

use super::{Options, Trained, credits, finish};
use crate::cases::is_plain;
use crate::models::TWIN;
use crate::pairs::{self, Corpus, Readings};
use crate::{Models, samples};

/// The builds whose vectors the source is drawn to.
const TARGETS: [(&str, &str); 3] = [("gcc", "O2"), ("clang", "O2"), ("gcc", "Os")];

pub fn twin(corpus: &Corpus, options: &Options) -> Result<Trained> {
    let (recipe, recipe_text, _claim) =
        options.begin("twin", include_str!("../../recipes/twin.toml"))?;
    let encoder = Models { folder: Some(options.output.to_owned()) }.encoder()?;
    let (credits, trees) =
        (credits(&corpus.builds)?, source_trees(&corpus.manifest, &corpus.cache)?);
    let is_target =
        |entry: &Entry| TARGETS.iter().any(|(by, level)| is_plain(&entry.config, by, level));
    let packages =
        samples::packages(samples::load(&corpus.builds, is_target, options.progress, |it| it)?);

    options.progress.stage("reading source", packages.len() as u64);
    let vectors = |Build { program, identities, .. }: &Build| {
        let vectors = encoder.embed(program, Scope::Body, <[f32]>::to_vec);
        identities.iter().zip(vectors).filter_map(|(it, vector)| Some(((*it)?, vector))).collect()
    };
    let pair = |package: etymon_learn::functions::Package| {
        let tree = trees.iter().find(|tree| tree.package == package.name)?;
        let readings = pairs::read(tree, &package, false);
        options.progress.advance(1);
        let skip = |error| options.progress.note(&format!("skipped {error}"));
        let Readings { in_tree, alone } = readings.map_err(skip).ok()?;
        let builds = package.builds.iter().map(vectors).collect();
        Some(twin::Package { held_out: package.held_out, readings: vec![in_tree, alone], builds })
    };
    let packages: Vec<_> = packages.into_par_iter().with_max_len(1).filter_map(pair).collect();

    let (run, mut card) = (options.run("twin"), String::new());
    let model = twin::train(&encoder, &packages, &recipe, &run, &mut |score| {
        card = format!(
            "Twin of the encoder {} for source. Recall@1 among 1,024 functions of held-out packages, \
             half of them read without their headers: {score:.3}.\n\nOf these, the packages that are \
             built from source:\n\n{credits}\n\nRecipe, with seed {}:\n{recipe_text}",
            encoder.id, options.seed
        );
        card.clone()
    })?;
    finish(options.output, &[(TWIN.file, &model)], &[run], card)
}
