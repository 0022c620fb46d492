//! A listing as tokens. Each name and constant becomes a numbered slot, so that a translator moves
//! them about and cannot misspell one.

use std::fmt::Write;

use super::listing::{Imported, Item, Jump, Label};
use crate::Constant;
use crate::equivalence::same_constant;
use crate::lower::{Op, Place};
use crate::print::{binary, comparison_symbol};
use crate::syntax::{ExprRef, Unary};

/// What a translator is asked for. It is the first token of the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// One simple statement.
    Statement,
    /// A function's body, with all that is in it.
    Faithful,
    /// A function's body, without its dead code.
    Clean,
}

impl Mode {
    pub fn token(self) -> &'static str {
        ["<statement>", "<faithful>", "<clean>"][self as usize]
    }
}

/// What a slot is for. The slots of each role are numbered in the order of the instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Load,
    Store,
    Attribute,
    Constant,
    Keyword,
    Module,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::Load, Self::Store, Self::Attribute, Self::Constant, Self::Keyword, Self::Module];

    pub(super) fn stem(self) -> &'static str {
        ["load", "store", "attr", "const", "key", "module"][self as usize]
    }

    /// The role of the token, if it is a slot.
    pub fn of(token: &str) -> Option<Self> {
        let stem = token.trim_end_matches(|it: char| it.is_ascii_digit());
        Self::ALL.into_iter().find(|role| role.stem() == stem && stem != token)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Operand<'a> {
    Name(&'a str),
    Constant(&'a Constant<'a>),
    Module(Imported<'a>),
    Written(ExprRef<'a>),
    Part(&'a [Item<'a>]),
}

impl PartialEq for Operand<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(left), Self::Name(right)) => left == right,
            (Self::Constant(left), Self::Constant(right)) => same_constant(left, right),
            (Self::Module(left), Self::Module(right)) => left == right,
            _ => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Slot<'a> {
    pub token: String,
    pub operand: Operand<'a>,
}

/// One input of a translator.
#[derive(Debug, Clone)]
pub struct Piece<'a> {
    pub(super) mode: Mode,
    text: String,
    pub(super) slots: Vec<Slot<'a>>,
    /// Whether its variables are those of a module or class.
    pub(super) is_outside_functions: bool,
    pub(super) awaits: bool,
}

impl<'a> Piece<'a> {
    /// Its tokens, with spaces between them.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// `None` if it holds a step that is no part of any statement.
    pub(super) fn spell(mode: Mode, items: &[Item<'a>], parameters: &[&str]) -> Option<Self> {
        let piece = Self {
            mode,
            text: mode.token().to_owned(),
            slots: Vec::new(),
            is_outside_functions: false,
            awaits: false,
        };
        let (labels, variables) = Default::default();
        let mut speller = Speller { piece, counts: [0; 6], labels, variables, parameters };
        let mut previous = None;
        for &item in items {
            speller.item(item, previous.replace(item))?;
        }
        Some(speller.piece)
    }
}

struct Speller<'a, 'p> {
    piece: Piece<'a>,
    counts: [usize; 6],
    labels: Vec<Label>,
    variables: Vec<&'a str>,
    parameters: &'p [&'p str],
}

fn number_among<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known.iter().position(|it| *it == item).unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}

impl<'a> Speller<'a, '_> {
    fn put(&mut self, token: impl std::fmt::Display) {
        let _ = write!(self.piece.text, " {token}");
    }

    fn slot(&mut self, role: Role, operand: Operand<'a>) {
        let token = format!("{}{}", role.stem(), self.counts[role as usize]);
        self.counts[role as usize] += 1;
        self.put(&token);
        self.piece.slots.push(Slot { token, operand });
    }

    fn label(&mut self, label: Label) {
        let number = number_among(&mut self.labels, label);
        self.put(format_args!("L{number}"));
    }

    fn variable(&mut self, role: Role, place: Place, name: &'a str) {
        self.piece.is_outside_functions |= place == Place::Name;
        self.slot(role, Operand::Name(name));
        // Only to tell what is dead does it matter which slots are one variable.
        if self.piece.mode == Mode::Clean
            && place == Place::Local
            && !self.parameters.contains(&name)
        {
            let number = number_among(&mut self.variables, name);
            self.put(format_args!("var{number}"));
        }
    }

    fn item(&mut self, item: Item<'a>, previous: Option<Item>) -> Option<()> {
        match item {
            Item::Step(Op::Store(place, name)) if binds(previous) == Some(name) => {
                self.piece.is_outside_functions |= place == Place::Name;
                self.put("STORE_SAME");
            }
            Item::Step(op) => return self.step(op),
            Item::Label(label) => self.label(label),
            Item::Jump(jump, label) => {
                self.piece.awaits |= jump == Jump::Exhausted { is_async: true };
                self.put(match jump {
                    Jump::Always => "JUMP",
                    Jump::If { truth: true, keeps: None } => "JUMP_IF_TRUE",
                    Jump::If { truth: false, keeps: None } => "JUMP_IF_FALSE",
                    Jump::If { truth, keeps } if keeps != Some(truth) => return None,
                    Jump::If { truth: true, .. } => "JUMP_IF_TRUE_OR_POP",
                    Jump::If { truth: false, .. } => "JUMP_IF_FALSE_OR_POP",
                    Jump::Exhausted { is_async: false } => "FOR_ITER",
                    Jump::Exhausted { is_async: true } => "ASYNC_FOR_ITER",
                });
                self.label(label);
            }
            Item::Keyword(name) => self.slot(Role::Keyword, Operand::Name(name)),
            Item::Import(imported) => {
                self.piece.is_outside_functions |= imported.is_lazy;
                self.put(if imported.level.is_some() { "IMPORT_NAMES" } else { "IMPORT_MODULE" });
                self.slot(Role::Module, Operand::Module(imported));
            }
            Item::Generator => self.put("BUILD_GENERATOR"),
            Item::Written(expr) => self.slot(Role::Load, Operand::Written(expr)),
            Item::Part(items) => self.slot(Role::Load, Operand::Part(items)),
        }
        Some(())
    }

    fn step(&mut self, op: Op<'a>) -> Option<()> {
        match op {
            Op::Constant(Constant::None) => self.put("None"),
            Op::Constant(Constant::Code(_)) => return None,
            Op::Constant(constant) => self.slot(Role::Constant, Operand::Constant(constant)),
            Op::Load(place, name) => self.variable(Role::Load, place, name),
            Op::Store(place, name) => self.variable(Role::Store, place, name),
            Op::Delete(place, name) => {
                self.put("DELETE");
                self.variable(Role::Load, place, name);
            }
            Op::Attribute(name) => self.slot(Role::Attribute, Operand::Name(name)),
            Op::StoreAttribute(name) | Op::DeleteAttribute(name) | Op::ImportFrom(name) => {
                self.put(opcode(op)?);
                let role = if let Op::ImportFrom(_) = op { Role::Load } else { Role::Attribute };
                self.slot(role, Operand::Name(name));
            }
            _ => self.put(opcode(op)?),
        }
        self.piece.awaits |= op == Op::Await;
        self.piece.is_outside_functions |= op == Op::ImportStar;
        Some(())
    }
}

