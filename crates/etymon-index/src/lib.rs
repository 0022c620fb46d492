//! Stores known functions and finds their neighbours. It does not know how vectors are made.
//!
//! A `Reference` is one file's named functions. A `Catalog` merges references, library by library,
//! into the flat arrays that the matcher reads. A `Store` is a user's folder of references.

mod catalog;
mod groups;
mod merge;
mod nearest;
mod reference;
mod relations;
mod signature;
mod store;

pub use catalog::{Catalog, Edge, Exact, Library, NameId, Symbol, SymbolId};
pub use groups::{Packed, groups};
pub use nearest::{NEAREST, Neighbour};
pub use reference::{Origin, Profile, Reference};
pub use relations::{Relation, Tie, ties};
pub use signature::Signature;
pub use store::{Store, Stored};
