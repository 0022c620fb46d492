//! `etymon train translator` and `train merge`, on tiny models.

#[allow(dead_code)]
#[path = "../binaries/support.rs"]
mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use etymon::train::read_translator;
use serde_json::{Value, json};
use support::Bench;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const RECIPE: &str = r#"
longest = { input = 8, output = 8 }
validation_pairs = 30
projection_steps = 3
schedule = { steps = 40, batch = 8, learning_rate = 0.008, weight_decay = 0.0, validate_every = 40 }
"#;
const MODEL: &str = r#"
[model]
architecture = "decoder-only"
output_scale = 0.5
decoder = { layers = 1, width = 16, heads = 2, inner = 16, activation = "relu", rotary = 50.0 }
"#;

/// Has a corpus that reverses `words`, a recipe for each tuning, and the pretrained models.
fn bench(words: &[&str]) -> Bench {
    let bench = Bench::new();
    bench.shell(&format!("cp -r {ROOT}/etymon-learn/tests/translate/fixtures/* . && mkdir corpus"));
    write_corpus(&bench, words);
    for (name, method) in [("full", "full"), ("lora", "lora"), ("plus", "lora+")] {
        bench.write(
            name,
            format!("{RECIPE}tuning = {{ method = {method:?}, rank = 2, ratio = 4.0 }}{MODEL}"),
        );
    }
    let vocabulary = json!({ "?": 3, "a": 4, "b": 5, "c": 6, "-": 7 });
    let model = json!({ "type": "WordLevel", "vocab": vocabulary, "unk_token": "?" });
    let tokenizer = json!({ "model": model, "pre_tokenizer": { "type": "Whitespace" } });
    for family in ["t5", "bert", "llama"] {
        bench.write(&format!("{family}/tokenizer.json"), tokenizer.to_string());
    }
    bench
}

fn write_corpus(bench: &Bench, words: &[&str]) {
    let rng = &mut fastrand::Rng::with_seed(0);
    for split in ["training", "validation"] {
        let mut line = |_| {
            let [a, b] = [(); 2].map(|()| rng.choice(words).unwrap());
            format!(
                "{}\n",
                json!({ "input": format!("{a} {b}"), "output": format!("{b} {a}"), "other": 1 })
            )
        };
        bench.write(&format!("corpus/{split}.jsonl"), String::from_iter((0..100).map(&mut line)));
    }
}

/// Trains, and checks that the validation loss fell.
fn train(bench: &Bench, arguments: &str) -> Value {
    let trained = bench.documents(&format!("train translator corpus {arguments}")).remove(0);
    let [before, after] =
        ["loss_before", "loss"].map(|it| trained["figures"][it].as_f64().unwrap());
    assert!(after < 0.95 * before, "{arguments}: {before} to {after}");
    trained
}

#[test]
fn every_pretrained_start_learns_with_every_tuning() {
    let bench = bench(&["a", "b", "c", "a-b"]);
    for (starts, architecture) in [
        ("t5", "encoder-decoder"),
        ("llama", "decoder-only"),
        ("bert --start llama", "prefix"),
        ("bert", "prefix"),
    ] {
        for recipe in ["full", "lora", "plus"] {
            let trained = train(&bench, &format!("-o out --recipe {recipe} --start {starts}"));
            assert!(trained["card"].as_str().unwrap().contains(architecture));
            assert_eq!(
                trained["files"].as_array().unwrap().len(),
                if recipe == "full" { 1 } else { 3 }
            );
        }
        bench.documents("train merge out/base.safetensors out/adapter.safetensors -o merged");
        let [merged, whole] = ["merged", "out/translator.safetensors"]
            .map(|file| read_translator(&bench.path(file), None).unwrap().logits(&[2, 3], &[3]));
        assert!(
            merged.iter().zip(&whole).all(|(a, b)| (a - b).abs() < 0.05),
            "{merged:?} {whole:?}"
        );
        assert_eq!(bench.shell("ls out | wc -l").trim(), "3");
    }
}

#[test]
fn a_token_starts_as_the_mean_of_its_subwords() {
    let bench = bench(&["a", "-", "b", "a-b"]);
    train(&bench, "-o out --recipe lora --start llama");
    let base = read_translator(&bench.path("out/base.safetensors"), None).unwrap();
    let logits = base.logits(&[2], &[]);
    let [a, dash, b, whole] =
        ["a", "-", "b", "a-b"].map(|it| logits[usize::from(base.token(it).unwrap())]);
    assert!(((a + dash + b) / 3.0 - whole).abs() < 0.01 && (a - b).abs() > 0.01);
}

