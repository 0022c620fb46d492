//! A set of functions to embed, laid out as the sparse matrices that the network multiplies.

use etymon_core::program::{Feature, Function, Program};
use rustc_hash::FxHashMap;

use super::Scope;
use super::context::{Graph, Tie};
use super::network::SKETCH;
use super::vocabulary::{RARE, Vocabulary};
use crate::sparse::Pattern;

/// The coordinates of the sketch that each feature is added to.
const SPREAD: usize = 4;
const COUNTS: usize = 4;
/// The rows of the table of weights that all features of a class share.
pub const SHARED_WEIGHTS: usize = Feature::CLASSES * (RARE + 1 + COUNTS * COUNTS);

/// The row of the weight for features of one class and rarity.
pub fn rarity_row(class: usize, rarity: usize) -> usize {
    class * (RARE + 1) + rarity
}

fn count_row(feature: &Feature) -> usize {
    let bucket = |count: u8| usize::from(count.min(2)) + usize::from(count > 4);
    Feature::CLASSES * (RARE + 1)
        + (usize::from(feature.class) * COUNTS + bucket(feature.own)) * COUNTS
        + bucket(feature.inlined)
}

/// The bags of the functions that the targets draw on.
#[derive(Default, Clone)]
pub struct Bags {
    pub count: usize,
    /// For each occurrence of a feature: the bag that it is in.
    pub members: Pattern,
    /// Each occurrence, and the rows of the table of weights that add up to its weight.
    pub weights: Pattern,
    /// A coordinate of a bag's sketch, and the occurrence added to it, with `signs`.
    pub sketch: Pattern,
    pub signs: Vec<f32>,
    /// A bag and the learned vector added to it, for each of `embedded_occurrences`.
    pub embedded: Pattern,
    pub embedded_occurrences: Vec<usize>,
}

/// Ties of one kind, from targets to bags.
#[derive(Default, Clone)]
pub struct Ties {
    pub pattern: Pattern,
    pub bags: Vec<usize>,
    /// For each tie, the target's own bag.
    pub own_bags: Vec<usize>,
    pub traits: Vec<f32>,
}

#[derive(Clone)]
pub struct Input {
    pub targets: usize,
    pub target_traits: Vec<f32>,
    pub bags: Bags,
    /// To callees; then, for `Scope::Context`, to callers and to neighbours.
    pub ties: Vec<Ties>,
}

impl Input {
    pub fn new(scope: Scope) -> Self {
        let kinds = if scope == Scope::Body { 1 } else { 3 };
        Self {
            targets: 0,
            target_traits: Vec::new(),
            bags: Bags::default(),
            ties: vec![Ties::default(); kinds],
        }
    }

    /// Appends some functions of one program.
    pub fn add(
        &mut self,
        vocabulary: &Vocabulary,
        program: &Program,
        graph: &Graph,
        targets: &[u32],
    ) {
        let mut places: FxHashMap<u32, usize> = FxHashMap::default();
        let mut bag_of = |function: u32| {
            *places
                .entry(function)
                .or_insert_with(|| self.bags.add(vocabulary, &program.functions[function as usize]))
        };
        let mut found: Vec<Tie> = Vec::new();
        for &target in targets {
            let own = bag_of(target);
            for (kind, ties) in self.ties.iter_mut().enumerate() {
                match kind {
                    0 => graph.body(program, target, &mut found),
                    1 => graph.callers(target, &mut found),
                    _ => graph.neighbours(program, target, &mut found),
                }
                for tie in &found {
                    let bag = bag_of(tie.function);
                    ties.pattern.push(self.targets, bag);
                    ties.bags.push(bag);
                    ties.own_bags.push(own);
                    ties.traits.extend(tie.traits(target));
                    ties.traits.extend(graph.traits(target));
                    ties.traits.extend(graph.traits(tie.function));
                }
            }
            self.target_traits.extend(graph.traits(target));
            self.targets += 1;
        }
    }
}

impl Bags {
    fn add(&mut self, vocabulary: &Vocabulary, function: &Function) -> usize {
        let bag = self.count;
        self.count += 1;
        for feature in &function.features {
            let occurrence = self.members.len();
            let known = vocabulary.find(feature.hash);
            self.members.push(bag, occurrence);
            self.weights.push(
                occurrence,
                rarity_row(feature.class.into(), known.map_or(RARE, |(_, rarity)| rarity)),
            );
            self.weights.push(occurrence, count_row(feature));
            if let Some((place, _)) = known {
                self.weights.push(occurrence, SHARED_WEIGHTS + place);
                if place < vocabulary.embedded {
                    self.embedded.push(bag, place);
                    self.embedded_occurrences.push(occurrence);
                }
            }
            let scattered = u64::from(feature.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let scattered = (scattered ^ scattered >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
            for part in 0..SPREAD {
                let bits = (scattered >> (16 * part)) as u16;
                let coordinate =
                    part * (SKETCH / SPREAD) + ((usize::from(bits) * (SKETCH / SPREAD)) >> 16);
                self.sketch.push(bag * SKETCH + coordinate, occurrence);
                self.signs.push(if feature.hash >> part & 1 == 1 { 0.5 } else { -0.5 });
            }
        }
        bag
    }
}
