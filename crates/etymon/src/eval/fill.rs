//! Cuts holes out of held-out functions, and asks each model of `fill` for them back.

use std::collections::BTreeMap;
use std::path::Path;

use etymon_binary::asm::{Access, Class, Field, Shape};
use etymon_core::corpus::Split;
use etymon_core::progress::Progress;
use etymon_core::{Error, Result};
use fastrand::Rng;
use rayon::prelude::*;

use super::{Figure, Report};
use crate::corpus::asm::Functions;
use crate::fill::Sampling;
use crate::fill::evidence::{Partial, Scene, Step};
use crate::fill::line::{Line, lines};
use crate::fill::models::{Model, Network, Ngrams, Oracle, Question, Vocabulary, vocabulary};

const SPANS: [usize; 4] = [1, 2, 3, 5];
const BASELINE_VOCABULARY: vocabulary::Sizes = vocabulary::Sizes { shapes: 1024, numbers: 1024 };
const CALIBRATION_BANDS: usize = 5;

pub struct FillOptions<'a> {
    /// Names of shipped models, or files.
    pub models: &'a [String],
    pub sampling: Sampling,
    /// Of one instruction. Each longer span gets a third as many.
    pub holes: usize,
    /// How many the baseline learns from.
    pub baseline_holes: usize,
    pub progress: &'a dyn Progress,
}

/// A figure's place in the report, its name, and whether one try was a hit.
type Mark = (usize, String, bool);
/// Hits and tries, by the figure's place in the report and its name.
type Marks = BTreeMap<(usize, String), [f64; 2]>;

fn kind(line: &Line) -> &'static str {
    use Class::*;
    match line.class() {
        Call | Jump | IndirectJump | Branch | Return | Trap => "control flow",
        Zero | Sum | Address | Compare | Test | Add | Subtract | Logic | Shift | Multiply => {
            "arithmetic"
        }
        Push | Pop => "memory",
        _ if line.effects.access != Access::None => "memory",
        _ => "other",
    }
}

/// Whether the model's first choice for one masked token is right. Of the options, only those
/// count that give an instruction of the hole's length with the other tokens.
fn token_is_right(
    model: &Model,
    oracle: &mut dyn Oracle,
    step: &Step,
    line: &Line,
    field: Field,
) -> bool {
    let (vocabulary, others) = (&model.vocabulary, Partial::masking(line.tokens, field));
    let question = Question::new(vocabulary, step, others, field);
    let mut options =
        Vec::from_iter(oracle.weigh(std::slice::from_ref(&question)).into_iter().enumerate());
    options.sort_by(|a, b| b.1.total_cmp(&a.1));
    let fits = |value: &i64| {
        let (tokens, shape): (_, Shape) = (others.with(field, *value).tokens, line.shape());
        let is_alike =
            tokens.shape.length() == shape.length() && tokens.shape.fields() == shape.fields();
        is_alike
            && *value != etymon_binary::asm::UNKNOWN
            && tokens.assemble(line.start as usize, step.scene.function_bytes as usize).is_some()
    };
    options.iter().map(|&(option, _)| question.menu.value(vocabulary, option)).find(fits)
        == Some(line.tokens.get(field))
}

/// Marks one hole. Also returns the first candidate's probability, and whether it was right.
fn attempt(
    model: &Model,
    function: &[Line],
    hidden: std::ops::Range<usize>,
) -> (Vec<Mark>, (f32, bool)) {
    let (scene, lines) = (Scene::cut(function, hidden.clone()), &function[hidden]);
    let (oracle, mut marks) = (&mut *model.oracle(&scene), Vec::new());
    let mut groups = vec![(10 * lines.len(), format!("span {}", lines.len()))];
    if let [line] = lines {
        groups.push((11, format!("span 1, {}", kind(line))));
        let step = Step::new(&scene, Vec::new());
        for field in line.shape().fields() {
            let right = token_is_right(model, oracle, &step, line, field);
            let names: &[&str] = match field {
                Field::Shape => &["mnemonics"],
                Field::Displacement | Field::Immediate | Field::Scale => {
                    &["operands", "operands, numbers"]
                }
                Field::Target => &["operands", "operands, targets"],
                _ => &["operands", "operands, registers"],
            };
            marks.push((0, "tokens".to_owned(), right));
            marks.extend(names.iter().map(|&name| (1, name.to_owned(), right)));
        }
    }
    let found = model.propose(oracle, &scene, &[], 5);
    let rank = found.fillings.iter().position(|filling| filling.is(lines));
    for (place, name) in groups {
        marks.extend(
            [1, 5].map(|top| {
                (place, format!("{name}, top {top}"), rank.is_some_and(|rank| rank < top))
            }),
        );
    }
    let stated = found.fillings.first().map_or(0.0, |best| best.probability / found.total);
    (marks, (stated, found.right(lines) == Some(0)))
}

