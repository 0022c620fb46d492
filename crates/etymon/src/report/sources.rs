//! The details of `scan` and `clones`: the code that they speak of.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use etymon_core::progress::Progress;
use serde::Serialize;
use serde_json::json;

use super::{Job, Report, chunks, title_of};
use crate::classifier::functions::sources;
use crate::clones::Clones;
use crate::known::Match;
use crate::scan::{Finding, Scan};
use crate::sources::{Language, Source, language_of};

/// Lines shown before a function's name, where its type and its comment are.
const LEADING_LINES: u32 = 3;
/// Lines shown on each side of an alert.
const ALERT_LINES: u32 = 12;
const ALL_LINES: RangeInclusive<u32> = 1..=u32::MAX;

/// Some lines of a file, or of one of its records.
struct Wanted<'a> {
    path: &'a str,
    record: Option<&'a str>,
    lines: RangeInclusive<u32>,
}

#[derive(Clone, Serialize)]
struct Excerpt {
    first_line: u32,
    is_python: bool,
    text: String,
}

impl Report {
    /// Adds the result of scanning `paths`. `feedback` is the file of answers, if the user chose it.
    pub fn scanned(
        &mut self,
        paths: &[PathBuf],
        scan: &Scan,
        feedback: Option<&Path>,
        progress: &dyn Progress,
    ) {
        let excerpts = excerpts(&Vec::from_iter(scan.findings.iter().map(wanted)));
        let known = |it: &Match| json!({"summary": it.summary(), "remedies": it.remedies()});
        let detail = |row: usize| {
            let finding = &scan.findings[row];
            let known = Vec::from_iter(finding.known.iter().map(known));
            json!({"code": excerpts[row], "known": known})
        };
        #[derive(Serialize)]
        struct Document<'a> {
            #[serde(flatten)]
            scan: &'a Scan,
            feedback_file: Option<String>,
        }
        let document =
            Document { scan, feedback_file: feedback.map(|it| it.display().to_string()) };
        self.add(Job::Scan, title_of(paths), &document, chunks(excerpts.len(), detail, progress));
    }

    /// Adds the clones found in `paths`.
    pub fn clones(&mut self, paths: &[PathBuf], clones: &Clones, progress: &dyn Progress) {
        let members = clones.groups.iter().flat_map(|group| &group.members);
        let wanted = members.map(|member| &member.location).map(|location| {
            let lines = location.function.as_ref().map_or(ALL_LINES, |it| it.line..=it.end_line);
            Some(Wanted { path: &location.path, record: location.id.as_deref(), lines })
        });
        let excerpts = excerpts(&Vec::from_iter(wanted));
        let details = chunks(excerpts.len(), |row| &excerpts[row], progress);
        self.add(Job::Clones, title_of(paths), clones, details);
    }
}

fn wanted(finding: &Finding) -> Option<Wanted<'_>> {
    let lines = match (finding.line?, finding.end_line) {
        _ if finding.record => ALL_LINES,
        (line, Some(end)) => line.saturating_sub(LEADING_LINES).max(1)..=end,
        (line, None) => line.saturating_sub(ALERT_LINES).max(1)..=line.saturating_add(ALERT_LINES),
    };
    Some(Wanted { path: &finding.path, record: finding.record.then_some(&finding.id), lines })
}

/// Reads each file once. One that can no longer be read gives no excerpt, and the page says so.
fn excerpts(wanted: &[Option<Wanted>]) -> Vec<Option<Excerpt>> {
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for (row, it) in wanted.iter().enumerate().filter_map(|(row, it)| Some((row, it.as_ref()?))) {
        by_source.entry((it.path, it.record)).or_default().push((row, &it.lines));
    }
    let mut paths = Vec::from_iter(by_source.keys().map(|&(path, _)| path));
    paths.dedup();
    let cut = |source: Source| {
        let path = source.path.display().to_string();
        let language = match &source.record {
            Some(_) => Some(source.language),
            None => language_of(&source.path),
        };
        let rows = by_source.get(&(path.as_str(), source.record.as_ref().map(|it| it.id.as_str())));
        let lines = Vec::from_iter(source.code.lines());
        let excerpt = |&(row, range): &(usize, &RangeInclusive<u32>)| {
            let first_line = (*range.start()).max(1);
            let kept = &lines[..lines.len().min(*range.end() as usize)];
            let text = kept.get(first_line as usize - 1..).unwrap_or_default().join("\n");
            (row, Excerpt { first_line, is_python: language == Some(Language::Python), text })
        };
        Ok(Vec::from_iter(rows.into_iter().flatten().map(excerpt)))
    };
    let mut excerpts = vec![None; wanted.len()];
    // Only the text is needed, so any language will do for a file whose name tells none.
    for (row, excerpt) in sources(&paths, Some(Language::C)).in_parallel(cut).flatten().flatten() {
        excerpts[row].get_or_insert(excerpt);
    }
    excerpts
}
