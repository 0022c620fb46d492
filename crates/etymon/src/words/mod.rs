//! What a token model learnt: neighbours, analogies and maps.

mod map;

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use etymon_core::{About, Error, Result};
use etymon_learn::word2vec::Vectors;
use rustc_hash::FxHasher;
use serde::Serialize;

pub use map::{Drawn, Selection};

use crate::binary;
use crate::sources::subtokens;

/// A vector for each word.
pub struct Model {
    pub(crate) vectors: Vectors,
    /// What errors call it.
    name: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Neighbours {
    pub schema: &'static str,
    /// One word, or the three of an analogy.
    pub query: Vec<String>,
    /// The nearest first.
    pub neighbours: Vec<Neighbour>,
}

#[derive(Debug, Serialize)]
pub struct Neighbour {
    pub word: String,
    pub cosine: f32,
}

#[derive(Debug, Serialize)]
pub struct Description<'a> {
    pub schema: &'static str,
    pub words: usize,
    pub dimensions: usize,
    /// Empty for the word2vec formats, which have none.
    pub card: &'a str,
}

impl Model {
    /// A file in etymon's format or in either of word2vec's, or else the shipped model of assembly
    /// and C.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let (vectors, name) = match path {
            Some(path) => (Vectors::read(&binary::open(path)?), path),
            None => (Vectors::read(crate::models::WORDS.shipped), Path::new("the shipped model")),
        };
        Ok(Self { vectors: vectors.about(name)?, name: name.to_owned() })
    }

    /// Vectors can be compared only if this is the same for both.
    pub fn id(&self) -> String {
        let vectors = (0..self.vectors.words().len()).flat_map(|place| self.vectors.vector(place));
        let mut hash = FxHasher::default();
        vectors.for_each(|number| hash.write_u32(number.to_bits()));
        format!("word2vec-{:016x}", hash.finish())
    }

    pub fn describe(&self) -> Description<'_> {
        Description {
            schema: "etymon.words.info/1",
            words: self.vectors.words().len(),
            dimensions: self.vectors.dimensions(),
            card: &self.vectors.card,
        }
    }

    pub fn similar(&self, word: &str, count: usize) -> Result<Neighbours> {
        let place = self.place(word)?;
        let found = self.vectors.nearest(&self.vectors.combine([(place, 1.0)]), &[place], count);
        Ok(self.neighbours("etymon.words.similar/1", &[word], found))
    }

    /// `a` is to `b` as `c` is to what?
    pub fn analogy(&self, [a, b, c]: [&str; 3], count: usize) -> Result<Neighbours> {
        let found = self.vectors.analogy([self.place(a)?, self.place(b)?, self.place(c)?], count);
        Ok(self.neighbours("etymon.words.analogy/1", &[a, b, c], found))
    }

    /// One vector for some tokens: of unit length, or zeros if none is known. An unknown token
    /// counts as its sub-tokens, and repeats count by their logarithm.
    pub fn embed<'a>(&self, tokens: impl IntoIterator<Item = &'a str>) -> Vec<f32> {
        let mut places = Vec::new();
        for token in tokens {
            match self.vectors.place(token) {
                Some(place) => places.push(place),
                None => {
                    places.extend(subtokens(token).filter_map(|word| self.vectors.place(&word)))
                }
            }
        }
        places.sort_unstable();
        // Files list the commonest words first, so by Zipf's law a place tells a word's rarity.
        let weigh =
            |run: &[usize]| (run[0], (1.0 + (run.len() as f32).ln()) * (run[0] as f32 + 2.0).ln());
        self.vectors.combine(places.chunk_by(usize::eq).map(weigh))
    }

    fn place(&self, word: &str) -> Result<usize> {
        let unknown = || Error::new(&self.name, format!("does not know the word `{word}`"));
        self.vectors.place(word).ok_or_else(unknown)
    }

    fn neighbours(
        &self,
        schema: &'static str,
        query: &[&str],
        found: Vec<(usize, f32)>,
    ) -> Neighbours {
        let neighbour = |(place, cosine): (usize, f32)| Neighbour {
            word: self.vectors.words()[place].clone(),
            cosine,
        };
        Neighbours {
            schema,
            query: query.iter().map(|&word| word.to_owned()).collect(),
            neighbours: found.into_iter().map(neighbour).collect(),
        }
    }
}
