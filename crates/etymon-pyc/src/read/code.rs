//! A code object: a module, class body, function, lambda or comprehension.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Constant, Text, Version};

/// Names the same code object each time the same data is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeId(pub u32);

/// The bits of `Code::flags`.
pub mod flags {
    pub const OPTIMIZED: u32 = 0x1;
    pub const VARARGS: u32 = 0x4;
    pub const VARKEYWORDS: u32 = 0x8;
    pub const GENERATOR: u32 = 0x20;
    pub const COROUTINE: u32 = 0x80;
    pub const ASYNC_GENERATOR: u32 = 0x200;
    pub const FUTURE_ANNOTATIONS: u32 = 0x100_0000;
    /// From 3.14.
    pub const HAS_DOCSTRING: u32 = 0x400_0000;
}

/// A name that is not UTF-8 is read as U+FFFD, which no source can spell.
#[derive(Debug, Clone, PartialEq)]
pub struct Code<'a> {
    /// Counts from 0, the outermost, in the order of the marshal data.
    pub id: CodeId,
    pub version: Version,
    pub name: &'a str,
    /// From 3.11.
    pub qualname: Option<&'a str>,
    pub filename: Text<'a>,
    pub flags: u32,
    /// Positional parameters, the positional-only ones among them.
    pub argument_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    pub bytecode: &'a [u8],
    pub constants: Arc<[Constant<'a>]>,
    pub names: Vec<&'a str>,
    /// What `Operand::Local` indexes, parameters first. From 3.11 it holds every cell too.
    pub variables: Vec<&'a str>,
    pub cell_variables: Vec<&'a str>,
    pub free_variables: Vec<&'a str>,
    pub first_line: u32,
    pub line_table: &'a [u8],
    /// Empty before 3.11.
    pub exception_table: &'a [u8],
}

impl<'a> Code<'a> {
    pub fn has_flag(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// The variable that an `Operand::Cell` names.
    pub fn cell(&self, index: u32) -> Option<&'a str> {
        let index = index as usize;
        if self.version >= Version::V3_11 {
            return self.variables.get(index).copied();
        }
        let free = || self.free_variables.get(index - self.cell_variables.len());
        self.cell_variables.get(index).or_else(free).copied()
    }

    /// How many of `variables` are parameters, `*args` and `**keywords` included.
    pub fn parameter_count(&self) -> usize {
        self.argument_count as usize
            + self.keyword_only_count as usize
            + usize::from(self.has_flag(flags::VARARGS))
            + usize::from(self.has_flag(flags::VARKEYWORDS))
    }

    /// This code, and all that is inside it.
    pub fn with_descendants(&self) -> BTreeMap<CodeId, &Code<'a>> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![self]);
        while let Some(code) = pending.pop() {
            if found.insert(code.id, code).is_none() {
                pending.extend(code.children());
            }
        }
        found
    }

    /// The code objects directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Code<'a>> {
        self.constants.iter().filter_map(Constant::as_code)
    }
}
