//! How long jobs tell a front end where they are.

pub trait Progress: Sync {
    /// A stage of `total` steps begins.
    fn stage(&self, name: &str, total: u64);
    fn advance(&self, steps: u64);
    /// A line worth keeping, such as a warning or a validation score.
    fn note(&self, line: &str);
}

/// For callers that show nothing.
pub struct Silent;

impl Progress for Silent {
    fn stage(&self, _: &str, _: u64) {}
    fn advance(&self, _: u64) {}
    fn note(&self, _: &str) {}
}
