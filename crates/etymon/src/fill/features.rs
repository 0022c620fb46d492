//! Numbers the features that a guide or a critic is given.

use etymon_learn::holes::scorer::Contest;

use super::evidence::CLUES;

/// The clues keep their numbers, and all else is hashed into the rest.
pub const GUIDE_FEATURES: u16 = CLUES[1] as u16 + 2048;
pub const CRITIC_FEATURES: u16 = CLUES[1] as u16 + 16384;

/// A bag of features about one option of a contest.
pub struct Bag<'a> {
    contest: &'a mut Contest,
    features: u16,
}

impl<'a> Bag<'a> {
    pub fn new(contest: &'a mut Contest, option: usize, features: u16) -> Self {
        contest.bags.push([option as u16, 0]);
        Self { contest, features }
    }

    pub fn add_clues(&mut self, clues: impl IntoIterator<Item = u32>) {
        let Contest { bags, features, .. } = self.contest;
        let (before, last) = (features.len(), bags.len() - 1);
        features.extend(clues.into_iter().map(|clue| clue as u16));
        bags[last][1] += (features.len() - before) as u16;
    }

    /// Model files depend on this hash, so it is spelled out here.
    #[inline]
    pub fn add<const N: usize>(&mut self, name: &str, answers: [usize; N]) {
        let words = name.bytes().map(u64::from).chain(answers.map(|answer| answer as u64));
        let hash = words.fold(1u64, |hash, word| {
            (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        });
        let hashed = u32::from(self.features) - CLUES[1] as u32;
        self.add_clues([CLUES[1] as u32 + (hash >> 40) as u32 % hashed]);
    }
}

/// A probability's logarithm, in steps of one nat.
pub fn surprise(logarithm: f32) -> usize {
    (-logarithm).min(12.0) as usize
}