#[test]
fn a_translator_goes_on_to_learn_new_tokens_and_keeps_its_credits() {
    let bench = bench(&["a", "b"]);
    bench.write("corpus/card.json", r#"{"licence": "the first corpus's"}"#);
    train(&bench, "-o first --recipe full");
    fs::remove_file(bench.path("corpus/card.json")).unwrap();
    write_corpus(&bench, &["x", "b"]);
    train(&bench, "-o second --recipe plus --start first/translator.safetensors");
    let [first, adapter] = ["first/translator.safetensors", "second/adapter.safetensors"];
    let model = read_translator(&bench.path(first), Some(&bench.path(adapter))).unwrap();
    assert!(model.token("a").is_some() && model.token("x").is_some());
    assert!(model.description().card.contains("the first corpus's"));
    bench.refuses(
        &format!("train merge second/translator.safetensors {adapter} -o twice"),
        &[adapter, "another model"],
    );
    bench.refuses(
        &format!("train merge {adapter} {first} -o swapped"),
        &[adapter, "not a translator"],
    );
}

#[test]
fn every_shipped_recipe_trains() {
    let bench = bench(&["a", "b"]);
    train(&bench, "-o first --recipe full");
    for path in bench
        .shell(&format!(
            "ls {ROOT}/etymon/recipes/translator.toml {ROOT}/etymon/recipes/translator/*"
        ))
        .lines()
    {
        let recipe = bench
            .shell(&format!("sed -E 's/^(.*steps|batch|validation_pairs) = .*/\\1 = 1/' {path}"));
        let start =
            if recipe.contains("[model]") { "" } else { " --start first/translator.safetensors" };
        bench.write("short", recipe);
        bench.documents(&format!("train translator corpus -o out --recipe short{start}"));
    }
}

#[test]
fn a_named_model_is_downloaded_once() {
    let (bench, server) = (bench(&["a", "b"]), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, folder) = (server.local_addr().unwrap(), bench.path("t5"));
    let hub = thread::spawn(move || {
        for mut stream in server.incoming().take(3).flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).remove(0);
            let file = request.strip_prefix("GET /owner/tiny/resolve/main/").unwrap();
            let body = fs::read(folder.join(file.trim_end_matches(" HTTP/1.1"))).unwrap();
            let head = format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        }
    });
    let named = |name: &str| {
        let mut command =
            bench.command(&format!("train translator corpus -o out --recipe full --start {name}"));
        command.env_clear().env("HF_HOME", "home").env("HF_ENDPOINT", format!("http://{address}"));
        let output = command.output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let (code, errors) = named("owner/tiny");
    assert_eq!(code, Some(0), "{errors}");
    hub.join().unwrap();
    assert_eq!(named("owner/tiny").0, Some(0));
    assert!(named("owner/other").1.contains("owner/other: cannot download config.json"));
    for path in ["corpus/typo", "../owner", "models/translator.safetensors"] {
        assert!(named(path).1.contains("is not a file, a folder, or a Hugging Face name"));
    }
}

#[test]
fn pairs_that_cannot_be_used_are_counted_or_named() {
    let bench = bench(&["a", "b"]);
    let command = "train translator corpus -o out --recipe full";
    bench.shell(r#"echo '{"input": "a a a a a a a a a", "output": "a"}' >> corpus/training.jsonl"#);
    bench.shell(r#"echo '{"input": "z", "output": "a"}' >> corpus/validation.jsonl"#);
    let errors = bench.run(command).errors;
    assert!(
        errors.contains("1 pairs that are longer") && errors.contains("1 pairs that have tokens")
    );

    let clean = bench.read("out/translator.safetensors");
    bench.shell(r"sed -i '1s/^/\xef\xbb\xbf/; s/$/\r\n/' corpus/training.jsonl && rm -r out");
    bench.documents(command);
    assert!(bench.read("out/translator.safetensors") == clean);

    bench.refuses("train translator corpus -o out --recipe lora", &["needs a model to start from"]);
    bench.refuses(&format!("{command} --start t5 --start llama"), &["only BERT and Llama"]);
    bench.write("corpus/training.jsonl", r#"{"input": " ", "output": "a"}"#);
    bench.refuses(command, &["training.jsonl", "`input` is empty"]);
    bench.write("corpus/training.jsonl", "");
    bench.refuses(command, &["training.jsonl", "no pair"]);
}
