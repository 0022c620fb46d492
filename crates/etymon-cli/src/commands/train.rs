//! `etymon train MODEL`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use etymon::Progress;
use etymon::train::{self, Corpora, Curves, Encoder, Options, Trained};

use crate::batch::{Tally, write_json_line};
use crate::llvm_options::{ListingOptions, SequenceOptions, ToolOptions};
use crate::options::{CorpusWithSource, Format};
use crate::progress::Bar;

#[derive(Args)]
#[command(after_help = "Example:\n  etymon train functions corpus/training -o models")]
pub struct Arguments {
    #[command(subcommand)]
    model: Model,
    /// Draw the loss and the validation score in this SVG file, as the run goes
    #[arg(long, global = true, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[arg(long, global = true, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Subcommand)]
enum Model {
    /// A vector for each word
    Word2vec(super::word2vec::Arguments),
    /// Short dense vectors from counts of tokens, measured beside PCA
    #[command(
        after_help = "Example:\n  etymon train autoencoder corpus.txt -o models --dim 32 --hidden 256"
    )]
    Autoencoder {
        /// A document a line, as `etymon corpus tokens` writes it
        corpus: PathBuf,
        /// The length of a vector [default: the recipe's]
        #[arg(long, value_name = "N")]
        dim: Option<usize>,
        /// Make it deep, with these layers on each side of the vector, such as 256,128
        #[arg(long, value_name = "WIDTHS", value_delimiter = ',')]
        hidden: Option<Vec<usize>>,
        #[command(flatten)]
        training: Training,
    },
    /// The encoder of machine-code functions
    #[command(after_help = "Example:\n  etymon train functions corpus/training -o models")]
    Functions {
        /// Packages that `etymon corpus binaries` built several ways
        corpus: PathBuf,
        #[command(flatten)]
        training: Training,
    },
    /// The twin of the folder's function encoder, which puts source into the same space
    #[command(
        after_help = "Example:\n  etymon train twin corpus/training --manifest corpora/training.toml -o models"
    )]
    Twin {
        #[command(flatten)]
        corpus: CorpusWithSource,
        #[command(flatten)]
        training: Training,
    },
    /// The encoder of source code, for `embed` and `clones`
    #[command(
        after_help = "Example:\n  etymon train source train.jsonl --validation valid.jsonl -o models"
    )]
    Source {
        /// A record file, in which those with one `label` do the same thing
        records: PathBuf,
        /// Records with other labels, by which the best step is chosen
        #[arg(long, value_name = "RECORDS")]
        validation: PathBuf,
        /// Real code, to learn from edited copies of: a package's folder, or a record file
        #[arg(long, value_name = "PATH")]
        real: Vec<PathBuf>,
        /// Whose the labelled records are, and their licence, for the model's card
        #[arg(long, value_name = "TEXT")]
        credit: Option<String>,
        #[command(flatten)]
        sequences: SequenceOptions,
        #[command(flatten)]
        tools: ToolOptions,
        #[command(flatten)]
        training: Training,
    },
    /// A convolutional encoder of source, which also learns from its IR
    #[command(
        after_help = "Example:\n  etymon train dpcnn train.jsonl --validation valid.jsonl --passes passes.json -o models"
    )]
    Dpcnn {
        #[command(flatten)]
        data: ListingOptions,
        #[command(flatten)]
        training: Training,
    },
    /// A recurrent encoder of source over inst2vec, which also learns from its IR
    #[command(
        after_help = "Example:\n  etymon train ncc train.jsonl --validation valid.jsonl --passes passes.json -o models"
    )]
    Ncc {
        #[command(flatten)]
        data: ListingOptions,
        #[command(flatten)]
        training: Training,
    },
    /// Labels for functions, static-analysis alerts or executables, for `scan`
    Classifier(super::classifier::Arguments),
    /// The model that names functions of source code
    #[command(after_help = "Example:\n  etymon train code2vec corpus/source -o models")]
    Code2vec {
        /// A folder that `etymon corpus source` made
        corpus: PathBuf,
        #[command(flatten)]
        training: Training,
    },
    /// The masked model of `fill`
    #[command(after_help = "Example:\n  etymon train masked corpus/asm -o models")]
    Masked {
        /// A folder that `etymon corpus asm` made
        corpus: PathBuf,
        #[command(flatten)]
        training: Training,
    },
    /// The diffusion model of `fill`
    #[command(after_help = "Example:\n  etymon train diffusion corpus/asm -o models")]
    Diffusion {
        /// A folder that `etymon corpus asm` made
        corpus: PathBuf,
        #[command(flatten)]
        training: Training,
    },
    /// The model that translates bytecode to source, for `decompile`
    #[command(after_help = "Example:\n  etymon train translator corpus/bytecode -o models\n  \
                            etymon train translator corpus/bytecode -o t5 --start google-t5/t5-small")]
    Translator {
        /// A folder that `etymon corpus bytecode` made
        corpus: PathBuf,
        /// Weights to start from: `shipped`, a translator's file, or the folder or Hugging Face name
        /// of a T5, Llama or BERT model. Give it twice to join BERT to Llama
        #[arg(long, value_name = "MODEL")]
        start: Vec<PathBuf>,
        #[command(flatten)]
        training: Training,
    },
    /// One translator from another and an adapter that was trained on it
    #[command(
        after_help = "Example:\n  etymon train merge base.safetensors adapter.safetensors -o merged.safetensors"
    )]
    Merge {
        /// The translator's file
        model: PathBuf,
        /// The adapter's file
        adapter: PathBuf,
        /// The file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// A built-in index, with the folder's encoder
    #[command(after_help = "Example:\n  etymon train index corpus/index -o models")]
    Index {
        /// A corpus whose packages are the libraries
        corpus: PathBuf,
        /// The folder of models
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
    /// The signatures of known flaws
    #[command(after_help = "Example:\n  etymon train signatures corpus/fixes -o models")]
    Signatures {
        /// A folder that `etymon corpus patches` made
        corpus: PathBuf,
        /// The folder of models
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
    /// The networks that weigh the evidence for a name, with the folder's encoder
    #[command(
        after_help = "Example:\n  etymon train matcher --builds corpus/training --index corpus/index --wild corpus/wild -o models"
    )]
    Matcher {
        /// Packages built several ways
        #[arg(long, value_name = "CORPUS")]
        builds: PathBuf,
        /// The references of the built-in index
        #[arg(long, value_name = "CORPUS")]
        index: PathBuf,
        /// Other people's programs, with and without those libraries
        #[arg(long, value_name = "CORPUS")]
        wild: PathBuf,
        #[command(flatten)]
        training: Training,
    },
}

