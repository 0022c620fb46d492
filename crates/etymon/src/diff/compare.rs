//! Whether the two functions of a pair do the same, and what differs if not.

use std::cmp::Ordering;

use etymon_binary::listing::{Kind, Line, Meaning, Target};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::pairing::Couple;
use super::{Side, Verdict};

/// Gives the things that instructions refer to labels that are the same in both builds.
pub(super) struct Judge<'a> {
    pub sides: &'a [Side<'a>; 2],
    /// For each function of each side, the number of its pair.
    pair_of: [Vec<Option<usize>>; 2],
    /// For each side, the variables that some function uses in the place of another, each with its
    /// address in the old build.
    mistaken: [FxHashMap<u64, u64>; 2],
}

pub struct Finding {
    pub verdict: Verdict,
    pub similarity: f32,
    /// What only the old side has, and only the new.
    pub lone: [Vec<Line>; 2],
    /// Of each instruction that differs only in its number: its shape, and by how much.
    pub shifts: Vec<(u64, i64)>,
    /// The addresses of the variables that stand in the same place on the two sides.
    variables: Vec<[u64; 2]>,
}

impl<'a> Judge<'a> {
    /// With a finding for each of `couples`.
    pub fn hear(sides: &'a [Side<'a>; 2], couples: &[Couple]) -> (Self, Vec<Finding>) {
        let mut pair_of = sides.each_ref().map(|side| vec![None; side.profiles.len()]);
        for (number, couple) in couples.iter().enumerate() {
            (0..2).for_each(|side| pair_of[side][couple.ends[side]] = Some(number));
        }
        let mut judge = Self { sides, pair_of, mistaken: Default::default() };
        let mut findings: Vec<_> = couples.par_iter().map(|it| judge.compare(it.ends)).collect();
        let doubted = judge.tell_variables_apart(&findings);
        findings.par_iter_mut().zip(couples).for_each(|(finding, couple)| {
            if finding.variables.iter().any(|variables| doubted.contains(variables)) {
                *finding = judge.compare(couple.ends);
            }
        });
        (judge, findings)
    }

    /// Variables that start with the same value look alike. Each is taken to be the one that most
    /// functions have in its place. Returns the other correspondences.
    fn tell_variables_apart(&mut self, findings: &[Finding]) -> FxHashSet<[u64; 2]> {
        let mut votes: FxHashMap<[u64; 2], usize> = FxHashMap::default();
        for &variables in findings.iter().flat_map(|finding| &finding.variables) {
            *votes.entry(variables).or_default() += 1;
        }
        // Among equals, the move that most variables made is the likeliest.
        let shift = |[old, new]: [u64; 2]| new.wrapping_sub(old);
        let mut shifts: FxHashMap<u64, usize> = FxHashMap::default();
        votes.keys().for_each(|&variables| *shifts.entry(shift(variables)).or_default() += 1);
        let mut ranked: Vec<_> = votes.into_iter().collect();
        ranked.sort_by_key(|&(it, count)| std::cmp::Reverse((count, shifts[&shift(it)], it)));
        let mut accepted: [FxHashMap<u64, u64>; 2] = Default::default();
        let mut doubted = FxHashSet::default();
        for (variables, _) in ranked {
            if (0..2).any(|side| accepted[side].contains_key(&variables[side])) {
                doubted.insert(variables);
            } else {
                (0..2).for_each(|side| _ = accepted[side].insert(variables[side], variables[0]));
            }
        }
        let disputed = doubted.iter().flat_map(|variables| variables.iter().zip(&accepted));
        let marks: FxHashSet<u64> =
            disputed.filter_map(|(at, side)| side.get(at).copied()).collect();
        self.mistaken =
            accepted.map(|it| it.into_iter().filter(|(_, old)| marks.contains(old)).collect());
        doubted
    }

    pub fn is_paired(&self, side: usize, function: usize) -> bool {
        self.pair_of[side][function].is_some()
    }

    fn label(&self, side: usize, target: Target) -> u64 {
        let program = &self.sides[side].analysis.program;
        match target.meaning {
            Meaning::Inside => 0,
            Meaning::SourceFile => 1,
            Meaning::Function(function) => match self.pair_of[side][function as usize] {
                Some(pair) => 2 + pair as u64,
                None => program.functions[function as usize].hash,
            },
            Meaning::Import(import) => xxh3_64(program.imports[import as usize].as_bytes()),
            Meaning::Constant(hash) => hash,
            Meaning::Variable(hash) => {
                hash ^ self.mistaken[side].get(&target.address).unwrap_or(&0)
            }
        }
    }

    /// The function's lines, whose hashes take in what they refer to.
    pub fn lines(&self, side: usize, function: usize) -> Vec<Line> {
        let mut lines = self.sides[side].code.lines(function);
        for line in &mut lines {
            if let Some(label) = line.target.map(|target| self.label(side, target).to_le_bytes()) {
                line.exact = xxh3_64_with_seed(&label, line.exact);
                line.shape = xxh3_64_with_seed(&label, line.shape);
            }
        }
        lines
    }

    fn compare(&self, ends: [usize; 2]) -> Finding {
        crate::checkpoint();
        let lines = [0, 1].map(|side| self.lines(side, ends[side]));
        let [old, new] = &lines;
        if old.iter().map(|line| line.exact).eq(new.iter().map(|line| line.exact)) {
            let variable = |line: &Line| {
                line.target
                    .filter(|it| matches!(it.meaning, Meaning::Variable(_)))
                    .map(|it| it.address)
            };
            let mut variables: Vec<_> = old
                .iter()
                .zip(new)
                .filter_map(|(a, b)| Some([variable(a)?, variable(b)?]))
                .collect();
            variables.sort_unstable();
            variables.dedup();
            return Finding { variables, ..Finding::unchanged(Verdict::Identical) };
        }

        let counted = lines.map(|lines| {
            let mut counted: Vec<_> =
                lines.into_iter().filter(|it| it.kind != Kind::Move).collect();
            counted.sort_by_key(|line| (line.shape, line.number));
            counted
        });
        let differing = subtract(&counted, |line| (line.shape, line.number), |_, _| {});
        let mut shifts = Vec::new();
        let lone = subtract(
            &differing,
            |line| line.shape,
            |old, new| shifts.push((old.shape, new.number.wrapping_sub(old.number))),
        );
        let cites_source = counted[0]
            .iter()
            .any(|line| line.target.is_some_and(|target| target.meaning == Meaning::SourceFile));
        let [old_nuances, new_nuances] = counted
            .each_ref()
            .map(|lines| lines.iter().map(|line| line.nuance).fold(0, u64::wrapping_add));
        let flow = |side: usize| {
            self.sides[side].code.flow(ends[side], &|target| self.label(side, target))
        };
        if (shifts.is_empty() || cites_source)
            && old_nuances == new_nuances
            && lone.iter().flatten().all(|line| line.kind != Kind::Call)
            && flow(0).is_some_and(|old| flow(1) == Some(old))
        {
            return Finding::unchanged(Verdict::Equivalent);
        }
        let [all, other] = [&counted, &differing].map(|[old, new]| old.len() + new.len());
        let similarity = (1.0 - other as f32 / all.max(1) as f32).min(0.9999);
        Finding { verdict: Verdict::Changed, similarity, lone, shifts, variables: Vec::new() }
    }
}

impl Finding {
    fn unchanged(verdict: Verdict) -> Self {
        let (lone, shifts, variables) = Default::default();
        Self { verdict, similarity: 1.0, lone, shifts, variables }
    }
}

/// The lines of each side that have no equal on the other. Both are sorted by `key`.
fn subtract<Key: Ord>(
    [old, new]: &[Vec<Line>; 2],
    key: impl Fn(&Line) -> Key,
    mut equal: impl FnMut(&Line, &Line),
) -> [Vec<Line>; 2] {
    let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
    let (mut only_old, mut only_new) = (Vec::new(), Vec::new());
    while let (Some(&a), Some(&b)) = (old.peek(), new.peek()) {
        match key(a).cmp(&key(b)) {
            Ordering::Less => only_old.extend(old.next()),
            Ordering::Greater => only_new.extend(new.next()),
            Ordering::Equal => {
                equal(a, b);
                old.next();
                new.next();
            }
        }
    }
    only_old.extend(old);
    only_new.extend(new);
    [only_old, only_new]
}
