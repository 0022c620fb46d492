//! The plain encodings of source tokens, whose vocabulary is counted in the inputs or read.

use std::path::{Path, PathBuf};

use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::limits::clones::{DIMENSIONS, NGRAMS};
use etymon_core::{About, Error, Result, files};
use etymon_learn::plain::{Census, Selection, Vocabulary, Weighting};

use super::Inputs;
use super::pieces::Piece;
use crate::binary::sha256;
use crate::sources::Source;

/// Each encoding's name. Ids are a sequence, and have no weighting.
pub const ENCODINGS: [(&str, Option<Weighting>); 4] = [
    ("tfidf", Some(Weighting::TfIdf)),
    ("counts", Some(Weighting::Counts)),
    ("one-hot", Some(Weighting::OneHot)),
    ("ids", None),
];

#[derive(Debug, Clone)]
pub struct PlainOptions {
    /// A term is a run of up to this many tokens.
    pub ngrams: usize,
    /// How many of the commonest terms are kept.
    pub terms: usize,
    /// Sequences of ids are cut to this length, or filled with zeros.
    pub length: usize,
    /// A saved vocabulary, to use in place of the inputs' own.
    pub vocabulary: Option<PathBuf>,
    pub save_vocabulary: Option<PathBuf>,
}

impl Default for PlainOptions {
    fn default() -> Self {
        Self { ngrams: 1, terms: 4096, length: 512, vocabulary: None, save_vocabulary: None }
    }
}

pub struct Plain {
    pub id: String,
    vocabulary: Vocabulary,
    weighting: Option<Weighting>,
    length: usize,
}

impl Plain {
    pub fn new(
        (name, weighting): (&str, Option<Weighting>),
        options: &PlainOptions,
        inputs: &Inputs,
    ) -> Result<Self> {
        let sizes = [
            ("--ngrams", options.ngrams, if weighting.is_some() { NGRAMS } else { 1 }),
            ("--terms", options.terms, DIMENSIONS),
            ("--length", options.length, DIMENSIONS),
        ];
        if let Some((option, _, most)) =
            sizes.iter().find(|(_, size, most)| !(1..=*most).contains(size))
        {
            return Err(Error::new(option, format!("must be from 1 to {most} for `{name}`")));
        }
        let vocabulary = match &options.vocabulary {
            Some(path) => read(path)?,
            None if inputs.paths.is_empty() => {
                let cause = "needs a vocabulary, as `etymon embed --save-vocabulary` writes one";
                return Err(Error::new(name, cause));
            }
            None => {
                let selection =
                    Selection { ngrams: options.ngrams, fewest_documents: 1, size: options.terms };
                count(inputs, selection)
            }
        };
        let json = serde_json::to_vec(&vocabulary).expect("a vocabulary is plain data");
        if let Some(path) = &options.save_vocabulary {
            files::write_atomically(path, &json)?;
        }
        let id = format!("{name}-{}", &sha256(&json)[..12]);
        Ok(Self { id, vocabulary, weighting, length: options.length })
    }

    pub(super) fn embed(&self, piece: Piece) -> Vec<f32> {
        let tokens = piece.tokens();
        match self.weighting {
            Some(weighting) => self.vocabulary.encode_densely(&tokens, weighting),
            None => {
                let ids = self.vocabulary.ids(&tokens).into_iter().map(|id| id as f32);
                ids.chain(std::iter::repeat(0.0)).take(self.length).collect()
            }
        }
    }
}

fn read(path: &Path) -> Result<Vocabulary> {
    let bytes = files::read(path, SIDE_FILE_BYTES)?;
    let vocabulary: Vocabulary = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| format!("is no vocabulary from --save-vocabulary: {error}"))
        .about(path)?;
    if !(1..=DIMENSIONS).contains(&vocabulary.len()) || vocabulary.ngrams() > NGRAMS {
        let cause = format!("must have from 1 to {DIMENSIONS} terms, of {NGRAMS} tokens at most");
        return Err(Error::new(path, cause));
    }
    Ok(vocabulary)
}

/// Inputs that fail are passed over. They are reported when they are read again to be encoded.
pub(crate) fn count(inputs: &Inputs, selection: Selection) -> Vocabulary {
    let documents = |source: Source| {
        let tree = source.parse()?;
        let tokens = |piece: Piece| Vec::from_iter(piece.tokens().into_iter().map(String::from));
        Ok(Vec::from_iter(Piece::all_of(&source, &tree, inputs.unit).into_iter().map(tokens)))
    };
    let mut census = Census::new(selection);
    inputs.sources().in_parallel(documents).flatten().flatten().for_each(|it| census.add(&it));
    census.vocabulary()
}
