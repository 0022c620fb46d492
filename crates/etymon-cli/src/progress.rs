//! Progress and warnings on standard error. The bar shows only on a terminal.

use etymon::text::printable;
use etymon::{Error, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left")
            .expect("the template is valid");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }
}

impl Progress for Bar {
    fn stage(&self, name: &str, total: u64) {
        self.0.reset();
        self.0.set_length(total);
        self.0.set_message(name.to_owned());
    }

    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }

    fn note(&self, line: &str) {
        self.0.suspend(|| eprintln!("{}", printable(line)));
    }
}

pub fn warn(path: &std::path::Path, warnings: &[String]) {
    const SHOWN: usize = 10;
    for warning in warnings.iter().take(SHOWN) {
        eprintln!("warning: {}", Error::new(path, warning));
    }
    if warnings.len() > SHOWN {
        eprintln!("warning: {}", Error::new(path, format!("and {} more", warnings.len() - SHOWN)));
    }
}
