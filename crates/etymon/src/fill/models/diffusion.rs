//! Puts holes to the diffusion model, and rounds its samples to tokens.

use std::ops::Range;

use etymon_binary::asm::{Field, Tokens};
use etymon_learn::holes::Bags;
use etymon_learn::holes::diffusion::{Diffusion, Guess, Lesson, Sampling, Scenes, Sizes};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::vocabulary::{EDGE, PADDING};
use super::{Oracle, Question, Vocabulary};
use crate::fill::drill::Drill;
use crate::fill::evidence::{LANDMARKS, Landmarks, Partial, Scene, Step};

fn add_scene(scenes: &mut Scenes, vocabulary: &Vocabulary, scene: &Scene, sizes: &Sizes) {
    let (step, context) = (Step::new(scene, Vec::new()), sizes.context as isize);
    let hole = Vocabulary::hole(step.left());
    for distance in -context..=context {
        match scene.beside(distance) {
            Some(_) if distance == 0 => (0..sizes.slots).for_each(|slot| {
                let hint = step.echo().get(slot).into_iter().flat_map(|line| vocabulary.line(line));
                scenes.positions.push(hint.chain([hole]));
            }),
            Some(line) => scenes.positions.push(vocabulary.line(line)),
            None => scenes.positions.push([EDGE]),
        }
    }
    step.facts(vocabulary.edition, |fact| scenes.facts.add(fact));
    scenes.facts.close();
}

/// Names the tokens of one hole's slots.
struct Speller<'a> {
    vocabulary: &'a Vocabulary,
    scene: &'a Scene,
    landmarks: Landmarks,
}

impl<'a> Speller<'a> {
    fn new(vocabulary: &'a Vocabulary, scene: &'a Scene) -> Self {
        Self { vocabulary, scene, landmarks: Landmarks::new(scene) }
    }

    fn options(&self, tokens: &Tokens, field: Field) -> Range<u32> {
        match field {
            Field::Shape => {
                PADDING..self.vocabulary.shapes(1..self.scene.bytes().len() as u32 + 1).end
            }
            Field::Target => Vocabulary::landmark(0)..Vocabulary::landmark(LANDMARKS),
            _ => self.vocabulary.operands(tokens.shape, field),
        }
    }

    /// Among the `options`, if it is one.
    fn token(&self, tokens: &Tokens, field: Field) -> Option<u32> {
        let (value, options) = (tokens.get(field), self.options(tokens, field));
        if field == Field::Target {
            return Some(Vocabulary::landmark(self.landmarks.at(self.scene, value)));
        }
        let own = self.vocabulary.own_token(field, value).filter(|token| options.contains(token));
        own.or_else(|| {
            self.vocabulary.stand_in(field, value).filter(|token| options.contains(token))
        })
    }
}

/// `count` holes, each padded to the model's slots.
pub fn lesson(
    drill: Drill,
    vocabulary: &Vocabulary,
    count: usize,
    sizes: &Sizes,
    rng: &mut Rng,
) -> Lesson {
    let mut lesson = Lesson { seed: rng.u64(..), ..Lesson::default() };
    while lesson.scenes.facts.count() < count {
        let function = drill.function(rng);
        for _ in 0..(1 + function.len() / 40).min(4).min(count - lesson.scenes.facts.count()) {
            let span = drill.span(&function, sizes.slots, rng);
            let (first, length, scene) = (span.start, span.len(), Scene::cut(&function, span));
            add_scene(&mut lesson.scenes, vocabulary, &scene, sizes);
            let speller = Speller::new(vocabulary, &scene);
            for slot in 0..sizes.slots {
                let tokens =
                    function.get(first + slot).filter(|_| slot < length).map(|line| line.tokens);
                for field in tokens.unwrap_or_default().shape.fields() {
                    let Some(token) = tokens.map_or(Some(PADDING), |it| speller.token(&it, field))
                    else {
                        continue;
                    };
                    lesson.clean.add(token);
                    // Nothing after the first padding is ever rounded.
                    if slot <= length {
                        let (options, choices) = (
                            speller.options(&tokens.unwrap_or_default(), field),
                            &mut lesson.choices,
                        );
                        lesson.rounded.push((lesson.clean.count(), field as usize));
                        choices
                            .answers
                            .push(choices.options.items() + (token - options.start) as usize);
                        choices.options.push(options);
                    }
                }
                lesson.clean.close();
            }
        }
    }
    lesson
}

pub fn sample<'a>(
    model: &'a Diffusion,
    vocabulary: &'a Vocabulary,
    scene: &'a Scene,
    sampling: &Sampling,
) -> impl Iterator<Item = Guess> + use<'a> {
    let (mut scenes, samples) = (Scenes::default(), sampling.samples);
    add_scene(&mut scenes, vocabulary, scene, &model.header.sizes);
    let snap = move |guess: &Guess| {
        let (mut rounding, mut bags) =
            (Rounding::new(model, vocabulary, scene, vec![guess.clone()]), Bags::default());
        (0..samples).for_each(|sample| rounding.add_likeliest(sample, &mut bags));
        bags
    };
    model.sample(&scenes, sampling, Box::new(snap))
}

/// The mixture of what some guesses round to. Each guess of each sample is one component, and
/// counts for as much as it agrees with the tokens that are already chosen.
pub struct Rounding<'a> {
    model: &'a Diffusion,
    speller: Speller<'a>,
    guesses: Vec<Guess>,
    /// By slot, field and options: for each option, its probability in each component.
    rounded: FxHashMap<(usize, Field, Range<u32>), Vec<Vec<f32>>>,
}

