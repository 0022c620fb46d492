//! The instructions that go straight on to the next. A new version of Python mostly adds rows here.

use super::translate::Translator;
use super::{Intrinsic, Op, Place};
use crate::bytecode::{Instruction, Opcode, Opcode::*};
use crate::failure::{Failure, Result};
use crate::syntax::{Binary, Collection, Comparison, Unary};
use crate::{Constant, Text, Version};

/// The instructions that came before `BINARY_OP`, for each of `Binary::ALL`.
const BINARY: [(Opcode, Opcode); 13] = [
    (BINARY_ADD, INPLACE_ADD),
    (BINARY_AND, INPLACE_AND),
    (BINARY_FLOOR_DIVIDE, INPLACE_FLOOR_DIVIDE),
    (BINARY_LSHIFT, INPLACE_LSHIFT),
    (BINARY_MATRIX_MULTIPLY, INPLACE_MATRIX_MULTIPLY),
    (BINARY_MULTIPLY, INPLACE_MULTIPLY),
    (BINARY_MODULO, INPLACE_MODULO),
    (BINARY_OR, INPLACE_OR),
    (BINARY_POWER, INPLACE_POWER),
    (BINARY_RSHIFT, INPLACE_RSHIFT),
    (BINARY_SUBTRACT, INPLACE_SUBTRACT),
    (BINARY_TRUE_DIVIDE, INPLACE_TRUE_DIVIDE),
    (BINARY_XOR, INPLACE_XOR),
];

fn conversion(number: u32) -> Option<char> {
    [None, Some('s'), Some('r'), Some('a')][number as usize & 3]
}

