//! The files that `index add` was given, and the library that each is taken to be.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use etymon_core::{Error, Result};
use etymon_index::Origin;
use walkdir::WalkDir;

pub struct Input {
    pub path: PathBuf,
    /// The folder that it was found in, or that it shares with other files given.
    root: Option<PathBuf>,
}

/// In a folder, files of other kinds are passed over.
pub fn gather(paths: &[PathBuf]) -> Vec<Result<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let root =
                path.parent().filter(|_| paths.len() > 1).map(|folder| Path::new(".").join(folder));
            inputs.push(Ok(Input { path: path.clone(), root }));
            continue;
        }
        let before = inputs.len();
        for entry in WalkDir::new(path).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() && may_be_binary(entry.path()) => {
                    inputs.push(Ok(Input { path: entry.into_path(), root: Some(path.clone()) }));
                }
                Ok(_) => {}
                Err(error) => inputs.push(Err(Error::new(path, error))),
            }
        }
        if inputs.len() == before {
            inputs.push(Err(Error::new(path, "holds no ELF file and no static archive")));
        }
    }
    inputs
}

/// A file that cannot be read is kept, so that the cause is reported.
fn may_be_binary(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(8).read_to_end(&mut head));
    read.is_err() || etymon_binary::recognises(&head)
}

impl Input {
    pub fn origin(&self, sha256: &str) -> Origin {
        // The objects in a folder are the parts of one build.
        match self
            .root
            .as_ref()
            .filter(|_| self.path.extension().is_some_and(|extension| extension == "o"))
        {
            Some(root) => {
                let root = root.canonicalize().unwrap_or_else(|_| root.clone());
                Origin {
                    library: library_name(&root),
                    version: None,
                    build: root.display().to_string(),
                }
            }
            None => Origin {
                library: library_name(&self.path),
                version: None,
                build: sha256.to_owned(),
            },
        }
    }
}

/// `libfoo-2.0.so.1` is `foo-2.0`.
fn library_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let stem = name
        .split_once(".so.")
        .map(|(stem, _)| stem)
        .or([".so", ".a", ".o"].iter().find_map(|suffix| name.strip_suffix(suffix)));
    let short =
        stem.map(|stem| stem.strip_prefix("lib").unwrap_or(stem)).filter(|short| !short.is_empty());
    short.unwrap_or(&name).to_owned()
}
