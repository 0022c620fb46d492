//! What a function should be called, and the code vector that the name is read from.

use std::path::Path;

use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::outline::{HIDDEN_NAME, Outline};
use etymon_core::{About, Error, Result, files};
use etymon_learn::code2vec::{Code2Vec, DIMENSIONS, Prediction};
use etymon_source::path_between;
use serde::Serialize;

use crate::models::CODE2VEC;
use crate::sources::{Function, Source, Tree};

/// The name of the shipped model.
pub const DEFAULT_MODEL: &str = "code2vec";
/// A longer token is cut short where it is shown.
const SHOWN_CHARACTERS: usize = 40;

pub struct Namer {
    pub(crate) model: Code2Vec,
}

/// How much to tell of each function.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub suggestions: usize,
    pub paths: usize,
}

/// The functions of one file or record.
#[derive(Debug, Serialize)]
pub struct Document {
    pub schema: &'static str,
    #[serde(flatten)]
    pub origin: Origin,
    pub model: String,
    pub functions: Vec<Named>,
}

#[derive(Debug, Serialize)]
pub struct Origin {
    pub path: String,
    /// The record's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Named {
    pub line: u32,
    /// The present name, which the model does not see.
    pub name: String,
    /// The best first.
    pub suggestions: Vec<Suggestion>,
    /// Those with the most attention first.
    pub paths: Vec<AttendedPath>,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub name: String,
    pub probability: f32,
}

#[derive(Debug, Serialize)]
pub struct AttendedPath {
    /// Its share of the attention that all sampled paths get.
    pub attention: f32,
    pub from: End,
    /// The syntax nodes on the way.
    pub through: String,
    pub to: End,
}

#[derive(Debug, Serialize)]
pub struct End {
    pub token: String,
    pub line: u32,
}

impl Namer {
    /// `model` is `DEFAULT_MODEL`, or a file from `etymon train code2vec`.
    pub fn new(model: &Path) -> Result<Self> {
        if model == DEFAULT_MODEL {
            return Self::read(CODE2VEC.shipped).about("the shipped code2vec model");
        }
        if !model.exists() {
            let cause = format!("is no file, and the shipped model is `{DEFAULT_MODEL}`");
            return Err(Error::new(model, cause));
        }
        Self::read(&files::read(model, SIDE_FILE_BYTES)?).about(model)
    }

    /// Reads a model file. An error is the cause alone.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        Ok(Self { model: Code2Vec::read(bytes)? })
    }

    /// Differs between models whose vectors cannot be compared.
    pub fn id(&self) -> &str {
        &self.model.id
    }

    pub fn dimensions(&self) -> usize {
        DIMENSIONS
    }

    /// The code vector of each function, at unit length. Names have no part in it.
    pub fn embed_functions(&self, functions: &[Function]) -> Vec<Vec<f32>> {
        self.model.embed(&Vec::from_iter(functions.iter().map(Function::outline)))
    }

    /// A unit vector for a whole text: the mean of its functions', if it has any.
    pub fn embed_whole(&self, tree: &Tree) -> Vec<f32> {
        let vectors = match tree.functions().len() {
            0 => self.model.embed(&[tree.whole().outline("")]),
            _ => self.embed_functions(&Vec::from_iter(tree.functions())),
        };
        let sum: Vec<f32> =
            (0..DIMENSIONS).map(|axis| vectors.iter().map(|vector| vector[axis]).sum()).collect();
        let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        sum.into_iter().map(|x| x / length).collect()
    }

    pub fn name(&self, source: &Source, options: Options) -> Result<Document> {
        let tree = source.parse()?;
        let outlines = Vec::from_iter(tree.functions().map(|function| function.outline()));
        let predictions = self.model.predict(&outlines, options.suggestions);
        let functions = (tree.functions().zip(&outlines).zip(predictions))
            .map(|((function, outline), prediction)| named(function, outline, prediction, options));
        Ok(Document {
            schema: "etymon.name/1",
            origin: Origin {
                path: source.path.display().to_string(),
                id: source.record.as_ref().map(|record| record.id.clone()),
            },
            model: self.id().to_owned(),
            functions: functions.collect(),
        })
    }
}

fn named(function: Function, outline: &Outline, prediction: Prediction, options: Options) -> Named {
    // More digits would only be noise.
    let rounded = |share: f32| (share * 1e5).round_ties_even() / 1e5;
    let suggestions = prediction.suggestions.iter().map(|suggestion| Suggestion {
        name: function.spell(&suggestion.words),
        probability: rounded(suggestion.probability),
    });
    let paths = prediction.attention.iter().take(options.paths).filter_map(|&(leaves, share)| {
        let [from, to] = leaves.map(|leaf| function.span.token_of(&outline.leaves[leaf]));
        let through = path_between(from?, to?);
        let [from, to] = [from?, to?].map(|token| {
            let seen = if token.text() == function.name { HIDDEN_NAME } else { token.text() };
            End { token: seen.chars().take(SHOWN_CHARACTERS).collect(), line: token.line() }
        });
        Some(AttendedPath { attention: rounded(share), from, through, to })
    });
    Named {
        line: function.line,
        name: function.name.to_owned(),
        suggestions: suggestions.collect(),
        paths: paths.collect(),
    }
}

/// The functions whose names are worth learning and guessing. A record with a `name` is one
/// function, since those inside it have records of their own.
pub(crate) fn lessons<'a>(
    source: &Source,
    tree: &'a Tree,
) -> impl Iterator<Item = Function<'a>> + use<'a> {
    let most = if source.field("name").is_some() { 1 } else { usize::MAX };
    tree.functions().take(most).filter(Function::has_chosen_name)
}
