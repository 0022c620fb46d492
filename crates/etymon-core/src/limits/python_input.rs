//! Bounds on the files that hold Python bytecode, and on checking its source.

use std::time::Duration;

/// The largest file that is read.
pub const FILE_BYTES: u64 = 2 << 30;

/// The most that one archive member or one layer of a wrapper may unpack to.
pub const MEMBER_BYTES: usize = 256 << 20;

/// How many times its own size one file may unpack to, all members and layers together.
pub const UNPACK_RATIO: usize = 100;

/// What a file may unpack to beyond that, however small it is.
pub const UNPACK_FLOOR: usize = 256 << 20;

/// How many members one archive may list.
pub const ARCHIVE_MEMBERS: usize = 200_000;

/// How deep archives may lie inside archives.
pub const ARCHIVE_DEPTH: usize = 4;

/// How many layers of a wrapper are taken off, and how many payloads it may run.
pub const WRAPPER_LAYERS: usize = 500;

/// How many tokens of one layer of a wrapper are read.
pub const WRAPPER_TOKENS: usize = 2_000_000;

/// How deep the blocks and brackets of a wrapper may nest.
pub const WRAPPER_NESTING: usize = 200;

/// How deep a wrapper is followed, through its expressions, calls and layers together.
pub const WRAPPER_DEPTH: usize = 4000;

/// How many statements and expressions of a wrapper are worked out.
pub const WRAPPER_STEPS: usize = 4_000_000;

/// How long an interpreter may take to start.
pub const COMPILER_START_TIME: Duration = Duration::from_secs(20);

/// How long an interpreter may take to compile one module.
pub const COMPILE_TIME: Duration = Duration::from_secs(60);

/// The address space of an interpreter, on Linux.
pub const COMPILER_MEMORY: u64 = 4 << 30;

/// How many times one module is compiled in search of structurings that verify.
pub const VERIFY_ROUNDS: u32 = 12;

/// How many more times, to find the functions whose source the compiler rejects.
pub const REJECTED_ROUNDS: u32 = 40;

/// How many simple steps one code object may be spelled as for comparison.
pub const STEPS_COMPARED: usize = 4 << 20;

/// How often, on average, a comparison may look at each step.
pub const COMPARISON_EFFORT: usize = 100;

/// The stack of each thread that decompiles. Only the part that is used takes memory.
pub const STACK_BYTES: usize = 64 << 20;
