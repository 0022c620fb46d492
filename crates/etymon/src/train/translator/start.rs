//! The weights that a translator starts from.

use std::path::{Path, PathBuf};

use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result, files};
use etymon_learn::translate::{Pretrained, Translator, limits};

use super::{Recipe, hub, read_translator, shipped_translator};

pub struct Files {
    source: PathBuf,
    config: String,
    tokenizer: String,
    weights: Vec<u8>,
}

pub enum Start {
    Random,
    Translator(Box<Translator>),
    Pretrained(Vec<Files>),
}

impl Files {
    fn read(source: &Path, progress: &dyn Progress) -> Result<Self> {
        let path = |file| hub::locate(source, file, progress);
        let text = |file| {
            let text = files::read_utf8(&path(file)?, SIDE_FILE_BYTES)?;
            Ok::<_, Error>(text.trim_start_matches('\u{feff}').to_owned())
        };
        let config = text("config.json")?;
        Pretrained::check(&config).about(source)?;
        let tokenizer = text("tokenizer.json")?;
        let weights = files::read(&path("model.safetensors")?, limits::FILE_BYTES)?;
        Ok(Self { source: source.to_owned(), config, tokenizer, weights })
    }

    fn open(&self) -> Result<Pretrained<'_>> {
        Pretrained::new(&self.config, &self.weights, Some(&self.tokenizer)).about(&self.source)
    }
}

impl Start {
    pub fn read(sources: &[PathBuf], progress: &dyn Progress) -> Result<Self> {
        Ok(match sources {
            [] => Self::Random,
            [name] if name.as_os_str() == "shipped" => {
                Self::Translator(shipped_translator().into())
            }
            [file] if file.is_file() => Self::Translator(read_translator(file, None)?.into()),
            _ => Self::Pretrained(
                sources.iter().map(|it| Files::read(it, progress)).collect::<Result<_>>()?,
            ),
        })
    }

    pub fn usual_recipe(&self) -> &'static str {
        match self {
            Self::Random => include_str!("../../../recipes/translator.toml"),
            Self::Translator(_) => include_str!("../../../recipes/translator/further.toml"),
            Self::Pretrained(_) => include_str!("../../../recipes/translator/pretrained.toml"),
        }
    }

    /// A model that knows `tokens`.
    pub fn model(self, recipe: &Recipe, tokens: &[String], seed: u64) -> Result<Translator> {
        let Recipe { model: shape, longest, tuning, .. } = recipe;
        let model = match (self, shape) {
            (Self::Random, _) if tuning.is_low_rank() => {
                Err("an adapter needs a model to start from".to_owned())
            }
            (Self::Random, None) => {
                Err("has no `model`, and there is none to start from".to_owned())
            }
            (Self::Random, Some(shape)) => Translator::new(shape.clone(), tokens, *longest, seed),
            (Self::Translator(model), _) => model.extended(tokens, *longest, seed),
            (Self::Pretrained(files), _) => {
                let models = files.iter().map(Files::open).collect::<Result<Vec<_>>>()?;
                let sources = Vec::from_iter(files.iter().map(|it| it.source.to_string_lossy()));
                return Translator::pretrained(&models, shape.as_ref(), tokens, *longest, seed)
                    .about(sources.join(" and "));
            }
        };
        model.about("the recipe")
    }
}
