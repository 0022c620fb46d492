//! Microsoft's compiler puts the functions of a source file in the order of their names. The
//! networks know only the order of the source, so this weighs the alphabet's.

use std::ops::Range;

use etymon_index::{Catalog, NameId, SymbolId};

use super::census::Lead;
use super::surroundings::{Anchor, FIRM};

/// Of neighbours, this share ascends. In the order of the source it is about a half.
const ASCENDING: f32 = 0.62;
/// And this many more, so that a few do not pass by chance.
const SPARE: f32 = 4.0;
/// Anchors that must be in order, on both sides together.
const FEWEST_ANCHORS: usize = 4;
/// More names than this between two anchors suggest none of them.
const GAP: usize = 24;
/// For the odds of a name that fits, and of one that does not. They were chosen on the Windows
/// files of the training packages.
const WEIGHTS: [f32; 2] = [4.0, 0.1];

/// Whether the named functions mostly follow each other by name, and more so than by the order of
/// their references, which the networks have weighed already.
pub fn prevails(catalog: &Catalog, leads: &[Lead]) -> bool {
    let named = Vec::from_iter(leads.iter().filter(|lead| lead.probability >= FIRM));
    let ascending = |key: &dyn Fn(SymbolId) -> u32| {
        named.windows(2).filter(|pair| key(pair[0].symbol) < key(pair[1].symbol)).count() as f32
    };
    let to_beat = ascending(&|symbol| symbol).max(ASCENDING * named.len() as f32);
    ascending(&|symbol| catalog.symbol(symbol).name) > to_beat + SPARE
}

/// The names among which a function's own should be.
#[derive(Clone)]
pub struct Bracket(Range<NameId>);

impl Bracket {
    /// If the named functions on both sides, the nearest first, are in the order of their names.
    pub fn of(catalog: &Catalog, before: &[Anchor], after: &[Anchor]) -> Option<Self> {
        let name = |anchor: &Anchor| catalog.symbol(anchor.symbol).name;
        let between = name(before.first()?) + 1..name(after.first()?);
        let is_sorted = before.iter().rev().chain(after).map(name).is_sorted();
        (is_sorted && before.len() + after.len() >= FEWEST_ANCHORS).then_some(Self(between))
    }

    /// The functions that fit, if they are few.
    pub fn symbols(self, catalog: &Catalog) -> impl Iterator<Item = SymbolId> {
        let names = Some(self.0).filter(|names| names.len() <= GAP);
        names.into_iter().flatten().flat_map(|name| catalog.functions_named(name))
    }

    /// What the odds of `symbol` are multiplied by.
    pub fn weight(&self, catalog: &Catalog, symbol: SymbolId) -> f32 {
        WEIGHTS[usize::from(!self.0.contains(&catalog.symbol(symbol).name))]
    }
}
