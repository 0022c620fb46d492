//! Stores known functions and finds their neighbours. It does not know how vectors are made.
//!
//! A `Reference` is one file's named functions. A `Catalog` merges references, library by library,
//! into the flat arrays that the matcher reads. A `Store` is a user's index of references and
//! samples, in a folder or in PostgreSQL, and a `Table` holds the functions of many of its entries
//! for searching.

mod catalog;
mod groups;
mod merge;
mod nearest;
mod reference;
mod relations;
mod search;
mod shelf;
mod signature;
mod store;
mod table;

pub use catalog::{Catalog, Edge, Exact, Library, NameId, Symbol, SymbolId};
pub use groups::{Packed, groups};
pub use nearest::{NEAREST, Neighbour};
pub use reference::{Origin, Profile, Reference};
pub use relations::{Relation, Tie, ties};
pub use search::{Found, Overlap, Searched};
pub use shelf::{Shelf, Wanted};
pub use signature::Signature;
pub use store::{Access, Describer, Description, Entry, Fixes, Store, Stored, is_database, open};
pub use table::{Draft, Member, Point, Row, Table, Vector};
