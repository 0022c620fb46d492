//! `etymon words`: what a token model learnt.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use etymon::plot::Projection;
use etymon::text::printable;
use etymon::words::{Model, Neighbour, Neighbours, Selection};

use crate::batch::{Tally, write_json_line};
use crate::options::Format;
use crate::progress::waiting;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  etymon words similar malloc\n  etymon words analogy jg ja jl\n  \
                        etymon words plot --pair rax eax --pair rbx ebx -o registers.svg"
)]
pub struct Arguments {
    #[command(subcommand)]
    question: Question,
    /// A file of word vectors [default: the shipped model of assembly and C]
    #[arg(long, global = true, alias = "vectors", value_name = "FILE")]
    model: Option<PathBuf>,
    #[arg(long, global = true, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Subcommand)]
enum Question {
    /// The words nearest to each of these
    #[command(after_help = "Example:\n  etymon words similar malloc eax -n 5")]
    Similar {
        #[arg(required = true, value_name = "WORD")]
        words: Vec<String>,
        /// How many to list
        #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
        top: usize,
    },
    /// A is to B as C is to what?
    #[command(after_help = "Example:\n  etymon words analogy jg ja jl")]
    Analogy {
        a: String,
        b: String,
        c: String,
        /// How many answers to list
        #[arg(short = 'n', long, value_name = "N", default_value_t = 5)]
        top: usize,
    },
    /// Draw words on a plane, as SVG
    #[command(after_help = "Example:\n  etymon words plot malloc strcpy --method tsne -o map.svg")]
    Plot(Plot),
    /// The model's size and card
    #[command(after_help = "Example:\n  etymon words info --model vectors.bin")]
    Info,
}

#[derive(Args)]
struct Plot {
    /// Each is drawn with its nearest words, in a colour of its own
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// How many nearest words to draw with each
    #[arg(long, value_name = "N", default_value_t = 10)]
    neighbours: usize,
    /// Draw an arrow from one word to another; may be repeated. In an analogy they are parallel
    #[arg(long = "pair", num_args = 2, value_names = ["FROM", "TO"], allow_hyphen_values = true)]
    pairs: Vec<String>,
    /// Draw the commonest words too [default: 300 if nothing else is drawn]
    #[arg(long, value_name = "N")]
    commonest: Option<usize>,
    #[arg(long, value_enum, default_value = "pca")]
    method: Method,
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Keeps directions
    Pca,
    /// Keeps neighbourhoods
    #[value(alias = "t-sne")]
    Tsne,
}

pub fn run(Arguments { question, model, format }: Arguments) -> anyhow::Result<Tally> {
    let model = Model::open(model.as_deref())?;
    let out = &mut io::stdout().lock();
    match question {
        Question::Similar { words, top } => {
            let mut tally = Tally::default();
            for word in &words {
                let Some(found) = tally.record(model.similar(word, top)) else { continue };
                write_neighbours(out, word, &found, format)?;
            }
            return Ok(tally);
        }
        Question::Analogy { a, b, c, top } => {
            let found = model.analogy([&a, &b, &c], top)?;
            write_neighbours(out, &format!("{a} is to {b} as {c} is to"), &found, format)?;
        }
        Question::Plot(Plot { words, neighbours, pairs, commonest, method, output }) => {
            let projection = match method {
                Method::Pca => Projection::Pca,
                Method::Tsne => Projection::Tsne,
            };
            let pairs = pairs.as_chunks().0.to_vec();
            let selection = Selection { words, neighbours, pairs, commonest };
            let drawn = waiting("drawing", || model.plot(&selection, projection, &output))?;
            match format {
                Format::Json => write_json_line(out, &drawn)?,
                Format::Table => {
                    writeln!(out, "drew {} words in {}", drawn.points.len(), output.display())?
                }
            }
        }
        Question::Info if format == Format::Json => write_json_line(out, &model.describe())?,
        Question::Info => {
            let about = model.describe();
            if about.card.is_empty() {
                writeln!(out, "{} words in {} dimensions.", about.words, about.dimensions)?;
            }
            about
                .card
                .trim_end()
                .lines()
                .try_for_each(|line| writeln!(out, "{}", printable(line)))?;
        }
    }
    Ok(Tally::success())
}

fn write_neighbours(
    out: &mut impl Write,
    heading: &str,
    found: &Neighbours,
    format: Format,
) -> io::Result<()> {
    if format == Format::Json {
        return write_json_line(out, found);
    }
    writeln!(out, "{}", printable(heading))?;
    let write = |Neighbour { word, cosine }: &Neighbour| {
        writeln!(out, "{cosine:>7.3}  {}", printable(word))
    };
    found.neighbours.iter().try_for_each(write)
}
