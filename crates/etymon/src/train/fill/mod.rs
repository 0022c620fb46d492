//! Trains the two models of `fill` on a corpus of tokens, and calibrates them.

mod judges;

use std::collections::BTreeMap;
use std::path::Path;

use etymon_core::corpus::Split;
use etymon_core::{About, Error, Result};
use etymon_learn::Schedule;
use etymon_learn::holes::diffusion::{self as denoising, DIFFUSION};
use etymon_learn::holes::masked::{self as masking, MASKED};
use etymon_learn::holes::{self, Architecture, Course, Kind, Scorers};
use fastrand::Rng;
use serde::Deserialize;

use super::{Options, Trained, finish};
use crate::corpus::asm::{Functions, Shard};
use crate::fill::DEFAULT_SAMPLING;
use crate::fill::drill::Drill;
use crate::fill::evidence::Edition;
use crate::fill::models::{self, Model, Network, Vocabulary, vocabulary};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe<Sizes> {
    /// In place of `vocabulary` and `model`: a shipped model or a file to go on from.
    from: Option<String>,
    /// In place of the schedule's steps: how often the model is to see as many instructions as the
    /// corpus has.
    epochs: Option<f64>,
    validation_batches: Option<usize>,
    calibration_holes: usize,
    /// As in `Drill`; by default 1.
    easy: Option<f32>,
    #[serde(default)]
    evidence: Edition,
    vocabulary: Option<vocabulary::Sizes>,
    model: Option<Sizes>,
    /// Without one, the network of `from` is left as it is.
    schedule: Option<Schedule>,
    guide: Option<judges::Recipe>,
    critic: Option<judges::Recipe>,
}

/// What differs between training the two models.
trait Subject: Architecture + 'static {
    const RECIPE: &str;

    fn kind() -> &'static Kind<Self>;
    /// The instructions in one example.
    fn positions(&self) -> usize;
    fn lesson(
        &self,
        drill: Drill,
        vocabulary: &Vocabulary,
        size: usize,
        rng: &mut Rng,
    ) -> Self::Lesson;
    fn figures(model: &holes::Model<Self>, lessons: &[Self::Lesson]) -> Vec<(&'static str, f64)>;
    fn wrap(model: holes::Model<Self>) -> Network;
    fn unwrap(network: Network) -> Option<holes::Model<Self>>;
}

impl Subject for masking::Sizes {
    const RECIPE: &str = include_str!("../../../recipes/masked.toml");

    fn kind() -> &'static Kind<Self> {
        &MASKED
    }

    fn positions(&self) -> usize {
        self.window
    }

    fn lesson(
        &self,
        drill: Drill,
        vocabulary: &Vocabulary,
        size: usize,
        rng: &mut Rng,
    ) -> Self::Lesson {
        models::masked::lesson(drill, vocabulary, size, self.window, rng)
    }

    /// The sizes of a batch, from which its work can be told.
    fn figures(_: &holes::Model<Self>, lessons: &[Self::Lesson]) -> Vec<(&'static str, f64)> {
        let mean = |count: fn(&Self::Lesson) -> usize| {
            lessons.iter().map(count).sum::<usize>() as f64 / lessons.len() as f64
        };
        vec![
            ("window_tokens", mean(|it| it.windows.items())),
            ("instructions", mean(|it| it.questions.holes.len())),
            ("choices", mean(|it| it.questions.steps.len())),
            ("options", mean(|it| it.questions.choices.options.items())),
            ("clued_options", mean(|it| it.questions.clues.count())),
            ("clues", mean(|it| it.questions.clues.items())),
            ("neighbour_tokens", mean(|it| it.questions.neighbours.items())),
            ("known_tokens", mean(|it| it.questions.known.items())),
            ("details", mean(|it| it.questions.details.items())),
            ("facts", mean(|it| it.questions.facts.items())),
        ]
    }

    fn wrap(model: holes::Model<Self>) -> Network {
        Network::Masked(model.into())
    }

    fn unwrap(network: Network) -> Option<holes::Model<Self>> {
        if let Network::Masked(model) = network { Some(*model) } else { None }
    }
}

impl Subject for denoising::Sizes {
    const RECIPE: &str = include_str!("../../../recipes/diffusion.toml");

    fn kind() -> &'static Kind<Self> {
        &DIFFUSION
    }

    fn positions(&self) -> usize {
        2 * self.context + self.slots
    }

    fn lesson(
        &self,
        drill: Drill,
        vocabulary: &Vocabulary,
        size: usize,
        rng: &mut Rng,
    ) -> Self::Lesson {
        models::diffusion::lesson(drill, vocabulary, size, self, rng)
    }

    fn figures(model: &holes::Model<Self>, _: &[Self::Lesson]) -> Vec<(&'static str, f64)> {
        vec![("collapse", model.collapse().into())]
    }

    fn wrap(model: holes::Model<Self>) -> Network {
        Network::Diffusion(model.into(), DEFAULT_SAMPLING)
    }

    fn unwrap(network: Network) -> Option<holes::Model<Self>> {
        if let Network::Diffusion(model, _) = network { Some(*model) } else { None }
    }
}

