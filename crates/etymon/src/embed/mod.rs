//! A vector for each function of a binary or a source file, or for each file or record.

mod machine_code;
mod model;
pub mod npy;
mod pieces;
pub(crate) mod plain;

use std::path::{Path, PathBuf};

use etymon_binary::Hints;
use etymon_core::{About, Error, Result};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use crate::sources::{Language, Skipped, Source, Sources, is_record_file, language_of};
use crate::{Models, Place, binary};
pub(crate) use machine_code::MachineCodeModel;
pub(crate) use model::Model;
pub use model::ModelChoice;
pub(crate) use model::SourceModel;
pub(crate) use pieces::Piece;
pub use pieces::{FunctionLocation, Location, Unit};
pub use plain::PlainOptions;

#[derive(Debug, Clone, Default)]
pub struct Inputs {
    pub paths: Vec<PathBuf>,
    /// Of files given by name, and of records that state none.
    pub language: Option<Language>,
    /// Without it, a source file gives its functions and a record gives itself.
    pub unit: Option<Unit>,
}

#[derive(Debug, Serialize)]
pub struct Embedding<'a> {
    #[serde(flatten)]
    pub origin: Origin,
    pub model: &'a str,
    #[serde(serialize_with = "briefly", skip_serializing_if = "Vec::is_empty")]
    pub vector: Vec<f32>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Origin {
    Binary {
        path: String,
        #[serde(flatten)]
        place: Place,
        size: u32,
        /// The file's own name for the function.
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    Source(Location),
}

/// More than five decimals would only be noise, and double the output. Counts need none.
fn briefly<S: Serializer>(vector: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
    match vector.iter().all(|x| x.fract() == 0.0) {
        true => serializer.collect_seq(vector.iter().map(|&x| x as i64)),
        false => serializer.collect_seq(vector.iter().map(|x| (x * 1e5).round_ties_even() / 1e5)),
    }
}

impl Inputs {
    pub(crate) fn sources(&self) -> Sources {
        Sources::new(&self.paths, self.language)
    }

    fn is_source(&self, path: &Path) -> bool {
        self.language.is_some()
            || language_of(path).is_some()
            || is_record_file(path)
            || path.is_dir()
    }
}

pub enum Event<'a> {
    /// The vectors of a file or a record, or of a part of a large binary.
    Embedded(Result<Vec<Embedding<'a>>>),
    Warnings(&'a Path, Vec<String>),
    Skipped(Skipped),
}

/// The models, loaded once for any number of inputs.
pub struct Embedder {
    machine_code: Option<MachineCodeModel>,
    source: Option<SourceModel>,
}

impl Embedder {
    /// Loads what `inputs` need, or if there are none yet, what any would.
    /// With `context`, the callers and neighbours of a function in a binary count too.
    pub fn new(inputs: &Inputs, choice: &ModelChoice, context: bool) -> Result<Self> {
        let has = |source| {
            inputs.paths.is_empty()
                || inputs.paths.iter().any(|path| inputs.is_source(path) == source)
        };
        let (encoder, source) = match choice.load(inputs)? {
            Some(Model::MachineCode(encoder)) => (Some(*encoder), None),
            Some(Model::Source(model)) => (None, Some(model)),
            None => (
                has(false).then(|| Models::default().encoder()).transpose()?,
                has(true).then(SourceModel::shipped).transpose()?,
            ),
        };
        let machine_code = encoder.map(|encoder| MachineCodeModel::new(encoder, context));
        Ok(Self { machine_code, source })
    }

    /// Tells `take` of all inputs in order, until it fails.
    pub fn run<'e, E>(
        &'e self,
        inputs: &'e Inputs,
        mut take: impl FnMut(Event<'e>) -> Result<(), E>,
    ) -> Result<(), E> {
        for paths in inputs.paths.chunk_by(|a, b| inputs.is_source(a) && inputs.is_source(b)) {
            match (&self.source, &self.machine_code) {
                (Some(model), machine_code)
                    if machine_code.is_none() || inputs.is_source(&paths[0]) =>
                {
                    let mut sources = Sources::new(paths, inputs.language);
                    let embed = |source| embed_source(model, &source, inputs.unit);
                    sources.in_parallel(embed).map(Event::Embedded).try_for_each(&mut take)?;
                    take(Event::Skipped(sources.skipped))?;
                }
                _ => paths.iter().try_for_each(|path| self.run_binary(inputs, path, &mut take))?,
            }
        }
        Ok(())
    }

    /// The vectors of source that is in no file. The path of the third text is `code[2]`.
    pub fn embed_texts(
        &self,
        texts: Vec<String>,
        language: Language,
        unit: Unit,
    ) -> Result<impl Iterator<Item = Embedding<'_>>> {
        let model = self.source.as_ref().ok_or("is source, and the model is one of machine code");
        let model = model.about("code")?;
        let embed = |(place, text): (usize, String)| {
            crate::checkpoint();
            let (path, code) =
                (format!("code[{place}]").into(), text.trim_start_matches('\u{feff}').into());
            embed_source(model, &Source { path, language, code, record: None }, Some(unit))
        };
        let embedded: Vec<_> =
            texts.into_par_iter().enumerate().map(embed).collect::<Result<_>>()?;
        Ok(embedded.into_iter().flatten())
    }

    fn run_binary<'e, E>(
        &'e self,
        inputs: &Inputs,
        path: &'e Path,
        mut take: impl FnMut(Event<'e>) -> Result<(), E>,
    ) -> Result<(), E> {
        let model = match &self.machine_code {
            _ if inputs.unit == Some(Unit::File) => {
                Err("a binary has no vector as a whole; leave out --per")
            }
            Some(model) if !inputs.is_source(path) => Ok(model),
            _ => Err("is source, and the model is one of machine code"),
        };
        let opened = model.map_err(|cause| Error::new(path, cause));
        match opened.and_then(|model| Ok((model, binary::analyse(path, &Hints::default())?))) {
            Ok((model, analysis)) => {
                take(Event::Warnings(path, analysis.warnings.clone()))?;
                model.embed(path, &analysis).try_for_each(|part| take(Event::Embedded(Ok(part))))
            }
            Err(error) => take(Event::Embedded(Err(error))),
        }
    }
}

fn embed_source<'a>(
    model: &'a SourceModel,
    source: &Source,
    unit: Option<Unit>,
) -> Result<Vec<Embedding<'a>>> {
    let tree = source.parse()?;
    let pieces = Piece::all_of(source, &tree, unit);
    let embedding = |(piece, vector): (&Piece, Vec<f32>)| Embedding {
        origin: Origin::Source(piece.location(source)),
        model: &model.id,
        vector,
    };
    Ok(pieces.iter().zip(model.embed(&pieces)).map(embedding).collect())
}
