//! Spells the instructions that can run as simple steps, linked without jumps or padding.

use std::borrow::Cow;

use etymon_core::limits::python_input::STEPS_COMPARED;

use super::values::Value;
use crate::bytecode::{Instruction, Opcode, Operand};
use crate::reach::{self, Handlers};
use crate::{Code, Constant, Text, Version};

/// An index into the steps.
pub type At = u32;

/// Where a path ends, by a return or a raise.
pub const END: At = 0;
/// Where a loop of nothing but jumps leads.
const SPIN: At = 1;
/// Where a path leads that leaves the bytecode.
const ASTRAY: At = 2;

/// A step that only rearranges the stack and the local variables, and so can never be seen alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Move<'c> {
    Pop,
    Store(&'c str),
    /// Exchanges the top with the n-th value.
    Swap(u32),
    /// Sinks the top to the n-th place.
    Sink(u32),
    /// Turns the top n values round.
    Reverse(u32),
}

#[derive(Clone, PartialEq)]
pub enum Action<'c> {
    /// Leads nowhere, or (only while the steps are being linked) straight to `next`.
    Nothing,
    /// What the interpreter could not run. It equals nothing that a compiler makes.
    Invalid,
    Push(Value<'c>),
    /// Goes to `next` if the top is true and to `other` if not, and leaves it on the stack.
    Branch,
    Move(Move<'c>),
    /// Any other instruction, with the name and the number that it was given.
    Do(Opcode, Option<&'c str>, u32),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Handler {
    pub at: At,
    pub depth: u32,
    pub pushes_offset: bool,
}

#[derive(Clone)]
pub struct Step<'c> {
    pub action: Action<'c>,
    pub next: At,
    pub other: At,
    pub handler: Option<Handler>,
    pub offset: u32,
}

/// The steps of `code`, and the first to run.
pub fn spell<'c>(code: &'c Code<'c>) -> (Vec<Step<'c>>, At) {
    let handlers = Handlers::of(code);
    let instructions = reach::reachable(code, &handlers).instructions;
    let blank = |action| Step { action, next: END, other: END, handler: None, offset: 0 };
    let mut steps = vec![blank(Action::Nothing), blank(Action::Nothing), blank(Action::Invalid)];
    let mut index_of = vec![ASTRAY; code.bytecode.len()];
    for instruction in &instructions {
        index_of[instruction.start as usize] = steps.len() as At;
        steps.push(blank(Action::Nothing));
    }
    let entry = index_of.first().copied().filter(|_| handlers.are_ordered()).unwrap_or(ASTRAY);
    let mut speller = Speller { code, handlers, steps, index_of, actions: Vec::new() };
    for instruction in &instructions {
        speller.link(instruction);
    }
    let entry = bypass_padding(&mut speller.steps, entry);
    (speller.steps, entry)
}

/// The nested code that can be loaded, in the order of the constants.
pub fn live_children<'c>(code: &'c Code<'c>) -> Vec<&'c Code<'c>> {
    let mut loaded = vec![false; code.constants.len()];
    for instruction in reach::reachable(code, &Handlers::of(code)).instructions {
        if let (Operand::Constant, Some(slot)) =
            (instruction.operand, loaded.get_mut(instruction.argument as usize))
        {
            *slot = true;
        }
    }
    code.constants
        .iter()
        .zip(loaded)
        .filter_map(|(c, loaded)| c.as_code().filter(|_| loaded))
        .collect()
}

struct Speller<'c> {
    code: &'c Code<'c>,
    handlers: Handlers,
    steps: Vec<Step<'c>>,
    index_of: Vec<At>,
    /// Those of the instruction at hand.
    actions: Vec<Action<'c>>,
}

impl<'c> Speller<'c> {
    fn at(&self, offset: u32) -> At {
        self.index_of.get(offset as usize).copied().unwrap_or(ASTRAY)
    }

    /// Adds a step before `step.next`, under the same handler.
    fn before(&mut self, step: &Step<'c>, action: Action<'c>, next: At) -> At {
        let (handler, offset) = (step.handler, step.offset);
        self.steps.push(Step { action, next, other: END, handler, offset });
        self.steps.len() as At - 1
    }

