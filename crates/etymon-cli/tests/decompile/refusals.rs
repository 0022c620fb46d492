//! Inputs that hold no bytecode that can be read.

use crate::lab::{Lab, notes};

#[test]
fn damaged_marshal_data_is_refused() {
    let lab = Lab::new(
        r"
start = HEADER + b'\xe3' + bytes(20 if MINOR >= 11 else 24)
write('cut.pyc', pyc()[:150])
write('header.pyc', HEADER)
write('huge.pyc', start + b's\xff\xff\xff\x7f')
write('cycle.pyc', start + b's\0\0\0\0' + b'\xa9\x01r\1\0\0\0')
write('deep.pyc', start + b's\0\0\0\0' + b')\1' * 100000)
write('list.pyc', HEADER + marshal.dumps([1]))",
    );
    for name in ["cut.pyc", "header.pyc", "huge.pyc"] {
        lab.assert_refused(name, "cut short");
    }
    lab.assert_refused("cycle.pyc", "contains itself");
    lab.assert_refused("deep.pyc", "nests more than");
    lab.assert_refused("list.pyc", "no code object");
}

#[test]
fn other_things_are_called_by_their_names() {
    let lab = Lab::new(
        r"
for name, magic in dict(two=62211, seven=3394, future=3760, pypy=336).items():
    write(name, struct.pack('<H', magic) + b'\r\n' + bytes(12) + b'c' + bytes(30))
write('empty', b'')
write('text', 'code review at ten\r\n')
write('noise', bytes(range(256)))
write('native', b'\x7fELF' + bytes(99))
write('nuitka', b'MZ\0NUITKA_ONEFILE_PARENT\0')
write('cython', b'\x7fELF\0cython_runtime\0')
write('armor.py', 'from pyarmor_runtime_000000 import __pyarmor__\n__pyarmor__(__name__, __file__, b\'PY\')')
write('armor.pyc', pyc(Path('armor.py').read_text()))
write('folder/a.txt', 'text')",
    );
    let causes = [
        ("two", "is for Python 2.7"),
        ("seven", "is for Python 3.7"),
        ("future", "is for Python 3.17"),
        ("pypy", "PyPy"),
        ("empty", "is empty"),
        ("text", "is text"),
        ("noise", "unknown kind"),
        ("native", "ELF executable"),
        ("nuitka", "Nuitka"),
        ("cython", "Cython"),
        ("armor.py", "PyArmor"),
        ("folder", "holds no Python bytecode"),
        ("absent", "os error 2"),
    ];
    causes.into_iter().for_each(|(name, cause)| lab.assert_refused(name, cause));
    assert!(notes(&lab.decompile("armor.pyc", 0)[0]).contains("PyArmor"));
}

#[test]
fn one_bad_file_does_not_stop_the_batch() {
    let lab = Lab::new(
        "write('in/a.pyc', pyc()[:99]); write('in/b.pyc', pyc()); write('in/c.txt', 'text')",
    );
    let documents = lab.decompile("in", 1);
    assert_eq!(documents.len(), 2);
    assert!(documents[0]["output"].is_null() && documents[0]["error"].is_string());
    lab.assert_recovered(&documents[1], "out/b.py");
}

#[test]
fn options_that_cannot_be_met_are_errors() {
    let lab = Lab::new("write('a.pyc', pyc()); write('b.pyc', pyc())");
    let cases = [
        ("a.pyc --model b.pyc", "b.pyc: not a whole etymon translator"),
        ("a.pyc --python ./nowhere", "./nowhere: cannot be started"),
        ("a.pyc b.pyc", "-o DIR"),
    ];
    for (arguments, cause) in cases {
        let run = lab.run(&format!("decompile {arguments}"));
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn no_mutant_of_bytecode_or_of_an_archive_meets_a_bug() {
    let script = "
import random
chance = random.Random(MINOR)
program = pyc(PROGRAM)
for index in range(300):
    data = bytearray(program if index % 5 else frozen([('a', b'z', pyz({'a': False})), ('b', b'Z', zipped({'c': pyc()}))], 312))
    for _ in range(chance.randint(1, 3)):
        data[chance.randrange(len(data))] = chance.randrange(chance.choice((8, 256)))
    write(f'in/{index}.pyc', bytes(data))";
    let program = etymon_pyc::random::program(etymon_pyc::Version::V3_8, 1, 40);
    for lab in Lab::each(&format!("PROGRAM = bytes({:?}).decode(){script}", program.as_bytes())) {
        let documents = lab.decompile("in --no-verify", 1);
        assert!(
            documents.len() >= 300
                && documents.iter().any(|document| document["output"].is_string())
        );
    }
}
