//! The results of `embed`, `identify` and `scan` as Parquet, with a row for each function.

mod columns;

use std::io;
use std::path::Path;

use etymon_core::{About, Result, files};
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use crate::embed::{self, Embedding};
use crate::identify::{self, Identification, Likeness};
use crate::known::Verdict;
use crate::scan::Scan;
use crate::sources::as_text;
pub use columns::Output;
use columns::{Cell, Kind, Writer};

const VECTORS: [(&str, Kind); 13] = [
    ("path", Kind::Text),
    ("sha256", Kind::Text),
    ("address", Kind::Text),
    ("size", Kind::Integer),
    ("member", Kind::Text),
    ("section", Kind::Text),
    ("id", Kind::Text),
    ("label", Kind::Text),
    ("line", Kind::Integer),
    ("end_line", Kind::Integer),
    ("name", Kind::Text),
    ("model", Kind::Text),
    ("vector", Kind::Vector),
];

const FUNCTIONS: [(&str, Kind); 17] = [
    ("path", Kind::Text),
    ("sha256", Kind::Text),
    ("arch", Kind::Text),
    ("address", Kind::Text),
    ("size", Kind::Integer),
    ("member", Kind::Text),
    ("section", Kind::Text),
    ("name", Kind::Text),
    ("demangled", Kind::Text),
    ("other_names", Kind::Texts),
    ("origin", Kind::Text),
    ("library", Kind::Text),
    ("confidence", Kind::Number),
    ("match", Kind::Text),
    ("modified", Kind::Flag),
    ("in_place_of", Kind::Text),
    ("model", Kind::Text),
];

const FINDINGS: [(&str, Kind); 20] = [
    ("path", Kind::Text),
    ("sha256", Kind::Text),
    ("address", Kind::Text),
    ("member", Kind::Text),
    ("section", Kind::Text),
    ("id", Kind::Text),
    ("line", Kind::Integer),
    ("end_line", Kind::Integer),
    ("name", Kind::Text),
    ("rank", Kind::Integer),
    ("score", Kind::Number),
    ("flagged", Kind::Flag),
    ("cwe", Kind::Text),
    ("class", Kind::Text),
    ("rule", Kind::Text),
    ("key", Kind::Text),
    ("answer", Kind::Flag),
    ("unfixed", Kind::Texts),
    ("fixed", Kind::Texts),
    ("model", Kind::Text),
];

/// Gives `write` a file, which takes the place of `path` only once it is whole, and if it has rows.
pub fn save(path: &Path, write: impl FnOnce(Output) -> io::Result<usize>) -> Result<usize> {
    let mut file = files::begin(path)?;
    match write(Box::new(&mut file)).about(path)? {
        0 => Ok(0),
        rows => files::finish(file, path).map(|()| rows),
    }
}

/// The hashes of the files that rows came from, each worked out once.
#[derive(Default)]
struct Hashes(FxHashMap<String, Option<String>>);

impl Hashes {
    /// None for a file that cannot be read, as that of an alert need not be.
    fn of(&mut self, path: &str) -> Cell<'_> {
        let read = || {
            let mut hash = Sha256::new();
            io::copy(&mut files::open(path.as_ref(), u64::MAX).ok()?, &mut hash).ok()?;
            Some(format!("{:x}", hash.finalize()))
        };
        Cell::Text(self.0.entry(path.to_owned()).or_insert_with(read).as_deref())
    }
}

fn text(text: &str) -> Cell<'_> {
    Cell::Text(Some(text))
}

fn integer(number: Option<u32>) -> Cell<'static> {
    Cell::Integer(number.map(i64::from))
}

/// The table of `embed`.
pub struct Vectors<'a> {
    writer: Writer<'a, { VECTORS.len() }>,
    hashes: Hashes,
}

impl<'a> Vectors<'a> {
    pub fn new(out: Output<'a>) -> io::Result<Self> {
        let writer = Writer::new(out, "etymon.embed.table/1", VECTORS)?;
        Ok(Self { writer, hashes: Hashes::default() })
    }

