//! A reviewer's answers to findings, in a file that a team can commit.
//!
//! It is a record file, a line for each answer. An answer keeps its function's code, so that it
//! still teaches once the flaw is fixed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use etymon_core::limits::binary::SIDE_FILE_BYTES;
use etymon_core::{About, Error, Result, files};
use etymon_source::lexed::Routine;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::classifier::functions::{sources, with_functions};
use crate::scan::Scan;
use crate::sources::{Language, Source, Sources, at_line, is_record_file};

pub(crate) const SCHEMA: &str = "etymon.feedback/1";
const FILE_NAME: &str = "etymon-feedback.jsonl";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    schema: String,
    /// The `key` of the finding.
    pub id: String,
    /// Whether the finding is a real flaw.
    pub label: bool,
    /// Where the function was. These two are for people, and take no part in finding it again.
    pub path: String,
    pub function: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub language: Language,
    pub code: String,
    /// Whatever else a team writes into the file stays there.
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Answer {
    fn of(source: &Source, routine: &Routine) -> Self {
        Self {
            schema: SCHEMA.into(),
            id: key(routine),
            label: false,
            path: source.path.display().to_string(),
            function: routine.name.to_owned(),
            note: None,
            language: source.language,
            code: routine.text.to_owned(),
            others: Map::new(),
        }
    }
}

/// By key.
pub type Answers = BTreeMap<String, Answer>;

/// The file at the root of the repository that we are in, or else in this folder.
pub fn default_file() -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let levels = here.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    PathBuf::from("../".repeat(levels)).join(FILE_NAME)
}

/// A hash of a function's tokens, which moving, reformatting and comments leave as it is.
pub(crate) fn key(routine: &Routine) -> String {
    format!("{:016x}", routine.fingerprint())
}

/// Of two answers for one function, as a merge can leave them, the later line counts.
pub fn read(file: &Path) -> Result<Answers> {
    // The file is written again, so no character of it may be lost in reading.
    let text = files::read_utf8(file, SIDE_FILE_BYTES)?;
    let answer = |(line, number): (&str, usize)| {
        let fail = |cause: &str| at_line(file, number, cause);
        let value: Value =
            serde_json::from_str(line).map_err(|_| fail("is no answer; is a merge unfinished?"))?;
        if value["schema"] != SCHEMA {
            return Err(fail(&format!(
                "has the schema {}, and this etymon reads {SCHEMA}",
                value["schema"]
            )));
        }
        let answer = Answer::deserialize(value).map_err(|error| fail(&error.to_string()))?;
        Ok((answer.id.clone(), answer))
    };
    text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).map(answer).collect()
}

/// Records `label` for a finding, or without one forgets its answer. A finding is `PATH:LINE`,
/// `PATH:FUNCTION` or `RECORDS#ID`. Returns the answer that was recorded or forgotten.
pub fn answer(
    file: &Path,
    finding: &str,
    label: Option<bool>,
    note: Option<String>,
) -> Result<Answer> {
    record(file, find(finding)?, label, note)?.ok_or("has no answer to forget").about(finding)
}

/// What `record` needs for each finding, so that it can be answered after its file has changed or gone.
pub fn prepare(scan: &Scan) -> Answers {
    let answerable = || scan.findings.iter().filter_map(|it| Some((&it.path, it.key.as_ref()?)));
    let (paths, keys): (BTreeSet<_>, BTreeSet<_>) = answerable().unzip();
    let of_source = |source: Source| {
        with_functions(&source, |routines| {
            let listed = routines.iter().filter(|routine| keys.contains(&key(routine)));
            Ok(Vec::from_iter(listed.map(|routine| Answer::of(&source, routine))))
        })
    };
    let mut sources = sources(&Vec::from_iter(paths), None);
    let answers = sources.in_parallel(of_source).flatten().flatten();
    answers.map(|answer| (answer.id.clone(), answer)).collect()
}

/// As `answer`, for a function that has been found. Returns none if there was nothing to forget.
pub fn record(
    file: &Path,
    mut answer: Answer,
    label: Option<bool>,
    note: Option<String>,
) -> Result<Option<Answer>> {
    // Writing replaces the file, and would replace a link to it, so the lock is on its real folder.
    let file = &file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder =
        file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let lock = File::open(folder).about(folder)?;
    lock.lock().about(folder)?;

    let mut answers = if file.exists() { read(file)? } else { Answers::new() };
    let earlier = answers.remove(&answer.id);
    if label.is_none() && earlier.is_none() {
        return Ok(None);
    }
    answer = earlier.unwrap_or(answer);
    if let Some(label) = label {
        (answer.label, answer.note) = (label, note.or(answer.note.take()));
        answers.insert(answer.id.clone(), answer.clone());
    }
    // In the order of their keys, two people's answers seldom meet in a merge.
    let line =
        |answer: &Answer| serde_json::to_string(answer).expect("an answer is plain data") + "\n";
    files::write_atomically(file, answers.values().map(line).collect::<String>().as_bytes())?;
    Ok(Some(answer))
}

fn find(finding: &str) -> Result<Answer> {
    let is_records = |(path, _): &(&str, &str)| is_record_file(Path::new(path));
    let records = finding
        .match_indices('#')
        .map(|(at, _)| (&finding[..at], &finding[at + 1..]))
        .find(is_records);
    let parts = records.or(finding.rsplit_once(':')).filter(|(path, _)| !Path::new(path).is_dir());
    let (path, place) =
        parts.ok_or("is not PATH:LINE, PATH:FUNCTION or RECORDS#ID").about(finding)?;
    let is_meant = |source: &Result<Source>| match source {
        Ok(source) => source.record.as_ref().is_none_or(|record| record.id == place),
        Err(_) => true,
    };
    let missing = || Error::new(path, format!("has no record `{place}`"));
    let source = Sources::new(&[path], None).find(is_meant).ok_or_else(missing)??;
    with_functions(&source, |mut routines| {
        routines.retain(|routine| match place.parse::<u32>() {
            _ if source.record.is_some() => true,
            Ok(line) => (routine.first_line..=routine.lines().1).contains(&line),
            Err(_) => routine.name == place,
        });
        match &routines[..] {
            [routine] => Ok(Answer::of(&source, routine)),
            [] => Err(Error::new(finding, "names no function")),
            several => {
                let places = Vec::from_iter(
                    several.iter().map(|it| format!("{} at line {}", it.name, it.line)),
                );
                Err(Error::new(finding, format!("could be {}", places.join(" or "))))
            }
        }
    })
}
