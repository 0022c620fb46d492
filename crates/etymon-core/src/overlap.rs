//! Precision, recall and F1 of the sub-tokens of predicted names.

use std::collections::BTreeSet;
use std::iter::Sum;

use crate::outline::SPECIAL_NAME;

/// Counts that add up over functions, so the figures are micro-averages, as the papers report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Overlap {
    pub names: usize,
    /// Names with the right sub-tokens in the right order.
    pub exact: usize,
    pub predicted: usize,
    pub wanted: usize,
    pub shared: usize,
}

impl Overlap {
    /// A sub-token counts once however often a name repeats it.
    pub fn of(predicted: &[impl AsRef<str>], wanted: &[impl AsRef<str>]) -> Self {
        fn words(name: &[impl AsRef<str>]) -> Vec<&str> {
            name.iter().map(AsRef::as_ref).filter(|&word| word != SPECIAL_NAME).collect()
        }
        let (predicted, wanted) = (words(predicted), words(wanted));
        let exact = usize::from(predicted == wanted);
        let [predicted, wanted] = [predicted, wanted].map(BTreeSet::from_iter);
        let shared = predicted.intersection(&wanted).count();
        Self { names: 1, exact, predicted: predicted.len(), wanted: wanted.len(), shared }
    }

    pub fn precision(&self) -> f64 {
        self.shared as f64 / self.predicted.max(1) as f64
    }

    pub fn recall(&self) -> f64 {
        self.shared as f64 / self.wanted.max(1) as f64
    }

    pub fn f1(&self) -> f64 {
        2.0 * self.shared as f64 / (self.predicted + self.wanted).max(1) as f64
    }

    pub fn exact_share(&self) -> f64 {
        self.exact as f64 / self.names.max(1) as f64
    }
}

impl Sum for Overlap {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            names: total.names + part.names,
            exact: total.exact + part.exact,
            predicted: total.predicted + part.predicted,
            wanted: total.wanted + part.wanted,
            shared: total.shared + part.shared,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_taken_over_all_sub_tokens_together() {
        let total: Overlap = [
            Overlap::of(&["lines", "count"], &["count", "lines"]),
            Overlap::of(&["get", "get"], &["get", "blank", "lines"]),
            Overlap::of(&["__", "init"], &["init"]),
            Overlap::of(&["run"], &["main"]),
        ]
        .into_iter()
        .sum();
        assert_eq!((total.precision(), total.recall()), (4.0 / 5.0, 4.0 / 7.0));
        assert_eq!((total.f1(), total.exact_share()), (8.0 / 12.0, 0.25));
    }
}
