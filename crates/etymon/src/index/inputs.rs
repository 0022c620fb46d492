//! The files that `index add` was given, and the library that each is taken to be.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use etymon_core::{About, Error, Result, files};
use etymon_index::Origin;
use walkdir::WalkDir;

use crate::debug_files;
use crate::trees::{self, SourceTree};

pub struct Input {
    pub path: PathBuf,
    kind: Kind,
}

enum Kind {
    /// With the folder that it was found in, or that it shares with other files given.
    Binary(Option<PathBuf>),
    /// All the source in a folder.
    Tree,
    /// Source files, with the top of their project if they have one.
    Files(Option<PathBuf>, Vec<PathBuf>),
}

/// In a folder, files of other kinds are passed over. Source files of one project are one input.
pub fn gather(paths: &[PathBuf]) -> Vec<Result<Input>> {
    let mut inputs = Vec::new();
    let mut projects: BTreeMap<(PathBuf, bool), Vec<(&PathBuf, PathBuf)>> = BTreeMap::new();
    for path in paths {
        if path.is_dir() {
            let (found, has_source) = walk(path);
            if found.is_empty() && !has_source {
                inputs.push(Err(Error::new(path, "holds no binary and no C or C++ source")));
            }
            let input = |file| Input { path: file, kind: Kind::Binary(Some(path.clone())) };
            inputs.extend(found.into_iter().map(|file| file.map(input)));
            inputs.extend(has_source.then(|| Ok(Input { path: path.clone(), kind: Kind::Tree })));
        } else if trees::is_source_file(path) && !may_be_binary(path) {
            match path.canonicalize().about(path) {
                Ok(file) => {
                    let beside = (file.with_file_name(""), false);
                    let top = trees::project_of(&file).map_or(beside, |top| (top, true));
                    projects.entry(top).or_default().push((path, file));
                }
                Err(error) => inputs.push(Err(error)),
            }
        } else if etymon_core::debug_file::is_pdb(path) {
            let is_given = |binary: &PathBuf| paths.contains(binary);
            let binary =
                Some(debug_files::binary_of(path)).filter(|it| !it.as_ref().is_ok_and(is_given));
            inputs.extend(binary.map(|it| it.map(|path| Input { path, kind: Kind::Binary(None) })));
        } else {
            let root =
                path.parent().filter(|_| paths.len() > 1).map(|folder| Path::new(".").join(folder));
            inputs.push(Ok(Input { path: path.clone(), kind: Kind::Binary(root) }));
        }
    }
    for ((top, is_project), files) in projects {
        let path = if let [(only, _)] = files[..] { only.clone() } else { top.clone() };
        let files = files.into_iter().map(|(_, file)| file).collect();
        inputs.push(Ok(Input { path, kind: Kind::Files(is_project.then_some(top), files) }));
    }
    inputs
}

/// A file, or the binaries in a folder.
pub fn binaries(path: &Path) -> Vec<Result<PathBuf>> {
    match path.is_dir().then(|| walk(path).0) {
        None => vec![Ok(path.to_owned())],
        Some(found) if found.is_empty() => vec![Err(Error::new(path, "holds no binary"))],
        Some(found) => found,
    }
}

/// The binaries in a folder, and whether it has source to compile.
fn walk(folder: &Path) -> (Vec<Result<PathBuf>>, bool) {
    let (mut found, mut has_source) = (Vec::new(), false);
    for entry in WalkDir::new(folder).sort_by_file_name() {
        match entry {
            Ok(entry) if !entry.file_type().is_file() => {}
            Ok(entry) if may_be_binary(entry.path()) => found.push(Ok(entry.into_path())),
            Ok(entry) => {
                let path = trees::path_within(folder, entry.path());
                let is_hidden = path.split('/').any(|part| part.starts_with('.'));
                has_source |= etymon_cfront::is_compiled(&path) && !is_hidden;
            }
            Err(error) => found.push(Err(Error::new(folder, error))),
        }
    }
    (found, has_source)
}

/// A file that cannot be read is kept, so that the cause is reported.
fn may_be_binary(path: &Path) -> bool {
    let mut head = Vec::new();
    let read =
        files::open(path, u64::MAX).and_then(|it| it.take(8).read_to_end(&mut head).about(path));
    read.is_err() || etymon_binary::recognises(&head)
}

impl Input {
    /// Nothing, for a binary.
    pub fn source(&self, warn: &dyn Fn(Error)) -> Result<Option<SourceTree>> {
        match &self.kind {
            Kind::Binary(_) => Ok(None),
            Kind::Tree => SourceTree::read(&self.path, usize::MAX, warn).map(Some),
            Kind::Files(top, files) => SourceTree::around(top.as_deref(), files, warn).map(Some),
        }
    }

    pub fn origin(&self, sha256: &str) -> Origin {
        let is_object =
            self.path.extension().is_some_and(|extension| extension == "o" || extension == "obj");
        // The objects in a folder are the parts of one build.
        let whole = match &self.kind {
            Kind::Binary(root) => root.as_ref().filter(|_| is_object),
            Kind::Tree => Some(&self.path),
            Kind::Files(top, _) => top.as_ref(),
        };
        match whole {
            Some(root) => {
                let root = root.canonicalize().unwrap_or_else(|_| root.clone());
                Origin {
                    library: library_name(&root),
                    version: None,
                    build: if is_object { root.display().to_string() } else { sha256.to_owned() },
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
    let stem = name.split_once(".so.").map(|(stem, _)| stem).or([
        ".so", ".a", ".o", ".dll", ".exe", ".lib", ".obj", ".dylib", ".c", ".cc", ".cpp", ".h",
    ]
    .iter()
    .find_map(|suffix| name.strip_suffix(suffix)));
    let short =
        stem.map(|stem| stem.strip_prefix("lib").unwrap_or(stem)).filter(|short| !short.is_empty());
    short.unwrap_or(&name).to_owned()
}
