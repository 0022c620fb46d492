//! Pairs of Python bytecode and source, made with real interpreters, for the translator.

mod packages;
mod teacher;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etymon_compile::python::Compiler;
use etymon_core::limits::python_input::FILE_BYTES;
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result, files};
use etymon_pyc::random::{self, Frequencies};
use etymon_pyc::translation::{self, Snippet};
use etymon_pyc::{Version, marshal};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use teacher::Lesson;
use xxhash_rust::xxh3::xxh3_64;

use super::source::Split;
use crate::decompile::{interpreters, pipeline};

const SPLITS: [Split; 3] = [Split::Train, Split::Validation, Split::Test];
/// Of what is generated, each held-out split gets one part for this many that are trained on.
const HELD_OUT_EVERY: u64 = 20;
const STATEMENTS_IN_A_PROGRAM: usize = 20;
/// The lessons that one thread takes at a time, and an obfuscator is given at once.
const LESSONS_AT_ONCE: usize = 500;
const COMPRESSION_LEVEL: i32 = 3;

pub struct Options<'a> {
    /// Manifests of pinned packages, and folders of source, each of which is a package.
    pub inputs: &'a [PathBuf],
    pub output: &'a Path,
    pub cache: &'a Path,
    /// Each is an interpreter, or a version such as `3.12`. None means all on the machine.
    pub pythons: &'a [PathBuf],
    /// How many arithmetic functions, and how many programs from the grammar, to train on.
    pub arithmetic: u64,
    pub grammar: u64,
    pub files_per_package: usize,
    /// A line for the shell that rewrites the `.pyc` files named after it. It takes the place of
    /// the dead code that is otherwise injected.
    pub obfuscator: Option<&'a str>,
    pub seed: u64,
    /// For each child process.
    pub time_limit: Duration,
    pub progress: &'a dyn Progress,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Arithmetic,
    Grammar,
    Packages,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub input: String,
    pub output: String,
    pub origin: Origin,
    pub python: String,
    pub obfuscated: bool,
    /// Where it is held out: the marshalled module in base64, so that answers can be checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytecode: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub schema: &'static str,
    pub split: Split,
    pub origin: Origin,
    pub statements: usize,
    pub functions: usize,
    /// How many of the functions have dead code in them.
    pub obfuscated: usize,
}

pub fn file_of(split: Split, corpus: &Path) -> PathBuf {
    corpus.join(format!("{}.jsonl.zst", ["training", "validation", "test"][split as usize]))
}

/// Writes the corpus. It gives what each part holds, and the packages that could not be had.
pub fn build(options: &Options) -> Result<(Vec<Summary>, Vec<Error>)> {
    let (_, compilers) = interpreters::chosen(options.pythons)?;
    fs::create_dir_all(options.output).about(options.output)?;
    let (packages, errors) = packages::find(options)?;
    let chance = Rng::with_seed(options.seed);
    let mut builder =
        Builder { options, compilers, chance, counted: <_>::default(), seen: <_>::default() };
    let mut summaries = Vec::new();
    // Training goes first, so what is held out has no copy in it.
    for split in SPLITS {
        let share =
            |count: u64| if split == Split::Train { count } else { count.div_ceil(HELD_OUT_EVERY) };
        let own = packages.iter().filter(|package| package.split == split);
        let files = own.flat_map(|package| &package.files).map(|path| Module::File(path)).collect();
        let programs = (0..share(options.grammar)).map(|_| Module::Random).collect();
        let mut text = Vec::new();
        for (origin, modules) in [(Origin::Packages, files), (Origin::Grammar, programs)] {
            let lessons = builder.take_apart(modules, split, origin);
            summaries.push(builder.teach(&lessons, split, origin, &mut text)?);
        }
        let lessons = Vec::from_iter((0..share(options.arithmetic)).map(|_| builder.arithmetic()));
        summaries.push(builder.teach(&lessons, split, Origin::Arithmetic, &mut text)?);
        if options.obfuscator.is_some() && summaries.iter().all(|it| it.obfuscated == 0) {
            return Err(Error::new(
                "--obfuscator",
                "changed no function; it must rewrite each file in place",
            ));
        }
        let path = file_of(split, options.output);
        files::write_atomically(
            &path,
            &zstd::encode_all(&text[..], COMPRESSION_LEVEL).about(&path)?,
        )?;
    }
    let card = serde_json::json!({
        "packages": Vec::from_iter(packages.iter().filter(|package| package.split == Split::Train)),
        "pythons": Vec::from_iter(builder.compilers.iter().map(|it| it.release().to_string())),
        "pairs": Vec::from_iter(summaries.iter().filter(|summary| summary.split == Split::Train)),
    });
    files::write_atomically(&options.output.join("card.json"), card.to_string().as_bytes())?;
    Ok((summaries, errors))
}

