//! A translator's answers for one module, and the writing of statements from them.

use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::Item;
use super::parse::parse;
use super::piece::{Mode, Operand, Piece, Slot};
use super::probe::Body;
use super::{cut, rows};
use crate::decompile::NO_CHOICES;
use crate::lower::{Op, Place};
use crate::recover::Session;
use crate::syntax::{Block, Expr, ExprRef, Import, Stmt};
use crate::{Code, CodeId};

/// The most instructions of a statement that are translated at once.
const PIECE_ITEMS: usize = 28;

/// An expression is translated as an assignment to this name.
pub(super) const RESULT: &str = "_";

pub enum Answer {
    Right(String),
    /// The best guess, if there is one. The statement is asked for again in smaller pieces.
    Doubtful(Option<String>),
}

pub struct Draft<'a> {
    /// The code that is left to the translator. `None` is all.
    pub scope: Option<BTreeSet<CodeId>>,
    pub(super) piece_items: usize,
    bodies: BTreeMap<CodeId, Block<'a>>,
    answers: FxHashMap<String, Answer>,
}

impl<'a> Draft<'a> {
    pub fn new(scope: Option<BTreeSet<CodeId>>) -> Self {
        Self { scope, piece_items: PIECE_ITEMS, bodies: BTreeMap::new(), answers: <_>::default() }
    }

    /// The pieces that have yet to be answered before the module can be written.
    pub fn questions<'p>(&'p self, arena: &'p Bump, code: &'p Code<'p>) -> Vec<Piece<'p>> {
        let mut session = Session::new(arena, code, &NO_CHOICES, Some(self));
        session.read(code);
        session.writer.map(|writer| writer.questions).unwrap_or_default()
    }

    /// The answer holds for every piece with this text.
    pub fn answer(&mut self, text: String, answer: Answer) {
        self.answers.insert(text, answer);
    }

    /// Takes `output` for the whole of a function.
    pub fn accept(&mut self, arena: &'a Bump, body: &Body<'a>, output: &str) {
        self.bodies.extend(body.parse(arena, output).map(|block| (body.code.id, block)));
    }

    /// Leaves a function to be written statement by statement. False if it already was.
    pub fn withdraw(&mut self, id: CodeId) -> bool {
        self.bodies.remove(&id).is_some()
    }
}

/// Gives `None` for what has no answer, and notes the questions.
pub struct Writer<'a> {
    arena: &'a Bump,
    draft: &'a Draft<'a>,
    pub questions: Vec<Piece<'a>>,
    asked: FxHashSet<String>,
}

impl<'a> Writer<'a> {
    pub fn new(arena: &'a Bump, draft: &'a Draft<'a>) -> Self {
        Self { arena, draft, questions: Vec::new(), asked: FxHashSet::default() }
    }

    pub fn takes(&self, code: &Code) -> bool {
        self.draft.scope.as_ref().is_none_or(|scope| scope.contains(&code.id))
    }

