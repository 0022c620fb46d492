//! What the compiler knew about a body's names that its statements do not show: `global` and
//! `nonlocal`, and the effects of code that it then dropped as dead.

use bumpalo::Bump;
use rustc_hash::FxHashSet;

use super::bodies::{Purpose, Unit};
use crate::lower::{Op, Place, Program};
use crate::syntax::{Collection, Expr, FALSE, NONE, Stmt};
use crate::{Code, Constant, Version, flags};

type Names<'a> = FxHashSet<&'a str>;

/// What the code around and inside a body does with names.
#[derive(Default)]
pub struct Scopes<'a> {
    /// The variables of each function being read, outermost first.
    functions: Vec<Names<'a>>,
    /// The type parameters among them, which cannot be `nonlocal`.
    type_parameters: Vec<&'a [&'a str]>,
    /// The names that some function or class declares `global`.
    declared: Names<'a>,
    /// What `:=` in comprehensions has stored, for the body that holds them to declare.
    escaped: Vec<(Place, &'a str)>,
}

/// How a body's own steps use names.
#[derive(Default)]
pub struct Usage<'a> {
    bound: Names<'a>,
    globals_written: Vec<&'a str>,
    /// Those that need a declaration even to be read.
    globals_read: Vec<&'a str>,
    cells_used: Names<'a>,
    captured: Names<'a>,
    yields: bool,
    pub sets_up_annotations: bool,
    pub has_annotations: bool,
    /// How much had escaped before this body.
    escaped_before: usize,
}

impl<'a> Scopes<'a> {
    /// Notes the names of a body that is about to be read.
    pub fn enter(&mut self, unit: Unit<'a>, program: &Program<'a>) -> Usage<'a> {
        let (code, mut usage, mut saved) = (unit.code, Usage::default(), Vec::new());
        usage.bound.reserve(code.variables.len());
        let is_comprehension = matches!(unit.purpose, Purpose::Comprehension | Purpose::Generator);
        for step in program.steps() {
            match step.op {
                Op::Store(place @ (Place::Global | Place::Cell), name) if is_comprehension => {
                    let escapes = place == Place::Global || code.free_variables.contains(&name);
                    self.escaped.extend(escapes.then_some((place, name)));
                }
                Op::Store(place, name) | Op::Delete(place, name) => usage.write(place, name),
                Op::Load(_, "super") if code.free_variables.contains(&"__class__") => {
                    usage.cells_used.insert("__class__");
                }
                Op::Load(Place::Global, name) if self.needs_declaration(unit, name) => {
                    usage.globals_read.push(name)
                }
                Op::Load(Place::Cell | Place::Local, name) if !code.free_variables.is_empty() => {
                    _ = usage.cells_used.insert(name)
                }
                Op::Constant(Constant::Code(inner)) => usage.captured.extend(&inner.free_variables),
                Op::Save(name) => saved.push(name),
                Op::Yield | Op::YieldFrom => usage.yields = true,
                Op::SetupAnnotations => usage.sets_up_annotations = true,
                _ => {}
            }
        }
        // A comprehension that is inlined in a class skips the class's own names.
        if unit.purpose == Purpose::Class && !saved.is_empty() {
            usage.globals_read.clear();
        }
        let mut variables = Names::default();
        if unit.purpose == Purpose::Function && code.children().next().is_some() {
            variables.extend(code.variables.iter().chain(&code.cell_variables));
            saved.iter().for_each(|name| _ = variables.remove(name));
        }
        self.functions.push(variables);
        self.type_parameters.push(if unit.purpose == Purpose::Generic {
            &code.cell_variables
        } else {
            &[]
        });
        Usage { escaped_before: self.escaped.len(), ..usage }
    }

    pub fn leave(&mut self) {
        self.functions.pop();
        self.type_parameters.pop();
    }

    fn needs_declaration(&self, unit: Unit, name: &str) -> bool {
        match unit.purpose {
            Purpose::Function => self.functions.iter().any(|variables| variables.contains(name)),
            _ => unit.code.version > Version::V3_8 || name != "AssertionError",
        }
    }

    /// The statements that have to start the body.
    pub fn declarations(
        &mut self,
        arena: &'a Bump,
        unit: Unit<'a>,
        mut usage: Usage<'a>,
    ) -> Vec<Stmt<'a>> {
        let code = unit.code;
        self.escaped
            .drain(usage.escaped_before..)
            .for_each(|(place, name)| usage.write(place, name));
        let mut globals = [&usage.globals_written[..], &usage.globals_read].concat();
        let mut seen = Names::default();
        globals.retain(|name| {
            seen.insert(name) && (unit.purpose != Purpose::Module || !self.declared.contains(name))
        });
        self.declared.extend(&globals);
        let is_declared = |name: &&str| {
            usage.bound.contains(name)
                || !(usage.cells_used.contains(name) || name.starts_with('.'))
        };
        let is_type = |name: &&str| {
            !usage.bound.contains(name)
                && self.type_parameters.iter().any(|names| names.contains(name))
        };
        let (types, nonlocals): (Vec<_>, Vec<_>) =
            code.free_variables.iter().copied().filter(is_declared).partition(is_type);

        let mut statements = Vec::new();
        if !globals.is_empty() {
            statements.push(Stmt::Global(arena.alloc_slice_copy(&globals)));
        }
        if !nonlocals.is_empty() {
            statements.push(Stmt::Nonlocal(arena.alloc_slice_copy(&nonlocals)));
        }
        let mut dead = if unit.purpose == Purpose::Function {
            usage.dead_code(arena, code)
        } else {
            Vec::new()
        };
        dead.extend(types.into_iter().map(|name| Stmt::Expr(arena.alloc(Expr::Name(name)))));
        let expects_annotations = usage.sets_up_annotations
            || unit.purpose == Purpose::Module
                && code.cell_variables.contains(&"__conditional_annotations__");
        if expects_annotations && !usage.has_annotations {
            dead.push(Stmt::AnnotateNothing);
        }
        if !dead.is_empty() {
            statements.push(Stmt::If(FALSE, arena.alloc_slice_copy(&dead), &[]));
        }
        statements
    }
}

