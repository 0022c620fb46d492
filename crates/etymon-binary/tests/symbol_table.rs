//! Writes names into stripped programs, and reads them back with the real tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use etymon_binary::symbol_table::{Symbol, with_symbols};
use object::{Object, ObjectSymbol};
use tempfile::TempDir;

const LIBRARY: &str = r#"
static __attribute__((noipa)) unsigned churn(unsigned rounds) {
    unsigned state = 1;
    while (rounds--) state = state * 1664525 + 1013904223;
    return state;
}
unsigned exported(unsigned rounds) { return churn(rounds) % 1000; }
"#;

const MAIN: &str = r#"
#include <stdio.h>
unsigned exported(unsigned rounds);
int main(int count, char **arguments) {
    printf("%u\n", exported(count > 1 ? 300000000 : 10));
}
"#;

/// The name given to `churn`, so that no trace of the old one can pass a test.
const NAME: &str = "recovered_name";

/// A folder with `program`, and in it the file that holds `churn`.
struct Case {
    folder: TempDir,
    file: &'static str,
    address: u64,
    size: u64,
}

impl Case {
    fn build(script: &str, file: &'static str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("library.c"), LIBRARY).unwrap();
        fs::write(folder.path().join("main.c"), MAIN).unwrap();
        shell(folder.path(), script);
        let bytes = fs::read(folder.path().join(file)).unwrap();
        let parsed = object::File::parse(&*bytes).unwrap();
        let churn = parsed.symbol_by_name("churn").unwrap();
        Self { folder, file, address: churn.address(), size: churn.size() }
    }

    fn program(flags: &str) -> Self {
        Self::build(&format!("gcc -O1 {flags} main.c library.c -o program"), "program")
    }

    fn library() -> Self {
        let script = "gcc -O1 -fPIC -shared library.c -o libchurn.so
                      gcc main.c -L. -lchurn -Wl,-rpath,'$ORIGIN' -o program";
        Self::build(script, "libchurn.so")
    }

    /// Runs a script in which `$FILE` is the file under test.
    fn run(&self, script: &str) -> String {
        shell(self.folder.path(), &format!("FILE={}\n{script}", self.file))
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(self.folder.path().join(self.file)).unwrap()
    }

    fn stripped(&self) -> Vec<u8> {
        self.run("strip $FILE");
        self.bytes()
    }

    fn symbol(&self) -> Symbol<'static> {
        Symbol { name: NAME, address: self.address, size: self.size }
    }

    /// Replaces the file by `input` with the name written in, and asks every tool for it.
    fn check(&self, input: &[u8]) {
        let printed = self.run("./program");
        let copy = with_symbols(input, &[self.symbol()]).unwrap();
        assert!(copy[..40] == input[..40] && copy[64..input.len()] == input[64..]);
        let path = self.folder.path().join(self.file);
        fs::write(&path, copy).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();

        assert_eq!(self.run("./program"), printed);
        let (address, size) = (self.address, self.size);
        assert_shows(&self.run("nm -S $FILE"), &format!("{address:016x} {size:016x} T {NAME}"));
        let range = format!("--start-address={address} --stop-address={}", address + size);
        let listing = self.run(&format!("objdump -d {range} $FILE"));
        assert_shows(&listing, &format!("{address:016x} <{NAME}>:"));
        assert_shows(&listing, "0x19660d");
        let complaints = self.run("readelf --sections --symbols $FILE 2>&1 >/dev/null");
        assert_eq!(complaints, "");
        let session = format!("-ex 'set breakpoint pending on' -ex 'break {NAME}' -ex run");
        let stop = self.run(&format!("gdb -nx -batch {session} ./program"));
        assert_shows(&stop, &format!("in {NAME} ()"));
        let profile = self.run(
            "perf record -q --no-buildid-cache -e cpu-clock:u -o samples ./program long
             perf report --stdio --sort symbol -i samples | grep -m1 '^ .*%'",
        );
        assert_shows(&profile, NAME);
    }
}

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
fn assert_shows(output: &str, text: &str) {
    assert!(output.contains(text), "no `{text}` in:\n{output}");
}

fn without_section_headers(mut elf: Vec<u8>) -> Vec<u8> {
    elf[40..48].fill(0);
    elf[58..64].fill(0);
    elf
}

#[test]
fn the_tools_read_every_kind_of_stripped_program() {
    for flags in ["-no-pie", "-pie", "-static", "-static-pie"] {
        let case = Case::program(flags);
        case.check(&case.stripped());
    }
}

#[test]
fn a_shared_library_keeps_showing_its_exports() {
    let case = Case::library();
    case.check(&case.stripped());
    assert_shows(&case.run("nm $FILE"), " T exported");
}

#[test]
fn segments_stand_in_for_missing_section_headers() {
    let programs = ["-no-pie", "-pie", "-static", "-Wl,-z,noseparate-code"].map(Case::program);
    for case in programs.into_iter().chain([Case::library()]) {
        case.check(&without_section_headers(case.stripped()));
    }
}

#[test]
fn section_headers_beyond_the_end_are_replaced() {
    let case = Case::program("-pie");
    let mut elf = case.stripped();
    elf[40..48].copy_from_slice(&(1u64 << 40).to_le_bytes());
    case.check(&elf);
}

#[test]
fn an_existing_symbol_table_is_kept() {
    let case = Case::program("-pie");
    case.run("strip --strip-symbol=churn $FILE");
    let before = case.run("nm $FILE");
    case.check(&case.bytes());
    assert_eq!(case.run(&format!("nm $FILE | grep -v {NAME}")), before);
}

#[test]
fn the_files_own_name_for_a_function_wins() {
    let case = Case::program("-pie");
    let copy = with_symbols(&case.bytes(), &[case.symbol()]).unwrap();
    let copy = object::File::parse(&*copy).unwrap();
    assert!(copy.symbol_by_name("churn").is_some() && copy.symbol_by_name(NAME).is_none());
}

#[test]
fn what_cannot_take_symbols_is_refused_with_the_cause() {
    let case = Case::program("-pie");
    case.run("gcc -c library.c && ar rc library.a library.o");
    let refusal = |file: &str, symbol| {
        with_symbols(&fs::read(case.folder.path().join(file)).unwrap(), &[symbol]).unwrap_err()
    };
    assert_shows(&refusal("library.o", case.symbol()), "is an object file");
    assert_shows(&refusal("library.a", case.symbol()), "is an archive");
    assert_shows(&refusal("library.c", case.symbol()), "is not a 64-bit");
    let nowhere = Symbol { address: 0xdead_0000, ..case.symbol() };
    assert_shows(&refusal("program", nowhere), "loads nothing at 0xdead0000");
    case.stripped();
    assert_shows(&refusal("program", Symbol { name: "a\0b", ..case.symbol() }), "zero byte");
}

#[test]
fn a_lying_file_gives_an_error_or_a_copy_of_bounded_size() {
    let case = Case::program("-pie");
    let mut copies = 0;
    let mut attempt = |elf: &[u8]| {
        if let Ok(copy) = with_symbols(elf, &[case.symbol()]) {
            assert!(copy.len() <= 5 * elf.len() + 4096);
            copies += 1;
        }
    };
    for original in [case.bytes(), without_section_headers(case.stripped())] {
        for at in 0..original.len() {
            attempt(&original[..at]);
            for (width, lie) in [(1, 0), (1, 2), (1, 0x7f), (8, 0xff)] {
                let mut elf = original.clone();
                elf[at..(at + width).min(original.len())].fill(lie);
                attempt(&elf);
            }
        }
    }
    assert!(copies > 0);
}
