//! From vectors to places on a plane.

use etymon_learn::pca::Pca;
use etymon_learn::plain::SparseVector;

const PERPLEXITY: f32 = 30.0;
const TSNE_EPOCHS: usize = 600;
/// Fewer points have too few neighbours for t-SNE.
const FEWEST_FOR_TSNE: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Projection {
    /// Keeps directions, so that analogies are parallel arrows.
    Pca,
    /// Keeps neighbourhoods. It starts from the principal components, and needs no seed.
    Tsne,
}

/// A place for each vector. They are of one length, and only their directions count.
pub fn project(vectors: &[&[f32]], projection: Projection) -> Vec<[f32; 2]> {
    let unit = |vector: &&[f32]| {
        let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        vector.iter().map(|x| x / length).collect()
    };
    let vectors: Vec<Vec<f32>> = vectors.iter().map(unit).collect();
    let sparse = |vector: &Vec<f32>| (0..).zip(vector.iter().copied()).collect();
    let rows: Vec<SparseVector> = vectors.iter().map(sparse).collect();
    let pca = Pca::fit(&rows, vectors.first().map_or(0, Vec::len), 2);
    let mut places: Vec<f32> = rows.iter().flat_map(|row| pca.project(row)).collect();
    if projection == Projection::Tsne && vectors.len() >= FEWEST_FOR_TSNE {
        places = tsne(&vectors, &places);
    }
    places.as_chunks().0.to_vec()
}

fn tsne(vectors: &[Vec<f32>], start: &[f32]) -> Vec<f32> {
    // The library's tree cannot part points that coincide, as those of equal vectors would.
    let rng = &mut fastrand::Rng::with_seed(0);
    let start: Vec<f32> = start.iter().map(|x| (x + 0.01 * rng.f32()) * 1e-3).collect();
    let distance = |a: &Vec<f32>, b: &Vec<f32>| {
        a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
    };
    bhtsne::tSNE::new(vectors)
        .perplexity(PERPLEXITY.min(((vectors.len() - 2) / 3) as f32))
        .learning_rate((vectors.len() as f32 / 12.0).max(10.0))
        .epochs(TSNE_EPOCHS)
        .initial_embedding(start)
        .barnes_hut(0.5, distance)
        .embedding()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_projections_keep_clusters_apart() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut near_axis = |axis| (0..6).map(|i| f32::from(i == axis) + 0.1 * rng.f32()).collect();
        let mut vectors: Vec<Vec<f32>> = (0..27).map(|place| near_axis(place % 3)).collect();
        vectors.extend_from_within(..3);
        let vectors: Vec<&[f32]> = vectors.iter().map(Vec::as_slice).collect();
        for projection in [Projection::Pca, Projection::Tsne] {
            let places = project(&vectors, projection);
            for (own, [x, y]) in places.iter().enumerate() {
                let distance = |other: usize| (places[other][0] - x).hypot(places[other][1] - y);
                let others = (0..places.len()).filter(|&other| other != own);
                let nearest = others.min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
                assert_eq!(nearest.unwrap() % 3, own % 3, "{projection:?}");
            }
            assert_eq!(project(&[], projection).len(), 0);
            assert_eq!(project(&[&[0.0]], projection), [[0.0, 0.0]]);
        }
    }
}
