//! `identify`, with its models and indexes loaded once.

use std::path::PathBuf;
use std::sync::Arc;

use etymon::identify::{self, DEFAULT_MIN_CONFIDENCE, Options};
use etymon::table;
use pyo3::prelude::*;

use crate::arguments::Arguments;
use crate::call::{Document, run};

#[pyclass(frozen, module = "etymon._native")]
pub struct Identifier(Arc<identify::Identifier>);

#[pymethods]
impl Identifier {
    #[new]
    fn new(arguments: Arguments) -> PyResult<Self> {
        let min_confidence = arguments.within("min_confidence", 0.0..=1.0)?;
        let options = Options {
            indexes: arguments.list("indexes")?,
            builtin: arguments.get("builtin")?,
            signatures: arguments.list("signatures")?,
            target: arguments.target()?,
            debug_file: arguments.get("debug_file")?,
            min_confidence: min_confidence.unwrap_or(DEFAULT_MIN_CONFIDENCE),
            models: arguments.models()?,
        };
        run(&arguments, move |log| Ok(Self(Arc::new(identify::Identifier::new(&options, log)?))))
    }

    fn identify(&self, arguments: Arguments) -> PyResult<Document> {
        let path: PathBuf = arguments.get("path")?;
        let (identifier, explain) = (self.0.clone(), arguments.address("explain")?);
        run(&arguments, move |_| Ok(Document::of(&identifier.identify(&path, explain)?)))
    }

    fn write_parquet(&self, arguments: Arguments) -> PyResult<usize> {
        let (paths, file): (Vec<PathBuf>, PathBuf) =
            (arguments.list("paths")?, arguments.get("file")?);
        let identifier = self.0.clone();
        run(&arguments, move |log| {
            let model = identifier.model()?;
            table::save(&file, |out| {
                let mut table = table::Functions::new(out, model)?;
                for path in &paths {
                    let Some(result) = log.record(identifier.identify(path, None)) else {
                        continue;
                    };
                    log.warn(path, &result.warnings);
                    table.push(&result)?;
                }
                table.finish()
            })
        })
    }
}
