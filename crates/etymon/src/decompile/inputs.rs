//! Walks the paths that the user gave, down through folders and archives, one file at a time.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::vec;

use etymon_core::files;
use etymon_core::limits::python_input::{ARCHIVE_DEPTH, FILE_BYTES};
use etymon_core::passwords;
use etymon_pyc::Version;
use etymon_pyc::container::{self, Allowance, Archive, Member, Refusal, Role};
use walkdir::WalkDir;

use super::document::{Finding, Module, Origin};
use super::place;

/// A file or member that is no archive.
pub struct Input {
    pub origin: Origin,
    /// Its own name and folders under an output folder.
    pub place: PathBuf,
    pub data: Vec<u8>,
    pub role: Role,
    /// The user named this very file, and so is told if it holds nothing.
    pub is_named: bool,
    pub version: Option<Version>,
    pub allowance: Arc<Allowance>,
}

pub enum Item {
    Input(Input),
    Findings(Vec<Finding>),
    /// Everything in this path of the user's has been given.
    End(PathBuf),
}

enum Listed {
    File { path: PathBuf, place: PathBuf, is_named: bool },
    Ready(Item),
}

struct OpenArchive {
    input: Input,
    /// The folder that its members go into.
    folder: PathBuf,
    members: vec::IntoIter<Member>,
}

pub struct Inputs {
    listed: vec::IntoIter<Listed>,
    /// The innermost last.
    open: Vec<OpenArchive>,
    is_single_path: bool,
}

fn refused(origin: Origin, cause: impl std::fmt::Display) -> Item {
    Item::Findings(vec![Module::refused(origin, cause).into()])
}

/// What is no file may be a database's address, given in the wrong place.
fn origin(path: &Path) -> Origin {
    let hidden = || passwords::hide(&path.to_string_lossy()).into_owned().into();
    Origin { input: if path.exists() { path.to_owned() } else { hidden() }, member: None }
}

/// Every file under `folder`, in the order of their names. Links to folders are not followed.
pub fn files_under(folder: &Path) -> impl Iterator<Item = Result<PathBuf, crate::Error>> {
    WalkDir::new(folder).sort_by_file_name().into_iter().filter_map(move |entry| match entry {
        Ok(entry) => {
            let is_file = entry.file_type().is_file()
                || entry.path_is_symlink() && files::is_file(entry.path());
            is_file.then(|| Ok(entry.into_path()))
        }
        Err(error) => {
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            Some(Err(crate::Error::new(error.path().unwrap_or(folder), cause)))
        }
    })
}

impl Inputs {
    /// Folders are listed at once, so that an output folder inside one is never read back.
    pub fn new(paths: &[PathBuf]) -> Self {
        let mut listed = Vec::new();
        for root in paths {
            if root.is_dir() {
                listed.extend(files_under(root).map(|file| match file {
                    Ok(path) => {
                        let place = path.strip_prefix(root).expect("it was found there").to_owned();
                        Listed::File { path, place, is_named: false }
                    }
                    Err(error) => {
                        Listed::Ready(refused(origin(error.subject.as_ref()), error.cause))
                    }
                }));
            } else {
                let place = root.file_name().unwrap_or_default().into();
                listed.push(Listed::File { path: root.clone(), place, is_named: true });
            }
            listed.push(Listed::Ready(Item::End(root.clone())));
        }
        Self { listed: listed.into_iter(), open: Vec::new(), is_single_path: paths.len() == 1 }
    }

    fn file(&mut self, path: &Path, place: PathBuf, is_named: bool) -> Item {
        let origin = origin(path);
        match files::read(path, FILE_BYTES) {
            Ok(data) => {
                let allowance = Arc::new(Allowance::for_input(data.len()));
                self.enter(Input {
                    origin,
                    place,
                    data,
                    role: Role::File,
                    is_named,
                    version: None,
                    allowance,
                })
            }
            Err(error) => refused(origin, error.cause),
        }
    }

    fn member(&mut self, member: &Member) -> Item {
        let OpenArchive { input: archive, folder, .. } = self.open.last().expect("it has a member");
        let outer =
            archive.origin.member.as_ref().map_or(String::new(), |outer| format!("{outer}!"));
        let origin =
            Origin { input: archive.origin.input.clone(), member: Some(outer + &member.name) };
        let Some(place) = place::of_member(&member.name) else {
            return refused(origin, "has a name that would lead out of the output folder");
        };
        match member.unpack(&archive.data, &archive.allowance) {
            Ok(data) => {
                let (version, allowance) = (archive.version, archive.allowance.clone());
                let (place, role) = (folder.join(place), member.role);
                self.enter(Input { origin, place, data, role, is_named: false, version, allowance })
            }
            Err(Refusal::Bomb) => {
                self.open.clear();
                refused(Origin { member: None, ..origin }, Refusal::Bomb)
            }
            Err(refusal) => refused(origin, refusal),
        }
    }

    /// Opens `input` if it is an archive.
    fn enter(&mut self, input: Input) -> Item {
        match container::read_archive(&input.data) {
            None => Item::Input(input),
            Some(Err(refusal)) => refused(input.origin, refusal),
            Some(Ok(_)) if self.open.len() == ARCHIVE_DEPTH => {
                refused(input.origin, format!("is an archive inside {ARCHIVE_DEPTH} others"))
            }
            Some(Ok(Archive { members, version, is_module_store, notes })) => {
                let notes = notes
                    .into_iter()
                    .map(|note| Finding::Note(input.origin.clone(), note))
                    .collect();
                let folder = match self.open.last() {
                    Some(outer) if is_module_store => outer.folder.clone(),
                    None if input.is_named && self.is_single_path => PathBuf::new(),
                    _ => place::of_contents(&input.place),
                };
                let input = Input { version: version.or(input.version), ..input };
                self.open.push(OpenArchive { input, folder, members: members.into_iter() });
                Item::Findings(notes)
            }
        }
    }
}

impl Iterator for Inputs {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        while let Some(archive) = self.open.last_mut() {
            match archive.members.next() {
                Some(member) => return Some(self.member(&member)),
                None => drop(self.open.pop()),
            }
        }
        Some(match self.listed.next()? {
            Listed::File { path, place, is_named } => self.file(&path, place, is_named),
            Listed::Ready(item) => item,
        })
    }
}
