//! Does `search` find what comparing every vector would?

use std::path::Path;

use etymon_core::progress::Progress;
use etymon_core::{Error, Result};
use etymon_index::{Found, Point, Wanted};
use fastrand::Rng;

use super::{Figure, Report, share};
use crate::Models;
use crate::search::{DEFAULT_TOP, Options, Searcher};

/// Asks an index for some of its own functions.
pub fn search(
    index: &Path,
    queries: usize,
    models: &Models,
    seed: u64,
    progress: &dyn Progress,
) -> Result<Report> {
    let options =
        Options { indexes: vec![index.into()], models: models.clone(), ..Options::default() };
    let shelf = Searcher::new(&options, progress)?.0.shelf;
    shelf.with_members(|at_hand| {
        let served = shelf.shortlists(&Wanted::All)?;
        let searched = at_hand.and(&served);
        let rows =
            searched.0.iter().flat_map(|&(table, it)| it.rows.clone().map(move |row| (table, row)));
        let rows = Rng::with_seed(seed).choose_multiple(rows, queries);
        let points: Vec<Point> = rows.iter().map(|(table, row)| table.point(*row)).collect();
        if searched.functions() <= DEFAULT_TOP {
            return Err(Error::new(index, "holds too few functions to measure on"));
        }
        // Each finds itself first, which is not counted.
        let exact = searched.exactly_nearest(&points, 1 + DEFAULT_TOP);
        let recall = |similarities: Vec<Vec<f32>>| {
            let agreed = |(found, exact): (Vec<f32>, &Vec<Found>)| {
                // Copies of one function tie, and any of them will do.
                let is_among = |it: &f32| *it >= exact[DEFAULT_TOP].similarity;
                found.into_iter().filter(is_among).count().saturating_sub(1)
            };
            share(
                similarities.into_iter().zip(&exact).map(agreed).sum(),
                DEFAULT_TOP * points.len(),
            )
        };
        let count = 1 + DEFAULT_TOP;
        let nearest = |point: &Point| {
            let served = shelf.shortlists(&Wanted::Nearest { points: &[*point], count })?;
            Ok(at_hand.and(&served).nearest(point, count).iter().map(|it| it.similarity).collect())
        };
        let by_signature = |point: &Point| {
            let found = searched.by_signature(&point.signature, count);
            found.iter().map(|it| searched.similarity(point, it)).collect()
        };
        let figure = Figure {
            name: format!("recall_{DEFAULT_TOP}, in {} functions", searched.functions()),
            value: recall(points.iter().map(nearest).collect::<Result<_>>()?),
            baseline: recall(points.iter().map(by_signature).collect()),
            count: points.len(),
        };
        Ok(Report::new("search", "the nearest signatures alone", vec![figure]))
    })
}
