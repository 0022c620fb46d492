//! Pairs the functions of two builds, and says which of them changed.

mod compare;
mod disassembly;
mod document;
mod listing;
mod opening;
pub(crate) mod pairing;
mod ranking;

use std::path::{Path, PathBuf};

use etymon_binary::listing::{Line, Meaning};
use etymon_binary::{Analysis, Code};
use etymon_core::progress::Progress;
use etymon_core::symbol::source_name;
use etymon_core::{About, Error, Result};
use etymon_index::Profile;
use etymon_learn::functions::Encoder;
use rayon::prelude::*;

pub use disassembly::disassemble;
pub use document::{
    Basis, Change, Diff, Difference, Instruction, Listing, Pair, Part, Row, Verdict,
};

use crate::identify::{self, File, Function, Identification, Likeness, rounded};
use crate::{Address, Models, Place, Target, binary, index, models};
use compare::{Finding, Judge};
use opening::Opened;
use pairing::{Build, Couple};
use ranking::Ranking;

/// How much of a string or a name is quoted where an instruction mentions it.
const QUOTED_CHARACTERS: usize = 60;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Addresses and names that an analyst exported for the old build.
    pub names: Option<PathBuf>,
    /// The pair to list: a name, an address in either build, or a place in the ranking.
    pub show: Option<String>,
    /// For raw dumps and fat files. It holds for both builds.
    pub target: Target,
    pub models: Models,
}

/// One of the two builds.
struct Side<'a> {
    file: File,
    analysis: Analysis,
    code: Code<'a>,
    profiles: Vec<Profile>,
}

impl<'a> Side<'a> {
    fn describe(path: &Path, bytes: &[u8], opened: Opened<'a>, encoder: &Encoder) -> Self {
        let (mut analysis, code) = opened;
        let profiles = models::profiles(encoder, &analysis.program);
        analysis.program.drop_features();
        Self { file: File::of(path, binary::sha256(bytes), &analysis), analysis, code, profiles }
    }

    fn functions(&self) -> Vec<Function> {
        Function::all(&self.analysis)
    }

    /// What `line` refers to, where that has a name or is a string.
    fn mention(&self, line: &Line, functions: &[Function]) -> Option<String> {
        let target = line.target?;
        let short = |text: &str| text.chars().take(QUOTED_CHARACTERS).collect::<String>();
        match target.meaning {
            Meaning::Inside => None,
            Meaning::Function(function) => {
                let Function { name, demangled, place, .. } = &functions[function as usize];
                Some(
                    demangled
                        .as_deref()
                        .or(name.as_deref())
                        .map_or_else(|| place.address.to_string(), short),
                )
            }
            Meaning::Import(import) => Some(short(&self.analysis.program.imports[import as usize])),
            _ => self.code.string(target.address).map(|text| format!("{:?}", short(text))),
        }
    }
}

pub fn diff(old: &Path, new: &Path, options: &Options, progress: &dyn Progress) -> Result<Diff> {
    examine(old, new, options, progress, &mut |_, _| {})
}

/// Lists one of the pairs, the added and the removed, counted in that order. Identical pairs are
/// most of a build, and have no rows.
pub(crate) type Lister<'a> = &'a (dyn Fn(usize) -> Vec<Row> + Sync);

/// Tells `list` how many listings there are, while it can still ask for them.
pub(crate) fn examine(
    old: &Path,
    new: &Path,
    options: &Options,
    progress: &dyn Progress,
    list: &mut dyn FnMut(usize, Lister),
) -> Result<Diff> {
    let (old_file, new_file) = (binary::open(old)?, binary::open(new)?);
    let old_bytes = options.target.select(&old_file).about(old)?;
    let new_bytes = options.target.select(&new_file).about(new)?;
    let (encoder, ranker) = (options.models.encoder()?, options.models.matcher()?);
    let given =
        options.names.as_ref().map(|names| index::given_names(names, &old_bytes, old, progress));
    let given = given.transpose()?.unwrap_or_default();
    let starts: Vec<u64> = given.keys().copied().collect();
    let [old_opened, new_opened] = opening::open([(old, &old_bytes), (new, &new_bytes)], &starts)?;
    let mut sides: [Side; 2] = rayon::join(
        || Side::describe(old, &old_file, old_opened, &encoder),
        || Side::describe(new, &new_file, new_opened, &encoder),
    )
    .into();
    let builds =
        sides.each_ref().map(|it| Build { program: &it.analysis.program, profiles: &it.profiles });
    let couples = pairing::pair(builds, &ranker);
    for function in &mut sides[0].analysis.program.functions {
        function.names.splice(..0, given.get(&function.address).cloned());
    }

    let (judge, findings) = Judge::hear(&sides, &couples);
    let mut functions = sides.each_ref().map(Side::functions);
    carry_names(&mut functions, &couples, &findings);
    let mention = |side: usize, line: &Line| sides[side].mention(line, &functions[side]);
    let ranking = Ranking::of(&findings);
    let ranked = couples.par_iter().zip(&findings).map(|(couple, finding)| {
        (couple.ends, pair(couple, finding, &functions, ranking.change(finding, mention)))
    });
    let mut ranked: Vec<_> = ranked.collect();
    let score = |pair: &Pair| pair.change.as_ref().map_or(-1.0, |change| change.score);
    ranked.sort_by(|(_, a), (_, b)| score(b).total_cmp(&score(a)));
    let (ends, pairs): (Vec<_>, Vec<_>) = ranked.into_iter().unzip();

    let rows = |ends, verdict| listing::rows(&judge, ends, verdict, mention);
    let listing = options.show.as_ref().map(|wanted| {
        let pair = find(wanted, &pairs, &ends, &functions).about(wanted)?;
        Ok(Listing { pair, rows: rows(ends[pair].map(Some), pairs[pair].verdict) })
    });
    let lone: [Vec<usize>; 2] = [0, 1].map(|side| {
        (0..functions[side].len()).filter(|&place| !judge.is_paired(side, place)).collect()
    });
    let added = lone[1].iter().map(|&new| [None, Some(new)]);
    let unpaired = Vec::from_iter(added.chain(lone[0].iter().map(|&old| [Some(old), None])));
    list(pairs.len() + unpaired.len(), &|place| match pairs.get(place).map(|pair| pair.verdict) {
        Some(Verdict::Identical) => Vec::new(),
        Some(verdict) => rows(ends[place].map(Some), verdict),
        None => rows(unpaired[place - pairs.len()], Verdict::Changed),
    });
    let [removed, added]: [Vec<Function>; 2] = [0, 1].map(|side| {
        lone[side].iter().map(|&place| Function::of(&sides[side].analysis, place)).collect()
    });
    let addresses = |functions: &[Function]| functions.iter().map(|it| it.place.address).collect();
    let listing = listing.transpose()?;
    let [_, functions] = functions;
    Ok(Diff {
        schema: "etymon.diff/1",
        old: sides[0].file.clone(),
        new: sides[1].file.clone(),
        pairs,
        removed: addresses(&removed),
        added: addresses(&added),
        removed_functions: removed,
        added_functions: added,
        listing,
        warnings: warnings(&sides),
        named: Identification {
            schema: identify::SCHEMA,
            file: sides[1].file.clone(),
            toolchains: Vec::new(),
            packaging: None,
            libraries: Vec::new(),
            functions,
            explanation: None,
            warnings: Vec::new(),
        },
    })
}