    fn link(&mut self, instruction: &Instruction) {
        let next = if reach::is_exit(instruction.opcode) { END } else { self.at(instruction.end) };
        let (handler, offset) = (self.handler(instruction), instruction.start);
        let mut step = Step { action: Action::Nothing, next, other: END, handler, offset };
        if let Some(target) = reach::jump_target(self.code, instruction) {
            self.jump(&mut step, instruction.opcode, self.at(target));
        } else {
            if self.release_quirk(instruction).or_else(|| self.plain(instruction)).is_none() {
                self.actions = vec![Action::Invalid];
            }
            while let Some(action) = self.actions.pop() {
                step.next = self.before(&step, action, step.next);
            }
        }
        let index = self.at(offset) as usize;
        self.steps[index] = step;
    }

    fn handler(&self, instruction: &Instruction) -> Option<Handler> {
        use Opcode::*;
        // From 3.12 the compiler turns a backward test into a forward test and a goto, and the new
        // test is left out of the range that covers the instruction before it.
        let may_be_left_out = self.code.version >= Version::V3_12
            && matches!(
                instruction.opcode,
                POP_JUMP_IF_TRUE | POP_JUMP_IF_FALSE | POP_JUMP_IF_NONE | POP_JUMP_IF_NOT_NONE
            );
        let before = instruction.start.checked_sub(2).filter(|_| may_be_left_out);
        let range = self.handlers.at(instruction.start).or_else(|| self.handlers.at(before?))?;
        let (depth, pushes_offset) = (range.depth, range.pushes_offset);
        Some(Handler { at: self.at(range.target), depth, pushes_offset })
    }

    fn jump(&mut self, step: &mut Step<'c>, opcode: Opcode, target: At) {
        use Opcode::*;
        let onward = step.next;
        let mut popped = |to| self.before(step, Action::Move(Move::Pop), to);
        let none_test = Action::Do(POP_JUMP_IF_NONE, None, 0);
        (step.action, step.next, step.other) = match opcode {
            _ if reach::is_goto(opcode) => (Action::Nothing, target, END),
            JUMP_IF_TRUE_OR_POP => (Action::Branch, target, popped(onward)),
            JUMP_IF_FALSE_OR_POP => (Action::Branch, popped(onward), target),
            POP_JUMP_IF_TRUE | POP_JUMP_FORWARD_IF_TRUE | POP_JUMP_BACKWARD_IF_TRUE => {
                (Action::Branch, popped(target), popped(onward))
            }
            POP_JUMP_IF_FALSE | POP_JUMP_FORWARD_IF_FALSE | POP_JUMP_BACKWARD_IF_FALSE => {
                (Action::Branch, popped(onward), popped(target))
            }
            POP_JUMP_IF_NONE | POP_JUMP_FORWARD_IF_NONE | POP_JUMP_BACKWARD_IF_NONE => {
                (none_test, target, onward)
            }
            POP_JUMP_IF_NOT_NONE | POP_JUMP_FORWARD_IF_NOT_NONE | POP_JUMP_BACKWARD_IF_NOT_NONE => {
                (none_test, onward, target)
            }
            _ => (Action::Do(opcode, None, 0), onward, target),
        };
    }