/// The name that an import binds, unless it has an `as`.
fn binds<'a>(item: Option<Item<'a>>) -> Option<&'a str> {
    match item? {
        Item::Import(imported) => imported.module.split('.').next(),
        Item::Step(Op::ImportFrom(name)) => Some(name),
        _ => None,
    }
}

fn opcode(op: Op) -> Option<String> {
    let capitals = |collection| format!("{collection:?}").to_uppercase();
    let compared = |comparison| comparison_symbol(comparison).trim().replace(' ', "_");
    let word = match op {
        Op::Copy(place) => &format!("COPY_{place}"),
        Op::Swap(place) => &format!("SWAP_{place}"),
        Op::Rotate(place) => &format!("ROTATE_{place}"),
        Op::Slice(count) => &format!("BUILD_SLICE_{count}"),
        Op::Unpack { before, after: None } => &format!("UNPACK_{before}"),
        Op::Unpack { before, after: Some(after) } => &format!("UNPACK_{before}_*_{after}"),
        Op::Binary(operator) => &format!("BINARY_{}", binary(operator).0),
        Op::InPlace(operator) => &format!("INPLACE_{}", binary(operator).0),
        Op::Compare(comparison) => &format!("COMPARE_{}", compared(comparison)),
        Op::Link(comparison) => &format!("CHAIN_{}", compared(comparison)),
        Op::Build(collection, count) => &format!("BUILD_{}_{count}", capitals(collection)),
        Op::Concatenate { collection, count, is_for_call } => {
            let purpose = if is_for_call { "_FOR_CALL" } else { "" };
            &format!("CONCATENATE_{}{purpose}_{count}", capitals(collection))
        }
        Op::Convert(conversion) => &format!("CONVERT_{conversion}"),
        Op::Join(count) => &format!("BUILD_STRING_{count}"),
        Op::Call { count, has_keywords: false } => &format!("CALL_{count}"),
        Op::Raise(count) => &format!("RAISE_{count}"),
        Op::Builtin("AssertionError") => "ASSERTION_ERROR",
        Op::Pop => "POP",
        Op::StoreAttribute(_) => "STORE_ATTR",
        Op::DeleteAttribute(_) => "DELETE_ATTR",
        Op::Subscript => "SUBSCRIPT",
        Op::StoreSubscript => "STORE_SUBSCRIPT",
        Op::DeleteSubscript => "DELETE_SUBSCRIPT",
        Op::Unary(Unary::Plus) => "POSITIVE",
        Op::Unary(Unary::Minus) => "NEGATIVE",
        Op::Unary(Unary::Invert) => "INVERT",
        Op::Unary(Unary::Not) => "NOT",
        Op::Append(_) => "APPEND",
        Op::AppendPair(_) => "APPEND_PAIR",
        Op::Extend(_) => "EXTEND",
        Op::Update(_) => "UPDATE",
        Op::ToTuple => "TO_TUPLE",
        Op::Format { has_format: false } => "FORMAT",
        Op::Format { has_format: true } => "FORMAT_WITH_SPEC",
        Op::CallUnpacked { has_keywords: false } => "CALL_*",
        Op::CallUnpacked { has_keywords: true } => "CALL_**",
        Op::ImportFrom(_) => "IMPORT_FROM",
        Op::ImportStar => "IMPORT_*",
        Op::Await => "AWAIT",
        Op::Yield => "YIELD",
        Op::YieldFrom => "YIELD_FROM",
        Op::Return => "RETURN",
        _ => return None,
    };
    Some(word.to_owned())
}
