//! The source of Python bytecode.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use etymon::decompile::{Decompiler, Finding, Module, Options, Verdict};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::commands::mcp::call::{Basis, Call};

/// Recovers the source of Python bytecode: a .pyc file, a PyInstaller program, an archive, a
/// script that unpacks and runs a payload, or a folder of those. Nothing is run. One module gives
/// its source. Several give a list, and then `module` gives the source of one. The verdict is
/// `verified` if the source compiles to equivalent bytecode, `unchecked` if that could not be
/// tested, `differs` if it does not, and `failed` if no source was found.
#[derive(Deserialize, JsonSchema)]
pub struct Decompile {
    /// The file or the folder.
    path: PathBuf,
    /// The `module` of one that was listed.
    module: Option<String>,
    /// Give the bytecode as text, in place of source.
    #[serde(default)]
    disassemble: bool,
}

fn name(module: &Module) -> String {
    module.place.to_string_lossy().into_owned()
}

fn summary(module: &Module) -> Value {
    let doubtful = module.functions.iter().filter(|it| it.verdict > Verdict::Unchecked);
    let mut summary = json!({
        "module": module.source.as_ref().map(|_| name(module)),
        "from": module.origin.to_string(),
        "python": module.python,
        "verdict": module.verdict,
        "entry_script": module.entry_script.then_some(true),
        "notes": Some(&module.notes).filter(|it| !it.is_empty()),
        "error": module.error,
        "doubtful_functions": Some(Vec::from_iter(doubtful)).filter(|it| !it.is_empty()),
    });
    summary.as_object_mut().expect("it is one").retain(|_, value| !value.is_null());
    summary
}

impl Tool for Decompile {
    fn run(self, call: &mut Call) -> Result<Value> {
        let path = call.input(&self.path)?;
        let found = call.keep(Basis::Files, self.disassemble, |call| {
            let lister = Options { disassemble: true, ..Options::default() };
            let lister = self.disassemble.then(|| Decompiler::new(&lister)).transpose()?;
            let (mut modules, mut notes) = (Vec::new(), Vec::new());
            lister.as_ref().unwrap_or(&call.setup.decompiler).run(&[path], |finding| {
                match finding {
                    Finding::Module(module) => modules.push(*module),
                    Finding::Note(origin, note) => notes.push(format!("{origin}: {note}")),
                }
                anyhow::Ok(())
            })?;
            // A program has hundreds of the standard library's modules around its own.
            modules.sort_by_key(|module| !module.entry_script);
            Ok((modules, notes))
        })?;
        let (modules, notes) = &*found;
        let module = match (&self.module, &modules[..]) {
            (None, [only]) => only,
            (None, all) => {
                let summaries = Vec::from_iter(all.iter().map(summary));
                return call.page(json!({"warnings": notes}), "modules", &summaries);
            }
            (Some(wanted), all) => (all.iter().find(|module| name(module) == *wanted))
                .with_context(|| {
                    format!("there is no module `{wanted}`; call without it for the list")
                })?,
        };
        if let Some(failure) = module.failure() {
            bail!(failure);
        }
        let mut head = summary(module);
        head["warnings"] = json!(notes);
        call.text_page(head, "source", module.source.as_deref().unwrap_or_default())
    }
}
