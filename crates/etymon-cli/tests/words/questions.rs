//! `etymon words` and `etymon eval analogies`.

use crate::support::Bench;
use crate::word2vec::figure;

#[test]
fn the_shipped_model_knows_assembly_and_c() {
    let bench = Bench::new();
    let best = |question: &str| {
        bench.documents(&format!("words {question}"))[0]["neighbours"][0]["word"].clone()
    };
    assert_eq!(best("analogy jg ja jl"), "jb");
    assert_eq!(best("analogy malloc free fopen"), "fclose");
    assert!(bench.run("words info").out.contains("(MIT)"));
    let report = &bench.documents("eval analogies")[0];
    let [value, baseline] =
        ["value", "baseline"].map(|key| figure(report, "all")[key].as_f64().unwrap());
    assert!(value > baseline + 0.1, "{report}");
    let shipped =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../etymon-assets-3/assets/words.safetensors");
    assert!(std::fs::metadata(shipped).unwrap().len() <= 1 << 20);
}

#[test]
fn an_unknown_word_fails_alone() {
    let run = Bench::new().run("words similar no-such-word malloc -n 3");
    assert_eq!((run.code, run.out.lines().count()), (1, 4));
    assert!(run.errors.contains("does not know the word `no-such-word`"));
}

#[test]
fn a_map_has_the_words_and_arrows_that_were_asked_for() {
    let bench = Bench::new();
    for method in ["pca", "tsne"] {
        let plot =
            format!("words plot malloc --pair rax eax --pair rbx ebx --method {method} -o m.svg");
        assert_eq!(bench.documents(&plot)[0]["points"].as_array().unwrap().len(), 15);
        let svg = String::from_utf8(bench.read("m.svg")).unwrap();
        assert_eq!(["<circle", "<polygon", "NaN"].map(|it| svg.matches(it).count()), [15, 2, 0]);
    }
}

#[test]
fn analogies_are_scored_beside_the_nearest_word() {
    let bench = Bench::new();
    bench.write("m", "5 3\nman 1 0 0\nwoman 0 1 0\nking 1 0 1\nqueen 0 1 1\nduke 1 0 0.9\n");
    bench.write("q", ": royal\nman woman king queen\nman woman boy girl\n");
    let report = &bench.documents("eval analogies q --vectors m")[0];
    assert_eq!(figure(report, "royal")["value"], 1.0);
    assert_eq!(figure(report, "royal")["baseline"], 0.0);
    assert_eq!(figure(report, "questions with known words")["value"], 0.5);
    bench.write("q", ": royal\nman woman king\n");
    bench.refuses("eval analogies q --vectors m", &["q: line 2"]);
}
