//! Takes each code object of a module through lowering, recovery and structuring, and keeps a failure
//! in one from costing any other.

use std::collections::BTreeMap;

use bumpalo::Bump;
use etymon_core::limits::python::{INDENTATION, MODULE_PASSES, STEPS_FLOOR};

use super::annotations::{Deferred, place_deferred};
use super::declarations::Scopes;
use super::definitions::parameters;
use super::{Machine, Slot, Value};
use crate::bytecode::{Opcode, listing};
use crate::decompile::NO_CHOICES;
use crate::failure::{Budget, Failure, Result};
use crate::lower::lower;
use crate::print::survives_cleaning;
use crate::structure::structure;
use crate::syntax::{
    Block, Definition, DefinitionKind, ELLIPSIS, Expr, ExprRef, Import, NONE, Parameter, Stmt,
};
use crate::translation::listing::Item;
use crate::translation::{Draft, Writer};
use crate::{Choices, Code, CodeId, Constant, Function, Version, flags};

/// What a code object was made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Module,
    Class,
    Function,
    Lambda,
    Comprehension,
    Generator,
    /// The scope of a definition's type parameters.
    Generic,
    /// An expression that is evaluated on demand: a bound, an alias, or a function's annotations.
    Lazy,
    /// The annotations of a module or class.
    Annotations,
}

/// A code object, and what its reader needs to know of its surroundings.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub code: &'a Code<'a>,
    pub purpose: Purpose,
    /// What the compiler calls one of its own functions with.
    pub arguments: &'a [Slot<'a>],
    pub indentation: usize,
    /// Whether a translator writes its expressions.
    pub is_translated: bool,
}

impl<'a> Unit<'a> {
    pub fn argument(&self, name: &str) -> Option<Slot<'a>> {
        self.arguments
            .iter()
            .zip(&self.code.variables)
            .find(|(_, parameter)| **parameter == name)
            .map(|(slot, _)| *slot)
    }
}

/// Whether the code is a function that the source does not define as one.
pub fn is_helper(code: &Code) -> bool {
    match code.name {
        "<genexpr>" | "<listcomp>" | "<setcomp>" | "<dictcomp>" => true,
        // Unlike one that a person wrote, it raises the built-in `NotImplementedError` at once.
        "__annotate__" => {
            let raises = |[load, raise]: &[Opcode; 2]| {
                (*load, *raise) == (Opcode::LOAD_COMMON_CONSTANT, Opcode::RAISE_VARARGS)
            };
            code.instructions()
                .take(12)
                .map(|it| it.opcode)
                .collect::<Vec<_>>()
                .array_windows()
                .any(raises)
        }
        name => name.starts_with("<generic parameters of "),
    }
}

/// The work on one module.
pub struct Session<'a> {
    pub arena: &'a Bump,
    choices: &'a Choices,
    /// How each code object has fared.
    pub functions: BTreeMap<CodeId, Function>,
    pub writer: Option<Writer<'a>>,
    /// Whether an f-string that was likelier a `%` format is given as one.
    pub joins_percent: bool,
    /// The instructions of the comprehension that was read last, for the code around it.
    pub(super) comprehension: Option<&'a [Item<'a>]>,
    scopes: Scopes<'a>,
    /// Comments on code that has no block of its own, for the body that holds it.
    remarks: Vec<Stmt<'a>>,
    /// How many more bytes of code may be read.
    allowance: usize,
}

/// The size that a code object's budget is in proportion to.
fn size(code: &Code) -> usize {
    let names = code.names.iter().chain(&code.variables).map(|name| name.len() / 16);
    code.bytecode.len() + names.chain(code.constants.iter().map(Constant::size)).sum::<usize>()
}

fn total_size(code: &Code) -> usize {
    size(code) + code.children().map(total_size).sum::<usize>()
}

impl<'a> Session<'a> {
    pub fn new(
        arena: &'a Bump,
        module: &Code,
        choices: &'a Choices,
        draft: Option<&'a Draft<'a>>,
    ) -> Self {
        Self {
            arena,
            choices,
            functions: BTreeMap::new(),
            writer: draft.map(|draft| Writer::new(arena, draft)),
            joins_percent: true,
            comprehension: None,
            scopes: Scopes::default(),
            remarks: Vec::new(),
            allowance: total_size(module).saturating_mul(MODULE_PASSES) + STEPS_FLOOR,
        }
    }

    /// The statements of a module, as the rules first read them.
    pub fn by_rules(arena: &'a Bump, code: &'a Code<'a>) -> Block<'a> {
        Self::new(arena, code, &NO_CHOICES, None).read(code)
    }

    /// The statements of the module.
    pub fn read(&mut self, code: &'a Code<'a>) -> Block<'a> {
        let is_translated = self.translates(code);
        let unit =
            Unit { code, purpose: Purpose::Module, arguments: &[], indentation: 0, is_translated };
        // A function's code can be marshalled on its own.
        match code.has_flag(flags::OPTIMIZED) {
            true => self.arena.alloc_slice_copy(&self.standalone(unit, code)),
            false => self.body(unit),
        }
    }

