//! `etymon eval decompile`, and through it the property test on random programs.

use crate::lab::Lab;

#[test]
fn rates_and_causes_are_reported() {
    let lab = Lab::new(
        "
write('in/good.py', SOURCE); write('in/invalid.py', 'def'); write('in/good.pyc', pyc())
code = marshal.loads(marshalled('a = 1'))
write('in/odd.pyc', HEADER + marshal.dumps(code.replace(co_flags=code.co_flags | 0x100)))",
    );
    let arguments = format!("eval decompile in --python {} --explain", lab.version);
    let report = &lab.run(&format!("{arguments} --format json")).documents()[0];
    let rates = &report["rates"][0];
    let counts = ["files", "files_verified", "objects", "objects_verified"].map(|key| &rates[key]);
    assert_eq!(counts, [3, 2, 5, 4]);
    assert_eq!(report["skipped"], 1);
    assert_eq!(report["causes"][0]["cause"], "another set of flags");
    let text = lab.run(&arguments).stdout;
    assert!(text.contains("2/3") && text.contains("odd.pyc") && text.contains("a = 1"), "{text}");
}

/// Random programs are far denser in odd control flow than real ones, so not all verify.
#[test]
fn random_programs_compile_and_nearly_all_of_their_functions_verify() {
    let report = &Lab::new("").run("eval decompile --random 150 --format json").documents()[0];
    assert_eq!(report["skipped"], 0, "{}", report["skipped_examples"]);
    for rates in report["rates"].as_array().unwrap() {
        let share =
            rates["objects_verified"].as_f64().unwrap() / rates["objects"].as_f64().unwrap();
        assert!(share >= 0.98, "{rates}");
    }
    let causes = report["causes"].to_string();
    assert!(!causes.contains("met a bug"), "{causes}");
}
