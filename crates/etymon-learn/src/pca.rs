//! Principal components of sparse rows, by subspace iteration, so that no matrix is made dense.

use fastrand::Rng;

use crate::dense::{add_scaled, dot};
use crate::plain::SparseVector;

const MOST_ITERATIONS: usize = 200;
/// The search ends when a round adds less than this share to the variance that is kept.
const TOLERANCE: f32 = 2e-5;

pub struct Pca {
    mean: Vec<f32>,
    /// A row for each column of the data, and in it a number for each component.
    axes: Vec<f32>,
    /// The coordinates of `mean`.
    centre: Vec<f32>,
}

impl Pca {
    /// The first `components`, at least one, of rows whose columns are below `width`.
    pub fn fit(rows: &[SparseVector], width: usize, components: usize) -> Self {
        let mut mean = vec![0.0; width];
        for &(column, value) in rows.iter().flatten() {
            mean[column as usize] += value / rows.len() as f32;
        }
        let rng = &mut Rng::with_seed(0);
        let mut pca = Self { mean, axes: Vec::new(), centre: vec![0.0; components] };
        pca.set_axes((0..width * components).map(|_| rng.f32() - 0.5).collect());
        let mut kept_before = 0.0;
        for _ in 0..MOST_ITERATIONS {
            // Coordinates sum to zero, so the rows need no centring in this product.
            let mut product = vec![0.0; width * components];
            let mut kept = 0.0;
            for row in rows {
                let coordinates = pca.project(row);
                kept += f64::from(dot(&coordinates, &coordinates));
                for &(column, value) in row {
                    add_scaled(&mut product[column as usize * components..], value, &coordinates);
                }
            }
            if kept - kept_before <= kept * f64::from(TOLERANCE) {
                break;
            }
            kept_before = kept;
            pca.set_axes(product);
        }
        pca
    }

    /// Makes the columns of `directions` orthonormal, and takes them as the axes.
    fn set_axes(&mut self, mut directions: Vec<f32>) {
        let components = self.centre.len();
        let mut done: Vec<Vec<f32>> = Vec::new();
        for component in 0..components {
            let mut axis: Vec<f32> =
                directions.iter().skip(component).step_by(components).copied().collect();
            let length_before = dot(&axis, &axis).sqrt();
            // Twice, since one pass leaves too much rounding error in a weak direction.
            for earlier in done.iter().chain(&done) {
                let overlap = dot(&axis, earlier);
                add_scaled(&mut axis, -overlap, earlier);
            }
            // Data of low rank has no more directions.
            let length = dot(&axis, &axis).sqrt();
            let scale = if length > length_before * 1e-5 { length.recip() } else { 0.0 };
            axis.iter_mut().for_each(|number| *number *= scale);
            let places = directions.iter_mut().skip(component).step_by(components);
            places.zip(&axis).for_each(|(place, number)| *place = *number);
            self.centre[component] = dot(&axis, &self.mean);
            done.push(axis);
        }
        self.axes = directions;
    }

    pub fn project(&self, row: &SparseVector) -> Vec<f32> {
        let mut coordinates: Vec<f32> = self.centre.iter().map(|number| -number).collect();
        for &(column, value) in row {
            add_scaled(&mut coordinates, value, &self.axes[column as usize * self.centre.len()..]);
        }
        coordinates
    }

    /// The mean squared distance of `rows` from the mean, and from their reconstructions.
    pub fn errors(&self, rows: &[SparseVector]) -> [f64; 2] {
        let squared_mean = dot(&self.mean, &self.mean);
        let mut sums = [0.0; 2];
        for row in rows {
            let term = |&(column, x): &(u32, f32)| x * (x - 2.0 * self.mean[column as usize]);
            let from_mean = squared_mean + row.iter().map(term).sum::<f32>();
            let coordinates = self.project(row);
            sums[0] += f64::from(from_mean);
            sums[1] += f64::from(from_mean - dot(&coordinates, &coordinates));
        }
        sums.map(|sum| sum.max(0.0) / rows.len() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Around (5, 5, 5), with variances 4.5 along (0.6, 0.8, 0) and 0.5 along (0, 0, 1).
    fn cross() -> Vec<SparseVector> {
        let rows = [[6.8, 7.4, 5.0], [3.2, 2.6, 5.0], [5.0, 5.0, 6.0], [5.0, 5.0, 4.0]];
        rows.map(|row| (0..).zip(row).collect()).into()
    }

    #[test]
    fn the_error_is_the_variance_that_is_left_out() {
        for (components, left_out) in [(1, 0.5), (2, 0.0), (5, 0.0)] {
            let pca = Pca::fit(&cross(), 3, components);
            let [from_mean, from_reconstruction] = pca.errors(&cross());
            assert!((from_mean - 5.0).abs() < 1e-3, "{from_mean}");
            assert!((from_reconstruction - left_out).abs() < 1e-3, "{from_reconstruction}");
        }
    }
}