    pub(super) fn translates(&self, code: &Code) -> bool {
        self.writer.as_ref().is_some_and(|writer| writer.takes(code))
    }

    /// Before 3.11 the qualified name is not in the code, but beside it on the stack.
    pub(super) fn note_qualname(&mut self, code: &Code, qualname: Option<&str>) -> &mut Function {
        let is_translated = self.translates(code);
        self.functions.entry(code.id).or_insert_with(|| Function {
            id: code.id,
            qualname: qualname.or(code.qualname).unwrap_or(code.name).to_owned(),
            failure: None,
            alternatives: 1,
            is_translated,
            lines: 0..0,
        })
    }

    /// Runs the code, and gives the machine to `finish`. A failure is recorded, with a remark.
    fn attempt<T>(
        &mut self,
        unit: Unit<'a>,
        finish: impl FnOnce(Machine<'a, '_>) -> Result<T>,
    ) -> Option<T> {
        let code = unit.code;
        self.note_qualname(code, None).is_translated = unit.is_translated;
        if let Some(comment) = self.choices.comments.get(&code.id) {
            self.remarks.push(Stmt::Comment(comment));
        }
        let remarks = self.remarks.len();
        let reason = match self.choices.abandoned.get(&code.id) {
            Some(reason) => reason.clone(),
            None => match self.run(unit, finish) {
                Ok(result) => return Some(result),
                Err(failure) => failure.to_string(),
            },
        };
        self.remarks.truncate(remarks);
        self.give_up(code, reason);
        None
    }

    fn run<T>(
        &mut self,
        unit: Unit<'a>,
        finish: impl FnOnce(Machine<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        let size = size(unit.code);
        self.allowance = self.allowance.checked_sub(size).ok_or(Failure::OutOfBudget)?;
        let program = lower(self.arena, unit.code)?;
        let usage = self.scopes.enter(unit, &program);
        let mut machine = Machine::new(self, unit, &program, usage, Budget::for_size(size));
        let ran = if machine.whole_body().is_some() { Ok(()) } else { machine.run() };
        let result = ran.and_then(|()| finish(machine));
        self.scopes.leave();
        result
    }

    fn give_up(&mut self, code: &Code, reason: String) {
        let function = self.note_qualname(code, None);
        let heading = format!("No source was found for {}: {reason}.", function.qualname);
        let is_new = function.failure.replace(reason).is_none();
        let text = if is_new || self.allowance > size(code) {
            format!("{heading}\n{}", listing(code))
        } else {
            heading
        };
        self.remarks.push(Stmt::Comment(self.arena.alloc_str(&text)));
    }

    /// A `def` or `class`, without what its caller finds on the stack.
    pub(super) fn definition(
        &mut self,
        unit: Unit<'a>,
        parameters: &'a [Parameter<'a>],
        returns: Option<ExprRef<'a>>,
    ) -> &'a Definition<'a> {
        let code = unit.code;
        let is_async = code.has_flag(flags::COROUTINE | flags::ASYNC_GENERATOR);
        let kind = match unit.purpose {
            Purpose::Class => DefinitionKind::Class(&[]),
            _ => DefinitionKind::Function { is_async, parameters, returns },
        };
        self.arena.alloc(Definition {
            code: Some(code.id),
            ..Definition::new(code.name, kind, self.body(unit))
        })
    }

