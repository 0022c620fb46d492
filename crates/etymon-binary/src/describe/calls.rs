//! Calls. A small callee is followed as if it had been inlined, since in another build it was.

use etymon_core::program::LinkKind;
use xxhash_rust::xxh3::xxh3_64;

use super::facts::{Class, mix};
use super::state::State;
use super::value::{Kind, Labels, Value, label};
use super::walk::{Walk, set};
use crate::body::Body;
use crate::discover::Extent;
use crate::ir::{ARGUMENTS, Operand, RESULT, Register, STACK_POINTER, VECTORS};

/// The most work, in instructions, of a callee that is followed.
const FOLLOWED_WORK: u32 = 40;
const FOLLOWED_DEPTH: usize = 4;
/// Lowered instructions of callees that any function may follow, however short it is itself.
const BASE_BUDGET: isize = 1500;
/// How far from a pointer into the frame a callee is assumed to write.
const ESCAPED_BYTES: i32 = 96;

/// What compilers add for hardening or for thread-local storage, which the source does not show.
const INVISIBLE_IMPORTS: [&str; 7] = [
    "__stack_chk_fail",
    "__tls_get_addr",
    "_Unwind_Resume",
    "__stack_chk_fail_local",
    "___tls_get_addr",
    "__security_check_cookie",
    "__chkstk",
];

pub fn is_followed(extent: &Extent) -> bool {
    extent.work <= FOLLOWED_WORK
        && extent.callers > 0
        && extent.range.end - extent.range.start < 32 * u64::from(FOLLOWED_WORK)
}

/// Less is followed in a file of functions too tiny to be real, or memory would outgrow the file.
pub fn budget(body: &Body, average_bytes: usize) -> isize {
    BASE_BUDGET.min(average_bytes.min(256).pow(2) as isize) + 2 * body.code.len() as isize
}

/// The name in the source, for a name that headers or hardening put in its place.
fn plain_import(name: &str) -> &str {
    if matches!(name, "_errno" | "__errno" | "__error") {
        return "errno_location";
    }
    let name = name.strip_prefix("__isoc99_").or(name.strip_prefix("__isoc23_")).unwrap_or(name);
    let name = name.strip_suffix("_chk").unwrap_or(name);
    match name.strip_suffix("64").unwrap_or(name).trim_start_matches('_') {
        "bcmp" => "memcmp",
        "memmove" | "mempcpy" | "aeabi_memcpy" | "aeabi_memcpy4" | "aeabi_memmove" => "memcpy",
        "puts" | "putchar" => "printf",
        "fwrite" | "fputs" | "fputc" => "fprintf",
        "stpcpy" => "strcpy",
        name => name,
    }
}

/// What its name says of an import.
#[derive(Clone, Copy)]
pub struct Import {
    pub label: u64,
    is_invisible: bool,
    writes_block: bool,
}

impl Import {
    pub fn named(name: &str) -> Self {
        let plain = plain_import(name);
        Self {
            label: xxh3_64(plain.as_bytes()),
            is_invisible: INVISIBLE_IMPORTS.contains(&name),
            writes_block: matches!(plain, "memset" | "memcpy"),
        }
    }
}

