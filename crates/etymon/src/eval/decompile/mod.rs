//! Decompiles many modules, checks each, and sorts the failures by cause.

mod explain;
mod report;

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use etymon_compile::python::{Compiler, Compilers};
use etymon_core::files;
use etymon_core::limits::python_input::FILE_BYTES;
use etymon_pyc::{Code, Version, container, marshal, obfuscate, random};

pub use report::{Cause, Evaluation, Example, Rates};
use report::{Failure, Trial};

use crate::decompile::engine::Recoverer;
use crate::decompile::verify::Recovery;
use crate::decompile::{Method, Verdict, inputs, interpreters, pipeline};
use crate::{About, Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Each is an interpreter, or a version such as `3.12`. None means all on the machine.
    pub pythons: Vec<PathBuf>,
    /// Takes only this many of the files, chosen by `seed`.
    pub sample: Option<usize>,
    /// How many random programs to add for each interpreter. Their seeds count up from `seed`.
    pub random: u64,
    /// About how many statements each random program has.
    pub statements: usize,
    pub seed: u64,
    /// How many examples to keep of each cause.
    pub examples: usize,
    /// Keeps only the causes that contain this text.
    pub cause: Option<String>,
    /// Gives each example both sources, and both bytecodes around the first difference.
    pub explain: bool,
    pub method: Method,
    /// Adds dead code to each function of the sources first.
    pub obfuscate: bool,
}

enum Subject {
    Source(PathBuf, Arc<Compiler>),
    Random(u64, Arc<Compiler>),
    Bytecode(PathBuf),
}

/// Evaluates the `.py` files under `paths` with each interpreter, and the `.pyc` files with their own.
/// `progress` is told how many of how many are done.
pub fn evaluate(
    paths: &[PathBuf],
    options: &Options,
    mut progress: impl FnMut(usize, usize) + Send,
) -> Result<Evaluation> {
    let (compilers, teachers) = interpreters::chosen(&options.pythons)?;
    let recoverer = &Recoverer::new(&options.method)?;
    let files = chosen_files(paths, options)?;
    let is_source = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "py");
    let (sources, compiled): (Vec<_>, Vec<_>) = files.into_iter().partition(is_source);
    let mut subjects: Vec<_> = compiled.into_iter().map(Subject::Bytecode).collect();
    for compiler in teachers {
        subjects.extend(sources.iter().map(|file| Subject::Source(file.clone(), compiler.clone())));
        let seeds = (0..options.random).map(|count| options.seed.wrapping_add(count));
        subjects.extend(seeds.map(|seed| Subject::Random(seed, compiler.clone())));
    }
    let (mut evaluation, mut done, total) = (Evaluation::default(), 0, subjects.len());
    let Ok(()) = pipeline::in_order(
        subjects.into_iter(),
        |subject| trial(&subject, &compilers, recoverer, options),
        |trial| {
            evaluation.add(trial, options);
            done += 1;
            progress(done, total);
            Ok::<_, Infallible>(())
        },
    );
    evaluation.sort();
    Ok(evaluation)
}

fn chosen_files(paths: &[PathBuf], options: &Options) -> Result<Vec<PathBuf>> {
    let is_python =
        |file: &PathBuf| file.extension().is_some_and(|end| end == "py" || end == "pyc");
    let mut files = Vec::new();
    for path in paths {
        let found = inputs::files_under(path).collect::<Result<Vec<_>>>()?;
        let before = files.len();
        files.extend(found.into_iter().filter(is_python));
        if files.len() == before {
            return Err(Error::new(path, "holds no .py or .pyc file"));
        }
    }
    if let Some(count) = options.sample {
        fastrand::Rng::with_seed(options.seed).shuffle(&mut files);
        files.truncate(count);
    }
    Ok(files)
}

/// `Err` says why the subject is no test: it does not compile, say.
fn trial(
    subject: &Subject,
    compilers: &Compilers,
    recoverer: &Recoverer,
    options: &Options,
) -> Result<Trial> {
    match subject {
        Subject::Source(path, compiler) => {
            let source = files::read(path, FILE_BYTES)?;
            judge_source(&path.display().to_string(), &source, compiler, recoverer, options)
        }
        Subject::Random(seed, compiler) => {
            let source = random::program(version_of(compiler)?, *seed, options.statements);
            judge_source(&format!("seed {seed}"), source.as_bytes(), compiler, recoverer, options)
        }
        Subject::Bytecode(path) => {
            let data = files::read(path, FILE_BYTES)?;
            let code = container::read_bytecode(&data, None).about(path)?.code;
            let missing = || Error::new(path, format!("no Python {} was found", code.version));
            let compiler = compilers
                .matching(code.version.minor(), code.version.magic())
                .ok_or_else(missing)?;
            Ok(judge(&path.display().to_string(), &code, None, &compiler, recoverer, options))
        }
    }
}

fn version_of(compiler: &Compiler) -> Result<Version> {
    let unknown = || Error::new(compiler.executable(), "makes bytecode of an unknown version");
    Version::from_magic(compiler.release().magic).ok_or_else(unknown)
}

fn judge_source(
    name: &str,
    source: &[u8],
    compiler: &Compiler,
    recoverer: &Recoverer,
    options: &Options,
) -> Result<Trial> {
    let version = version_of(compiler)?;
    let mut data = compiler.compile(source).about(name)?;
    if options.obfuscate {
        let source =
            obfuscate::source(&marshal::read_code(&data, version).about(name)?, options.seed);
        data = compiler.compile(source.as_bytes()).about(name)?;
        obfuscate::add_junk_jumps(&mut data, version);
    }
    let code = marshal::read_code(&data, version).about(name)?;
    Ok(judge(name, &code, Some(source), compiler, recoverer, options))
}

fn judge(
    name: &str,
    code: &Code,
    source: Option<&[u8]>,
    compiler: &Compiler,
    recoverer: &Recoverer,
    options: &Options,
) -> Trial {
    let example = |qualname: &str, size, detail: String, explanation| Example {
        file: name.to_owned(),
        python: compiler.release().to_string(),
        qualname: qualname.to_owned(),
        size,
        detail,
        explanation,
    };
    let by_id = code.with_descendants();
    let mut trial =
        Trial { release: compiler.release(), objects: 1, first_try: false, failures: Vec::new() };
    let recovery = match pipeline::contained(|| recoverer.recover(code, Some(compiler))) {
        Ok(Recovery { check: Some(Err(cause)), .. }) | Err(cause) => {
            let example = example(code.name, code.bytecode.len(), cause.clone(), None);
            trial.objects = by_id.len();
            trial.failures.push(Failure { cause, objects: trial.objects, example });
            return trial;
        }
        Ok(recovery) => recovery,
    };
    trial.objects = recovery.module.functions.len();
    trial.first_try = recovery.rounds == 1;
    for function in &recovery.module.functions {
        let (cause, detail) = match (&function.failure, recovery.difference(function)) {
            _ if recovery.verdict_of(function) == Verdict::Verified => continue,
            (Some(failure), _) => (format!("failed: {failure}"), failure.clone()),
            (None, Some(difference)) => (difference.cause.clone(), difference.to_string()),
            (None, None) => continue,
        };
        let original = by_id.get(&function.id).unwrap_or(&code);
        let explanation =
            options.explain.then(|| explain::explain(original, source, &recovery, function));
        let example = example(&function.qualname, original.bytecode.len(), detail, explanation);
        trial.failures.push(Failure { cause, objects: 1, example });
    }
    trial
}
