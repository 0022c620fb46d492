//! Trains the matcher, a stage at a time, on the situations that it meets: a user's own reference,
//! another build of an indexed library, other people's programs, and programs with nothing known.

use std::path::Path;

use etymon_core::corpus::Split;
use etymon_core::symbol::source_name;
use etymon_core::{About, Error, Result};
use etymon_index::Catalog;
use etymon_learn::Schedule;
use etymon_learn::ranker::{Choice, MOST_STAGES, Ranker};
use fastrand::Rng;
use rayon::prelude::*;
use serde::Deserialize;

use super::{Options, Trained, credits, finish};
use crate::Models;
use crate::cases::{self, Case, is_plain};
use crate::matcher::{EVIDENCE, Hearing, Matching};
use crate::models::MATCHER;
use crate::samples::{is_called, is_rust, is_scored};

/// Packages that share one user's index.
const PACKAGES_PER_INDEX: usize = 6;
/// Builds of each package that are asked of it.
const ASKED_BUILDS: usize = 4;
/// Indexes made with some builds of each library left out, to be asked.
const FOLDS: usize = 4;
/// Functions of one file that are trained on, so that no large library outvotes the rest.
const CHOICES_PER_FILE: usize = 1200;

/// The share of functions whose hash is spoiled, so that a patched one keeps its name.
const PATCHED: f32 = 0.02;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    stages: usize,
    hidden: Vec<usize>,
    schedule: Schedule,
}

pub struct Corpora<'a> {
    /// Packages that were each built several ways.
    pub builds: &'a Path,
    /// The references of the built-in index.
    pub index: &'a Path,
    /// Other people's programs.
    pub wild: &'a Path,
}

/// A catalog, and the files to match against it.
struct Exercise<'a> {
    catalog: Catalog,
    asked: Vec<&'a Case>,
}

fn own_references<'a>(builds: &'a [Case], rng: &mut Rng) -> Vec<Exercise<'a>> {
    let mut exercises = Vec::new();
    for split in [Split::Train, Split::Validation] {
        let mut packages =
            cases::by_package(builds.iter().filter(|case| case.entry.split == split));
        rng.shuffle(&mut packages);
        packages.iter_mut().for_each(|builds| rng.shuffle(builds));
        for builds in packages.iter_mut().filter(|_| rng.u8(..3) > 0) {
            // Most references are optimised as releases are.
            builds.sort_by_key(|case| !is_plain(&case.entry.config, "gcc", "O2"));
        }
        let groups: Vec<_> = packages.chunks(PACKAGES_PER_INDEX).collect();
        for (number, group) in groups.iter().enumerate() {
            let mut asked: Vec<&Case> = group
                .iter()
                .flat_map(|builds| builds.iter().skip(1).take(ASKED_BUILDS))
                .copied()
                .collect();
            // Sometimes the very build that was indexed.
            asked.extend(group.iter().take(2).map(|builds| builds[0]));
            if groups.len() > 1 {
                asked.extend(
                    groups[(number + 1) % groups.len()]
                        .iter()
                        .take(3)
                        .filter_map(|builds| builds.last()),
                );
            }
            exercises.push(Exercise {
                catalog: cases::catalog(group.iter().map(|builds| builds[0])),
                asked,
            });
        }
    }
    exercises
}

fn left_out_builds<'a>(references: &'a [Case], fold: usize, rng: &mut Rng) -> Exercise<'a> {
    let (mut kept, mut asked): (Vec<&Case>, Vec<&Case>) = Default::default();
    for library in cases::by_package(references) {
        let chosen = library[rng.usize(..library.len())].origin();
        // Users' programs are often of a version that the index lacks.
        let is_left_out = |case: &Case| {
            case.origin() == chosen || (fold > 0 && case.origin().version == chosen.version)
        };
        kept.extend(library.iter().filter(|case| !is_left_out(case)));
        asked.extend(library.iter().filter(|case| case.origin() == chosen));
    }
    Exercise { catalog: cases::catalog(kept), asked }
}

