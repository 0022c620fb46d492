//! CSV files, as record files or as lists of labelled files.

use std::path::{Path, PathBuf};

use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::{About, Error, Result};
use serde_json::{Map, Value};

use super::{Language, Record, Source, as_text, at_line, read_text};

/// The headings that public data sets give to our fields.
const OTHER_HEADINGS: [(&str, &[&str]); 4] = [
    ("code", &["func", "before", "func_before"]),
    ("after", &["func_after"]),
    ("label", &["target", "class", "family"]),
    ("path", &["file"]),
];

/// How far down the headings are looked for, past a title or a spreadsheet's `sep=;`.
const TITLE_LINES: usize = 10;

pub struct Table {
    path: PathBuf,
    headings: Vec<String>,
    reader: csv::Reader<std::io::Cursor<String>>,
}

pub fn is_table(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("csv") || it.eq_ignore_ascii_case("tsv"))
}

/// The headings under our names, if the first row has `code` or `path` when it is cut at `delimiter`.
fn headings(text: &str, delimiter: u8) -> Option<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
    let mut headings =
        Vec::from_iter(reader.headers().ok()?.iter().map(|it| it.trim().to_lowercase()));
    for (ours, others) in OTHER_HEADINGS {
        let place = |name: &&str| headings.iter().position(|heading| heading == name);
        if let Some(place) = [ours].iter().chain(others).find_map(place) {
            headings[place] = ours.into();
        }
    }
    headings.iter().any(|heading| heading == "code" || heading == "path").then_some(headings)
}

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let text = read_text(path, SIDE_FILE_BYTES)?;
        let mut text = text.ok_or("is not text in UTF-8").about(path)?;
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
        let found = starts.take(TITLE_LINES).enumerate().find_map(|(titles, start)| {
            let at =
                |delimiter| Some((titles, start, delimiter, headings(&text[start..], delimiter)?));
            [b',', b';', b'\t'].into_iter().find_map(at)
        });
        let (titles, start, delimiter, headings) =
            found.ok_or("has no heading `code` or `path` in its first rows").about(path)?;
        // The titles become empty lines, so that each row keeps its number.
        text.replace_range(..start, &"\n".repeat(titles));
        let mut reader = csv::ReaderBuilder::new();
        let reader =
            reader.delimiter(delimiter).flexible(true).from_reader(std::io::Cursor::new(text));
        Ok(Self { path: path.to_owned(), headings, reader })
    }

    pub fn has(&self, heading: &str) -> bool {
        self.headings.iter().any(|own| own == heading)
    }

    /// The line and the cells of each row, without those that are empty.
    pub fn into_rows(self) -> impl Iterator<Item = Result<(usize, Map<String, Value>)>> + Send {
        let Self { path, headings, reader } = self;
        let read = move |row: csv::Result<csv::StringRecord>| {
            let row = row.about(&path)?;
            let line = row.position().map_or(0, |position| position.line() as usize);
            let is_filled = |cell: &str| !cell.trim().is_empty();
            if row.iter().skip(headings.len()).any(is_filled) {
                return Err(at_line(
                    &path,
                    line,
                    "has more cells than headings; is a quote missing?",
                ));
            }
            let cells = headings.iter().zip(&row).filter(|(_, cell)| is_filled(cell));
            Ok((line, Map::from_iter(cells.map(|(name, cell)| (name.clone(), cell.trim().into())))))
        };
        reader
            .into_records()
            .map(read)
            .filter(|row| !row.as_ref().is_ok_and(|(_, cells)| cells.is_empty()))
    }

    pub fn into_records(
        self,
        language: Option<Language>,
    ) -> Result<impl Iterator<Item = Result<Source>> + Send> {
        let path = self.path.clone();
        if !self.has("code") {
            return Err(Error::new(path, "has no heading `code`"));
        }
        if !self.has("language") && language.is_none() {
            return Err(Error::new(
                path,
                "has no heading `language`; add one, or give `--language`",
            ));
        }
        Ok(self.into_rows().map(move |row| {
            let (line, mut fields) = row?;
            let mut take = |name: &str| fields.remove(name).as_ref().and_then(as_text);
            let (id, code, own) = (take("id"), take("code"), take("language"));
            let fail = |cause: &str| at_line(&path, line, cause);
            let own = own
                .map(|name| name.parse::<Language>())
                .transpose()
                .map_err(|cause| fail(&cause))?;
            Ok(Source {
                path: path.clone(),
                language: own.or(language).ok_or_else(|| fail("has no language"))?,
                code: code.ok_or_else(|| fail("has no code"))?,
                record: Some(Record { id: id.unwrap_or_else(|| line.to_string()), line, fields }),
            })
        }))
    }
}
