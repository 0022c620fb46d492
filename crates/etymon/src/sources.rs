//! The one reader of source code: files, folders and record files.

mod confined;
pub(crate) mod table;

use std::fmt::{self, Display};
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::limits::source::{FOLDER_FILE_BYTES, MEAN_LINE_BYTES, RECORD_BYTES, TEXT_BYTES};
use etymon_core::text::with_line_feeds;
use etymon_core::{About, Error, Result, confinement, files};
pub use etymon_source::{Function, Language, Node, Role, Span, Tree, subtokens};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How much is read before the threads work on it.
const BATCH_BYTES: usize = 16 << 20;
const BATCH_SOURCES: usize = 4096;

/// One source file, or one record.
#[derive(Debug, Clone)]
pub struct Source {
    pub path: PathBuf,
    pub language: Language,
    pub code: String,
    pub record: Option<Record>,
}

#[derive(Debug, Clone)]
pub struct Record {
    pub id: String,
    /// Its line in the record file, from 1.
    pub line: usize,
    /// Its other fields, such as `label`, `package` and `split`.
    pub fields: Map<String, Value>,
}

/// The files of folders that were passed over.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub binary: usize,
    pub minified: usize,
    pub huge: usize,
}

/// The sources under some paths, in a fixed order. A bad one is an error, and the rest follow.
pub struct Sources {
    pub skipped: Skipped,
    paths: std::vec::IntoIter<PathBuf>,
    language: Option<Language>,
    /// A larger file in a folder is skipped.
    pub(crate) largest: u64,
    folder: Option<(PathBuf, ignore::Walk)>,
    records: Option<Box<dyn Iterator<Item = Result<Source>> + Send>>,
}

impl Source {
    pub fn parse(&self) -> Result<Tree> {
        etymon_source::parse(self.language, &self.code).map_err(|cause| self.error(cause))
    }

    /// An error that names the file, and a record's line.
    pub fn error(&self, cause: impl Display) -> Error {
        match &self.record {
            Some(record) => at_line(&self.path, record.line, cause),
            None => Error::new(&self.path, cause),
        }
    }

    /// A record's field as text, whether it is written as a string or as a number.
    pub fn field(&self, name: &str) -> Option<String> {
        as_text(self.record.as_ref()?.fields.get(name)?)
    }
}

pub fn is_record_file(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst") || table::is_table(path)
}

/// The language that a file's name tells.
pub fn language_of(path: &Path) -> Option<Language> {
    // `.C` is C++, so the case as written comes first.
    let extension = path.extension()?.to_str()?;
    Language::of_extension(extension).or_else(|| Language::of_extension(&extension.to_lowercase()))
}

impl Sources {
    /// `language` is that of files given by name, and of records that state none.
    pub fn new(paths: &[impl AsRef<Path>], language: Option<Language>) -> Self {
        let paths = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_owned())).into_iter();
        Self {
            skipped: Skipped::default(),
            paths,
            language,
            largest: FOLDER_FILE_BYTES,
            folder: None,
            records: None,
        }
    }

    /// Does `work` for each source on all threads, and gives the results in order.
    pub fn in_parallel<T: Send>(
        &mut self,
        work: impl Fn(Source) -> Result<T> + Sync,
    ) -> impl Iterator<Item = Result<T>> {
        let next_batch = move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES
                && batch.len() < BATCH_SOURCES
                && let Some(source) = self.next()
            {
                bytes += source.as_ref().map_or(0, |source| source.code.len());
                batch.push(source);
            }
            let batch = batch.into_par_iter().inspect(|_| crate::checkpoint());
            let done: Vec<_> = batch.map(|source| work(source?)).collect();
            (!done.is_empty()).then_some(done)
        };
        std::iter::from_fn(next_batch).flatten()
    }

    /// Starts on a folder or a record file, or reads a source file.
    fn open(&mut self, path: PathBuf) -> Result<Option<Source>> {
        if path.metadata().about(&path)?.is_dir() {
            let mut walk = ignore::WalkBuilder::new(&path);
            walk.require_git(false).git_global(false).sort_by_file_name(Ord::cmp);
            // Outside a repository, the folders above have no say.
            let absolute = path.canonicalize().about(&path)?;
            walk.parents(absolute.ancestors().any(|folder| folder.join(".git").exists()));
            if confinement::is_confined() {
                confined::read_rules_inside(&mut walk, &path, absolute);
            }
            self.folder = Some((path, walk.build()));
            return Ok(None);
        }
        if table::is_table(&path) {
            self.records = Some(Box::new(table::Table::open(&path)?.into_records(self.language)?));
            return Ok(None);
        }
        if is_record_file(&path) {
            let (mut file, language) = (RecordFile::open(path)?, self.language);
            self.records = Some(Box::new(std::iter::from_fn(move || file.next(language))));
            return Ok(None);
        }
        let unknown = "is not named like C, C++, Java or Python source, or like a record file";
        let language = self.language.or(language_of(&path)).ok_or(unknown).about(&path)?;
        let code =
            read_text(&path, TEXT_BYTES)?.ok_or("is binary, and not source code").about(&path)?;
        Ok(Some(Source { path, language, code, record: None }))
    }

    fn read_found(&mut self, entry: ignore::DirEntry) -> Result<Option<Source>> {
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
        let path = entry.into_path();
        let Some(language) = language_of(&path).filter(|_| is_file) else { return Ok(None) };
        let count = if path.metadata().about(&path)?.len() > self.largest {
            &mut self.skipped.huge
        } else {
            match read_text(&path, TEXT_BYTES)? {
                None => &mut self.skipped.binary,
                Some(code) if is_minified(&code) => &mut self.skipped.minified,
                Some(code) => return Ok(Some(Source { path, language, code, record: None })),
            }
        };
        *count += 1;
        Ok(None)
    }
}

