//! The rules of `ARCHITECTURE.md` that a machine can check.

use std::process::Command;

use serde_json::Value;

/// A dependency, and the only crates that may have it.
const RESERVED: [(&str, &[&str]); 13] = [
    ("burn", &["etymon-learn"]),
    ("iced-x86", &["etymon-binary"]),
    ("tree-sitter", &["etymon-source"]),
    ("etymon-pyc", &["etymon"]),
    ("etymon-source", &["etymon"]),
    ("clap", &["etymon-cli"]),
    ("indicatif", &["etymon-cli"]),
    ("etymon", &["etymon-cli", "etymon-python"]),
    ("etymon-binary", &["etymon"]),
    ("etymon-cfront", &["etymon"]),
    ("etymon-compile", &["etymon"]),
    ("etymon-index", &["etymon"]),
    ("etymon-learn", &["etymon"]),
];

#[test]
fn each_crate_depends_only_on_what_it_may_know() {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1", "--offline"])
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    for (dependency, allowed) in RESERVED {
        let uses = |package: &&Value| {
            package["dependencies"]
                .as_array()
                .unwrap()
                .iter()
                .any(|used| used["name"] == dependency && used["kind"].is_null())
        };
        let users = metadata["packages"].as_array().unwrap().iter().filter(uses);
        assert_eq!(
            users.map(|package| package["name"].as_str().unwrap()).collect::<Vec<_>>(),
            allowed,
            "{dependency}"
        );
    }
}
