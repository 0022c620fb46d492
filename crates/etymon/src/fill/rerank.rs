//! A second look at the best fillings, each in its place: does the function now hang together, and
//! do the neighbours look expected? A linear model weighs that against "none of these". It is
//! fitted to held-out holes by cross-entropy, which is what calibrates the probabilities.

use super::evidence::{Flow, Scene};
use super::line::Line;
use super::models::{Model, Network, masked};
use super::search::Found;

/// The search's log-odds, a constant, and then what `features` lists.
pub const FEATURES: usize = 16;
/// The fillings that are looked at, unless more are asked for.
pub const RERANKED: usize = 8;
/// One that is this much less likely than the best is not worth running the model on again.
const NEGLIGIBLE: f32 = 0.004;
/// Weights are stored as integers, which a header holds exactly.
const UNIT: f32 = 10_000.0;

pub type Features = [f32; FEATURES];

/// For each filling.
pub fn features(model: &Model, scene: &Scene, Found { fillings, total }: &Found) -> Vec<Features> {
    let shares = Vec::from_iter(fillings.iter().map(|it| (it.probability / total).max(1e-12)));
    let (none, best) =
        ((1.0 - shares.iter().sum::<f32>()).max(1e-4), shares.iter().copied().fold(0.0, f32::max));
    let (hole, (before, after)) =
        (scene.hole, (&scene.lines[..scene.hole], &scene.lines[scene.hole + 1..]));
    let functions = Vec::from_iter(fillings.iter().map(|it| scene.filled(&it.lines)));
    let mut rows = Vec::from_iter(fillings.iter().zip(&functions).zip(&shares).map(
        |((filling, function), share)| {
            let own = hole..hole + filling.lines.len();
            let elsewhere = |run: &[Line], key: fn(&Line) -> u32| {
                let is_same = |other: &[Line]| other.iter().map(key).eq(run.iter().map(key));
                [before, after].iter().any(|side| side.windows(run.len()).any(is_same))
            };
            let pairs =
                || function[hole.saturating_sub(1)..function.len().min(own.end + 1)].windows(2);
            let [unused, undefined, unreached, unbalanced] =
                Flow::new(function, usize::MAX).flaws(function);
            let counts = [
                unused,
                undefined,
                unreached,
                unbalanced,
                own.len(),
                usize::from(filling.is_vague()),
                filling.lines.chunks(1).filter(|line| !elsewhere(line, |it| it.identity)).count(),
                pairs().filter(|pair| !elsewhere(pair, |it| it.identity)).count(),
                pairs().filter(|pair| !elsewhere(pair, |it| it.family)).count(),
                pairs().filter(|pair| pair[0].identity == pair[1].identity).count(),
            ];
            let mut row = [0.0; FEATURES];
            (row[0], row[1]) = ((share / none).ln(), 1.0);
            row[2..12].copy_from_slice(&counts.map(|count| count as f32));
            row
        },
    ));
    let all = Vec::from_iter(0..rows.len());
    centre(&mut rows, &all, &shares, 2..12);

    let likely = Vec::from_iter(all.into_iter().filter(|&it| shares[it] > NEGLIGIBLE * best));
    if let (Network::Masked(network), [_, _, ..]) = (&model.network, &likely[..]) {
        // The line before, the line after, and each of the filling's own given the others.
        let asked = Vec::from_iter(likely.iter().flat_map(|&it| {
            let count = fillings[it].lines.len();
            let own = (hole..hole + count).filter(move |_| count > 1).map(|line| (14, line));
            let beside = [
                hole.checked_sub(1).map(|line| (12, line)),
                (!after.is_empty()).then_some((13, hole + count)),
            ];
            beside.into_iter().flatten().chain(own).map(move |(feature, line)| (it, feature, line))
        }));
        let lines = Vec::from_iter(asked.iter().map(|&(it, _, line)| (&functions[it][..], line)));
        for (&(it, feature, _), likelihood) in
            asked.iter().zip(masked::likelihoods(network, &model.vocabulary, &lines))
        {
            rows[it][feature] += likelihood;
        }
        for (it, row) in rows.iter_mut().enumerate() {
            row[14] -= if fillings[it].lines.len() > 1 && likely.contains(&it) {
                shares[it].ln()
            } else {
                0.0
            };
            row[15] = f32::from(!likely.contains(&it));
        }
        centre(&mut rows, &likely, &shares, 12..15);
    }
    rows
}

