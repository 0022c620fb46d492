//! Keeps what was downloaded, so that the next run asks only for what has changed.
//!
//! A file is named by the checksum of its contents, so none can be stale. One that is damaged or
//! cannot be written only costs a download.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use etymon_core::limits::binary::FILE_BYTES;
use etymon_core::{confinement, files};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_128;

pub fn checksum(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

pub struct Cache(Option<PathBuf>);

impl Cache {
    /// For one `part` of the database with this `identity`.
    pub fn new(identity: &str, part: &str) -> Self {
        let variable = |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let caches = variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA"));
        let caches = caches.or(env::home_dir().map(|home| home.join(".cache")));
        let own = |it: PathBuf| it.join("etymon/indexes").join(checksum(identity.as_bytes()));
        Self(caches.filter(|_| !confinement::is_confined()).map(|it| own(it).join(part)))
    }

    pub fn get(&self, wanted: &str) -> Option<Vec<u8>> {
        // The name comes from the server, and must not lead anywhere else.
        let folder = self.0.as_ref().filter(|_| wanted.bytes().all(|it| it.is_ascii_hexdigit()))?;
        files::read(&folder.join(wanted), 2 * FILE_BYTES).ok().filter(|it| checksum(it) == wanted)
    }

    pub fn put(&self, bytes: &[u8]) -> Option<()> {
        let (folder, mut builder) = (self.0.as_ref()?, fs::DirBuilder::new());
        #[cfg(unix)] // The database had a password.
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).ok()?;
        let path = folder.join(checksum(bytes));
        let mut file = files::begin(&path).ok()?;
        file.write_all(bytes).ok()?;
        file.persist(&path).ok()
    }

    /// Drops what the database no longer has. A hidden file is one that is being written.
    pub fn retain<'a>(&self, checksums: impl Iterator<Item = &'a str>) {
        let kept: FxHashSet<&str> = checksums.collect();
        for file in self.0.iter().flat_map(fs::read_dir).flatten().flatten() {
            if file
                .file_name()
                .to_str()
                .is_some_and(|it| !it.starts_with('.') && !kept.contains(it))
            {
                _ = fs::remove_file(file.path());
            }
        }
    }
}
