//! What every call does alike: let other threads run, heed Ctrl-C, raise or warn, and convert.

use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use etymon::text::printable;
use etymon::{Error, Progress, background};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::Serialize;

use crate::arguments::Arguments;

/// The longest that Ctrl-C waits.
const SIGNAL_CHECKS: Duration = Duration::from_millis(20);

/// What a job has to tell, beside its result.
#[derive(Default)]
pub struct Log(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    any_done: bool,
    failures: Vec<Error>,
    notes: Vec<String>,
}

impl Log {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().expect("nothing panics with the lock held")
    }

    /// Counts one input of a batch.
    pub fn record<T>(&self, result: etymon::Result<T>) -> Option<T> {
        let mut entries = self.entries();
        entries.any_done |= result.is_ok();
        result.map_err(|error| entries.failures.push(error)).ok()
    }

    pub fn warn(&self, path: &Path, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.note(&Error::new(path, warning).to_string()));
    }
}

impl Progress for Log {
    fn stage(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) {
        etymon::checkpoint();
    }

    fn note(&self, line: &str) {
        self.entries().notes.push(printable(line.trim_start_matches("warning: ")).into_owned());
    }
}

/// Runs `job` without the interpreter's lock, on as many threads as the argument `threads` says.
pub fn run<T: Send + 'static>(
    arguments: &Arguments,
    job: impl FnOnce(&Log) -> etymon::Result<T> + Send + 'static,
) -> PyResult<T> {
    let py = arguments.py();
    let errors = py.import("etymon.errors")?;
    let exception = |error: Error| {
        errors.call_method1("_exception", (error.to_string(), error.subject, error.cause))
    };
    let raised = |error| exception(error).map_or_else(|failure| failure, PyErr::from_value);

    let threads = arguments.within("threads", 1..=1024)?.unwrap_or(0);
    let logged = move || {
        let log = Log::default();
        (job(&log), std::mem::take(&mut *log.entries()))
    };
    let mut running = background::start(threads, logged).map_err(raised)?;
    let outcome = loop {
        match py.detach(|| running.wait(SIGNAL_CHECKS)) {
            Some(outcome) => break outcome,
            None => py.check_signals()?,
        }
    };
    let (result, Entries { any_done, failures, notes }) = match outcome {
        Ok(outcome) => outcome,
        Err(bug) => {
            let bug = errors.call_method1("InternalError", (printable(&bug),))?;
            return Err(PyErr::from_value(bug));
        }
    };
    let failures: Vec<_> = failures.into_iter().map(exception).collect::<PyResult<_>>()?;
    errors.call_method1("_report", (notes, failures, any_done, arguments.object("on_error")?))?;
    result.map_err(raised)
}

/// A result document on its way to Python. It goes as JSON, so that its values are exactly the
/// command's, and only the quick reading of it holds the interpreter's lock.
pub struct Document(String);

impl Document {
    pub fn of(document: &impl Serialize) -> Self {
        Self(serde_json::to_string(document).expect("a document is plain data"))
    }
}

impl<'py> IntoPyObject<'py> for Document {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        py.import("json")?.call_method1("loads", (PyString::new(py, &self.0),))
    }
}
