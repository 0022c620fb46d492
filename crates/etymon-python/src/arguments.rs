//! The arguments of a call, by name, as the library's types.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use etymon::{Address, Models, Target};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyString};

/// A dictionary. A name that it lacks reads as None.
#[derive(FromPyObject)]
pub struct Arguments<'py>(Bound<'py, PyAny>);

pub fn invalid(name: &str, cause: impl Display) -> PyErr {
    PyValueError::new_err(format!("argument '{name}': {cause}"))
}

impl<'py> Arguments<'py> {
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    pub fn object(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.0.call_method1("get", (name,))
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        convert(name, &self.object(name)?)
    }

    /// One string or path, or any number of them.
    pub fn list<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Vec<T>> {
        let value = self.object(name)?;
        let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
        match value.try_iter() {
            Ok(items) if !is_text => items.map(|item| convert(name, &item?)).collect(),
            _ => Ok(vec![convert(name, &value)?]),
        }
    }

    pub fn parsed<T: FromStr<Err = String>>(&self, name: &str) -> PyResult<Option<T>> {
        let text: Option<String> = self.get(name)?;
        text.map(|text| text.parse()).transpose().map_err(|cause| invalid(name, cause))
    }

    /// The value that a word of `choices` stands for.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<Option<T>> {
        let Some(word) = self.get::<Option<String>>(name)? else { return Ok(None) };
        let found = choices.iter().find(|(known, _)| *known == word).map(|&(_, value)| Some(value));
        let words = || Vec::from_iter(choices.iter().map(|&(word, _)| word)).join(" or ");
        found.ok_or_else(|| invalid(name, format!("must be {}", words())))
    }

    pub fn within<T>(&self, name: &str, range: RangeInclusive<T>) -> PyResult<Option<T>>
    where
        T: FromPyObjectOwned<'py> + PartialOrd + Display,
    {
        match self.get(name)? {
            Some(number) if !range.contains(&number) => {
                Err(invalid(name, format!("must be from {} to {}", range.start(), range.end())))
            }
            number => Ok(number),
        }
    }

    /// A number, or its hexadecimal text as documents have it.
    pub fn address(&self, name: &str) -> PyResult<Option<Address>> {
        match self.object(name)?.is_instance_of::<PyString>() {
            true => self.parsed(name),
            false => Ok(self.get::<Option<u64>>(name)?.map(Address)),
        }
    }

    /// What picks a function: its name, or an address as a number or as text.
    pub fn function(&self, name: &str) -> PyResult<Option<String>> {
        match self.object(name)?.is_instance_of::<PyInt>() {
            true => Ok(Some(Address(self.get(name)?).to_string())),
            false => self.get(name),
        }
    }

    pub fn target(&self) -> PyResult<Target> {
        let (processor, base) = (self.parsed("arch")?, self.address("base")?);
        if base.is_some() && processor.is_none() {
            return Err(invalid("base", "a raw dump needs `arch` too"));
        }
        Ok(Target { processor, base: base.map(|address| address.0) })
    }

    pub fn models(&self) -> PyResult<Models> {
        Ok(Models { folder: self.get::<Option<PathBuf>>("models")? })
    }
}

fn convert<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
    value.extract::<T>().map_err(Into::into).map_err(|error: PyErr| {
        let cause = error.value(value.py());
        match error.is_instance_of::<PyTypeError>(value.py()) {
            true => PyTypeError::new_err(format!("argument '{name}': {cause}")),
            false => invalid(name, cause),
        }
    })
}
