//! Which LLVM passes make IR best to learn from: the IRGen method (Li et al., 2022).

mod apply;
mod fitness;
pub(crate) mod programs;
mod search;
pub mod study;

use std::path::Path;

use etymon_core::limits::ir::SEQUENCE_FILE_BYTES;
use etymon_core::{About, Error, Result, files};
use serde::{Deserialize, Serialize};

pub use apply::{Destination, Written, apply};
pub use etymon_compile::llvm::search::{Found, Scored, Settings};
pub use etymon_compile::llvm::{Options as Tools, Sequence};
pub use fitness::Design;
pub use search::{Search, Searched, search};

const SCHEMA: &str = "etymon.passes/1";

/// The sequences in a file that `search` wrote, the fittest first.
pub fn read_sequences(path: &Path) -> Result<Vec<Sequence>> {
    #[derive(Deserialize)]
    #[serde(expecting = "the file that `etymon passes search` writes")]
    struct Saved {
        schema: String,
        sequences: Vec<Scored>,
    }

    let text = files::read_utf8(path, SEQUENCE_FILE_BYTES)?;
    let saved: Saved = serde_json::from_str(&text).about(path)?;
    if saved.schema != SCHEMA {
        return Err(Error::new(path, format!("has the schema {}, and not {SCHEMA}", saved.schema)));
    }
    if saved.sequences.is_empty() {
        return Err(Error::new(path, "has no sequence"));
    }
    Ok(saved.sequences.into_iter().map(|scored| scored.passes).collect())
}

fn write_json(path: &Path, document: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string(document).expect("a document is plain data");
    files::write_atomically(path, (text + "\n").as_bytes())
}
