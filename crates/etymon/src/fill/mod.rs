//! Proposes the x86-64 instructions that belong in a hole, and points at code that no compiler
//! would have written.
//!
//! `align` reads the code around the hole, `evidence` gathers what it says, one of the `models`
//! weighs each token, `search` puts tokens together into code of the right length, and `critic` and
//! `rerank` judge each such filling as a whole.

mod align;
mod case;
pub(crate) mod critic;
mod document;
pub(crate) mod drill;
pub(crate) mod evidence;
pub(crate) mod features;
pub(crate) mod line;
pub(crate) mod models;
pub(crate) mod program;
mod reference;
pub(crate) mod rerank;
pub(crate) mod search;
pub(crate) mod suspicious;

use std::path::Path;

use etymon_core::limits::fill::BATCH_BYTES;
use etymon_core::{About, Error, Result};
pub use etymon_learn::holes::diffusion::{Sampler, Sampling, TIMESTEPS};
use rayon::prelude::*;

pub use case::Case;
pub use document::{Answer, Candidate, Glimpse, Instruction, Source, Suspicion, Suspicions};
pub use program::{Hole, write_patched};

use crate::Address;
use evidence::Scene;
use line::Line;
use models::{Model, Network, diffusion};
use search::{Effort, Filling, Search};

/// The shipped model that measures better.
pub const DEFAULT_MODEL: &str = "masked";
pub const DEFAULT_SAMPLING: Sampling =
    Sampling { sampler: Sampler::Ddim, steps: 6, samples: 16, seed: 0 };
/// Instructions that are shown on each side of a hole.
const NEIGHBOURS: usize = 4;
const CASES_AT_A_TIME: usize = 256;

#[derive(Debug, Clone)]
pub struct Options {
    /// `masked`, `diffusion` or a file.
    pub model: String,
    pub candidates: usize,
    /// These two are for a diffusion model.
    pub sampling: Sampling,
    pub trace: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.into(),
            candidates: 5,
            sampling: DEFAULT_SAMPLING,
            trace: false,
        }
    }
}

/// A model, loaded once for any number of holes.
pub struct Filler {
    model: Model,
    options: Options,
}

impl Filler {
    pub fn new(options: Options) -> Result<Self> {
        let Sampling { steps, samples, .. } = options.sampling;
        if !(1..=TIMESTEPS).contains(&steps) || samples == 0 || options.candidates == 0 {
            let cause = format!("need 1 to {TIMESTEPS} steps, a sample and a candidate");
            return Err(Error::new("the options", cause));
        }
        let filler = Self { model: Model::open(&options.model, options.sampling)?, options };
        if filler.options.trace && !filler.diffuses() {
            return Err(Error::new(
                "--trace",
                "shows the steps of diffusion; add `--model diffusion`",
            ));
        }
        Ok(filler)
    }

    pub fn diffuses(&self) -> bool {
        matches!(self.model.network, Network::Diffusion(..))
    }

    /// An error is the cause alone.
    pub fn fill(&self, case: &Case) -> Result<Answer, String> {
        let (Case { code, hole, address, .. }, vocabulary) = (case, &self.model.vocabulary);
        let before = align::before(code, hole);
        let start = before.last().map_or(0, |last| last.end as usize);
        let scene_to =
            |end: usize| Scene::new(&before, start as u32..end as u32, &align::after(code, end));
        let alignments = align::alignments(vocabulary, code, hole);
        let (mut fillings, mut total) = (Vec::new(), 0.0);
        for alignment in &alignments {
            let (scene, pattern) = (&scene_to(alignment.end), &case.pattern(start..alignment.end));
            let oracle = &mut *self.model.oracle(scene);
            let found = self.model.propose(oracle, scene, pattern, self.options.candidates);
            let weight = (alignments[0].cost - alignment.cost).min(60.0).exp();
            total += weight * found.total;
            fillings.extend(
                found
                    .fillings
                    .into_iter()
                    .map(|it| Filling { probability: weight * it.probability, ..it }),
            );
        }
        fillings.sort_by(|a, b| b.worth().total_cmp(&a.worth()));
        let end = fillings
            .first()
            .ok_or("no instructions that the model knows fit the hole")?
            .code
            .bytes
            .len()
            + start;

        let mut candidates = Vec::<Candidate>::new();
        for Filling { lines, code, probability } in &fillings {
            let candidate = Candidate {
                probability: probability / total,
                ..Candidate::new(lines, code, hole, *address)
            };
            match candidates.iter_mut().find(|it| it.pattern == candidate.pattern) {
                Some(same) => same.probability += candidate.probability,
                None => candidates.push(candidate),
            }
        }
        candidates.truncate(self.options.candidates);

        let (scene, shown) =
            (scene_to(end), |lines: &[Line]| Instruction::all(lines, code, *address));
        let after = &scene.lines[scene.hole + 1..];
        Ok(Answer {
            schema: "etymon.fill/1",
            model: self.model.kind(),
            address: Address(address + hole.start as u64),
            length: hole.len(),
            candidates,
            before: shown(&before[before.len().saturating_sub(NEIGHBOURS)..]),
            after: shown(&after[..after.len().min(NEIGHBOURS)]),
            trace: self.trace(case, &scene),
        })
    }

    /// Follows one sample from noise to code.
    fn trace(&self, case: &Case, scene: &Scene) -> Vec<Glimpse> {
        let (Network::Diffusion(model, sampling), true) = (&self.model.network, self.options.trace)
        else {
            return Vec::new();
        };
        let (vocabulary, bytes) = (&self.model.vocabulary, scene.bytes());
        let pattern = &case.pattern(bytes.start as usize..bytes.end as usize);
        let guesses =
            diffusion::sample(model, vocabulary, scene, &Sampling { samples: 1, ..*sampling });
        let glimpse = |guess: etymon_learn::holes::diffusion::Guess| {
            let timestep = guess.timestep;
            let rounding = &mut diffusion::Rounding::new(model, vocabulary, scene, vec![guess]);
            let found =
                Search { scene, vocabulary, pattern, effort: Effort::full(1) }.run(rounding);
            let best = found.fillings.first()?;
            let asm = Candidate::new(&best.lines, &best.code, &case.hole, case.address).asm;
            Some(Glimpse { timestep, asm, certainty: best.probability })
        };
        guesses.filter_map(glimpse).collect()
    }

    /// Answers each line of a file that is not blank, in order.
    pub fn fill_batch<E: From<Error>>(
        &self,
        path: &Path,
        mut each: impl FnMut(Result<Answer>) -> Result<(), E>,
    ) -> Result<(), E> {
        let text = crate::sources::read_text(path, BATCH_BYTES)?;
        let text =
            text.ok_or("is not text; to fill a hole in a binary, give `--at`").about(path)?;
        let mut lines =
            text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).peekable();
        if lines.peek().is_none() {
            return Err(Error::new(path, "holds no cases").into());
        }
        while lines.peek().is_some() {
            let answer = |(line, number): (&str, usize)| {
                let answer = Case::parse(line).and_then(|case| self.fill(&case));
                answer.map_err(|cause| format!("line {number}: {cause}")).about(path)
            };
            let some = Vec::from_iter(lines.by_ref().take(CASES_AT_A_TIME));
            some.into_par_iter()
                .map(answer)
                .collect::<Vec<_>>()
                .into_iter()
                .try_for_each(&mut each)?;
        }
        Ok(())
    }
}
