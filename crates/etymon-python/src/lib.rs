//! The native half of the Python package. `python/etymon` has the signatures and defaults, and
//! hands each function its arguments by name.

mod arguments;
mod call;
mod embed;
mod identify;
mod index;
mod jobs;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::embed::Embedder;
    #[pymodule_export]
    use crate::identify::Identifier;
    #[pymodule_export]
    use crate::index::{index_add, index_list, index_remove, search};
    #[pymodule_export]
    use crate::jobs::{decompile, diff, fill_code, fill_file, scan, suspicious};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MIN_CONFIDENCE: f32 = etymon::identify::DEFAULT_MIN_CONFIDENCE;
    #[pymodule_export]
    const FILL_MODEL: &str = etymon::fill::DEFAULT_MODEL;

    /// The `etymon` command. A process can run it once.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let status = py.detach(|| etymon_cli::main(arguments));
        // Only a Rust program does this by itself when it ends.
        _ = std::io::stdout().flush();
        status
    }
}
