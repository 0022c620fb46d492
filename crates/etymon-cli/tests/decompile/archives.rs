//! Zips and PyInstaller executables.

use crate::lab::Lab;

#[test]
fn zips_of_every_method_are_read() {
    let lab = Lab::new(
        "
for method in (0, 8, 12, 14):
    write(f'in/{method}.whl', zipped({'lib/a.pyc': pyc(), 'README': b'text', 'b.py': b'b = 1'}, method))",
    );
    let documents = lab.decompile("in", 0);
    assert_eq!(documents.len(), 4);
    for (document, method) in documents.iter().zip([0, 12, 14, 8]) {
        lab.assert_recovered(document, &format!("out/{method}.whl_extracted/lib/a.py"));
        assert_eq!(document["member"], "lib/a.pyc");
    }
}

#[test]
fn a_zipapp_names_its_entry_and_inner_archives_are_opened() {
    let lab = Lab::new(
        r"write('app', b'#!/usr/bin/env python3\n' + zipped({'__main__.pyc': pyc(), 'x.egg': zipped({'a.pyc': pyc()})}))",
    );
    let documents = lab.decompile("app", 0);
    lab.assert_recovered(&documents[0], "out/__main__.py");
    lab.assert_recovered(&documents[1], "out/x.egg_extracted/a.py");
    assert_eq!(documents[0]["entry_script"], true);
    assert_eq!(documents[1]["member"], "x.egg!a.pyc");
}

#[test]
fn a_zip_in_a_constant_does_not_make_bytecode_an_archive() {
    let lab = Lab::new("write('a.pyc', pyc(SOURCE + 'data = %r' % zipped({'b.pyc': pyc()})))");
    lab.assert_recovered(&lab.decompile("a.pyc", 0)[0], "out/a.py");
}

#[test]
fn pyinstaller_executables_of_each_system_are_read() {
    let lab = Lab::new(
        r"
entries = [('pyiboot01_bootstrap', b's', marshalled()), ('tool', b's', marshalled()),
           ('libz.so', b'b', b'\x7fELF'), ('PYZ.pyz', b'z', pyz({'pkg': True, 'pkg.util': False}))]
write('linux', b'\x7fELF' + bytes(99) + frozen(entries, 300 + MINOR))
write('signed.exe', b'MZ' + bytes(99) + frozen(entries, 300 + MINOR) + bytes(9000))
write('mac', b'\xcf\xfa\xed\xfe' + b'MEI\f\v\n\v\x0e' + bytes(99) + frozen(entries, 300 + MINOR))
write('disguised.exe', b'MZ' + bytes(99) + frozen(entries, 300 + MINOR, b'whatever'))",
    );
    for name in ["linux", "signed.exe", "mac", "disguised.exe"] {
        let documents = lab.decompile(&format!("{name} --force"), 0);
        assert_eq!(documents.len(), 4, "{name}");
        for (document, stem) in
            documents.iter().zip(["pyiboot01_bootstrap", "tool", "pkg/__init__", "pkg/util"])
        {
            lab.assert_recovered(document, &format!("out/{stem}.py"));
            assert_eq!(document["entry_script"] == true, stem == "tool");
            assert!(document["notes"].is_null(), "{document}");
        }
    }
}

#[test]
fn members_that_climb_are_refused_and_the_rest_are_done() {
    let lab = Lab::new(
        r"
write('a.zip', zipped({'../up.pyc': pyc(), 'x\\..\\..\\up.pyc': pyc(), 'esc\x1b[2J.pyc': pyc()}))
write('b.pyz', pyz({'../../up': False}))",
    );
    let run = lab.run("decompile a.zip -o out");
    assert_eq!(run.status, 1);
    assert_eq!(
        run.stderr.matches("would lead out of the output folder").count(),
        2,
        "{}",
        run.stderr
    );
    assert!(!run.stdout.contains('\x1b') && lab.path("out/esc_[2J.py").exists());
    lab.assert_refused("b.pyz", "would lead out of the output folder");
    assert!(!lab.path("up.py").exists());
}

#[test]
fn bombs_are_refused() {
    let lab = Lab::new(
        r"
one = zipped({'a.pyc': bytes(8 << 20)})
entry = one[one.rindex(b'PK\1\2'):one.rindex(b'PK\5\6')]
body = one[:one.rindex(b'PK\1\2')]
end = lambda count: struct.pack('<4s4H2IH', b'PK\5\6', 0, 0, count, count, len(entry) * count, len(body), 0)
write('overlapping.zip', body + entry.replace(b'a.pyc', b'a.bin') * 5000 + end(5000))
write('declared.zip', body + entry[:24] + struct.pack('<I', 3 << 30) + entry[28:] + end(1))
nested = pyc()
for _ in range(9):
    nested = zipped({'a.zip': nested})
write('nested.zip', nested)",
    );
    lab.assert_refused("overlapping.zip", "decompression bomb");
    lab.assert_refused("declared.zip", "decompression bomb");
    lab.assert_refused("nested.zip", "inside 4 others");
}

#[test]
fn archives_that_give_nothing_say_why() {
    let lab = Lab::new(
        r"
good = zipped({'a.pyc': pyc()}, 0)
flags = good.rindex(b'PK\1\2') + 8
write('cut.zip', good[:100])
write('flipped.zip', good.replace(b'scale', b'scalf'))
write('locked.zip', good[:flags] + b'\1' + good[flags + 1:])
write('source.whl', zipped({'a.py': b'a = 1'}))
write('old.exe', b'MZ' + frozen([('a', b's', b'c')], 27))",
    );
    lab.assert_refused("cut.zip", "is damaged");
    lab.assert_refused("flipped.zip", "checksum");
    lab.assert_refused("locked.zip", "password");
    lab.assert_refused("source.whl", "holds no Python bytecode");
    lab.assert_refused("old.exe", "is for Python 2.7");
}
