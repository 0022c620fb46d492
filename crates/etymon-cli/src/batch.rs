//! What all commands do alike: count failures, print JSON lines, and choose the exit code.

use std::fmt::Display;
use std::io::{self, Write};

use etymon::Progress;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::progress::{Bar, say};

/// How many errors are remembered for a report.
const KEPT_ERRORS: usize = 100;

/// How many inputs were done, and how many failed.
#[derive(Default)]
pub struct Tally {
    done: usize,
    failed: usize,
    has_findings: bool,
    errors: Vec<String>,
}

impl Tally {
    /// For a command whose single job was done.
    pub fn success() -> Self {
        Self { done: 1, ..Self::default() }
    }

    /// Counts one input, and reports it on standard error if it failed.
    pub fn record<T>(&mut self, result: Result<T, impl Display>) -> Option<T> {
        match &result {
            Ok(_) => self.done += 1,
            Err(error) => {
                self.failed += 1;
                say(format!("error: {error}"));
                self.errors.extend((self.failed <= KEPT_ERRORS).then(|| error.to_string()));
            }
        }
        result.ok()
    }

    /// Runs a job that tells of each input as it is done, and shows their count meanwhile.
    pub fn watch<T>(
        &mut self,
        work: &str,
        job: impl FnOnce(&mut dyn FnMut(etymon::Result<()>)) -> T,
    ) -> T {
        let bar = Bar::counting(work);
        job(&mut |outcome| {
            self.record(outcome);
            bar.advance(1);
        })
    }

    pub fn errors(&self) -> Vec<String> {
        let more = self.failed - self.errors.len();
        self.errors.iter().cloned().chain((more > 0).then(|| format!("and {more} more"))).collect()
    }

    /// The job found what the user asked it to fail on.
    pub fn fail_for_findings(&mut self) {
        self.has_findings = true;
    }

    pub fn has_failures(&self) -> bool {
        self.failed > 0
    }

    pub fn exit_code(&self) -> u8 {
        match (self.done, self.failed) {
            _ if self.has_findings => 3,
            (_, 0) => 0,
            (0, _) => 2,
            _ => 1,
        }
    }
}

/// Also escapes the characters that JSON allows and a terminal would obey.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if fragment.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return out.write_all(fragment.as_bytes());
        }
        for part in fragment.split_inclusive(etymon::text::acts) {
            match part.char_indices().next_back().filter(|&(_, last)| etymon::text::acts(last)) {
                Some((end, last)) => write!(out, "{}\\u{:04x}", &part[..end], u32::from(last))?,
                None => out.write_all(part.as_bytes())?,
            }
        }
        Ok(())
    }
}

pub fn write_json_line(out: &mut impl Write, document: &impl Serialize) -> io::Result<()> {
    document.serialize(&mut Serializer::with_formatter(&mut *out, Inert))?;
    writeln!(out)
}
