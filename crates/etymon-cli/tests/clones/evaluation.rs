//! `etymon eval clones` and `etymon train source`.

use serde_json::{Value, json};

use crate::support::Bench;
use crate::{bench, exercises, lines};

fn figures(bench: &Bench, arguments: &str, column: &str) -> Vec<f64> {
    let report = bench.documents(&format!("eval clones {arguments}")).remove(0);
    let figures = report["figures"].as_array().unwrap().iter();
    figures.map(|figure| figure[column].as_f64().unwrap()).collect()
}

fn assert_near(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
}

/// The expected values are from NumPy, scikit-learn and pyprg.
#[test]
fn scores_outside_vectors_and_the_baseline_as_other_implementations_do() {
    let bench = bench();
    let codes = ["a + b", "a + c + c", "d * b", "d * e", "d * e + a", "b * c"];
    let vectors = [[1.0, 0.1], [2.0, 1.0], [0.2, 3.0], [-1.0, 1.1], [0.5, 0.6], [-1.0, 0.3]];
    let record =
        |id: usize| json!({"id": id, "language": "python", "label": id / 3, "code": codes[id]});
    bench.write("records.jsonl", lines((0..6).map(record)));
    let line = |id: usize| json!({"id": id.to_string(), "vector": vectors[id]});
    bench.write("vectors.jsonl", lines((0..6).rev().map(line)));
    let arguments = "records.jsonl --vectors vectors.jsonl";
    assert_near(&figures(&bench, arguments, "value"), &[0.33333, 0.58995, 0.09481]);
    assert_near(&figures(&bench, arguments, "baseline"), &[0.33333, 0.58005, -0.37593]);

    let refused = |lines: String, cause: &str| {
        bench.write("vectors.jsonl", lines);
        bench.refuses(&format!("eval clones {arguments}"), &["vectors.jsonl", cause]);
    };
    refused(lines((0..5).map(line)), "no vector for the record `5`");
    refused(lines((0..5).map(line).chain([json!({"id": 5, "vector": [1]})])), "has length 1");
    refused(lines([line(0), Value::Null]), "line 2");
}

#[test]
fn training_learns_what_tells_problems_apart() {
    let bench = bench();
    bench.write("train.jsonl", exercises(0..12));
    bench.write("valid.jsonl", exercises(12..16));
    bench.write("test.jsonl", exercises(16..20));
    let score = |steps: u32| {
        let recipe = format!(
            "vocabulary = 1000\nfewest_holders = 3\nembedded = 100\ntemperature = 0.1
             dropout = 0.1\nreal_share = 0.1\n[layout]\nsketch = 128\nlearned = 8\nlearned_share = 0.2
             [schedule]\nsteps = {steps}\nbatch = 48\nlearning_rate = 0.05\nweight_decay = 0.0
             validate_every = 20"
        );
        bench.write("recipe.toml", recipe);
        let train = "train source train.jsonl --validation valid.jsonl --real original";
        let trained = bench.documents(&format!("{train} --recipe recipe.toml -o models")).remove(0);
        assert!(trained["card"].as_str().unwrap().contains("144 records with 12 labels"));
        figures(&bench, "test.jsonl --model models/source.safetensors", "value")
    };
    let (before, after) = (score(1), score(60));
    assert!(before[0] < 0.7 && after[0] > 0.95, "{before:?} {after:?}");

    bench.documents("embed test.jsonl --model models/source.safetensors --npy test.npy");
    assert_near(&figures(&bench, "test.jsonl --vectors test.npy", "value"), &after);
    bench.refuses("eval clones train.jsonl --vectors test.npy", &["48 rows for 144 records"]);
    bench.write("one.jsonl", exercises(0..1));
    bench.refuses("eval clones one.jsonl", &["one.jsonl", "two different labels"]);
    bench.refuses("train source one.jsonl --validation valid.jsonl -o models", &["two labels"]);
}