impl<'a> Rounding<'a> {
    pub fn new(
        model: &'a Diffusion,
        vocabulary: &'a Vocabulary,
        scene: &'a Scene,
        guesses: Vec<Guess>,
    ) -> Self {
        Self {
            model,
            speller: Speller::new(vocabulary, scene),
            guesses,
            rounded: FxHashMap::default(),
        }
    }

    fn round(&mut self, slot: usize, field: Field, options: Range<u32>) -> &[Vec<f32>] {
        self.rounded.entry((slot, field, options.clone())).or_insert_with(|| {
            let all = self.model.round(
                &self.guesses,
                slot,
                field as usize,
                &Vec::from_iter(options.clone()),
            );
            let column = |option| all.iter().skip(option).step_by(options.len()).copied().collect();
            (0..options.len()).map(column).collect()
        })
    }

    /// Adds a bag for each slot: one component's likeliest tokens that fit, and then padding.
    fn add_likeliest(&mut self, component: usize, bags: &mut Bags) {
        let (vocabulary, mut left) =
            (self.speller.vocabulary, self.speller.scene.bytes().len() as u32);
        for slot in 0..self.model.header.sizes.slots {
            if left == 0 {
                bags.push([PADDING]);
                continue;
            }
            let mut likeliest = |tokens: &Tokens, field: Field, allowed: Option<Range<u32>>| {
                let options = self.speller.options(tokens, field);
                let columns = self.round(slot, field, options.clone());
                let probability =
                    |token: &u32| columns[(token - options.start) as usize][component].to_bits();
                allowed.unwrap_or(options.clone()).max_by_key(probability).unwrap_or(PADDING)
            };
            let first =
                likeliest(&Tokens::default(), Field::Shape, Some(vocabulary.shapes(1..left + 1)));
            let tokens = Tokens::default().with(Field::Shape, vocabulary.value(first));
            let operands =
                tokens.shape.fields().skip(1).map(|field| likeliest(&tokens, field, None));
            bags.push(operands.chain([first]));
            left -= tokens.shape.length();
        }
    }

    /// Multiplies each component's weight by its probability of the known tokens of a slot.
    fn observe(&mut self, weights: &mut [f32], slot: usize, Partial { tokens, known }: Partial) {
        for field in known {
            let Some(token) = self.speller.token(&tokens, field) else { continue };
            let options = self.speller.options(&tokens, field);
            let column =
                &self.round(slot, field, options.clone())[(token - options.start) as usize];
            weights.iter_mut().zip(column).for_each(|(weight, probability)| *weight *= probability);
        }
    }

    fn probabilities(&mut self, Question { step, partial, menu }: &Question) -> Vec<f32> {
        let (slot, field, slots) = (step.draft.len(), menu.field, self.model.header.sizes.slots);
        if slot >= slots {
            return vec![0.0; menu.len()];
        }
        let shapes = self.speller.options(&partial.tokens, Field::Shape);
        let mut weights = vec![1.0; self.round(0, Field::Shape, shapes.clone())[0].len()];
        for (slot, line) in step.draft.iter().enumerate() {
            self.observe(
                &mut weights,
                slot,
                Partial { tokens: line.tokens, known: line.shape().fields() },
            );
            normalise(&mut weights);
        }
        // An instruction that ends the hole must be followed by padding.
        let mut ending = weights.clone();
        if slot + 1 < slots {
            let padding = &self.round(slot + 1, Field::Shape, shapes)[0];
            ending.iter_mut().zip(padding).for_each(|(weight, probability)| *weight *= probability);
        }
        let vocabulary = self.speller.vocabulary;
        if field == Field::Shape && partial.looks_ahead(field) {
            let joint = |option| {
                let mut weights = ending.clone();
                self.observe(
                    &mut weights,
                    slot,
                    partial.with(field, menu.value(vocabulary, option)),
                );
                weights.iter().sum::<f32>()
            };
            return (0..menu.len()).map(joint).collect();
        }
        if field != Field::Shape {
            if partial.tokens.shape.length() == step.left() {
                weights.clone_from(&ending);
            }
            self.observe(&mut weights, slot, *partial);
            normalise(&mut weights);
        } else {
            let total: f32 = weights.iter().sum();
            weights.iter_mut().chain(&mut ending).for_each(|weight| *weight /= total);
        }
        let options = self.speller.options(&partial.tokens, field);
        let columns = self.round(slot, field, options.clone());
        let probability = |token: u32| {
            let Some(column) =
                token.checked_sub(options.start).and_then(|at| columns.get(at as usize))
            else {
                return 0.0;
            };
            let ends = field == Field::Shape && vocabulary.shape(token).length() == step.left();
            let sharers = if field == Field::Target {
                menu.tokens().filter(|&it| it == token).count()
            } else {
                1
            };
            let weights = if ends { &ending } else { &weights };
            weights.iter().zip(column).map(|(a, b)| a * b).sum::<f32>() / sharers as f32
        };
        menu.tokens().map(probability).collect()
    }
}

/// To a sum of 1. No weight gets so small that products with it would be subnormal, and so slow.
fn normalise(weights: &mut [f32]) {
    let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    weights.iter_mut().for_each(|weight| *weight = (*weight / total).max(1e-12));
}

impl Oracle for Rounding<'_> {
    fn weigh(&mut self, questions: &[Question]) -> Vec<f32> {
        questions.iter().flat_map(|question| self.probabilities(question)).map(f32::ln).collect()
    }
}
