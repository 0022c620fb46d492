//! Progress and warnings on standard error. The bar shows only on a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use etymon::text::printable;
use etymon::{Error, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

const MEASURED: &str = "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left";
const COUNTED: &str = "{spinner} {msg}, {human_pos} done, {elapsed}";
const TIMED: &str = "{spinner} {msg}, {elapsed}";

/// The bar that was made last. Other text must make way for it.
static LATEST: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// A bar during a stage whose length is known, and a spinner at all other times.
pub struct Bar {
    bar: ProgressBar,
    /// The spinner's text and template.
    resting: (String, &'static str),
}

impl Bar {
    pub fn new() -> Self {
        Self::named("working")
    }

    pub fn named(work: &str) -> Self {
        Self::on(ProgressBar::no_length(), work, TIMED).ticking()
    }

    /// For inputs whose number is known only at the end.
    pub fn counting(work: &str) -> Self {
        Self::on(ProgressBar::no_length(), work, COUNTED).ticking()
    }

    /// For work that prints results as it goes. On a terminal, those show the progress. It is drawn
    /// only when it advances, so that it leaves a pager alone.
    pub fn beside_output(work: &str) -> Self {
        let is_seen = io::stdout().is_terminal();
        Self::on(
            if is_seen { ProgressBar::hidden() } else { ProgressBar::no_length() },
            work,
            COUNTED,
        )
    }

    fn on(bar: ProgressBar, work: &str, template: &'static str) -> Self {
        let bar = bar.with_finish(ProgressFinish::AndClear);
        *LATEST.lock().expect("nothing panics there") = Some(bar.downgrade());
        let this = Self { bar, resting: (printable(work).into_owned(), template) };
        this.rest();
        this
    }

    fn ticking(self) -> Self {
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
        self
    }

    fn show(&self, text: &str, template: &str) {
        self.bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        self.bar.set_message(text.to_owned());
    }

    fn rest(&self) {
        self.show(&self.resting.0, self.resting.1);
        self.bar.unset_length();
    }
}

impl Progress for Bar {
    fn stage(&self, name: &str, total: u64) {
        self.bar.set_position(0);
        self.bar.reset_eta();
        if total == 0 {
            self.show(&printable(name), TIMED);
            self.bar.unset_length();
        } else {
            self.bar.set_length(total);
            self.show(&printable(name), MEASURED);
        }
    }

    fn advance(&self, steps: u64) {
        self.bar.inc(steps);
        if self.bar.length().is_some_and(|total| self.bar.position() >= total) {
            self.rest();
        }
    }

    fn note(&self, line: &str) {
        say(printable(line));
    }
}

/// Shows a spinner during work that tells nothing of its progress.
pub fn waiting<T>(work: &str, job: impl FnOnce() -> T) -> T {
    let _bar = Bar::named(work);
    job()
}

fn latest() -> Option<ProgressBar> {
    LATEST.lock().expect("nothing panics there").as_ref()?.upgrade()
}

/// Takes the bar off the terminal while `write` prints whole lines.
pub fn aside<T>(write: impl FnOnce() -> T) -> T {
    match latest() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Ends the bar, for results that are printed before it is dropped.
pub fn clear() {
    latest().inspect(|bar| bar.finish_and_clear());
}

/// A log that is full or closed must not cost the work, so a failure to write is ignored.
pub fn say(line: impl Display) {
    aside(|| _ = writeln!(io::stderr(), "{line}"));
}

pub fn warn(path: &std::path::Path, warnings: &[String]) {
    const SHOWN: usize = 10;
    for warning in warnings.iter().take(SHOWN) {
        say(format!("warning: {}", Error::new(path, warning)));
    }
    if warnings.len() > SHOWN {
        let more = format!("and {} more", warnings.len() - SHOWN);
        say(format!("warning: {}", Error::new(path, more)));
    }
}
