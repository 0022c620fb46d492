//! Follows the bytecode from its start, and turns each instruction into steps.

use bumpalo::Bump;

use super::regions::Regions;
use super::{Op, Pc, Program, Step};
use crate::bytecode::{Instruction, Opcode, Opcode::*};
use crate::failure::{Failure, Result};
use crate::order::NOWHERE;
use crate::syntax::{Comparison, Unary};
use crate::{Code, Constant, Version};

pub fn translate<'a>(
    arena: &'a Bump,
    code: &'a Code<'a>,
    regions: &Regions,
) -> Result<Program<'a>> {
    let mut translator = Translator::new(arena, code, regions);
    while let Some(offset) = translator.pending.pop() {
        translator.run(offset)?;
    }
    let Translator { mut program, at, edges, .. } = translator;
    for (pc, is_other, offset) in edges {
        let step = &mut program[pc];
        *(if is_other { &mut step.other } else { &mut step.next }) = at[offset as usize / 2];
    }
    for (offset, pc) in &mut program.handlers {
        *pc = at[*offset as usize / 2];
    }
    Ok(program)
}

/// What each instruction does, if it goes straight on to the next.
pub fn operations<'a>(
    arena: &'a Bump,
    code: &'a Code<'a>,
    instructions: &[Instruction],
) -> Vec<Option<Vec<Op<'a>>>> {
    let regions = Regions::default();
    let mut translator = Translator::new(arena, code, &regions);
    let of = |&instruction: &Instruction| {
        let result = translator.operation(instruction);
        let ops = translator.program.steps.drain(..).map(|step| step.op).collect();
        result.ok().map(|()| ops)
    };
    instructions.iter().map(of).collect()
}

/// Where control goes after an instruction.
enum Flow {
    Stops,
    To(u32),
    /// The offsets for `next` and `other`.
    Forks(u32, u32),
}

pub(super) struct Translator<'a, 'r> {
    pub arena: &'a Bump,
    pub code: &'a Code<'a>,
    regions: &'r Regions,
    lines: Vec<u32>,
    program: Program<'a>,
    /// The first step of the instruction at each code unit.
    at: Vec<Pc>,
    /// Edges whose offset has yet to be turned into a step: from, whether it is `other`, and to.
    edges: Vec<(Pc, bool, u32)>,
    pending: Vec<u32>,
    /// Of the instruction in hand.
    offset: u32,
}

impl<'a, 'r> Translator<'a, 'r> {
    fn new(arena: &'a Bump, code: &'a Code<'a>, regions: &'r Regions) -> Self {
        let units = code.bytecode.len() / 2;
        let steps = Vec::with_capacity(units.min(code.bytecode.len() / 3 + 16));
        Self {
            arena,
            code,
            regions,
            lines: code.lines(),
            program: Program { steps, entry: 0, handlers: Vec::new(), ranks: Vec::new() },
            at: vec![NOWHERE; units],
            edges: Vec::new(),
            pending: vec![0],
            offset: 0,
        }
    }

    pub fn emit(&mut self, op: Op<'a>) {
        let (offset, next) = (self.offset, self.program.size() as Pc + 1);
        let line = self.lines[offset as usize / 2];
        let falls_to_new_line = [false; 2];
        self.program.push(Step {
            op,
            next,
            other: NOWHERE,
            offset,
            line,
            falls_to_new_line,
            is_grouped: op == Op::Copy(1) && self.is_hole(offset),
            is_join: false,
        });
    }