#[derive(Args)]
pub(super) struct Training {
    /// The folder of models. An interrupted run goes on from its checkpoint there
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// A TOML file of sizes and rates [default: the shipped model's]
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[arg(long, value_enum, default_value = "cpu")]
    device: Device,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    Cpu,
    Cuda,
}

impl Training {
    pub(super) fn options<'a>(&'a self, progress: &'a dyn Progress) -> Options<'a> {
        let device = match self.device {
            Device::Cpu => train::Device::Cpu,
            Device::Cuda => train::Device::Cuda,
        };
        Options {
            output: &self.output,
            recipe: self.recipe.as_deref(),
            seed: self.seed,
            device,
            progress,
        }
    }
}

fn train(model: Model, progress: &dyn Progress, tally: &mut Tally) -> etymon::Result<Trained> {
    match &model {
        Model::Word2vec(arguments) => super::word2vec::train(arguments, progress),
        Model::Autoencoder { corpus, dim, hidden, training } => {
            let sizes = train::Sizes { dimensions: *dim, hidden: hidden.clone() };
            train::autoencoder(corpus, sizes, &training.options(progress))
        }
        Model::Functions { corpus, training } => {
            train::functions(corpus, &training.options(progress))
        }
        Model::Twin { corpus, training } => {
            train::twin(&corpus.clone().into(), &training.options(progress))
        }
        Model::Classifier(arguments) => super::classifier::train(arguments, progress, tally),
        Model::Source { records, validation, real, credit, sequences, tools, training } => {
            let (credit, sequences, tools) =
                (credit.as_deref(), &sequences.read()?, &tools.tools());
            let data = train::SourceData { records, validation, real, credit, sequences, tools };
            train::source(&data, &training.options(progress))
        }
        Model::Dpcnn { data, training } => data.train(Encoder::Dpcnn, &training.options(progress)),
        Model::Ncc { data, training } => data.train(Encoder::Ncc, &training.options(progress)),
        Model::Code2vec { corpus, training } => {
            train::code2vec(corpus, &training.options(progress))
        }
        Model::Masked { corpus, training } => train::masked(corpus, &training.options(progress)),
        Model::Diffusion { corpus, training } => {
            train::diffusion(corpus, &training.options(progress))
        }
        Model::Translator { corpus, start, training } => {
            train::translator(corpus, start, &training.options(progress))
        }
        Model::Merge { model, adapter, output } => train::merge(model, adapter, output),
        Model::Index { corpus, output } => train::index(corpus, output, progress),
        Model::Signatures { corpus, output } => train::signatures(corpus, output),
        Model::Matcher { builds, index, wild, training } => {
            train::matcher(&Corpora { builds, index, wild }, &training.options(progress))
        }
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let mut tally = Tally::success();
    let trained = match arguments.plot {
        Some(plot) => train(arguments.model, &Curves::new(plot, &Bar::new())?, &mut tally)?,
        None => train(arguments.model, &Bar::new(), &mut tally)?,
    };
    let out = &mut io::stdout().lock();
    if arguments.format == Format::Json {
        write_json_line(out, &trained)?;
    } else {
        writeln!(out, "{}", trained.card.lines().next().unwrap_or_default())?;
        trained.files.iter().try_for_each(|file| writeln!(out, "wrote {}", file.display()))?;
    }
    Ok(tally)
}
