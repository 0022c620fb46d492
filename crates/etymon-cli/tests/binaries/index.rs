//! A user's own index.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Bench, FIXTURES, address, address_of, functions, marked};
use crate::team::on_both_stores;

on_both_stores!(
    a_reference_names_other_compilers_and_levels,
    code_is_identical_to_its_archive_however_it_is_linked_and_a_patch_stands_out,
    adding_twice_changes_nothing_and_removing_undoes_it,
    an_analysts_names_for_a_stripped_file_carry_over_to_another_build,
    a_killed_or_concurrent_write_loses_nothing,
);

/// The toolkit's functions that survive optimisation.
const TOOLKIT: usize = 24;

fn entries(bench: &Bench) -> Vec<std::path::PathBuf> {
    let paths =
        fs::read_dir(bench.path("index/references")).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "safetensors"))
        .collect()
}

fn assert_names_the_toolkit(bench: &Bench, compiler: &str, index: &str) {
    let truth = bench.build("program", compiler);
    let (right, wrong) =
        marked(&bench.identify(&format!("program.stripped --no-builtin --index {index}")), &truth);
    assert!(
        wrong.is_empty() && right.len() >= TOOLKIT * 3 / 4,
        "{compiler}: {right:?} and {wrong:?}"
    );
}

fn a_reference_names_other_compilers_and_levels(bench: Bench) {
    bench.build("reference", "gcc -O2");
    bench.documents("index add index reference");
    for compiler in
        ["gcc -O0", "gcc -Os", "gcc -O3 -no-pie -fno-pie -fstack-protector-all", "clang -O2"]
    {
        assert_names_the_toolkit(&bench, compiler, "index");
    }
}

fn code_is_identical_to_its_archive_however_it_is_linked_and_a_patch_stands_out(bench: Bench) {
    bench.shell("gcc -O2 -fPIC -c toolkit.c && mkdir libs && ar rc libs/libtoolkit.a toolkit.o && cp toolkit.c libs");
    assert_eq!(
        bench.documents("index add index libs --library-version 2.1")[0]["library"],
        "toolkit"
    );
    let modified = |file: &str| -> Vec<Value> {
        let document = bench.identify(&format!("{file} --index index"));
        let toolkit = document["libraries"]
            .as_array()
            .unwrap()
            .iter()
            .find(|library| library["name"] == "toolkit")
            .unwrap();
        assert_eq!(toolkit["versions"], serde_json::json!(["2.1"]));
        let own = functions(&document).iter().filter(|function| function["library"] == "toolkit");
        own.filter(|function| function["modified"] == true || function["match"] != "identical")
            .map(|function| function["name"].clone())
            .collect()
    };
    for linking in ["-pie", "-no-pie", "-static"] {
        bench.shell(&format!("gcc {linking} -s libs/libtoolkit.a -o program"));
        assert_eq!(modified("program"), [""; 0], "{linking}");
    }

    let mut patched = bench.read("program");
    let seconds_in_a_week =
        patched.windows(4).position(|bytes| bytes == 604_800u32.to_le_bytes()).unwrap();
    patched[seconds_in_a_week] ^= 1;
    bench.write("patched", patched);
    assert_eq!(modified("patched"), ["parse_duration"]);
    assert!(bench.run("identify patched --index index").out.contains("tampered"));

    let run = functions(&bench.identify("program --index index"))
        .iter()
        .find(|function| function["name"] == "machine_run")
        .map(address)
        .unwrap();
    let mut overwritten = bench.read("program");
    overwritten[run as usize - 0x40_0000..][..200].fill(0xc3);
    bench.write("overwritten", overwritten);
    let document = bench.identify("overwritten --index index");
    let flagged: Vec<_> = functions(&document)
        .iter()
        .filter(|function| function["modified"] == true)
        .map(address)
        .collect();
    assert_eq!(flagged, [run]);
}

