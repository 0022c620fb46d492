//! Expressions.

use bumpalo::Bump;

use super::Parameter;
use crate::{Constant, Version};

pub type ExprRef<'a> = &'a Expr<'a>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Expr<'a> {
    Constant(&'a Constant<'a>),
    Name(&'a str),
    Attribute(ExprRef<'a>, &'a str),
    Subscript(ExprRef<'a>, ExprRef<'a>),
    /// Start, stop and step.
    Slice(ExprRef<'a>, ExprRef<'a>, Option<ExprRef<'a>>),
    Unary(Unary, ExprRef<'a>),
    Binary(Binary, ExprRef<'a>, ExprRef<'a>),
    Boolean(Boolean, ExprRef<'a>, ExprRef<'a>),
    /// Parentheses that change nothing but the bytecode: `(a or b) or c`, from 3.14.
    Group(ExprRef<'a>),
    Compare(Comparison, ExprRef<'a>, ExprRef<'a>),
    /// One more link on a `Compare` or another `Chain`.
    Chain(Comparison, ExprRef<'a>, ExprRef<'a>),
    Conditional {
        test: ExprRef<'a>,
        then: ExprRef<'a>,
        otherwise: ExprRef<'a>,
    },
    Call(ExprRef<'a>, &'a [ExprRef<'a>]),
    Display(Collection, &'a [ExprRef<'a>]),
    /// Of `Collection::Tuple`, it is a generator expression.
    Comprehension(Collection, ExprRef<'a>, &'a [Clause<'a>]),
    Lambda(&'a [Parameter<'a>], ExprRef<'a>),
    /// `name := value`
    Named(&'a str, ExprRef<'a>),
    Await(ExprRef<'a>),
    Yield(ExprRef<'a>),
    YieldFrom(ExprRef<'a>),
    /// An f-string: string constants and `Field`s.
    Formatted(&'a [ExprRef<'a>]),
    /// A t-string: string constants and `Field`s.
    Template(&'a [ExprRef<'a>]),
    /// Text that the compiler kept of an expression, and what to show if it is no expression.
    Source(&'a str, ExprRef<'a>),

    // These are parts of calls, displays and strings, and cannot stand alone.
    Starred(ExprRef<'a>),
    DoubleStarred(ExprRef<'a>),
    Keyword(&'a str, ExprRef<'a>),
    Pair(ExprRef<'a>, ExprRef<'a>),
    Field {
        value: ExprRef<'a>,
        conversion: Option<char>,
        format: Option<ExprRef<'a>>,
    },
}

pub const NONE: ExprRef<'static> = &Expr::Constant(&Constant::None);
pub const FALSE: ExprRef<'static> = &Expr::Constant(&Constant::Bool(false));
pub const TRUE: ExprRef<'static> = &Expr::Constant(&Constant::Bool(true));
pub const ELLIPSIS: ExprRef<'static> = &Expr::Constant(&Constant::Ellipsis);

impl<'a> Expr<'a> {
    pub fn is_none(&self) -> bool {
        matches!(self, Self::Constant(Constant::None))
    }

    /// Whether the compiler has it as a constant before it makes any code. From 3.14, `-1` and `(1, 2)`
    /// are folded only afterwards.
    pub fn is_literal(&self, version: Version) -> bool {
        let is_folded = match self {
            Self::Constant(
                Constant::Int(..0) | Constant::Long { negative: true, .. } | Constant::Tuple(_),
            ) => true,
            Self::Constant(Constant::Float(value)) => value.0.is_sign_negative(),
            Self::Constant(Constant::Complex(real, imaginary)) => {
                real.0.to_bits() != 0 || imaginary.0.is_sign_negative()
            }
            Self::Constant(_) => false,
            _ => return false,
        };
        !is_folded || version < Version::V3_14
    }

    pub fn as_str(&self) -> Option<&'a str> {
        match self {
            Self::Constant(constant) => constant.as_str(),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Constant(Constant::Int(value)) => Some(*value),
            _ => None,
        }
    }

    pub fn constants(arena: &'a Bump, items: &'a [Constant<'a>]) -> &'a [ExprRef<'a>] {
        arena.alloc_slice_fill_iter(items.iter().map(|item| &*arena.alloc(Self::Constant(item))))
    }

    /// The items of a tuple, be it a display or a constant.
    pub fn tuple_items(&self, arena: &'a Bump) -> Option<&'a [ExprRef<'a>]> {
        match *self {
            Self::Display(Collection::Tuple, items) => Some(items),
            Self::Constant(Constant::Tuple(items)) => Some(Self::constants(arena, items)),
            _ => None,
        }
    }

    pub fn is_unpacking(&self) -> bool {
        matches!(self, Self::Starred(_) | Self::DoubleStarred(_))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Clause<'a> {
    For(Iteration<'a>),
    If(ExprRef<'a>),
}

/// `for target in iterable`
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Iteration<'a> {
    pub is_async: bool,
    pub target: ExprRef<'a>,
    pub iterable: ExprRef<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Tuple,
    List,
    Set,
    Dict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Invert,
    Not,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    And,
    FloorDivide,
    ShiftLeft,
    MatrixMultiply,
    Multiply,
    Remainder,
    Or,
    Power,
    ShiftRight,
    Subtract,
    Divide,
    Xor,
}

impl Binary {
    /// In the order of `BINARY_OP`'s argument.
    #[rustfmt::skip]
    pub const ALL: [Self; 13] = {
        use Binary::*;
        [Add, And, FloorDivide, ShiftLeft, MatrixMultiply, Multiply, Remainder, Or, Power, ShiftRight, Subtract, Divide, Xor]
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Boolean {
    And,
    Or,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    Is,
    IsNot,
}

impl Comparison {
    /// In the order of `COMPARE_OP`'s argument. The last four are 3.8's.
    pub const ALL: [Self; 10] = {
        use Comparison::*;
        [Less, LessOrEqual, Equal, NotEqual, Greater, GreaterOrEqual, In, NotIn, Is, IsNot]
    };

    /// The exact opposite. `==` and `<` have none, since a class can define each as it likes.
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::In => Some(Self::NotIn),
            Self::NotIn => Some(Self::In),
            Self::Is => Some(Self::IsNot),
            Self::IsNot => Some(Self::Is),
            _ => None,
        }
    }
}
