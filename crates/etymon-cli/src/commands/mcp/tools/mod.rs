//! The tools. Each is the struct of its arguments, whose comments are what the assistant reads.

mod bytecode;
mod changes;
mod functions;
mod holes;
mod places;
mod source;

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use etymon::limits::assistant::PAGE_ITEMS;
use etymon::{About, Address, Target};
use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{JsonObject, ToolAnnotations};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call::Call;

trait Tool: DeserializeOwned + JsonSchema + 'static {
    fn run(self, call: &mut Call) -> Result<Value>;
}

#[derive(Clone)]
pub struct Offered {
    pub tool: rmcp::model::Tool,
    pub run: fn(JsonObject, &mut Call) -> Result<Value>,
}

pub fn all() -> Vec<Offered> {
    vec![
        offer::<places::ListFiles>("list_files"),
        offer::<functions::Identify>("identify"),
        offer::<functions::Explain>("explain"),
        offer::<functions::Disassemble>("disassemble"),
        offer::<changes::Diff>("diff"),
        offer::<changes::DiffFunction>("diff_function"),
        offer::<places::Search>("search"),
        offer::<places::ListIndex>("list_index"),
        offer::<bytecode::Decompile>("decompile"),
        offer::<source::Scan>("scan"),
        offer::<source::Clones>("clones"),
        offer::<source::SuggestNames>("suggest_names"),
        offer::<holes::Fill>("fill"),
        offer::<holes::Suspicious>("suspicious"),
    ]
}

impl Offered {
    /// Says which argument is unknown or of the wrong type, which serde would not.
    pub fn check(&self, arguments: &JsonObject) -> Result<()> {
        let known = self.tool.input_schema["properties"].as_object().expect("a tool has arguments");
        for (name, value) in arguments {
            let names = || Vec::from_iter(known.keys().cloned()).join(", ");
            let kind = &known
                .get(name)
                .with_context(|| format!("`{name}` is none of {}", names()))?["type"];
            let fits = match kind.as_str() {
                Some("array") => value.is_array(),
                Some("boolean") => value.is_boolean(),
                Some("integer") => value.is_u64(),
                Some("number") => value.is_number(),
                _ => value.is_string(),
            };
            ensure!(fits, "`{name}` must be of the type {kind}");
        }
        Ok(())
    }
}

fn offer<T: Tool>(name: &'static str) -> Offered {
    let mut schema = JsonObject::clone(&schema_for_type::<T>());
    schema.remove("title");
    let description = schema.remove("description").expect("a tool has a comment");
    let description = description.as_str().unwrap_or_default().replace('\n', " ");
    schema.insert("additionalProperties".into(), false.into());
    let properties = schema.entry("properties").or_insert(json!({}));
    // An argument may be left out. Some assistants refuse a schema that says so with null.
    for property in properties.as_object_mut().into_iter().flat_map(JsonObject::values_mut) {
        if let Some(kind) = property["type"].get(0).cloned() {
            property["type"] = kind;
        }
        if let Some(Value::Array(choices)) = property.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
    }
    properties["cursor"] = json!({
        "type": "string",
        "description": "The `next_cursor` of the last page. Keep the other arguments as they were.",
    });
    properties["limit"] = json!({
        "type": "integer", "minimum": 1, "maximum": PAGE_ITEMS,
        "description": "The most items on this page. By default 100, or 1,000 lines of a text.",
    });
    let manners = ToolAnnotations::new().read_only(true).idempotent(true).open_world(false);
    Offered {
        tool: rmcp::model::Tool::new(name, description, schema).with_annotations(manners),
        run: |arguments, call| serde_json::from_value::<T>(arguments.into())?.run(call),
    }
}

#[derive(Clone, Hash, Deserialize, JsonSchema)]
struct Machine {
    /// Only for a raw dump, or to choose the slice of a fat file: x86_64, aarch64, x86 or arm.
    arch: Option<String>,
    /// Read the file as a raw dump whose first byte is at this hexadecimal address. Needs `arch`.
    base: Option<String>,
}

impl Machine {
    fn target(&self) -> Result<Target> {
        ensure!(self.base.is_none() || self.arch.is_some(), "`base` needs `arch`");
        let base = self.base.as_deref().map(str::parse::<Address>).transpose().about("base")?;
        let processor = self.arch.as_deref().map(str::parse).transpose().about("arch")?;
        Ok(Target { processor, base: base.map(|address| address.0) })
    }
}

/// A number that an argument gives, or else `usual`.
fn within<T>(name: &str, given: Option<T>, range: RangeInclusive<T>, usual: T) -> Result<T>
where
    T: PartialOrd + std::fmt::Display,
{
    let number = given.unwrap_or(usual);
    ensure!(range.contains(&number), "`{name}` must be from {} to {}", range.start(), range.end());
    Ok(number)
}

/// The results of a batch, and the errors of its other inputs. It fails if there are only errors.
fn sorted<T>(
    results: impl IntoIterator<Item = etymon::Result<T>>,
) -> Result<(Vec<T>, Vec<String>)> {
    let (mut done, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        result.map_or_else(|error| errors.push(error.to_string()), |it| done.push(it));
    }
    ensure!(!done.is_empty() || errors.is_empty(), errors.join("; "));
    Ok((done, errors))
}
