//! Options that several commands share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etymon::{Address, Models, Processor, Target};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
}

/// For a command that also has a page.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Table,
    Json,
    /// One page for a browser, which needs no network
    Html,
}

#[derive(Args)]
pub struct ModelsOption {
    /// Use the models that `etymon train` left in this folder, in place of the shipped ones
    #[arg(long = "models", value_name = "DIR")]
    models: Option<PathBuf>,
}

impl From<ModelsOption> for Models {
    fn from(option: ModelsOption) -> Self {
        Self { folder: option.models }
    }
}

#[derive(Args)]
pub struct TargetOptions {
    /// The processor of a raw dump, or the slice of a fat file: x86_64, aarch64, x86 or arm
    #[arg(long, value_name = "PROCESSOR")]
    arch: Option<Processor>,
    /// Read the file as a raw dump whose first byte is at this address
    #[arg(long, value_name = "ADDR", requires = "arch")]
    base: Option<Address>,
}

impl From<TargetOptions> for Target {
    fn from(options: TargetOptions) -> Self {
        Self { processor: options.arch, base: options.base.map(|address| address.0) }
    }
}

#[derive(Args, Clone)]
pub struct CorpusWithSource {
    /// Packages that `etymon corpus binaries` built several ways
    corpus: PathBuf,
    /// The manifest that it was built from
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,
    /// Where its packages were fetched to [default: .cache in the corpus]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl From<CorpusWithSource> for etymon::train::PairedCorpus {
    fn from(CorpusWithSource { corpus, manifest, cache }: CorpusWithSource) -> Self {
        Self { cache: cache.unwrap_or_else(|| corpus.join(".cache")), builds: corpus, manifest }
    }
}

pub fn probability(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number))
        .ok_or("must be a number from 0 to 1")
}