impl Walk<'_> {
    /// `pushed` is the size of the return address, which a tail call does not push.
    pub fn call(&mut self, target: Operand, pushed: i32, state: &mut State) {
        let (image, layout) = (self.context.image, self.context.layout);
        let target = self.read_base(target, state);
        let address = target.as_address().map(|address| layout.calls.through_stub(address));
        let import = address.and_then(|address| image.imports.at(address));
        let import = import.map(|place| (place, self.context.imports[place as usize]));
        if import.is_some_and(|(_, import)| import.is_invisible) {
            return;
        }
        self.facts.count(|shape| &mut shape.calls);

        let function = address.and_then(|address| layout.function_at(address));
        self.gather_arguments(pushed, function.is_some(), state);
        if let Some(function) = function {
            let body = self.context.followed_body(function);
            self.facts.link(
                function,
                if body.is_some() { LinkKind::FollowedCall } else { LinkKind::Call },
            );
            if let Some(body) = body.filter(|body| self.may_follow(function, body)) {
                return self.follow(function, body, pushed, state);
            }
        }
        let callee = match import {
            Some((place, Import { label, writes_block, .. })) => {
                self.facts.import(place);
                self.facts.add(Class::Import, [label]);
                if let Some(length) = state.registers[2].as_constant().filter(|_| writes_block) {
                    self.store_block(state.registers[0], length);
                }
                label
            }
            _ if address.is_some() => label::FUNCTION,
            _ => {
                let labels = self.labels(target);
                self.facts.add(Class::ComputedCall, [labels.own]);
                self.facts.add(Class::ComputedCallFar, [labels.far]);
                labels.own
            }
        };
        let first_argument = self.arguments(callee, state);
        self.effect(callee, state);
        self.after_opaque_call(callee, first_argument, state);
    }

    pub fn system_call(&mut self, state: &mut State) {
        let numbers = self.nodes.alternatives(state.registers[RESULT as usize]);
        let mut callee = label::UNKNOWN;
        for number in numbers.filter_map(Value::as_constant) {
            callee = mix([Class::SystemCall as u64, number as u64]);
            self.facts.add(Class::SystemCall, [number as u64]);
        }
        let first_argument = self.arguments(callee, state);
        self.effect(callee, state);
        self.after_opaque_call(callee, first_argument, state);
    }

    /// The registers that seem to carry arguments: the last one set and not read, and those before.
    fn argument_registers(state: &State) -> impl Iterator<Item = Register> + use<> {
        let count = 64 - (state.unread & ((1 << ARGUMENTS) - 1)).leading_zeros() as Register;
        let current = state.current;
        (0..count.max(1)).filter(move |register| current >> register & 1 == 1)
    }

    /// Notes what is passed, and returns the first argument's label.
    fn arguments(&mut self, callee: u64, state: &State) -> u64 {
        let mut previous = None;
        for register in Self::argument_registers(state) {
            let (value, position) = (state.registers[register as usize], u64::from(register));
            // An optimiser leaves a parameter where it is, and then it cannot be seen to be passed.
            if self.nodes.get(value).kind == Kind::Parameter(register) && value.offset == 0
                || value == Value::UNKNOWN
            {
                continue;
            }
            for value in self.nodes.alternatives(value) {
                let labels = self.outgoing(value);
                if let Some(number) = value.as_constant() {
                    self.facts.constant(number);
                    self.facts.add(Class::ArgumentConstant, [position, number as u64]);
                } else {
                    self.facts.add(Class::Argument, [position, labels.own]);
                    self.facts.add(Class::ArgumentFar, [labels.far]);
                }
                if callee != label::FUNCTION {
                    self.facts.add(Class::ArgumentOfImport, [callee, position, labels.own]);
                }
            }
            let label = self.labels(value).near;
            if let Some(previous) = previous.replace(label) {
                self.facts.add(Class::ArgumentPair, [previous, label]);
            }
        }
        self.labels(state.registers[0]).own
    }

    fn after_opaque_call(&mut self, callee: u64, first_argument: u64, state: &mut State) {
        for register in Self::argument_registers(state) {
            let Some(start) = state.registers[register as usize].as_stack() else { continue };
            let escaped = start..start.saturating_add(ESCAPED_BYTES);
            for slot in state.slots.iter_mut().filter(|slot| escaped.contains(&slot.offset)) {
                if slot.offset == start {
                    slot.value = self.nodes.leaf(Kind::Local, Labels::leaf(label::LOCAL));
                } else if slot.value.as_constant().is_some() {
                    slot.value = self.nodes.choice(slot.value, Value::TRUTH);
                }
            }
        }
        let near = mix([label::RESULT, callee]);
        let labels = Labels { own: label::RESULT, near, far: mix([near, first_argument]) };
        let result = self.nodes.leaf(Kind::Result, labels);
        Self::returned([result; 2], state);
    }

    /// Other registers keep their values, since a compiler that knows the callee may rely on it.
    fn returned([integer, float]: [Value; 2], state: &mut State) {
        (state.unread, state.current, state.guard) = (0, 0, 0);
        state.slots.iter_mut().for_each(|slot| slot.unread = false);
        set(state, RESULT, integer);
        set(state, VECTORS, float);
    }

    fn may_follow(&self, function: u32, body: &Body) -> bool {
        // Half the budget is kept for callees not yet seen.
        let reserve = if self.followed.contains(&function) { BASE_BUDGET / 2 } else { 0 };
        self.path.len() <= FOLLOWED_DEPTH
            && !self.path.contains(&function)
            && self.budget - body.code.len() as isize > reserve
    }

    fn follow(&mut self, function: u32, body: &Body, pushed: i32, state: &mut State) {
        self.budget -= body.code.len() as isize + 8;
        if !self.followed.contains(&function) && self.followed.len() < 256 {
            self.followed.push(function);
        }
        let inlined = std::mem::replace(&mut self.facts.inlined, true);
        let first_argument = self.arguments(label::FUNCTION, state);
        let stack = state.registers[STACK_POINTER as usize];
        let mut entry = self.spares.copy(state);
        entry.registers[STACK_POINTER as usize] = stack.plus((-pushed).into());
        if !self.context.convention.parameters.contains(&RESULT) {
            entry.registers[RESULT as usize] = Value::UNKNOWN;
        }
        self.path.push(function);
        let exit = self.run(body, entry);
        self.path.pop();
        self.facts.inlined = inlined;

        let Some(mut exit) = exit else {
            return self.after_opaque_call(label::FUNCTION, first_argument, state);
        };
        std::mem::swap(&mut state.slots, &mut exit.slots);
        state.last_effect = exit.last_effect;
        state.slots.retain(|slot| stack.as_stack().is_none_or(|top| slot.offset >= top));
        Self::returned([RESULT, VECTORS].map(|register| exit.registers[register as usize]), state);
        self.spares.keep(exit);
    }
}
