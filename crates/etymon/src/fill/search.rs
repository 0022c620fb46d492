//! A beam search, token by token, for code of exactly a hole's length.

use std::rc::Rc;

use etymon_binary::asm::{Assembled, Field, Tokens, UNKNOWN};
use rustc_hash::FxHashMap;

use super::align::byte_cost;
use super::evidence::{Partial, Scene, Step};
use super::line::Line;
use super::models::{Oracle, Question, Vocabulary};

const BEAM: usize = 24;
/// A filling that can name none of a constant's digits is ranked as if it were this much less likely.
const VAGUENESS: f32 = 0.1;

#[derive(Clone)]
pub struct Filling {
    pub lines: Vec<Line>,
    pub code: Assembled,
    pub probability: f32,
}

impl Filling {
    pub fn is_vague(&self) -> bool {
        self.lines
            .iter()
            .any(|line| line.shape().fields().any(|field| line.tokens.get(field) == UNKNOWN))
    }

    /// For ordering: how likely it is, and how much it would tell.
    pub fn worth(&self) -> f32 {
        self.probability * if self.is_vague() { VAGUENESS } else { 1.0 }
    }

    pub fn is(&self, hidden: &[Line]) -> bool {
        self.lines
            .iter()
            .map(|line| line.tokens)
            .eq(hidden.iter().map(|line| line.tokens.without_addresses()))
    }

    /// As `is`, but a `?` stands for any number.
    fn covers(&self, hidden: &[Line]) -> bool {
        let covers = |(ours, theirs): (&Line, &Line)| {
            let agrees =
                |field| [UNKNOWN, theirs.tokens.get(field)].contains(&ours.tokens.get(field));
            ours.shape().fields().all(agrees)
        };
        self.lines.len() == hidden.len() && self.lines.iter().zip(hidden).all(covers)
    }
}

#[derive(Default)]
pub struct Found {
    /// The best first.
    pub fillings: Vec<Filling>,
    /// An estimate of the probability of all fillings, found or not.
    pub total: f32,
}

impl Found {
    /// Gives each filling another share of the total, and orders them afresh.
    pub fn revise(&mut self, shares: impl IntoIterator<Item = f32>) {
        self.fillings
            .iter_mut()
            .zip(shares)
            .for_each(|(it, share)| it.probability = share * self.total);
        self.fillings.sort_by(|a, b| b.worth().total_cmp(&a.worth()));
    }

    /// Which filling is `hidden`, or else would be but for a `?`.
    pub fn right(&self, hidden: &[Line]) -> Option<usize> {
        let position = |test: fn(&Filling, &[Line]) -> bool| {
            self.fillings.iter().position(|it| test(it, hidden))
        };
        position(Filling::is).or_else(|| position(Filling::covers))
    }
}

pub struct Search<'a> {
    pub scene: &'a Scene,
    pub vocabulary: &'a Vocabulary,
    /// The bytes of the scene's hole that are known. It may be cut short.
    pub pattern: &'a [Option<u8>],
    pub effort: Effort,
}

#[derive(Clone, Copy)]
pub struct Effort {
    /// How many fillings are wanted, and how many beginnings are followed at a time.
    pub count: usize,
    pub width: usize,
    /// In nats: what is this much less likely than the best is dropped.
    pub margin: f32,
}

impl Effort {
    pub fn full(count: usize) -> Self {
        Self { count, width: BEAM.max(count + count / 2), margin: f32::INFINITY }
    }
}

#[derive(Clone)]
struct Hypothesis<'a> {
    step: Rc<Step<'a>>,
    partial: Partial,
    score: f32,
}