fn adding_twice_changes_nothing_and_removing_undoes_it(bench: Bench) {
    bench.build("reference", "gcc -O2");
    assert_eq!(bench.documents("index add index reference")[0]["change"], "added");
    let before = bench.documents("index list index");
    bench.shell("cp reference copy");
    assert!(
        bench
            .documents("index add index reference copy")
            .iter()
            .all(|listing| listing["change"] == "unchanged")
    );
    assert_eq!(bench.documents("index list index"), before);

    assert_eq!(bench.documents("index list index")[0]["path"], "reference");
    bench.refuses("index remove index other", &["other: is no library"]);
    assert_eq!(bench.documents("index remove index reference")[0]["change"], "removed");
    assert!(bench.documents("index list index").is_empty());
}

fn an_analysts_names_for_a_stripped_file_carry_over_to_another_build(bench: Bench) {
    let truth = bench.build("reference", "gcc -O2");
    assert_eq!(bench.documents("index add index reference.stripped")[0]["kind"], "sample");
    let export = |shift: u64| {
        let rows: String = truth
            .iter()
            .map(|(address, names)| format!("\"{}\",\"{:08x}\"\r\n", names[0], address + shift))
            .collect();
        bench.write("names.csv", format!("\u{feff}\"Name\",\"Location\"\r\n{rows}"));
    };
    export(0x10_0000);
    bench.refuses(
        "index add index reference.stripped --names names.csv",
        &["not at the start of a function", "own addresses"],
    );
    export(0x41);
    bench.refuses(
        "index add index reference.stripped --names names.csv",
        &["not at the start of a function"],
    );
    export(0);
    bench.documents("index add index reference.stripped --names names.csv");
    assert_names_the_toolkit(&bench, "gcc -O1", "index");

    bench.write("more.txt", format!("{:#x} digest\n", address_of(&truth, "hash_text")));
    assert_eq!(
        bench.documents("index add index reference.stripped --names more.txt")[0]["functions"],
        truth.len() - 1
    );
    let document = bench.identify("reference.stripped --index index");
    let renamed = functions(&document)
        .iter()
        .find(|function| address(function) == address_of(&truth, "hash_text"));
    assert_eq!(renamed.unwrap()["name"], "digest");
}

fn a_killed_or_concurrent_write_loses_nothing(bench: Bench) {
    bench.build("first", "gcc -O2");
    bench.build("large", "gcc -O1 -static");
    bench.build("other", "gcc -Os");
    bench.documents("index add index first");
    for milliseconds in [0, 20, 60, 120, 200] {
        let mut writer =
            bench.command("index add index large").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        writer.kill().unwrap();
        writer.wait().unwrap();
        assert_eq!(bench.documents("index list index")[0]["path"], "first");
    }
    let writers = ["large", "other"].map(|file| {
        bench.command(&format!("index add index {file}")).stdout(Stdio::null()).spawn().unwrap()
    });
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    assert_eq!(bench.documents("index list index").len(), 3);
}

#[test]
fn a_damaged_entry_is_reported_and_can_be_removed() {
    let bench = Bench::new();
    bench.build("reference", "gcc -O2");
    bench.documents("index add index reference");
    let entry = entries(&bench).remove(0);
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    for (damaged, cause) in [
        (&flipped[..], "checksum"),
        (&whole[..whole.len() - 9], "not a whole"),
        (&[], "not a whole"),
    ] {
        fs::write(&entry, damaged).unwrap();
        bench.refuses(
            "identify reference.stripped --index index",
            &[entry.file_name().unwrap().to_str().unwrap(), cause],
        );
    }
    bench.refuses("index add index reference", &["etymon index remove index"]);
    bench.documents(&format!(
        "index remove index {:.12}",
        entry.file_name().unwrap().to_str().unwrap()
    ));
    bench.documents("index add index reference");
    assert_eq!(fs::read(&entry).unwrap(), whole);
    bench.refuses("identify reference --index .", &["is not an etymon index"]);
}

/// The fixture was made with an encoder that never shipped, so it is also described afresh.
#[test]
fn an_index_of_format_version_1_opens_whole() {
    let bench = Bench::new();
    bench.shell(&format!("cp -r '{FIXTURES}/index-v1' index"));
    let listed = bench.documents("index list index");
    assert_names_the_toolkit(&bench, "gcc -O2", "index");
    assert_eq!(bench.documents("index list index"), listed);
    assert_eq!(bench.run("identify program.stripped --index index").errors, "");
}
