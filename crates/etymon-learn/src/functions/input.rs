//! A set of functions to embed, laid out as the sparse matrices that the network multiplies.

use etymon_core::program::{Feature, Program};
use rustc_hash::FxHashMap;

use super::Scope;
use super::context::{Graph, Tie};
use super::network::SKETCH;
use crate::bags::{Bags, Vocabulary};
use crate::sparse::Pattern;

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
pub struct Input<'a> {
    pub targets: usize,
    pub target_traits: Vec<f32>,
    /// The features of each function that the targets draw on.
    sources: Vec<&'a [Feature]>,
    /// To callees; then, for `Scope::Context`, to callers and to neighbours.
    pub ties: Vec<Ties>,
}

impl<'a> Input<'a> {
    pub fn new(scope: Scope) -> Self {
        let kinds = if scope == Scope::Body { 1 } else { 3 };
        Self {
            targets: 0,
            target_traits: Vec::new(),
            sources: Vec::new(),
            ties: vec![Ties::default(); kinds],
        }
    }

    /// The bags of the sources, in parts of about `features` features.
    pub fn bags<'v>(
        &mut self,
        vocabulary: &'v Vocabulary,
        features: usize,
    ) -> impl Iterator<Item = Bags> + use<'a, 'v> {
        let mut sources = std::mem::take(&mut self.sources).into_iter().peekable();
        std::iter::from_fn(move || {
            sources.peek()?;
            let (mut part, mut size) = (Vec::new(), 0);
            while let Some(source) = sources.next_if(|_| size < features) {
                part.push(source);
                size += source.len();
            }
            let mut bags = Bags::new(SKETCH);
            bags.reserve(size);
            for source in part {
                bags.add(vocabulary, source);
            }
            Some(bags)
        })
    }

    /// Appends some functions of one program.
    pub fn add(&mut self, program: &'a Program, graph: &Graph, targets: &[u32]) {
        let mut places: FxHashMap<u32, usize> = FxHashMap::default();
        let mut bag_of = |function: u32| {
            *places.entry(function).or_insert_with(|| {
                self.sources.push(&program.functions[function as usize].features);
                self.sources.len() - 1
            })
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