    fn body(&mut self, unit: Unit<'a>) -> Block<'a> {
        let remarks = self.remarks.len();
        let statements = self
            .attempt(unit, |machine| machine.into_statements())
            .unwrap_or_else(|| self.salvage(unit));
        let docstring = match unit.code.constants.first() {
            Some(Constant::Str(text)) if unit.purpose == Purpose::Function => {
                (unit.code.version < Version::V3_14 || unit.code.has_flag(flags::HAS_DOCSTRING))
                    .then_some(Stmt::Docstring(*text))
            }
            _ => None,
        };
        let mut body =
            bumpalo::collections::Vec::with_capacity_in(statements.len() + 1, self.arena);
        body.extend(self.remarks.drain(remarks..).chain(docstring).chain(statements));
        body.into_bump_slice()
    }

    /// The functions and classes inside code that failed, without their defaults, bases and decorators.
    fn salvage(&mut self, unit: Unit<'a>) -> Vec<Stmt<'a>> {
        let mut statements = Vec::new();
        if unit.purpose == Purpose::Function && !unit.code.cell_variables.is_empty() {
            let cells =
                unit.code.cell_variables.iter().map(|name| &*self.arena.alloc(Expr::Name(name)));
            statements.push(Stmt::Assign(self.arena.alloc_slice_fill_iter(cells), ELLIPSIS));
        }
        // The code around it keeps its closure only if these are still mentioned.
        let free = unit
            .code
            .free_variables
            .iter()
            .filter(|name| !name.starts_with('.') && unit.indentation > 0);
        statements.extend(free.map(|name| Stmt::Expr(self.arena.alloc(Expr::Name(name)))));
        for child in unit.code.children() {
            statements.extend(self.standalone(unit, child));
        }
        statements
    }

    fn standalone(&mut self, outer: Unit<'a>, code: &'a Code<'a>) -> Vec<Stmt<'a>> {
        let indentation = outer.indentation + 1;
        if is_helper(code) || code.name == "<lambda>" || indentation >= INDENTATION {
            self.give_up(code, "the code around it failed".to_owned());
            let remark = self.remarks.pop();
            return remark
                .into_iter()
                .chain(code.children().flat_map(|child| self.standalone(outer, child)))
                .collect();
        }
        let purpose =
            if code.has_flag(flags::OPTIMIZED) { Purpose::Function } else { Purpose::Class };
        let parameters = self.arena.alloc_slice_copy(&parameters(code));
        vec![Stmt::Define(self.definition(
            Unit {
                code,
                purpose,
                arguments: &[],
                indentation,
                is_translated: self.translates(code),
            },
            parameters,
            None,
        ))]
    }

    /// The expression that the code consists of, or `...`, and how deep it nests.
    pub(super) fn expression(&mut self, unit: Unit<'a>) -> (ExprRef<'a>, u32) {
        self.attempt(unit, |machine| machine.into_expression()).unwrap_or((ELLIPSIS, 0))
    }

    pub(super) fn annotations(&mut self, unit: Unit<'a>) -> Vec<Deferred<'a>> {
        self.attempt(unit, |machine| machine.is_complete().map(|()| machine.annotated()))
            .unwrap_or_default()
    }

    /// The definition that a scope of type parameters returns.
    pub(super) fn generic(&mut self, unit: Unit<'a>) -> Result<&'a Definition<'a>> {
        const MALFORMED: Failure = Failure::Unexpected("type parameters");
        let finish = |machine: Machine<'a, '_>| match machine.result.map(|slot| slot.value) {
            Some(Value::Definition(definition)) => Ok(&*machine.arena.alloc(Definition {
                type_parameters: machine.slice(&machine.type_parameters),
                ..*definition
            })),
            _ => Err(MALFORMED),
        };
        self.attempt(unit, |machine| machine.is_complete().and_then(|()| finish(machine)))
            .ok_or(MALFORMED)
    }
}

impl<'a> Machine<'a, '_> {
    fn structured(&mut self) -> Result<Vec<Stmt<'a>>> {
        self.translate_nodes()?;
        let alternative =
            self.session.choices.alternatives.get(&self.code.id).copied().unwrap_or(0);
        self.session.note_qualname(self.code, None).alternatives = self.graph.alternatives();
        structure(&self.graph, alternative, self.unit.indentation, &self.budget)
    }

    fn into_statements(mut self) -> Result<Vec<Stmt<'a>>> {
        let mut body = self.whole_body().map_or_else(|| self.structured(), |it| Ok(it.to_vec()))?;
        if self.unit.purpose != Purpose::Function
            && let Some(
                first @ &mut Stmt::Assign(
                    [Expr::Name("__doc__")],
                    &Expr::Constant(&Constant::Str(text)),
                ),
            ) = body.first_mut()
            && (self.version < Version::V3_13 || survives_cleaning(text))
        {
            *first = Stmt::Docstring(text);
        }
        let is_preamble = |statement: &&Stmt| {
            matches!(
                statement,
                Stmt::Docstring(_) | Stmt::Import(Import { from: Some((0, "__future__")), .. })
            )
        };
        let start = body.iter().take_while(is_preamble).count();
        if !self.deferred.is_empty() {
            let mut rest = body.split_off(start);
            place_deferred(&self.deferred, &mut rest);
            body.append(&mut rest);
        }
        body.splice(
            start..start,
            self.session.scopes.declarations(self.arena, self.unit, self.usage),
        );
        Ok(body)
    }

    fn into_expression(mut self) -> Result<(ExprRef<'a>, u32)> {
        match self.unit.purpose {
            Purpose::Comprehension | Purpose::Generator => self.list_comprehension(),
            _ => self.translate_nodes()?,
        }
        if let Some(slot) = self.result {
            return Ok((self.make_expr(slot.value)?, slot.depth));
        }
        let depth = self.graph.nodes.iter().map(|node| node.depth).max().unwrap_or(0)
            + self.trail.len() as u32;
        match self.graph.only_statement() {
            Some(Stmt::Return(value)) => Ok((value.unwrap_or(NONE), depth)),
            // A lambda that yields does not return its value.
            Some(Stmt::Expr(value)) => Ok((value, depth)),
            _ => Err(Failure::Unexpected("statements where an expression belongs")),
        }
    }
}
