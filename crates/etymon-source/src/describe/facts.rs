//! The classes of feature, and the bag that collects them.

use etymon_core::program::Feature;
use xxhash_rust::xxh3::xxh3_64;

/// A model learns a weight for each class, so their order is part of the description's version.
#[derive(Clone, Copy)]
pub enum Class {
    Shape1,
    Shape2,
    Shape3,
    Roles1,
    Roles2,
    Roles3,
    Named1,
    Named2,
    Named3,
    /// An expression, with its variables numbered as they appear.
    Pattern,
    Edge,
    /// A variable or a constant, and the way up from it.
    Ancestry2,
    Ancestry3,
    /// A statement, and the kinds of loop and branch around it.
    Nesting,
    /// A statement, and the condition that it is under.
    Guarded,
    GuardedRoles,
    Sequence,
    NamedSequence,
    LoopRange,
    LoopNest,
    /// One mention of a variable, and the next.
    NextUse,
    /// A statement that sets a variable, and a use of that variable.
    DefinitionUse,
    /// All the ways in which one variable is used.
    Usage,
    Declaration,
    Number,
    NumberPair,
    ArraySize,
    ArrayMagnitude,
    Text,
    TextPiece,
    TextWord,
    Conversion,
    Called,
    Field,
    OutsideName,
    Type,
    NameWord,
}

const _: () = assert!((Class::NameWord as usize) < Feature::CLASSES);

pub fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// A hash of two hashes, in which their order counts.
pub fn mix(first: u64, second: u64) -> u64 {
    let product = u128::from(first ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
    let folded = (product as u64 ^ (product >> 64) as u64).wrapping_add(second);
    (folded ^ folded >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

#[derive(Default)]
pub struct Facts(Vec<u64>);

impl Facts {
    pub fn add(&mut self, class: Class, fact: u64) {
        self.0.push(mix(fact, class as u64) >> 32 << 8 | class as u64);
    }

    /// A model has a weight for each class and pair of counts. Source has no second count, so that
    /// one tells a program from a part of one, and the two get weights of their own.
    pub fn into_features(mut self, is_program: bool) -> Vec<Feature> {
        self.0.sort_unstable();
        let feature = |run: &[u64]| Feature {
            hash: (run[0] >> 8) as u32,
            class: run[0] as u8,
            own: run.len().try_into().unwrap_or(u8::MAX),
            inlined: is_program.into(),
        };
        self.0.chunk_by(u64::eq).map(feature).collect()
    }
}