impl<'a> Translator<'a, '_> {
    pub(super) fn operation(&mut self, instruction: Instruction) -> Result<()> {
        self.variable(instruction)
            .or_else(|| self.several(instruction))
            .or_else(|| self.single(instruction).map(|op| self.emit(op)))
            .ok_or(Failure::Malformed(instruction.opcode))
    }

    fn emit_all(&mut self, ops: &[Op<'a>]) {
        ops.iter().for_each(|&op| self.emit(op));
    }

    /// The instructions that name a variable or an attribute.
    fn variable(&mut self, instruction: Instruction) -> Option<()> {
        let (code, argument) = (self.code, instruction.argument);
        let (index, flags) = instruction.name_index(code.version);
        let name = || code.names.get(index as usize).copied();
        let local = |index: u32| code.variables.get(index as usize).copied();
        let load = |index: u32| Some(Op::Load(Place::Local, local(index)?));
        let store = |index: u32| Some(Op::Store(Place::Local, local(index)?));
        let (high, low) = (argument >> 4, argument & 15);
        // The lowest flag asks for the slot that a call needs beside its function.
        let null = (flags & 1 != 0).then_some(Op::Null);
        let (first, second) = match instruction.opcode {
            LOAD_FAST | LOAD_FAST_CHECK | LOAD_FAST_BORROW => (load(argument)?, None),
            STORE_FAST => (store(argument)?, None),
            DELETE_FAST => (Op::Delete(Place::Local, local(argument)?), None),
            LOAD_FAST_AND_CLEAR => (Op::Save(local(argument)?), None),
            LOAD_FAST_LOAD_FAST | LOAD_FAST_BORROW_LOAD_FAST_BORROW => {
                (load(high)?, Some(load(low)?))
            }
            STORE_FAST_LOAD_FAST => (store(high)?, Some(load(low)?)),
            STORE_FAST_STORE_FAST => (store(high)?, Some(store(low)?)),
            LOAD_DEREF | LOAD_CLASSDEREF | LOAD_CLOSURE => {
                (Op::Load(Place::Cell, code.cell(argument)?), None)
            }
            STORE_DEREF => (Op::Store(Place::Cell, code.cell(argument)?), None),
            DELETE_DEREF => (Op::Delete(Place::Cell, code.cell(argument)?), None),
            LOAD_FROM_DICT_OR_DEREF => {
                (Op::Discard(1), Some(Op::Load(Place::Cell, code.cell(argument)?)))
            }
            LOAD_FROM_DICT_OR_GLOBALS => (Op::Discard(1), Some(Op::Load(Place::Name, name()?))),
            LOAD_GLOBAL if null.is_some() && code.version < Version::V3_13 => {
                (Op::Null, Some(Op::Load(Place::Global, name()?)))
            }
            LOAD_GLOBAL => (Op::Load(Place::Global, name()?), null),
            STORE_GLOBAL => (Op::Store(Place::Global, name()?), None),
            DELETE_GLOBAL => (Op::Delete(Place::Global, name()?), None),
            LOAD_NAME => (Op::Load(Place::Name, name()?), None),
            STORE_NAME => (Op::Store(Place::Name, name()?), None),
            DELETE_NAME => (Op::Delete(Place::Name, name()?), None),
            LOAD_ATTR => (Op::Attribute(name()?), null),
            LOAD_METHOD => {
                (Op::Attribute(name()?), (code.version >= Version::V3_11).then_some(Op::Null))
            }
            LOAD_SUPER_ATTR => {
                (Op::SuperAttribute { name: name()?, has_arguments: flags & 2 != 0 }, null)
            }
            STORE_ATTR => (Op::StoreAttribute(name()?), None),
            DELETE_ATTR => (Op::DeleteAttribute(name()?), None),
            IMPORT_FROM => (Op::ImportFrom(name()?), None),
            IMPORT_NAME => (Op::Import { module: name()?, is_lazy: flags & 1 != 0 }, None),
            _ => return None,
        };
        self.emit(first);
        self.emit_all(second.as_slice());
        Some(())
    }

    /// The instructions that take more than one step, or none.
    fn several(&mut self, instruction: Instruction) -> Option<()> {
        let (version, argument) = (self.code.version, instruction.argument);
        match instruction.opcode {
            NOP | NOT_TAKEN | RESUME | PRECALL | TO_BOOL | MAKE_CELL | COPY_FREE_VARS
            | GEN_START | EXTENDED_ARG | END_SEND | CALL_FINALLY | ASYNC_GEN_WRAP
            | WITH_CLEANUP_FINISH => {}
            CALL_INTRINSIC_1 if argument == 4 => {}
            DUP_TOP_TWO => self.emit_all(&[Op::Copy(2), Op::Copy(2)]),
            POP_ITER if version >= Version::V3_15 => self.emit_all(&[Op::Pop, Op::Pop]),
            GET_ITER if version >= Version::V3_15 && argument != 0 => {
                self.emit_all(&[Op::YieldFrom, Op::Null])
            }
            BINARY_SLICE => self.emit_all(&[Op::Slice(2), Op::Subscript]),
            STORE_SLICE => self.emit_all(&[Op::Slice(2), Op::StoreSubscript]),
            FORMAT_VALUE => {
                let has_format = argument & 4 != 0;
                if let Some(conversion) = conversion(argument) {
                    let swap: &[Op] = if has_format { &[Op::Swap(2)] } else { &[] };
                    self.emit_all(&[swap, &[Op::Convert(conversion)], swap].concat());
                }
                self.emit(Op::Format { has_format });
            }
            _ => return None,
        }
        Some(())
    }

    fn single(&self, instruction: Instruction) -> Option<Op<'a>> {
        let Instruction { opcode, argument, .. } = instruction;
        let version = self.code.version;
        let constant = |value| Op::Constant(self.arena.alloc(value));
        let concatenate =
            |collection, is_for_call| Op::Concatenate { collection, count: argument, is_for_call };
        Some(match opcode {
            POP_TOP | POP_ITER => Op::Pop,
            DUP_TOP => Op::Copy(1),
            COPY => Op::Copy(argument),
            SWAP => Op::Swap(argument),
            ROT_TWO => Op::Rotate(2),
            ROT_THREE => Op::Rotate(3),
            ROT_FOUR => Op::Rotate(4),
            ROT_N => Op::Rotate(argument),

            LOAD_CONST => Op::Constant(self.code.constants.get(argument as usize)?),
            LOAD_SMALL_INT => constant(Constant::Int(argument.into())),
            LOAD_COMMON_CONSTANT => match version.common_constant(argument)? {
                "None" => constant(Constant::None),
                "''" => constant(Constant::Str(Text(b""))),
                truth @ ("True" | "False") => constant(Constant::Bool(truth == "True")),
                other => other
                    .parse()
                    .map_or(Op::Builtin(other), |number| constant(Constant::Int(number))),
            },
            LOAD_ASSERTION_ERROR => Op::Builtin("AssertionError"),
            LOAD_LOCALS => Op::Builtin("locals"),
            PUSH_NULL => Op::Null,
            BINARY_SUBSCR => Op::Subscript,
            STORE_SUBSCR => Op::StoreSubscript,
            DELETE_SUBSCR => Op::DeleteSubscript,
            BUILD_SLICE => Op::Slice(argument),
            UNPACK_SEQUENCE => Op::Unpack { before: argument, after: None },
            UNPACK_EX => Op::Unpack { before: argument & 0xff, after: Some(argument >> 8) },

            UNARY_POSITIVE => Op::Unary(Unary::Plus),
            UNARY_NEGATIVE => Op::Unary(Unary::Minus),
            UNARY_INVERT => Op::Unary(Unary::Invert),
            UNARY_NOT => Op::Unary(Unary::Not),
            BINARY_OP => match argument as usize {
                number @ ..13 => Op::Binary(Binary::ALL[number]),
                26 => Op::Subscript,
                number => Op::InPlace(*Binary::ALL.get(number - 13)?),
            },
            COMPARE_OP if version == Version::V3_8 && argument == 10 => Op::Catches,
            COMPARE_OP => {
                let flag_bits = match version {
                    Version::V3_12 => 4,
                    _ if version > Version::V3_12 => 5,
                    _ => 0,
                };
                Op::Compare(*Comparison::ALL.get(argument as usize >> flag_bits)?)
            }
            IS_OP => Op::Compare(if argument == 0 { Comparison::Is } else { Comparison::IsNot }),
            CONTAINS_OP => {
                Op::Compare(if argument == 0 { Comparison::In } else { Comparison::NotIn })
            }

            BUILD_TUPLE => Op::Build(Collection::Tuple, argument),
            BUILD_LIST => Op::Build(Collection::List, argument),
            BUILD_SET => Op::Build(Collection::Set, argument),
            BUILD_MAP => Op::Build(Collection::Dict, argument),
            BUILD_CONST_KEY_MAP => Op::BuildKeyed(argument),
            BUILD_TUPLE_UNPACK => concatenate(Collection::Tuple, false),
            BUILD_LIST_UNPACK => concatenate(Collection::List, false),
            BUILD_SET_UNPACK => concatenate(Collection::Set, false),
            BUILD_MAP_UNPACK => concatenate(Collection::Dict, false),
            BUILD_TUPLE_UNPACK_WITH_CALL => concatenate(Collection::Tuple, true),
            BUILD_MAP_UNPACK_WITH_CALL => concatenate(Collection::Dict, true),
            LIST_APPEND | SET_ADD => Op::Append(argument),
            MAP_ADD => Op::AppendPair(argument),
            LIST_EXTEND | SET_UPDATE => Op::Extend(argument),
            DICT_UPDATE | DICT_MERGE => Op::Update(argument),
            LIST_TO_TUPLE => Op::ToTuple,
            CONVERT_VALUE => Op::Convert(conversion(argument)?),
            FORMAT_SIMPLE | FORMAT_WITH_SPEC => {
                Op::Format { has_format: opcode == FORMAT_WITH_SPEC }
            }
            BUILD_STRING => Op::Join(argument),
            BUILD_INTERPOLATION => Op::Interpolation {
                conversion: conversion(argument >> 2),
                has_format: argument & 1 != 0,
            },
            BUILD_TEMPLATE => Op::Template,

            CALL | CALL_FUNCTION | CALL_METHOD => Op::Call { count: argument, has_keywords: false },
            CALL_KW | CALL_FUNCTION_KW => Op::Call { count: argument, has_keywords: true },
            CALL_FUNCTION_EX => {
                Op::CallUnpacked { has_keywords: version >= Version::V3_14 || argument & 1 != 0 }
            }
            MAKE_FUNCTION => Op::MakeFunction(if version < Version::V3_13 { argument } else { 0 }),
            SET_FUNCTION_ATTRIBUTE => Op::SetAttribute(argument),
            LOAD_BUILD_CLASS => Op::BuildClass,
            CALL_INTRINSIC_1 => match argument {
                2 => Op::ImportStar,
                5 => Op::Unary(Unary::Plus),
                6 => Op::ToTuple,
                7 => Op::Intrinsic(Intrinsic::TypeVariable),
                8 => Op::Intrinsic(Intrinsic::ParameterSpecification),
                9 => Op::Intrinsic(Intrinsic::TypeVariableTuple),
                10 => Op::Intrinsic(Intrinsic::GenericBase),
                11 => Op::Intrinsic(Intrinsic::TypeAlias),
                _ => return None,
            },
            CALL_INTRINSIC_2 => match argument {
                1 => Op::Regroup,
                2 | 3 => Op::Intrinsic(Intrinsic::Bound),
                4 => Op::Intrinsic(Intrinsic::SetTypeParameters),
                5 => Op::Intrinsic(Intrinsic::Default),
                _ => return None,
            },
            IMPORT_STAR => Op::ImportStar,
            SETUP_ANNOTATIONS => Op::SetupAnnotations,

            GET_AWAITABLE => Op::Await,
            YIELD_VALUE => Op::Yield,
            GET_YIELD_FROM_ITER => Op::YieldFrom,
            YIELD_FROM => Op::Discard(1),
            GET_ITER | GET_AITER => Op::Iterate,
            BEFORE_WITH | BEFORE_ASYNC_WITH => Op::Manage { is_async: opcode == BEFORE_ASYNC_WITH },
            POP_BLOCK => Op::Leave,
            POP_EXCEPT | POP_FINALLY => Op::LeaveHandler,
            PUSH_EXC_INFO | END_FOR | END_ASYNC_FOR => Op::Discard(0),
            END_FINALLY => Op::Reraise,
            BEGIN_FINALLY => Op::BeginFinally,
            CHECK_EXC_MATCH => Op::Catches,
            CHECK_EG_MATCH => Op::CatchesGroup,
            PREP_RERAISE_STAR => Op::Regroup,
            WITH_EXCEPT_START | WITH_CLEANUP_START => Op::Exit,

            GET_LEN => Op::Length,
            MATCH_SEQUENCE => Op::IsSequence,
            MATCH_MAPPING => Op::IsMapping,
            MATCH_KEYS => Op::MatchKeys,
            MATCH_CLASS => Op::MatchClass(argument),
            COPY_DICT_WITHOUT_KEYS => Op::WithoutKeys,
            _ => {
                return Binary::ALL.into_iter().zip(BINARY).find_map(
                    |(operator, (plain, in_place))| match opcode {
                        _ if opcode == plain => Some(Op::Binary(operator)),
                        _ if opcode == in_place => Some(Op::InPlace(operator)),
                        _ => None,
                    },
                );
            }
        })
    }
}
