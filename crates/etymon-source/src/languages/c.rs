//! C.

use super::Definition;
use crate::Node;

pub const C: Definition = Definition {
    names: &["c"],
    extensions: &["c"],
    grammar: || tree_sitter_c::LANGUAGE.into(),
    functions: &["function_definition"],
    name_of: declared_name,
    functions_nest: false,
    has_braces: true,
    states_result_types: true,
    prefers_camel_case: false,
    strings: &["string_literal", "raw_string_literal", "char_literal", "system_lib_string"],
    numbers: &["number_literal"],
};

/// The name lies at the bottom of a chain of declarators, as in `int *(*name(void))(int)`.
fn declared_name(function: Node) -> Option<Node> {
    let mut node = function.child("declarator")?;
    if node.kind() == "parenthesized_declarator" && function.child("type")?.is_token() {
        // `main(argc) {}` has no return type, so the grammar takes its name for one.
        return function.child("type");
    }
    let mut has_parameters = false;
    loop {
        has_parameters |= node.kind() == "function_declarator";
        let inner = match node.kind() {
            "operator_name" | "destructor_name" => None,
            "operator_cast" => return node.tokens().next(),
            _ => node.child("declarator").or_else(|| node.child("name")).or_else(|| {
                let declares = |kind: &str| kind.ends_with("declarator") || kind == "identifier";
                node.children().find(|child| declares(child.kind()))
            }),
        };
        match inner {
            Some(inner) => node = inner,
            // Without parameters it is `class EXPORT Name {}`, or a macro before a namespace.
            None => return has_parameters.then_some(node),
        }
    }
}
