//! word2vec with negative sampling (Mikolov et al., 2013). A step touches a dozen short rows, so it
//! runs on neither the tensor framework nor the shared loop.

mod exchange;
mod network;
mod vectors;
mod vocabulary;

use std::sync::atomic::{AtomicUsize, Ordering};

use etymon_core::limits::words::{DIMENSIONS, SAMPLES};
use etymon_core::progress::{Measurement, Progress};
use etymon_core::{Error, Result};
use fastrand::Rng;

use network::{Learner, Network};
pub use vectors::{MODEL, Vectors};
use vocabulary::Vocabulary;

/// The learning rate falls in a line, to this share of its start.
const LAST_RATE: f32 = 0.004;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    /// Predicts a word from the mean of its neighbours.
    Cbow,
    /// Predicts a word from each of its neighbours.
    SkipGram,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub architecture: Architecture,
    pub dimensions: usize,
    /// The farthest neighbour, on each side.
    pub window: usize,
    /// Wrong words for each right one.
    pub negatives: usize,
    pub min_count: u64,
    /// Only this many of the commonest words are kept.
    pub max_words: Option<usize>,
    /// Words with a greater share of the corpus are thinned out. Zero keeps all.
    pub sample: f64,
    pub epochs: u32,
    pub learning_rate: f32,
    pub seed: u64,
}

/// Text in small parts that can be read in any order, so that it never has to fit in memory.
pub trait Corpus: Sync {
    /// What errors call it.
    fn name(&self) -> &std::path::Path;
    fn parts(&self) -> usize;
    /// A sentence a line, with white space between its words.
    fn read(&self, part: usize) -> Result<String>;
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let counts = [
            ("--dim", self.dimensions, DIMENSIONS),
            ("--window", self.window, SAMPLES),
            ("--negative", self.negatives, SAMPLES),
            ("--epochs", self.epochs as usize, u32::MAX as usize),
            ("--max-words", self.max_words.unwrap_or(1), u32::MAX as usize),
        ];
        if let Some((name, _, most)) = counts.iter().find(|it| !(1..=it.2).contains(&it.1)) {
            return Err(Error::new(name, format!("must be from 1 to {most}")));
        }
        if !(0.0..1.0).contains(&self.sample) {
            return Err(Error::new("--sample", "must be at least 0 and below 1"));
        }
        if !(f32::MIN_POSITIVE..=1.0).contains(&self.learning_rate) {
            return Err(Error::new("--learning-rate", "must be above 0 and at most 1"));
        }
        Ok(())
    }
}

/// Returns the vectors, the commonest word's first, and the number of words in the corpus.
/// With one thread, a seed always gives the same vectors.
pub fn train(
    corpus: &dyn Corpus,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<(Vectors, u64)> {
    settings.check()?;
    progress.stage("counting words", corpus.parts() as u64);
    let vocabulary = Vocabulary::count(corpus, settings, progress)?;
    let rng = &mut Rng::with_seed(settings.seed);
    let noise = vocabulary.noise(rng);
    let network = Network::new(vocabulary.len(), settings.dimensions, rng)
        .map_err(|cause| Error::new(corpus.name(), format!("has too many words: {cause}")))?;

    let all_turns = corpus.parts() as u64 * u64::from(settings.epochs);
    progress.stage("training", all_turns);
    let mut order = Vec::from_iter(0..corpus.parts());
    for epoch in 0..settings.epochs {
        // Corpora come sorted by project or language, and the last would otherwise count most.
        rng.shuffle(&mut order);
        let seed = rng.u64(..);
        let start = || (Learner::new(&network, settings, &noise), Vec::new());
        let learners = share_out(corpus.parts(), start, |(learner, sentence), turn| {
            let rng = &mut Rng::with_seed(seed ^ turn as u64).fork();
            let done = (epoch as usize * corpus.parts() + turn) as f32 / all_turns as f32;
            let rate = settings.learning_rate * (1.0 - done * (1.0 - LAST_RATE));
            for line in corpus.read(order[turn])?.lines() {
                vocabulary.sample(line, rng, sentence);
                learner.learn(sentence, rate, rng);
            }
            progress.advance(1);
            Ok(())
        })?;
        let predictions: u64 = learners.iter().map(|it| it.0.predictions).sum();
        if predictions > 0 {
            let loss = learners.iter().map(|it| it.0.loss).sum::<f64>() / predictions as f64;
            progress.note(&format!("epoch {}: loss {loss:.4}", epoch + 1));
            progress.measured(&Measurement { step: epoch + 1, loss, validation: None });
        } else {
            progress.note(&format!(
                "warning: epoch {} found no two words in a line to learn from; \
                 a small corpus needs a lower --min-count and --sample 0",
                epoch + 1
            ));
        }
    }
    let corpus_words = vocabulary.corpus_words;
    let numbers = network.into_vectors(settings.dimensions);
    let vectors = Vectors::new(vocabulary.words, settings.dimensions, numbers)
        .map_err(|_| Error::new("training", "the vectors diverged; lower --learning-rate"))?;
    Ok((vectors, corpus_words))
}

/// Does `work` for the turns below `turns`, begun in order. Returns the state of each thread.
fn share_out<State: Send>(
    turns: usize,
    start: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, usize) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    let next = AtomicUsize::new(0);
    let take_turn = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&turn| turn < turns);
    let states = rayon::broadcast(|_| {
        let mut state = start();
        std::iter::from_fn(take_turn).try_for_each(|turn| work(&mut state, turn)).map(|()| state)
    });
    states.into_iter().collect()
}
