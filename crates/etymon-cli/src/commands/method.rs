//! The options that say how source is recovered from bytecode.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etymon::decompile::{self, Method};

#[derive(Args)]
pub struct MethodOptions {
    /// What recovers the source
    #[arg(long, value_enum, default_value_t)]
    engine: Engine,
    /// Leave out assignments and branches that are provably dead
    #[arg(long)]
    clean: bool,
    /// A translator that `etymon train translator` wrote [default: the shipped one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// A LoRA adapter for the translator
    #[arg(long, value_name = "FILE")]
    adapter: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Engine {
    /// The rules, and the model for a function that they get wrong, if its answer verifies
    #[default]
    Auto,
    Rules,
    /// The model writes every expression and simple statement
    Neural,
}

impl From<MethodOptions> for Method {
    fn from(MethodOptions { engine, clean, model, adapter }: MethodOptions) -> Self {
        let engine = match engine {
            Engine::Auto => decompile::Engine::Auto,
            Engine::Rules => decompile::Engine::Rules,
            Engine::Neural => decompile::Engine::Neural,
        };
        Self { engine, clean, model, adapter }
    }
}