impl<'a> Usage<'a> {
    fn write(&mut self, place: Place, name: &'a str) {
        match place {
            Place::Global => self.globals_written.push(name),
            Place::Local | Place::Cell => _ = self.bound.insert(name),
            Place::Name => {}
        }
    }

    /// Statements that are never run, but give a function the variables and the kind that it has.
    fn dead_code(&self, arena: &'a Bump, code: &Code<'a>) -> Vec<Stmt<'a>> {
        let names = |names: &mut dyn Iterator<Item = &&'a str>| -> Vec<_> {
            names.map(|name| &*arena.alloc(Expr::Name(name))).collect()
        };
        let (parameters, locals) = code.variables.split_at(code.parameter_count());
        let mut seen = Names::default();
        let unbound = names(&mut locals.iter().chain(&code.cell_variables).filter(|name| {
            !self.bound.contains(*name)
                && **name != crate::dead::UNUSED
                && !parameters.contains(name)
                && !code.free_variables.contains(name)
                && seen.insert(name)
        }));
        let uncaptured =
            names(&mut code.cell_variables.iter().filter(|name| !self.captured.contains(*name)));
        let mut dead = Vec::new();
        if !unbound.is_empty() {
            dead.push(Stmt::Assign(arena.alloc_slice_copy(&unbound), NONE));
        }
        if !uncaptured.is_empty() {
            let tuple =
                arena.alloc(Expr::Display(Collection::Tuple, arena.alloc_slice_copy(&uncaptured)));
            dead.push(Stmt::Expr(arena.alloc(Expr::Lambda(&[], tuple))));
        }
        if code.has_flag(flags::GENERATOR | flags::ASYNC_GENERATOR) && !self.yields {
            dead.push(Stmt::Expr(&Expr::Yield(NONE)));
        }
        dead
    }
}
