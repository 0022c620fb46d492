//! Lays the two functions of a pair side by side.

use etymon_binary::listing::{Kind, Line, Meaning};
use imara_diff::{Algorithm, Diff, InternedInput};

use super::compare::Judge;
use super::{Difference, Row, Verdict};

type Rung<'a> = [Option<&'a Line>; 2];

/// Each is tried on what the one before leaves unaligned. Moves are too common to anchor anything,
/// so they wait for the last.
const KEYS: [fn(&Line) -> Option<u64>; 3] = [
    |line| (line.kind != Kind::Move).then_some(line.shape ^ line.number as u64),
    |line| (line.kind != Kind::Move).then_some(line.shape),
    |line| Some(if line.kind == Kind::Move { line.shape } else { line.kind as u64 }),
];

fn align<'a>(lines: [&'a [Line]; 2], depth: usize, rungs: &mut Vec<Rung<'a>>) {
    let Some(key) = KEYS.get(depth).filter(|_| lines.iter().all(|side| !side.is_empty())) else {
        rungs.extend(lines[0].iter().map(|line| [Some(line), None]));
        rungs.extend(lines[1].iter().map(|line| [None, Some(line)]));
        return;
    };
    let [old, new]: [Vec<(usize, u64)>; 2] = lines
        .map(|side| side.iter().enumerate().filter_map(|(at, it)| Some((at, key(it)?))).collect());
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(|&(_, key)| key));
    input.update_after(new.iter().map(|&(_, key)| key));
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept_old = old.iter().zip(0..).filter(|&(_, token)| !diff.is_removed(token));
    let kept_new = new.iter().zip(0..).filter(|&(_, token)| !diff.is_added(token));
    let mut next = [0, 0];
    for ((&(a, _), _), (&(b, _), _)) in kept_old.zip(kept_new) {
        align([&lines[0][next[0]..a], &lines[1][next[1]..b]], depth + 1, rungs);
        rungs.push([Some(&lines[0][a]), Some(&lines[1][b])]);
        next = [a + 1, b + 1];
    }
    align([&lines[0][next[0]..], &lines[1][next[1]..]], depth + 1, rungs);
}

/// `mention` names what a line of a side refers to. A function without a partner has one end.
pub(super) fn rows(
    judge: &Judge,
    ends: [Option<usize>; 2],
    verdict: Verdict,
    mention: impl Fn(usize, &Line) -> Option<String>,
) -> Vec<Row> {
    let lines = [0, 1].map(|side| ends[side].map_or(Vec::new(), |end| judge.lines(side, end)));
    let mut rungs = Vec::new();
    align([&lines[0], &lines[1]], 0, &mut rungs);
    let landings = Landings::of(&rungs);
    let mut differences: Vec<_> = rungs.iter().map(|&rung| difference(rung, &landings)).collect();
    let has_real = differences.contains(&Difference::Real);
    for difference in differences.iter_mut().filter(|it| **it != Difference::None) {
        match verdict {
            // Then it is the registers or the jumps that matter.
            Verdict::Changed if !has_real => *difference = Difference::Real,
            Verdict::Changed => {}
            _ => *difference = Difference::Minor,
        }
    }
    let instruction =
        |side: usize, line: &Line| judge.sides[side].instruction(line, mention(side, line));
    let row = |(rung, difference): (&Rung, Difference)| {
        let [old, new] = [0, 1].map(|side| rung[side].map(|line| instruction(side, line)));
        Row { old, new, difference }
    };
    rungs.iter().zip(differences).map(row).collect()
}

/// For each side, the addresses of its lines with the first row from there on that both sides
/// have, sorted. Two jumps agree if they land on the same such row.
struct Landings([Vec<(u64, usize)>; 2]);

impl Landings {
    fn of(rungs: &[Rung]) -> Self {
        let (mut landings, mut shared) = ([Vec::new(), Vec::new()], rungs.len());
        for (row, rung) in rungs.iter().enumerate().rev() {
            shared = if rung.iter().all(Option::is_some) { row } else { shared };
            (0..2)
                .for_each(|side| landings[side].extend(rung[side].map(|it| (it.address, shared))));
        }
        landings.iter_mut().for_each(|side| side.sort_unstable());
        Self(landings)
    }

    fn row(&self, side: usize, line: &Line) -> Option<usize> {
        let target = line.target.filter(|target| target.meaning == Meaning::Inside)?;
        let at = self.0[side].partition_point(|&(address, _)| address < target.address);
        Some(self.0[side].get(at).map_or(0, |&(_, row)| row))
    }
}

fn difference(rung: Rung, landings: &Landings) -> Difference {
    match rung {
        [Some(old), Some(new)] if (old.shape, old.number) == (new.shape, new.number) => {
            let same = match [landings.row(0, old), landings.row(1, new)] {
                [Some(a), Some(b)] => a == b && old.negated == new.negated,
                _ => old.exact == new.exact,
            };
            if same { Difference::None } else { Difference::Minor }
        }
        _ if rung.into_iter().flatten().all(|line| line.kind == Kind::Move) => Difference::Minor,
        _ => Difference::Real,
    }
}
