//! Python's syntax as a tree. Nodes live in an arena and never change once made.

mod expression;
mod logic;
mod rewrite;
mod statement;

pub use expression::*;
pub use logic::negate;
pub use rewrite::{Rewrite, Use};
pub use statement::*;
