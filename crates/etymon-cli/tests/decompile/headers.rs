//! Single files of bytecode, whatever their name and header.

use crate::lab::{Lab, notes};

#[test]
fn any_name_will_do() {
    let lab = Lab::new(
        "for name in ('a.pyc', 'B.PYC', 'c.pyo', 'd', 'e.txt'): write('in/' + name, pyc())",
    );
    let documents = lab.decompile("in", 0);
    assert_eq!(documents.len(), 5);
    for (document, stem) in documents.iter().zip(["B", "a", "c", "d", "e"]) {
        lab.assert_recovered(document, &format!("out/{stem}.py"));
        assert!(document["notes"].is_null(), "{document}");
    }
}

#[test]
fn the_version_is_inferred_where_the_header_fails() {
    let script = r"
write('in/bare', marshalled())
write('in/zeroed', bytes(16) + marshalled())
write('in/short', HEADER[:8] + marshalled())
write('in/doubled', HEADER + pyc())
for magic in (3394, 3413, 3425, 3439, 3495, 3531, 3571, 62211):
    if struct.pack('<H', magic) != HEADER[:2]:
        write(f'in/{magic}', struct.pack('<H', magic) + pyc()[2:])";
    for lab in Lab::each(script) {
        for document in lab.decompile("in --no-verify", 0) {
            assert_eq!(document["python"], lab.version.to_string(), "{document}");
            assert!(
                notes(&document).contains(&format!("read as Python {}", lab.version)),
                "{document}"
            );
        }
    }
}

#[test]
fn stripped_line_tables_are_not_needed() {
    let script = "
def strip(code):
    inner = tuple(strip(c) if hasattr(c, 'co_code') else c for c in code.co_consts)
    return code.replace(co_consts=inner, **{'co_linetable' if MINOR >= 10 else 'co_lnotab': b''})
write('a.pyc', HEADER + marshal.dumps(strip(marshal.loads(marshalled()))))";
    for lab in Lab::each(script) {
        lab.assert_recovered(&lab.decompile("a.pyc", 0)[0], "out/a.py");
    }
}

#[test]
fn junk_that_cannot_run_is_passed_over() {
    // The interpreter would mend junk that it was handed, so it goes into the marshal data.
    let script = r"
import dis
data = marshalled()
old = marshal.loads(data).co_code
jump = bytes([dis.opmap['JUMP_FORWARD'], 2 if MINOR >= 10 else 4])
cut = len(old) - len(old.partition(bytes([dis.opmap['LOAD_CONST']]))[2]) - 1
new = old[:cut] + jump + b'\xe9\xff' + bytes([dis.opmap['LOAD_NAME'], 200]) + old[cut:] + b'\xea\x07'
at = data.index(struct.pack('<I', len(old)) + old[:1])
write('a.pyc', HEADER + data[:at] + struct.pack('<I', len(new)) + new + data[at + 4 + len(old):])";
    for lab in Lab::each(script) {
        let documents = lab.decompile("a.pyc", 0);
        lab.assert_recovered(&documents[0], "out/a.py");
        assert_eq!(documents[0]["python"], lab.version.to_string());
    }
}

#[test]
fn bytecode_is_disassembled_on_request() {
    let lab = Lab::new("write('a.pyc', pyc())");
    let run = lab.run("decompile a.pyc --disassemble");
    assert!(run.status == 0 && run.stdout.contains("FOR_ITER") && run.stdout.contains("area"));
    lab.decompile("a.pyc --disassemble", 0);
    assert_eq!(lab.read("out/a.dis"), run.stdout);
}
