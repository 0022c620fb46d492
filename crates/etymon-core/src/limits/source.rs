//! Bounds on source text, and on files of records.

use std::time::Duration;

/// A source file, or the code of a record.
pub const TEXT_BYTES: u64 = 16 << 20;
/// A larger file in a folder is generated or amalgamated, and is skipped.
pub const FOLDER_FILE_BYTES: u64 = 2 << 20;
/// A file in a folder whose lines are longer than this on average is minified, and is skipped.
pub const MEAN_LINE_BYTES: usize = 300;
/// One line of a record file.
pub const RECORD_BYTES: u64 = 32 << 20;
/// For one text.
pub const PARSE_TIME: Duration = Duration::from_secs(30);
/// What lies deeper in a syntax tree is one token.
pub const TREE_DEPTH: usize = 2000;
/// A function that is nested deeper counts only as part of those around it.
pub const FUNCTION_DEPTH: usize = 8;
/// `name` sees this many meaningful tokens from the start of a function,
pub const OUTLINE_LEAVES: usize = 200;
/// which must be among its first this many syntax nodes.
pub const OUTLINE_NODES: usize = 4000;
/// The distinct sub-tokens that it sees of a function.
pub const OUTLINE_WORDS: usize = 96;
/// The sub-tokens that it sees of one identifier or string.
pub const LEAF_WORDS: usize = 8;
/// It ignores a longer sub-token.
pub const WORD_BYTES: usize = 32;
