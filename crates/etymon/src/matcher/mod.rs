//! Decides the names of a program's functions jointly.
//!
//! Each stage gathers a few candidates for every function, weighs the evidence for each with a
//! small network, and leaves beliefs that are the next stage's evidence: of callers, callees,
//! neighbours, rivals for a name, and the libraries present.

mod alphabet;
mod census;
mod doubt;
mod evidence;
mod query;
mod surroundings;

use etymon_index::{Catalog, NameId, SymbolId};
use etymon_learn::ranker::Ranker;
use rayon::prelude::*;
use smallvec::SmallVec;

use alphabet::Bracket;
use census::Census;
pub use evidence::EVIDENCE;
pub use query::Query;
use surroundings::Surroundings;

/// Functions that are weighed together.
const CHUNK: usize = 128;
/// A function whose name is this certain is not weighed again.
const SETTLED: f32 = 0.998;
/// Nor is one whose best name is this unlikely, unless something near it has been named.
const HOPELESS: f32 = 0.02;
/// And then a candidate must promise this much, in the first stage and later. Most functions of most
/// programs are in no index, and under 1% of those that promise less would be named.
const LEAST_PROMISE: [f32; 2] = [0.42, 0.5];
/// How alike a function must be to a symbol of the same name as its own, to be taken for it.
const NAMESAKE_SIMILARITY: f32 = 0.5;

#[derive(Debug, Clone, Copy)]
pub struct Belief {
    pub symbol: SymbolId,
    pub probability: f32,
    pub similarity: f32,
    /// The builds of the symbol that have exactly the function's code.
    pub identical_builds: u32,
}

/// A function's candidates, the likeliest first.
pub type Beliefs = SmallVec<[Belief; 4]>;

/// The candidates of one function, and a row of evidence for each.
pub struct Hearing {
    pub function: usize,
    pub candidates: Vec<Belief>,
    pub evidence: Vec<f32>,
    bracket: Option<Bracket>,
}

/// Close to `ln(1 + x)`, from the bits of the number, and several times faster.
fn rough_log(x: f32) -> f32 {
    ((1.0 + x.max(0.0)).to_bits() - 1f32.to_bits()) as f32
        * (std::f32::consts::LN_2 / (1 << 23) as f32)
}

pub struct Matching<'a> {
    pub catalog: &'a Catalog,
    pub query: Query,
    pub beliefs: Vec<Beliefs>,
    /// Whether most functions are expected to be in the catalog, so that faint leads are worth following.
    pub is_thorough: bool,
    /// What the lookalikes claim, which is the same at every stage.
    first_census: Census,
    stage: usize,
}

impl<'a> Matching<'a> {
    pub fn new(catalog: &'a Catalog, query: Query) -> Self {
        let namesake = |function: usize| {
            let symbols = query.own_names[function]
                .into_iter()
                .flat_map(|name| catalog.functions_named(name));
            let compared = symbols.filter_map(|symbol| query.compare(catalog, function, symbol));
            let best = compared.max_by(|a, b| a.similarity.total_cmp(&b.similarity));
            best.filter(|best| best.similarity >= NAMESAKE_SIMILARITY)
                .map(|best| Belief { probability: 1.0, ..best })
        };
        let beliefs =
            (0..query.len()).map(|function| namesake(function).into_iter().collect()).collect();
        let first_census = Census::of_lookalikes(catalog, &query);
        Self { catalog, query, beliefs, is_thorough: false, first_census, stage: 0 }
    }

    /// Runs the stages that remain.
    pub fn finish(&mut self, ranker: &Ranker) {
        while self.stage < ranker.stages() {
            self.advance(ranker);
        }
        doubt::apply(self);
    }

    /// What `judge` makes of each chunk of the hearings of the coming stage.
    pub fn hear<T: Send>(&self, judge: impl Fn(Vec<Hearing>) -> Vec<T> + Sync) -> Vec<T> {
        let census = self.first_census.clone().with_beliefs(self);
        let is_open = |&function: &usize| {
            !self.query.has_name[function] && self.probability(function) < SETTLED
        };
        let open: Vec<usize> = (0..self.query.len()).filter(is_open).collect();
        let hear_chunk = |chunk: &[usize]| {
            crate::checkpoint();
            let mut surroundings = Surroundings::default();
            let hearings = chunk.iter().filter_map(|&function| {
                surroundings.survey(self, &census, function);
                let is_hopeless = self.probability(function) < HOPELESS;
                if is_hopeless && self.stage > 0 && surroundings.is_blank(self.is_thorough) {
                    return None;
                }
                let least = if is_hopeless && !self.is_thorough {
                    LEAST_PROMISE[self.stage.min(1)]
                } else {
                    f32::MIN
                };
                let candidates = surroundings.candidates(self, &census, least)?;
                surroundings.list_callees(self, &census);
                let evidence = evidence::rows(self, &census, &surroundings, &candidates);
                Some(Hearing {
                    function,
                    candidates,
                    evidence,
                    bracket: surroundings.bracket.take(),
                })
            });
            judge(hearings.collect())
        };
        open.par_chunks(CHUNK).with_max_len(1).flat_map_iter(hear_chunk).collect()
    }

    pub fn advance(&mut self, ranker: &Ranker) {
        let verdicts = self.hear(|hearings| {
            let evidence =
                Vec::from_iter(hearings.iter().map(|hearing| &hearing.evidence[..])).concat();
            let mut odds = ranker.odds(self.stage, evidence).into_iter();
            let verdict = |Hearing { function, mut candidates, bracket, .. }| {
                for (candidate, odds) in candidates.iter_mut().zip(&mut odds) {
                    let weight = bracket
                        .as_ref()
                        .map_or(1.0, |it| it.weight(self.catalog, candidate.symbol));
                    candidate.probability = odds * weight;
                }
                let total =
                    1.0 + candidates.iter().map(|candidate| candidate.probability).sum::<f32>();
                candidates.iter_mut().for_each(|candidate| candidate.probability /= total);
                candidates.sort_by(|a, b| b.probability.total_cmp(&a.probability));
                (function, candidates.into_iter().take(4).collect::<Beliefs>())
            };
            hearings.into_iter().map(verdict).collect()
        });
        for (function, beliefs) in verdicts {
            self.beliefs[function] = beliefs;
        }
        self.stage += 1;
    }

    pub fn best(&self, function: usize) -> Option<&Belief> {
        self.beliefs.get(function)?.first()
    }

    fn probability(&self, function: usize) -> f32 {
        self.best(function).map_or(0.0, |best| best.probability)
    }

    /// The name that a function or an import is believed to have, and how firmly.
    pub fn believed_name(&self, node: usize) -> Option<(NameId, f32)> {
        match (self.query.own_names[node], self.best(node)) {
            (Some(name), _) => Some((name, 1.0)),
            (None, best) => {
                best.map(|best| (self.catalog.symbol(best.symbol).name, best.probability))
            }
        }
    }
}
