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
        Self {
            targets: 0,
            target_traits: Vec::new(),
            sources: Vec::new(),
            ties: vec![Ties::default(); scope.kinds_of_tie()],
        }
    }

    /// The bags of the sources.
    pub fn bags(&self, vocabulary: &Vocabulary) -> Bags {
        Bags::of(SKETCH, vocabulary, &self.sources)
    }

    /// Appends some functions of one program, and the sources that they draw on.
    pub fn add(&mut self, program: &'a Program, graph: &Graph, targets: &[u32]) {
        let mut places: FxHashMap<u32, usize> = FxHashMap::default();
        let mut sources = std::mem::take(&mut self.sources);
        self.tie(program, graph, targets, |function| {
            *places.entry(function).or_insert_with(|| {
                sources.push(&program.functions[function as usize].features);
                sources.len() - 1
            })
        });
        self.sources = sources;
    }

    /// As `add`, where the bags are kept elsewhere.
    pub fn tie(
        &mut self,
        program: &Program,
        graph: &Graph,
        targets: &[u32],
        mut bag_of: impl FnMut(u32) -> usize,
    ) {
        let mut found: Vec<Tie> = Vec::new();
        for &target in targets {
            let own = bag_of(target);
            for (kind, ties) in self.ties.iter_mut().enumerate() {
                graph.ties(kind, program, target, &mut found);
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
