//! `train classifier`: learns labels for functions, alerts or executables.

mod background;
mod examples;
pub mod labels;
pub mod samples;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etymon_core::{About, Error, Result, files};
use etymon_learn::Run;
pub use etymon_learn::classifier::Kind;
use etymon_learn::classifier::{Classifier, Shape, sigmoid};
use rayon::prelude::*;
use serde::Deserialize;

use super::{Options, Trained, read_recipe};
use crate::classifier::metrics::{self, Scored};
use crate::classifier::vectors::{FLOW, Vectors};
use crate::classifier::{Facts, Model, SHIPPED, Subject, functions, rounded};
use crate::sources::Language;
use examples::{Example, Role};
use samples::Sample;

const RECIPE: &str = include_str!("../../../recipes/classifier.toml");
pub const FEEDBACK_RECIPE: &str = include_str!("../../../recipes/feedback.toml");

#[derive(Debug, Clone, Default)]
pub struct ClassifierOptions {
    /// Record files, CSV files, SARIF files, and folders with a folder for each label.
    pub data: Vec<PathBuf>,
    pub feedback: Option<PathBuf>,
    /// Code bases whose functions are presumed sound.
    pub background: Vec<PathBuf>,
    /// A model to correct. With feedback alone, it is the shipped one.
    pub adjust: Option<PathBuf>,
    pub kind: Option<Kind>,
    /// Models whose vectors are joined. Without any, those that suit the examples.
    pub vectors: Vec<PathBuf>,
    /// Of two labels, the one that scores are for.
    pub positive: Option<String>,
    pub language: Option<Language>,
    pub source_root: Option<PathBuf>,
    /// Whose the examples are, for the card.
    pub credit: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub folds: usize,
    pub split_by_project: bool,
    /// How many functions are drawn from each code base of the background.
    background_functions: usize,
    /// The share of sound examples that may be flagged.
    flagged_share: f32,
    pub fit: etymon_learn::classifier::Recipe,
}

/// `options.output` is the model's file. Tells `report` of each input that was read or that failed.
pub fn classifier(
    choices: &ClassifierOptions,
    options: &Options,
    mut report: impl FnMut(Result<()>),
) -> Result<Trained> {
    let mut examples = examples::load(choices, &mut report)?;
    let is_feedback = examples.iter().all(|example| example.role == Role::Answer);
    let adjusts_shipped = is_feedback
        && choices.vectors.is_empty()
        && choices.kind.is_none_or(|it| it == Kind::Ridge);
    let base = choices.adjust.as_deref().or(adjusts_shipped.then_some(Path::new(SHIPPED)));
    let kind = choices.kind.unwrap_or(if base.is_some() { Kind::Ridge } else { Kind::Logistic });
    options.device.check()?;
    let reorders = kind == Kind::Ridge && base.is_some();
    let (recipe, recipe_text): (Recipe, _) =
        read_recipe(options.recipe, if reorders { FEEDBACK_RECIPE } else { RECIPE })?;
    let mut output = files::begin(options.output)?;

    let subject = examples[0].subject();
    let base = base.map(|name| open_base(name, subject)).transpose()?;
    let classes = labels::classes(&examples, choices, base.as_ref().map(|base| &base.facts))?;
    if !choices.background.is_empty() {
        if subject != Subject::Functions || classes.len() != 2 || reorders {
            return Err(Error::new(
                "--background",
                "is for functions with two labels, and a `--kind` with a head",
            ));
        }
        background::add(
            &mut examples,
            &choices.background,
            recipe.background_functions,
            &mut report,
        );
    }
    let adjusted = base
        .as_ref()
        .map(|base| format!("\n\nIt adjusts {}, whose card follows.\n\n{}", base.id, base.card));
    let (facts, vectors, classifier) = match base {
        Some(Model { facts, vectors, classifier, .. }) => (facts, vectors, Some(classifier)),
        None => {
            let facts = first_facts(&examples, classes);
            let vectors = choose_vectors(&choices.vectors, &facts, &examples)?;
            (facts, vectors, None)
        }
    };

    options.progress.stage("vectors", examples.len() as u64);
    let rows: Vec<_> = examples
        .par_iter()
        .map(|it| it.row(&vectors))
        .inspect(|_| options.progress.advance(1))
        .collect();
    rows.iter().filter_map(|row| row.as_ref().err()).for_each(|error| report(Err(error.clone())));
    let made =
        examples.iter().zip(&rows).filter_map(|(example, row)| Some((example, row.as_ref().ok()?)));
    let samples = Vec::from_iter(
        made.map(|(example, row)| example.sample(row, &facts.classes, classifier.is_some())),
    );
    let first = samples.first().ok_or("none gave a vector").about("the examples")?.row;
    let shape = Shape {
        groups: first.terms.len(),
        numbers: first.numbers.len(),
        classes: facts.classes.len(),
    };
    if kind == Kind::Ridge && shape.groups == 0 {
        return Err(Error::new(
            "--kind ridge",
            "learns from terms, which only the vectors `flow` have",
        ));
    }
    let is_first = classifier.is_none();
    let mut classifier = classifier.unwrap_or_else(|| Classifier::new(shape));
    let run = Run {
        seed: options.seed,
        device: options.device,
        checkpoint: None,
        progress: options.progress,
    };
    let fitted =
        samples::fit(&mut classifier, &samples, &facts.classes, (kind, &recipe), !reorders, &run)?;

    let mut model = Model { id: String::new(), card: String::new(), facts, vectors, classifier };
    if !reorders && shape.margins() == 1 {
        set_scale(&mut model.facts, &samples, &fitted.margins, recipe.flagged_share, is_first);
    }
    let (figures, summary) = samples::figures(&samples, &fitted.margins, shape);
    let labelled = samples.iter().filter(|sample| sample.class.is_some()).count();
    model.card = format!(
        "Classifier ({}, on {}) of {labelled} {}, in {}.{summary}\n\nClasses: {}.\n\nData: {}\n\nRecipe, with seed {}:\n{recipe_text}{}",
        format!("{kind:?}").to_lowercase(),
        model.vectors.names(),
        subject.plural(),
        fitted.split,
        model.facts.classes.join(", "),
        choices.credit.as_deref().unwrap_or("the user's own."),
        options.seed,
        adjusted.unwrap_or_default(),
    );
    std::io::Write::write_all(&mut output, &model.write()).about(options.output)?;
    files::finish(output, options.output)?;
    Ok(Trained { figures, ..Trained::new(vec![options.output.to_owned()], model.card) })
}

