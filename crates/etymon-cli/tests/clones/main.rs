//! The commands that turn source into vectors: `embed`, `clones`, `eval clones` and `train source`.

mod embed;
mod evaluation;
mod groups;
#[allow(dead_code, reason = "the rest is for the tests of machine code")]
#[path = "../binaries/support.rs"]
mod support;

use serde_json::{Value, json};
use support::Bench;

/// A bench with the folders `original`, and `fork`, which has edited copies of some functions.
fn bench() -> Bench {
    let bench = Bench::new();
    bench.shell(concat!("cp -r '", env!("CARGO_MANIFEST_DIR"), "'/tests/clones/fixtures/* ."));
    bench
}

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

/// Twelve solutions each of the problems `labels`. One small statement tells the problem, and two
/// larger ones, which are as rare but which another problem has too, hide it.
fn exercises(labels: std::ops::Range<usize>) -> String {
    let solution = |label: usize, number: usize| {
        let (first, second) = (label / 2 * 10 + number % 4, label / 2 * 10 + number % 3);
        let code = format!(
            "int main() {{ int n, s; scanf(\"%d\", &n); s = n % {};
               trace{first}(\"step {first} begins here\", state{first}.depth{first});
               check{second}(\"and {second} looks fine\", limits{second}->most{second}); }}",
            label + 3
        );
        json!({"id": format!("{label}/{number}"), "language": "c", "label": label, "code": code})
    };
    lines(labels.flat_map(|label| (0..12).map(move |number| solution(label, number))))
}
