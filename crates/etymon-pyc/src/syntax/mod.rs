//! Python's syntax as a tree. Nodes live in an arena and never change once made.

mod expression;
mod logic;
mod statement;

pub use expression::*;
pub use logic::negate;
pub use statement::*;
