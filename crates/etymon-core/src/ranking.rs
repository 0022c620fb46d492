//! Measures of how well similarities put together the items that have one label.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Cosines that differ by less than about 4e-6 are ties.
const LEVELS: usize = 1 << 19;

/// One query's term of MAP@R (Musgrave et al., 2020): the average precision of its R nearest, R
/// being the number of others with its label. Ties count against it. None if there is no other.
pub fn average_precision_at_r(query: usize, similarities: &[f32], labels: &[u32]) -> Option<f64> {
    let others = similarities.iter().zip(labels).enumerate().filter(|(place, _)| *place != query);
    let mut ranked: Vec<(f32, bool)> = others
        .map(|(_, (&similarity, &label))| (similarity + 0.0, label == labels[query]))
        .collect();
    let r = ranked.iter().filter(|(_, is_same)| *is_same).count();
    let order = |a: &(f32, bool), b: &(f32, bool)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    ranked.select_nth_unstable_by(r.checked_sub(1)?, order);
    ranked[..r].sort_unstable_by(order);
    let ranks_of_hits = (1..).zip(&ranked[..r]).filter(|(_, (_, is_same))| *is_same);
    let precisions =
        (1..).zip(ranks_of_hits).map(|(hits, (rank, _))| f64::from(hits) / f64::from(rank));
    Some(precisions.sum::<f64>() / r as f64)
}

/// How many false and true pairs have each cosine. It stands in for sorting billions of pairs, and
/// threads can add to it together.
pub struct Pairs(Vec<[AtomicU64; 2]>);

/// The pairs at or above one threshold.
#[derive(Clone, Copy, Default)]
struct Accepted {
    right: f64,
    wrong: f64,
}

impl Default for Pairs {
    fn default() -> Self {
        Self((0..=LEVELS).map(|_| Default::default()).collect())
    }
}

impl Pairs {
    pub fn add(&self, cosine: f32, is_true: bool) {
        let level = ((f64::from(cosine) + 1.0) * (LEVELS / 2) as f64).round() as usize;
        self.0[level.min(LEVELS)][usize::from(is_true)].fetch_add(1, Relaxed);
    }

    /// From accepting nothing to accepting all. None without both true and false pairs.
    fn curve(&self) -> Option<(Vec<Accepted>, Accepted)> {
        let mut all = Accepted::default();
        let mut curve = vec![all];
        for level in self.0.iter().rev() {
            let [wrong, right] = level.each_ref().map(|count| count.load(Relaxed) as f64);
            all = Accepted { right: all.right + right, wrong: all.wrong + wrong };
            curve.push(all);
        }
        (all.right > 0.0 && all.wrong > 0.0).then_some((curve, all))
    }

    pub fn average_precision(&self) -> Option<f64> {
        let (curve, all) = self.curve()?;
        let steps = curve.array_windows().filter(|[from, to]| to.right > from.right);
        let area =
            steps.map(|[from, to]| (to.right - from.right) * to.right / (to.right + to.wrong));
        Some(area.sum::<f64>() / all.right)
    }

    /// The area under the precision-recall-gain curve (Flach and Kull, 2015). Chance gives 0,
    /// however rare the true pairs are.
    pub fn area_under_gain_curve(&self) -> Option<f64> {
        let (curve, all) = self.curve()?;
        let odds = all.right / all.wrong;
        let precision_gain = |at: Accepted| 1.0 - odds * at.wrong / at.right;
        let recall_gain = |at: Accepted| 1.0 - odds * (all.right - at.right) / at.right;
        // The curve starts where the recall gain is zero.
        let start = all.right * all.right / (all.right + all.wrong);
        let trapezium = |&[from, to]: &[Accepted; 2]| {
            let skipped = ((start - from.right) / (to.right - from.right)).max(0.0);
            let wrong = from.wrong + skipped * (to.wrong - from.wrong);
            let from = Accepted { right: from.right.max(start), wrong };
            (recall_gain(to) - recall_gain(from)) * (precision_gain(from) + precision_gain(to))
                / 2.0
        };
        let steps = curve.array_windows().filter(|[from, to]| to.right > from.right.max(start));
        Some(steps.map(trapezium).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn average_precision_at_r_counts_hits_among_the_r_nearest() {
        // With R = 10, hits at ranks 1 and 10 give (1/1 + 2/10) / 10.
        for (hits, expected) in [([1, 10], 0.12), ([1, 2], 0.20)] {
            let label = |rank| u32::from(rank == 0 || rank > 10 || hits.contains(&rank));
            let labels: Vec<u32> = (0..19).map(label).collect();
            let similarities: Vec<f32> = (0..19).map(|rank| -(rank as f32)).collect();
            let found = average_precision_at_r(0, &similarities, &labels).unwrap();
            assert!((found - expected).abs() < 1e-9);
        }
        assert_eq!(average_precision_at_r(0, &[1.0, 0.5, 0.5], &[1, 1, 2]), Some(0.0));
        assert_eq!(average_precision_at_r(2, &[1.0, 0.5, 0.5], &[1, 1, 2]), None);
    }

    /// The expected values are from scikit-learn's `average_precision_score` and from pyprg.
    #[test]
    fn areas_equal_those_of_other_implementations() {
        let cases: [(&str, &[f32], [f64; 2]); 3] = [
            (
                "1101001000",
                &[0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, -0.5],
                [0.830_357_1, 0.746_913_6],
            ),
            (
                "10110100100",
                &[0.9, 0.9, 0.9, 0.5, 0.5, 0.2, 0.2, 0.2, 0.0, -0.1, -0.1],
                [0.597_777_8, 0.375_463_0],
            ),
            ("00101", &[0.9, 0.7, 0.5, 0.3, 0.1], [0.366_666_7, -0.5]),
        ];
        for (truths, cosines, expected) in cases {
            let pairs = Pairs::default();
            cosines.iter().zip(truths.chars()).for_each(|(&it, truth)| pairs.add(it, truth == '1'));
            let found = [pairs.average_precision(), pairs.area_under_gain_curve()];
            for (found, expected) in found.into_iter().zip(expected) {
                assert!((found.unwrap() - expected).abs() < 1e-6, "{truths}: {found:?}");
            }
        }
    }
}