impl<'a> Search<'a> {
    pub fn run(&self, oracle: &mut dyn Oracle) -> Found {
        let is_constrained = self.pattern.iter().any(Option::is_some);
        let Effort { count, width, margin } = self.effort;
        let width = width * if is_constrained { 2 } else { 1 };
        let step = Rc::new(Step::new(self.scene, Vec::new()));
        let mut beam = vec![Hypothesis { step, partial: Partial::default(), score: 0.0 }];
        let (mut fillings, mut possible) = (Vec::<Filling>::new(), FxHashMap::default());
        // Of the probability of what is not followed, as much is taken to be valid as of what is.
        let (mut unexplored, mut refuted) = (0.0f64, 0.0f64);
        while !beam.is_empty() {
            let ask = |it: &'_ Hypothesis<'a>| {
                it.partial.next().expect("a whole instruction has left the beam")
            };
            let questions = Vec::from_iter(
                beam.iter().map(|it| Question::new(self.vocabulary, &it.step, it.partial, ask(it))),
            );
            let floor = fillings.get(count - 1).map_or(f32::MIN, |last| last.worth().ln());
            let mut weights = oracle.weigh(&questions).into_iter();
            let mut children = Vec::new();
            for (parent, question) in questions.iter().enumerate() {
                let options = weights.by_ref().take(question.menu.len()).enumerate();
                let before = children.len();
                children.extend(
                    options.map(|(option, weight)| (beam[parent].score + weight, parent, option)),
                );
                let offered: f64 =
                    children[before..].iter().map(|child| f64::from(child.0.exp())).sum();
                refuted += (f64::from(beam[parent].score.exp()) - offered).max(0.0);
                unexplored += offered;
            }
            let finished = fillings.first().map(|it| it.worth().ln());
            let best =
                children.iter().map(|child| child.0).chain(finished).fold(f32::MIN, f32::max);
            children.retain(|child| child.0 > floor.max(best - margin));
            let likelier = |a: &(f32, usize, usize), b: &(f32, usize, usize)| b.0.total_cmp(&a.0);
            // Only known bytes refute so many that the unlikely ones are reached.
            if !is_constrained && children.len() > 8 * width {
                children.select_nth_unstable_by(8 * width, likelier);
                children.truncate(8 * width);
            }
            children.sort_unstable_by(likelier);

            let mut next = Vec::new();
            for (score, parent, option) in children {
                if next.len() >= width
                    || fillings.get(count - 1).is_some_and(|it| it.worth().ln() > score)
                {
                    break;
                }
                let (Question { menu, .. }, step) = (&questions[parent], &beam[parent].step);
                let partial =
                    beam[parent].partial.with(menu.field, menu.value(self.vocabulary, option));
                if partial.tokens.shape.is_opaque() {
                    continue;
                }
                let cost = *possible
                    .entry((step.start, partial))
                    .or_insert_with(|| self.cost(step.start, &partial));
                let (before, score) = (f64::from(score.exp()), score - cost);
                (unexplored, refuted) =
                    (unexplored - before, refuted + before - f64::from(score.exp()));
                if cost.is_infinite() {
                    continue;
                }
                if partial.next().is_some() {
                    next.push((parent, Hypothesis { step: step.clone(), partial, score }));
                    continue;
                }
                let lines = [&step.draft[..], &[Line::new(partial.tokens, step.start)]].concat();
                if partial.tokens.shape.length() < step.left() {
                    let step = Rc::new(Step::new(self.scene, lines));
                    next.push((parent, Hypothesis { step, partial: Partial::default(), score }));
                } else if let Some(code) = self.assemble(&lines) {
                    let filling =
                        Filling { lines, code, probability: score.exp().max(f32::MIN_POSITIVE) };
                    fillings.insert(
                        fillings.partition_point(|it| it.worth() >= filling.worth()),
                        filling,
                    );
                }
            }
            // Questions about one step then follow each other, and share its work.
            next.sort_by_key(|(parent, it)| (it.partial == Partial::default(), *parent));
            drop(questions);
            beam = next.into_iter().map(|(_, hypothesis)| hypothesis).collect();
        }
        let found: f64 = fillings.iter().map(|it| f64::from(it.probability)).sum();
        let total = found + unexplored.max(0.0) * found / (found + refuted).max(f64::MIN_POSITIVE);
        fillings.truncate(count);
        Found { fillings, total: total as f32 }
    }

    fn pattern_from(&self, start: u32) -> &[Option<u8>] {
        self.pattern.get((start - self.scene.bytes().start) as usize..).unwrap_or_default()
    }

    /// What the known bytes cost a partial instruction at `start`, in nats: all, if it is invalid.
    fn cost(&self, start: u32, partial: &Partial) -> f32 {
        let (tokens, function_bytes) = (&partial.tokens, self.scene.function_bytes as usize);
        let (pattern, length) = (self.pattern_from(start), tokens.shape.length() as usize);
        let (own, after) = pattern.split_at(length.min(pattern.len()));
        // Whole instructions after the missing bytes belong to another alignment.
        let leaves_known_rest = !after.is_empty() && after.iter().all(Option::is_some);
        let has_registers =
            !matches!(partial.next(), Some(field) if field as usize <= Field::Scale as usize);
        let is_checked = has_registers || own.iter().any(Option::is_some);
        if leaves_known_rest
            || is_checked && !tokens.may_match(partial.known, own, start as usize, function_bytes)
        {
            return f32::INFINITY;
        }
        let whole = partial.next().is_none() && own.iter().any(Option::is_some);
        let unknown = whole.then(|| tokens.assemble(start as usize, function_bytes)).flatten();
        let given = unknown
            .iter()
            .flat_map(|code| code.unknown.iter().zip(own))
            .filter_map(|(&unknown, byte)| byte.filter(|_| unknown));
        given.map(byte_cost).sum()
    }

    /// With the known bytes in place of those that only stood in.
    fn assemble(&self, lines: &[Line]) -> Option<Assembled> {
        let mut code = Assembled { bytes: Vec::new(), unknown: Vec::new() };
        for &Line { tokens, start, .. } in lines {
            let own =
                Tokens::assemble(&tokens, start as usize, self.scene.function_bytes as usize)?;
            code.bytes.extend(own.bytes);
            code.unknown.extend(own.unknown);
        }
        for (place, &byte) in self.pattern.iter().enumerate() {
            if let Some(byte) = byte {
                (code.bytes[place], code.unknown[place]) = (byte, false);
            }
        }
        Some(code)
    }
}
