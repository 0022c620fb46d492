//! Reads a translator's output as a syntax tree, and fills its slots.
//!
//! The tokens are Python's, but for these: a slot of an attribute or keyword has no `.` or `=`,
//! `;` stands between lines, and `begin` and `end` stand around a block.

mod expressions;
mod statements;

use bumpalo::Bump;

use super::piece::{Operand, Role, Slot};
use crate::syntax::{Block, Expr, ExprRef};

/// `None` if the tokens are not Python, or name a slot that there is not. `part` gives the
/// expression for a slot that is no name, by its place among the slots.
pub(super) fn parse<'a>(
    arena: &'a Bump,
    output: &str,
    slots: &[Slot<'a>],
    part: &dyn Fn(usize) -> Option<ExprRef<'a>>,
) -> Option<Block<'a>> {
    let tokens = Vec::from_iter(output.split(' '));
    let mut parser = Parser { arena, rest: &tokens, slots, part };
    parser.block().filter(|_| parser.rest.is_empty())
}

struct Parser<'a, 'p> {
    arena: &'a Bump,
    rest: &'p [&'p str],
    slots: &'p [Slot<'a>],
    part: &'p dyn Fn(usize) -> Option<ExprRef<'a>>,
}

impl<'a, 'p> Parser<'a, 'p> {
    /// The next token, or nothing at the end.
    fn peek(&self) -> &'p str {
        self.rest.first().copied().unwrap_or_default()
    }

    fn advance(&mut self) -> Option<&'p str> {
        self.rest.split_off_first().copied()
    }

    /// Takes the words of `phrase`, if they come next.
    fn eat(&mut self, phrase: &str) -> bool {
        let mut rest = self.rest;
        let is_there = phrase.split(' ').all(|word| rest.split_off_first() == Some(&word));
        if is_there {
            self.rest = rest;
        }
        is_there
    }

    fn expect(&mut self, phrase: &str) -> Option<()> {
        self.eat(phrase).then_some(())
    }

    /// What `read` gives, if `phrase` comes next.
    fn after<T>(&mut self, phrase: &str, read: fn(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.eat(phrase) { read(self).map(Some) } else { Some(None) }
    }

    fn is_at(&self, role: Role) -> bool {
        Role::of(self.peek()) == Some(role)
    }

    fn slot(&mut self) -> Option<(usize, Operand<'a>)> {
        let token = self.advance()?;
        let place = self.slots.iter().position(|slot| slot.token == token)?;
        Some((place, self.slots[place].operand))
    }

    fn name(&mut self) -> Option<&'a str> {
        if let Operand::Name(name) = self.slot()?.1 { Some(name) } else { None }
    }

    fn expr(&self, expr: Expr<'a>) -> ExprRef<'a> {
        self.arena.alloc(expr)
    }

    fn slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// Whether nothing more of an expression can follow.
    fn is_at_end(&self) -> bool {
        matches!(self.peek(), "" | ";" | "begin" | "end" | ")" | "]" | "}" | "=" | "in")
    }
}