    /// Translates in a straight line from `offset`, up to a jump or to code that is done.
    fn run(&mut self, mut offset: u32) -> Result<()> {
        let mut body = NOWHERE;
        while self.step_at(offset)? == NOWHERE {
            let first = self.program.size() as Pc;
            self.at[offset as usize / 2] = first;
            self.offset = offset;
            let instruction = self.read(offset)?;
            let flow = self.instruction(instruction)?;
            if self.program.size() as Pc == first {
                self.emit(Op::Nop);
            }
            if !self.code.exception_table.is_empty() && self.program[first].op != Op::Nop {
                let inside =
                    if self.program[first].op == Op::TryLine { instruction.end } else { offset };
                self.reach_handler(inside, &mut body);
            }
            let last = self.program.size() as Pc - 1;
            match flow {
                Flow::To(next) if next == instruction.end && self.step_at(next)? == NOWHERE => {
                    self.program[last].falls_to_new_line[0] = self.starts_new_line(last, next);
                    offset = next;
                    continue;
                }
                Flow::Stops => self.program[last].next = NOWHERE,
                Flow::To(next) => self.edge(last, false, next, instruction.end),
                Flow::Forks(next, other) => {
                    self.edge(last, true, other, instruction.end);
                    self.edge(last, false, next, instruction.end);
                }
            }
            break;
        }
        Ok(())
    }

    fn reach_handler(&mut self, offset: u32, known: &mut u32) {
        let body = self.regions.body_at(offset);
        if body != NOWHERE && body != std::mem::replace(known, body) {
            self.program.handlers.push((body, NOWHERE));
            self.pending.push(body);
        }
    }

    fn edge(&mut self, from: Pc, is_other: bool, to: u32, fall_through: u32) {
        let is_new_line = to == fall_through && self.starts_new_line(from, to);
        self.program[from].falls_to_new_line[usize::from(is_other)] = is_new_line;
        self.edges.push((from, is_other, to));
        self.pending.push(to);
    }

    fn starts_new_line(&self, from: Pc, mut offset: u32) -> bool {
        if matches!(self.program[from].op, Op::Branch { .. }) {
            offset = self.past(offset, NOT_TAKEN);
        }
        let line = self.program[from].line;
        line != 0 && self.lines.get(offset as usize / 2).is_some_and(|&later| later > line)
    }

    /// Whether an instruction has no handler although the one before it has.
    fn is_hole(&self, offset: u32) -> bool {
        let has_handler = |offset| self.regions.handler_at(offset).is_some();
        self.code.version >= Version::V3_14
            && !has_handler(offset)
            && has_handler(offset.wrapping_sub(2))
    }

    fn step_at(&self, offset: u32) -> Result<Pc> {
        let step = self.at.get(offset as usize / 2).filter(|_| offset.is_multiple_of(2));
        step.copied().ok_or(Failure::OutOfBounds)
    }

    fn read(&self, offset: u32) -> Result<Instruction> {
        self.code.instruction_at(offset).ok_or(Failure::OutOfBounds)
    }

    /// The offset after the instruction at `offset` if that is an `opcode`, or else `offset`.
    fn past(&self, offset: u32, opcode: Opcode) -> u32 {
        self.code
            .instruction_at(offset)
            .filter(|it| it.opcode == opcode)
            .map_or(offset, |it| it.end)
    }

    /// The first `opcode` among the few instructions from `offset`.
    fn find(&self, offset: u32, opcode: Opcode) -> Result<Instruction> {
        let first = self.code.instruction_at(offset);
        std::iter::successors(first, |it| self.code.instruction_at(it.end))
            .take(8)
            .find(|it| it.opcode == opcode)
            .ok_or(Failure::Malformed(opcode))
    }

