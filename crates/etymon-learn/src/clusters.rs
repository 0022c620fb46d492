//! Cosines between many unit vectors, and k-means over them.

use fastrand::Rng;
use rayon::prelude::*;

use crate::device::Cpu;
use crate::layers::{matrix, unit_rows, values};

/// Rows that are multiplied together.
const PART: usize = 256;
const MOST_ROUNDS: usize = 50;
/// The first centres are chosen among this many rows for each.
const CANDIDATES_PER_CENTRE: usize = 32;
/// The result of k-means depends on where it starts, so the best of some starts is kept.
const STARTS: usize = 4;

/// Scores a row, given its number and its cosines with all rows.
pub type Scorer<'a> = dyn Fn(usize, &[f32]) -> Option<f64> + Sync + 'a;

/// The score of each of some unit rows.
pub fn score_rows(rows: &[f32], width: usize, score: &Scorer) -> Vec<Option<f64>> {
    compare(rows, rows, width, score)
}

/// What `keep` makes of each row's number and its dot products with all rows of `pool`.
fn compare<T: Send>(
    rows: &[f32],
    pool: &[f32],
    width: usize,
    keep: impl Fn(usize, &[f32]) -> T + Sync,
) -> Vec<T> {
    let columns = matrix::<Cpu>(pool.to_vec(), width).transpose();
    let part = |(number, rows): (usize, &[f32])| {
        let products = values(matrix(rows.to_vec(), width).matmul(columns.clone()));
        let rows = (number * PART..).zip(products.chunks(pool.len() / width));
        rows.map(|(row, products)| keep(row, products)).collect::<Vec<T>>()
    };
    rows.par_chunks(PART * width).enumerate().flat_map_iter(part).collect()
}

/// A row's cluster, and its cosine with that cluster's centre.
pub type Assignment = (usize, f32);

/// Spherical k-means of unit rows. There are at least `k` rows, and `k` is at least 1.
pub fn k_means(rows: &[f32], width: usize, k: usize, seed: u64) -> Vec<Assignment> {
    let rng = &mut Rng::with_seed(seed);
    let fit = |found: &[Assignment]| found.iter().map(|one| f64::from(one.1)).sum::<f64>();
    let results = (0..STARTS).map(|_| settle(rows, width, first_centres(rows, width, k, rng)));
    results.max_by(|a, b| fit(a).total_cmp(&fit(b))).unwrap_or_default()
}

/// k-means++: each centre is drawn by its squared distance from the earlier ones.
fn first_centres(rows: &[f32], width: usize, k: usize, rng: &mut Rng) -> Vec<f32> {
    let candidates = rng.choose_multiple(rows.chunks(width), k * CANDIDATES_PER_CENTRE);
    let mut distances = vec![2.0f32; candidates.len()];
    let mut centres = Vec::new();
    for _ in 0..k {
        let mut lot = rng.f32() * distances.iter().sum::<f32>();
        let drawn = distances.iter().position(|distance| {
            lot -= distance;
            lot < 0.0
        });
        let centre = candidates[drawn.unwrap_or(0)];
        for (distance, candidate) in distances.iter_mut().zip(&candidates) {
            let cosine: f32 = centre.iter().zip(*candidate).map(|(a, b)| a * b).sum();
            *distance = distance.min(1.0 - cosine).max(0.0);
        }
        centres.extend(centre);
    }
    centres
}

fn settle(rows: &[f32], width: usize, mut centres: Vec<f32>) -> Vec<Assignment> {
    let nearest = |_, cosines: &[f32]| {
        cosines.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    };
    let mut assignments = compare(rows, &centres, width, nearest);
    for _ in 0..MOST_ROUNDS {
        // A trace of the old centre keeps a cluster that has lost all its rows in its place.
        centres.iter_mut().for_each(|x| *x *= 0.01);
        for (row, (cluster, _)) in rows.chunks(width).zip(&assignments) {
            centres[cluster * width..].iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
        }
        centres = values(unit_rows(matrix::<Cpu>(centres, width)));
        let before = std::mem::replace(&mut assignments, compare(rows, &centres, width, nearest));
        let moved = before.iter().zip(&assignments).filter(|(old, new)| old.0 != new.0).count();
        if moved <= assignments.len() / 1000 {
            break;
        }
    }
    assignments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_three_bundles_of_directions() {
        let angle = |row: usize| (row % 3) as f32 * 2.0 + (row / 3) as f32 * 0.01;
        let rows: Vec<f32> = (0..60).flat_map(|row| [angle(row).cos(), angle(row).sin()]).collect();
        let found = k_means(&rows, 2, 3, 0);
        for (a, b) in (0..60).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert_eq!(found[a].0 == found[b].0, a % 3 == b % 3);
        }
        assert!(found.iter().all(|&(_, cosine)| cosine > 0.99));
    }
}
