//! Functions, lambdas, classes, type parameters and type aliases.

use super::bodies::{Purpose, Unit, is_helper};
use super::displays::pairs;
use super::{Machine, Slot, Value};
use crate::failure::{Failure, Result};
use crate::lower::{Intrinsic, Op, Pc, attributes};
use crate::syntax::{
    Definition, DefinitionKind, Expr, ExprRef, NONE, Parameter, ParameterKind, Stmt,
};
use crate::translation::listing::Item;
use crate::{Code, Version, flags};

const MALFORMED: Failure = Failure::Unexpected("definition");

impl<'a> Machine<'a, '_> {
    pub(super) fn make_function(&mut self, present: u32) -> Result<Pc> {
        let qualname = (self.version < Version::V3_11)
            .then(|| self.pop_expr())
            .transpose()?
            .and_then(|name| name.as_str());
        let Value::Code(code) = self.pop()? else { return Err(MALFORMED) };
        let mut given = Vec::new();
        for bit in [
            attributes::CLOSURE,
            attributes::ANNOTATIONS,
            attributes::KEYWORD_DEFAULTS,
            attributes::DEFAULTS,
        ] {
            if present & bit != 0 {
                given.push((bit, self.pop()?));
            }
        }
        let mut next = self.step.next;
        while let ([Op::SetAttribute(bit)], after) = self.program.peek(next) {
            given.push((bit, self.pop()?));
            next = after;
        }
        self.session.note_qualname(code, qualname);

        let value = match self.program.peek(next).0 {
            // The bound or default of a type parameter, or the value of an alias.
            [Op::Intrinsic(Intrinsic::Bound | Intrinsic::Default), _]
            | [Op::Build(..), Op::Intrinsic(Intrinsic::TypeAlias)] => {
                Value::Expr(self.evaluate(code, Purpose::Lazy, &[]))
            }
            _ if is_helper(code) => Value::Helper(code),
            _ if !code.has_flag(flags::OPTIMIZED) => self.class_body(code)?,
            _ => self.function(code, &given)?,
        };
        self.tracing(|trace| trace.skip_to(next));
        if let Value::Expr(expr) = value {
            let lambda = self.slice(&[Item::Written(expr)]);
            self.tracing(|trace| trace.replace_value(lambda));
        }
        self.push(value).map(|()| next)
    }

    /// For code inside this code.
    pub(super) fn inner_unit(
        &self,
        code: &'a Code<'a>,
        purpose: Purpose,
        arguments: &'a [Slot<'a>],
    ) -> Unit<'a> {
        let indentation = self.unit.indentation + self.graph.scope_depth(self.scope) + 1;
        // A comprehension is part of its statement.
        let is_translated = match purpose {
            Purpose::Comprehension | Purpose::Generator => self.unit.is_translated,
            _ => self.session.translates(code),
        };
        Unit { code, purpose, arguments, indentation, is_translated }
    }

    /// The one expression that some code consists of.
    pub(super) fn evaluate(
        &mut self,
        code: &'a Code<'a>,
        purpose: Purpose,
        arguments: &'a [Slot<'a>],
    ) -> ExprRef<'a> {
        let (expr, depth) = self.session.expression(self.inner_unit(code, purpose, arguments));
        self.depth = self.depth.max(depth);
        expr
    }

    fn class_body(&mut self, code: &'a Code<'a>) -> Result<Value<'a>> {
        let low = self.reach(if self.version < Version::V3_11 { 1 } else { 2 })?;
        let builder = (low..self.stack.len())
            .find(|&index| matches!(self.stack[index].value, Value::ClassBuilder(None)))
            .ok_or(MALFORMED)?;
        let class = self.session.definition(self.inner_unit(code, Purpose::Class, &[]), &[], None);
        self.stack[builder].value = Value::ClassBuilder(Some(class));
        Ok(Value::Expr(NONE))
    }

    fn function(&mut self, code: &'a Code<'a>, given: &[(u32, Value<'a>)]) -> Result<Value<'a>> {
        let parameters = self.arena.alloc_slice_fill_iter(parameters(code));
        let mut returns = None;
        for &(attribute, value) in given {
            match attribute {
                attributes::DEFAULTS => {
                    let defaults = self
                        .make_expr(value)
                        .map(|tuple| tuple.tuple_items(self.arena))?
                        .ok_or(MALFORMED)?;
                    let positional = parameters[..code.argument_count as usize].iter_mut();
                    for (parameter, default) in positional.rev().zip(defaults.iter().rev()) {
                        parameter.default = Some(self.translated(default));
                    }
                }
                attributes::KEYWORD_DEFAULTS => {
                    for (name, default) in self.named_values(value)? {
                        self.parameter(parameters, name)?.default = Some(self.translated(default));
                    }
                }
                attributes::ANNOTATIONS | attributes::ANNOTATE => {
                    for (name, annotation) in self.named_values(value)? {
                        // A helper's annotations were translated with its own code.
                        let annotation = match value {
                            Value::Helper(_) => annotation,
                            _ => self.translated(annotation),
                        };
                        let place = if name == "return" {
                            &mut returns
                        } else {
                            &mut self.parameter(parameters, name)?.annotation
                        };
                        *place = Some(self.annotation(annotation));
                    }
                }
                _ => {}
            }
        }
        if code.name == "<lambda>" {
            let body = self.evaluate(code, Purpose::Lambda, &[]);
            return Ok(Value::Expr(self.expr(Expr::Lambda(parameters, body))));
        }
        Ok(Value::Definition(self.session.definition(
            self.inner_unit(code, Purpose::Function, &[]),
            parameters,
            returns,
        )))
    }

    fn parameter<'p>(
        &mut self,
        parameters: &'p mut [Parameter<'a>],
        name: &str,
    ) -> Result<&'p mut Parameter<'a>> {
        self.budget.spend(parameters.len() / 16)?;
        parameters.iter_mut().find(|parameter| parameter.name == name).ok_or(MALFORMED)
    }

    /// The names and values in a dict, in a flat tuple, or in the dict that a helper returns.
    fn named_values(&mut self, value: Value<'a>) -> Result<Vec<(&'a str, ExprRef<'a>)>> {
        let whole = match value {
            Value::Helper(code) => self.evaluate(code, Purpose::Lazy, &[]),
            value => self.make_expr(value)?,
        };
        let flat = whole
            .tuple_items(self.arena)
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter()
            .map(|&[key, value]| (key, value));
        let paired = pairs(whole).unwrap_or_default().iter().filter_map(|pair| match **pair {
            Expr::Pair(key, value) => Some((key, value)),
            _ => None,
        });
        flat.chain(paired).map(|(key, value)| Ok((key.as_str().ok_or(MALFORMED)?, value))).collect()
    }

    pub(super) fn call_helper(
        &mut self,
        code: &'a Code<'a>,
        arguments: &'a [Slot<'a>],
    ) -> Result<()> {
        let value = match code.name {
            "<genexpr>" => Value::Expr(self.evaluate(code, Purpose::Generator, arguments)),
            "<listcomp>" | "<setcomp>" | "<dictcomp>" => {
                let comprehension = self.evaluate(code, Purpose::Comprehension, arguments);
                if code.has_flag(flags::COROUTINE) {
                    Value::Awaited(comprehension)
                } else {
                    Value::Expr(comprehension)
                }
            }
            _ => {
                let (indentation, arguments) =
                    (self.unit.indentation, self.translated_slots(arguments)?);
                Value::Definition(self.session.generic(Unit {
                    indentation,
                    ..self.inner_unit(code, Purpose::Generic, arguments)
                })?)
            }
        };
        self.trace_comprehension(value);
        self.push(value)
    }

    /// Type parameters are collected as they are made. On the stack they are of no more interest.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic) -> Result<()> {
        let operand = self.pop_expr()?;
        let kind = match intrinsic {
            Intrinsic::TypeVariable => ParameterKind::Plain,
            Intrinsic::TypeVariableTuple => ParameterKind::Star,
            Intrinsic::ParameterSpecification => ParameterKind::DoubleStar,
            Intrinsic::Bound => {
                let name = self.pop_expr()?.as_str().ok_or(MALFORMED)?;
                self.type_parameters.push(Parameter {
                    annotation: Some(operand),
                    ..Parameter::new(name, ParameterKind::Plain)
                });
                return self.push(Value::Expr(NONE));
            }
            Intrinsic::Default => {
                self.type_parameters.last_mut().ok_or(MALFORMED)?.default = Some(operand);
                return Ok(());
            }
            Intrinsic::GenericBase => return self.push(Value::Expr(NONE)),
            Intrinsic::SetTypeParameters => return Ok(()),
            Intrinsic::TypeAlias => {
                let Some(&[name, _, value]) = operand.tuple_items(self.arena) else {
                    return Err(MALFORMED);
                };
                let alias = Definition::new(
                    name.as_str().ok_or(MALFORMED)?,
                    DefinitionKind::TypeAlias(value),
                    &[] as &[Stmt],
                );
                return self.push(Value::Definition(self.arena.alloc(alias)));
            }
        };
        self.type_parameters.push(Parameter::new(operand.as_str().ok_or(MALFORMED)?, kind));
        self.push(Value::Expr(NONE))
    }
}

/// In the order of the source, where `*arguments` comes before the keyword-only ones.
pub fn parameters<'a>(code: &Code<'a>) -> Vec<Parameter<'a>> {
    let (positional, rest) = code.variables.split_at(code.argument_count as usize);
    let (keyword_only, rest) = rest.split_at(code.keyword_only_count as usize);
    let (star, rest) = rest.split_at(code.has_flag(flags::VARARGS).into());
    let (positional_only, plain) = positional.split_at(code.positional_only_count as usize);
    let groups = [
        (positional_only, ParameterKind::PositionalOnly),
        (plain, ParameterKind::Plain),
        (star, ParameterKind::Star),
        (keyword_only, ParameterKind::KeywordOnly),
        (&rest[..code.has_flag(flags::VARKEYWORDS).into()], ParameterKind::DoubleStar),
    ];
    groups
        .into_iter()
        .flat_map(|(names, kind)| names.iter().map(move |name| Parameter::new(name, kind)))
        .collect()
}
