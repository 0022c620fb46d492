//! Bounds on what `etymon mcp` is asked, and on what it sends and keeps.

/// One page as JSON. It is about 10,000 tokens, which assistants take without cutting it.
pub const PAGE_BYTES: usize = 32 << 10;
pub const PAGE_ITEMS: usize = 1000;
/// Results that are kept for their later pages.
pub const KEPT_RESULTS: usize = 8;
