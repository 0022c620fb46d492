//! `identify` with the built-in index, and its outputs.

use crate::support::{Bench, address, address_of, functions, marked};

#[test]
fn the_c_library_of_a_static_program_is_named_and_its_own_code_is_not() {
    for (compiler, library) in [("gcc -O2 -static", "glibc"), ("musl-gcc -O2 -static", "musl")] {
        let bench = Bench::new();
        let truth = bench.build("program", compiler);
        let document = bench.identify("program.stripped");
        let (right, wrong) = marked(&document, &truth);
        assert!(wrong.len() * 50 <= right.len(), "{library}: {wrong:?}");
        assert!(
            right.len() * 10 > (truth.len() - 25) * 7,
            "{library}: {} of {}",
            right.len(),
            truth.len()
        );
        assert_eq!(document["libraries"][0]["name"], library);
        assert_eq!(document["file"]["sha256"], bench.shell("sha256sum program.stripped")[..64]);
        assert!(
            functions(&document).iter().all(|function| function["modified"].is_null()),
            "{library}"
        );
        let own = functions(&document)
            .iter()
            .find(|function| address(function) == address_of(&truth, "machine_run"));
        assert!(own.unwrap()["name"].is_null());
    }
}

#[test]
fn a_program_without_known_libraries_gets_no_names() {
    let bench = Bench::new();
    for compiler in ["gcc -O0", "gcc -O2", "clang -Os"] {
        bench.build("program", compiler);
        let document = bench.identify("program.stripped");
        assert_eq!(document["libraries"], serde_json::json!([]), "{compiler}");
    }
}

#[test]
fn the_result_does_not_depend_on_the_number_of_threads() {
    let bench = Bench::new();
    bench.build("program", "gcc -O2 -static");
    assert_eq!(
        bench.identify("program.stripped --threads 1"),
        bench.identify("program.stripped --threads 5")
    );
}

#[test]
fn the_table_shows_libraries_then_names_then_what_is_unknown() {
    let bench = Bench::new();
    bench.build("program", "gcc -O2 -static");
    let table = bench.run("identify program.stripped").out;
    let places =
        ["\nLibraries\n", "  glibc ", "\nNames\n", " malloc\n", "\nLargest unknown functions\n"]
            .map(|part| table.find(part).expect(part));
    assert!(places.is_sorted() && !table.contains('\x1b'));
}

#[test]
fn explain_shows_the_evidence_for_any_address_in_a_function() {
    let bench = Bench::new();
    let malloc = address_of(&bench.build("program", "gcc -O2 -static"), "malloc");
    let document = bench.identify(&format!("program.stripped --explain {:x}", malloc + 9));
    let best = &document["explanation"]["candidates"][0];
    assert_eq!(
        (address(&document["explanation"]), best["name"].as_str()),
        (malloc, Some("malloc"))
    );
    assert!(
        best["context"].as_array().unwrap().iter().any(|witness| witness["relation"] == "uses"
            && witness["name"] == "_int_malloc"
            && witness["agrees"] == true)
    );
    assert!(
        bench
            .run(&format!("identify program.stripped --explain {malloc:#x}"))
            .out
            .contains("1. malloc of glibc")
    );
    bench.refuses(
        "identify program.stripped --explain 0x10",
        &["program.stripped", "no function holds the address 0x10"],
    );
}

#[test]
fn a_copy_with_symbols_runs_and_gdb_and_objdump_read_its_names() {
    let bench = Bench::new();
    let malloc = address_of(&bench.build("program", "gcc -O2 -static"), "malloc");
    let original = bench.read("program.stripped");
    bench.identify("program.stripped --write-symbols named");
    assert_eq!(bench.shell("./named"), bench.shell("./program"));
    assert!(
        bench
            .shell("objdump --disassemble=malloc named")
            .contains(&format!("{malloc:016x} <malloc>:"))
    );
    assert!(
        bench
            .shell(&format!("gdb -batch -nx -ex 'info symbol {malloc:#x}' named"))
            .starts_with("malloc in section")
    );

    bench.refuses("identify program.stripped --write-symbols named", &["named: exists"]);
    bench.refuses(
        "identify program.stripped --write-symbols ./program.stripped --force",
        &["is the input"],
    );
    bench.identify("program.stripped --write-symbols named --force");
    assert_eq!(bench.read("program.stripped"), original);
}

#[test]
fn names_from_a_file_stay_text_in_spreadsheets_and_terminals() {
    let bench = Bench::new();
    bench.build("program", "gcc -O2");
    bench.shell(r#"objcopy --redefine-sym 'hash_text=+HYPERLINK("x"),1' --redefine-sym "smooth=$(printf 'a\033[2Jb')" program"#);
    let sheet = bench.run("identify program --format csv").out;
    assert!(
        sheet.starts_with("path,address,size,name,")
            && sheet.contains(r#","'+HYPERLINK(""x""),1",symbol,"#),
        "{sheet}"
    );
    bench.documents("index add index program");
    let table = bench.run("identify program.stripped --index index").out;
    assert!(
        table.contains(r"a\u{1b}[2Jb") && !table.contains('\x1b') && !sheet.contains('\x1b'),
        "{table}"
    );
}
