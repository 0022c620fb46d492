//! The details of `decompile`: source beside bytecode.

use std::path::PathBuf;

use serde_json::json;

use super::{Job, Part, Report, html, title_of};
use crate::decompile::Module;

/// The modules of one run, gathered as they come. Each is a chunk of its own.
#[derive(Default)]
pub struct Modules {
    documents: Vec<Module>,
    chunks: Vec<String>,
    /// Of archives, and of other files that are no modules.
    pub notes: Vec<String>,
}

impl Modules {
    /// It has bytecode to show if it comes from `Decompiler::with_bytecode`.
    pub fn add(&mut self, mut module: Module) {
        let (source, listings) = (module.source.take(), std::mem::take(&mut module.listings));
        let chunk = json!([{"source": source, "listings": listings}]);
        self.chunks.push(html::pack(&chunk.to_string()));
        self.documents.push(module);
    }
}

impl Report {
    /// Adds what `decompile` found in `paths`, unless all was refused.
    pub fn decompiled(&mut self, paths: &[PathBuf], modules: Modules) {
        if modules.documents.iter().all(|module| module.error.is_some()) {
            return;
        }
        self.parts.push(Part {
            job: Job::Decompile,
            title: title_of(paths),
            rows_per_chunk: 1,
            document: json!({"modules": modules.documents, "notes": modules.notes}).to_string(),
            chunks: modules.chunks,
        });
    }
}
