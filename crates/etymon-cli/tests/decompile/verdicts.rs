//! What the check says, and that it runs nothing.

use crate::lab::{LINE, Lab, Run};

#[test]
fn without_the_check_source_is_unchecked() {
    let lab = Lab::new("write('a.pyc', pyc())");
    assert_eq!(lab.decompile("a.pyc --no-verify", 0)[0]["verdict"], "unchecked");
}

#[test]
fn without_an_interpreter_it_says_how_to_get_one() {
    let lab = Lab::new("write('a.pyc', pyc())");
    let mut command = lab.command("decompile a.pyc");
    command.env_clear().env("HOME", lab.path("home")).env("PATH", lab.path("bin"));
    let run = Run::of(&mut command);
    assert!(run.status == 0 && run.stdout.contains(LINE), "{}", run.stderr);
    assert!(run.stderr.contains(&format!("uv python install {}", lab.version)), "{}", run.stderr);
    assert!(Run::of(command.arg("--python").arg(lab.python)).stderr.contains("1 verified"));
}

#[cfg(unix)]
#[test]
fn interpreters_of_pyenv_and_uv_are_found() {
    for folder in
        [".pyenv/versions/3.{MINOR}.1", ".local/share/uv/python/cpython-3.{MINOR}.1-linux"]
    {
        let lab = Lab::new(&format!(
            "import sys; write('a.pyc', pyc()); folder = Path(f'home/{folder}/bin')\n\
             folder.mkdir(parents=True); (folder / 'python3').symlink_to(sys.executable)"
        ));
        let run = Run::of(lab.command("decompile a.pyc").env_clear().env("HOME", lab.path("home")));
        assert!(run.stderr.contains("1 verified"), "{folder}: {}", run.stderr);
    }
}

#[test]
fn nothing_beside_the_sample_is_run_or_imported() {
    let lab = Lab::new(
        r#"
trap = "open(%r, 'w')" % str(Path("ran").resolve())
write("a.pyc", pyc(trap))
for name in ("sitecustomize", "resource", "warnings"):
    write(name + ".py", trap)
write(f"python3.{MINOR}", '#!/bin/sh\n: > %s' % Path("ran").resolve())
Path(f"python3.{MINOR}").chmod(0o755)"#,
    );
    let path = format!(".:{}", std::env::var("PATH").unwrap());
    let run =
        Run::of(lab.command("decompile a.pyc").env("PYTHONPATH", lab.path("")).env("PATH", path));
    assert!(run.stderr.contains("1 verified"), "{}", run.stderr);
    assert!(!lab.path("ran").exists());
}

/// Compiles `SOURCE` and a function `odd`, whose code object `change` then alters.
fn with_odd_function(change: &str) -> String {
    format!(
        r"
code = marshal.loads(marshalled(SOURCE + 'def odd(a):\n    return a.b + 1000'))
change = lambda c: c.replace({change}) if getattr(c, 'co_name', '') == 'odd' else c
write('a.pyc', HEADER + marshal.dumps(code.replace(co_consts=tuple(map(change, code.co_consts)))))"
    )
}

fn assert_only_odd_is(lab: &Lab, verdicts: &[&str]) {
    let document = &lab.decompile("a.pyc", 1)[0];
    let verdict = |index: usize| document["functions"][index]["verdict"].as_str().unwrap();
    assert!(verdict(1) == "verified" && verdicts.contains(&verdict(2)), "{document}");
    assert_eq!(document["verdict"], verdict(2));
    assert!(lab.read("out/a.py").contains(LINE));
}

#[test]
fn a_function_that_no_source_can_give_differs_and_says_so() {
    for lab in Lab::each(&with_odd_function("co_flags=c.co_flags | 0x100")) {
        assert_only_odd_is(&lab, &["differs"]);
        assert!(lab.read("out/a.py").contains("# differs from the bytecode: another set of flags"));
    }
}

#[test]
fn a_function_that_fails_costs_only_itself() {
    for lab in Lab::each(&with_odd_function("co_code=c.co_code[:-2]")) {
        assert_only_odd_is(&lab, &["failed"]);
        assert!(lab.read("out/a.py").contains("LOAD_ATTR"));
    }
}

#[test]
fn a_hostile_name_cannot_become_code() {
    let name = r"co_names=('b\nimport evil # \r\x1b[2J coding: utf_7',)";
    for lab in Lab::each(&with_odd_function(name)) {
        assert_only_odd_is(&lab, &["differs", "failed"]);
        let source = lab.read("out/a.py");
        assert!(!source.contains(['\r', '\x1b']), "{source}");
        assert!(
            !source.lines().any(|line| line.trim_start().starts_with("import evil")),
            "{source}"
        );
    }
}

#[test]
fn a_method_that_fails_leaves_its_class_verified() {
    let script = r"
def cut(c):
    if not hasattr(c, 'co_code'):
        return c
    return c.replace(co_code=c.co_code[:-2]) if c.co_name == 'm' else c.replace(co_consts=tuple(map(cut, c.co_consts)))
source = 'def f(a):\n  class K:\n    def m(self):\n      return super().m(a)'
write('a.pyc', HEADER + marshal.dumps(cut(marshal.loads(marshalled(source)))))";
    for lab in Lab::each(script) {
        let document = &lab.decompile("a.pyc", 1)[0];
        let verdicts = [0, 1, 2, 3].map(|index| &document["functions"][index]["verdict"]);
        assert_eq!(verdicts, ["verified", "verified", "verified", "failed"], "{document}");
    }
}