fn open_base(name: &Path, subject: Subject) -> Result<Model> {
    let base = Model::open(Some(name))?;
    match base.facts.subject {
        own if own != subject => {
            Err(Error::new(name, format!("judges {}, and not {}", own.plural(), subject.plural())))
        }
        _ => Ok(base),
    }
}

fn first_facts(examples: &[Example], classes: Vec<String>) -> Facts {
    let languages = BTreeSet::from_iter(examples.iter().filter_map(|it| Some(it.code()?.language)));
    let is_of_flaws = |example: &Example| matches!(example.role, Role::Flawed | Role::Answer);
    Facts {
        subject: examples[0].subject(),
        languages: Vec::from_iter(languages),
        finds_flaws: classes.len() == 2 && examples.iter().any(is_of_flaws),
        classes,
        threshold: 0.5,
        base_rate: 0.5,
    }
}

fn choose_vectors(names: &[PathBuf], facts: &Facts, examples: &[Example]) -> Result<Vectors> {
    let suits_flow =
        facts.classes.len() == 2 && facts.languages.iter().copied().all(functions::is_c);
    let default = [PathBuf::from(match facts.subject {
        Subject::Executables => "functions",
        _ if suits_flow => FLOW,
        _ => "source",
    })];
    let codes = Vec::from_iter(examples.iter().filter_map(Example::code));
    let vectors =
        Vectors::new(if names.is_empty() { &default } else { names }, facts.subject, &codes)?;
    if vectors.has_flow() && !suits_flow {
        return Err(Error::new("--vectors flow", "is for C and C++ with two labels"));
    }
    if facts.subject == Subject::Alerts && facts.classes.len() != 2 {
        return Err(Error::new("the alerts", "must have two labels"));
    }
    Ok(vectors)
}

/// The threshold comes from the background where there is one, since it is what will be scanned.
fn set_scale(
    facts: &mut Facts,
    samples: &[Sample],
    margins: &[f32],
    flagged_share: f32,
    is_first: bool,
) {
    let has_background = samples.iter().any(|sample| sample.stands_for.is_some());
    let is_sound =
        |it: &Sample| if has_background { it.stands_for.is_some() } else { it.class == Some(0) };
    let sound = samples.iter().zip(margins).filter(|(sample, _)| is_sound(sample));
    let scored = sound.map(|(sample, &margin)| Scored {
        score: sigmoid(margin),
        is_true: false,
        weight: sample.size(),
    });
    facts.threshold =
        rounded(metrics::exceeded_by(flagged_share, scored).map_or(0.5, |it| it.clamp(0.5, 0.999)));
    if is_first {
        let flawed = samples.iter().filter(|sample| sample.class == Some(1)).count();
        facts.base_rate = rounded(flawed as f32 / samples.iter().map(Sample::size).sum::<f32>());
    }
}
