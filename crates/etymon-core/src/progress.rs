//! How long jobs tell a front end where they are.

use serde::{Deserialize, Serialize};

/// A point of a training run's curves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub step: u32,
    /// The mean since the last measurement.
    pub loss: f64,
    /// What is measured on held-out data, and its value.
    pub validation: Option<(String, f64)>,
}

pub trait Progress: Sync {
    /// A stage of `total` steps begins.
    fn stage(&self, name: &str, total: u64);
    fn advance(&self, steps: u64);
    /// A line worth keeping, such as a warning or a validation score.
    fn note(&self, line: &str);
    /// A resumed run first repeats its earlier measurements.
    fn measured(&self, _: &Measurement) {}
}

/// For callers that show nothing.
pub struct Silent;

impl Progress for Silent {
    fn stage(&self, _: &str, _: u64) {}
    fn advance(&self, _: u64) {}
    fn note(&self, _: &str) {}
}
