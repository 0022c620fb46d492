//! `etymon embed` on source.

use serde_json::{Value, json};

use crate::{bench, lines};

const AUTOENCODER_RECIPE: &str = r#"
    vocabulary = 200
    ngrams = 1
    weighting = "tf-idf"
    hidden = []
    dimensions = 16
    schedule = { steps = 60, batch = 16, learning_rate = 0.01, weight_decay = 0.0, validate_every = 60 }
"#;

fn vector(line: &Value) -> Vec<f32> {
    serde_json::from_value(line["vector"].clone()).unwrap()
}

fn dot(a: &Value, b: &Value) -> f32 {
    vector(a).iter().zip(vector(b)).map(|(a, b)| a * b).sum()
}

fn cosine(a: &Value, b: &Value) -> f32 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

#[test]
fn an_edited_copy_is_nearest_to_its_original_in_every_language() {
    let bench = bench();
    let originals = bench.documents("embed original");
    let nearest = |copy: &Value| {
        assert!((dot(copy, copy) - 1.0).abs() < 1e-3);
        let best = originals.iter().max_by(|a, b| cosine(a, copy).total_cmp(&cosine(b, copy)));
        json!([copy["name"], best.unwrap()["name"], best.unwrap()["line"]])
    };
    assert_eq!(
        Value::from_iter(bench.documents("embed fork").iter().map(nearest)),
        json!([
            ["load", "parse", 2],
            ["map_room", "table_capacity", 39],
            ["map_reserve", "table_grow", 3],
            ["hops", "distances", 1],
            ["coalesce", "merge", 1]
        ])
    );
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let bench = bench();
    let before = bench.run("embed original/spans.py").out;
    let text = String::from_utf8(bench.read("original/spans.py")).unwrap();
    bench.write("original/spans.py", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(before.lines().count(), 2);
    assert_eq!(bench.run("embed original/spans.py --threads 1").out, before);
}

#[test]
fn a_record_is_one_vector_and_a_bad_one_costs_only_itself() {
    let bench = bench();
    let code = String::from_utf8(bench.read("original/table.c")).unwrap();
    let good = lines([json!({"id": "a", "language": "c", "label": 7, "code": code})]);
    let empty = lines([json!({"id": "empty", "language": "python", "code": ""})]);
    bench.write("records.jsonl", format!("{good}{{\"id\": \n{empty}"));
    let run = bench.run("embed records.jsonl");
    assert_eq!(run.code, 1);
    assert!(run.errors.contains("records.jsonl: line 2"), "{}", run.errors);
    let found: Vec<Value> = run.out.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(
        json!([found[0]["id"], found[0]["label"], found[1]["id"]]),
        json!(["a", 7, "empty"])
    );
    assert_eq!(vector(&found[0]), vector(&bench.documents("embed original/table.c --per file")[0]));
    assert_eq!(vector(&found[1]), vec![0.0; vector(&found[0]).len()]);
    assert_eq!(bench.run("embed records.jsonl --per function").out.lines().count(), 3);
}

#[test]
fn plain_encodings_count_tokens_and_keep_a_saved_vocabulary() {
    let bench = bench();
    bench.write("a.py", "x = x + 1");
    bench.write("b.py", "y = x");
    let of_files = |options: &str| {
        let found = bench.documents(&format!("embed --per file {options}"));
        Value::from_iter(found.iter().map(|line| line["vector"].clone()))
    };
    // The terms are `=`, `x`, `+`, `1` and `y`.
    let counts = of_files("a.py b.py --model counts --save-vocabulary terms.json");
    assert_eq!(counts, json!([[1, 2, 1, 1, 0], [1, 1, 0, 0, 1]]));
    assert_eq!(of_files("a.py b.py --model one-hot --terms 3"), json!([[1, 1, 1], [1, 1, 0]]));
    assert_eq!(of_files("b.py --model counts --ngrams 2"), json!([[1, 1, 1, 1, 1]]));
    bench.write("c.py", "y = z");
    assert_eq!(
        of_files("c.py --model ids --vocabulary terms.json --length 4"),
        json!([[5, 1, 0, 0]])
    );
    let weighted = of_files("c.py --model tfidf --vocabulary terms.json");
    assert_eq!(weighted, json!([[0.57974, 0.0, 0.0, 0.0, 0.8148]]));
    bench.refuses("embed a.py --model counts --vocabulary a.py", &["a.py", "no vocabulary"]);
    bench.refuses("embed a.py --model counts --ngrams 0", &["--ngrams", "from 1 to"]);
}

#[test]
fn a_numpy_file_has_a_row_for_each_printed_line() {
    let bench = bench();
    let (printed, rows) =
        (bench.documents("embed fork"), bench.documents("embed fork --npy out.npy"));
    assert!(
        rows.iter().zip(&printed).all(|(a, b)| a["name"] == b["name"] && a["vector"].is_null())
    );
    let expected: Vec<f32> = printed.iter().flat_map(vector).collect();
    let file = bench.read("out.npy");
    let (header, data) = file.split_at(128);
    assert!(
        header.starts_with(b"\x93NUMPY\x01\x00\x76\x00{'descr': '<f4'") && header[127] == b'\n'
    );
    assert!(String::from_utf8_lossy(header).contains(&format!("(5, {})", expected.len() / 5)));
    assert_eq!(data.len(), 4 * expected.len());
    let mut numbers = data.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).zip(expected);
    assert!(numbers.all(|(found, expected)| (found - expected).abs() < 1e-5));
}

