//! The kinds of fact that describe a function, and the bag that collects them.

use etymon_core::program::{Feature, Link, LinkKind, Shape};

/// Facts come at several depths: a shallow one survives inlining and rescheduling, and a deep one
/// tells similar functions apart. The model learns how far to trust each kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    SmallConstant,
    Constant,
    LargeConstant,
    String,
    Word,
    Table,
    TableString,
    Import,
    SystemCall,
    Offset,
    LoadedWord,
    StoredWord,
    Load,
    LoadFrom,
    LoadFromFar,
    Store,
    StoreTo,
    StoreValue,
    StoreValueTo,
    StoreConstant,
    Operation,
    OperationOn,
    OperationOnFar,
    Intrinsic,
    IntrinsicOn,
    Divisor,
    Stride,
    Sum,
    Adjustment,
    Bits,
    Threshold,
    Test,
    TestFar,
    Switch,
    Argument,
    ArgumentFar,
    ArgumentConstant,
    ArgumentOfImport,
    ArgumentPair,
    ComputedCall,
    ComputedCallFar,
    ReturnConstant,
    Return,
    ReturnFar,
    Sequence,
    Guarded,
    Parameter,
    Size,
    TableNeighbour,
    TablePlace,
    /// Must stay last.
    Ending,
}

const _: () = assert!((Class::Ending as usize) < Feature::CLASSES);

/// A hash of a few words that is the same on every platform.
#[inline]
pub fn mix<const N: usize>(words: [u64; N]) -> u64 {
    words.into_iter().fold(0x243f_6a88_85a3_08d3, |hash, word| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product as u64 ^ (product >> 64) as u64).rotate_left(23)
    })
}

#[derive(Default)]
pub struct Facts {
    /// Each is a hash, a class and the `inlined` flag, packed so that sorting groups equal facts.
    packed: Vec<u64>,
    /// Whether the facts now being added belong to a followed callee.
    pub inlined: bool,
    pub links: Vec<Link>,
    pub imports: Vec<u32>,
    pub shape: Shape,
}

impl Facts {
    /// Links and imports kept for one function.
    const LINKS: usize = 512;

    #[inline]
    pub fn add<const N: usize>(&mut self, class: Class, words: [u64; N]) {
        let hash = mix([class as u64, mix(words)]);
        self.packed.push(hash << 32 | (class as u64) << 1 | u64::from(self.inlined));
    }

    /// A number that the function uses, whatever for.
    pub fn constant(&mut self, number: i64) {
        let class = match number.unsigned_abs() {
            0..=16 => Class::SmallConstant,
            17..=0xffff => Class::Constant,
            _ => Class::LargeConstant,
        };
        self.add(class, [number as u64]);
    }

    /// Counts something of the function's own.
    pub fn count(&mut self, field: impl FnOnce(&mut Shape) -> &mut u32) {
        *field(&mut self.shape) += u32::from(!self.inlined);
    }

    pub fn link(&mut self, target: u32, kind: LinkKind) {
        if self.inlined {
            return;
        }
        let room = self.links.len() < Self::LINKS;
        match self
            .links
            .iter_mut()
            .find(|link| link.target == target && link.kind.is_call() == kind.is_call())
        {
            Some(link) => link.count = link.count.saturating_add(1),
            None if room => self.links.push(Link { target, kind, count: 1 }),
            None => {}
        }
    }

    pub fn import(&mut self, import: u32) {
        if !self.inlined && self.imports.len() < Self::LINKS && !self.imports.contains(&import) {
            self.imports.push(import);
        }
    }

    /// Empties the bag.
    pub fn take_features(&mut self) -> Vec<Feature> {
        self.packed.sort_unstable();
        let groups = self.packed.chunk_by(|a, b| a >> 32 == b >> 32);
        let mut features = Vec::with_capacity(groups.clone().count());
        features.extend(groups.map(|group| {
            let inlined = group.iter().filter(|&fact| fact & 1 == 1).count();
            Feature {
                hash: (group[0] >> 32) as u32,
                class: group[0] as u8 >> 1,
                own: (group.len() - inlined).min(255) as u8,
                inlined: inlined.min(255) as u8,
            }
        }));
        self.packed.clear();
        features
    }
}
