//! Orders the blocks, and finds what each loop changes, so that one pass can follow the values.

use super::Block;
use crate::ir::{FRAME_POINTER, Instruction, Operand, Operator, Register, STACK_POINTER};

/// Blocks visited per block of the function, over all its loops. Deeper nests are cut short.
const VISITS_PER_BLOCK: usize = 16;

/// What may differ from one iteration of a loop to the next.
#[derive(Default, Clone)]
pub struct Loop {
    pub registers: u64,
    /// Stack slots, by their offset from the stack pointer at the function's entry. Sorted.
    pub slots: Vec<i32>,
}

/// Reverse postorder from the entry, then likewise from each block that this leaves out.
pub fn order(blocks: &mut [Block]) -> Vec<u32> {
    let mut order = Vec::with_capacity(blocks.len());
    let mut seen = vec![false; blocks.len()];
    let mut path = Vec::new();
    for root in 0..blocks.len() {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        blocks[root].detached = root > 0;
        let first = order.len();
        path.push((root, 0));
        while let Some((block, visited)) = path.last_mut() {
            let Some(&next) = blocks[*block].successors.get(*visited) else {
                order.push(*block as u32);
                path.pop();
                continue;
            };
            *visited += 1;
            if !std::mem::replace(&mut seen[next as usize], true) {
                path.push((next as usize, 0));
            }
        }
        order[first..].reverse();
    }
    order.iter().zip(0..).for_each(|(&block, rank)| blocks[block as usize].rank = rank);
    order
}

pub fn find(blocks: &mut [Block], order: &[u32], code: &[Instruction]) -> Vec<Loop> {
    let reached = order.iter().take_while(|&&block| !blocks[block as usize].detached).count();
    let edges = order[..reached]
        .iter()
        .flat_map(|&from| blocks[from as usize].successors.iter().map(move |&to| (to, from)));
    let goes_back =
        |&(to, from): &(u32, u32)| blocks[to as usize].rank <= blocks[from as usize].rank;
    if !edges.clone().any(|edge| goes_back(&edge)) {
        return Vec::new();
    }
    let mut edges: Vec<(u32, u32)> = edges.collect();
    edges.sort_unstable();
    let sources = |block: u32| {
        let first = edges.partition_point(|&(to, _)| to < block);
        edges[first..].iter().take_while(move |&&(to, _)| to == block).map(|&(_, from)| from)
    };
    let writes = writes(blocks, &order[..reached], code);

    let mut loops = Vec::new();
    let mut heads = Vec::new();
    let mut visited_for = vec![u32::MAX; blocks.len()];
    let mut visits_left = VISITS_PER_BLOCK * (blocks.len() + code.len());
    for &head in &order[..reached] {
        let mut pending: Vec<u32> =
            sources(head).filter(|&from| goes_back(&(head, from))).collect();
        if pending.is_empty() {
            continue;
        }
        let mut changed = Loop::default();
        while let Some(block) = pending.pop().filter(|_| visits_left > 0) {
            visits_left -= 1;
            let outside = blocks[block as usize].rank < blocks[head as usize].rank;
            if outside || std::mem::replace(&mut visited_for[block as usize], head) == head {
                continue;
            }
            let written = &writes[block as usize];
            changed.registers |= written.registers;
            changed.slots.extend(&written.slots);
            visits_left = visits_left.saturating_sub(written.slots.len());
            if block != head {
                pending.extend(sources(block));
            }
        }
        changed.registers &= !(1 << STACK_POINTER);
        changed.slots.sort_unstable();
        changed.slots.dedup();
        heads.push(head);
        loops.push(changed);
    }
    heads.into_iter().zip(0..).for_each(|(head, place)| blocks[head as usize].heads = Some(place));
    loops
}

/// Where the stack and frame pointers point, from the stack pointer at the entry.
#[derive(Clone, Copy)]
struct Frame([Option<i32>; 2]);

impl Frame {
    fn pointer(&mut self, register: Register) -> Option<&mut Option<i32>> {
        const { assert!(FRAME_POINTER == STACK_POINTER + 1) };
        self.0.get_mut(usize::from(register.wrapping_sub(STACK_POINTER)))
    }

    fn offset(&mut self, operand: Operand) -> Option<i32> {
        let Operand::Register(register) = operand else { return None };
        *self.pointer(register)?
    }

    fn after(&mut self, instruction: &Instruction) -> Option<i32> {
        match *instruction {
            Instruction::Copy { from, .. } => self.offset(from),
            Instruction::Compute { operator, left, right: Operand::Constant(number), .. } => {
                let (offset, number) = (self.offset(left)?, number as i32);
                match operator {
                    Operator::Add => Some(offset.wrapping_add(number)),
                    Operator::Subtract => Some(offset.wrapping_sub(number)),
                    Operator::And => Some(offset & number),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// What each block writes.
fn writes(blocks: &[Block], order: &[u32], code: &[Instruction]) -> Vec<Loop> {
    let mut writes = vec![Loop::default(); blocks.len()];
    let mut frames: Vec<Option<Frame>> = vec![None; blocks.len()];
    for &place in order {
        let (block, written) = (&blocks[place as usize], &mut writes[place as usize]);
        let mut frame = frames[place as usize].unwrap_or(Frame([Some(0), None]));
        for instruction in &code[block.code.clone()] {
            if let Instruction::Store { base, offset, .. } = *instruction {
                written.slots.extend(frame.offset(base).map(|base| base.wrapping_add(offset)));
            } else if let Some(register) = instruction.output() {
                written.registers |= 1 << register;
                if frame.pointer(register).is_some() {
                    let offset = frame.after(instruction);
                    frame.pointer(register).into_iter().for_each(|pointer| *pointer = offset);
                }
            }
        }
        for &successor in &block.successors {
            frames[successor as usize].get_or_insert(frame);
        }
    }
    writes
}