#[test]
fn says_why_nothing_can_be_embedded() {
    let bench = bench();
    bench.write("script.py", "print(1)");
    bench.write("broken.safetensors", [1; 100]);
    bench.refuses("embed script.py", &["no function", "--per file"]);
    bench.refuses("embed fork --model nonesuch", &["nonesuch", "tfidf"]);
    bench.refuses("embed fork --model broken.safetensors", &["broken.safetensors"]);
    bench.refuses("embed missing.c --npy out.npy", &["missing.c"]);
    assert!(!bench.path("out.npy").exists());
}

#[test]
fn survives_deep_and_broken_code() {
    let bench = bench();
    let nested =
        format!("int f(int x) {{ return {}x{}; }}", "g(-(".repeat(3000), "))".repeat(3000));
    bench.write("deep.c", nested);
    bench.write("long.py", format!("def f(x):\n  return {}x", "x + ".repeat(5000)));
    let text = String::from_utf8(bench.read("fork/map.c")).unwrap();
    let rng = &mut fastrand::Rng::with_seed(1);
    let damaged = |language: &str| {
        let code: String = text.chars().filter(|_| rng.f32() > 0.05).collect();
        json!({"language": language, "code": code})
    };
    bench.write(
        "damaged.jsonl",
        lines(["c", "cpp", "java", "python"].repeat(25).into_iter().map(damaged)),
    );
    assert_eq!(bench.documents("embed deep.c long.py damaged.jsonl").len(), 102);
}

#[test]
fn every_kind_of_model_puts_a_copy_nearer_than_other_code() {
    let bench = bench();
    bench.write("corpus.txt", bench.run("corpus tokens original fork").out.repeat(4));
    bench.write("recipe.toml", AUTOENCODER_RECIPE);
    bench.documents("train autoencoder corpus.txt -o models --recipe recipe.toml");
    bench.write("words.txt", "3 2\nwhile 1 0\ncalloc 1 0.5\nfprintf 0 1\n");
    for model in ["code2vec", "word2vec", "words.txt", "models/autoencoder.safetensors", "tfidf"] {
        let found = bench.documents(&format!("embed original/table.c fork/map.c --model {model}"));
        let [grow, print, _, _, reserve] = &found[..] else { panic!("{model}: {found:?}") };
        assert!(cosine(grow, reserve) > cosine(print, reserve), "{model}");
        let whole = bench.documents(&format!("embed original --per file --model {model}"));
        assert_eq!(whole.len(), 4, "{model}");
        assert!(whole.iter().all(|line| line["name"].is_null() && !vector(line).is_empty()));
    }
}
