//! `--clean`: what is provably dead goes, and nothing else does.

use crate::lab::Lab;

#[test]
fn dead_assignments_and_opaque_branches_are_left_out_by_both_engines() {
    let script = "write('a.pyc', pyc('''
def price(count, each):
    junk = 3 * 4 - 1
    key = -7
    total = count * each
    if key * 3 % 4 == 1:
        total = missing(total)
    if key // 2 < -3:
        total = total + 1
    return total
'''))";
    let clean = "def price(count, each):\n    total = count * each\n    total = total + 1\n    return total\n";
    for lab in Lab::each(script) {
        for engine in ["rules", "neural"] {
            let document =
                &lab.decompile(&format!("a.pyc --clean --force --engine {engine}"), 0)[0];
            assert_eq!(lab.read("out/a.py"), clean, "{engine} on {}", lab.version);
            assert_eq!(document["verdict"], "verified");
            assert_eq!(document["functions"][1]["cleaned"], true);
        }
    }
}

#[test]
fn what_could_be_seen_or_could_raise_stays() {
    let script = "write('a.pyc', pyc('''
at_module_level = 1
def raises(a):
    unread = 1 / 0
    unread2 = a + 1
    zero = 0
    unread3 = 5 % zero
def frees(make):
    big = make()
    big = None
def rebinds(parameter):
    parameter = 0
def looks():
    seen = 1
    return locals()
from builtins import eval as evaluate
def looks_by_another_name():
    seen = 1
    return evaluate('seen')
def looks_by_a_parameter(eval=eval):
    seen = 1
    return eval('seen')
def hides():
    __tracebackhide__ = True
def tidies(a):
    try:
        flag = 1
        a()
    finally:
        if flag:
            a.close()
def captures():
    cell = 1
    return lambda: cell
def may_be_unbound(a):
    if a:
        flag = 1
    if flag:
        a()
def fails_first(a):
    try:
        a()
        flag = 0
    finally:
        if flag:
            a()
def counts():
    n = 0
    while n < 3:
        n += 1
def deletes(a):
    flag = 1
    del flag
    if flag:
        a()
'''))";
    for lab in Lab::each(script) {
        let [faithful, clean] =
            ["decompile a.pyc", "decompile a.pyc --clean"].map(|it| lab.run(it));
        assert_eq!((clean.status, clean.stdout), (0, faithful.stdout), "{}", lab.version);
    }
}

#[test]
fn injected_dead_code_and_junk_jumps_verify_with_and_without_cleaning() {
    let lab = Lab::new(
        "import bisect, shlex\nfor m in [bisect, shlex]: write(m.__name__ + '.py', Path(m.__file__).read_bytes())",
    );
    for option in ["--clean", "--engine=rules"] {
        let run = lab
            .run(&format!("eval decompile bisect.py shlex.py --obfuscate {option} --format json"));
        for rates in run.documents()[0]["rates"].as_array().unwrap() {
            assert_eq!(rates["objects"], rates["objects_verified"], "{}", run.stdout);
        }
    }
}

#[test]
fn cleaning_never_costs_a_verdict() {
    let script = "
chain = ''.join(f'    a{n + 1} = a{n} + 1\\n' for n in range(40))
write('a.pyc', pyc(f'''
def chained():
    a0 = 1
{chain}
def only_dead_code_looks():
    x = 1
    if 0:
        breakpoint()
class Holder:
    def method(self):
        never = 0
        if never:
            self.x = 1
'''))";
    for lab in Lab::each(script) {
        assert_eq!(lab.decompile("a.pyc --clean", 0)[0]["verdict"], "verified");
        assert!(lab.read("out/a.py").starts_with("def chained():\n    pass\n"));
    }
}
