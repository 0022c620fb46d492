//! The languages that can be read. Each is one file, which tells how its grammar names things.

mod c;
mod cpp;
mod java;
mod python;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::{Node, Role};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Language {
    C,
    Cpp,
    Java,
    Python,
}

pub(crate) struct Definition {
    /// What records and options call it. The first is the one that is printed.
    names: &'static [&'static str],
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    /// The kinds of node that define a function, if they have a `body`.
    pub functions: &'static [&'static str],
    pub name_of: for<'a> fn(Node<'a>) -> Option<Node<'a>>,
    /// Whether a function inside another is one of its own, and not a macro that looks like one.
    pub functions_nest: bool,
    /// Whether bodies stand in braces, by which functions are found where the grammar gives up.
    pub has_braces: bool,
    /// If so, a function without a `type` is a constructor or a macro.
    pub states_result_types: bool,
    pub prefers_camel_case: bool,
    /// A string is one token, whatever its grammar finds inside.
    strings: &'static [&'static str],
    numbers: &'static [&'static str],
}

/// A definition, with its grammar's numbers looked up.
pub(crate) struct Grammar {
    pub definition: &'static Definition,
    pub parser_tables: tree_sitter::Language,
    kinds: Vec<Kind>,
    fields: Vec<String>,
}

pub(crate) struct Kind {
    pub name: String,
    pub role: Role,
    pub defines_function: bool,
}

impl Language {
    pub const ALL: [Self; 4] = [Self::C, Self::Cpp, Self::Java, Self::Python];

    fn definition(self) -> &'static Definition {
        match self {
            Self::C => &c::C,
            Self::Cpp => &cpp::CPP,
            Self::Java => &java::JAVA,
            Self::Python => &python::PYTHON,
        }
    }

    pub(crate) fn grammar(self) -> &'static Grammar {
        static GRAMMARS: LazyLock<[Grammar; Language::ALL.len()]> =
            LazyLock::new(|| Language::ALL.map(|language| Grammar::new(language.definition())));
        &GRAMMARS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.definition().names[0]
    }

    /// The language of files whose names end in `extension`, given without its dot.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|language| language.definition().extensions.contains(&extension))
    }
}

impl Grammar {
    fn new(definition: &'static Definition) -> Self {
        let tables = (definition.grammar)();
        let kind = |name: &str, is_named: bool| Kind {
            name: name.to_owned(),
            role: definition.role(name, is_named),
            defines_function: definition.functions.contains(&name),
        };
        let mut kinds: Vec<_> = (0..tables.node_kind_count() as u16)
            .map(|id| {
                kind(tables.node_kind_for_id(id).unwrap_or_default(), tables.node_kind_is_named(id))
            })
            .collect();
        kinds.push(kind("ERROR", true));
        let fields = (0..=tables.field_count() as u16)
            .map(|id| tables.field_name_for_id(id).unwrap_or_default().to_owned())
            .collect();
        Self { definition, parser_tables: tables, kinds, fields }
    }

    /// An error's number lies beyond all others, and its kind is the last.
    pub fn kind(&self, id: u16) -> &Kind {
        &self.kinds[usize::from(id).min(self.kinds.len() - 1)]
    }

    pub fn field(&self, id: u16) -> &str {
        &self.fields[usize::from(id)]
    }
}

impl Definition {
    fn role(&self, kind: &str, is_named: bool) -> Role {
        match kind {
            _ if !is_named && kind.contains(char::is_alphabetic) => Role::Keyword,
            _ if !is_named => Role::Punctuation,
            _ if self.strings.contains(&kind) => Role::String,
            _ if self.numbers.contains(&kind) => Role::Number,
            _ if kind.ends_with("identifier") => Role::Identifier,
            _ => Role::Keyword,
        }
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let lowered = name.to_lowercase();
        let is_meant = |language: &Self| language.definition().names.contains(&lowered.as_str());
        Self::ALL.into_iter().find(is_meant).ok_or_else(|| {
            format!("the language `{name}` is not one of {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

impl TryFrom<String> for Language {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl Display for Language {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}
