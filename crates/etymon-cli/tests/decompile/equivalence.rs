//! The check itself, on pairs of sources: it sees through layout, and through nothing else.

use etymon_compile::python::Compilers;
use etymon_pyc::{Version, equivalence, marshal};

/// Each is the body of `async def f(a, b, c)`.
const SAME: [(&str, &str); 9] = [
    ("if a:\n  b()\nelse:\n  c()", "if not a:\n  c()\nelse:\n  b()"),
    ("if a and b:\n  c()", "if a:\n  if b:\n    c()"),
    ("if a is not b:\n  c()", "if a is b:\n  pass\nelse:\n  c()"),
    ("while a:\n  b()", "while True:\n  if not a:\n    break\n  b()"),
    ("for x in a:\n  if x:\n    b()", "for x in a:\n  if not x:\n    continue\n  b()"),
    ("return a and b and c", "return (a and\n b and\n c)"),
    ("a, b = b, a\nreturn a", "(a,\n b) = (b,\n a); return a"),
    ("return a in {'x', 'y', 1, 2.0}", "return a in {2.0, 'y', 1, 'x'}"),
    (
        "class K:\n  def m(self):\n    self.x = self.y = 1",
        "\n\nclass K:\n  def m(self):\n    self.x = self.y = 1",
    ),
];

const DIFFERENT: [(&str, &str); 19] = [
    ("return 1", "return True"),
    ("return 0.0", "return -0.0"),
    ("return a in {1, 2}", "return a in {1.0, 2}"),
    ("return not a == b", "return a != b"),
    ("return a is b", "return a is not b"),
    ("if a is None:\n  b()", "if a is not None:\n  b()"),
    ("if a or b:\n  c()", "if a and b:\n  c()"),
    ("a, b = b, c", "b, a = b, c"),
    ("a = 1\nb = 2", "b = 2\na = 1"),
    ("'one'\nreturn a", "'two'\nreturn a"),
    ("a(x=1)", "a(y=1)"),
    ("return lambda x: x", "return lambda x, /: x"),
    ("return lambda: a", "return lambda: b"),
    ("for x in a:\n  if x:\n    break", "for x in a:\n  if x:\n    continue"),
    ("for x in a:\n  break\nelse:\n  b()", "for x in a:\n  break\nb()"),
    ("with a:\n  b()\n  c()", "with a:\n  b()\nc()"),
    ("try:\n  a()\n  b()\nexcept c:\n  pass", "try:\n  a()\nexcept c:\n  pass\nelse:\n  b()"),
    ("async for x in a:\n  b()", "for x in a:\n  b()"),
    ("class K:\n  __firstlineno__ = 1", "class K:\n  __firstlineno__ = 2"),
];

#[test]
fn only_layout_is_overlooked() {
    let compilers = Compilers::default();
    for version in Version::all() {
        let Some(compiler) = compilers.matching(version.minor(), version.magic()) else { continue };
        for (pairs, expected) in [(&SAME[..], true), (&DIFFERENT[..], false)] {
            for &(one, other) in pairs {
                let source =
                    |body: &str| format!("async def f(a, b, c):\n {}\n", body.replace('\n', "\n "));
                let data =
                    [one, other].map(|body| compiler.compile(source(body).as_bytes()).unwrap());
                let [old, new] =
                    data.each_ref().map(|data| marshal::read_code(data, version).unwrap());
                let differences = equivalence::compare(&old, &new);
                assert_eq!(
                    differences.is_empty(),
                    expected,
                    "{version}: {one:?}, {other:?}: {differences:?}"
                );
            }
        }
    }
}
