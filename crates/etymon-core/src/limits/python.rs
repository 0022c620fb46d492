//! Bounds on reading and decompiling Python bytecode.

/// How deep marshalled objects may nest.
pub const MARSHAL_DEPTH: usize = 256;

/// How many times its own size marshal data may grow to when each reference is spelled out.
pub const MARSHAL_EXPANSION: usize = 64;

/// The size that marshal data may always grow to, however small it is.
pub const MARSHAL_EXPANSION_FLOOR: usize = 16 << 20;

/// How deep an expression may nest. CPython's own compiler gives up at about this depth.
pub const EXPRESSION_DEPTH: u32 = 3000;

/// How deep statements may nest, each `elif` counted as a level.
pub const STATEMENT_DEPTH: usize = 1500;

/// How many levels of indentation CPython's tokenizer accepts.
pub const INDENTATION: usize = 99;

/// How deep `for`, `try` and `with` blocks, and patterns, may nest.
pub const BLOCK_DEPTH: usize = 64;

/// How many steps a function may take to decompile, for each byte of its code, names and constants.
pub const STEPS_PER_BYTE: usize = 32;

/// The steps that a function always has, however small it is.
pub const STEPS_FLOOR: usize = 100_000;

/// How many times over the code of one module may be decompiled, when it loads a function twice.
pub const MODULE_PASSES: usize = 16;

/// The longest run of instructions or statements that is checked for being a compiler's copy.
pub const COPY_LENGTH: usize = 1024;
