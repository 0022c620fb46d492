//! `name`, its corpus, its training and its evaluation, and the reading of source beneath them.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const SWAP: &str = "void f(int *a, int *b) { int tmp = *a; *a = *b; *b = tmp; }\n";

struct Outcome {
    code: i32,
    out: String,
    errors: String,
}

impl Outcome {
    fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn column(&self, pointer: &str) -> Value {
        self.lines().iter().map(|line| line.pointer(pointer).unwrap().clone()).collect()
    }
}

fn etymon(folder: &TempDir, arguments: &str) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_etymon"));
    let output = command.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Outcome { code: output.status.code().unwrap(), out, errors }
}

fn folder_with(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

#[test]
fn the_shipped_model_names_plain_functions_in_each_language() {
    let folder = folder_with(&[
        ("a.c", "int f(int argc, char **argv) { puts(argv[1]); return 0; }"),
        ("b.cpp", "void Widget::f(int width) { m_width = width; }"),
        ("C.java", "class C {\n  int f() { return this.zorbleCount; }\n}"),
        ("d.py", "def f(self, a, b):\n    self.a = a\n    self.b = b\n"),
    ]);
    let named = etymon(&folder, "name a.c b.cpp C.java d.py --format jsonl");
    assert_eq!(named.code, 0, "{}", named.errors);
    assert_eq!(named.column("/line"), json!([1, 1, 2, 1]));
    let best = named.column("/suggestions/0/name");
    assert_eq!(best, json!(["main", "set_width", "getZorbleCount", "__init__"]));
    for line in named.lines() {
        let suggestions = line["suggestions"].as_array().unwrap().iter();
        let chances = Vec::from_iter(suggestions.map(|it| it["probability"].as_f64().unwrap()));
        assert!(chances.is_sorted_by(|a, b| a >= b) && chances.iter().sum::<f64>() <= 1.001);
        assert!(line["paths"][0]["attention"].as_f64() >= line["paths"][2]["attention"].as_f64());
    }
}

#[test]
fn a_folder_skips_what_is_ignored_and_counts_what_is_not_source() {
    let folder = folder_with(&[
        ("src/.gitignore", "build/\n".to_owned()),
        ("src/build/made.c", SWAP.into()),
        ("src/kept.c", SWAP.into()),
        ("src/notes.txt", SWAP.into()),
        ("src/binary.c", "\0\u{1}".into()),
        ("src/minified.c", SWAP.trim_end().repeat(100)),
        ("src/huge.c", "\n".repeat(3 << 20)),
    ]);
    let named = etymon(&folder, "name src --format jsonl");
    assert_eq!((named.code, named.column("/path")), (0, json!(["src/kept.c"])));
    assert!(named.errors.contains("1 binary, 1 minified, 1 huge"), "{}", named.errors);
}

#[test]
fn a_bad_input_is_reported_and_the_rest_go_on() {
    let record = |id: &str, language: &str| json!({"id": id, "language": language, "code": SWAP});
    let records = format!(
        "\u{feff}{}\r\n{{\"id\": \r\n\r\n{}\r\n{}",
        record("first", "c"),
        record("other", "cobol"),
        record("last", "c++")
    );
    let folder = folder_with(&[("r.jsonl", &*records), ("cut.jsonl.zst", "x"), ("b.c", "\0")]);
    let named = etymon(&folder, "name missing.c cut.jsonl.zst r.jsonl b.c --format jsonl");
    assert_eq!((named.code, named.column("/id")), (1, json!(["first", "last"])));
    for expected in [
        "missing.c: ",
        "cut.jsonl.zst: line 1: ",
        "r.jsonl: line 2: ",
        "r.jsonl: line 4: the language `cobol`",
        "b.c: is binary",
    ] {
        assert!(named.errors.contains(expected), "{expected} is not in {}", named.errors);
    }
    assert_eq!(etymon(&folder, "name missing.c").code, 2);
    assert_eq!(etymon(&folder, "name r.jsonl --model b.c").code, 2);
}

#[test]
fn text_from_the_source_cannot_act_on_the_terminal() {
    let folder = folder_with(&[("a.py", "def f():\n    return '\u{1b}[2J'\n")]);
    let named = etymon(&folder, "name a.py --paths 200");
    assert!(named.out.contains("\\u{1b}[2J") && !named.out.contains('\u{1b}'), "{}", named.out);
}

/// Accessors of fields that no other project has, and one method that all have.
fn project(prefix: &str) -> String {
    let methods = ('a'..='t').map(|letter| {
        let (field, title) =
            (format!("{prefix}{letter}"), format!("{}{letter}", prefix.to_uppercase()));
        format!(
            "int get{title}() {{ return {field}; }}\n\
             void set{title}(int value) {{ {field} = value; }}\n\
             void clear{title}() {{ {field} = 0; }}\n"
        )
    });
    format!("class A {{\nvoid close() {{ stream.flush(); }}\n{}}}\n", methods.collect::<String>())
}

#[test]
fn a_model_learns_to_write_names_that_it_never_saw() {
    let package = |name: &str, split: &str| {
        format!(
            "[[package]]\nname = '{name}'\nlanguage = 'java'\nlicence = 'MIT'\n\
             split = '{split}'\nsource = 'path:{name}'\n"
        )
    };
    let packages = [("x", "test"), ("y", "validation"), ("z", "train"), ("absent", "train")];
    let packages = packages.map(|(name, split)| package(name, split)).concat();
    let recipe = "word_dropout = 0.5\n\
        vocabulary = { words = 50, name_words = 8, features = 200 }\n\
        schedule = { steps = 60, batch = 12, learning_rate = 0.003, weight_decay = 0.0, validate_every = 30 }";
    let folder = folder_with(&[
        ("x/A.java", project("x")),
        ("y/A.java", project("y")),
        ("z/A.java", project("z")),
        ("source.toml", format!("functions_per_package = 1000\n{packages}")),
        ("recipe.toml", recipe.into()),
    ]);

    let corpus = etymon(&folder, "corpus source source.toml -o corpus --format json");
    assert!(corpus.code == 1 && corpus.errors.contains("absent: "), "{}", corpus.errors);
    assert_eq!(corpus.column("/split"), json!(["train", "validation", "test"]));
    assert_eq!(corpus.column("/functions"), json!([61, 60, 60]));
    assert_eq!(corpus.column("/duplicates"), json!([0, 1, 1]));

    let trained = etymon(&folder, "train code2vec corpus -o models --recipe recipe.toml");
    assert_eq!(trained.code, 0, "{}", trained.errors);
    let evaluate =
        "eval names corpus/test.jsonl.zst --model models/code2vec.safetensors --format json";
    let f1 = &etymon(&folder, evaluate).column("/figures/2")[0];
    assert_eq!((&f1["name"], &f1["count"]), (&json!("java F1"), &json!(60)));
    assert!(f1["value"].as_f64() > Some(0.95) && f1["baseline"].as_f64() < Some(0.7), "{f1}");
}
