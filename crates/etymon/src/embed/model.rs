//! The models that `--model` can name, behind one way of calling them.

use std::path::{Path, PathBuf};

use etymon_core::container::kind_of;
use etymon_core::{About, Error, Result};
use etymon_learn::autoencoder::{self, Autoencoder};
use etymon_learn::{code2vec, functions, listings, source, word2vec};

use super::Inputs;
use super::pieces::Piece;
use super::plain::{ENCODINGS, Plain, PlainOptions};
use crate::name::{self, Namer};
use crate::{Models, binary, tokens, words};

/// Pieces that are embedded together. Their temporaries fit a core's cache.
const CHUNK: usize = 64;

#[derive(Debug, Clone, Default)]
pub struct ModelChoice {
    /// A shipped model's name, or a file. Without it, the default for each kind of input.
    pub model: Option<PathBuf>,
    pub plain: PlainOptions,
}

pub(crate) enum Model {
    MachineCode(Box<functions::Encoder>),
    Source(SourceModel),
}

pub(crate) struct SourceModel {
    /// Differs between models whose vectors cannot be compared.
    pub id: String,
    embed: Box<Embed>,
}

type Embed = dyn Fn(&[Piece]) -> Vec<Vec<f32>> + Send + Sync;

impl ModelChoice {
    /// None if no model was named.
    pub(crate) fn load(&self, inputs: &Inputs) -> Result<Option<Model>> {
        let Some(name) = &self.model else { return Ok(None) };
        if let Some(&encoding) = ENCODINGS.iter().find(|(known, _)| name.as_os_str() == *known) {
            let plain = Plain::new(encoding, &self.plain, inputs)?;
            let model = SourceModel::one_by_one(plain.id.clone(), move |piece| plain.embed(piece));
            return Ok(Some(Model::Source(model)));
        }
        Ok(Some(match name.to_str() {
            Some("functions") => Model::MachineCode(Box::new(Models::default().encoder()?)),
            Some("source") => Model::Source(SourceModel::shipped()?),
            Some(name::DEFAULT_MODEL) => Model::Source(Namer::new(name)?.into()),
            Some("word2vec") => Model::Source(words::Model::open(None)?.into()),
            _ if name.exists() => read(name)?,
            _ => {
                let plain = ENCODINGS.map(|(name, _)| name).join(", ");
                let cause = format!(
                    "is no file, and none of source, functions, code2vec, word2vec, {plain}"
                );
                return Err(Error::new(name, cause));
            }
        }))
    }

    /// For the jobs that read only source.
    pub(crate) fn load_for_source(&self, inputs: &Inputs) -> Result<SourceModel> {
        match self.load(inputs)? {
            None => SourceModel::shipped(),
            Some(Model::Source(model)) => Ok(model),
            Some(Model::MachineCode(_)) => {
                Err(Error::new("--model", "is a model of machine code, and this job reads source"))
            }
        }
    }
}

fn read(path: &Path) -> Result<Model> {
    let bytes = binary::open(path)?;
    let model = match kind_of(&bytes).as_deref() {
        // The two formats of word2vec are no files of etymon's.
        None => words::Model::open(Some(path))?.into(),
        Some(kind) if kind == word2vec::MODEL.kind => words::Model::open(Some(path))?.into(),
        Some(kind) if kind == source::MODEL.kind => {
            source::Encoder::read(&bytes).about(path)?.into()
        }
        Some(kind) if kind == code2vec::MODEL.kind => Namer::read(&bytes).about(path)?.into(),
        Some(kind) if kind == listings::MODEL.kind => {
            listings::Encoder::read(&bytes).about(path)?.into()
        }
        Some(autoencoder::KIND) => Autoencoder::read(&bytes).about(path)?.into(),
        Some(_) => {
            return Ok(Model::MachineCode(Box::new(functions::Encoder::read(&bytes).about(path)?)));
        }
    };
    Ok(Model::Source(model))
}

impl From<Namer> for SourceModel {
    fn from(namer: Namer) -> Self {
        let id = namer.id().to_owned();
        let embed = move |pieces: &[Piece]| match pieces.iter().map(|it| it.function).collect() {
            Some::<Vec<_>>(functions) => namer.embed_functions(&functions),
            None => pieces.iter().map(|piece| namer.embed_whole(piece.tree)).collect(),
        };
        Self { id, embed: Box::new(embed) }
    }
}

impl From<words::Model> for SourceModel {
    fn from(model: words::Model) -> Self {
        Self::one_by_one(model.id(), move |piece| model.embed(tokens::of_source(piece.span())))
    }
}

impl From<Autoencoder> for SourceModel {
    fn from(model: Autoencoder) -> Self {
        Self::one_by_one(model.id.clone(), move |piece| {
            model.embed(&Vec::from_iter(tokens::of_source(piece.span())))
        })
    }
}

impl From<source::Encoder> for SourceModel {
    fn from(encoder: source::Encoder) -> Self {
        let id = format!("{}-{}", encoder.id, etymon_source::DESCRIPTION_VERSION);
        let embed = move |pieces: &[Piece]| {
            encoder.embed(&Vec::from_iter(pieces.iter().map(|piece| piece.features())))
        };
        Self { id, embed: Box::new(embed) }
    }
}

impl From<listings::Encoder> for SourceModel {
    fn from(encoder: listings::Encoder) -> Self {
        let id = format!("{}-{}", encoder.id, etymon_source::DESCRIPTION_VERSION);
        let embed = move |pieces: &[Piece]| {
            encoder.embed(&Vec::from_iter(pieces.iter().map(|piece| piece.listing())))
        };
        Self { id, embed: Box::new(embed) }
    }
}

impl SourceModel {
    pub fn shipped() -> Result<Self> {
        Ok(Models::default().source_encoder()?.into())
    }

    fn one_by_one(id: String, embed: impl Fn(Piece) -> Vec<f32> + Send + Sync + 'static) -> Self {
        let embed = move |pieces: &[Piece]| pieces.iter().map(|&piece| embed(piece)).collect();
        Self { id, embed: Box::new(embed) }
    }

    /// A vector for each piece, in order.
    pub fn embed(&self, pieces: &[Piece]) -> impl Iterator<Item = Vec<f32>> {
        pieces.chunks(CHUNK).flat_map(&self.embed)
    }
}
