//! What the flow of control and data around a hole says. Nothing is assumed to pass through it.

use etymon_binary::asm::registers::{PASSED, PRESERVED, RAX, RETURNED, RSP};
use etymon_binary::asm::{Access, Class, Effects};

use crate::fill::line::Line;

/// Sweeps of each analysis. Only deeply nested loops would need more.
const SWEEPS: usize = 3;

/// Each list has an item for each line, about the moment before it runs.
pub struct Flow {
    pub targets: Vec<Option<u16>>,
    /// How many jumps lead to it.
    pub incoming: Vec<u8>,
    /// No jump leads to it and nothing runs into it, so the hole may have held its jump.
    pub orphans: Vec<bool>,
    /// Registers that some path reads before it writes them. One more, empty, ends the list.
    pub live: Vec<u64>,
    /// The same, if calls read all that can be an argument, and returns all that can be a result.
    pub kept: Vec<u64>,
    /// Registers that hold a value on every path.
    pub defined: Vec<u64>,
    /// Bytes on the stack. One more, unknown, ends the list.
    pub depths: Vec<Option<i32>>,
}

pub fn defined_after(defined: u64, effects: &Effects) -> u64 {
    match effects.class {
        Class::Call => defined & PRESERVED | RETURNED,
        _ => defined | effects.writes,
    }
}

fn conventional_reads(line: &Line) -> u64 {
    match line.class() {
        Class::Return => RETURNED | PRESERVED,
        Class::Call => PASSED | 1 << RAX,
        _ if line.shape().leaves() || line.class() == Class::IndirectJump => PASSED | PRESERVED,
        _ => 0,
    }
}

impl Flow {
    pub fn new(lines: &[Line], hole: usize) -> Self {
        let count = lines.len();
        let line_at = |offset: u32| {
            let line = lines.partition_point(|line| line.end <= offset);
            let holds = lines
                .get(line)
                .is_some_and(|it| it.start == offset || line == hole && it.start < offset);
            holds.then_some(line as u16)
        };
        let mut flow = Self {
            targets: lines.iter().map(|line| line_at(line.target()?)).collect(),
            incoming: vec![0; count],
            orphans: vec![false; count],
            live: vec![0; count + 1],
            kept: vec![0; count + 1],
            defined: vec![u64::MAX; count + 1],
            depths: vec![None; count + 1],
        };
        for &target in flow.targets.iter().flatten() {
            let jumps = &mut flow.incoming[usize::from(target)];
            *jumps = jumps.saturating_add(1);
        }
        let mut reached = true;
        for (place, line) in lines.iter().enumerate() {
            reached |= flow.incoming[place] > 0;
            if line.class() != Class::NoOp {
                flow.orphans[place] = !reached;
                reached = line.class().falls_through();
            }
        }
        if lines[0].start == 0 {
            (flow.defined[0], flow.depths[0]) = (PASSED | 1 << RSP, Some(0));
        }
        for _ in 0..SWEEPS {
            flow.sweep_forwards(lines, hole);
            flow.sweep_backwards(lines, hole);
        }
        flow.depths[count] = None;
        flow
    }

    pub fn successors(&self, line: &Line, place: usize) -> [Option<usize>; 2] {
        [line.class().falls_through().then_some(place + 1), self.targets[place].map(usize::from)]
    }

    fn sweep_forwards(&mut self, lines: &[Line], hole: usize) {
        for (place, line) in lines.iter().enumerate().filter(|&(place, _)| place != hole) {
            let defined = defined_after(self.defined[place], &line.effects);
            let depth =
                self.depths[place].zip(line.effects.pushes).and_then(|(a, b)| a.checked_add(b));
            for next in self.successors(line, place).into_iter().flatten() {
                // What follows a call that never returns is only reached by jumps.
                let is_label = self.incoming.get(next).is_some_and(|&jumps| jumps > 0);
                let enters_hole = next == hole
                    && line.target().is_some_and(|to| to > lines[hole].start)
                    && place + 1 != hole;
                if !(enters_hole || is_label && line.class() == Class::Call) {
                    self.defined[next] &= defined;
                    self.depths[next] = self.depths[next].or(depth);
                }
            }
        }
    }

    fn sweep_backwards(&mut self, lines: &[Line], hole: usize) {
        for (place, line) in lines.iter().enumerate().rev().filter(|&(place, _)| place != hole) {
            let (mut live, mut depth) = (0, (line.class() == Class::Return).then_some(0));
            let mut kept = 0;
            for next in self.successors(line, place).into_iter().flatten() {
                (live, depth) = (live | self.live[next], depth.or(self.depths[next]));
                kept |= self.kept[next];
            }
            self.kept[place] =
                kept & !line.effects.writes | line.effects.reads | conventional_reads(line);
            self.live[place] = live & !line.effects.writes | line.effects.reads;
            let depth = depth
                .zip(line.effects.pushes)
                .and_then(|(after, pushed)| after.checked_sub(pushed));
            self.depths[place] = self.depths[place].or(depth);
        }
    }

    /// In a function without a hole, how many lines write what nothing reads, read what nothing wrote,
    /// are never reached, and disagree about the depth of the stack.
    pub fn flaws(&self, function: &[Line]) -> [usize; 4] {
        let mut counts = [0; 4];
        for (place, line @ Line { effects, .. }) in function.iter().enumerate() {
            let next = || self.successors(line, place).into_iter().flatten();
            // A compiler that keeps frame pointers sets one whether or not anything reads it.
            let only_computes = effects.class != Class::Call
                && !line.sets_frame()
                && effects.pushes == Some(0)
                && effects.access != Access::Update;
            let live = next().fold(0, |live, next| live | self.kept[next]);
            let depth = self.depths[place]
                .zip(effects.pushes)
                .map(|(depth, pushed)| depth.wrapping_add(pushed));
            let mut wanted = next()
                .filter_map(|next| self.depths[next])
                .chain((effects.class == Class::Return).then_some(0));
            let found = [
                only_computes && effects.writes != 0 && effects.writes & live == 0,
                effects.class != Class::Push && effects.reads & !self.defined[place] != 0,
                self.orphans[place],
                effects.class != Class::Call
                    && depth.is_some_and(|depth| wanted.any(|it| it != depth)),
            ];
            counts.iter_mut().zip(found).for_each(|(count, found)| *count += usize::from(found));
        }
        counts
    }
}
