//! What a translator learns from: the instructions that the compiler made, and their source as tokens.

use bumpalo::Bump;

use super::listing::SPELLED_TUPLE;
use super::piece::{Mode, Operand, Piece, Role, Slot};
use super::probe::{Body, first_function, first_statement};
use crate::decompile::NO_CHOICES;
use crate::recover::Session;
use crate::syntax::{Block, Collection, Expr, ExprRef, Rewrite, Stmt, Use};
use crate::{Code, Constant, Text, Version, dead, print};

/// How many operands after one are looked at, to tell which of several like slots it is.
const LOOKAHEAD: usize = 3;

pub struct Pair {
    pub input: String,
    pub output: String,
}

/// For a module that holds the source of a `Snippet` of a statement.
pub fn statement_pair(module: &Code) -> Option<Pair> {
    let arena = Bump::new();
    let piece = first_statement(&arena, module)?;
    let first = statements(&arena, module).into_iter().next()?;
    let is_simple = !matches!(first, Stmt::If(..) | Stmt::While(..) | Stmt::For(..));
    pair(&arena, &piece, is_simple.then(|| arena.alloc([first]))?, module.version)
}

/// The function of `module`, with the source of the one in `plain`, which it was made from.
pub fn function_pair(module: &Code, plain: &Code, mode: Mode) -> Option<Pair> {
    let arena = Bump::new();
    let body = Body::of(&arena, first_function(module)?, mode)?;
    let cleaned = (mode == Mode::Clean).then(|| dead::remove(&arena, plain).code);
    let statements = statements(&arena, cleaned.as_ref().unwrap_or(plain));
    pair(&arena, &body.piece, &statements, module.version)
}

/// Those of the module's function, or else its own.
fn statements<'a>(arena: &'a Bump, module: &'a Code<'a>) -> Vec<Stmt<'a>> {
    let mut session = Session::new(arena, module, &NO_CHOICES, None);
    // The text of a `%` format is in no slot, once the compiler has taken it apart.
    session.joins_percent = false;
    let body = match session.read(module) {
        [Stmt::Define(function)] => function.body,
        body => body,
    };
    let is_run = |it: &Stmt| !matches!(it, Stmt::Global(_) | Stmt::Docstring(_));
    body.iter().copied().filter(is_run).collect()
}

fn pair<'a>(arena: &'a Bump, piece: &Piece<'a>, body: Block<'a>, version: Version) -> Option<Pair> {
    let mut operands = Operands { arena, met: Vec::new(), tokens: Vec::new() };
    operands.block(body);
    let tokens = choose_slots(&std::mem::take(&mut operands.met), &piece.slots)?;
    operands.tokens = tokens.into_iter().map(|token| &*arena.alloc_str(token)).collect();
    let output = tokenise(&print::unbroken(operands.block(body), version));
    // What cannot be read back, such as a `try`, is nothing to learn.
    super::parse::parse(arena, &output, &piece.slots, &|_| None)?;
    Some(Pair { input: piece.text().to_owned(), output })
}

/// The token for each operand. Each slot serves once.
fn choose_slots<'s>(operands: &[(Role, Operand)], slots: &'s [Slot]) -> Option<Vec<&'s str>> {
    let fits = |&(role, operand): &(Role, Operand), slot: &Slot| {
        match (role, operand, slot.operand) {
            (Role::Module, Operand::Name(name), Operand::Module(imported)) => {
                name == imported.module
            }
            // A call that unpacks has its keywords as the keys of a dict.
            (Role::Keyword, Operand::Name(name), Operand::Constant(key)) => {
                key.as_str() == Some(name)
            }
            (_, own, other) => own == other && Role::of(&slot.token) == Some(role),
        }
    };
    let (mut is_used, mut next) = (vec![false; slots.len()], 0);
    let choose = |number: usize| {
        let rest = &operands[number..];
        let run = |place: usize| {
            rest.iter()
                .zip(&slots[place..])
                .take(1 + LOOKAHEAD)
                .take_while(|(a, b)| fits(a, b))
                .count()
        };
        let free = (0..slots.len()).rev().filter(|&place| !is_used[place] && run(place) > 0);
        let Some(place) =
            free.max_by_key(|&place| (place >= next, place == next && run(place) > 1, run(place)))
        else {
            return match rest[0].1 {
                Operand::Constant(Constant::Bool(truth)) => {
                    Some(if *truth { "True" } else { "False" })
                }
                _ => None,
            };
        };
        (is_used[place], next) = (true, place + 1);
        Some(slots[place].token.as_str())
    };
    (0..operands.len()).map(choose).collect()
}