impl<A: Subject> Recipe<A> {
    /// An error is the cause alone.
    fn check(&self) -> Result<(), &'static str> {
        let has_length = |schedule: &Schedule| self.epochs.is_some() != (schedule.steps > 0);
        if !self
            .schedule
            .as_ref()
            .map_or(self.from.is_some(), |it| has_length(it) && self.validation_batches > Some(0))
        {
            return Err(
                "needs `validation_batches`, a `[schedule]`, and either `epochs` or `steps`",
            );
        }
        if !self.easy.is_none_or(|easy| (0.01..=1.0).contains(&easy)) {
            return Err("`easy` is from 0.01 to 1");
        }
        Ok(())
    }

    /// The model that training begins with.
    fn first_model(
        &self,
        training: &Functions,
        seed: u64,
    ) -> Result<(holes::Model<A>, Vocabulary)> {
        let (model, vocabulary) = match (&self.from, self.vocabulary, self.model) {
            (None, Some(counts), Some(sizes)) => {
                let vocabulary =
                    Vocabulary::count(training.instructions(), counts).with(self.evidence);
                ((A::kind().new)(sizes, vocabulary.language(), seed), vocabulary)
            }
            (Some(name), None, None) => {
                let Model { vocabulary, network, .. } = Model::open(name, DEFAULT_SAMPLING)?;
                let model =
                    A::unwrap(network).ok_or(format!("is not a {} model", A::KIND)).about(name)?;
                let (card, vocabulary) =
                    (model.header.card.clone(), vocabulary.with(self.evidence));
                let mut grown = (A::kind().grow)(model, vocabulary.language());
                grown.iter_mut().for_each(|it| it.header.card.clone_from(&card));
                (grown, vocabulary)
            }
            _ => {
                return Err(Error::new(
                    "the recipe",
                    "needs either `from`, or `[vocabulary]` and `[model]`",
                ));
            }
        };
        Ok((model.about("the recipe")?, vocabulary))
    }
}

fn credits(functions: &Functions) -> String {
    let credit = |it: &Shard| {
        format!("{} ({})", it.package, it.licence.as_deref().unwrap_or("licence not stated"))
    };
    Vec::from_iter(functions.shards.iter().map(credit)).join(", ")
}

fn train<A: Subject>(corpus: &Path, options: &Options) -> Result<Trained> {
    let (recipe, text, _claim): (Recipe<A>, _, _) = options.begin(A::KIND, A::RECIPE)?;
    recipe.check().about("the recipe")?;
    let judges = [&recipe.guide, &recipe.critic];
    judges.into_iter().flatten().try_for_each(judges::Recipe::check).about("the recipe")?;
    let splits =
        [Functions::read(corpus, Split::Train)?, Functions::read(corpus, Split::Validation)?];
    let drills @ [training, validation] =
        splits.each_ref().map(|functions| Drill { functions, easy: recipe.easy.unwrap_or(1.0) });
    let (mut model, vocabulary) = recipe.first_model(training.functions, options.seed)?;
    let (sizes, parameters) = (model.header.sizes, model.header.parameters().about("the recipe")?);
    let (mut figures, mut runs) = (BTreeMap::from([("parameters", parameters as f64)]), Vec::new());

    if let (Some(schedule), Some(batches)) = (&recipe.schedule, recipe.validation_batches) {
        let instructions: usize = training.functions.shards.iter().map(|it| it.instructions).sum();
        let in_a_step = sizes.positions() as f64
            * f64::from(schedule.batch)
            * f64::from(schedule.batches_in_a_step());
        let steps = |epochs: f64| (epochs * instructions as f64 / in_a_step).ceil() as u32;
        let (rng, run) = (&mut Rng::with_seed(0), options.run(A::KIND));
        let lessons = Vec::from_iter(
            (0..batches)
                .map(|_| sizes.lesson(validation, &vocabulary, schedule.batch as usize, rng)),
        );
        let course = Course {
            draw: &|size, rng: &mut Rng| sizes.lesson(training, &vocabulary, size, rng),
            validation: &lessons,
            fingerprint: format!(
                "{:?}, corpus {:x}",
                (&recipe.from, recipe.vocabulary, recipe.evidence, recipe.easy),
                training.functions.fingerprint
            ),
            schedule: &Schedule {
                steps: recipe.epochs.map_or(schedule.steps, steps),
                ..schedule.clone()
            },
            run: &run,
        };
        model = (A::kind().train)(model, &course)?;
        figures.extend(A::figures(&model, &lessons));
        runs.push(run);
    }

    let mut whole = Model { vocabulary, network: A::wrap(model), scorers: Scorers::default() };
    judges::train(&mut whole, judges, drills, options)?;
    let holes = recipe.calibration_holes;
    let (reranking, right) = judges::calibrate(&whole, validation, holes, options.progress);
    let mut model = A::unwrap(whole.network).expect("the network is as it was");
    let earlier = recipe
        .from
        .as_ref()
        .map(|_| format!("\nIt went on from this model:\n\n{}", model.header.card));
    let card = format!(
        "A {} model of {parameters} parameters. Before reranking, its first candidate is right for {right} of \
         {holes} held-out holes of 1 to 8 instructions.\n\nTrained on: {}.\n\nValidated on: {}.\n\nRecipe, with seed {}:\n{text}{}",
        A::KIND,
        credits(training.functions),
        credits(validation.functions),
        options.seed,
        earlier.unwrap_or_default(),
    );
    (model.header.reranking, model.header.card) = (reranking, card.clone());
    let (name, file) =
        (format!("{}.safetensors", A::KIND), (A::kind().write)(&model, &whole.scorers));
    Ok(Trained { figures, ..finish(options.output, &[(&name, &file)], &runs, card)? })
}

pub fn masked(corpus: &Path, options: &Options) -> Result<Trained> {
    train::<masking::Sizes>(corpus, options)
}

pub fn diffusion(corpus: &Path, options: &Options) -> Result<Trained> {
    train::<denoising::Sizes>(corpus, options)
}
