//! Arithmetic on plain vectors, with the vector instructions found at run time.

use multiversion::multiversion;

const LANES: usize = 16;

#[multiversion(targets = "simd")]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    // Separate sums, since the compiler may not reorder one.
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    left_rest.iter().zip(right_rest).map(|(a, b)| a * b).chain(sums).sum()
}

/// Stops at the end of the shorter slice.
#[multiversion(targets = "simd")]
pub fn add_scaled(sums: &mut [f32], scale: f32, terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += scale * term;
    }
}
