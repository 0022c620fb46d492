//! Which other functions bear on a function's vector, and what the gates are told of each.

use std::sync::LazyLock;

use etymon_core::program::{Function, LinkKind, Program};

const CALLEES: usize = 40;
const CALLEE_DEPTH: u8 = 4;
/// A callee with more callers than this was hardly inlined, so its own callees are left out.
const INLINABLE_CALLERS: usize = 3;
const CALLERS: usize = 6;
const NEIGHBOURS: i64 = 4;

pub const FUNCTION_TRAITS: usize = 8;
pub const TIE_TRAITS: usize = 14;

/// The links of a program, turned round.
pub struct Graph {
    callers: Vec<Vec<(u32, LinkKind)>>,
    call_counts: Vec<u32>,
    traits: Vec<[f32; FUNCTION_TRAITS]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    Itself,
    Callee,
    /// Its address is taken.
    Referenced,
    Caller,
    Referrer,
    Neighbour,
    TableNeighbour,
}

/// How one function is related to the one being embedded.
#[derive(Clone, Copy)]
pub struct Tie {
    pub function: u32,
    relation: Relation,
    distance: u8,
    /// Its features are already in the bag of the function before it on the path.
    followed: bool,
    count: u8,
    /// The most callers of any function between the two.
    callers_between: u32,
}

fn log(count: impl TryInto<u32>) -> f32 {
    static SMALL: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|count| (count as f32).ln_1p()));
    let count = count.try_into().unwrap_or(u32::MAX);
    SMALL.get(count as usize).copied().unwrap_or_else(|| (count as f32).ln_1p())
}

impl Graph {
    pub fn of(program: &Program) -> Self {
        let mut callers = vec![Vec::new(); program.functions.len()];
        let mut call_counts = vec![0; program.functions.len()];
        for (function, place) in program.functions.iter().zip(0..) {
            for link in function.links.iter().filter(|link| link.target != place) {
                callers[link.target as usize].push((place, link.kind));
                call_counts[link.target as usize] += u32::from(link.kind.is_call());
            }
        }
        let traits = |(Function { shape, .. }, &calls): (&Function, &u32)| {
            let instructions = shape.instructions.max(1) as f32;
            [
                log(shape.effects) / 2.0 - 1.5,
                log(shape.instructions) / 2.0 - 2.0,
                (2.0 * shape.stack_accesses as f32 / instructions).min(2.0) - 0.5,
                log(shape.calls) / 2.0 - 0.5,
                log(shape.loops) - 0.5,
                log(calls.min(16)) - 1.0,
                f32::from(calls == 1),
                (4.0 * shape.vector_operations as f32 / instructions).min(2.0),
            ]
        };
        let traits = program.functions.iter().zip(&call_counts).map(traits).collect();
        Self { callers, call_counts, traits }
    }

    pub fn traits(&self, function: u32) -> &[f32; FUNCTION_TRAITS] {
        &self.traits[function as usize]
    }

    /// Those of one kind: to callees, to callers or to neighbours.
    pub fn ties(&self, kind: usize, program: &Program, function: u32, ties: &mut Vec<Tie>) {
        match kind {
            0 => self.body(program, function, ties),
            1 => self.callers(function, ties),
            _ => self.neighbours(program, function, ties),
        }
    }

