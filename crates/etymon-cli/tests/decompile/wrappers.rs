//! Programs that decode another program and `exec` it.

use crate::lab::{LINE, Lab, notes};

#[test]
fn every_encoding_is_undone() {
    let lab = Lab::new(
        r#"
import base64, bz2, gzip, lzma
data = marshalled()
ways = {
    "zlib.decompress(%r)": zlib.compress(data),
    "zlib.decompress(%r, -15)": zlib.compress(data)[2:-4],
    "gzip.decompress(%r)": gzip.compress(data),
    "bz2.decompress(%r)": bz2.compress(data),
    "lzma.decompress(%r)": lzma.compress(data),
    "lzma.decompress(%r) ": lzma.compress(data, lzma.FORMAT_ALONE),
    "base64.b64decode(%r)": base64.encodebytes(data).decode(),
    "base64.urlsafe_b64decode(%r)": base64.urlsafe_b64encode(data),
    "base64.b32decode(%r)": base64.b32encode(data),
    "base64.b16decode(%r)": base64.b16encode(data),
    "base64.b85decode(%r)": base64.b85encode(data),
    "base64.a85decode(%r)": base64.a85encode(data, wrapcol=40),
    "bytes.fromhex(%r)": data.hex(),
    "codecs.decode(%r, 'hex_codec')": data.hex(),
    "%r[::-1]": data[::-1],
    "%r[3:-2]": b"abc" + data + b"de",
    "bytes(reversed(%r))": data[::-1],
    "bytes(%r)": list(data),
    "%r.encode('latin-1')": data.decode("latin-1"),
}
for index, (way, value) in enumerate(ways.items()):
    write(f"in/{index:02}.py", "import base64, bz2, codecs, gzip, lzma, marshal, zlib\nexec(marshal.loads(%s))" % (way % (value,)))"#,
    );
    let documents = lab.decompile("in", 0);
    assert_eq!(documents.len(), 19);
    for (index, document) in documents.iter().enumerate() {
        lab.assert_recovered(document, &format!("out/{index:02}.py"));
    }
}

#[test]
fn the_usual_disguises_are_seen_through() {
    let lab = Lab::new(
        r##"
import base64
text = base64.b64encode(marshalled()).decode()
styles = [
    "from base64 import b64decode as d; from marshal import *\nexec(loads(d('{0}')), globals())",
    "# -*- coding: utf-8 -*-\r\nimport base64 as b, marshal\r\np = ('{1}'\r\n  '{2}')\r\nexec(marshal.loads(b.b64decode(p)))\r\n",
    "\ufeffp = '{1}'\np += '{2}'\ngetattr(__builtins__, 'ex' + 'ec')(__import__('marshal').loads(__import__('base64').b64decode(p)))",
    "import base64, marshal\ndef run(p):\n\ttry:\n\t\teval(marshal.loads(base64.b64decode(p)))\n\texcept Exception:\n\t\tpass\nif __name__ == '__main__':\n\trun(''.join(['{1}', '{2}']))",
    "import base64, marshal\np = {3!r}\nfor _ in range(2):\n    p = base64.b64decode(p)\nexec(marshal.loads(p))",
]
for index, style in enumerate(styles):
    write(f"in/{index}.py", style.format(text, text[:9], text[9:], base64.b64encode(text.encode())))"##,
    );
    let documents = lab.decompile("in", 0);
    assert_eq!(documents.len(), 5);
    for (index, document) in documents.iter().enumerate() {
        lab.assert_recovered(document, &format!("out/{index}.py"));
    }
}

#[test]
fn layers_of_bytecode_and_of_source_may_alternate() {
    let script = r#"
import base64
layer = SOURCE
for _ in range(3):
    layer = "exec(__import__('marshal').loads(%r))" % marshalled(layer)
    layer = "exec((_)(%r))" % base64.b64encode(zlib.compress(layer.encode()))[::-1]
write("a.py", "_ = lambda __: __import__('zlib').decompress(__import__('base64').b64decode(__[::-1]));" + layer)"#;
    for lab in Lab::each(script) {
        let documents = lab.decompile("a.py", 0);
        assert_eq!(documents.len(), 1);
        lab.assert_recovered(&documents[0], "out/a.py");
        assert!(notes(&documents[0]).contains("6 layers of reversal, base64, zlib, marshal"));
    }
}

#[test]
fn a_layer_with_code_of_its_own_is_kept_and_never_run() {
    let lab = Lab::new(
        r#"
inner = "import marshal\nSERVER = 'example.invalid'\nexec(marshal.loads(%r))" % marshalled()
write("a.pyc", pyc("import zlib\nopen('ran', 'w')\nexec(zlib.decompress(%r))" % zlib.compress(inner.encode())))"#,
    );
    let documents = lab.decompile("a.pyc", 0);
    assert!(lab.read("out/a.py").contains("open("));
    assert!(lab.read("out/a.payload1.py").contains("example.invalid"));
    lab.assert_recovered(&documents[2], "out/a.payload2.py");
    assert!(lab.run("decompile a.pyc").stdout.contains(LINE));
    assert!(!lab.path("ran").exists());
}

#[test]
fn what_cannot_be_decoded_is_not_guessed() {
    let lab = Lab::new(
        r#"
import base64
write("keyed.py", "exec(decrypt(b'abcd', input()))")
write("broken.py", "import zlib\nexec(zlib.decompress(b'abcd'))")
write("looped.py", "import base64\np = b'WVE9PQ=='\nwhile more():\n    p = base64.b64decode(p)\nexec(p)")
write("endless.py", "f = lambda x: f(f(x))\nexec(f(''))")
write("deep.py", "exec(" + "(" * 100000 + ")" * 100001)
write("doubling.py", "a = 'x'\n" + "a = a + a\n" * 99 + "exec(a)")
write("quine.py", "p = b'exec(p)'\nexec(p)")"#,
    );
    for name in ["keyed.py", "looped.py", "endless.py"] {
        lab.assert_refused(name, "only running it would show");
    }
    lab.assert_refused("broken.py", "zlib data is damaged");
    lab.assert_refused("deep.py", "is text");
    lab.assert_refused("doubling.py", "bomb");
    lab.assert_refused("quine.py", "more than 500 layers");
}
