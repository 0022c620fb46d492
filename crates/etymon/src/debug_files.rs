//! Finds and reads the debug file that holds a stripped binary's names.

use std::path::{Path, PathBuf};

use etymon_binary::debug::{self, Name};
use etymon_core::{About, Error, Result, debug_file, files};

use crate::binary;

/// The names in `debug_file`, which must be of the same build as `binary`.
pub fn read(binary: &[u8], debug_file: &Path) -> Result<Vec<Name>> {
    debug::names(binary, &binary::open(debug_file)?).about(debug_file)
}

/// The names in the debug file of the binary at `path`; none if no usual place has that file.
pub fn beside(path: &Path, binary: &[u8]) -> Result<Vec<Name>> {
    let mut found =
        candidates(path, binary).into_iter().filter(|file| files::is_file(file) && file != path);
    let first_match = found.find_map(|file| {
        match binary::open(&file).map(|bytes| debug::names(binary, &bytes)) {
            Ok(Err(etymon_binary::Error::OtherBuild | etymon_binary::Error::NoDebugFile)) => None,
            read => Some(read.and_then(|names| names.about(&file))),
        }
    });
    first_match.unwrap_or(Ok(Vec::new()))
}

/// The code that a PDB file has the names for.
pub fn binary_of(pdb: &Path) -> Result<PathBuf> {
    let found = ["exe", "dll", "sys", "pyd"]
        .map(|it| pdb.with_extension(it))
        .into_iter()
        .find(|it| it.is_file());
    found.ok_or_else(|| {
        Error::new(pdb, "holds names and no code; add its executable with `--debug-file`")
    })
}

fn candidates(path: &Path, binary: &[u8]) -> Vec<PathBuf> {
    let link = debug::link(binary);
    let mut files = Vec::new();
    if let Some(name) = link.file_name {
        files.extend([path.with_file_name(&name), path.with_file_name(".debug").join(name)]);
    }
    // Both may have been renamed since the link.
    files.extend(binary.starts_with(b"MZ").then(|| path.with_extension("pdb")));
    files.extend(link.build_id.and_then(|id| debug_file::by_build_id(Path::new("/"), &id)));
    let bundle = path.with_added_extension("dSYM").join("Contents/Resources/DWARF");
    files.extend(path.file_name().map(|name| bundle.join(name)));
    files
}
