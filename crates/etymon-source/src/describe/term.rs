//! The terms that every language is lowered to.

use std::ops::Index;

use fastrand::Rng;
use smallvec::SmallVec;

use super::facts::{hash, mix};

pub type Id = usize;
pub type Parts = SmallVec<[Id; 3]>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Op {
    /// A variable, or something defined elsewhere.
    Name,
    Number,
    Text,
    Type,
    /// The receiver, if there is one, and the arguments.
    Call,
    Field,
    /// An array and its index, or a pointer alone.
    Index,
    Operator,
    /// The target and the value.
    Assign,
    /// An assignment whose operator also takes the target's old value.
    Update,
    Read,
    Write,
    /// `return`, `break` and their like.
    Jump,
    /// The name, then its type and the sizes of its dimensions, where those are given.
    Declare,
    Block,
    /// The condition, then a block for each branch.
    If,
    /// The condition and a block.
    Loop,
    Function,
    Other,
}

#[derive(Debug, Clone)]
pub struct Term<'a> {
    pub op: Op,
    /// The name, operator or contents.
    pub text: &'a str,
    /// The hash of `text`, or the bits of a number. For `Declare`, the number of dimensions.
    pub label: u64,
    pub parts: Parts,
    /// Equal for terms that are written alike, down to their leaves.
    pub spelling: u64,
}

/// The last term is the root. Some others are in no use, having been rewritten.
#[derive(Default)]
pub struct Terms<'a>(Vec<Term<'a>>);

impl Term<'_> {
    pub fn is(&self, op: Op, text: &str) -> bool {
        self.op == op && self.text == text
    }

    pub fn number(&self) -> Option<f64> {
        (self.op == Op::Number).then(|| f64::from_bits(self.label))
    }

    pub fn is_commutative(&self) -> bool {
        self.op == Op::Operator
            && matches!(self.text, "+" | "*" | "==" | "!=" | "&&" | "||" | "&" | "|" | "^")
    }

    /// The parts that belong to the term itself, and are not statements under it.
    pub fn operands(&self) -> &[Id] {
        match self.op {
            Op::Block | Op::Function => &[],
            Op::If | Op::Loop => &self.parts[..1],
            _ => &self.parts,
        }
    }
}

impl<'a> Terms<'a> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, op: Op, text: &'a str, parts: impl IntoIterator<Item = Id>) -> Id {
        self.add_labelled(op, text, hash(text), parts.into_iter().collect())
    }

    pub fn add_labelled(&mut self, op: Op, text: &'a str, label: u64, parts: Parts) -> Id {
        let spell = |so_far, &part: &Id| mix(so_far, self.0[part].spelling);
        let spelling = parts.iter().fold(mix(op as u64, label), spell);
        self.0.push(Term { op, text, label, parts, spelling });
        self.0.len() - 1
    }

    pub fn number(&mut self, value: f64) -> Id {
        // Adding zero makes a negative zero positive.
        self.add_labelled(Op::Number, "", (value + 0.0).to_bits(), Parts::new())
    }

    /// Another of the same leaf, as a term has only one place.
    pub fn repeat(&mut self, leaf: Id) -> Id {
        let Term { op, text, label, .. } = self.0[leaf];
        self.add_labelled(op, text, label, Parts::new())
    }

    /// Takes the parts out of a term that is being rewritten.
    pub fn take_parts(&mut self, id: Id) -> Parts {
        std::mem::take(&mut self.0[id].parts)
    }

    /// Blocks within it are opened.
    pub fn block(&mut self, statements: impl IntoIterator<Item = Id>) -> Id {
        let mut parts = Parts::new();
        for statement in statements {
            match self.0[statement].op {
                Op::Block => parts.extend(self.take_parts(statement)),
                _ => parts.push(statement),
            }
        }
        self.add_labelled(Op::Block, "", 0, parts)
    }

    /// Changes the code as someone who copied it might.
    pub fn edit(&mut self, rng: &mut Rng) {
        const LOST_STATEMENTS: f32 = 0.2;
        const CHANGED_MENTIONS: f32 = 0.25;
        let salt = rng.u64(..);
        for id in 0..self.0.len() {
            let mut parts = self.take_parts(id);
            if self.0[id].op == Op::Block && parts.len() > 1 {
                let stays = |part: Id| matches!(self.0[part].op, Op::Declare | Op::Function);
                parts.retain(|part| stays(*part) || rng.f32() >= LOST_STATEMENTS);
            }
            let term = &mut self.0[id];
            term.parts = parts;
            let can_change = match term.op {
                Op::Name | Op::Call | Op::Field | Op::Type | Op::Text => true,
                _ => term.number().is_some_and(|number| number > 2.0),
            };
            // Every mention of one thing changes alike.
            let changed = mix(term.label, salt);
            if can_change && ((changed >> 48) as f32) < CHANGED_MENTIONS * 65536.0 {
                let small_number = ((3 + changed % 16) as f64).to_bits();
                term.label = if term.op == Op::Number { small_number } else { changed };
                term.text = "";
            }
        }
    }
}

impl<'a> Index<Id> for Terms<'a> {
    type Output = Term<'a>;

    fn index(&self, id: Id) -> &Term<'a> {
        &self.0[id]
    }
}
