//! How files of debug symbols are named.

use std::path::{Path, PathBuf};

pub fn is_pdb(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdb"))
}

/// Where a Linux system whose root is `root` keeps the symbols of a build.
pub fn by_build_id(root: &Path, id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(root.join(format!("usr/lib/debug/.build-id/{first:02x}/{rest}.debug")))
}
