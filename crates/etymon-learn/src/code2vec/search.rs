//! Beam search for the likeliest names.

use etymon_core::outline::{HIDDEN_NAME, SPECIAL_NAME};

use super::input::{Prefixes, Sample};
use super::network::{Encoded, Network};
use super::vocabulary::{END, UNKNOWN, Vocabulary};
use super::{NAME_WORDS, Suggestion};
use crate::fused::cpu::largest;
use crate::sparse::Sparse;

/// Words of the vocabulary that are passed over together if none is likely enough.
const GROUP: usize = 128;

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
        let (mut prefixes, mut rows) = (Prefixes::new(encoded.shape, count), Vec::new());
        let asking = Vec::from_iter(beams.iter_mut().map(|beam| std::mem::take(&mut beam.growing)));
        for (function, (candidates, sample)) in asking.iter().zip(samples).enumerate() {
            for (row, (prefix, _)) in (function * count..).zip(candidates) {
                prefixes.set(row, sample, prefix, vocabulary);
                rows.push(row);
            }
        }
        network.each_next_words(encoded, prefixes, &rows, |row, chances| {
            let (function, candidate) = (row / count, &asking[row / count][row % count]);
            beams[function].grow(candidate, &samples[function], vocabulary, chances, width);
        });
        for Beam { growing, finished } in &mut beams {
            // A name only gets less likely as it grows.
            growing.retain(|&(_, chance)| chance > to_beat(finished, width));
        }
    }
    let suggestion = |(words, probability): Candidate| Suggestion {
        words: words.into_iter().map(String::from).collect(),
        probability,
    };
    beams.into_iter().map(|beam| beam.finished.into_iter().map(suggestion).collect()).collect()
}

impl<'a> Beam<'a> {
    fn grow(
        &mut self,
        (prefix, so_far): &Candidate<'a>,
        sample: &Sample<'a>,
        vocabulary: &'a Vocabulary,
        chances: &mut [f32],
        width: usize,
    ) {
        let (written, copied) = chances.split_at_mut(vocabulary.name_words);
        let end = std::mem::take(&mut written[END]);
        if prefix.iter().any(|&word| word != SPECIAL_NAME) {
            admit(&mut self.finished, width, so_far * end, || Some(prefix.clone()));
        }
        if prefix.len() == NAME_WORDS {
            return;
        }
        written[UNKNOWN] = 0.0;
        let longer = |word| can_follow(prefix, word).then(|| [prefix, &[word][..]].concat());
        for (&word, copied) in sample.words.iter().zip(copied) {
            *copied +=
                vocabulary.name_row(word).map_or(0.0, |row| std::mem::take(&mut written[row]));
            admit(&mut self.growing, width, so_far * *copied, || longer(word));
        }
        for (words, chances) in vocabulary.words.chunks(GROUP).zip(written.chunks(GROUP)) {
            if so_far * largest(chances) > to_beat(&self.growing, width) {
                for (word, chance) in words.iter().zip(chances) {
                    admit(&mut self.growing, width, so_far * chance, || longer(word));
                }
            }
        }
    }
}

fn to_beat(best: &[Candidate], width: usize) -> f32 {
    best.get(width - 1).map_or(0.0, |&(_, least)| least)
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
    if chance > to_beat(best, width)
        && let Some(words) = words()
    {
        best.insert(best.partition_point(|&(_, other)| other >= chance), (words, chance));
        best.truncate(width);
    }
}
