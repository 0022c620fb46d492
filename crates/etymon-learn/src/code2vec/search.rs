//! Beam search for the likeliest names.

use etymon_core::outline::{HIDDEN_NAME, SPECIAL_NAME};

use super::input::{Prefixes, Sample};
use super::network::{Encoded, Network};
use super::vocabulary::{END, UNKNOWN, Vocabulary};
use super::{NAME_WORDS, Suggestion};
use crate::layers::values;
use crate::sparse::Sparse;

type Candidate<'a> = (Vec<&'a str>, f32);

/// The search for one function. Both lists have the likeliest first.
struct Beam<'a> {
    growing: Vec<Candidate<'a>>,
    finished: Vec<Candidate<'a>>,
}

/// Up to `width` names for each sample.
pub fn best_names<B: Sparse>(
    network: &Network<B>,
    vocabulary: &Vocabulary,
    samples: &[Sample],
    encoded: &Encoded<B>,
    width: usize,
) -> Vec<Vec<Suggestion>> {
    let start = |_| Beam { growing: vec![(Vec::new(), 1.0)], finished: Vec::new() };
    let mut beams: Vec<Beam> = samples.iter().map(start).collect();
    while let Some(count @ 1..) = beams.iter().map(|beam| beam.growing.len()).max() {
        let mut prefixes = Prefixes::new(encoded.shape, count);
        for (function, (beam, sample)) in beams.iter().zip(samples).enumerate() {
            for (row, (prefix, _)) in (function * count..).zip(&beam.growing) {
                prefixes.set(row, sample, prefix, vocabulary);
            }
        }
        let mut chances = values(network.next_words(encoded, prefixes));
        let row_length = vocabulary.name_words + encoded.shape.words;
        let by_function = chances.chunks_mut(count * row_length);
        for ((beam, sample), chances) in beams.iter_mut().zip(samples).zip(by_function) {
            beam.grow(sample, vocabulary, chances.chunks_mut(row_length), width);
        }
    }
    let suggestion = |(words, probability): Candidate| Suggestion {
        words: words.into_iter().map(String::from).collect(),
        probability,
    };
    beams.into_iter().map(|beam| beam.finished.into_iter().map(suggestion).collect()).collect()
}

impl<'a> Beam<'a> {
    fn grow<'b>(
        &mut self,
        sample: &Sample<'a>,
        vocabulary: &'a Vocabulary,
        chances: impl Iterator<Item = &'b mut [f32]>,
        width: usize,
    ) {
        for ((prefix, so_far), chances) in std::mem::take(&mut self.growing).iter().zip(chances) {
            let (written, copied) = chances.split_at_mut(vocabulary.name_words);
            let end = std::mem::take(&mut written[END]);
            if prefix.iter().any(|&word| word != SPECIAL_NAME) {
                admit(&mut self.finished, width, so_far * end, || Some(prefix.clone()));
            }
            if prefix.len() == NAME_WORDS {
                continue;
            }
            written[UNKNOWN] = 0.0;
            for (word, copied) in sample.words.iter().zip(&mut *copied) {
                *copied +=
                    vocabulary.name_row(word).map_or(0.0, |row| std::mem::take(&mut written[row]));
            }
            let own = sample.words.iter().copied().zip(&*copied);
            for (word, chance) in
                own.chain(vocabulary.words.iter().map(String::as_str).zip(&*written))
            {
                let longer = || can_follow(prefix, word).then(|| [prefix, &[word][..]].concat());
                admit(&mut self.growing, width, so_far * chance, longer);
            }
        }
        // A name only gets less likely as it grows.
        let to_beat = self.finished.get(width - 1).map_or(0.0, |&(_, chance)| chance);
        self.growing.retain(|&(_, chance)| chance > to_beat);
    }
}

fn can_follow(prefix: &[&str], word: &str) -> bool {
    match prefix.last() {
        _ if word == HIDDEN_NAME => false,
        None => !word.starts_with(char::is_numeric),
        Some(&last) => word != last && word != SPECIAL_NAME,
    }
}

/// Puts a candidate among the `width` likeliest, if it belongs there and `words` allows it.
fn admit<'a>(
    best: &mut Vec<Candidate<'a>>,
    width: usize,
    chance: f32,
    words: impl FnOnce() -> Option<Vec<&'a str>>,
) {
    if chance > best.get(width - 1).map_or(0.0, |&(_, least)| least)
        && let Some(words) = words()
    {
        best.insert(best.partition_point(|&(_, other)| other >= chance), (words, chance));
        best.truncate(width);
    }
}
