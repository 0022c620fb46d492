//! Follows the values through a function's blocks, once, and notes what is done with them.
//!
//! Copies and stack slots leave no trace, so unoptimised and optimised code give the same facts.

use rustc_hash::FxHashMap;

use super::Context;
use super::facts::{Class, Facts, mix};
use super::state::{Spares, State};
use super::value::{Kind, Labels, Nodes, Value, label};
use crate::body::{Block, Body, End, Loop};
use crate::ir::{FRAME_POINTER, Instruction, Operand, RESULT, Register, STACK_POINTER, VECTORS};

use crate::processor::Processor;

pub struct Walk<'a> {
    pub context: &'a Context<'a>,
    pub nodes: Nodes,
    pub facts: Facts,
    pub spares: Spares,
    /// The labels of the addresses seen so far.
    pub data: FxHashMap<u64, u64>,
    /// The function being described, then the callees being followed.
    pub path: Vec<u32>,
    /// Every callee followed so far.
    pub followed: Vec<u32>,
    /// Instructions of callees that may still be followed.
    pub budget: isize,
}

impl<'a> Walk<'a> {
    pub fn new(context: &'a Context) -> Self {
        let (nodes, facts, spares, data, path, followed) = Default::default();
        Self { context, nodes, facts, spares, data, path, followed, budget: 0 }
    }

    /// Leaves the facts of the function at `place` in `self.facts`.
    pub fn describe(&mut self, place: u32, body: &Body) {
        self.nodes.clear();
        self.data.clear();
        self.followed.clear();
        self.path.clear();
        self.path.push(place);
        self.budget = super::calls::budget(body, self.context.average_bytes);

        let mut state = self.spares.copy(&State::UNKNOWN);
        state.registers[STACK_POINTER as usize] = Value::stack(0);
        let integers = self.context.convention.parameters.iter().copied();
        for (register, number) in integers.zip(0..).chain((VECTORS..VECTORS + 4).zip(32..)) {
            set(&mut state, register, self.parameter(number));
        }
        state.unread = 0;
        let returns = self.run(body, state).map(|exit| self.spares.keep(exit)).is_some();

        let shape = &mut self.facts.shape;
        (shape.instructions, shape.loops) = (body.machine_instructions, body.loops.len() as u32);
        let sizes = [shape.effects, shape.calls, shape.branches, shape.loops];
        for (size, which) in sizes.into_iter().zip(0..) {
            self.facts.add(Class::Size, [which, (1.5 * (size as f32 + 1.0).log2()) as u64]);
        }
        self.facts.add(Class::Ending, [returns.into()]);
    }

    pub fn parameter(&mut self, number: u8) -> Value {
        let near = mix([label::PARAMETER, number.into()]);
        self.nodes.leaf(Kind::Parameter(number), Labels { own: label::PARAMETER, near, far: near })
    }

    /// Runs `body` from `entry`. Returns the state in which it returns, if it does.
    pub fn run(&mut self, body: &Body, entry: Box<State>) -> Option<Box<State>> {
        let frame = entry.registers[STACK_POINTER as usize].as_stack().unwrap_or(0);
        let mut waiting: Vec<Option<Box<State>>> = vec![None; body.blocks.len()];
        *waiting.first_mut()? = Some(entry);
        let mut exit: Option<Box<State>> = None;
        let mut in_frame = [Value::UNKNOWN; 2];
        for &place in &body.order {
            let block = &body.blocks[place as usize];
            let mut state = match waiting[place as usize].take() {
                Some(state) => state,
                None if block.detached && !self.facts.inlined => {
                    let mut state = self.spares.copy(&State::UNKNOWN);
                    state.registers[STACK_POINTER as usize..=FRAME_POINTER as usize]
                        .copy_from_slice(&in_frame);
                    state
                }
                None => continue,
            };
            if let Some(repeated) = block.heads {
                self.forget(&body.loops[repeated as usize], frame, &mut state);
            }
            for instruction in &body.code[block.code.clone()] {
                self.step(instruction, &mut state);
            }
            if place == 0 {
                in_frame.copy_from_slice(
                    &state.registers[STACK_POINTER as usize..=FRAME_POINTER as usize],
                );
            }
            self.leave(body, block, state, &mut waiting, &mut exit);
        }
        exit
    }

