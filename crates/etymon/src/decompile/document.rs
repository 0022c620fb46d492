//! What `decompile` reports.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::Listing;
use crate::Error;

const SCHEMA: &str = "etymon.decompile/1";

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The source was compiled again and gave equivalent bytecode.
    Verified,
    /// Nothing is known to be wrong, but the check did not run.
    Unchecked,
    /// The check ran and failed.
    Differs,
    /// No source was found.
    Failed,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(["verified", "unchecked", "differs", "failed"][*self as usize])
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Function {
    pub qualname: String,
    pub verdict: Verdict,
    pub engine: &'static str,
    /// Dead code was left out of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cleaned: bool,
    /// The first difference, or why no source was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Where a module came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Origin {
    #[serde(serialize_with = "as_text")]
    pub input: PathBuf,
    /// Its name in the archive `input`, with `!` after each archive inside that one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
}

/// JSON cannot hold a path that is not Unicode.
fn as_text<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.input.display())?;
        self.member.as_ref().map_or(Ok(()), |member| write!(f, "!{member}"))
    }
}

/// One module, or one input that was refused.
#[derive(Debug, Clone, Serialize)]
pub struct Module {
    pub schema: &'static str,
    #[serde(flatten)]
    pub origin: Origin,
    /// The file that was written.
    pub output: Option<String>,
    /// The version of the bytecode. Source found inside a wrapper has none.
    pub python: Option<String>,
    pub verdict: Verdict,
    /// The release of the interpreter that checked it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_with: Option<String>,
    /// The archive starts its program with this module.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub entry_script: bool,
    /// What was inferred, unwrapped or left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Why the input was refused, or its source could not be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub functions: Vec<Function>,
    /// The source or disassembly, until it is written to `output`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Where the source belongs under an output folder: only plain names, never `..` or a root.
    #[serde(skip)]
    pub place: PathBuf,
    /// In step with `functions`, from `Decompiler::with_bytecode`.
    #[serde(skip)]
    pub listings: Vec<Listing>,
}

impl Module {
    pub(super) fn new(origin: Origin, verdict: Verdict) -> Self {
        Self {
            schema: SCHEMA,
            origin,
            output: None,
            python: None,
            verdict,
            checked_with: None,
            entry_script: false,
            notes: Vec::new(),
            error: None,
            functions: Vec::new(),
            source: None,
            place: PathBuf::new(),
            listings: Vec::new(),
        }
    }

    pub(super) fn refused(origin: Origin, cause: impl fmt::Display) -> Self {
        Self { error: Some(cause.to_string()), ..Self::new(origin, Verdict::Failed) }
    }

    /// `error`, with the input that it is about.
    pub fn failure(&self) -> Option<Error> {
        self.error.as_ref().map(|cause| Error::new(self.origin.to_string(), cause))
    }
}

pub enum Finding {
    Module(Box<Module>),
    /// Something worth knowing about a file that is no module, such as an archive.
    Note(Origin, String),
}

impl From<Module> for Finding {
    fn from(module: Module) -> Self {
        Self::Module(Box::new(module))
    }
}