    pub fn body(&self, code: &Code) -> Option<Block<'a>> {
        self.draft.bodies.get(&code.id).copied().filter(|_| self.takes(code))
    }

    pub fn statement(&mut self, items: &[Item<'a>]) -> Option<Stmt<'a>> {
        let limit = self.draft.piece_items;
        let Some(rows) = rows::import_rows(items).filter(|_| limit < usize::MAX) else {
            return self.write(self.arena.alloc_slice_copy(items), false, limit);
        };
        let rows = Vec::from_iter(rows.iter().map(|row| self.statement(row)));
        let import = |row| if let Some(Stmt::Import(import)) = row { Some(*import) } else { None };
        let imports = rows.into_iter().map(import).collect::<Option<Vec<_>>>()?;
        let names = Vec::from_iter(imports.iter().flat_map(|import| import.names).copied());
        let whole = Import { names: self.arena.alloc_slice_copy(&names), ..imports[0] };
        Some(Stmt::Import(self.arena.alloc(whole)))
    }

    pub fn expression(&mut self, items: &[Item<'a>]) -> Option<ExprRef<'a>> {
        self.value(self.arena.alloc_slice_copy(items), self.draft.piece_items)
    }

    fn value(&mut self, items: &'a [Item<'a>], limit: usize) -> Option<ExprRef<'a>> {
        let Stmt::Assign([earlier @ .., Expr::Name(RESULT)], value) =
            self.write(items, true, limit)?
        else {
            return None;
        };
        // `_ = (a := b)` is compiled as `a = _ = b` is.
        earlier.iter().try_fold(value, |value, target| match target {
            Expr::Name(name) => Some(&*self.arena.alloc(Expr::Named(name, value))),
            _ => None,
        })
    }

    /// Tries ever smaller pieces while the answers are doubtful.
    fn write(
        &mut self,
        items: &'a [Item<'a>],
        is_value: bool,
        mut limit: usize,
    ) -> Option<Stmt<'a>> {
        let result = is_value.then_some(Item::Step(Op::Store(Place::Local, RESULT)));
        let mut guess = None;
        while limit > 0 {
            if is_value
                && items.len() > limit
                && let Some(rows) = rows::rows(items)
            {
                return Some(Stmt::Assign(&[&Expr::Name(RESULT)], self.join(&rows, limit)?));
            }
            let mut short = cut::without_operands(items, limit);
            let smaller = limit.min(short.len()) / 2;
            short.extend(result);
            let piece = Piece::spell(Mode::Statement, &short, &[])?;
            match self.draft.answers.get(piece.text()) {
                Some(Answer::Right(output)) => return self.fill(&piece, output),
                Some(Answer::Doubtful(output)) => {
                    guess = output.as_ref().map(|it| (piece, it)).or(guess)
                }
                None => {
                    self.ask(piece);
                    return None;
                }
            }
            limit = smaller;
        }
        guess.and_then(|(piece, output)| self.fill(&piece, output))
    }

    fn ask(&mut self, piece: Piece<'a>) {
        self.parts(&piece);
        if self.asked.insert(piece.text().to_owned()) {
            self.questions.push(piece);
        }
    }

    /// The expression for each slot that is no name. All are asked for before any is missed.
    fn parts(&mut self, piece: &Piece<'a>) -> Vec<Option<ExprRef<'a>>> {
        let part = |slot: &Slot<'a>| match slot.operand {
            Operand::Written(expr) => Some(expr),
            Operand::Part(items) => self.value(items, self.draft.piece_items),
            _ => None,
        };
        piece.slots.iter().map(part).collect()
    }

    fn fill(&mut self, piece: &Piece<'a>, output: &str) -> Option<Stmt<'a>> {
        let parts = self.parts(piece);
        match parse(self.arena, output, &piece.slots, &|place| parts[place])? {
            &[statement] => Some(statement),
            _ => None,
        }
    }

    /// One display, call or f-string with the items of all the rows.
    fn join(&mut self, rows: &[Vec<Item<'a>>], limit: usize) -> Option<ExprRef<'a>> {
        let arena = self.arena;
        let rows =
            Vec::from_iter(rows.iter().map(|it| self.value(arena.alloc_slice_copy(it), limit)));
        let items = |row: &Option<ExprRef<'a>>| match *(*row)? {
            Expr::Display(_, items) | Expr::Call(_, items) | Expr::Formatted(items) => Some(items),
            _ => None,
        };
        let all =
            arena.alloc_slice_copy(&rows.iter().map(items).collect::<Option<Vec<_>>>()?.concat());
        Some(arena.alloc(match *rows[0]? {
            Expr::Display(collection, _) => Expr::Display(collection, all),
            Expr::Call(function, _) => Expr::Call(function, all),
            _ => Expr::Formatted(all),
        }))
    }
}
