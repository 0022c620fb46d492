//! The server's work and what it remembers, with no HTTP. Its jobs block.

use std::collections::VecDeque;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etymon::feedback::{self, Answers};
use etymon::report::{Job, Outcome, Report, Settings};
use etymon::{About, Error, Progress, Result};
use serde::Serialize;

use super::upload;

const KEPT_REPORTS: usize = 20;

pub struct Desk {
    settings: Settings,
    uploads: PathBuf,
    pub upload_limit: usize,
    /// Held during a job. Each uses every core, so they take turns.
    turn: Mutex<()>,
    stage: Mutex<Stage>,
    /// The newest first.
    reports: Mutex<VecDeque<Arc<Kept>>>,
}

#[derive(Serialize)]
pub struct Kept {
    id: usize,
    job: Job,
    title: String,
    #[serde(skip)]
    pub report: Report,
    #[serde(skip)]
    answerable: Answers,
}

/// How far the job at work is. A `total` of 0 is unknown.
#[derive(Clone, Default, Serialize)]
pub struct Stage {
    name: String,
    done: u64,
    total: u64,
}

/// A bug in one job leaves nothing half changed, so the next may go on.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Desk {
    pub fn new(settings: Settings, uploads: &Path, upload_limit: usize) -> Self {
        let (turn, stage, reports) = Default::default();
        Self { settings, uploads: uploads.to_owned(), upload_limit, turn, stage, reports }
    }

    /// Makes a report of files on this machine, and returns its id.
    pub fn open(
        &self,
        job: Option<Job>,
        paths: &[PathBuf],
        progress: &dyn Progress,
    ) -> Result<usize> {
        let job = job.unwrap_or_else(|| Job::fitting(paths));
        Ok(self.keep(job, job.run(paths, &self.settings, progress)?))
    }

    /// The same for an upload, whose files are gone when this returns.
    pub fn receive(&self, job: Option<Job>, body: &[u8]) -> Result<usize> {
        let _turn = locked(&self.turn);
        *locked(&self.stage) = Stage::default();
        let folder = tempfile::tempdir_in(&self.uploads).about(&self.uploads)?;
        let paths = upload::unpack(body, folder.path())?;
        let job = job.unwrap_or_else(|| Job::fitting(&paths));
        let prefix = format!("{}{MAIN_SEPARATOR}", folder.path().display());
        let as_uploaded = |text: &str| text.replace(&prefix, "");
        let mut outcome = job
            .run(&paths, &self.settings, self)
            .map_err(|error| Error::new(as_uploaded(&error.subject), as_uploaded(&error.cause)))?;
        outcome.report.leave_out(&prefix);
        outcome.answerable.values_mut().for_each(|answer| answer.path = as_uploaded(&answer.path));
        Ok(self.keep(job, outcome))
    }

    fn keep(&self, job: Job, Outcome { report, answerable }: Outcome) -> usize {
        let mut reports = locked(&self.reports);
        let id = reports.front().map_or(1, |newest| newest.id + 1);
        reports.push_front(Arc::new(Kept { id, job, title: report.title(), report, answerable }));
        reports.truncate(KEPT_REPORTS);
        id
    }

    pub fn reports(&self) -> Vec<Arc<Kept>> {
        locked(&self.reports).iter().cloned().collect()
    }

    pub fn report(&self, id: usize) -> Result<Arc<Kept>> {
        let found = self.reports().into_iter().find(|kept| kept.id == id);
        let cause = format!("is not among the last {KEPT_REPORTS}; open its files again");
        found.ok_or(cause).about(format!("report {id}"))
    }

    pub fn current_stage(&self) -> Stage {
        locked(&self.stage).clone()
    }

    /// As they are now, whoever gave them.
    pub fn answers(&self) -> Result<Answers> {
        let file = &self.settings.feedback;
        if file.exists() { feedback::read(file) } else { Ok(Answers::new()) }
    }

    /// Records `label` for the finding with this `key`, or without one forgets its answer.
    pub fn answer(
        &self,
        id: usize,
        key: &str,
        label: Option<bool>,
        note: Option<String>,
    ) -> Result<()> {
        let answer = self.report(id)?.answerable.get(key).cloned();
        let answer = answer.ok_or("is no finding of this report").about(key)?;
        feedback::record(&self.settings.feedback, answer, label, note).map(drop)
    }
}

impl Progress for Desk {
    fn stage(&self, name: &str, total: u64) {
        *locked(&self.stage) = Stage { name: name.to_owned(), done: 0, total };
    }

    fn advance(&self, steps: u64) {
        locked(&self.stage).done += steps;
    }

    fn note(&self, line: &str) {
        crate::progress::say(etymon::text::printable(line));
    }
}
