//! `etymon train word2vec`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etymon::Progress;
use etymon::train::{self, Settings, Trained};

#[derive(Args)]
#[command(after_help = "Example:\n  etymon corpus tokens src/ > corpus.txt\n  \
                        etymon train word2vec corpus.txt -o vectors.bin --architecture skipgram")]
pub struct Arguments {
    /// A sentence a line, with white space between its words. It need not fit in memory
    corpus: PathBuf,
    /// In word2vec's text format; its binary one if named *.bin; etymon's if named *.safetensors
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[arg(long, value_enum, default_value = "cbow")]
    architecture: Architecture,
    /// The length of a vector
    #[arg(long, value_name = "N", default_value_t = 128)]
    dim: usize,
    /// The farthest neighbour, on each side
    #[arg(long, value_name = "N", default_value_t = 5)]
    window: usize,
    /// Wrong words for each right one
    #[arg(long, value_name = "N", default_value_t = 5)]
    negative: usize,
    /// Leave out words that occur less often
    #[arg(long, value_name = "N", default_value_t = 5)]
    min_count: u64,
    /// Keep only this many of the commonest words
    #[arg(long, value_name = "N")]
    max_words: Option<usize>,
    /// Thin out words with a greater share of the corpus; 0 keeps all
    #[arg(long, value_name = "SHARE", default_value_t = 1e-3)]
    sample: f64,
    #[arg(long, value_name = "N", default_value_t = 5)]
    epochs: u32,
    /// At the start. It falls in a line to almost nothing
    #[arg(long, value_name = "RATE", default_value_t = 0.025)]
    learning_rate: f32,
    /// With --threads 1, a seed always gives the same vectors
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Text for the card of a *.safetensors model, such as the corpus's sources and licences
    #[arg(long, value_name = "FILE")]
    credits: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Architecture {
    /// Predict a word from the mean of its neighbours
    Cbow,
    /// Predict a word from each of its neighbours
    #[value(alias = "skip-gram")]
    Skipgram,
}

pub fn train(arguments: &Arguments, progress: &dyn Progress) -> etymon::Result<Trained> {
    let settings = Settings {
        architecture: match arguments.architecture {
            Architecture::Cbow => train::Architecture::Cbow,
            Architecture::Skipgram => train::Architecture::SkipGram,
        },
        dimensions: arguments.dim,
        window: arguments.window,
        negatives: arguments.negative,
        min_count: arguments.min_count,
        max_words: arguments.max_words,
        sample: arguments.sample,
        epochs: arguments.epochs,
        learning_rate: arguments.learning_rate,
        seed: arguments.seed,
    };
    let Arguments { corpus, output, credits, .. } = arguments;
    train::word2vec(corpus, output, credits.as_deref(), &settings, progress)
}
