//! Adds dead code to functions, as an obfuscator would, to have examples of it.

use bumpalo::Bump;
use fastrand::Rng;

use crate::bytecode::Opcode;
use crate::recover::Session;
use crate::syntax::{Binary, Block, Comparison, Expr, ExprRef, Rewrite, Stmt};
use crate::{Code, Constant, Version, marshal, print};

/// An assignment to this name holds the place of a junk jump.
const JUNK: &str = "_junk";

/// The module's source, with 1 to 3 dead assignments in each function, and in some an opaque
/// predicate or the place for a junk jump.
pub fn source(module: &Code, seed: u64) -> String {
    let arena = Bump::new();
    let mut injector = Injector { arena: &arena, chance: Rng::with_seed(seed), names_made: 0 };
    let body = injector.block(Session::by_rules(&arena, module));
    print::module(body, module.id, module.version).0
}

/// In the marshalled code of such a source, makes each place a jump over an invalid instruction.
pub fn add_junk_jumps(data: &mut [u8], version: Version) {
    let mut places = Vec::new();
    if let Ok(module) = marshal::read_code(data, version) {
        find_places(&module, data, &mut places);
    }
    let number = |opcode| version.table().number(opcode).unwrap_or_default();
    let distance = if version >= Version::V3_10 { 1 } else { 2 };
    let junk = [number(Opcode::JUMP_FORWARD), distance, number(Opcode::LOAD_CONST), u8::MAX];
    places.into_iter().for_each(|place| data[place..place + 4].copy_from_slice(&junk));
}

fn find_places(code: &Code, data: &[u8], places: &mut Vec<usize>) {
    let start = code.bytecode.first().and_then(|first| data.element_offset(first));
    for [load, store] in Vec::from_iter(code.instructions()).array_windows() {
        let is_junk = store.opcode == Opcode::STORE_FAST
            && code.variables.get(store.argument as usize) == Some(&JUNK)
            && store.end - load.start == 4;
        places.extend(start.filter(|_| is_junk).map(|start| start + load.start as usize));
    }
    code.children().for_each(|child| find_places(child, data, places));
}

struct Injector<'a> {
    arena: &'a Bump,
    chance: Rng,
    names_made: usize,
}

impl<'a> Injector<'a> {
    fn fresh(&mut self) -> ExprRef<'a> {
        self.names_made += 1;
        self.arena.alloc(Expr::Name(self.arena.alloc_str(&format!("_d{}", self.names_made))))
    }

    fn integer(&self, value: i64) -> ExprRef<'a> {
        self.arena.alloc(Expr::Constant(self.arena.alloc(Constant::Int(value))))
    }

    fn assign(&self, target: ExprRef<'a>, value: ExprRef<'a>) -> Stmt<'a> {
        Stmt::Assign(self.arena.alloc([target]), value)
    }

    fn combined(&self, left: ExprRef<'a>, operator: Binary, right: i64) -> ExprRef<'a> {
        self.arena.alloc(Expr::Binary(operator, left, self.integer(right)))
    }

    /// Assigns `start`, combined with some integers, to a new name.
    fn dead_assignment(&mut self, start: Option<ExprRef<'a>>) -> Stmt<'a> {
        let first = self.chance.i64(1..=100);
        let mut value = start.unwrap_or(self.integer(first));
        for _ in 0..self.chance.u8(1..=2) {
            let operators = [Binary::Add, Binary::Subtract, Binary::Multiply, Binary::Divide];
            let (operator, right) = (operators[self.chance.usize(..4)], self.chance.i64(1..=100));
            value = self.combined(value, operator, right);
        }
        let target = self.fresh();
        self.assign(target, value)
    }

    /// A test of a variable that holds `value`, whose outcome is always `truth`.
    fn predicate(&mut self, variable: ExprRef<'a>, value: i64, truth: bool) -> ExprRef<'a> {
        let [factor, modulus] = [self.chance.i64(2..=30), self.chance.i64(2..=9)];
        let (left, result) = match self.chance.u8(..3) {
            0 => (self.combined(variable, Binary::Add, factor), value + factor),
            1 => {
                let square = self.arena.alloc(Expr::Binary(Binary::Multiply, variable, variable));
                (self.combined(square, Binary::Remainder, modulus), value * value % modulus)
            }
            _ => {
                let product = self.combined(variable, Binary::Multiply, factor);
                (self.combined(product, Binary::Remainder, modulus), value * factor % modulus)
            }
        };
        let miss = i64::from(!truth);
        let (comparison, right) = match self.chance.u8(..3) {
            0 => (Comparison::Equal, result + miss),
            1 => (Comparison::NotEqual, result + 1 - miss),
            _ => (Comparison::Less, result + 1 - miss),
        };
        self.arena.alloc(Expr::Compare(comparison, left, self.integer(right)))
    }
}

impl<'a> Rewrite<'a> for Injector<'a> {
    fn arena(&self) -> &'a Bump {
        self.arena
    }

    fn expression(&mut self, expr: ExprRef<'a>) -> ExprRef<'a> {
        expr
    }

    fn function_body(&mut self, body: Block<'a>) -> Block<'a> {
        let mut body = self.block(body).to_vec();
        let is_heading =
            |it: &&Stmt| matches!(it, Stmt::Docstring(_) | Stmt::Global(_) | Stmt::Nonlocal(_));
        let first = body.iter().take_while(is_heading).count();
        // Nothing goes after the last statement, where the compiler may drop it.
        let place =
            |chance: &mut Rng, body: &[Stmt]| chance.usize(first..body.len().max(first + 1));
        if self.chance.u8(..4) == 0 {
            let (variable, value) = (self.fresh(), self.chance.i64(1..=100));
            let at = place(&mut self.chance, &body);
            let guards_real_code = self.chance.bool() && at < body.len();
            let test = self.predicate(variable, value, guards_real_code);
            let inside = if guards_real_code {
                body.remove(at)
            } else {
                self.dead_assignment(Some(variable))
            };
            body.insert(at, Stmt::If(test, self.arena.alloc([inside]), &[]));
            body.insert(self.chance.usize(first..=at), self.assign(variable, self.integer(value)));
        }
        for _ in 0..self.chance.u8(1..=3) {
            body.insert(place(&mut self.chance, &body), self.dead_assignment(None));
        }
        if self.chance.u8(..4) == 0 {
            body.insert(
                place(&mut self.chance, &body),
                self.assign(&Expr::Name(JUNK), self.integer(0)),
            );
        }
        self.arena.alloc_slice_copy(&body)
    }
}
