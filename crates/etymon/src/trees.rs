//! C and C++ source as a program in the space of machine code: the files that belong together, how
//! an index keeps them, and the functions that they make.

use std::path::{Path, PathBuf};

use etymon_binary::Hints;
use etymon_cfront::{Definition, File, Settings, is_compiled, is_source};
use etymon_compile::binaries::LINUX_CONFIG;
use etymon_core::container::{Array, Format};
use etymon_core::limits::search::{TREE_BYTES, UNIT_TOKENS};
use etymon_core::limits::source::TEXT_BYTES;
use etymon_core::program::Program;
use etymon_core::{About, Error, Result, confinement, files};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::sources::read_text;

const TREE: Format = Format { kind: "source tree", version: 1 };
/// What the top folder of a project holds.
const MARKS: [&str; 8] = [
    ".git",
    "configure",
    "configure.ac",
    "COPYING",
    "LICENSE",
    "LICENSE.txt",
    "LICENSE.md",
    "include",
];
/// How far above a file's folder its project's top is looked for.
const LEVELS: usize = 4;
/// Missing headers that a warning names.
const NAMED_HEADERS: usize = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct SourceTree {
    pub files: Vec<SourceFile>,
    /// As a compiler's `-D` takes them.
    pub defines: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SourceFile {
    /// Within the tree, with `/` between its parts.
    pub path: String,
    pub text: String,
    /// Whether its functions are wanted.
    pub is_unit: bool,
}

pub struct Translated {
    pub program: Program,
    /// One for each function.
    pub definitions: Vec<Definition>,
    /// For each file, whether it was read.
    pub used: Vec<bool>,
    pub warnings: Vec<String>,
}

/// Whether `path` is named as C or C++ source is, or a header.
pub fn is_source_file(path: &Path) -> bool {
    is_source(&path.to_string_lossy())
}

/// `path` as a tree with this top has it.
pub fn path_within(root: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
    Vec::from_iter(parts).join("/")
}

/// The top folder of the project that a file is part of, if it is of one. `file` is canonical.
pub fn project_of(file: &Path) -> Option<PathBuf> {
    let is_top = |folder: &&Path| MARKS.iter().any(|mark| folder.join(mark).exists());
    // Folders such as `/usr` have an `include` too.
    let folders = file.ancestors().skip(1).take(LEVELS).filter(|it| it.iter().count() > 2);
    folders.take_while(|it| confinement::may_read(it).is_ok()).find(is_top).map(Path::to_owned)
}

impl SourceFile {
    pub fn read(root: &Path, path: &Path, is_unit: bool) -> Result<Self> {
        let text =
            read_text(path, TEXT_BYTES)?.ok_or("is binary, and not source code").about(path)?;
        let text =
            if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
        Ok(Self { path: path_within(root, path), text, is_unit })
    }
}

impl SourceTree {
    /// The source down to `depth` folders below `root`. A file that cannot be read is a warning.
    pub fn read(root: &Path, depth: usize, warn: &dyn Fn(Error)) -> Result<Self> {
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let walk = WalkDir::new(root).max_depth(depth).sort_by_file_name().into_iter();
        let (mut tree, mut bytes) = (Self::default(), 0);
        for entry in walk.filter_entry(is_shown).flatten() {
            let path = entry.path();
            if is_source_file(path) && files::is_file(path) {
                let file = SourceFile::read(root, path, is_compiled(&path.to_string_lossy()));
                let Ok(file) = file.map_err(warn) else { continue };
                bytes += file.text.len();
                tree.files.push(file);
            }
            if bytes > TREE_BYTES {
                let limit = TREE_BYTES >> 20;
                return Err(Error::new(
                    root,
                    format!("holds more source than the limit of {limit} MiB"),
                ));
            }
        }
        Ok(tree)
    }

    /// Some files, which are its only units, among the headers of the folder `root`. Without one
    /// they have only those that lie beside them.
    pub fn around(root: Option<&Path>, files: &[PathBuf], warn: &dyn Fn(Error)) -> Result<Self> {
        let top = root.or(files[0].parent()).unwrap_or(Path::new(""));
        let given = files.iter().map(|file| SourceFile::read(top, file, true));
        let given: Vec<SourceFile> = given.collect::<Result<_>>()?;
        let mut tree = match given.iter().any(|file| file.text.contains("include")) {
            true => Self::read(top, if root.is_some() { usize::MAX } else { 1 }, warn)?,
            false => Self::default(),
        };
        tree.files.retain(|file| given.iter().all(|own| own.path != file.path));
        tree.files.iter_mut().for_each(|file| file.is_unit = false);
        tree.files.splice(..0, given);
        Ok(tree)
    }

    pub fn write(&self) -> Vec<u8> {
        let contents = serde_json::to_vec(self).expect("a tree is plain data");
        TREE.write(&(), &[Array::of("contents", &contents)])
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(&TREE.read(bytes)?.array("contents")?).map_err(|it| it.to_string())
    }

    /// An error is the cause alone.
    pub fn translate(&self) -> Result<Translated, String> {
        let files: Vec<File> = (self.files.iter())
            .map(|SourceFile { path, text, is_unit }| File { path, text, is_unit: *is_unit })
            .collect();
        let directive = |define: &String| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            format!("#define {name} {value}\n")
        };
        let preamble = &self.defines.iter().map(directive).collect::<String>();
        let made =
            etymon_cfront::translate(&files, &Settings { preamble, configuration: LINUX_CONFIG });
        if made.definitions.is_empty() {
            return Err("has no C or C++ function with a body".into());
        }
        let analysis = etymon_binary::analyse(&made.object, &Hints::default());
        let analysis = analysis.map_err(|error| error.to_string())?;
        let (start, program) = (analysis.placements[0].address, analysis.program);
        let definition = |function: &etymon_core::program::Function| {
            let after =
                made.definitions.partition_point(|it| start + it.offset <= function.address);
            made.definitions[after - 1].clone()
        };

        let unfinished = |&file: &usize| {
            let limit = UNIT_TOKENS >> 20;
            format!("{} was cut short at the limit of {limit} Mi tokens", files[file].path)
        };
        let mut warnings: Vec<String> = made.unfinished.iter().map(unfinished).collect();
        if !made.missing_headers.is_empty() {
            let named = made.missing_headers.iter().take(NAMED_HEADERS).map(String::as_str);
            let (count, named) = (made.missing_headers.len(), Vec::from_iter(named).join(", "));
            warnings
                .push(format!("headers not found, whose contents are guessed: {count} ({named})"));
        }
        Ok(Translated {
            definitions: program.functions.iter().map(definition).collect(),
            program,
            used: (0..files.len()).map(|file| made.used.contains(&file)).collect(),
            warnings,
        })
    }
}