/// A sample of the coming stage's decisions, with their right answers.
fn choices(case: &Case, matching: &Matching) -> Vec<Choice> {
    let share = CHOICES_PER_FILE as f32 / case.program.functions.len() as f32;
    matching.hear(|hearings| {
        let choice = |Hearing { function, candidates, evidence, .. }| {
            let truth = &case.program.functions[function];
            let right = candidates
                .iter()
                .map(|candidate| is_called(truth, matching.catalog.name(candidate.symbol)))
                .collect();
            // One function of Rust's library has another symbol in each release.
            let is_unknowable = truth.names.first().is_some_and(|name| is_rust(source_name(name)))
                && candidates
                    .iter()
                    .any(|candidate| is_rust(matching.catalog.name(candidate.symbol)));
            (is_scored(truth) && !is_unknowable && Rng::with_seed(truth.address).f32() < share)
                .then_some(Choice { evidence, right })
        };
        hearings.into_iter().filter_map(choice).collect()
    })
}

pub fn matcher(corpora: &Corpora, options: &Options) -> Result<Trained> {
    let (recipe, recipe_text, _claim): (Recipe, _, _) =
        options.begin("matcher", include_str!("../../recipes/matcher.toml"))?;
    if !(1..=MOST_STAGES).contains(&recipe.stages) {
        return Err(Error::new("the recipe", format!("`stages` must be from 1 to {MOST_STAGES}")));
    }
    let mut ranker = Ranker::new(EVIDENCE, &recipe.hidden).about("the recipe")?;
    let encoder = Models { folder: Some(options.output.to_owned()) }.encoder()?;
    let load = |folder| cases::load(folder, |_| true, &encoder, options.progress);
    let (builds, references, wild) =
        (load(corpora.builds)?, load(corpora.index)?, load(corpora.wild)?);

    let rng = &mut Rng::with_seed(options.seed);
    let mut exercises = own_references(&builds, rng);
    exercises.extend((0..FOLDS).map(|fold| left_out_builds(&references, fold, rng)));
    let unrelated: Vec<&Case> = cases::by_package(&builds)
        .into_iter()
        .map(|builds| builds[rng.usize(..builds.len())])
        .collect();
    // A program linked on a common distribution has the very code that the index was made from.
    let indexed: Vec<&Case> = (0..2)
        .flat_map(|_| cases::by_package(&references))
        .map(|files| files[rng.usize(..files.len())])
        .collect();
    let asked = wild.iter().chain(unrelated).chain(indexed).collect();
    exercises.push(Exercise { catalog: cases::catalog(&references), asked });
    let asked = exercises
        .iter()
        .flat_map(|exercise| exercise.asked.iter().map(|&case| (case, &exercise.catalog)));
    let mut matchings: Vec<_> = Vec::from_iter(asked)
        .into_par_iter()
        .map(|(case, catalog)| (case, case.against(catalog, PATCHED)))
        .collect();

    let runs: Vec<_> =
        (0..recipe.stages).map(|stage| options.run(&format!("matcher-{stage}"))).collect();
    let mut score = 0.0;
    for (stage, run) in runs.iter().enumerate() {
        let [training, validation]: [Vec<Choice>; 2] =
            [Split::Train, Split::Validation].map(|split| {
                let of_split = matchings.par_iter().filter(|(case, _)| case.entry.split == split);
                of_split.flat_map_iter(|(case, matching)| choices(case, matching)).collect()
            });
        options.progress.note(&format!(
            "stage {} of {}: {} decisions",
            stage + 1,
            recipe.stages,
            training.len()
        ));
        score = ranker.add_stage(&training, &validation, &recipe.schedule, run)?;
        if stage + 1 < recipe.stages {
            matchings.par_iter_mut().for_each(|(_, matching)| matching.advance(&ranker));
        }
    }
    ranker.card = format!(
        "Matcher. Mean log-likelihood of the last stage's held-out decisions: {score:.3}.\n\n\
         Besides the encoder's packages and the built-in index's:\n\n{}\n\nRecipe, with seed {}:\n{recipe_text}",
        credits(corpora.wild)?,
        options.seed
    );
    finish(options.output, &[(MATCHER.file, &ranker.write())], &runs, ranker.card.clone())
}
