//! C++. It also takes `.h` files, since its grammar reads nearly all of C.

use super::Definition;
use super::c::C;

pub const CPP: Definition = Definition {
    names: &["cpp", "c++", "cxx"],
    extensions: &["cc", "cpp", "cxx", "c++", "C", "h", "hh", "hpp", "hxx", "ipp", "tcc"],
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    ..C
};
