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
fn a_guide_and_a_critic_each_learn_to_correct_a_poor_network() {
    let bench = bench();
    train(&bench, "masked", "poor", "steps = 12\nbatch = 4");
    let [poor, _] = restored(&bench, "masked", "poor");
    for judge in ["guide", "critic"] {
        let recipe = format!(
            "from = 'poor/masked.safetensors'\ncalibration_holes = 0\n[{judge}]\nholes = 500\nwidths = [16]\n\
             [{judge}.schedule]\nsteps = 150\nbatch = 32\nlearning_rate = 0.01\nweight_decay = 0.0\nvalidate_every = 150"
        );
        bench.write("recipe.toml", recipe);
        bench.documents(&format!("train masked asm -o {judge} --recipe recipe.toml --threads 1"));
        let [corrected, _] = restored(&bench, "masked", judge);
        assert!(corrected > poor + 0.06, "{judge}: {poor} {corrected}");
    }
    bench.refuses(
        "train diffusion asm -o x --recipe recipe.toml",
        &["poor", "not a diffusion model"],
    );
    bench.write("recipe.toml", "calibration_holes = 0");
    bench.refuses("train masked asm -o x --recipe recipe.toml", &["[schedule]"]);
}

/// The first candidate for one hole, and its probability.
fn opinion(bench: &Bench, model: &str) -> (String, f64) {
    let command = format!("fill --hex 554889e5897dfc??????5dc3 --model {model}");
    let best = &bench.documents(&command).remove(0)["candidates"][0];
    (best["asm"].as_str().unwrap().to_owned(), best["probability"].as_f64().unwrap())
}

#[test]
fn model_files_of_each_version_give_the_answers_that_they_gave() {
    let bench = Bench::new();
    for (name, asm, probability) in [
        ("masked-1", "mov rdi, rsp", 0.088),
        ("diffusion-1", "mov rbp, rax", 0.176),
        ("masked-2", "mov eax, [rbp-4]", 0.328),
    ] {
        let found = opinion(&bench, &format!("{FIXTURES}/{name}.safetensors"));
        assert!(found.0 == asm && (found.1 - probability).abs() < 0.02, "{name}: {found:?}");
    }
}

#[test]
fn a_model_of_the_first_version_keeps_what_it_knew_when_it_is_given_more_evidence() {
    let bench = bench();
    bench.shell(&format!(
        "mkdir first && cp {FIXTURES}/masked-1.safetensors first/masked.safetensors"
    ));
    bench.write(
        "recipe.toml",
        "from = 'first/masked.safetensors'\nvalidation_batches = 1\ncalibration_holes = 0\n[schedule]\n\
         steps = 1\nbatch = 8\nlearning_rate = 0.0\nweight_decay = 0.0\nvalidate_every = 1",
    );
    let grown = bench.documents("train masked asm -o grown --recipe recipe.toml").remove(0);
    assert!(grown["figures"]["parameters"].as_f64().unwrap() > 60_000.0, "{grown}");
    let [first, grown] = ["first", "grown"].map(|folder| restored(&bench, "masked", folder)[0]);
    assert!(first > 0.15 && (grown - first).abs() < 0.07, "{first} {grown}");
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
