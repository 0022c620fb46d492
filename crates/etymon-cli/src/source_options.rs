//! Options of the commands that turn source into vectors.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etymon::embed::{Inputs, ModelChoice, PlainOptions, Unit};
use etymon::sources::Language;

#[derive(Args)]
pub struct ReadingOptions {
    /// What gets a vector [default: each function of a file, and each record as a whole]
    #[arg(long, value_enum, value_name = "UNIT")]
    per: Option<Per>,
    /// c, cpp, java or python: for files given by name, and records that state none
    #[arg(long, value_name = "NAME")]
    language: Option<Language>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Per {
    Function,
    #[value(alias = "record")]
    File,
}

impl ReadingOptions {
    pub fn inputs(&self, paths: Vec<PathBuf>) -> Inputs {
        let unit = self.per.map(|per| match per {
            Per::Function => Unit::Function,
            Per::File => Unit::File,
        });
        Inputs { paths, language: self.language, unit }
    }
}

const PLAIN: &str = "Plain encodings";

#[derive(Args)]
pub struct ModelOptions {
    /// source, functions, code2vec or word2vec, which ship; tfidf, counts, one-hot or ids; or a file
    /// from `etymon train` [default: source, and functions for binaries]
    #[arg(long, value_name = "NAME_OR_FILE")]
    model: Option<PathBuf>,
    /// Count runs of up to this many tokens
    #[arg(long, value_name = "N", default_value_t = PlainOptions::default().ngrams, help_heading = PLAIN, requires = "model")]
    ngrams: usize,
    /// Keep this many of the commonest terms
    #[arg(long, value_name = "N", default_value_t = PlainOptions::default().terms, help_heading = PLAIN, requires = "model")]
    terms: usize,
    /// Cut sequences of ids to this length, or fill them with zeros
    #[arg(long, value_name = "N", default_value_t = PlainOptions::default().length, help_heading = PLAIN, requires = "model")]
    length: usize,
    /// Use these terms, and not those of the inputs
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ngrams", "terms"], help_heading = PLAIN, requires = "model")]
    vocabulary: Option<PathBuf>,
    /// Write the terms, in the order of the dimensions, as JSON
    #[arg(long, value_name = "FILE", help_heading = PLAIN, requires = "model")]
    save_vocabulary: Option<PathBuf>,
}

impl From<ModelOptions> for ModelChoice {
    fn from(options: ModelOptions) -> Self {
        let ModelOptions { model, ngrams, terms, length, vocabulary, save_vocabulary } = options;
        Self { model, plain: PlainOptions { ngrams, terms, length, vocabulary, save_vocabulary } }
    }
}
