//! Trains the encoder of source, on labelled programs and on edited copies of real functions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etymon_compile::llvm::Llvm;
use etymon_core::{About, Result, files};
use etymon_learn::source::{self, Corpus, Group};
use etymon_source::describe_edited;
use fastrand::Rng;
use rayon::prelude::*;

use super::{Options, Trained, finish};
use crate::embed::{Piece, Unit};
use crate::models::SOURCE_ENCODER;
use crate::passes::programs::{Compiled, Labelled};
use crate::passes::{Sequence, Tools};
use crate::sources::{Source, Sources};

/// How much of one package is read, so that no large one decides what is commonplace.
const PACKAGE_BYTES: usize = 120_000;
/// A shorter function has too little left when it is edited.
const FEWEST_TOKENS: usize = 40;

pub struct SourceData<'a> {
    /// Records whose labels say which do the same thing.
    pub records: &'a Path,
    /// The same, with other labels.
    pub validation: &'a Path,
    /// Folders, each one package, and record files, whose records may name their `package`.
    pub real: &'a [PathBuf],
    /// Whose the labelled records are, and their licence, for the card.
    pub credit: Option<&'a str>,
    /// Each record is also seen as its IR after one of these, in turn.
    pub sequences: &'a [Sequence],
    pub tools: &'a Tools,
}

pub fn source(data: &SourceData, options: &Options) -> Result<Trained> {
    let default = match data.real {
        [] => include_str!("../../recipes/source-labelled.toml"),
        _ => include_str!("../../recipes/source.toml"),
    };
    let (recipe, recipe_text, _claim) = options.begin("source", default)?;
    let (names, packages): (Vec<_>, Vec<_>) = packages(data.real, options)?.into_iter().unzip();
    let corpus = Corpus {
        validation: problems(data.validation, options)?,
        problems: match data.sequences {
            [] => problems(data.records, options)?,
            _ => problems_with_ir(data, options)?,
        },
        packages,
    };
    let run = options.run("source");
    let mut card = String::new();
    let model = source::train(&corpus, &recipe, &run, &mut |score| {
        card = format!(
            "Source encoder. MAP@R on a sample of the validation records: {score:.3}.\n\n\
             Trained on {} records{} with {} labels{}.\n\nAnd on edited copies of {} functions of: {}.\n\n\
             Recipe, with seed {}:\n{recipe_text}",
            corpus.problems.iter().map(Vec::len).sum::<usize>(),
            if data.sequences.is_empty() { "" } else { " and views of their IR" },
            corpus.problems.len(),
            data.credit.map_or(String::new(), |credit| format!(": {credit}")),
            corpus.packages.iter().map(Vec::len).sum::<usize>(),
            if names.is_empty() { "no package".into() } else { names.join(", ") },
            options.seed
        );
        card.clone()
    })?;
    finish(options.output, &[(SOURCE_ENCODER.file, &model)], &[run], card)
}

/// A bad record is reported, and left out.
fn usable<T>(result: Result<T>, options: &Options) -> Option<T> {
    result.map_err(|error| options.progress.note(&format!("warning: {error}"))).ok()
}

/// The records by label, without the labels that only one has.
fn problems(path: &Path, options: &Options) -> Result<Vec<Group>> {
    files::open(path, u64::MAX)?;
    let describe = |source: Source| {
        let label =
            source.field("label").ok_or_else(|| source.error("is no record with a `label`"))?;
        Ok((label, Piece::whole(&source.parse()?).features()))
    };
    let mut groups: BTreeMap<String, Group> = BTreeMap::new();
    for result in Sources::new(&[path], None).in_parallel(describe) {
        if let Some((label, features)) = usable(result, options).filter(|it| !it.1.is_empty()) {
            groups.entry(label).or_default().push(features);
        }
    }
    Ok(groups.into_values().filter(|group| group.len() > 1).collect())
}

fn problems_with_ir(data: &SourceData, options: &Options) -> Result<Vec<Group>> {
    let (llvm, progress) = (Llvm::find(data.tools)?, options.progress);
    let programs = Labelled::read(data.records, usize::MAX, progress)?;
    let compiled = Compiled::new(&llvm, &programs.sources, progress)?;
    let views = compiled.views(&llvm, data.sequences, |it, prefix| it.describe(prefix), progress);
    let bags = |place: usize| {
        let source = programs.sources[place].parse().map(|tree| Piece::whole(&tree).features());
        source.into_iter().chain(views[place % views.len()][place].clone())
    };
    let group =
        |bags: Vec<_>| bags.into_iter().flatten().filter(|it: &Vec<_>| !it.is_empty()).collect();
    Ok(programs.grouped(bags).into_iter().map(group).filter(|it: &Group| it.len() > 1).collect())
}

/// By name and licence. Records of any `split` but `train` are left out.
fn packages(paths: &[PathBuf], options: &Options) -> Result<Vec<(String, Vec<Group>)>> {
    let mut packages: BTreeMap<String, (usize, Vec<Source>)> = BTreeMap::new();
    for path in paths {
        path.metadata().about(path)?;
        let sources = Sources::new(&[path], None).filter_map(|result| usable(result, options));
        for source in sources.filter(|it| it.field("split").is_none_or(|split| split == "train")) {
            let folder = || path.file_name().unwrap_or(path.as_os_str()).display().to_string();
            let licence = source.field("licence").map_or(String::new(), |it| format!(" ({it})"));
            let name = source.field("package").unwrap_or_else(folder) + &licence;
            let (bytes, kept) = packages.entry(name).or_default();
            if *bytes < PACKAGE_BYTES {
                *bytes += source.code.len();
                kept.push(source);
            }
        }
    }
    let functions = |(name, (_, sources)): (String, (usize, Vec<Source>))| {
        let rng = &mut Rng::with_seed(options.seed);
        let groups = sources.iter().filter_map(|source| usable(with_copies(source, rng), options));
        (name, Vec::from_iter(groups.flatten()))
    };
    Ok(packages.into_par_iter().map(functions).filter(|(_, groups)| groups.len() > 1).collect())
}

/// Each function, and an edited copy of it.
fn with_copies(source: &Source, rng: &mut Rng) -> Result<Vec<Group>> {
    let tree = source.parse()?;
    let pieces = Piece::all_of(source, &tree, Some(Unit::Function)).into_iter();
    let long_enough = pieces.filter(|piece| piece.span().tokens().count() >= FEWEST_TOKENS);
    let group = |it: Piece| vec![it.features(), describe_edited(it.span(), &it.defined(), rng)];
    Ok(long_enough.map(group).filter(|group| !group[0].is_empty()).collect())
}
