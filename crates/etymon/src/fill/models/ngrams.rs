//! The baseline: counts of each token by the instructions around it and the bytes that are left,
//! backing off to less context as Witten and Bell do.

use std::hash::BuildHasher;

use etymon_binary::asm::{Field, Tokens};
use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Oracle, Question, Vocabulary};
use crate::corpus::asm::Functions;
use crate::fill::drill::span_length;
use crate::fill::evidence::Partial;

#[derive(Default)]
pub struct Ngrams {
    /// How often each context was seen, and with how many different tokens.
    contexts: FxHashMap<u64, [u32; 2]>,
    counts: FxHashMap<(u64, i32), u32>,
}

/// From the least telling to the most. `around` is two instructions before, and two after.
fn contexts(
    around: [Option<&Tokens>; 4],
    left: u32,
    mut partial: Partial,
    field: Field,
) -> [u64; 6] {
    let portable = |tokens: Tokens| match tokens.value(Field::Target) {
        Some(_) => tokens.with(Field::Target, 0),
        None => tokens.without_addresses(),
    };
    let [earlier, last, next, later] =
        around.map(|it| FxBuildHasher.hash_one(it.copied().map(portable)));
    if partial.known.has(Field::Target) {
        partial = partial.with(Field::Target, 0);
    }
    let (asked, left) = (FxBuildHasher.hash_one((partial, field)), u64::from(left));
    let orders: [&[u64]; 6] = [
        &[],
        &[left],
        &[left, 0, next],
        &[left, last],
        &[left, last, 0, next],
        &[left, earlier, last, next, later],
    ];
    orders.map(|order| FxBuildHasher.hash_one((asked, order)))
}

/// A jump is counted by its distance.
fn key(field: Field, value: i64, start: u32) -> i32 {
    (value - if field == Field::Target { start.into() } else { 0 }) as i32
}

impl Ngrams {
    /// Counts as many holes, drawn as for the other models.
    pub fn count(functions: &Functions, holes: usize, rng: &mut Rng) -> Self {
        let mut ngrams = Self::default();
        for _ in 0..holes {
            let function = functions.draw(rng);
            let length = span_length(rng).min(function.len());
            let first = rng.usize(..=function.len() - length);
            let bytes = |lines: &[Tokens]| lines.iter().map(|it| it.shape.length()).sum::<u32>();
            let (mut start, end) = (bytes(&function[..first]), first + length);
            for (tokens, place) in function[first..end].iter().zip(first..) {
                let around = [place.checked_sub(2), place.checked_sub(1), Some(end), Some(end + 1)];
                let (around, left) =
                    (around.map(|at| function.get(at?)), bytes(&function[place..end]));
                let mut partial = Partial::default();
                for field in tokens.shape.fields() {
                    let (key, others) =
                        (key(field, tokens.get(field), start), Partial::masking(*tokens, field));
                    ngrams.add(contexts(around, left, partial, field), key);
                    if length == 1 && others != partial {
                        ngrams.add(contexts(around, left, others, field), key);
                    }
                    partial = partial.with(field, tokens.get(field));
                }
                start += tokens.shape.length();
            }
        }
        ngrams
    }

    fn add(&mut self, contexts: [u64; 6], key: i32) {
        for context in contexts {
            let count = self.counts.entry((context, key)).or_default();
            let [seen, kinds] = self.contexts.entry(context).or_default();
            (*seen, *kinds, *count) = (*seen + 1, *kinds + u32::from(*count == 0), *count + 1);
        }
    }
}

impl Oracle for (&Ngrams, &Vocabulary) {
    fn weigh(&mut self, questions: &[Question]) -> Vec<f32> {
        let (ngrams, vocabulary) = *self;
        let weigh = |Question { step, partial, menu }: &Question| {
            let around =
                [step.before(2), step.before(1), step.scene.beside(1), step.scene.beside(2)];
            let contexts =
                contexts(around.map(|line| Some(&line?.tokens)), step.left(), *partial, menu.field);
            let mut probabilities = vec![1.0 / menu.len() as f32; menu.len()];
            for (context, &[seen, kinds]) in
                contexts.iter().filter_map(|it| Some((*it, ngrams.contexts.get(it)?)))
            {
                for (option, probability) in probabilities.iter_mut().enumerate() {
                    let key = key(menu.field, menu.value(vocabulary, option), step.start);
                    let count = ngrams.counts.get(&(context, key)).copied().unwrap_or(0);
                    *probability =
                        (count as f32 + kinds as f32 * *probability) / (seen + kinds) as f32;
                }
            }
            probabilities
        };
        questions.iter().flat_map(weigh).map(f32::ln).collect()
    }
}
