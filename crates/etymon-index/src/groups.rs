//! Puts vectors that are nearly the same into groups, in time about linear in their number.
//!
//! Sorted by a few of their signatures' bits, near vectors tend to stand close together. So each is
//! compared only with the next few, in many such orders. The pairs that are found make components,
//! which are cut into stars, lest a chain of small differences join things that are unlike.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::Signature;

/// Up to this many vectors, every pair is compared.
const FEW: usize = 8192;
const ORDERS: usize = 64;
const WINDOW: usize = 24;
/// Two or three standard deviations of the distance between signatures, in bits.
const SLACK: u32 = 24;

/// A vector in a byte a dimension. Its cosines are good to about 0.001.
pub struct Packed {
    signature: Signature,
    numbers: Box<[i8]>,
    /// What makes `numbers` a unit vector.
    scale: f32,
}

#[multiversion(targets = "simd")]
fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

impl Packed {
    pub fn of(vector: &[f32]) -> Self {
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
        let numbers: Box<[i8]> =
            vector.iter().map(|x| (x / largest * 127.0).round() as i8).collect();
        let scale = (dot(&numbers, &numbers).max(1) as f32).sqrt().recip();
        Self { signature: Signature::of_any_length(vector), numbers, scale }
    }

    pub fn unit_vector(&self) -> impl Iterator<Item = f32> {
        self.numbers.iter().map(|&number| f32::from(number) * self.scale)
    }

    /// Exactly 1 for equal vectors, unless they are zero.
    pub fn cosine(&self, other: &Self) -> f32 {
        let cosine = dot(&self.numbers, &other.numbers) as f32 * self.scale * other.scale;
        if cosine > 1.0 - 1e-6 { 1.0 } else { cosine }
    }
}

/// Groups of two or more places in `vectors`. The first of a group is its centre, and every other
/// has a cosine of at least `threshold` with it.
pub fn groups(vectors: &[Packed], threshold: f32) -> Vec<Vec<usize>> {
    let furthest = Signature::distance_at(threshold) + SLACK;
    let search = Search { vectors, threshold, furthest };
    let mut roots = search.components();
    let mut places: Vec<(usize, usize)> =
        (0..vectors.len()).map(|place| (roots.find(place), place)).collect();
    places.sort_unstable();
    let components = places.par_chunk_by(|a, b| a.0 == b.0).filter(|members| members.len() > 1);
    components
        .flat_map_iter(|members| search.stars(members.iter().map(|it| it.1).collect()))
        .collect()
}

/// Disjoint sets, each known by its lowest member.
struct Roots(Vec<usize>);

impl Roots {
    fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    fn find(&mut self, mut place: usize) -> usize {
        while self.0[place] != place {
            self.0[place] = self.0[self.0[place]];
            place = self.0[place];
        }
        place
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }
}

struct Search<'a> {
    vectors: &'a [Packed],
    threshold: f32,
    furthest: u32,
}

#[multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt",
    "x86_64+avx2+popcnt",
    "x86_64+popcnt"
))]
fn join_neighbours(search: &Search, order: &[(u32, u32)], window: usize, roots: &mut Roots) {
    let vectors = search.vectors;
    let signatures: Vec<_> = order.iter().map(|it| vectors[it.1 as usize].signature).collect();
    for (first, signature) in signatures.iter().enumerate() {
        for (second, other) in signatures.iter().enumerate().skip(first + 1).take(window) {
            if signature.distance(other) <= search.furthest {
                let (a, b) = (order[first].1 as usize, order[second].1 as usize);
                if roots.find(a) != roots.find(b)
                    && vectors[a].cosine(&vectors[b]) >= search.threshold
                {
                    roots.join(a, b);
                }
            }
        }
    }
}

impl Search<'_> {
    fn components(&self) -> Roots {
        let count = self.vectors.len();
        let (orders, window) = if count <= FEW { (1, FEW) } else { (ORDERS, WINDOW) };
        let search = |mut roots: Roots, order: usize| {
            let keys = self.vectors.iter().map(|vector| vector.signature.key(order));
            let mut keyed: Vec<(u32, u32)> = keys.zip(0..).collect();
            keyed.sort_unstable();
            join_neighbours(self, &keyed, window, &mut roots);
            roots
        };
        let merge = |mut roots: Roots, more: Roots| {
            more.0.into_iter().enumerate().for_each(|(place, above)| roots.join(place, above));
            roots
        };
        let share = orders.div_ceil(rayon::current_num_threads());
        let parts = (0..orders).into_par_iter().fold_chunks(share, || Roots::new(count), search);
        parts.reduce_with(merge).expect("there is at least one order")
    }

    /// The most typical members come first, and so become the centres.
    fn stars(&self, members: Vec<usize>) -> Vec<Vec<usize>> {
        let mut sum = vec![0.0; self.vectors[members[0]].numbers.len()];
        for &member in &members {
            sum.iter_mut().zip(self.vectors[member].unit_vector()).for_each(|(sum, x)| *sum += x);
        }
        let mean = Packed::of(&sum);
        // Rounded, so that two members are equally typical, and the earlier one leads.
        let typicality =
            |member: usize| (self.vectors[member].cosine(&mean) * 100.0).round() as i32;
        let mut members = members;
        if members.len() > 2 {
            members.sort_by_cached_key(|&member| -typicality(member));
        }

        let mut stars: Vec<Vec<usize>> = Vec::new();
        let mut centres: Vec<Signature> = Vec::new();
        for member in members {
            let vector = &self.vectors[member];
            let near = centres.iter().enumerate();
            let near =
                near.filter(|(_, centre)| centre.distance(&vector.signature) <= self.furthest);
            let cosines = near.map(|(star, _)| (star, self.vectors[stars[star][0]].cosine(vector)));
            match cosines.max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((star, cosine)) if cosine >= self.threshold => stars[star].push(member),
                _ => {
                    stars.push(vec![member]);
                    centres.push(vector.signature);
                }
            }
        }
        stars.retain(|star| star.len() > 1);
        stars
    }
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;

    fn noise(seed: usize, length: usize) -> Vec<f32> {
        let number = |place: usize| xxh3_64(&(seed * length + place).to_le_bytes()) as i64;
        (0..length).map(|place| number(place) as f32 / i64::MAX as f32).collect()
    }

    #[test]
    fn finds_the_near_pairs_among_many_vectors() {
        const PAIRS: usize = 500;
        let mut vectors: Vec<_> = (0..2 * FEW).map(|seed| Packed::of(&noise(seed, 100))).collect();
        for seed in 0..PAIRS {
            // The cosine is about 0.91.
            let both = noise(seed, 100).into_iter().zip(noise(2 * FEW + seed, 100));
            vectors.push(Packed::of(&Vec::from_iter(both.map(|(x, change)| x + 0.45 * change))));
        }
        let found = groups(&vectors, 0.8);
        assert!(found.iter().all(|group| *group == [group[0], group[0] + 2 * FEW]));
        assert!(found.len() >= PAIRS * 99 / 100, "{}", found.len());
    }

    #[test]
    fn a_chain_of_small_steps_is_not_one_group() {
        let at = |step: usize| Packed::of(&[(step as f32 * 0.3).cos(), (step as f32 * 0.3).sin()]);
        let vectors: Vec<_> = (0..7).map(at).collect();
        let found = groups(&vectors, 0.9);
        assert_eq!(found.iter().map(Vec::len).collect::<Vec<_>>(), [3, 2, 2]);
        assert_eq!(found[0], [3, 2, 4]);
    }
}
