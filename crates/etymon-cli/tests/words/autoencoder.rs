//! `etymon train autoencoder`, on documents of a few topics.

use crate::support::Bench;

const TRAIN: &str = "train autoencoder corpus.txt -o models --recipe recipe.toml";

fn bench(schedule: &str) -> Bench {
    let rng = &mut fastrand::Rng::with_seed(1);
    let document = |number: u32| {
        String::from_iter((0..20).map(|_| format!("t{}_{} ", number % 6, rng.u8(..4)))) + "\n"
    };
    let bench = Bench::new();
    bench.write("corpus.txt", String::from_iter((0..600).map(document)));
    bench.write(
        "recipe.toml",
        format!(
            "vocabulary = 100\nngrams = 1\nweighting = 'counts'\nhidden = []\ndimensions = 2\n\
             [schedule]\nbatch = 32\nweight_decay = 0.0\nvalidate_every = 50\n{schedule}"
        ),
    );
    bench
}

#[test]
fn a_linear_one_learns_what_pca_does_and_a_deep_one_more() {
    let bench = bench("steps = 400\nlearning_rate = 0.02");
    let errors = |options: &str| {
        let trained = &bench.documents(&format!("{TRAIN} {options}"))[0];
        ["error", "pca_error", "mean_error"].map(|key| trained["figures"][key].as_f64().unwrap())
    };
    let [linear, pca, mean] = errors("--dim 5");
    assert!((linear - pca).abs() < 0.01 && pca < mean / 4.0, "{linear} {pca} {mean}");
    let [deep, pca, _] = errors("--hidden 32");
    assert!(deep < pca / 2.0, "{deep} {pca}");
    assert!(bench.path("models/autoencoder.safetensors").exists());
}

#[test]
fn a_run_that_gains_nothing_stops_early_and_draws_its_curves() {
    let bench = bench("steps = 100000\nlearning_rate = 0.0\npatience = 2");
    let run = bench.run(&format!("{TRAIN} --plot curves.svg"));
    assert!(run.code == 0 && run.errors.contains("stopping early at step 150"), "{}", run.errors);
    let svg = String::from_utf8(bench.read("curves.svg")).unwrap();
    assert_eq!([svg.matches("<polyline").count(), svg.matches("<circle").count()], [2, 6]);
}

#[test]
fn bad_sizes_and_tiny_corpora_are_refused() {
    let bench = bench("steps = 1\nlearning_rate = 0.1");
    bench.refuses(&format!("{TRAIN} --dim 0"), &["1 to 16384 units"]);
    bench.refuses(&format!("{TRAIN} --plot absent/curves.svg"), &["absent/curves.svg"]);
    bench.write("corpus.txt", "a b\na b\n");
    bench.refuses(TRAIN, &["corpus.txt", "too few lines"]);
}
