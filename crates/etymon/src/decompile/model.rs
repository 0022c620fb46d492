//! The translator, asked in the words of `etymon_pyc::translation`.

use std::path::Path;
use std::sync::OnceLock;

use etymon_core::{About, Result};
use etymon_learn::translate::{Constraint, Translator};
use etymon_pyc::translation::{Mode, Role};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::train::{adapt, read_translator, shipped_translator};

/// An output is at most this many times as long as its input, and a few tokens more.
const GROWTH: usize = 3;
const BRACKETS: [[&str; 2]; 5] =
    [["(", ")"], ["[", "]"], ["{", "}"], ["begin", "end"], ["f\"", "\""]];

pub struct Guess {
    pub text: String,
    pub probability: f32,
}

pub struct Model {
    /// The shipped one is read only once it is needed, which under `auto` is seldom.
    loaded: OnceLock<Loaded>,
    threads: usize,
    pub is_shipped: bool,
}

struct Loaded {
    translator: Translator,
    kinds: Vec<Kind>,
    /// Modules are worked on outside any pool, and the global one does not survive a fork.
    pool: ThreadPool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Slot(Role),
    Opens(usize),
    Closes(usize),
    Other,
}

impl Loaded {
    fn new(translator: Translator, threads: usize) -> Self {
        let kind = |token: usize| {
            let spelling = translator.spelling(token as u16);
            let bracket = |side: usize| BRACKETS.iter().position(|pair| pair[side] == spelling);
            let bracket = bracket(0).map(Kind::Opens).or(bracket(1).map(Kind::Closes));
            Role::of(spelling).map(Kind::Slot).or(bracket).unwrap_or(Kind::Other)
        };
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let kinds = (0..translator.tokens()).map(kind).collect();
        Self { translator, kinds, pool: pool.expect("the system allows no thread") }
    }
}

impl Model {
    /// Without a file, it is the shipped one.
    pub fn new(file: Option<&Path>, adapter: Option<&Path>) -> Result<Self> {
        let threads = rayon::current_num_threads();
        let own = match (file, adapter) {
            (Some(file), _) => Some(read_translator(file, adapter)?),
            (None, Some(_)) => Some(adapt(shipped_translator(), adapter)?),
            (None, None) => None,
        };
        if let (Some(translator), Some(file)) = (&own, file) {
            let mut modes = [Mode::Statement, Mode::Faithful, Mode::Clean].into_iter();
            let is_known = modes.any(|mode| translator.token(mode.token()).is_some());
            is_known.then_some(()).ok_or("was not trained on a corpus of bytecode").about(file)?;
        }
        let loaded = own.map(|translator| Loaded::new(translator, threads));
        Ok(Self {
            is_shipped: loaded.is_none(),
            loaded: loaded.map(OnceLock::from).unwrap_or_default(),
            threads,
        })
    }

    fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| Loaded::new(shipped_translator(), self.threads))
    }

    pub fn translator(&self) -> &Translator {
        &self.loaded().translator
    }

    /// For each input, best first. One with a token that the model never saw has none.
    pub fn guesses(&self, inputs: &[&str], beams: usize) -> Vec<Vec<Guess>> {
        if inputs.is_empty() {
            return Vec::new();
        }
        let Loaded { translator, kinds, pool } = self.loaded();
        let numbered =
            |input: &&str| input.split(' ').map(|it| translator.token(it)).collect::<Option<_>>();
        let numbered =
            Vec::from_iter(inputs.iter().map(|input| numbered(input).unwrap_or_default()));
        // A function may have a test or an ending twice, and `import a.b as c` loads what it does not name.
        let is_exact = |input: &&str| {
            input.starts_with(Mode::Statement.token()) && !input.contains("IMPORT_MODULE")
        };
        let grammar =
            Grammar { kinds, inputs: &numbered, is_exact: inputs.iter().map(is_exact).collect() };
        let found = pool.install(|| translator.translate(&numbered, beams, &grammar));
        let guess = |candidate: etymon_learn::translate::Candidate| Guess {
            text: Vec::from_iter(candidate.tokens.iter().map(|&it| translator.spelling(it)))
                .join(" "),
            probability: candidate.log_probability.exp(),
        };
        found.into_iter().map(|candidates| candidates.into_iter().map(guess).collect()).collect()
    }
}

/// Brackets pair up, and each slot is one of the input's, and serves at most once.
struct Grammar<'a> {
    kinds: &'a [Kind],
    inputs: &'a [Vec<u16>],
    /// Whether every value that is loaded must be written.
    is_exact: Vec<bool>,
}

impl Grammar<'_> {
    fn kind(&self, token: u16) -> Kind {
        self.kinds[usize::from(token)]
    }

    fn open_bracket(&self, prefix: &[u16]) -> Option<usize> {
        let mut closed = 0;
        prefix.iter().rev().find_map(|&token| {
            match self.kind(token) {
                Kind::Opens(bracket) if closed == 0 => return Some(bracket),
                Kind::Opens(_) => closed -= 1,
                Kind::Closes(_) => closed += 1,
                _ => {}
            }
            None
        })
    }
}

impl Constraint for Grammar<'_> {
    fn allows(&self, input: usize, prefix: &[u16], next: Option<u16>) -> bool {
        let Some(next) = next else {
            let is_missing = |token: &u16| {
                matches!(self.kind(*token), Kind::Slot(Role::Load | Role::Constant | Role::Keyword))
                    && !prefix.contains(token)
            };
            return self.open_bracket(prefix).is_none()
                && !(self.is_exact[input] && self.inputs[input].iter().any(is_missing));
        };
        match self.kind(next) {
            Kind::Slot(_) => self.inputs[input].contains(&next) && !prefix.contains(&next),
            Kind::Closes(bracket) => self.open_bracket(prefix) == Some(bracket),
            _ => true,
        }
    }

    fn longest(&self, input: usize) -> usize {
        GROWTH * self.inputs[input].len() + 2
    }
}