enum Module<'a> {
    File(&'a Path),
    Random,
}

struct Builder<'a> {
    options: &'a Options<'a>,
    compilers: Vec<Arc<Compiler>>,
    chance: Rng,
    /// In the training packages.
    counted: Frequencies,
    /// The hash of each input that has been written.
    seen: FxHashSet<u64>,
}

impl Builder<'_> {
    fn draw(&mut self) -> (Arc<Compiler>, u64) {
        let compiler = self.chance.u32(..self.compilers.len() as u32);
        (self.compilers[compiler as usize].clone(), self.chance.u64(..))
    }

    fn arithmetic(&mut self) -> Lesson {
        let (compiler, seed) = self.draw();
        Lesson { source: random::arithmetic(seed), is_function: true, compiler, seed }
    }

    /// A shape is kept for each doubling of its count, so that the common do not drown the rare.
    fn take_apart(&mut self, modules: Vec<Module>, split: Split, origin: Origin) -> Vec<Lesson> {
        let progress = self.options.progress;
        progress.stage("reading modules", modules.len() as u64);
        let modules = Vec::from_iter(modules.into_iter().map(|module| (module, self.draw())));
        let fitted = self.counted.clone();
        let read = |(module, (compiler, seed)): (Module, (Arc<Compiler>, u64))| {
            let version = Version::from_minor(compiler.release().minor)?;
            let source = match module {
                Module::File(path) => files::read(path, FILE_BYTES).ok()?,
                Module::Random => {
                    random::program_like(&fitted, version, seed, STATEMENTS_IN_A_PROGRAM).into()
                }
            };
            let data = compiler.compile(&source).ok()?;
            let code = marshal::read_code(&data, version).ok()?;
            let is_counted = (split, origin) == (Split::Train, Origin::Packages);
            let counted = if is_counted { Frequencies::of(&code) } else { <_>::default() };
            Some((translation::snippets(&code, seed), counted, compiler))
        };
        let (mut lessons, mut counts) = (Vec::new(), FxHashMap::<u64, u32>::default());
        let Ok(()) = pipeline::in_order(modules.into_iter(), read, |found| {
            progress.advance(1);
            let Some((snippets, counted, compiler)) = found else { return Ok(()) };
            self.counted.add(&counted);
            for Snippet { is_function, source, shape } in snippets {
                let count = counts.entry(shape).or_default();
                *count += 1;
                if count.is_power_of_two() {
                    let (compiler, seed) = (compiler.clone(), self.chance.u64(..));
                    lessons.push(Lesson { source, is_function, compiler, seed });
                }
            }
            Ok::<_, std::convert::Infallible>(())
        });
        lessons
    }

    fn teach(
        &mut self,
        lessons: &[Lesson],
        split: Split,
        origin: Origin,
        text: &mut Vec<u8>,
    ) -> Result<Summary> {
        let options = self.options;
        options.progress.stage("compiling", lessons.len() as u64);
        let schema = "etymon.corpus.bytecode/1";
        let mut summary =
            Summary { schema, split, origin, statements: 0, functions: 0, obfuscated: 0 };
        let is_held_out = split != Split::Train;
        let teach = |lessons: &[Lesson]| {
            let records = teacher::records(lessons, origin, is_held_out, options);
            options.progress.advance(lessons.len() as u64);
            records
        };
        pipeline::in_order(lessons.chunks(LESSONS_AT_ONCE), teach, |records| {
            for record in records? {
                if self.seen.insert(xxh3_64(record.input.as_bytes())) || !is_held_out {
                    let is_statement =
                        record.input.starts_with(translation::Mode::Statement.token());
                    summary.statements += usize::from(is_statement);
                    summary.functions += usize::from(!is_statement);
                    summary.obfuscated += usize::from(record.obfuscated);
                    serde_json::to_writer(&mut *text, &record).about(options.output)?;
                    text.push(b'\n');
                }
            }
            Ok(())
        })?;
        Ok(summary)
    }
}
