//! Samples the leaf-to-leaf paths of an outline, and describes leaves, paths and words by hashes.

use etymon_core::outline::{Leaf, Outline};
use fastrand::Rng;

pub const MOST_PATHS: usize = 200;

/// Two places among an outline's leaves. The first is not after the second.
pub type Path = [usize; 2];

/// All paths of a small function. In a larger one every leaf starts some, mostly to leaves nearby.
pub fn sample(outline: &Outline, rng: &mut Rng) -> Vec<Path> {
    let leaves = outline.leaves.len();
    if leaves == 1 {
        return vec![[0, 0]];
    }
    if leaves * leaves.saturating_sub(1) / 2 <= MOST_PATHS {
        return (0..leaves).flat_map(|to| (0..to).map(move |from| [from, to])).collect();
    }
    let draw = |from: usize| {
        // Each doubling of the distance is as likely as the last.
        let reach = (1 << rng.u32(..=leaves.ilog2())).min(leaves / 2);
        let distance = rng.usize(1..=reach);
        let goes_back = from + distance >= leaves || from >= distance && rng.bool();
        if goes_back { [from - distance, from] } else { [from, from + distance] }
    };
    let mut paths: Vec<Path> = (0..leaves).cycle().take(MOST_PATHS).map(draw).collect();
    paths.sort_unstable();
    paths.dedup();
    paths
}

/// Models store these hashes, so they may depend on no platform and no library's version.
fn mix(parts: impl IntoIterator<Item = u32>) -> u32 {
    let step = |hash: u32, part: u32| (hash.rotate_left(13) ^ part).wrapping_mul(0x9e37_79b1);
    parts.into_iter().fold(1, step)
}

/// What a feature tells. It keeps the hashes of different sorts apart.
enum Sort {
    Language,
    Token,
    Parent,
    Grandparent,
    Shape,
    Top,
    Rise,
    Fall,
    Whole,
    WordCount,
    WordPlaces,
}

fn feature<const N: usize>(sort: Sort, parts: [u32; N]) -> u32 {
    mix([sort as u32].into_iter().chain(parts))
}

/// 0 and 1 stay, and larger counts go by their doublings.
fn magnitude(count: usize) -> u32 {
    (count + 1).ilog2() + u32::from(count > 1)
}

/// Where the leaf stands in the tree and in the function.
pub fn leaf_features(outline: &Outline, place: usize) -> [u32; 5] {
    let leaf = &outline.leaves[place];
    let token = outline.node(leaf.node);
    let parent = outline.node(token.parent);
    let grandparent = outline.node(parent.parent);
    [
        feature(Sort::Language, [outline.nodes[0].kind, magnitude(outline.leaves.len())]),
        feature(Sort::Token, [token.kind, outline.spelling(leaf).len().min(4) as u32]),
        feature(Sort::Parent, [token.field.into(), parent.kind]),
        feature(Sort::Grandparent, [parent.kind, parent.field.into(), grandparent.kind]),
        feature(Sort::Shape, [magnitude(place), magnitude(outline.leaves.len() - 1 - place)]),
    ]
}

/// The path as a whole, and in parts that are known even where the whole is new.
pub fn path_features(outline: &Outline, ends: [&Leaf; 2]) -> [u32; 4] {
    let mut places = ends.map(|leaf| leaf.node);
    let (mut halves, mut last_fields) = ([0; 2], [0; 2]);
    while places[0] != places[1] {
        // In preorder, the later of two nodes cannot be above the other.
        let side = usize::from(places[1] > places[0]);
        let node = outline.node(places[side]);
        if places[side] != ends[side].node {
            halves[side] = mix([halves[side], node.kind]);
        }
        (places[side], last_fields[side]) = (node.parent, u32::from(node.field));
    }
    let top = outline.node(places[0]).kind;
    let is_repeat = outline.spelling(ends[0]) == outline.spelling(ends[1]);
    [
        feature(Sort::Top, [top, last_fields[0], last_fields[1], is_repeat.into()]),
        feature(Sort::Rise, [halves[0]]),
        feature(Sort::Fall, [halves[1]]),
        feature(Sort::Whole, [halves[0], top, halves[1]]),
    ]
}

/// How one of an outline's words is used.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub count: usize,
    /// A bit for each of: in the middle of a token, at its start, at its end, and all of it.
    places: u32,
}

impl Usage {
    pub fn of_words(outline: &Outline) -> Vec<Self> {
        let mut usages = vec![Self::default(); outline.words().count()];
        for spelling in outline.leaves.iter().map(|leaf| outline.spelling(leaf)) {
            for (place, &word) in spelling.iter().enumerate() {
                let usage = &mut usages[usize::from(word)];
                usage.count += 1;
                usage.places |=
                    1 << (u32::from(place == 0) + 2 * u32::from(place + 1 == spelling.len()));
            }
        }
        usages
    }

    pub fn features(self) -> [u32; 2] {
        [
            feature(Sort::WordCount, [magnitude(self.count)]),
            feature(Sort::WordPlaces, [self.places]),
        ]
    }
}

/// All features of an outline, with one sample of its paths.
pub fn all_features(outline: &Outline, rng: &mut Rng) -> Vec<u32> {
    let of_path = |path: Path| path_features(outline, path.map(|end| &outline.leaves[end]));
    (0..outline.leaves.len())
        .flat_map(|place| leaf_features(outline, place))
        .chain(sample(outline, rng).into_iter().flat_map(of_path))
        .chain(Usage::of_words(outline).into_iter().flat_map(Usage::features))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_leaf_is_on_a_path_and_there_are_at_most_200() {
        for count in [1, 2, 20, 21, 200] {
            let leaves = vec![Leaf { node: 0, spelling: 0..0, origin: 0 }; count];
            let paths = sample(&Outline { leaves, ..Outline::default() }, &mut Rng::with_seed(0));
            assert!(paths.len() <= MOST_PATHS);
            assert!(paths.iter().all(|&[from, to]| from <= to && to < count));
            assert!((0..count).all(|leaf| paths.iter().any(|path| path.contains(&leaf))));
        }
    }
}