    /// The function itself, then its callees, nearest first.
    fn body(&self, program: &Program, function: u32, ties: &mut Vec<Tie>) {
        ties.clear();
        ties.push(Tie::direct(function, Relation::Itself, 0));
        let mut next = 0;
        while let Some(&parent) = ties.get(next).filter(|_| ties.len() < CALLEES) {
            next += 1;
            let calls =
                if parent.distance == 0 { 0 } else { self.call_counts[parent.function as usize] };
            let inlinable = parent.followed || calls as usize <= INLINABLE_CALLERS;
            if parent.relation == Relation::Referenced
                || parent.distance == CALLEE_DEPTH
                || !inlinable
            {
                continue;
            }
            let known = ties.len();
            for link in &program.functions[parent.function as usize].links {
                if link.kind != LinkKind::NextInTable
                    && ties[..known].iter().all(|tie| tie.function != link.target)
                {
                    ties.push(Tie {
                        function: link.target,
                        relation: if link.kind.is_call() {
                            Relation::Callee
                        } else {
                            Relation::Referenced
                        },
                        distance: parent.distance + 1,
                        followed: link.kind == LinkKind::FollowedCall,
                        count: link.count,
                        callers_between: parent.callers_between.max(calls),
                    });
                }
            }
            if ties.len() > CALLEES {
                ties[known..]
                    .sort_by_key(|tie| (tie.followed, self.call_counts[tie.function as usize]));
                ties.truncate(CALLEES);
            }
        }
    }

    /// Its callers, and theirs where they may have been inlined.
    fn callers(&self, function: u32, ties: &mut Vec<Tie>) {
        ties.clear();
        let of = |callee: u32| {
            self.callers[callee as usize].iter().filter(|(_, kind)| *kind != LinkKind::NextInTable)
        };
        ties.extend(of(function).take(CALLERS).map(|&(caller, kind)| Tie {
            followed: kind == LinkKind::FollowedCall,
            ..Tie::direct(
                caller,
                if kind.is_call() { Relation::Caller } else { Relation::Referrer },
                1,
            )
        }));
        let mut next = 0;
        while let Some(&child) = ties.get(next).filter(|_| ties.len() < 2 * CALLERS) {
            next += 1;
            let calls = self.call_counts[child.function as usize];
            if child.distance < 3 && calls <= 2 {
                let above = of(child.function).take(2).filter(|&&(caller, _)| caller != function);
                let callers_between = child.callers_between.max(calls);
                ties.extend(above.map(|&(caller, _)| Tie {
                    function: caller,
                    distance: child.distance + 1,
                    callers_between,
                    ..child
                }));
            }
        }
    }

    /// Those next to it in the file, and in tables of pointers.
    fn neighbours(&self, program: &Program, function: u32, ties: &mut Vec<Tie>) {
        ties.clear();
        for step in (-NEIGHBOURS..=NEIGHBOURS).filter(|&step| step != 0) {
            let place = u32::try_from(i64::from(function) + step)
                .ok()
                .filter(|&place| (place as usize) < self.traits.len());
            ties.extend(
                place.map(|place| {
                    Tie::direct(place, Relation::Neighbour, step.unsigned_abs() as u8)
                }),
            );
        }
        let after =
            program.functions[function as usize].links.iter().map(|link| (link.target, link.kind));
        let in_tables = after
            .chain(self.callers[function as usize].iter().copied())
            .filter(|(_, kind)| *kind == LinkKind::NextInTable);
        ties.extend(
            in_tables.take(4).map(|(other, _)| Tie::direct(other, Relation::TableNeighbour, 1)),
        );
    }
}

impl Tie {
    fn direct(function: u32, relation: Relation, distance: u8) -> Self {
        Self { function, relation, distance, followed: false, count: 1, callers_between: 0 }
    }

    /// `from` is the function being embedded.
    pub fn traits(&self, from: u32) -> [f32; TIE_TRAITS] {
        let mut traits = [0.0; TIE_TRAITS];
        traits[self.relation as usize] = 1.0;
        traits[7..].copy_from_slice(&[
            f32::from(self.distance) / 2.0,
            f32::from(self.distance == 1),
            f32::from(self.followed),
            log(self.count) - 0.7,
            log(self.callers_between.min(16)),
            // Only a callee in the same source file can be inlined, and it then lies near.
            log(self.function.abs_diff(from).min(128)) / 2.0 - 1.0,
            f32::from(self.function < from),
        ]);
        traits
    }
}
