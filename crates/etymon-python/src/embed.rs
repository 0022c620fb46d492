//! `embed`, into a NumPy array or a Parquet file.

use std::path::PathBuf;
use std::sync::Arc;

use etymon::embed::{self, Embedding, Event, Inputs, ModelChoice, PlainOptions, Unit};
use etymon::{Error, Progress, table};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use crate::arguments::{Arguments, invalid};
use crate::call::{Document, Log, run};

#[pyclass(frozen, module = "etymon._native")]
pub struct Embedder(Arc<embed::Embedder>);

type Embeddings<'py> = (Bound<'py, PyArray2<f32>>, Document);

#[pymethods]
impl Embedder {
    #[new]
    fn new(arguments: Arguments) -> PyResult<Self> {
        let plain = PlainOptions { vocabulary: arguments.get("vocabulary")?, ..Default::default() };
        let choice = ModelChoice { model: arguments.get("model")?, plain };
        let context = arguments.get("context")?;
        run(&arguments, move |_| {
            Ok(Self(Arc::new(embed::Embedder::new(&Inputs::default(), &choice, context)?)))
        })
    }

    fn embed_paths<'py>(&self, arguments: Arguments<'py>) -> PyResult<Embeddings<'py>> {
        let (embedder, inputs) = (self.0.clone(), inputs(&arguments)?);
        let matrix = run(&arguments, move |log| {
            let mut matrix = Matrix::default();
            each(&embedder, &inputs, log, |embedding| matrix.push(embedding))?;
            Ok(matrix.finish())
        })?;
        matrix.into_python(arguments.py())
    }

    fn embed_code<'py>(&self, arguments: Arguments<'py>) -> PyResult<Embeddings<'py>> {
        let (embedder, texts) = (self.0.clone(), arguments.list("code")?);
        let language = arguments.parsed("language")?;
        let language = language.ok_or_else(|| invalid("language", "is needed with `code`"))?;
        let unit = unit(&arguments)?.unwrap_or(Unit::File);
        let matrix = run(&arguments, move |_| {
            let mut matrix = Matrix::default();
            embedder.embed_texts(texts, language, unit)?.try_for_each(|it| matrix.push(it))?;
            Ok(matrix.finish())
        })?;
        matrix.into_python(arguments.py())
    }

    fn write_parquet(&self, arguments: Arguments) -> PyResult<usize> {
        let (embedder, inputs) = (self.0.clone(), inputs(&arguments)?);
        let file: PathBuf = arguments.get("file")?;
        run(&arguments, move |log| {
            table::save(&file, |out| {
                let mut table = table::Vectors::new(out)?;
                each(&embedder, &inputs, log, |embedding| table.push(&embedding))?;
                table.finish()
            })
        })
    }
}

fn unit(arguments: &Arguments) -> PyResult<Option<Unit>> {
    arguments.choice("per", &[("function", Unit::Function), ("file", Unit::File)])
}

fn inputs(arguments: &Arguments) -> PyResult<Inputs> {
    let (paths, language) = (arguments.list("paths")?, arguments.parsed("language")?);
    Ok(Inputs { paths, language, unit: unit(arguments)? })
}

fn each<'a, E>(
    embedder: &'a embed::Embedder,
    inputs: &'a Inputs,
    log: &Log,
    mut take: impl FnMut(Embedding<'a>) -> Result<(), E>,
) -> Result<(), E> {
    embedder.run(inputs, |event| {
        match event {
            Event::Warnings(path, warnings) => log.warn(path, &warnings),
            Event::Skipped(skipped) if skipped.total() > 0 => log.note(&skipped.to_string()),
            Event::Skipped(_) => {}
            Event::Embedded(result) => {
                log.record(result).into_iter().flatten().try_for_each(&mut take)?;
            }
        }
        Ok(())
    })
}

/// Vectors end to end, which NumPy takes over without a copy, and what each one is.
#[derive(Default)]
struct Matrix<Rows> {
    numbers: Vec<f32>,
    shape: [usize; 2],
    rows: Rows,
}

impl<'a> Matrix<Vec<Embedding<'a>>> {
    fn push(&mut self, mut embedding: Embedding<'a>) -> etymon::Result<()> {
        if self.rows.first().is_some_and(|first| first.model != embedding.model) {
            let cause =
                "one array cannot hold vectors of both binaries and source; embed them apart";
            return Err(Error::new("paths", cause));
        }
        let vector = std::mem::take(&mut embedding.vector);
        self.shape = [self.rows.len() + 1, vector.len()];
        self.numbers.extend(vector);
        self.rows.push(embedding);
        Ok(())
    }

    fn finish(self) -> Matrix<Document> {
        Matrix { numbers: self.numbers, shape: self.shape, rows: Document::of(&self.rows) }
    }
}

impl Matrix<Document> {
    fn into_python(self, py: Python<'_>) -> PyResult<Embeddings<'_>> {
        // The binding would panic if this failed, as it does at Ctrl-C.
        py.import("numpy")?;
        Ok((self.numbers.into_pyarray(py).reshape(self.shape)?, self.rows))
    }
}