    /// Spells an instruction that does not jump. `None` if it names something that is not there.
    fn plain(&mut self, instruction: &Instruction) -> Option<()> {
        use Opcode::*;
        let (code, opcode, argument) = (self.code, instruction.opcode, instruction.argument);
        let local = |index: u32| code.variables.get(index as usize).copied();
        let load = |index| Some(Action::Do(LOAD_FAST, Some(local(index)?), 0));
        let store = |index| Some(Action::Move(Move::Store(local(index)?)));
        let constant = || code.constants.get(argument as usize);
        let (high, low) = (argument >> 4, argument & 15);
        let last = match opcode {
            INVALID => return None,
            NOP | NOT_TAKEN | EXTENDED_ARG => return Some(()),
            POP_TOP => Action::Move(Move::Pop),
            SWAP => Action::Move(Move::Swap(argument)),
            ROT_TWO => Action::Move(Move::Sink(2)),
            ROT_THREE => Action::Move(Move::Sink(3)),
            ROT_FOUR => Action::Move(Move::Sink(4)),
            ROT_N => Action::Move(Move::Sink(argument)),
            STORE_FAST => store(argument)?,
            LOAD_FAST | LOAD_FAST_CHECK | LOAD_FAST_BORROW => load(argument)?,
            LOAD_FAST_LOAD_FAST | LOAD_FAST_BORROW_LOAD_FAST_BORROW => {
                self.actions.push(load(high)?);
                load(low)?
            }
            STORE_FAST_LOAD_FAST | STORE_FAST_STORE_FAST => {
                self.actions.push(store(high)?);
                if opcode == STORE_FAST_LOAD_FAST { load(low)? } else { store(low)? }
            }
            LOAD_CONST => self.push(constant()?),
            RETURN_CONST => {
                let value = self.push(constant()?);
                self.actions.push(value);
                Action::Do(RETURN_VALUE, None, 0)
            }
            KW_NAMES => {
                self.actions.push(Action::Push(Value(Cow::Borrowed(constant()?))));
                Action::Do(KW_NAMES, None, 0)
            }
            LOAD_SMALL_INT => made(Constant::Int(argument.into())),
            LOAD_COMMON_CONSTANT => match code.version.common_constant(argument)? {
                "None" => made(Constant::None),
                "True" => made(Constant::Bool(true)),
                "False" => made(Constant::Bool(false)),
                "''" => made(Constant::Str(Text(b""))),
                "-1" => made(Constant::Int(-1)),
                name => Action::Do(opcode, Some(name), 0),
            },
            COMPARE_OP if code.version >= Version::V3_13 && argument & 16 != 0 => {
                self.actions.push(Action::Do(opcode, None, argument & !16));
                Action::Do(TO_BOOL, None, 0)
            }
            _ => match instruction.operand {
                Operand::Number => Action::Do(opcode, None, argument),
                Operand::Local => Action::Do(opcode, Some(local(argument)?), 0),
                Operand::Cell => Action::Do(opcode, Some(code.cell(argument)?), 0),
                Operand::Name => {
                    let (index, flags) = instruction.name_index(code.version);
                    Action::Do(opcode, Some(code.names.get(index as usize)?), flags)
                }
                Operand::Unused | Operand::Backward => Action::Do(opcode, None, 0),
                // An instruction of a later Python that needs a rule above.
                _ => return None,
            },
        };
        self.actions.push(last);
        Some(())
    }

    /// Adds all but the last step of loading `constant`, and returns the last. A tuple is built
    /// from its items, because whether the compiler folds one depends on the layout.
    fn push(&mut self, constant: &'c Constant<'c>) -> Action<'c> {
        let Constant::Tuple(items) = constant else {
            return Action::Push(Value(Cow::Borrowed(constant)));
        };
        if self.steps.len() + self.actions.len() > STEPS_COMPARED {
            return Action::Invalid;
        }
        for item in items.iter() {
            let last = self.push(item);
            self.actions.push(last);
        }
        Action::Do(Opcode::BUILD_TUPLE, None, items.len() as u32)
    }

    /// Spells an instruction in which compilers differ for the same source, if it is one.
    fn release_quirk(&mut self, instruction: &Instruction) -> Option<()> {
        self.actions.extend(super::quirks::respelled(self.code, instruction)?);
        Some(())
    }
}

pub fn made(constant: Constant) -> Action {
    Action::Push(Value(Cow::Owned(constant)))
}

/// Points every edge past the steps that do nothing, and returns where `entry` then leads.
fn bypass_padding(steps: &mut [Step], entry: At) -> At {
    let mut landing: Vec<Option<At>> = vec![None; steps.len()];
    let mut path = Vec::new();
    for start in 0..steps.len() as At {
        let mut at = start;
        while at > ASTRAY
            && landing[at as usize].is_none()
            && steps[at as usize].action == Action::Nothing
        {
            // A path that comes back here before it is settled has found a loop.
            landing[at as usize] = Some(SPIN);
            path.push(at);
            at = steps[at as usize].next;
        }
        let end = landing[at as usize].unwrap_or(at);
        path.drain(..).for_each(|passed| landing[passed as usize] = Some(end));
    }
    let land = |at: At| landing[at as usize].unwrap_or(at);
    for step in steps {
        (step.next, step.other) = (land(step.next), land(step.other));
        step.handler = step.handler.map(|handler| Handler { at: land(handler.at), ..handler });
    }
    land(entry)
}
