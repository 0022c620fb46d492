//! A user's index: a folder with one file for each reference, named by the reference's hash.
//!
//! Each file is written in one step and never changed in place, so an interrupted or concurrent
//! write loses nothing. It keeps the original, compressed, for a later model to describe afresh.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use etymon_core::container::{Array, Format};
use etymon_core::limits::binary::FILE_BYTES;
use etymon_core::{About, Error, Result, files};
use serde::{Deserialize, Serialize};

use crate::{Origin, Reference, Tie};

const REFERENCE: Format = Format { kind: "index entry", version: 1 };
const FOLDER: &str = "references";
const EXTENSION: &str = "safetensors";

pub struct Store {
    folder: PathBuf,
}

pub struct Stored {
    /// The original's path when it was added.
    pub path: String,
    pub sha256: String,
    /// What made the signatures.
    pub encoder: String,
    /// Names that an analyst gave, by address.
    pub given_names: BTreeMap<u64, String>,
    pub reference: Reference,
    compressed_original: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    path: String,
    sha256: String,
    encoder: String,
    origin: Origin,
}

impl Stored {
    pub fn new(
        path: String,
        sha256: String,
        encoder: String,
        given_names: BTreeMap<u64, String>,
        reference: Reference,
        original: &[u8],
    ) -> Self {
        let compressed_original =
            zstd::encode_all(original, 3).expect("compressing to memory cannot fail");
        Self { path, sha256, encoder, given_names, reference, compressed_original }
    }

    /// The file as it was added.
    pub fn original(&self) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        zstd::Decoder::new(&self.compressed_original[..])?
            .take(FILE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn to_bytes(&self) -> Vec<u8> {
        let Reference { origin, profiles, names, ties } = &self.reference;
        let header = Header {
            path: self.path.clone(),
            sha256: self.sha256.clone(),
            encoder: self.encoder.clone(),
            origin: origin.clone(),
        };
        let names = serde_json::to_vec(&(names, &self.given_names)).expect("names are plain data");
        let arrays = [
            Array::of("profiles", profiles),
            Array::of("ties", ties),
            Array::of("names", &names),
            Array::of("original", &self.compressed_original),
        ];
        REFERENCE.write(&header, &arrays)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let file = REFERENCE.read(bytes)?;
        let Header { path, sha256, encoder, origin } = file.header()?;
        let (names, given_names): (Vec<String>, _) =
            serde_json::from_slice(&file.array("names")?).map_err(|error| error.to_string())?;
        let reference = Reference {
            origin,
            profiles: file.array("profiles")?.into(),
            names,
            ties: file.array("ties")?.into(),
        };
        let in_range = |tie: &Tie| {
            (tie.from as usize) < reference.profiles.len()
                && (tie.to as usize) < reference.names.len()
        };
        let is_hash = sha256.len() == 64 && sha256.bytes().all(|digit| digit.is_ascii_hexdigit());
        if reference.profiles.len() > reference.names.len()
            || !reference.ties.iter().all(in_range)
            || !is_hash
        {
            return Err("the index entry is damaged: its parts do not fit together".into());
        }
        Ok(Self {
            path,
            sha256,
            encoder,
            given_names,
            reference,
            compressed_original: file.array("original")?.into(),
        })
    }
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        fs::metadata(folder).about(folder)?;
        if !folder.join(FOLDER).is_dir() {
            return Err(Error::new(
                folder,
                "is not an etymon index; make one with `etymon index add`",
            ));
        }
        Ok(Self { folder: folder.join(FOLDER) })
    }

    /// Opens the index, and makes it if it is missing.
    pub fn create(folder: &Path) -> Result<Self> {
        if folder.is_file() {
            return Err(Error::new(
                folder,
                "is a file; an index is a folder, and comes before the files to add",
            ));
        }
        fs::create_dir_all(folder.join(FOLDER)).about(folder)?;
        Self::open(folder)
    }

    pub fn path_of(&self, sha256: &str) -> PathBuf {
        self.folder.join(sha256).with_extension(EXTENSION)
    }

    /// The file of each entry, sorted.
    pub fn entries(&self) -> Result<Vec<PathBuf>> {
        let listed = fs::read_dir(&self.folder)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .about(&self.folder)?;
        // Hidden files are half-written ones, or those that macOS leaves beside others.
        let visible =
            listed.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut paths: Vec<_> = visible
            .map(fs::DirEntry::path)
            .filter(|path| path.extension().is_some_and(|e| e == EXTENSION))
            .collect();
        paths.sort();
        Ok(paths)
    }

    pub fn read(&self, entry: &Path) -> Result<Stored> {
        Stored::from_bytes(&files::read(entry, 2 * FILE_BYTES)?).map_err(|cause| {
            let index = self.folder.parent().unwrap_or(&self.folder).display();
            let hash = entry.file_stem().unwrap_or_default().to_string_lossy();
            let remedy = format!("to drop it, run `etymon index remove {index} {hash:.12}` (the start of its file's SHA-256)");
            Error::new(entry, format!("{cause}; {remedy}"))
        })
    }

    pub fn write(&self, stored: &Stored) -> Result<()> {
        files::write_atomically(&self.path_of(&stored.sha256), &stored.to_bytes())
    }

    /// Held while an entry is read, changed and written, so that two writers keep both changes.
    pub fn lock(&self) -> Result<fs::File> {
        let path = self.folder.join(".lock");
        let file = fs::File::create(&path).about(&path)?;
        file.lock().about(&path)?;
        Ok(file)
    }
}