    /// Hands the state at the end of `block` on to wherever that leads.
    fn leave(
        &mut self,
        body: &Body,
        block: &Block,
        mut state: Box<State>,
        waiting: &mut [Option<Box<State>>],
        exit: &mut Option<Box<State>>,
    ) {
        let mut go = |walk: &mut Self, successor: Option<&u32>, state| match successor
            .filter(|&&next| body.blocks[next as usize].rank > block.rank)
        {
            Some(&next) => walk.arrive(&mut waiting[next as usize], state),
            None => walk.spares.keep(state),
        };
        let successors = &block.successors;
        match block.end {
            End::Go => go(self, successors.first(), state),
            End::Branch(condition) => {
                let [taken, not_taken] = self.branch(condition, state);
                taken.into_iter().for_each(|state| go(self, successors.first(), state));
                not_taken.into_iter().for_each(|state| go(self, successors.get(1), state));
            }
            End::Switch => {
                for case in self.switch(successors, &mut state) {
                    let state = self.spares.copy(&state);
                    go(self, Some(&case), state);
                }
            }
            End::TailCall(_, condition) | End::Return(condition) => {
                if let Some(condition) = condition {
                    let [taken, not_taken] = self.branch(condition, state);
                    not_taken.into_iter().for_each(|state| go(self, successors.first(), state));
                    let Some(taken) = taken else { return };
                    state = taken;
                }
                if let End::TailCall(target, _) = block.end {
                    self.call(target, 0, &mut state);
                }
                self.returns(&state);
                self.arrive(exit, state);
            }
            End::Stop => self.spares.keep(state),
        }
    }

    fn arrive(&mut self, waiting: &mut Option<Box<State>>, state: Box<State>) {
        match waiting {
            Some(earlier) => {
                earlier.join(&state, &mut self.nodes);
                self.spares.keep(state);
            }
            None => *waiting = Some(state),
        }
    }

    /// At the head of a loop, keeps of what it changes only where that started.
    fn forget(&mut self, changed: &Loop, frame: i32, state: &mut State) {
        for (value, register) in state.registers.iter_mut().zip(0..) {
            if changed.registers >> register & 1 == 1 {
                *value = self.varying(*value);
            }
        }
        for slot in &mut state.slots {
            if changed.slots.binary_search(&slot.offset.wrapping_sub(frame)).is_ok() {
                slot.value = self.varying(slot.value);
            }
        }
    }

    fn varying(&mut self, start: Value) -> Value {
        let labels = self.labels(start);
        match self.nodes.get(start).kind {
            Kind::Unknown | Kind::Canary => start,
            Kind::Constant | Kind::Counter => {
                self.nodes.leaf(Kind::Counter, Labels::leaf(label::COUNTER))
            }
            Kind::Address | Kind::Stack => self.nodes.leaf(Kind::Cursor, labels),
            _ => Value { offset: start.offset, ..self.nodes.leaf(Kind::Cursor, labels) },
        }
    }

    fn step(&mut self, instruction: &Instruction, state: &mut State) {
        let (to, value) = match *instruction {
            Instruction::Copy { to, from } => {
                if let Operand::Constant(number) = from {
                    self.facts.constant(number);
                }
                (to, self.read(from, state))
            }
            Instruction::Load { to, base, offset, width } => {
                let address = self.read_base(base, state).plus(offset.into());
                (to, self.load(address, width, state))
            }
            Instruction::Store { base, offset, value, width } => {
                let (address, value) =
                    (self.read_base(base, state).plus(offset.into()), self.read(value, state));
                return self.store(address, value, width, state);
            }
            Instruction::Compute { operator, to, left, right, width } => {
                let (left, right) = (self.read(left, state), self.read(right, state));
                (to, self.compute(operator, left, right, width))
            }
            Instruction::Compare { left, right } => {
                // The comparison with zero that follows arithmetic does not use its result up.
                let unread = state.unread;
                state.compared = [self.read(left, state), self.read(right, state)];
                if right == Operand::Constant(0) {
                    state.unread = unread;
                }
                return;
            }
            Instruction::Truth { to, condition } => {
                let known = self.test(condition, state).outcome;
                (to, known.map_or(Value::TRUTH, |holds| Value::constant(holds.into())))
            }
            Instruction::Select { to, from, condition } => {
                let (old, new) = (state.registers[to as usize], self.read(from, state));
                match self.test(condition, state).outcome {
                    Some(holds) => (to, if holds { new } else { old }),
                    None => (to, self.nodes.choice(old, new)),
                }
            }
            Instruction::Call { target } => {
                return self.call(target, self.context.convention.return_address, state);
            }
            Instruction::SystemCall => return self.system_call(state),
        };
        set(state, to, value);
    }

