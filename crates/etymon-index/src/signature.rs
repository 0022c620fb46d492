//! A vector cut down to one bit a dimension, after a fixed rotation. The share of bits in which two
//! signatures differ estimates the angle between their vectors, best where that is small.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Signature([u64; Signature::BITS / 64]);

static SIGNS: LazyLock<[f32; Signature::BITS]> = LazyLock::new(|| {
    std::array::from_fn(
        |place| if xxh3_64(&(place as u64).to_le_bytes()) & 1 == 1 { 1.0 } else { -1.0 },
    )
});

static COSINES: LazyLock<[f32; Signature::BITS + 1]> = LazyLock::new(|| {
    std::array::from_fn(|bits| (std::f32::consts::PI * bits as f32 / Signature::BITS as f32).cos())
});

impl Signature {
    pub const BITS: usize = 512;

    /// `vector` has `BITS` dimensions.
    pub fn of(vector: &[f32]) -> Self {
        let signs = &*SIGNS;
        let mut rotated: [f32; Self::BITS] =
            std::array::from_fn(|place| vector[place] * signs[place]);
        // The Walsh-Hadamard transform, in the form whose passes are all alike and so vectorise.
        for _ in 0..Self::BITS.ilog2() {
            let before = rotated;
            let (sums, differences) = rotated.split_at_mut(Self::BITS / 2);
            for (([a, b], sum), difference) in
                before.as_chunks().0.iter().zip(sums).zip(differences)
            {
                (*sum, *difference) = (a + b, a - b);
            }
        }
        let word = |part: &[f32]| part.iter().fold(0, |word, &x| word << 1 | u64::from(x > 0.0));
        Self(std::array::from_fn(|place| word(&rotated[64 * place..][..64])))
    }

    /// A short vector is repeated and a long one folded, with signs that keep the repeats apart.
    pub(crate) fn of_any_length(vector: &[f32]) -> Self {
        let mut folded = [0.0; Self::BITS];
        let places = 0..vector.len().max(Self::BITS);
        for (place, x) in places.zip(vector.iter().cycle()) {
            folded[place % Self::BITS] += x * SIGNS[place % (Self::BITS - 3)] * SIGNS[place % 127];
        }
        Self::of(&folded)
    }

    /// The number of bits that differ.
    #[inline(always)]
    pub fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a ^ b).count_ones()).sum()
    }

    /// The cosine that a distance stands for.
    pub fn similarity(distance: u32) -> f32 {
        COSINES[distance as usize]
    }

    /// The distance that stands for a cosine.
    pub(crate) fn distance_at(cosine: f32) -> u32 {
        COSINES.partition_point(|&at| at > cosine) as u32
    }

    /// 32 of the bits to sort by. The first 64 keys each begin with bits of their own.
    pub(crate) fn key(&self, number: usize) -> u32 {
        let bytes: &[u8; Self::BITS / 8] = bytemuck::cast_ref(self);
        let stride = 2 * (number % 7) + 9;
        u32::from_be_bytes(std::array::from_fn(|at| bytes[(number + at * stride) % bytes.len()]))
    }

    /// The `place`th run of `bits` bits. None crosses from one word to the next.
    #[inline(always)]
    pub(crate) fn band(&self, place: usize, bits: usize) -> usize {
        let words = self.0.len();
        (self.0[place % words] >> (place / words * bits)) as usize & ((1 << bits) - 1)
    }

    pub(crate) fn bands(bits: usize) -> usize {
        64 / bits * (Self::BITS / 64)
    }
}

/// Signatures with a column for each word, so that comparing needs no sum across a vector.
#[repr(align(64))]
pub(crate) struct Columns([[u64; Columns::ROWS]; Signature::BITS / 64]);

impl Default for Columns {
    fn default() -> Self {
        Self([[0; _]; _])
    }
}

impl Columns {
    pub const ROWS: usize = 256;

    /// Rows past the end of `signatures` keep what they had.
    #[inline(always)]
    pub fn fill(&mut self, signatures: &[Signature]) {
        for (row, signature) in signatures.iter().take(Self::ROWS).enumerate() {
            self.0.iter_mut().zip(signature.0).for_each(|(column, word)| column[row] = word);
        }
    }

    /// Returns the least.
    #[inline(always)]
    pub fn distances(&self, other: &Signature, distances: &mut [u64; Self::ROWS]) -> u64 {
        let (words, mut least) = (other.0, u64::MAX);
        for (row, distance) in distances.iter_mut().enumerate() {
            *distance = 0;
            for (column, word) in self.0.iter().zip(words) {
                *distance += u64::from((column[row] ^ word).count_ones());
            }
            least = least.min(*distance);
        }
        least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distance_estimates_the_cosine_of_sparse_vectors() {
        let ones = |places: std::ops::Range<usize>| -> Vec<f32> {
            (0..512).map(|place| places.contains(&place).into()).collect()
        };
        for (shift, cosine) in [(0, 1.0), (10, 0.9), (50, 0.5), (101, 0.0)] {
            let distance =
                Signature::of(&ones(0..101)).distance(&Signature::of(&ones(shift..shift + 101)));
            assert!((Signature::similarity(distance) - cosine).abs() < 0.12, "{shift}: {distance}");
        }
    }
}
