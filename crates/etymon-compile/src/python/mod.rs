//! CPython as a checker: it turns text into bytecode, and never runs either.

mod discover;
mod obfuscator;
mod worker;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etymon_core::limits::python_input::COMPILE_TIME;
use etymon_core::{About, Result};
pub use obfuscator::obfuscate;
use worker::Worker;
pub use worker::{CompileError, Release};

/// One interpreter, with as many worker processes as threads have used it at once.
pub struct Compiler {
    executable: PathBuf,
    release: Release,
    idle: Mutex<Vec<Worker>>,
}

impl Compiler {
    /// Starts `executable`, which must be CPython 3.8 or later.
    pub fn start(executable: &Path) -> Result<Self> {
        let absolute = discover::resolve(executable).about(executable)?;
        let (worker, release) = Worker::start(&absolute).about(executable)?;
        Ok(Self { executable: absolute, release, idle: Mutex::new(vec![worker]) })
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    pub fn release(&self) -> Release {
        self.release
    }

    /// The marshalled code of the module `source`.
    pub fn compile(&self, source: &[u8]) -> Result<Vec<u8>, CompileError> {
        let idle = lock(&self.idle).pop();
        let mut worker = match idle {
            Some(worker) => worker,
            None => Worker::start(&self.executable)?.0,
        };
        let result = worker.compile(source, COMPILE_TIME);
        if matches!(result, Ok(_) | Err(CompileError::Rejected { .. })) {
            lock(&self.idle).push(worker);
        }
        result
    }
}

/// The interpreters that the user named, and those on the machine, which are looked for on demand.
#[derive(Default)]
pub struct Compilers {
    named: Vec<Arc<Compiler>>,
    found: Mutex<HashMap<u8, Option<Arc<Compiler>>>>,
}

impl Compilers {
    pub fn new(named: &[PathBuf]) -> Result<Self> {
        let named = named.iter().map(|executable| Compiler::start(executable).map(Arc::new));
        Ok(Self { named: named.collect::<Result<_>>()?, found: Mutex::default() })
    }

    pub fn named(&self) -> &[Arc<Compiler>] {
        &self.named
    }

    /// An interpreter of Python 3.`minor` whose bytecode has this magic number, which tells a
    /// release from the previews before it.
    pub fn matching(&self, minor: u8, magic: u16) -> Option<Arc<Compiler>> {
        let fits = |compiler: &Arc<Compiler>| compiler.release.magic == magic;
        if let Some(compiler) = self.named.iter().find(|compiler| fits(compiler)) {
            return Some(compiler.clone());
        }
        let search = || {
            let candidates = discover::candidates(minor).into_iter();
            candidates.filter_map(|path| Compiler::start(&path).ok().map(Arc::new)).find(fits)
        };
        lock(&self.found).entry(minor).or_insert_with(search).clone()
    }
}

/// What these mutexes guard is whole at every moment, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