    pub fn read(&mut self, operand: Operand, state: &mut State) -> Value {
        if let Operand::Address(address) = operand {
            self.mention(address);
        }
        self.read_base(operand, state)
    }

    /// As `read`, for an address that is only loaded from, stored to or called.
    pub fn read_base(&mut self, operand: Operand, state: &mut State) -> Value {
        match operand {
            Operand::Register(register) => {
                state.unread &= !(1 << register);
                state.registers[register as usize]
            }
            Operand::Constant(number) | Operand::Literal(number) => Value::constant(number),
            Operand::Address(address) if Some(address) == self.context.image.canary => {
                Value::CANARY
            }
            Operand::Address(address) | Operand::Base(address) => Value::address(address),
            Operand::Thread => Value::THREAD,
            Operand::Canary => Value::CANARY,
        }
    }

    /// The labels of a value that is being used for something.
    pub fn labels(&mut self, value: Value) -> Labels {
        let node = self.nodes.get(value);
        match node.kind {
            Kind::Constant => Labels::leaf(mix([label::CONSTANT, value.offset as u64])),
            Kind::Address => Labels::leaf(
                self.data.get(&(value.offset as u64)).copied().unwrap_or(label::GLOBAL),
            ),
            _ => node.labels,
        }
    }

    /// As `labels`, for a value that leaves the function: notes how it was scaled and adjusted.
    pub fn outgoing(&mut self, value: Value) -> Labels {
        let labels = self.labels(value);
        if let Kind::Parameter(number) = self.nodes.get(value).kind {
            self.facts.add(Class::Parameter, [number.into()]);
        }
        if !value.is_computed() || (value.scale, value.offset) == (1, 0) {
            return labels;
        }
        if value.scale != 1 {
            self.facts.add(Class::Stride, [value.scale as u64]);
        }
        if value.offset != 0 {
            self.facts.add(Class::Offset, [value.offset as u64]);
        }
        let adjusted = Labels::over(mix([value.scale as u64, value.offset as u64]), labels);
        self.facts.add(Class::Adjustment, [adjusted.near]);
        adjusted
    }

    /// Notes a store or a call in its place among the others.
    pub fn effect(&mut self, label: u64, state: &mut State) {
        self.facts.count(|shape| &mut shape.effects);
        self.facts.add(Class::Sequence, [state.last_effect, label]);
        state.last_effect = label;
        if state.guard != 0 {
            self.facts.add(Class::Guarded, [state.guard, label]);
        }
    }

    fn returns(&mut self, state: &State) {
        let result = state.registers[RESULT as usize];
        // Where one register brings the first parameter and takes the result, it may just be left.
        let is_left = self.context.image.processor != Processor::X86_64
            && self.nodes.get(result).kind == Kind::Parameter(0)
            && result.offset == 0;
        if self.facts.inlined || is_left {
            return;
        }
        for value in self.nodes.alternatives(result) {
            let labels = self.outgoing(value);
            match value.as_constant() {
                Some(number) => self.facts.add(Class::ReturnConstant, [number as u64]),
                None if [Value::UNKNOWN, Value::CANARY].contains(&value) => {}
                None => {
                    self.facts.add(Class::Return, [labels.own]);
                    self.facts.add(Class::ReturnFar, [labels.far]);
                }
            }
        }
    }
}

pub fn set(state: &mut State, register: Register, value: Value) {
    state.registers[register as usize] = value;
    state.unread |= 1 << register;
    state.current |= 1 << register;
    state.written |= 1 << register;
}