/// Only how `members` differ from each other is to count, and no single feature without bound.
fn centre(
    rows: &mut [Features],
    members: &[usize],
    shares: &[f32],
    features: std::ops::Range<usize>,
) {
    let total: f32 = members.iter().map(|&it| shares[it]).sum();
    for feature in features {
        let mean = members.iter().map(|&it| shares[it] * rows[it][feature]).sum::<f32>() / total;
        let bound = if feature < 12 { 3.0 } else { 10.0 };
        members
            .iter()
            .for_each(|&it| rows[it][feature] = (rows[it][feature] - mean).clamp(-bound, bound));
    }
}

fn probabilities(weights: &Features, rows: &[Features]) -> Vec<f32> {
    let odds = |row: &Features| {
        row.iter().zip(weights).map(|(x, w)| x * w).sum::<f32>().clamp(-40.0, 40.0).exp()
    };
    let odds = Vec::from_iter(rows.iter().map(odds));
    let total = 1.0 + odds.iter().sum::<f32>();
    odds.into_iter().map(|odds| odds / total).collect()
}

/// Orders the fillings afresh, and calibrates their shares of the total.
pub fn apply(model: &Model, scene: &Scene, found: &mut Found) {
    let Ok(weights) = <[i32; FEATURES]>::try_from(model.reranking()) else { return };
    let weights = weights.map(|weight| weight as f32 / UNIT);
    found.revise(probabilities(&weights, &features(model, scene, found)));
}

/// The weights for holes whose right filling, if any was found, is known. They are drawn a little
/// towards leaving the search's probabilities as they are.
pub fn fit(holes: &[(Vec<Features>, Option<usize>)]) -> Vec<i32> {
    const PULL: f32 = 4.0;
    let unchanged: Features = std::array::from_fn(|feature| f32::from(feature == 0));
    let mut weights = unchanged;
    for _ in 0..300 {
        let mut gradient: Features = std::array::from_fn(|at| PULL * (weights[at] - unchanged[at]));
        let mut curvature = [PULL; FEATURES];
        for (rows, right) in holes {
            let probabilities = probabilities(&weights, rows);
            for at in 0..FEATURES {
                let moment = |power| {
                    rows.iter()
                        .zip(&probabilities)
                        .map(|(row, p)| p * row[at].powi(power))
                        .sum::<f32>()
                };
                gradient[at] += moment(1) - right.map_or(0.0, |right| rows[right][at]);
                curvature[at] += (moment(2) - moment(1).powi(2)).max(0.0);
            }
        }
        // A part of Newton's step for each weight alone, since the features overlap.
        (0..FEATURES).for_each(|at| weights[at] -= 0.15 * gradient[at] / curvature[at]);
    }
    weights.map(|weight| (weight * UNIT).round() as i32).to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitting_finds_the_weights_that_the_outcomes_were_drawn_by() {
        let rng = &mut fastrand::Rng::with_seed(0);
        let truth: Features = std::array::from_fn(|at| [0.6, 0.5, -1.0, 0.0][at.min(3)]);
        let holes = Vec::from_iter((0..2000).map(|_| {
            let rows =
                Vec::from_iter((0..3).map(|_| std::array::from_fn(|_| 4.0 * rng.f32() - 2.0)));
            let mut left = rng.f32();
            let right = probabilities(&truth, &rows).into_iter().position(|p| {
                left -= p;
                left < 0.0
            });
            (rows, right)
        }));
        let found = fit(&holes);
        assert!(
            found.iter().zip(truth).all(|(&it, truth)| (it as f32 / UNIT - truth).abs() < 0.12),
            "{found:?}"
        );
    }
}
