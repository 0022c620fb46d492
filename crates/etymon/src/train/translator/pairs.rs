//! Reads a corpus of pairs, whose sides are tokens with spaces between them.

use std::path::{Path, PathBuf};

use etymon_core::progress::Progress;
use etymon_core::{Error, Result};
use etymon_learn::translate::{Longest, Pairs, Translator, limits};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::sources::RecordFile;

#[derive(Deserialize)]
struct Line {
    input: String,
    output: String,
}

#[derive(Default)]
pub struct Corpus {
    /// Those of the training pairs. Until `renumber`, pairs hold places in this list.
    pub tokens: Vec<String>,
    pub training: Pairs,
    pub validation: Pairs,
}

/// The file of a split, which need not be compressed.
fn split(folder: &Path, name: &str) -> PathBuf {
    let [plain, packed] =
        ["jsonl", "jsonl.zst"].map(|ending| folder.join(name).with_extension(ending));
    if plain.exists() && !packed.exists() { plain } else { packed }
}

/// The pairs of a split that are not too long, and whose tokens all have a number.
fn read_split(
    path: &Path,
    longest: Longest,
    progress: &dyn Progress,
    number: &mut dyn FnMut(&str) -> Result<Option<u16>, String>,
    keep: &mut dyn FnMut(&[u16], &[u16]),
) -> Result<()> {
    let mut file = RecordFile::open(path.to_owned())?;
    let (mut kept, mut long, mut unknown) = (0, 0, 0);
    while let Some(line) = file.next_record::<Line>() {
        let Line { input, output } = line?;
        let words = Vec::from_iter(input.split_ascii_whitespace());
        let (split, words) =
            (words.len(), [words, output.split_ascii_whitespace().collect()].concat());
        if split == 0 {
            return Err(file.error("its `input` is empty"));
        }
        if split > longest.input || words.len() - split > longest.output {
            long += 1;
            continue;
        }
        let tokens: Result<Option<Vec<u16>>, _> = words.into_iter().map(&mut *number).collect();
        match tokens.map_err(|cause| file.error(cause))? {
            Some(tokens) => {
                keep(&tokens[..split], &tokens[split..]);
                kept += 1;
            }
            None => unknown += 1,
        }
    }
    for (count, reason) in [
        (long, "are longer than the recipe allows"),
        (unknown, "have tokens that no training pair has"),
    ] {
        if count > 0 {
            progress.note(&format!("{}: skipped {count} pairs that {reason}", path.display()));
        }
    }
    if kept == 0 { Err(Error::new(path, "has no pair that can be used")) } else { Ok(()) }
}

impl Corpus {
    /// With up to `validation_pairs` of those, spread over their file.
    pub fn read(
        folder: &Path,
        longest: Longest,
        validation_pairs: usize,
        progress: &dyn Progress,
    ) -> Result<Self> {
        if validation_pairs == 0 {
            return Err(Error::new("the recipe", "`validation_pairs` must be at least 1"));
        }
        let (mut corpus, mut places) = (Self::default(), FxHashMap::<String, u16>::default());
        let mut learn = |word: &str| {
            if let Some(&place) = places.get(word) {
                return Ok(Some(place));
            }
            let place = u16::try_from(places.len());
            let place =
                place.map_err(|_| format!("there are over {} distinct tokens", limits::TOKENS))?;
            places.insert(word.to_owned(), place);
            corpus.tokens.push(word.to_owned());
            Ok(Some(place))
        };
        let keep = &mut |input: &[u16], output: &[u16]| corpus.training.push(input, output);
        read_split(&split(folder, "training"), longest, progress, &mut learn, keep)?;

        let (mut held_out, known) = (Vec::new(), &mut |word: &str| Ok(places.get(word).copied()));
        let keep =
            &mut |input: &[u16], output: &[u16]| held_out.push([input.to_vec(), output.to_vec()]);
        read_split(&split(folder, "validation"), longest, progress, known, keep)?;
        let count = validation_pairs.min(held_out.len());
        for [input, output] in (0..count).map(|pair| &held_out[pair * held_out.len() / count]) {
            corpus.validation.push(input, output);
        }
        Ok(corpus)
    }

    /// Gives the tokens the numbers that they have in `model`, which knows them all.
    pub fn renumber(&mut self, model: &Translator) {
        let numbers =
            self.tokens.iter().map(|token| model.token(token).expect("it was made for them"));
        let numbers = Vec::from_iter(numbers);
        for token in self.training.tokens.iter_mut().chain(&mut self.validation.tokens) {
            *token = numbers[usize::from(*token)];
        }
    }

    pub fn fingerprint(&self) -> String {
        let hash = |pairs: &Pairs| (pairs.len(), xxh3_64(bytemuck::cast_slice(&pairs.tokens)));
        format!("{:x?}", [&self.training, &self.validation].map(hash))
    }
}
