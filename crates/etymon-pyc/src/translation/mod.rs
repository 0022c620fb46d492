//! Both ends of a translator that learned from examples: what it reads, and what becomes of what it
//! writes. The translator itself is the caller's.
//!
//! `listing` puts steps in a line, `cut` and `rows` shorten it, and `piece` spells it. `parse` reads an answer,
//! `probe` says whether it compiles back, and `draft` collects the answers that a module is written
//! from. `snippets` and `pairs` make the examples.

mod cut;
mod depths;
mod draft;
pub(crate) mod listing;
mod pairs;
mod parse;
mod piece;
mod probe;
mod rows;
mod snippets;

pub use bumpalo::Bump as Arena;
pub(crate) use draft::Writer;
pub use draft::{Answer, Draft};
pub use pairs::{Pair, function_pair, statement_pair};
pub use piece::{Mode, Piece, Role};
pub use probe::{Body, first_function, first_statement};
pub use snippets::{Snippet, snippets};
