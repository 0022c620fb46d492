//! Bounds on reading and decompiling Python bytecode.

/// How deep marshalled objects may nest.
pub const MARSHAL_DEPTH: usize = 256;

/// How many times its own size marshal data may grow to when each reference is spelled out.
pub const MARSHAL_EXPANSION: usize = 64;

/// The size that marshal data may always grow to, however small it is.
pub const MARSHAL_EXPANSION_FLOOR: usize = 16 << 20;
