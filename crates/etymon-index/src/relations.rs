//! The ways in which functions stand to each other, the same for a reference and for a query.

use bytemuck::{Pod, Zeroable};
use etymon_core::program::{LinkKind, Program};
use rayon::prelude::*;

/// The order of two calls says little if many functions call either callee.
const FEW_CALLERS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// Calls it, or takes its address.
    Uses,
    NextInFile,
    NextInTable,
    /// Some function uses the one and then the other.
    NextUsed,
}

impl Relation {
    pub const ALL: [Self; 4] = [Self::Uses, Self::NextInFile, Self::NextInTable, Self::NextUsed];
}

/// Its ends number a program's functions, and then its imports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Tie {
    pub from: u32,
    relation: u32,
    pub to: u32,
}

impl Tie {
    pub fn relation(self) -> Relation {
        Relation::ALL[self.relation as usize % Relation::ALL.len()]
    }
}

/// Sorted, and without repeats.
pub fn ties(program: &Program) -> Vec<Tie> {
    let count = program.functions.len() as u32;
    let uses = |place: u32| {
        let links = program.functions[place as usize].links.iter();
        links
            .filter(move |link| link.kind != LinkKind::NextInTable && link.target != place)
            .map(|link| link.target)
    };
    let mut users = vec![0; count as usize];
    (0..count).flat_map(uses).for_each(|used| users[used as usize] += 1);

    let mut ties = Vec::new();
    let mut add =
        |from, relation: Relation, to| ties.push(Tie { from, relation: relation as u32, to });
    for (function, place) in program.functions.iter().zip(0..) {
        uses(place)
            .chain(function.imports.iter().map(|import| count + import))
            .for_each(|used| add(place, Relation::Uses, used));
        let seldom_used = || uses(place).filter(|&used| users[used as usize] <= FEW_CALLERS);
        seldom_used()
            .zip(seldom_used().skip(1))
            .for_each(|(first, second)| add(first, Relation::NextUsed, second));
        for link in function.links.iter().filter(|link| link.kind == LinkKind::NextInTable) {
            add(place, Relation::NextInTable, link.target);
        }
        if place + 1 < count {
            add(place, Relation::NextInFile, place + 1);
        }
    }
    ties.par_sort_unstable();
    ties.dedup();
    ties
}
