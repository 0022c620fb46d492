//! Names the functions of a stripped binary.

mod document;
mod explain;
mod libraries;
mod namesakes;
pub(crate) mod origins;
pub(crate) mod products;
mod rust;
mod signatures;
mod symbols;
mod versions;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub use etymon_binary::demangle;
use etymon_binary::{Hints, Target, debug, toolchain};
use etymon_core::program::Program;
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result};
use etymon_index::{Catalog, Profile};
use etymon_learn::functions::Encoder;
use etymon_learn::ranker::Ranker;
use rayon::prelude::*;

pub use document::{
    Candidate, Explanation, File, Function, Identification, Library, Likeness, Origin, Toolchain,
    VersionRange, Witness,
};
pub(crate) use explain::{Case, Explainer};
pub use symbols::spare;

use crate::matcher::{Belief, Matching, Query};
use crate::{Address, Models, binary, debug_files, index, models};
use signatures::SignatureFile;

pub(crate) const SCHEMA: &str = "etymon.identify/1";
/// How many of a function's other names are listed.
const OTHER_NAMES: usize = 16;
/// At this confidence, at least 98% of the names given to held-out packages are right.
pub const DEFAULT_MIN_CONFIDENCE: f32 = 0.9;

/// It has no `Debug`, since the name of an index may hold a password.
#[derive(Clone)]
pub struct Options {
    /// The user's own indexes.
    pub indexes: Vec<PathBuf>,
    pub builtin: bool,
    /// FLIRT `.sig` and `.pat` files, or folders of them.
    pub signatures: Vec<PathBuf>,
    /// For raw dumps and fat files.
    pub target: Target,
    /// Has the names of the file that will be identified.
    pub debug_file: Option<PathBuf>,
    pub min_confidence: f32,
    pub models: Models,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            indexes: Vec::new(),
            builtin: true,
            signatures: Vec::new(),
            target: Target::default(),
            debug_file: None,
            min_confidence: DEFAULT_MIN_CONFIDENCE,
            models: Models::default(),
        }
    }
}

impl Options {
    /// The part of a file to read, and the names that its debug file gives.
    pub(crate) fn select<'a>(
        &self,
        path: &Path,
        whole: &'a [u8],
    ) -> Result<(Cow<'a, [u8]>, Vec<debug::Name>)> {
        let bytes = self.target.select(whole).about(path)?;
        let names = self.debug_file.as_ref().map(|file| debug_files::read(&bytes, file));
        let names = names.transpose()?.unwrap_or_default();
        Ok((bytes, names))
    }
}

/// The models and indexes, loaded once for any number of files.
pub struct Identifier {
    encoder: Encoder,
    ranker: Ranker,
    catalog: Catalog,
    signatures: Vec<SignatureFile>,
    options: Options,
}

impl Identifier {
    pub fn new(options: &Options, progress: &dyn Progress) -> Result<Self> {
        if !options.builtin && options.indexes.is_empty() && options.signatures.is_empty() {
            return Err(Error::new(
                "--no-builtin",
                "leaves nothing to match against; add `--index DIR`",
            ));
        }
        let (encoder, ranker) = (options.models.encoder()?, options.models.matcher()?);
        let mut catalog = if options.builtin {
            options.models.builtin_index(&encoder)?
        } else {
            Catalog::default()
        };
        let references = options
            .indexes
            .iter()
            .map(|folder| index::references(folder, &options.models, progress));
        catalog.extend(references.collect::<Result<Vec<_>>>()?.iter().flatten());
        let signatures = signatures::load(&options.signatures)?;
        Ok(Self { encoder, ranker, catalog, signatures, options: options.clone() })
    }

    /// Differs wherever the encoder or the matcher does.
    pub fn model(&self) -> Result<String> {
        let matcher = binary::sha256(&self.options.models.bytes(&models::MATCHER)?.0);
        Ok(format!("{}+matcher-{}", models::vector_space(&self.encoder), &matcher[..12]))
    }

    /// With `explain`, the result also has the evidence for the function at that address.
    pub fn identify(&self, path: &Path, explain: Option<Address>) -> Result<Identification> {
        self.examine(path, &mut |case| explain.map(|it| Explainer::new(case).at(it)).transpose())
    }

