//! Writes modules under one folder, and never over a file unless told to.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Module, place};
use crate::{About, Result};

pub struct OutputFolder {
    root: PathBuf,
    overwrite: bool,
    /// How often each place has been asked for in this run.
    claims: HashMap<PathBuf, usize>,
    /// The folders under `root` that are known to be there, and to be no links.
    folders: HashSet<PathBuf>,
}

impl OutputFolder {
    pub fn new(root: &Path, overwrite: bool) -> Result<Self> {
        fs::create_dir_all(root).about(root)?;
        Ok(Self { root: root.into(), overwrite, claims: HashMap::new(), folders: HashSet::new() })
    }

    /// Moves the source of `module` into a file, and sets its `output` or else its `error`.
    pub fn write(&mut self, module: &mut Module) {
        let Some(source) = module.source.take() else { return };
        let place = self.claim(&module.place);
        let path = self.root.join(&place);
        if place != module.place {
            module.notes.push(format!("another module took its name, so it is {}", path.display()));
        }
        let written = self.make_folder(place.parent().unwrap_or(&place));
        let path_text = path.display().to_string();
        match written.and_then(|()| self.write_new(&path, &module.origin.input, &source)) {
            Ok(()) => module.output = Some(path_text),
            Err(error) => module.error = Some(format!("cannot write {path_text}: {error}")),
        }
    }

    /// `wanted`, or a numbered name like it if an earlier module of this run has it.
    fn claim(&mut self, wanted: &Path) -> PathBuf {
        let ignores_case = cfg!(any(windows, target_os = "macos"));
        let key = if ignores_case {
            wanted.to_string_lossy().to_lowercase().into()
        } else {
            wanted.into()
        };
        match *self.claims.entry(key).and_modify(|count| *count += 1).or_insert(1) {
            1 => wanted.into(),
            count => self.claim(&place::marked(wanted, &format!("~{count}"))),
        }
    }

    fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing =
            folder.ancestors().take_while(|f| f.parent().is_some() && !self.folders.contains(*f));
        for folder in missing.collect::<Vec<_>>().into_iter().rev() {
            let path = self.root.join(folder);
            match fs::create_dir(&path) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                // A link that came with the sample could lead anywhere.
                Err(_) if !path.symlink_metadata()?.is_dir() => {
                    return Err(io::Error::other(format!(
                        "{} is a file or a link",
                        path.display()
                    )));
                }
                _ => self.folders.insert(folder.into()),
            };
        }
        Ok(())
    }

    /// An old file is removed and not opened, so that a link in its place is not followed.
    fn write_new(&self, path: &Path, input: &Path, source: &str) -> io::Result<()> {
        let mut file = match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                if path
                    .canonicalize()
                    .is_ok_and(|path| input.canonicalize().is_ok_and(|input| input == path))
                {
                    return Err(io::Error::other("it is the input itself; choose another folder"));
                }
                if !self.overwrite {
                    return Err(io::Error::other("it exists; --force overwrites it"));
                }
                fs::remove_file(path)?;
                File::create_new(path)?
            }
            created => created?,
        };
        // Half a module must not be taken for the whole.
        file.write_all(source.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))
    }
}
