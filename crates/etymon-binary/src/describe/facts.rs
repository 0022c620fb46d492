//! The kinds of fact that describe a function, and the bag that collects them.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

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

const NO_FEATURE: Feature = Feature { hash: 0, class: u8::MAX, own: 0, inlined: 0 };

/// Random, so that no file can make its facts crowd in the table. No result depends on it.
static SCATTER: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0) | 1);

#[derive(Default)]
pub struct Facts {
    /// Each is a hash, a class and the `inlined` flag.
    packed: Vec<u64>,
    /// For counting equal facts, with no branch on whether one is new. It is left empty.
    table: Vec<Feature>,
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
        let bits = (8 * self.packed.len()).max(64).ilog2();
        self.table.resize(self.table.len().max(1 << bits), NO_FEATURE);
        let (table, scatter) = (&mut self.table[..1 << bits], *SCATTER);
        let mut count = 0;
        for place in 0..self.packed.len() {
            let fact = self.packed[place];
            let (hash, class, inlined) = ((fact >> 32) as u32, fact as u8 >> 1, fact as u8 & 1);
            let mut slot = (u64::from(hash).wrapping_mul(scatter) >> (64 - bits)) as usize;
            while std::hint::black_box(
                (table[slot].class != NO_FEATURE.class) & (table[slot].hash != hash),
            ) {
                slot = (slot + 1) & (table.len() - 1);
            }
            let old = table[slot];
            table[slot] = Feature {
                hash,
                class: class.min(old.class),
                own: old.own.saturating_add(1 - inlined),
                inlined: old.inlined.saturating_add(inlined),
            };
            // The facts that have been read make room for a list of the slots in use.
            self.packed[count] = slot as u64;
            count += usize::from(old.class == NO_FEATURE.class);
        }
        let take = |&slot: &u64| std::mem::replace(&mut table[slot as usize], NO_FEATURE);
        let features = self.packed[..count].iter().map(take).collect();
        self.packed.clear();
        features
    }
}
