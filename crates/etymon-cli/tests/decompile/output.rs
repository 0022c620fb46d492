//! Where source is written, and what is never written over.

use crate::lab::{LINE, Lab, notes};

#[test]
fn one_module_goes_to_standard_output() {
    let lab = Lab::new("write('a.pyc', pyc())");
    let run = lab.run("decompile a.pyc");
    assert!(run.status == 0 && run.stdout.contains(LINE) && run.stderr.contains("1 verified"));
    assert_eq!(lab.run("decompile a.pyc --format json").documents()[0]["source"], run.stdout);
}

#[test]
fn a_folder_is_mirrored_and_documented() {
    let lab = Lab::new("write('in/a/b.pyc', pyc())");
    let document = &lab.decompile("in", 0)[0];
    lab.assert_recovered(document, "out/a/b.py");
    assert_eq!(document["schema"], "etymon.decompile/1");
    assert_eq!(document["python"], lab.version.to_string());
    let function =
        serde_json::json!({"qualname": "area", "verdict": "verified", "engine": "rules"});
    assert_eq!(document["functions"][0]["qualname"], "<module>");
    assert_eq!(document["functions"][1], function);
}

#[test]
fn nothing_is_overwritten_without_force() {
    let lab = Lab::new("write('a.pyc', pyc()); write('out/a.py', 'mine')");
    lab.assert_refused("a.pyc", "--force");
    assert_eq!(lab.read("out/a.py"), "mine");
    lab.assert_recovered(&lab.decompile("a.pyc --force", 0)[0], "out/a.py");
}

#[test]
fn not_even_force_overwrites_the_input() {
    let lab =
        Lab::new("write('out/a.py', 'import marshal;exec(marshal.loads(%r))' % marshalled())");
    assert!(
        lab.decompile("out/a.py --force", 2)[0]["error"].to_string().contains("the input itself")
    );
    assert!(lab.read("out/a.py").starts_with("import marshal"));
}

#[test]
fn two_inputs_never_share_an_output() {
    let lab = Lab::new("for name in ('x/a.pyc', 'x/a.pyo', 'y/a~2.pyc'): write(name, pyc())");
    let documents = lab.decompile("x y --force", 0);
    for (document, name) in documents.iter().zip(["a", "a~2", "a~2~2"]) {
        lab.assert_recovered(document, &format!("out/{name}.py"));
    }
    assert!(notes(&documents[1]).contains("took its name"));
}

#[cfg(unix)]
#[test]
fn links_in_the_output_folder_are_not_followed() {
    let lab = Lab::new(
        "
write('in/a.pyc', pyc()); write('in/sub/b.pyc', pyc()); write('away/kept', 'mine'); Path('out').mkdir()
Path('out/a.py').symlink_to('../away/kept'); Path('out/sub').symlink_to('../away')",
    );
    let documents = lab.decompile("in --force", 1);
    lab.assert_recovered(&documents[0], "out/a.py");
    assert_eq!(lab.read("away/kept"), "mine");
    assert!(!lab.path("away/b.py").exists());
}
