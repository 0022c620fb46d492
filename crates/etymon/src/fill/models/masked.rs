//! Puts holes and questions to the masked model.

use std::ops::Range;

use etymon_binary::asm::Field;
use etymon_learn::holes::Bags;
use etymon_learn::holes::masked::{Encoded, Lesson, Masked, Questions};
use fastrand::Rng;

use super::vocabulary::{EDGE, LABEL};
use super::{Oracle, Question, Vocabulary, spell};
use crate::fill::drill::{Drill, span_length};
use crate::fill::evidence::{Edition, Partial, Scene, Step};
use crate::fill::line::Line;

/// Three lines on each side, the line before a jump to here, the best echo, and a sample of the
/// function's shapes, which tells its compiler. The second edition adds the step's relations.
pub const NEIGHBOURS: [usize; 2] = [9, 13];
const STYLE_SAMPLE: usize = 16;

/// Adds a window of `width` positions from line `first`, in which each of `spans` is one position.
/// Returns those positions.
pub fn add_window(
    windows: &mut Bags,
    vocabulary: &Vocabulary,
    function: &[Line],
    spans: &[Range<usize>],
    (first, width): (isize, usize),
) -> Vec<usize> {
    let is_hidden = |line: usize| spans.iter().any(|span| span.contains(&line));
    let jumps = function
        .iter()
        .enumerate()
        .filter_map(|(place, line)| line.target().filter(|_| !is_hidden(place)));
    let labels = Vec::from_iter(jumps);
    let (mut place, mut positions) = (first, Vec::new());
    for _ in 0..width {
        let span = spans.iter().find(|span| span.start as isize == place);
        let shown = usize::try_from(place)
            .ok()
            .and_then(|place| function.get(span.cloned().unwrap_or(place..place + 1)));
        place += span.map_or(1, |span| span.len() as isize);
        let Some(shown @ [line, ..]) = shown else {
            windows.push([EDGE]);
            continue;
        };
        let bytes = line.start..shown[shown.len() - 1].end;
        let label = labels.iter().any(|label| bytes.contains(label)).then_some(LABEL);
        if span.is_some() {
            positions.push(windows.count());
            windows.push([Vocabulary::hole(bytes.len() as u32)].into_iter().chain(label));
        } else {
            windows.push(vocabulary.line(line).chain(label));
        }
    }
    positions
}

/// The first line of a window that is as near to `centre` as the function's ends allow.
pub fn window_around(centre: isize, lines: usize, width: usize) -> (isize, usize) {
    ((centre - width as isize / 2).min(lines as isize + 1 - width as isize).max(-1), width)
}

pub fn add_step(asked: &mut Questions, vocabulary: &Vocabulary, step: &Step, position: usize) {
    let scene = step.scene;
    let beside = [
        step.before(3),
        step.before(2),
        step.before(1),
        scene.beside(1),
        scene.beside(2),
        scene.beside(3),
    ];
    let add = |bags: &mut Bags, line: Option<&Line>| match line {
        Some(line) => bags.push(vocabulary.line(line)),
        None => bags.push([EDGE]),
    };
    for line in beside.into_iter().chain([step.source(), step.echo().first()]) {
        add(&mut asked.neighbours, line);
    }
    let sample = scene.lines.iter().step_by(scene.lines.len().div_ceil(STYLE_SAMPLE));
    let shapes = sample.map(Line::shape).filter(|shape| shape.length() > 0);
    asked.neighbours.push(shapes.map(|shape| vocabulary.token(Field::Shape, shape.0.into())));
    if vocabulary.edition == Edition::Second {
        step.relations().into_iter().for_each(|line| add(&mut asked.neighbours, line));
    }
    step.facts(vocabulary.edition, |fact| asked.facts.add(fact));
    asked.facts.close();
    asked.holes.push(position);
}

/// About the step that was added last. Returns the number of its first option.
pub fn add_question(asked: &mut Questions, vocabulary: &Vocabulary, question: &Question) -> usize {
    let (Question { step, partial, menu }, first) = (question, asked.choices.options.items());
    for (option, clues) in menu.clues() {
        asked.clued.push((asked.steps.len(), first + option));
        asked.clues.push(clues);
    }
    asked.steps.push(asked.holes.len() - 1);
    asked.known.push(vocabulary.bag(partial.tokens, partial.known, step.start));
    step.details(vocabulary.edition, partial, menu.field, |detail| asked.details.add(detail));
    asked.details.close();
    asked.choices.options.push(menu.tokens());
    first
}

