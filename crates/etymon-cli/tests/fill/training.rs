//! The corpus of tokens, and that both models learn from it.

use serde_json::Value;

use crate::support::Bench;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fill/fixtures");
const MASKED: &str = "window = 12
encoder = { layers = 1, width = 16, heads = 2, inner = 32 }
facts = 16\njoint = 48\ndecoder = 32\nstep_layers = 0\nchoice_layers = 1\nanswer = 16\nclues = 8";
const DIFFUSION: &str = "context = 2\nslots = 3\nlatent = 16\nanswer = 16
denoiser = { layers = 1, width = 32, heads = 2, inner = 48 }";

/// A corpus of the toolkit in three builds, of which one is held out.
fn bench() -> Bench {
    let bench = Bench::new();
    let entry = |(name, split)| {
        let flags = if name == "b" {
            "-fstack-protector-all"
        } else if name == "c" {
            "-fno-pic -no-pie"
        } else {
            ""
        };
        bench.shell(&format!("gcc -O0 {flags} toolkit.c -o {name}"));
        format!(
            r#"{{"package":"{name}","version":"1","config":"gcc-O0","split":"{split}","path":"{name}","source":"","licence":"MIT"}}"#
        ) + "\n"
    };
    bench.write(
        "corpus.jsonl",
        [("a", "train"), ("b", "validation"), ("c", "train")].map(entry).concat(),
    );
    assert_eq!(bench.documents("corpus asm . -o asm").len(), 3);
    bench
}

fn train(bench: &Bench, kind: &str, folder: &str, schedule: &str) -> Value {
    let sizes = if kind == "masked" { MASKED } else { DIFFUSION };
    let recipe = format!(
        "validation_batches = 1\ncalibration_holes = 10\n[vocabulary]\nshapes = 100\nnumbers = 8\n[model]\n{sizes}\n\
         [schedule]\nlearning_rate = 0.01\nweight_decay = 0.0\nvalidate_every = 1000\n{schedule}"
    );
    bench.write("recipe.toml", recipe);
    bench
        .documents(&format!("train {kind} asm -o {folder} --recipe recipe.toml --threads 1"))
        .remove(0)
}

/// The share of single instructions that the model in `folder` restores, and the n-grams' share.
fn restored(bench: &Bench, kind: &str, folder: &str) -> [f64; 2] {
    let command = format!(
        "eval fill asm --model {folder}/{kind}.safetensors --holes 60 --baseline-holes 3000"
    );
    let report = bench.documents(&command).remove(0);
    let is_it = |it: &&Value| it["name"].as_str().unwrap().ends_with("span 1, top 1");
    let figure = report["figures"].as_array().unwrap().iter().find(is_it).unwrap();
    ["value", "baseline"].map(|key| figure[key].as_f64().unwrap())
}

#[test]
fn the_masked_model_learns_with_accumulated_gradients_in_mixed_precision() {
    let bench = bench();
    train(&bench, "masked", "new", "steps = 1\nbatch = 2");
    train(
        &bench,
        "masked",
        "trained",
        "steps = 120\nbatch = 6\naccumulate = 2\nprecision = 'mixed'",
    );
    let ([new, baseline], [trained, _]) =
        (restored(&bench, "masked", "new"), restored(&bench, "masked", "trained"));
    assert!(trained > new + 0.25 && baseline > new, "{new} {trained} {baseline}");

    let weights = |setting: &str| {
        train(&bench, "masked", "short", &format!("steps = 3\nbatch = 2\n{setting}"));
        bench.read("short/masked.safetensors")
    };
    let (plain, last) = (weights(""), |file: &[u8]| file[file.len() - 4096..].to_vec());
    assert!(last(&plain) == last(&weights("accumulate = 1")));
    assert!(
        ["accumulate = 2", "precision = 'mixed'"]
            .iter()
            .all(|it| last(&weights(it)) != last(&plain))
    );
}

#[test]
fn the_diffusion_model_learns_and_its_embeddings_stay_apart() {
    let bench = bench();
    train(&bench, "diffusion", "new", "steps = 1\nbatch = 2");
    let document = train(&bench, "diffusion", "trained", "steps = 400\nbatch = 32");
    let ([new, _], [trained, _]) =
        (restored(&bench, "diffusion", "new"), restored(&bench, "diffusion", "trained"));
    assert!(trained > new + 0.15, "{new} {trained}");
    assert!(document["figures"]["collapse"].as_f64().unwrap() < 0.3, "{document}");
}

#[test]
fn a_system_is_split_by_its_packages_and_a_copy_counts_once() {
    let bench = Bench::new();
    bench.shell(
        "mkdir -p root/usr/bin root/var/lib/dpkg/info && cd root/usr/bin
         gcc -O1 ../../../toolkit.c -o one && gcc -Os ../../../toolkit.c -o two && strip one -o unlisted
         echo '#!/bin/sh' > script && head -c 999 one > cut
         printf '/bin/one\\n/usr/bin/two\\n' > ../../var/lib/dpkg/info/kit:amd64.list",
    );
    let run = bench.run("corpus asm root/usr -o asm --held-out 0 --format json");
    assert!(
        run.code == 1 && run.errors.lines().count() == 1 && run.errors.contains("cut"),
        "{}",
        run.errors
    );
    let shards =
        Vec::from_iter(run.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let count = |shard: &Value| shard["functions"].as_u64().unwrap();
    assert!(
        shards[0]["package"] == "kit"
            && count(&shards[0]) > 30
            && shards[1..].iter().map(count).sum::<u64>() < 5
    );
    bench.refuses("train masked asm -o models", &["no package held out"]);
    bench.refuses("train masked root -o models", &["not a corpus"]);
    if !cfg!(feature = "cuda") {
        bench.refuses("train diffusion asm -o models --device cuda", &["built without CUDA"]);
    }
}

#[test]
fn a_corpus_of_the_first_format_is_still_read() {
    let report = Bench::new()
        .documents(&format!("eval fill {FIXTURES} --model masked --holes 30 --baseline-holes 0"));
    assert!(report[0]["figures"][0]["value"].as_f64().unwrap() > 0.75, "{}", report[0]);
}
