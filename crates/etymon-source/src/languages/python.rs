//! Python.

use super::Definition;

pub const PYTHON: Definition = Definition {
    names: &["python", "py"],
    extensions: &["py", "pyw"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    functions: &["function_definition"],
    name_of: |function| function.child("name"),
    functions_nest: true,
    has_braces: false,
    states_result_types: false,
    prefers_camel_case: false,
    strings: &["string"],
    numbers: &["integer", "float"],
};