/// Asks for each token of `hidden` in turn. With `singly`, it also asks for each given all the rest.
fn add_hole(
    asked: &mut Questions,
    vocabulary: &Vocabulary,
    scene: &Scene,
    hidden: &[Line],
    position: usize,
    singly: bool,
) {
    spell(vocabulary, scene, hidden, singly, |question, right| {
        if question.partial == Partial::default() {
            add_step(asked, vocabulary, question.step, position);
        }
        let first = add_question(asked, vocabulary, question);
        asked.choices.answers.push(first + right);
    });
}

/// `count` windows of `width` positions, each with several holes.
pub fn lesson(
    drill: Drill,
    vocabulary: &Vocabulary,
    count: usize,
    width: usize,
    rng: &mut Rng,
) -> Lesson {
    let mut lesson = Lesson::default();
    while lesson.windows.count() < count * width {
        let function = drill.function(rng);
        let room = count - lesson.windows.count() / width;
        for _ in 0..(1 + function.len() / 200).min(3).min(room) {
            let margin = width as isize / 4;
            let window = window_around(
                rng.isize(-margin..function.len() as isize + margin),
                function.len(),
                width,
            );
            let gap = rng.usize(..6).min(function.len() - 1).min(width / 2);
            let (mut start, mut spans) = (window.0.max(0) as usize + gap, Vec::new());
            while start < function.len() && spans.len() < width {
                let end = (start + span_length(rng)).min(function.len());
                if drill.keeps(&function[start..end], rng) {
                    spans.push(start..end);
                    start = end + rng.usize(..8);
                }
                start += 1;
            }
            // Only the spans that the window reaches are holes.
            let mut saved = 0;
            spans.retain(|span| {
                let position = span.start as isize - window.0 - saved;
                saved += span.len() as isize - 1;
                position < width as isize
            });
            let positions = add_window(&mut lesson.windows, vocabulary, &function, &spans, window);
            for (span, position) in spans.into_iter().zip(positions) {
                let scene = Scene::cut(&function, span.clone());
                let hidden = &function[span];
                add_hole(
                    &mut lesson.questions,
                    vocabulary,
                    &scene,
                    hidden,
                    position,
                    hidden.len() == 1,
                );
            }
        }
    }
    lesson
}

/// For one line of each function, the logarithm of its probability if it were a hole.
pub fn likelihoods(
    model: &Masked,
    vocabulary: &Vocabulary,
    lines: &[(&[Line], usize)],
) -> Vec<f32> {
    let Lesson { mut windows, mut questions } = Lesson::default();
    let ask = |&(function, line): &(&[Line], usize)| {
        let (span, first) = (line..line + 1, questions.choices.answers.len());
        let window = window_around(line as isize, function.len(), model.header.sizes.window);
        let position =
            add_window(&mut windows, vocabulary, function, std::slice::from_ref(&span), window)[0];
        add_hole(
            &mut questions,
            vocabulary,
            &Scene::cut(function, span.clone()),
            &function[span],
            position,
            false,
        );
        first..questions.choices.answers.len()
    };
    let asked = Vec::from_iter(lines.iter().map(ask));
    if questions.steps.is_empty() {
        return vec![0.0; lines.len()];
    }
    let weights = model.answer(&model.encode(&windows), &questions);
    asked
        .into_iter()
        .map(|own| questions.choices.answers[own].iter().map(|&option| weights[option]).sum())
        .collect()
}

/// The masked model, once its encoder has read around a hole.
pub struct Reading<'a> {
    model: &'a Masked,
    vocabulary: &'a Vocabulary,
    encoded: Encoded,
    position: usize,
}

impl<'a> Reading<'a> {
    pub fn new(model: &'a Masked, vocabulary: &'a Vocabulary, scene: &Scene) -> Self {
        let (mut windows, span) = (Bags::default(), scene.hole..scene.hole + 1);
        let window =
            window_around(scene.hole as isize, scene.lines.len(), model.header.sizes.window);
        let position = add_window(&mut windows, vocabulary, &scene.lines, &[span], window)[0];
        Self { model, vocabulary, encoded: model.encode(&windows), position }
    }
}

impl Oracle for Reading<'_> {
    fn weigh(&mut self, questions: &[Question]) -> Vec<f32> {
        let mut asked = Questions::default();
        for alike in questions.chunk_by(|a, b| std::ptr::eq(a.step, b.step)) {
            add_step(&mut asked, self.vocabulary, alike[0].step, self.position);
            alike
                .iter()
                .for_each(|question| _ = add_question(&mut asked, self.vocabulary, question));
        }
        self.model.answer(&self.encoded, &asked)
    }
}
