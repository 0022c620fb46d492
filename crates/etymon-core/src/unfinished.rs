//! A file that takes its place only once it is whole.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use tempfile::{Builder, TempPath};

/// A file that vanishes unless it is given to `files::finish`.
pub struct Unfinished {
    file: File,
    /// None where the system allows it, so that not even a kill leaves anything behind.
    name: Option<TempPath>,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Unfinished {
    /// It gets the permissions of the file that it is to replace.
    pub(crate) fn new(path: &Path) -> io::Result<Self> {
        let folder = folder_of(path);
        let this = match nameless::create(folder) {
            Ok(file) => Self { file, name: None },
            Err(_) => {
                let create = |name: &Path| File::create_new(name);
                let (file, name) = Builder::new().make_in(folder, create)?.into_parts();
                Self { file, name: Some(name) }
            }
        };
        #[cfg(unix)]
        if let Ok(earlier) = fs::metadata(path) {
            use std::os::unix::fs::PermissionsExt;
            // Some file systems have no permissions to set.
            let mode = earlier.permissions().mode() & 0o777;
            _ = this.file.set_permissions(fs::Permissions::from_mode(mode));
        }
        Ok(this)
    }

    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// Puts it at `path` without waiting for the disk, for what a power cut may damage.
    pub fn persist(self, path: &Path) -> io::Result<()> {
        let link = |name: &Path| nameless::link(&self.file, name);
        let name = match self.name {
            Some(name) => name,
            None if link(path).is_ok() => return Ok(()),
            // A link cannot replace a file, so it has another name for an instant.
            None => Builder::new().make_in(folder_of(path), link)?.into_temp_path(),
        };
        Ok(name.persist(path)?)
    }
}

impl Write for Unfinished {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Unfinished {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.file.seek(place)
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags};

    use super::{File, Path, fs, io};

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, 0o666.into())?);
        // Without /proc it could never be named.
        fs::metadata(handle(&file)).map(|_| file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
