//! Keeps two runs from training one model in one folder, where they would share a checkpoint.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use etymon_core::{About, Error, Result};

/// It ends with its process, so the file that a kill leaves stops no later run.
pub struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    pub fn new(folder: &Path, model: &str) -> Result<Self> {
        let path = folder.join(format!(".{model}.lock"));
        let lock = File::create(&path).about(folder)?;
        // A file system without locks is still fit to train in.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let cause = format!("another run is training `{model}` there; name another folder");
            return Err(Error::new(folder, cause));
        }
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
