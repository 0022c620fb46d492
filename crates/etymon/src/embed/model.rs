//! The models that `--model` can name, behind one way of calling them.

use std::path::{Path, PathBuf};

use etymon_core::container::kind_of;
use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::{About, Error, Result, files};
use etymon_learn::{functions, source};

use super::Inputs;
use super::pieces::Piece;
use super::plain::{ENCODINGS, Plain, PlainOptions};
use crate::Models;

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

type Embed = dyn Fn(&[Piece]) -> Vec<Vec<f32>> + Sync;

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
            _ if name.exists() => read(name)?,
            _ => {
                let plain = ENCODINGS.map(|(name, _)| name).join(", ");
                let cause = format!("is no file, and none of source, functions, {plain}");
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
    let bytes = files::read(path, SIDE_FILE_BYTES)?;
    let model = match kind_of(&bytes).about(path)?.as_str() {
        kind if kind == source::MODEL.kind => source::Encoder::read(&bytes).map(SourceModel::from),
        _ => {
            return Ok(Model::MachineCode(Box::new(functions::Encoder::read(&bytes).about(path)?)));
        }
    };
    model.map(Model::Source).about(path)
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

impl SourceModel {
    pub fn shipped() -> Result<Self> {
        Ok(Models::default().source_encoder()?.into())
    }

    fn one_by_one(id: String, embed: impl Fn(Piece) -> Vec<f32> + Sync + 'static) -> Self {
        let embed = move |pieces: &[Piece]| pieces.iter().map(|&piece| embed(piece)).collect();
        Self { id, embed: Box::new(embed) }
    }

    /// A vector for each piece, in order.
    pub fn embed(&self, pieces: &[Piece]) -> impl Iterator<Item = Vec<f32>> {
        pieces.chunks(CHUNK).flat_map(&self.embed)
    }
}
