//! A vector for each function of a binary.

use std::path::Path;

use etymon_binary::{Analysis, Hints};
use etymon_core::{Error, Result};
use etymon_learn::functions::{Encoder, Scope};
use serde::Serialize;

use crate::{Models, Place, binary, models};

/// The name of the shipped model for machine code.
pub const DEFAULT_MODEL: &str = "functions";
/// Functions whose vectors are in memory at once.
const PART: usize = 4096;

pub struct Embedder {
    encoder: Encoder,
    model: String,
    scope: Scope,
}

#[derive(Debug, Serialize)]
pub struct Embedding<'a> {
    pub path: &'a str,
    #[serde(flatten)]
    pub place: Place,
    pub size: u32,
    /// The file's own name for the function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'a str>,
    pub model: &'a str,
    pub vector: Vec<f32>,
}

/// A binary that is ready to be embedded.
pub struct Opened<'a> {
    embedder: &'a Embedder,
    path: String,
    analysis: Analysis,
}

impl Embedder {
    /// `model` is `DEFAULT_MODEL` or a file. With `context`, callers and neighbours count too.
    pub fn new(model: &Path, context: bool) -> Result<Self> {
        let encoder = match model {
            _ if model == DEFAULT_MODEL => Models::default().encoder()?,
            _ if model.exists() => models::read_encoder(model)?,
            _ => {
                return Err(Error::new(
                    model,
                    format!(
                        "is no file, and no shipped model; the shipped one is `{DEFAULT_MODEL}`"
                    ),
                ));
            }
        };
        let (scope, suffix) = if context { (Scope::Context, "") } else { (Scope::Body, "-body") };
        Ok(Self { model: models::vector_space(&encoder) + suffix, encoder, scope })
    }

    pub fn open(&self, path: &Path) -> Result<Opened<'_>> {
        Ok(Opened {
            embedder: self,
            path: path.display().to_string(),
            analysis: binary::analyse(path, &Hints::default())?,
        })
    }
}

impl Opened<'_> {
    pub fn warnings(&self) -> &[String] {
        &self.analysis.warnings
    }

    /// In address order, a part at a time.
    pub fn embeddings(&self) -> impl Iterator<Item = Vec<Embedding<'_>>> {
        let functions = &self.analysis.program.functions;
        let embedder = self.embedder.encoder.embedder(&self.analysis.program, self.embedder.scope);
        // More digits would only be noise, and double the output.
        let rounded =
            |vector: &[f32]| vector.iter().map(|x| (x * 1e5).round_ties_even() / 1e5).collect();
        (0..functions.len()).step_by(PART).map(move |first| {
            let vectors = embedder.embed(first..functions.len().min(first + PART), rounded);
            let embedding = |(vector, place): (Vec<f32>, usize)| Embedding {
                path: &self.path,
                place: Place::of(&self.analysis, place),
                size: functions[place].size,
                name: functions[place].names.first().map(String::as_str),
                model: &self.embedder.model,
                vector,
            };
            vectors.into_iter().zip(first..).map(embedding).collect()
        })
    }
}