/// Notes each name and constant, and puts its token in its place once those are known.
struct Operands<'a> {
    arena: &'a Bump,
    met: Vec<(Role, Operand<'a>)>,
    tokens: Vec<&'a str>,
}

impl<'a> Operands<'a> {
    fn token(&mut self, role: Role, operand: Operand<'a>) -> &'a str {
        self.met.push((role, operand));
        self.tokens.get(self.met.len() - 1).copied().unwrap_or_default()
    }

    /// The text of an f-string stays text.
    fn string_part(&mut self, part: ExprRef<'a>) -> ExprRef<'a> {
        match *self.expression(part) {
            Expr::Name(token) => {
                let text = self.arena.alloc(Constant::Str(Text(token.as_bytes())));
                self.arena.alloc(Expr::Constant(text))
            }
            field => self.arena.alloc(field),
        }
    }
}

impl<'a> Rewrite<'a> for Operands<'a> {
    fn arena(&self) -> &'a Bump {
        self.arena
    }

    fn name(&mut self, purpose: Use, name: &'a str) -> &'a str {
        let role = match purpose {
            Use::Load => Role::Load,
            Use::Store => Role::Store,
            Use::Attribute => Role::Attribute,
            Use::Keyword => Role::Keyword,
            Use::Module => Role::Module,
        };
        self.token(role, Operand::Name(name))
    }

    fn expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        self.arena.alloc(match *expr {
            Expr::Constant(Constant::None) => return expr,
            Expr::Constant(Constant::Tuple(items)) if items.len() <= SPELLED_TUPLE => {
                let items = Expr::constants(self.arena, items);
                Expr::Display(Collection::Tuple, self.each(items, Self::expression))
            }
            Expr::Constant(constant) => {
                match self.token(Role::Constant, Operand::Constant(constant)) {
                    "True" | "False" => return expr,
                    token => Expr::Name(token),
                }
            }
            Expr::Formatted(parts) => Expr::Formatted(self.each(parts, Self::string_part)),
            Expr::Field { value, conversion, format } => Expr::Field {
                value: self.expression(value),
                conversion,
                format: format.map(|format| self.string_part(format)),
            },
            _ => return self.inside_expression(expr),
        })
    }
}

/// Splits printed source as `parse` reads it.
fn tokenise(source: &str) -> String {
    let (mut tokens, mut depth) = (Vec::<String>::new(), 0);
    for line in source.lines().filter(|line| !line.is_empty()) {
        let indent = (line.len() - line.trim_start().len()) / 4;
        match indent.cmp(&depth) {
            std::cmp::Ordering::Greater => {
                tokens.last_mut().into_iter().for_each(|it| *it = "begin".into())
            }
            std::cmp::Ordering::Less => tokens.extend((indent..depth).map(|_| "end".into())),
            std::cmp::Ordering::Equal => tokens.extend((!tokens.is_empty()).then(|| ";".into())),
        }
        depth = indent;
        let mut rest = line.trim_start();
        while !rest.is_empty() {
            let (token, after) = rest.split_at(token_length(rest));
            let follows_key = tokens.last().is_some_and(|it| Role::of(it) == Some(Role::Keyword));
            if !(token == "." || follows_key && token == "=") {
                tokens.push(token.replace('\'', "\""));
            }
            rest = after.trim_start();
        }
    }
    tokens.extend((0..depth).map(|_| "end".into()));
    tokens.join(" ")
}

fn token_length(text: &str) -> usize {
    let run = |is_part: fn(char) -> bool| text.find(|it| !is_part(it)).unwrap_or(text.len());
    match text.as_bytes() {
        [b'f', b'"' | b'\'', ..] | [b'!', b's' | b'r' | b'a', ..] => 2,
        [first, ..] if first.is_ascii_alphanumeric() => run(|it| it.is_ascii_alphanumeric()),
        [one @ (b'*' | b'/' | b'<' | b'>'), two, rest @ ..] if one == two => {
            2 + usize::from(rest.starts_with(b"="))
        }
        [one, b'=', ..] if b"+-*/%@&|^<>=!:".contains(one) => 2,
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}
