//! Fits what corrects a trained network: its guide, its critic and its reranking. Each learns from
//! what those before it really propose.

use etymon_core::Result;
use etymon_core::progress::Progress;
use etymon_learn::holes::scorer::{Contest, Scorer, Sizes};
use etymon_learn::{Run, Schedule};
use fastrand::Rng;
use rayon::prelude::*;
use serde::Deserialize;

use crate::fill::critic;
use crate::fill::drill::Drill;
use crate::fill::evidence::Scene;
use crate::fill::features::{CRITIC_FEATURES, GUIDE_FEATURES};
use crate::fill::line::Line;
use crate::fill::models::{Model, guide};
use crate::fill::rerank::{self, RERANKED};
use crate::fill::search::{Effort, Search};
use crate::train::Options;

/// For each held-out hole.
const TRAINING_HOLES: usize = 16;
/// A critic learns more from many quick searches than from few thorough ones.
const HASTY: Effort = Effort { count: 8, width: 10, margin: 5.0 };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    holes: usize,
    /// Of the hidden layers.
    widths: Vec<usize>,
    schedule: Schedule,
}

/// What `attempt` makes of each of `count` holes. A `stream` of holes differs from any other.
fn each_hole<T: Send>(
    drill: Drill,
    (stream, count): (u64, usize),
    progress: &dyn Progress,
    attempt: impl Fn(&Scene, &[Line]) -> T + Sync,
) -> Vec<T> {
    let one = |hole: usize| {
        let rng = &mut Rng::with_seed(stream << 32 | hole as u64).fork();
        let function = drill.function(rng);
        let span = drill.span(&function, usize::MAX, rng);
        progress.advance(1);
        attempt(&Scene::cut(&function, span.clone()), &function[span])
    };
    (0..count).into_par_iter().map(one).collect()
}

impl Recipe {
    /// An error is the cause alone.
    pub fn check(&self) -> Result<(), String> {
        Sizes { features: 1, widths: self.widths.clone() }.check()
    }

    fn train(
        &self,
        features: u16,
        drills: [Drill; 2],
        options: &Options,
        contests: impl Fn(&Scene, &[Line]) -> Vec<Contest> + Sync,
    ) -> Result<Scorer> {
        let counts = [self.holes, self.holes.div_ceil(TRAINING_HOLES)];
        options.progress.stage("proposing", counts.iter().sum::<usize>() as u64);
        let [training, validation] = [0, 1].map(|split| {
            let holes = (features.into(), counts[split]);
            Vec::from_iter(
                each_hole(drills[split], holes, options.progress, &contests).into_iter().flatten(),
            )
        });
        let (sizes, run) = (
            Sizes { features, widths: self.widths.clone() },
            Run { checkpoint: None, ..options.run("") },
        );
        Scorer::train(sizes, [&training, &validation], &self.schedule, &run)
    }
}

/// `drills` are for training and for validation.
pub fn train(
    model: &mut Model,
    [guide, critic]: [&Option<Recipe>; 2],
    drills: [Drill; 2],
    options: &Options,
) -> Result<()> {
    if let Some(recipe) = guide {
        let contests = |scene: &Scene, hidden: &[Line]| {
            guide::contests(&mut *model.oracle(scene), &model.vocabulary, scene, hidden)
        };
        model.scorers.guide = Some(recipe.train(GUIDE_FEATURES, drills, options, contests)?);
    }
    if let Some(recipe) = critic {
        let contests = |scene: &Scene, hidden: &[Line]| {
            let search =
                Search { scene, vocabulary: &model.vocabulary, pattern: &[], effort: HASTY };
            let found = search.run(&mut *model.oracle(scene));
            let right = found.right(hidden).unwrap_or(found.fillings.len());
            vec![Contest { right, ..critic::contest(&model.vocabulary, scene, &found) }]
        };
        model.scorers.critic = Some(recipe.train(CRITIC_FEATURES, drills, options, contests)?);
    }
    Ok(())
}

/// The weights of the reranking, and for how many of the holes the first filling was right without it.
pub fn calibrate(
    model: &Model,
    held_out: Drill,
    holes: usize,
    progress: &dyn Progress,
) -> (Vec<i32>, usize) {
    progress.stage("calibrating", holes as u64);
    let attempts = each_hole(held_out, (0, holes), progress, |scene, hidden| {
        let found = model.search(&mut *model.oracle(scene), scene, &[], RERANKED);
        (rerank::features(model, scene, &found), found.right(hidden))
    });
    (rerank::fit(&attempts), attempts.iter().filter(|attempt| attempt.1 == Some(0)).count())
}
