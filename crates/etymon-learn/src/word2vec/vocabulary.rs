//! The words of a corpus, and the two ways in which they are drawn by chance.

use etymon_core::limits::words::{COUNTED_WORDS, WORD_BYTES};
use etymon_core::progress::Progress;
use etymon_core::{Error, Result};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::{Corpus, Settings, share_out};

/// Wrong words are drawn in proportion to this power of their counts.
const NOISE_POWER: f64 = 0.75;

pub struct Vocabulary {
    /// The commonest first.
    pub words: Vec<String>,
    /// The length of the corpus, with the words that were too rare.
    pub corpus_words: u64,
    counts: Vec<u64>,
    /// Each word's place, and its chance to survive subsampling, out of `u32::MAX`.
    entries: FxHashMap<Box<str>, (u32, u32)>,
}

#[derive(Default)]
struct Census {
    counts: FxHashMap<Box<str>, u64>,
    total: u64,
}

impl Census {
    fn add(&mut self, word: &str, count: u64) {
        match self.counts.get_mut(word) {
            Some(known) => *known += count,
            None if word.len() <= WORD_BYTES => drop(self.counts.insert(word.into(), count)),
            None => {}
        }
    }

    fn forget_rarest(&mut self, most: usize) {
        let mut fewest = 1;
        while self.counts.len() > most {
            fewest *= 2;
            self.counts.retain(|_, count| *count >= fewest);
        }
    }
}

impl Vocabulary {
    pub fn count(
        corpus: &dyn Corpus,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut shares = share_out(corpus.parts(), Census::default, |census, part| {
            for word in corpus.read(part)?.split_ascii_whitespace() {
                census.add(word, 1);
                census.total += 1;
            }
            census.forget_rarest(COUNTED_WORDS);
            progress.advance(1);
            Ok(())
        })?;
        let mut census = shares.pop().unwrap_or_default();
        for share in shares {
            share.counts.iter().for_each(|(word, &count)| census.add(word, count));
            census.total += share.total;
        }

        let mut kept =
            Vec::from_iter(census.counts.into_iter().filter(|it| it.1 >= settings.min_count));
        kept.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        kept.truncate(settings.max_words.unwrap_or(usize::MAX));
        if kept.len() < 2 {
            let cause = format!(
                "has {} words, and fewer than two that occur {} times (--min-count)",
                census.total, settings.min_count
            );
            return Err(Error::new(corpus.name(), cause));
        }

        let threshold = settings.sample * kept.iter().map(|it| it.1).sum::<u64>() as f64;
        let survival = |count: u64| {
            let ratio = if threshold > 0.0 { threshold / count as f64 } else { 1.0 };
            ((ratio.sqrt() + ratio) * f64::from(u32::MAX)) as u32
        };
        Ok(Self {
            words: kept.iter().map(|(word, _)| word.to_string()).collect(),
            corpus_words: census.total,
            counts: kept.iter().map(|it| it.1).collect(),
            entries: (kept.into_iter().zip(0..))
                .map(|((word, count), place)| (word, (place, survival(count))))
                .collect(),
        })
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Leaves in `sentence` the places of the words of `line` that survive subsampling.
    pub fn sample(&self, line: &str, rng: &mut Rng, sentence: &mut Vec<u32>) {
        sentence.clear();
        for &(place, survival) in
            line.split_ascii_whitespace().filter_map(|it| self.entries.get(it))
        {
            // A branch on chance would be mispredicted for every other word.
            sentence.push(place);
            sentence.truncate(sentence.len() - usize::from(rng.u32(..) > survival));
        }
    }

    /// Wrong words in random order. Reading on from a random place draws them at no cost.
    pub fn noise(&self, rng: &mut Rng) -> Vec<u32> {
        let length = (self.len() * 128).clamp(1 << 16, 1 << 26);
        let weights = || self.counts.iter().map(|&count| (count as f64).powf(NOISE_POWER));
        let scale = length as f64 / weights().sum::<f64>();
        let (mut noise, mut end) = (Vec::with_capacity(length), 0.0);
        for (weight, place) in weights().zip(0..) {
            end += weight * scale;
            noise.resize(end as usize, place);
        }
        rng.shuffle(&mut noise);
        noise
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_census_forgets_its_rarest_words() {
        let mut census = Census::default();
        [("a", 9), ("b", 1), ("c", 3), ("d", 5)].iter().for_each(|it| census.add(it.0, it.1));
        census.add(&"e".repeat(WORD_BYTES + 1), 100);
        census.forget_rarest(2);
        assert_eq!(census.counts, FxHashMap::from_iter([("a".into(), 9), ("d".into(), 5)]));
    }
}
