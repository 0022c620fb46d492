//! The one instruction set that every version is lowered to. It is still a stack machine.

use crate::Constant;
use crate::syntax::{Binary, Collection, Comparison, Unary};

/// Where a variable lives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Local,
    Cell,
    Global,
    /// The namespace of a module or class.
    Name,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Op<'a> {
    /// A jump or padding. One is left only where a loop holds nothing else.
    Nop,
    /// The padding just before a `try` body, from 3.11. A jump to it enters the `try` again.
    TryLine,

    Pop,
    /// Drops values that were never an expression's.
    Discard(u32),
    Copy(u32),
    Swap(u32),
    /// Moves the top value down to this place.
    Rotate(u32),

    Constant(&'a Constant<'a>),
    /// A built-in that the compiler loads for its own use, whatever the name is bound to.
    Builtin(&'a str),
    Null,
    Load(Place, &'a str),
    Store(Place, &'a str),
    Delete(Place, &'a str),
    /// Puts aside a variable that an inlined comprehension is about to use.
    Save(&'a str),
    Attribute(&'a str),
    /// Takes `super`, a class and an object.
    SuperAttribute {
        name: &'a str,
        has_arguments: bool,
    },
    StoreAttribute(&'a str),
    DeleteAttribute(&'a str),
    Subscript,
    StoreSubscript,
    DeleteSubscript,
    Slice(u32),
    Unpack {
        before: u32,
        after: Option<u32>,
    },

    Unary(Unary),
    Binary(Binary),
    InPlace(Binary),
    Compare(Comparison),
    /// A comparison that is not the last of its chain. `other` is where a false one leads.
    Link(Comparison),

    Build(Collection, u32),
    /// A dict from this many values and a tuple of their keys.
    BuildKeyed(u32),
    /// 3.8: a collection from this many others, each unpacked.
    Concatenate {
        collection: Collection,
        count: u32,
        is_for_call: bool,
    },
    /// These add to the collection this deep in the stack.
    Append(u32),
    AppendPair(u32),
    Extend(u32),
    Update(u32),
    ToTuple,
    Convert(char),
    Format {
        has_format: bool,
    },
    Join(u32),
    Interpolation {
        conversion: Option<char>,
        has_format: bool,
    },
    Template,

    /// With keywords, a tuple of their names is on top.
    Call {
        count: u32,
        has_keywords: bool,
    },
    CallUnpacked {
        has_keywords: bool,
    },
    /// The `attributes` say which of them lie under the code.
    MakeFunction(u32),
    SetAttribute(u32),
    BuildClass,
    Intrinsic(Intrinsic),
    Import {
        module: &'a str,
        is_lazy: bool,
    },
    ImportFrom(&'a str),
    ImportStar,
    SetupAnnotations,

    Await,
    Yield,
    YieldFrom,
    Return,
    Raise(u32),

    /// Goes to `next` if the top value is true and to `other` if not. It pops the value, unless
    /// its truth is `keeps`.
    Branch {
        keeps: Option<bool>,
    },
    Iterate,
    /// Goes to `other` when there are no more items.
    Next {
        is_async: bool,
    },
    Manage {
        is_async: bool,
    },
    /// Starts the body of a `try` or `with`. `other` is the handler.
    Enter,
    Leave,
    /// The end of a handler that ran to completion.
    LeaveHandler,
    /// The end of a handler that caught nothing. Only in 3.8 does it have a `next`.
    Reraise,
    /// 3.8: runs the `finally` block that follows.
    BeginFinally,
    Catches,
    CatchesGroup,
    /// Combines what the `except*` clauses left over.
    Regroup,
    /// Calls `__exit__` for an exception.
    Exit,

    Length,
    IsSequence,
    IsMapping,
    MatchKeys,
    MatchClass(u32),
    /// 3.10: replaces the keys with a dict of the subject's other items.
    WithoutKeys,
}

/// The bits of `MakeFunction` and `SetAttribute`.
pub mod attributes {
    pub const DEFAULTS: u32 = 1;
    pub const KEYWORD_DEFAULTS: u32 = 2;
    pub const ANNOTATIONS: u32 = 4;
    pub const CLOSURE: u32 = 8;
    /// From 3.14, a function that returns the annotations.
    pub const ANNOTATE: u32 = 16;
}

/// The steps that make type parameters and aliases.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intrinsic {
    TypeVariable,
    TypeVariableTuple,
    ParameterSpecification,
    Bound,
    Default,
    GenericBase,
    SetTypeParameters,
    TypeAlias,
}

impl Op<'_> {
    /// About how much text the operand makes.
    pub fn size(&self) -> usize {
        match *self {
            Self::Constant(constant) => constant.size(),
            Self::Load(_, name)
            | Self::Store(_, name)
            | Self::Delete(_, name)
            | Self::Attribute(name)
            | Self::SuperAttribute { name, .. }
            | Self::StoreAttribute(name)
            | Self::DeleteAttribute(name)
            | Self::Import { module: name, .. }
            | Self::ImportFrom(name) => 1 + name.len() / 16,
            _ => 1,
        }
    }
}