    pub fn push(&mut self, Embedding { origin, model, vector }: &Embedding) -> io::Result<()> {
        let (path, place, size, name, source) = match origin {
            embed::Origin::Binary { path, place, size, name } => {
                (path, Some(place), Some(*size), name.as_ref(), None)
            }
            embed::Origin::Source(it) => {
                (&it.path, None, None, it.function.as_ref().map(|it| &it.name), Some(it))
            }
        };
        let function = source.and_then(|it| it.function.as_ref());
        self.writer.push([
            text(path),
            self.hashes.of(path),
            Cell::Text(place.map(|it| it.address.to_string()).as_deref()),
            integer(size),
            Cell::Text(place.and_then(|it| it.member.as_deref())),
            Cell::Text(place.and_then(|it| it.section.as_deref())),
            Cell::Text(source.and_then(|it| it.id.as_deref())),
            Cell::Text(source.and_then(|it| as_text(it.label.as_ref()?)).as_deref()),
            integer(function.map(|it| it.line)),
            integer(function.map(|it| it.end_line)),
            Cell::Text(name.map(String::as_str)),
            text(model),
            Cell::Vector(vector),
        ])
    }

    /// Gives the number of rows.
    pub fn finish(self) -> io::Result<usize> {
        self.writer.finish()
    }
}

/// The table of `identify`.
pub struct Functions<'a> {
    writer: Writer<'a, { FUNCTIONS.len() }>,
    model: String,
}

impl<'a> Functions<'a> {
    /// `model` is what `Identifier::model` gives.
    pub fn new(out: Output<'a>, model: String) -> io::Result<Self> {
        Ok(Self { writer: Writer::new(out, "etymon.identify.table/1", FUNCTIONS)?, model })
    }

    pub fn push(
        &mut self,
        Identification { file, functions, .. }: &Identification,
    ) -> io::Result<()> {
        functions.iter().try_for_each(|function| {
            self.writer.push([
                text(&file.path),
                text(&file.sha256),
                text(file.arch),
                text(&function.place.address.to_string()),
                integer(Some(function.size)),
                Cell::Text(function.place.member.as_deref()),
                Cell::Text(function.place.section.as_deref()),
                Cell::Text(function.name.as_deref()),
                Cell::Text(function.demangled.as_deref()),
                Cell::Texts(&function.other_names),
                Cell::Text(function.origin.map(identify::Origin::as_str)),
                Cell::Text(function.library.as_deref()),
                Cell::Number(function.confidence),
                Cell::Text(function.likeness.map(Likeness::as_str)),
                Cell::Flag(Some(function.modified)),
                Cell::Text(function.in_place_of.as_deref()),
                text(&self.model),
            ])
        })
    }

    /// Gives the number of rows.
    pub fn finish(self) -> io::Result<usize> {
        self.writer.finish()
    }
}

/// The table of `scan`.
pub fn write_findings(out: Output, scan: &Scan) -> io::Result<()> {
    let mut writer = Writer::new(out, "etymon.scan.table/1", FINDINGS)?;
    let mut hashes = Hashes::default();
    for finding in &scan.findings {
        let place = finding.in_binary.as_ref();
        let flaws = |verdict| {
            let known = finding.known.iter().filter(|known| known.verdict == verdict);
            Vec::from_iter(known.map(|known| known.origin.flaw.clone()))
        };
        writer.push([
            text(&finding.path),
            hashes.of(&finding.path),
            Cell::Text(place.map(|it| it.address.to_string()).as_deref()),
            Cell::Text(place.and_then(|it| it.member.as_deref())),
            Cell::Text(place.and_then(|it| it.section.as_deref())),
            text(&finding.id),
            integer(finding.line),
            integer(finding.end_line),
            Cell::Text(finding.name.as_deref()),
            Cell::Integer(Some(finding.rank as i64)),
            Cell::Number(finding.score),
            Cell::Flag(Some(finding.flagged)),
            Cell::Text(finding.cwe.as_deref()),
            Cell::Text(finding.class.as_deref()),
            Cell::Text(finding.rule.as_deref()),
            Cell::Text(finding.key.as_deref()),
            Cell::Flag(finding.answer),
            Cell::Texts(&flaws(Verdict::Unfixed)),
            Cell::Texts(&flaws(Verdict::Fixed)),
            text(&scan.model),
        ])?;
    }
    writer.finish().map(drop)
}
