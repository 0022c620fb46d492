//! The error that users see: what it is about, and the cause.

use std::fmt::Display;
use std::path::Path;

use crate::passwords;
use crate::text::printable;

/// A failure that names the file, package or option that it is about.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}: {}", printable(.subject), printable(.cause))]
pub struct Error {
    pub subject: String,
    pub cause: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Any path may be a database's address, if only by mistake, so a password in it is hidden.
    pub fn new(subject: impl AsRef<Path>, cause: impl Display) -> Self {
        let given = subject.as_ref().to_string_lossy();
        let subject = passwords::hide(&given).into_owned();
        // A library's error may repeat the path.
        let cause = cause.to_string();
        Self {
            cause: if subject == given { cause } else { cause.replace(&*given, &subject) },
            subject,
        }
    }
}

/// Attaches the subject to any other error.
pub trait About<T> {
    fn about(self, subject: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> About<T> for Result<T, E> {
    fn about(self, subject: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::new(subject, cause))
    }
}
