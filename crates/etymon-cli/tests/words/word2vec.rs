//! Training, on a small language whose analogies are known.

use serde_json::Value;

use crate::support::Bench;

const TRAIN: &str = "train word2vec corpus.txt --dim 20 --sample 0";

/// The word `w3_1` stands among words of topic 3 and of form 1.
fn bench() -> Bench {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut sentence = || {
        let (topic, form) = (rng.u8(..8), rng.u8(..2));
        let [a, b, c, d] = [(); 4].map(|()| rng.u8(..3));
        format!("topic{topic}_{a} form{form}_{b} w{topic}_{form} form{form}_{c} topic{topic}_{d}\n")
    };
    let bench = Bench::new();
    bench.write("corpus.txt", String::from_iter((0..6000).map(|_| sentence())));
    bench.write("pairs.txt", String::from_iter((0..8).map(|it| format!("w{it}_0 w{it}_1\n"))));
    bench
}

pub fn figure<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["figures"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

#[test]
fn both_architectures_learn_analogies_on_two_threads() {
    let bench = bench();
    for architecture in ["cbow", "skipgram"] {
        let options = format!("-o m --architecture {architecture} --threads 2 --plot loss.svg");
        let trained = &bench.documents(&format!("{TRAIN} {options}"))[0];
        assert_eq!(trained["figures"]["corpus_words"], 30_000.0);
        assert_eq!(trained["figures"]["words"], 46.0);
        let report = &bench.documents("eval analogies pairs.txt --vectors m")[0];
        assert!(figure(report, "all")["value"].as_f64().unwrap() > 0.9, "{report}");
        let curve = String::from_utf8(bench.read("loss.svg")).unwrap();
        assert_eq!(curve.matches("<circle").count(), 5);
    }
}

#[test]
fn a_seed_gives_the_same_vectors_whatever_the_line_endings() {
    let bench = bench();
    let train = |seed: u8| {
        bench.documents(&format!("{TRAIN} -o m --epochs 1 --threads 1 --seed {seed}"));
        bench.read("m")
    };
    let first = train(1);
    assert!(train(2) != first);
    let text = String::from_utf8(bench.read("corpus.txt")).unwrap();
    bench.write("corpus.txt", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert!(train(1) == first);
}

#[test]
fn one_long_line_is_split_between_words() {
    let bench = bench();
    bench.shell("tr '\\n' ' ' < corpus.txt > line && mv line corpus.txt");
    let trained = &bench.documents(&format!("{TRAIN} -o m --epochs 1 --min-count 1"))[0];
    assert_eq!(trained["figures"]["corpus_words"], 30_000.0);
    assert_eq!(trained["figures"]["words"], 46.0);
}

#[test]
fn gensim_loads_our_files_and_we_load_its() {
    let bench = bench();
    for file in ["ours.txt", "ours.bin", "ours.safetensors"] {
        bench.documents(&format!("{TRAIN} -o {file} --threads 1"));
    }
    bench.write(
        "load.py",
        "from gensim.models import KeyedVectors\n\
         text = KeyedVectors.load_word2vec_format('ours.txt')\n\
         binary = KeyedVectors.load_word2vec_format('ours.bin', binary=True)\n\
         assert text.index_to_key == binary.index_to_key and (text.vectors == binary.vectors).all()\n\
         text.save_word2vec_format('theirs.txt')\n\
         text.save_word2vec_format('theirs.bin', binary=True)\n\
         print(*text.most_similar(['w0_1', 'w1_0'], ['w0_0'])[0])\n",
    );
    let printed = bench.shell("python3 load.py");
    let (word, cosine) = printed.trim().split_once(' ').unwrap();
    for file in ["ours.txt", "ours.bin", "ours.safetensors", "theirs.txt", "theirs.bin"] {
        let found = &bench.documents(&format!("words analogy w0_0 w0_1 w1_0 --model {file}"))[0];
        let best = &found["neighbours"][0];
        assert_eq!(best["word"], word);
        assert!((best["cosine"].as_f64().unwrap() - cosine.parse::<f64>().unwrap()).abs() < 1e-3);
    }
}

#[test]
fn what_cannot_be_trained_on_is_refused() {
    let bench = Bench::new();
    bench.write("corpus.txt", "a b a b a b a b a b\n");
    bench.write("empty.txt", "");
    bench.write("binary", b"\x7fELF\0\0");
    bench.refuses("train word2vec absent.txt -o m", &["absent.txt"]);
    bench.refuses("train word2vec empty.txt -o m", &["empty.txt", "has 0 words"]);
    bench.refuses("train word2vec binary -o m", &["binary", "not UTF-8 text"]);
    bench.refuses("train word2vec corpus.txt -o m --min-count 6", &["corpus.txt", "--min-count"]);
    bench.refuses("train word2vec corpus.txt -o ./corpus.txt", &["the corpus itself"]);
    for option in ["--dim 0", "--window 0", "--negative 5000", "--epochs 0", "--sample nan"] {
        let name = option.split(' ').next().unwrap();
        bench.refuses(&format!("train word2vec corpus.txt -o m {option}"), &[name]);
    }
    assert!(!bench.path("m").exists());
}
