//! Java.

use super::Definition;

pub const JAVA: Definition = Definition {
    names: &["java"],
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    functions: &["method_declaration", "constructor_declaration"],
    name_of: |function| function.child("name"),
    functions_nest: true,
    has_braces: true,
    states_result_types: true,
    prefers_camel_case: true,
    strings: &["string_literal", "character_literal"],
    numbers: &[
        "decimal_integer_literal",
        "hex_integer_literal",
        "octal_integer_literal",
        "binary_integer_literal",
        "decimal_floating_point_literal",
        "hex_floating_point_literal",
    ],
};