fn measure(model: &Model, functions: &Functions, options: &FillOptions) -> Marks {
    let count = |span| if span == 1 { options.holes } else { options.holes.div_ceil(3) };
    let holes = Vec::from_iter(
        SPANS.into_iter().flat_map(|span| (0..count(span)).map(move |hole| (span, hole))),
    );
    options.progress.stage(model.kind(), holes.len() as u64);
    let attempt = |(span, hole): (usize, usize)| {
        let rng = &mut Rng::with_seed(options.sampling.seed ^ (span << 32 | hole) as u64).fork();
        let function = lines(functions.draw(rng).iter().copied(), 0);
        let first = rng.usize(..=function.len().checked_sub(span)?);
        options.progress.advance(1);
        // Padding is easy, and nobody asks for it.
        let is_padded = function[first..][..span].iter().any(|line| line.class() == Class::NoOp);
        (!is_padded).then(|| attempt(model, &function, first..first + span))
    };
    let attempts: Vec<_> = holes.into_par_iter().filter_map(attempt).collect();
    let (mut marks, mut bands) = (Marks::new(), [0.0; CALIBRATION_BANDS]);
    for (own, (probability, right)) in &attempts {
        for (place, name, right) in own {
            let [hits, tries] = marks.entry((*place, name.clone())).or_default();
            (*hits, *tries) = (*hits + f64::from(*right), *tries + 1.0);
        }
        let band = ((probability * CALIBRATION_BANDS as f32) as usize).min(CALIBRATION_BANDS - 1);
        bands[band] += f64::from(*probability) - f64::from(*right);
    }
    marks.insert(
        (usize::MAX, "calibration error".into()),
        [bands.map(f64::abs).iter().sum(), attempts.len().max(1) as f64],
    );
    marks
}

pub fn fill(corpus: &Path, options: &FillOptions) -> Result<Report> {
    let models = options
        .models
        .iter()
        .map(|name| Model::open(name, options.sampling))
        .collect::<Result<Vec<_>>>()?;
    if options.holes == 0 {
        return Err(Error::new("--holes", "must be at least 1"));
    }
    let held_out = Functions::read(corpus, Split::Validation)?;
    let baseline = match options.baseline_holes {
        0 => Marks::new(),
        holes => {
            let training = Functions::read(corpus, Split::Train)?;
            let network = Network::Ngrams(Ngrams::count(
                &training,
                holes,
                &mut Rng::with_seed(options.sampling.seed),
            ));
            let vocabulary = Vocabulary::count(training.instructions(), BASELINE_VOCABULARY);
            measure(&Model { vocabulary, network, scorers: Default::default() }, &held_out, options)
        }
    };
    let mut figures = Vec::new();
    for (name, model) in options.models.iter().zip(&models) {
        figures.extend(measure(model, &held_out, options).into_iter().map(
            |(key, [hits, tries])| Figure {
                name: format!("{name}: {}", key.1),
                value: Some(hits / tries),
                baseline: baseline.get(&key).map(|[hits, tries]| hits / tries),
                count: tries as usize,
            },
        ));
    }
    Ok(Report::new(
        "fill",
        "back-off n-grams of instructions, counted on the corpus's training packages",
        figures,
    ))
}
