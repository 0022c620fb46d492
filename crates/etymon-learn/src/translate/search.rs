//! Beam search over many inputs at once.

use rayon::prelude::*;

use super::cache::{Cache, Past};
use super::{END, START, Translator};
use crate::kernels::best;

/// How many inputs one thread decodes together.
const TOGETHER: usize = 24;
/// A beam whose log-probability is this far below the best is dropped.
const BEHIND: f32 = 12.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Candidate {
    pub tokens: Vec<u16>,
    pub log_probability: f32,
}

/// What a caller knows of the right outputs. `input` is a place in its list of inputs.
pub trait Constraint: Sync {
    /// Whether `next` may follow `prefix`. `None` is the end.
    fn allows(&self, input: usize, prefix: &[u16], next: Option<u16>) -> bool;
    fn longest(&self, input: usize) -> usize;
}

/// Allows every output.
pub struct Unconstrained;

impl Constraint for Unconstrained {
    fn allows(&self, _: usize, _: &[u16], _: Option<u16>) -> bool {
        true
    }

    fn longest(&self, _: usize) -> usize {
        usize::MAX
    }
}

/// The search for one input.
struct Search<'a> {
    input: usize,
    beams: usize,
    longest: usize,
    constraint: &'a dyn Constraint,
    live: Vec<Candidate>,
    /// Best first.
    finished: Vec<Candidate>,
}

impl Search<'_> {
    /// Extends the live beams by their rows of log-probabilities. Returns the parent of each new one.
    fn advance(&mut self, rows: &mut [f32]) -> Vec<usize> {
        let (width, old) = (rows.len() / self.live.len(), std::mem::take(&mut self.live));
        for (row, beam) in rows.chunks_mut(width).zip(&old) {
            row[usize::from(START)] = f32::NEG_INFINITY;
            if beam.tokens.len() >= self.longest {
                row[usize::from(END) + 1..].fill(f32::NEG_INFINITY);
            }
            row.iter_mut().for_each(|score| *score += beam.log_probability);
        }
        let (mut parents, mut taken) = (Vec::new(), 0);
        while taken < self.beams
            && let Some((place, log_probability)) = best(rows).filter(|it| it.1 > self.floor())
        {
            rows[place] = f32::NEG_INFINITY;
            let (parent, next) =
                (place / width, Some((place % width) as u16).filter(|&it| it != END));
            if !self.constraint.allows(self.input, &old[parent].tokens, next) {
                continue;
            }
            taken += 1;
            let tokens = old[parent].tokens.iter().copied().chain(next).collect();
            if next.is_some() {
                parents.push(parent);
                self.live.push(Candidate { tokens, log_probability });
            } else {
                let place =
                    self.finished.partition_point(|it| it.log_probability >= log_probability);
                self.finished.insert(place, Candidate { tokens, log_probability });
                self.finished.truncate(self.beams);
            }
        }
        parents
    }

    /// A beam must score more than this to be worth keeping. Scores only fall as beams grow.
    fn floor(&self) -> f32 {
        let leaders = self.finished.first().into_iter().chain(self.live.first());
        let last = self.finished.get(self.beams - 1).map(|it| it.log_probability);
        leaders.map(|it| it.log_probability - BEHIND).chain(last).fold(f32::NEG_INFINITY, f32::max)
    }
}

impl Translator {
    /// Up to `beams` outputs for each input, best first. One beam is a greedy search. An input that
    /// is empty, too long or not of this model's tokens has none.
    pub fn translate(
        &self,
        inputs: &[Vec<u16>],
        beams: usize,
        constraint: &dyn Constraint,
    ) -> Vec<Vec<Candidate>> {
        let is_fit = |input: &[u16]| {
            (1..=self.longest_input()).contains(&input.len())
                && input.iter().all(|&token| usize::from(token) < self.tokens())
        };
        let mut order = Vec::from_iter((0..inputs.len()).filter(|&place| is_fit(&inputs[place])));
        // Inputs of one length tend to end together.
        order.sort_by_key(|&place| std::cmp::Reverse(inputs[place].len()));
        let together = order.len().div_ceil(rayon::current_num_threads()).clamp(1, TOGETHER);
        let search = |&input: &usize| Search {
            input,
            beams: beams.max(1),
            longest: constraint.longest(input).min(self.longest_output()),
            constraint,
            live: vec![Candidate::default()],
            finished: Vec::new(),
        };
        let batches = order.par_chunks(together).with_max_len(1);
        let done =
            batches.flat_map_iter(|batch| self.search(inputs, batch.iter().map(search).collect()));
        let mut found = vec![Vec::new(); inputs.len()];
        for search in done.collect::<Vec<_>>() {
            found[search.input] = search.finished;
        }
        found
    }

    fn search<'a>(&self, inputs: &[Vec<u16>], mut searches: Vec<Search<'a>>) -> Vec<Search<'a>> {
        let inputs = Vec::from_iter(searches.iter().map(|search| &inputs[search.input][..]));
        let (mut cache, mut pasts) = Cache::new(&self.network, &self.values, &inputs);
        while !pasts.is_empty() {
            let live = searches.iter().flat_map(|search| &search.live);
            let tokens =
                Vec::from_iter(live.map(|beam| beam.tokens.last().copied().unwrap_or(START)));
            let mut rows = cache.advance(&mut pasts, &tokens);
            let (mut rows, mut next) = (&mut rows[..], Vec::<Past>::new());
            for beams in pasts.chunk_by(|a, b| a.input == b.input) {
                let own;
                (own, rows) = rows.split_at_mut(beams.len() * self.tokens());
                let parents = searches[beams[0].input].advance(own);
                next.extend(parents.into_iter().map(|parent| beams[parent].clone()));
            }
            pasts = next;
        }
        searches
    }
}