impl Iterator for Sources {
    type Item = Result<Source>;

    fn next(&mut self) -> Option<Result<Source>> {
        loop {
            if let Some(record) = self.records.as_mut().and_then(Iterator::next) {
                return Some(record);
            }
            self.records = None;
            let found =
                self.folder.as_mut().and_then(|(path, walk)| Some(walk.next()?.about(path)));
            let source = match found {
                Some(entry) => entry.and_then(|entry| self.read_found(entry)),
                None => {
                    self.folder = None;
                    let path = self.paths.next()?;
                    self.open(path)
                }
            };
            if let Some(source) = source.transpose() {
                return Some(source);
            }
        }
    }
}

/// The file's text, unless it is binary.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    let text = with_line_feeds(UTF_8.decode(&files::read(path, limit)?).0);
    Ok((!text.contains('\0')).then_some(text))
}

fn is_minified(code: &str) -> bool {
    // A short file may well be one line.
    const SHORT_LINES: usize = 10;
    code.len() > MEAN_LINE_BYTES * code.lines().count().max(SHORT_LINES)
}

pub(crate) fn at_line(path: &Path, line: usize, cause: impl Display) -> Error {
    Error::new(path, format!("line {line}: {cause}"))
}

pub(crate) fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

pub(crate) struct RecordFile {
    path: PathBuf,
    reader: Box<dyn BufRead + Send>,
    line: usize,
}

#[derive(Deserialize)]
#[serde(expecting = "a record such as {\"id\": ..., \"language\": ..., \"code\": ...}")]
struct WrittenRecord {
    #[serde(default)]
    id: Value,
    language: Option<Language>,
    /// A fix pair reads as its flawed side.
    #[serde(alias = "before")]
    code: String,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

impl RecordFile {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let mut file = BufReader::new(files::open(&path, u64::MAX)?);
        let reader: Box<dyn BufRead + Send> = match Encoding::for_bom(file.fill_buf().about(&path)?)
        {
            _ if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("zst")) => {
                Box::new(BufReader::new(zstd::Decoder::with_buffer(file).about(&path)?))
            }
            // PowerShell's `>` writes UTF-16.
            Some((encoding, _)) if encoding != UTF_8 => {
                Box::new(Cursor::new(files::read_utf8(&path, SIDE_FILE_BYTES)?))
            }
            _ => Box::new(file),
        };
        Ok(Self { path, reader, line: 0 })
    }

    fn next(&mut self, language: Option<Language>) -> Option<Result<Source>> {
        let written = self.next_record()?;
        Some(written.and_then(|it| self.source(it, language).map_err(|cause| self.error(cause))))
    }

    /// An error about the record that was read last.
    pub(crate) fn error(&self, cause: impl Display) -> Error {
        at_line(&self.path, self.line, cause)
    }

    pub(crate) fn next_record<T: DeserializeOwned>(&mut self) -> Option<Result<T>> {
        loop {
            self.line += 1;
            let record = match self.read_line() {
                Ok(bytes) if bytes.is_empty() => return None,
                Ok(bytes) if bytes.trim_ascii().is_empty() => continue,
                Ok(bytes) => Self::decode(&bytes),
                Err(cause) => {
                    self.reader = Box::new(std::io::empty()); // Nothing follows a damaged frame.
                    Err(cause.to_string())
                }
            };
            return Some(record.map_err(|cause| self.error(cause)));
        }
    }

    /// Of a line that is too long, one byte more than the limit.
    fn read_line(&mut self) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.reader).take(RECORD_BYTES + 1).read_until(b'\n', &mut bytes)?;
        if !bytes.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
        }
        Ok(bytes)
    }

    fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
        if bytes.len() as u64 > RECORD_BYTES {
            return Err(format!("is longer than the limit of {} MiB", RECORD_BYTES >> 20));
        }
        serde_json::from_str(UTF_8.decode(bytes).0.trim_end())
            .map_err(|error| error.to_string().replace("at line 1 column", "at column"))
    }

    fn source(&self, written: WrittenRecord, language: Option<Language>) -> Result<Source, String> {
        let id = as_text(&written.id).unwrap_or_else(|| self.line.to_string());
        Ok(Source {
            path: self.path.clone(),
            language: written.language.or(language).ok_or("missing field `language`")?,
            code: written.code,
            record: Some(Record { id, line: self.line, fields: written.fields }),
        })
    }
}

impl Skipped {
    pub fn total(&self) -> usize {
        self.binary + self.minified + self.huge
    }
}

impl Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { binary, minified, huge } = self;
        write!(out, "skipped files: {binary} binary, {minified} minified, {huge} huge")
    }
}
