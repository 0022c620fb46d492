//! The models that weigh the options for a token, behind one interface.

pub mod diffusion;
pub mod guide;
pub mod masked;
mod ngrams;
pub mod vocabulary;

use std::path::Path;

use etymon_binary::asm::Field;
use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::{About, Error, Result, container, files};
use etymon_learn::holes::diffusion::{self as denoising, Diffusion, Sampling};
use etymon_learn::holes::masked::{self as masking, Masked};
use etymon_learn::holes::{Architecture, Scorers};

pub use ngrams::Ngrams;
pub use vocabulary::Vocabulary;

use super::evidence::{Menu, Partial, Scene, Step};
use super::features::{CRITIC_FEATURES, GUIDE_FEATURES};
use super::line::Line;
use super::search::{Effort, Found, Search};
use super::{critic, rerank};
use crate::models::{DIFFUSION, MASKED};

/// How many of the steps of diffusion are rounded, at most.
const POOLED_GUESSES: usize = 10;
/// How many fillings a critic is shown, unless more are asked for.
const CRITICISED: usize = 16;

/// One token to choose.
pub struct Question<'a> {
    pub step: &'a Step<'a>,
    pub partial: Partial,
    pub menu: Menu,
}

impl<'a> Question<'a> {
    pub fn new(
        vocabulary: &Vocabulary,
        step: &'a Step<'a>,
        partial: Partial,
        field: Field,
    ) -> Self {
        Self { step, partial, menu: step.menu(vocabulary, &partial, field) }
    }
}

/// Visits the question about each token of `hidden` in turn, with its right option, as far as the
/// vocabulary can spell them. With `singly`, each is also asked for given all the rest.
pub fn spell(
    vocabulary: &Vocabulary,
    scene: &Scene,
    hidden: &[Line],
    singly: bool,
    mut visit: impl FnMut(&Question, usize),
) {
    let mut draft = Vec::new();
    for line in hidden {
        let step = Step::new(scene, draft);
        if line.shape().length() > step.room() {
            return;
        }
        let mut ask = |partial: Partial, field: Field| {
            let question = Question::new(vocabulary, &step, partial, field);
            let right = question.menu.option_for(vocabulary, line.tokens.get(field))?;
            visit(&question, right);
            Some(question.menu.value(vocabulary, right))
        };
        let mut partial = Partial::default();
        while let Some(field) = partial.next() {
            let Some(value) = ask(partial, field) else { return };
            partial = partial.with(field, value);
        }
        if partial.tokens.shape.is_opaque() {
            return;
        }
        for field in line.shape().fields().filter(|_| singly) {
            let others = Partial::masking(line.tokens, field);
            if others.looks_ahead(field) {
                ask(others, field);
            }
        }
        draft = step.draft;
        draft.push(Line::new(partial.tokens, line.start));
    }
}

/// A model that has looked at one hole.
pub trait Oracle {
    /// The logarithm of the probability of each option of each question.
    fn weigh(&mut self, questions: &[Question]) -> Vec<f32>;
}

pub enum Network {
    Masked(Box<Masked>),
    Diffusion(Box<Diffusion>, Sampling),
    Ngrams(Ngrams),
}

pub struct Model {
    pub vocabulary: Vocabulary,
    pub network: Network,
    pub scorers: Scorers,
}

impl Model {
    /// `name` is that of a shipped model, or a file.
    pub fn open(name: &str, sampling: Sampling) -> Result<Self> {
        match name {
            masking::Sizes::KIND => Self::read(MASKED.shipped, sampling).about(name),
            denoising::Sizes::KIND => Self::read(DIFFUSION.shipped, sampling).about(name),
            _ if Path::new(name).exists() => {
                Self::read(&files::read(name.as_ref(), SIDE_FILE_BYTES)?, sampling).about(name)
            }
            _ => Err(Error::new(name, "is neither `masked`, `diffusion` nor a file")),
        }
    }

    fn read(bytes: &[u8], sampling: Sampling) -> Result<Self, String> {
        let (vocabulary, network, scorers);
        if container::kind_of(bytes).is_some_and(|kind| kind == denoising::Sizes::KIND) {
            let model;
            (model, scorers) = (denoising::DIFFUSION.read)(bytes)?;
            vocabulary = Vocabulary::of(&model.header.language)?;
            network = Network::Diffusion(model.into(), sampling);
        } else {
            let model;
            (model, scorers) = (masking::MASKED.read)(bytes)?;
            vocabulary = Vocabulary::of(&model.header.language)?;
            network = Network::Masked(model.into());
        }
        let both = [(&scorers.guide, GUIDE_FEATURES), (&scorers.critic, CRITIC_FEATURES)];
        if both
            .iter()
            .any(|(scorer, features)| scorer.iter().any(|it| it.sizes.features != *features))
        {
            return Err(vocabulary::FOREIGN.into());
        }
        Ok(Self { vocabulary, network, scorers })
    }

    pub fn kind(&self) -> &'static str {
        match self.network {
            Network::Masked(_) => masking::Sizes::KIND,
            Network::Diffusion(..) => denoising::Sizes::KIND,
            Network::Ngrams(_) => "n-grams",
        }
    }

    pub fn oracle<'a>(&'a self, scene: &'a Scene) -> Box<dyn Oracle + 'a> {
        let vocabulary = &self.vocabulary;
        let oracle: Box<dyn Oracle> = match &self.network {
            Network::Masked(model) => Box::new(masked::Reading::new(model, vocabulary, scene)),
            Network::Diffusion(model, sampling) => {
                let guesses = diffusion::sample(model, vocabulary, scene, sampling);
                // Early guesses offer more alternatives, and late ones keep a filling's tokens together.
                let guesses = guesses.step_by(sampling.steps.div_ceil(POOLED_GUESSES)).collect();
                Box::new(diffusion::Rounding::new(model, vocabulary, scene, guesses))
            }
            Network::Ngrams(counts) => Box::new((counts, vocabulary)),
        };
        match &self.scorers.guide {
            Some(guide) => Box::new(guide::Guided(oracle, guide)),
            None => oracle,
        }
    }

    /// The `count` best fillings that fit `pattern`, before they are reranked.
    pub fn search(
        &self,
        oracle: &mut dyn Oracle,
        scene: &Scene,
        pattern: &[Option<u8>],
        count: usize,
    ) -> Found {
        let (vocabulary, critic) = (&self.vocabulary, &self.scorers.critic);
        let effort = Effort::full(if critic.is_some() { count.max(CRITICISED) } else { count });
        let mut found = Search { scene, vocabulary, pattern, effort }.run(oracle);
        critic.iter().for_each(|critic| critic::apply(critic, vocabulary, scene, &mut found));
        found.fillings.truncate(count);
        found
    }

    /// At least the `count` best fillings that fit `pattern`, if there are as many.
    pub fn propose(
        &self,
        oracle: &mut dyn Oracle,
        scene: &Scene,
        pattern: &[Option<u8>],
        count: usize,
    ) -> Found {
        let mut found = self.search(oracle, scene, pattern, count.max(rerank::RERANKED));
        rerank::apply(self, scene, &mut found);
        found
    }

    pub fn reranking(&self) -> &[i32] {
        match &self.network {
            Network::Masked(model) => &model.header.reranking,
            Network::Diffusion(model, _) => &model.header.reranking,
            Network::Ngrams(_) => &[],
        }
    }
}