    /// The instructions that jump, or that stand for several.
    fn instruction(&mut self, instruction: Instruction) -> Result<Flow> {
        let Instruction { opcode, argument, start, end, .. } = instruction;
        let version = self.code.version;
        let target = instruction.target(version).unwrap_or(NOWHERE);
        let (if_true, if_false) = (Flow::Forks(target, end), Flow::Forks(end, target));
        let test = Op::Branch { keeps: None };
        let (op, flow) = match opcode {
            JUMP_FORWARD | JUMP_ABSOLUTE | JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT => {
                (Op::Nop, Flow::To(target))
            }
            NOP if self.regions.is_try_line(start, end) => (Op::TryLine, Flow::To(end)),
            POP_JUMP_IF_TRUE | POP_JUMP_FORWARD_IF_TRUE | POP_JUMP_BACKWARD_IF_TRUE => {
                (test, if_true)
            }
            POP_JUMP_IF_FALSE | POP_JUMP_FORWARD_IF_FALSE | POP_JUMP_BACKWARD_IF_FALSE => {
                (test, if_false)
            }
            POP_JUMP_IF_NONE | POP_JUMP_FORWARD_IF_NONE | POP_JUMP_BACKWARD_IF_NONE => {
                self.compare_with_none();
                (test, if_true)
            }
            POP_JUMP_IF_NOT_NONE | POP_JUMP_FORWARD_IF_NOT_NONE | POP_JUMP_BACKWARD_IF_NOT_NONE => {
                self.compare_with_none();
                (test, if_false)
            }
            JUMP_IF_TRUE_OR_POP => (Op::Branch { keeps: Some(true) }, if_true),
            JUMP_IF_FALSE_OR_POP => (Op::Branch { keeps: Some(false) }, if_false),
            JUMP_IF_NOT_EXC_MATCH => {
                self.emit(Op::Catches);
                (test, if_false)
            }
            FOR_ITER => (Op::Next { is_async: false }, if_false),
            END_FOR if version >= Version::V3_13 => (Op::Discard(0), Flow::To(self.read(end)?.end)),
            GET_ANEXT => {
                let exit = self.regions.handler_at(start).ok_or(Failure::Malformed(opcode))?;
                let body = self.find(end, SEND)?.target(version).unwrap_or(NOWHERE);
                (Op::Next { is_async: true }, Flow::Forks(body, exit))
            }
            SETUP_FINALLY if self.read(end)?.opcode == GET_ANEXT => {
                (Op::Next { is_async: true }, Flow::Forks(self.find(end, POP_BLOCK)?.end, target))
            }
            SETUP_FINALLY | SETUP_ASYNC_WITH => (Op::Enter, if_false),
            SETUP_WITH => {
                self.emit(Op::Manage { is_async: false });
                (Op::Enter, if_false)
            }
            COPY if self.read(end)?.opcode == LOAD_SPECIAL => {
                let is_async = self.read(end)?.argument >= 2;
                (Op::Manage { is_async }, Flow::To(self.find(end, CALL)?.end))
            }
            // The loop that delegates to an awaitable or a generator.
            SEND => (Op::Discard(if version >= Version::V3_15 { 2 } else { 1 }), Flow::To(target)),
            KW_NAMES => {
                self.operation(Instruction { opcode: LOAD_CONST, ..instruction })?;
                let call = self.find(end, CALL)?;
                (Op::Call { count: call.argument, has_keywords: true }, Flow::To(call.end))
            }
            // On its own, this is all that is left of `not not`.
            TO_BOOL | COMPARE_OP if self.is_lone_conversion(instruction)? => {
                self.operation(instruction)?;
                self.emit(Op::Unary(Unary::Not));
                (Op::Unary(Unary::Not), Flow::To(end))
            }
            RETURN_GENERATOR => (Op::Nop, Flow::To(self.past(end, POP_TOP))),
            RETURN_CONST => {
                self.operation(Instruction { opcode: LOAD_CONST, ..instruction })?;
                (Op::Return, Flow::Stops)
            }
            RETURN_VALUE => (Op::Return, Flow::Stops),
            RAISE_VARARGS => (Op::Raise(argument), Flow::Stops),
            RERAISE => (Op::Reraise, Flow::Stops),
            _ => {
                self.operation(instruction)?;
                return Ok(Flow::To(end));
            }
        };
        self.emit(op);
        Ok(flow)
    }

    fn is_lone_conversion(&self, instruction: Instruction) -> Result<bool> {
        let converts = instruction.opcode == TO_BOOL
            || (self.code.version >= Version::V3_13 && instruction.argument & 16 != 0);
        Ok(converts
            && !matches!(
                self.read(self.past(instruction.end, NOP))?.opcode,
                POP_JUMP_IF_TRUE | POP_JUMP_IF_FALSE | UNARY_NOT
            ))
    }

    fn compare_with_none(&mut self) {
        self.emit(Op::Constant(&Constant::None));
        self.emit(Op::Compare(Comparison::Is));
    }
}
