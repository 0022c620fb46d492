//! The result of `identify`, which every output format renders.

use std::path::Path;

use etymon_binary::{Analysis, demangle};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Address, Place};

#[derive(Debug, Serialize)]
pub struct Identification {
    pub schema: &'static str,
    pub file: File,
    /// What built it, the most telling first.
    pub toolchains: Vec<Toolchain>,
    /// What hides or wraps the real program. `warnings` says what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packaging: Option<&'static str>,
    /// The largest first.
    pub libraries: Vec<Library>,
    /// In address order.
    pub functions: Vec<Function>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct File {
    pub path: String,
    pub sha256: String,
    pub format: &'static str,
    pub arch: &'static str,
    /// Where the file asks to be loaded. Object files and archives have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_base: Option<Address>,
    /// The size of all its functions.
    pub code_bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct Toolchain {
    pub name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Whether an index in use has the runtime library that it links in, if it needs one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_indexed: Option<bool>,
}

/// The indexed versions that the real one lies between. It is neither of them.
#[derive(Debug, Default, Serialize)]
pub struct VersionRange {
    pub after: Option<String>,
    pub before: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Library {
    pub name: String,
    /// The indexed versions that fit best. The real one may be in no index.
    pub versions: Vec<String>,
    /// The version that the library's own text states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub version_range: VersionRange,
    pub functions: usize,
    /// How many of them are identical to a reference.
    pub identical: usize,
    /// Its share of `File::code_bytes`.
    pub share: f32,
}

#[derive(Debug, Serialize)]
pub struct Function {
    #[serde(flatten)]
    pub place: Place,
    pub size: u32,
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    /// Names that this very code has too. Where `name` is null, nothing tells which is meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f32>,
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub likeness: Option<Likeness>,
    /// It differs from the reference, in a library that is otherwise identical to one build.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub modified: bool,
    /// It is unlike any known function, and stands where that library has this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_place_of: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Symbol,
    Match,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    /// The same instructions as a reference, but for addresses.
    Identical,
    Similar,
    /// It fits a FLIRT signature.
    Signature,
}

/// Why one function got its name, or none.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// The function's place in `Identification::functions`.
    pub function: usize,
    pub address: Address,
    /// The likeliest first.
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Serialize)]
pub struct Candidate {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    pub library: String,
    pub confidence: f32,
    /// The cosine of the two vectors.
    pub similarity: f32,
    #[serde(rename = "match")]
    pub likeness: Likeness,
    pub reference_size: u32,
    /// Other functions of the file that are named after this library.
    pub library_functions: usize,
    /// The named functions around it, and whether the reference has each there too.
    pub context: Vec<Witness>,
    /// Another function that is likelier to have this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_by: Option<Address>,
}

#[derive(Debug, Serialize)]
pub struct Witness {
    pub relation: &'static str,
    pub name: String,
    /// Its place in `Identification::functions`. An import has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<usize>,
    pub agrees: bool,
}

impl File {
    pub(crate) fn of(path: &Path, sha256: String, analysis: &Analysis) -> Self {
        Self {
            path: path.display().to_string(),
            sha256,
            format: analysis.format,
            arch: analysis.arch,
            image_base: analysis.placements.is_empty().then_some(Address(analysis.image_base)),
            code_bytes: analysis.program.functions.iter().map(|f| u64::from(f.size)).sum(),
        }
    }
}

impl Function {
    /// With the file's own name for it, if it has one.
    pub(crate) fn of(analysis: &Analysis, place: usize) -> Self {
        let function = &analysis.program.functions[place];
        let name = function.names.first().cloned();
        Self {
            place: Place::of(analysis, place),
            size: function.size,
            origin: name.as_ref().map(|_| Origin::Symbol),
            demangled: name.as_deref().and_then(demangle),
            other_names: function.names.iter().skip(1).take(super::OTHER_NAMES).cloned().collect(),
            name,
            library: None,
            confidence: None,
            likeness: None,
            modified: false,
            in_place_of: None,
        }
    }

    pub(crate) fn all(analysis: &Analysis) -> Vec<Self> {
        let places = (0..analysis.program.functions.len()).into_par_iter();
        places.map(|place| Self::of(analysis, place)).collect()
    }

    /// Gives it a name, unless the file does.
    pub(crate) fn call(&mut self, name: &str, confidence: Option<f32>) {
        if self.name.is_none() {
            (self.name, self.origin) = (Some(name.to_owned()), Some(Origin::Match));
            self.demangled = demangle(name);
            self.confidence = confidence.map(super::rounded);
        }
    }
}

impl Origin {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Symbol => "symbol",
            Self::Match => "match",
        }
    }
}

impl Likeness {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Similar => "similar",
            Self::Signature => "signature",
        }
    }
}