    /// The beliefs in every function's name, and those that are accepted.
    fn decide(
        &self,
        program: &Program,
        profiles: Vec<Profile>,
    ) -> (Matching<'_>, Vec<Option<Belief>>) {
        let query = Query::new(&self.catalog, program, profiles, true);
        let mut matching = Matching::new(&self.catalog, query);
        matching.finish(&self.ranker);
        let is_sure = |best: &Belief| best.probability >= self.options.min_confidence;
        let accepted = |place| matching.best(place).copied().filter(is_sure);
        let mut matches = Vec::from_iter((0..program.functions.len()).map(accepted));
        libraries::attribute(&matching, &mut matches);
        (matching, matches)
    }

    /// The library of each function, for a program that has been described already.
    pub(crate) fn libraries(&self, program: &Program, profiles: Vec<Profile>) -> Vec<Option<&str>> {
        let library = |belief: Belief| self.catalog.library_of(belief.symbol).name.as_str();
        self.decide(program, profiles).1.into_iter().map(|belief| belief.map(library)).collect()
    }

    /// `explain` sees all the evidence, once the names are decided.
    pub(crate) fn examine(
        &self,
        path: &Path,
        explain: &mut dyn FnMut(&Case) -> Result<Option<Explanation>, String>,
    ) -> Result<Identification> {
        let whole = binary::open(path)?;
        let (bytes, names) = self.options.select(path, &whole)?;
        let (opened, (sha256, packaging, marks)) = rayon::join(
            || etymon_binary::open(&bytes, &Hints { names: &names, ..Hints::default() }),
            || (binary::sha256(&whole), origins::packaging(&bytes), toolchain::by_marks(&bytes)),
        );
        let (mut analysis, code) =
            opened.map_err(|error| origins::refusal(path, packaging, error))?;
        let packaging = packaging.or_else(|| code.packing());
        let mut warnings = Vec::from_iter(packaging.map(origins::advice));
        let found = toolchain::by_tables(&code).into_iter().chain(marks);
        let toolchains = origins::toolchains(found, &self.catalog, &mut warnings);
        warnings.append(&mut analysis.warnings);
        let fits_rust = rust::fits_index(&toolchains, &analysis, &bytes, &self.catalog);
        binary::release(&whole);
        let profiles = models::profiles(&self.encoder, &analysis.program);
        analysis.program.drop_features();
        let (matching, matches) = self.decide(&analysis.program, profiles);
        let mut functions = Function::all(&analysis);
        functions.par_iter_mut().zip(&matches).for_each(|(function, belief)| {
            let Some(belief) = belief else { return };
            function.call(self.catalog.name(belief.symbol), Some(belief.probability));
            function.library = Some(self.catalog.library_of(belief.symbol).name.clone());
            function.likeness = Some(likeness(belief));
        });
        let file = File::of(path, sha256, &analysis);
        let mut libraries =
            libraries::summarise(&matching, &matches, &code, &mut functions, file.code_bytes);
        let subject = signatures::Subject { analysis: &analysis, code: &code, matching: &matching };
        libraries.extend(subject.apply(&self.signatures, &mut functions, file.code_bytes));
        libraries.sort_by(|a, b| b.share.total_cmp(&a.share));
        namesakes::note(&matching, &matches, &mut functions);
        if !fits_rust {
            rust::withhold_symbols(&mut functions);
        }
        let case =
            Case { analysis: &analysis, code: &code, matching: &matching, functions: &functions };
        let explanation = explain(&case).about(path)?;
        rayon::join(|| drop(matching), || drop((analysis, code)));
        Ok(Identification {
            schema: SCHEMA,
            file,
            toolchains,
            packaging: packaging.map(origins::word),
            libraries,
            functions,
            explanation,
            warnings,
        })
    }
}

fn likeness(belief: &Belief) -> Likeness {
    if belief.identical_builds != 0 { Likeness::Identical } else { Likeness::Similar }
}

pub(crate) fn rounded(share: f32) -> f32 {
    (share * 1e4).round() / 1e4
}
