//! Symbolic values. Each is `node * scale + offset`, so that the many ways to add and scale by
//! constants come out the same.

use smallvec::SmallVec;

use super::facts::mix;
use crate::ir::Operator;

#[derive(Debug, Clone, Copy, Eq)]
#[repr(C)]
pub struct Value {
    pub node: u32,
    pub scale: i32,
    pub offset: i64,
}

impl PartialEq for Value {
    /// With one branch in the place of three.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let head = |it: &Self| u64::from(it.node) | u64::from(it.scale as u32) << 32;
        head(self) ^ head(other) | (self.offset ^ other.offset) as u64 == 0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Constant,
    /// The offset is the address.
    Address,
    /// The offset is from the stack pointer at the entry.
    Stack,
    Unknown,
    Canary,
    Thread,
    /// The outcome of a comparison.
    Truth,
    /// Set by a callee through a pointer, or read from an array on the stack.
    Local,
    /// Starts as a constant and changes in a loop.
    Counter,
    Parameter(u8),
    /// What an address or a pointer becomes as a loop moves it.
    Cursor,
    Load {
        offset: i32,
        width: u8,
    },
    Result,
    /// The first part is the one most like a pointer.
    Sum,
    Operation(Operator),
    /// Either part, depending on the path taken.
    Choice,
}

/// The nodes that every function has, at these places.
const FIXED: [Kind; 7] = [
    Kind::Constant,
    Kind::Address,
    Kind::Stack,
    Kind::Unknown,
    Kind::Canary,
    Kind::Thread,
    Kind::Truth,
];

impl Value {
    pub const UNKNOWN: Self = Self::of(3);
    pub const CANARY: Self = Self::of(4);
    pub const THREAD: Self = Self::of(5);
    pub const TRUTH: Self = Self::of(6);

    const fn of(node: u32) -> Self {
        Self { node, scale: 1, offset: 0 }
    }

    pub const fn constant(number: i64) -> Self {
        Self { offset: number, ..Self::of(0) }
    }

    pub const fn address(address: u64) -> Self {
        Self { offset: address as i64, ..Self::of(1) }
    }

    pub const fn stack(offset: i64) -> Self {
        Self { offset, ..Self::of(2) }
    }

    pub fn as_constant(self) -> Option<i64> {
        (self.node == 0).then_some(self.offset)
    }

    pub fn as_address(self) -> Option<u64> {
        (self.node == 1).then_some(self.offset as u64)
    }

    pub fn as_stack(self) -> Option<i32> {
        (self.node == 2).then_some(self.offset as i32)
    }

    /// Whether it is more than one of the nodes that every function has.
    pub fn is_computed(self) -> bool {
        self.node as usize >= FIXED.len()
    }

    pub fn plus(self, number: i64) -> Self {
        Self { offset: self.offset.wrapping_add(number), ..self }
    }
}

/// Names for a value that look ever further back at where it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Labels {
    pub own: u64,
    pub near: u64,
    pub far: u64,
}

impl Labels {
    pub fn leaf(label: u64) -> Self {
        Self { own: label, near: label, far: label }
    }

    /// For a value made from one with the labels `input`.
    pub fn over(own: u64, input: Self) -> Self {
        Self { own, near: mix([own, input.own]), far: mix([own, input.near]) }
    }

    /// Of two inputs, in either order.
    pub fn both(a: Self, b: Self) -> Self {
        Self {
            own: a.own.wrapping_add(b.own),
            near: a.near.wrapping_add(b.near),
            far: a.far.wrapping_add(b.far),
        }
    }
}

/// Small numbers that stand for the kinds of value in labels.
pub mod label {
    pub const CONSTANT: u64 = 1;
    pub const LOCAL: u64 = 2;
    pub const UNKNOWN: u64 = 3;
    pub const COUNTER: u64 = 4;
    pub const PARAMETER: u64 = 5;
    pub const LOAD: u64 = 6;
    pub const RESULT: u64 = 7;
    pub const SUM: u64 = 8;
    pub const OPERATION: u64 = 9;
    pub const SOME_CONSTANT: u64 = 10;
    pub const GLOBAL: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const STORE: u64 = 13;
    pub const TEST: u64 = 14;
    pub const ELEMENT: u64 = 15;
}

#[derive(Clone, Copy)]
pub struct Node {
    pub kind: Kind,
    pub labels: Labels,
    pub parts: [Value; 2],
}

pub struct Nodes(Vec<Node>);

impl Default for Nodes {
    fn default() -> Self {
        let label = |kind| match kind {
            Kind::Stack => label::LOCAL,
            Kind::Truth => label::SOME_CONSTANT,
            Kind::Address | Kind::Thread => label::GLOBAL,
            _ => label::UNKNOWN,
        };
        Self(
            FIXED
                .map(|kind| Node {
                    kind,
                    labels: Labels::leaf(label(kind)),
                    parts: [Value::UNKNOWN; 2],
                })
                .into(),
        )
    }
}

impl Nodes {
    /// Past this many, joining paths keeps one side instead of making a node.
    const CHOICES: usize = 1 << 18;

    pub fn clear(&mut self) {
        self.0.truncate(FIXED.len());
    }

    pub fn get(&self, value: Value) -> &Node {
        &self.0[value.node as usize]
    }

    pub fn add(&mut self, kind: Kind, labels: Labels, parts: [Value; 2]) -> Value {
        self.0.push(Node { kind, labels, parts });
        Value::of(self.0.len() as u32 - 1)
    }

    pub fn leaf(&mut self, kind: Kind, labels: Labels) -> Value {
        self.add(kind, labels, [Value::UNKNOWN; 2])
    }

    /// One of two values. It goes by the labels of one of them, chosen whatever their order, so
    /// that a branch and a conditional move agree.
    pub fn choice(&mut self, a: Value, b: Value) -> Value {
        if a == b
            || b == Value::UNKNOWN
            || (a.as_stack().is_some() && b.as_stack().is_some())
            || self.0.len() > Self::CHOICES
        {
            return a;
        }
        if a == Value::UNKNOWN {
            return b;
        }
        let rank = |value: Value| {
            let labels = self.get(value).labels;
            let vague = matches!(labels.own, label::SOME_CONSTANT | label::UNKNOWN);
            (value.as_constant().is_some(), vague, labels.far, value.offset.unsigned_abs())
        };
        let (first, second) = if rank(a) <= rank(b) { (a, b) } else { (b, a) };
        let labels = match first.as_constant() {
            Some(_) => Labels::leaf(label::SOME_CONSTANT),
            None => self.get(first).labels,
        };
        self.add(Kind::Choice, labels, [first, second])
    }

    /// The first few values that `value` may be.
    #[inline]
    pub fn alternatives(&self, value: Value) -> impl Iterator<Item = Value> + use<> {
        let several = (self.get(value).kind == Kind::Choice).then(|| self.unfold(value));
        let mut place = 0;
        std::iter::from_fn(move || {
            place += 1;
            several.as_ref().map_or((place == 1).then_some(value), |it| it.get(place - 1).copied())
        })
    }

    fn unfold(&self, value: Value) -> SmallVec<[Value; 8]> {
        let mut found: SmallVec<[Value; 8]> = SmallVec::new();
        let mut pending: SmallVec<[Value; 8]> = smallvec::smallvec![value];
        for _ in 0..24 {
            let Some(value) = pending.pop() else { break };
            let node = self.get(value);
            if node.kind == Kind::Choice && value.scale == 1 {
                pending.extend(node.parts.map(|part| part.plus(value.offset)));
            } else if !found.contains(&value) {
                found.push(value);
            }
        }
        found
    }
}