fn warnings(sides: &[Side; 2]) -> Vec<String> {
    let of_files = sides.iter().flat_map(|side| {
        side.analysis.warnings.iter().map(|it| Error::new(&side.file.path, it).to_string())
    });
    let across = (sides[0].file.arch != sides[1].file.arch)
        .then(|| "the builds are for different processors, so nearly every pair differs".into());
    of_files.chain(across).collect()
}

/// Gives each function without a name that of its partner.
fn carry_names(functions: &mut [Vec<Function>; 2], couples: &[Couple], findings: &[Finding]) {
    for (couple, finding) in couples.iter().zip(findings) {
        for (from, to) in [(0, 1), (1, 0)] {
            let Some(name) = functions[from][couple.ends[from]].name.clone() else { continue };
            let function = &mut functions[to][couple.ends[to]];
            function.call(&name, couple.confidence);
            function.likeness = Some(match finding.verdict {
                Verdict::Identical => Likeness::Identical,
                _ => Likeness::Similar,
            });
        }
    }
}

fn pair(
    couple: &Couple,
    finding: &Finding,
    functions: &[Vec<Function>; 2],
    change: Option<Change>,
) -> Pair {
    let [old, new] = [0, 1].map(|side| &functions[side][couple.ends[side]]);
    let within = |Place { member, section, .. }: &Place| {
        Vec::from_iter([member, section].into_iter().flatten().map(String::as_str)).join(" ")
    };
    let within = [within(&old.place), within(&new.place)];
    let stem = |function: &Function| function.name.as_deref().map(source_name).map(str::to_owned);
    Pair {
        old: old.place.address,
        new: new.place.address,
        within: Some(within).filter(|within| within.iter().any(|it| !it.is_empty())),
        name: new.name.clone(),
        demangled: new.demangled.clone(),
        old_name: old.name.clone().filter(|_| stem(old) != stem(new)),
        changed: finding.verdict == Verdict::Changed,
        verdict: finding.verdict,
        similarity: rounded(finding.similarity),
        paired_by: couple.basis,
        confidence: couple.confidence.map(rounded),
        change,
    }
}

/// The place in `pairs` of the one that the user asks for. An address is first taken as the new
/// build's, unless it starts a function only in the old.
fn find(
    wanted: &str,
    pairs: &[Pair],
    ends: &[[usize; 2]],
    functions: &[Vec<Function>; 2],
) -> Result<usize, String> {
    if let Ok(rank) = wanted.parse::<usize>() {
        let changed = pairs.iter().filter(|pair| pair.changed).count();
        let found = (1..=changed).contains(&rank).then(|| rank - 1);
        return found
            .ok_or(format!("is not among the {changed} changes; an address starts with 0x"));
    }
    let address = wanted.parse::<Address>().ok().filter(|_| wanted.starts_with('0'));
    let offset = |function: &Function| Some(address?.0.wrapping_sub(function.place.address.0));
    let tests: [&dyn Fn(&Function) -> bool; 3] = [
        &|function| function.name.as_deref() == Some(wanted) || offset(function) == Some(0),
        &|function| {
            let rest = function.demangled.as_deref().and_then(|name| name.strip_prefix(wanted));
            function.name.as_deref().map(source_name) == Some(wanted)
                || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        },
        &|function| offset(function).is_some_and(|offset| offset < function.size.into()),
    ];
    for (test, side) in tests.into_iter().flat_map(|test| [(test, 1), (test, 0)]) {
        if let Some(found) = ends.iter().position(|ends| test(&functions[side][ends[side]])) {
            return Ok(found);
        }
        if functions[side].iter().any(test) {
            return Err(format!("is only in the {} build", ["old", "new"][side]));
        }
    }
    Err("is no name or address of a function in either build".into())
}
