//! `corpus bytecode` and `eval translate`, and teaching the model a new obfuscator.

use serde_json::Value;

use crate::lab::Lab;

fn succeed(lab: &Lab, arguments: &str) -> Vec<Value> {
    let run = lab.run(&format!("{arguments} --format json"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.documents()
}

#[test]
fn a_corpus_has_each_source_and_the_shipped_model_translates_what_is_held_out() {
    let lab = Lab::new(
        "import shlex\nwrite('real/a.py', Path(shlex.__file__).read_bytes()); write('real/bad.py', 'def')",
    );
    let make = |folder| {
        succeed(
            &lab,
            &format!("corpus bytecode real -o {folder} --arithmetic 600 --grammar 40 --seed 99"),
        )
    };
    let parts = make("pairs");
    for (part, origin) in parts.iter().zip(["packages", "grammar", "arithmetic"]) {
        assert_eq!((&part["split"], &part["origin"]), (&"train".into(), &origin.into()));
        assert!(part["functions"].as_u64() > part["obfuscated"].as_u64(), "{part}");
    }
    assert!((250..350).contains(&parts[2]["obfuscated"].as_u64().unwrap()), "about half");
    make("again");
    let [first, second] =
        ["pairs", "again"].map(|it| std::fs::read(lab.path(it).join("test.jsonl.zst")).unwrap());
    assert_eq!(first, second);

    let report = &succeed(&lab, "eval translate pairs --pairs 20 --plot rates.svg")[0];
    let [plain, obfuscated] = [0, 1].map(|place| &report["by_kind"][place]);
    assert_eq!(plain["inputs"], "arithmetic functions");
    assert!(
        plain["verifies"].as_f64() >= Some(0.9) && plain["baseline"].as_f64() < Some(0.2),
        "{plain}"
    );
    assert!(obfuscated["cleaned"].as_f64() >= Some(0.8), "{obfuscated}");
    assert!(lab.read("rates.svg").contains("Dead code removed"));
}

#[test]
fn a_model_that_was_taught_an_obfuscator_rescues_what_the_rules_fail() {
    let obfuscator = include_str!("../../../../scripts/example_obfuscator.py");
    let lab = Lab::new(
        "
write('a.pyc', pyc('''
def odd(a, b):
    c = (a - b) * 3
    d = c / a + 2
    e = d - (c + b)
    return e * d
def plain(a):
    return a.b
'''))
write('recipe.toml', '''
longest = { input = 160, output = 160 }
validation_pairs = 10
schedule = { steps = 40, batch = 8, learning_rate = 0.002, muon_rate = 0.002, weight_decay = 0.0, validate_every = 40 }
''')",
    );
    std::fs::write(lab.path("obfuscate.py"), obfuscator).unwrap();
    let python = lab.python.display();
    let mut make = lab.command(&format!(
        "corpus bytecode -o pairs --python {python} --arithmetic 200 --grammar 0"
    ));
    assert!(
        make.arg(format!("--obfuscator={python} obfuscate.py")).output().unwrap().status.success()
    );
    succeed(&lab, "train translator pairs -o tuned --start shipped --recipe recipe.toml");
    let mut obfuscate = std::process::Command::new(lab.python);
    assert!(
        obfuscate.arg(lab.path("obfuscate.py")).arg(lab.path("a.pyc")).status().unwrap().success()
    );

    assert_eq!(lab.decompile("a.pyc --engine rules", 1)[0]["functions"][1]["verdict"], "failed");
    let document = &lab.decompile("a.pyc --force --model tuned/translator.safetensors", 0)[0];
    let engines = [0, 1, 2].map(|place| &document["functions"][place]["engine"]);
    assert_eq!(engines, ["rules", "neural", "rules"]);
    assert!(lab.read("out/a.py").contains("e = d - (c + b)"));

    for (command, cause) in [("false", "failed"), ("true", "changed no function")] {
        let run = lab.run(&format!(
            "corpus bytecode -o none --arithmetic 9 --grammar 0 --obfuscator {command}"
        ));
        assert!(run.status == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}
