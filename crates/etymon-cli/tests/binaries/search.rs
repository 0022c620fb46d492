//! Searching an index of stripped samples.

use std::fs;

use serde_json::Value;

use crate::support::{Bench, FIXTURES, Truth, address, address_of, functions};
use crate::team::on_both_stores;

on_both_stores!(a_function_is_found_in_other_builds_and_a_program_among_its_kin);

/// Three static programs that share the C library. Two of them share the toolkit too.
fn add_samples(bench: &Bench) -> Truth {
    let truth = bench.build("kin", "clang -O1 -static");
    bench.build("query", "gcc -O2 -static");
    bench.write("other.c", "#include <stdio.h>\nint main(int n) { return printf(\"%d\", n); }");
    bench.shell("mkdir samples && gcc -O2 -static -s other.c -o samples/other && cp kin.stripped samples/kin");
    let added = bench.documents("index add index samples");
    assert!(added.len() == 2 && added.iter().all(|listing| listing["kind"] == "sample"));
    truth
}

fn hits(bench: &Bench, query: &str) -> Vec<Value> {
    let document = bench.documents(&format!("search {query} --index index")).remove(0);
    functions(&document)[0]["hits"].as_array().unwrap().clone()
}

fn tables(bench: &Bench) -> Vec<std::path::PathBuf> {
    fs::read_dir(bench.path("index/search")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn a_function_is_found_in_other_builds_and_a_program_among_its_kin(bench: Bench) {
    let truth = add_samples(&bench);
    let start = address_of(&bench.truth("query"), "machine_run");
    let by_name = hits(&bench, "query -f machine_run");
    assert_eq!(by_name[0]["path"], "samples/kin");
    assert_eq!(address(&by_name[0]), address_of(&truth, "machine_run"));
    assert_eq!(hits(&bench, &format!("query.stripped -f {:#x}", start + 5))[0], by_name[0]);
    bench.refuses("search query.stripped -f 0x10 --index index", &["has no function `0x10`"]);

    // A sample of the index does not find itself.
    let copies = hits(&bench, &format!("samples/kin -f {:#x}", address_of(&truth, "malloc")));
    assert!(copies[0]["path"] == "samples/other" && copies[0]["identical"] == true);

    let shared = bench.documents("search query.stripped --index index").remove(0);
    assert_eq!(shared["own"]["libraries"][0], "glibc");
    let functions = |place: usize| shared["samples"][place]["functions"].as_u64().unwrap_or(0);
    assert_eq!(shared["samples"][0]["path"], "samples/kin");
    assert!(functions(0) >= 6 && functions(1) <= 2, "{shared}");

    let report = bench.documents("eval search index --queries 30").remove(0);
    assert!(report["figures"][0]["value"].as_f64().unwrap() >= 0.95);
}

#[test]
fn tables_follow_the_entries_and_are_made_again_when_lost() {
    let bench = Bench::new();
    let truth = bench.build("first", "gcc -O2");
    for number in 0..9 {
        bench.write("copy", [bench.read("first.stripped"), vec![number]].concat());
        bench.documents("index add index copy");
    }
    assert!(tables(&bench).len() <= 2);
    let query = "first -f hash_text --top 30 --min-similarity 0.99";
    let before = hits(&bench, query);
    assert_eq!(before.len(), 9);
    fs::write(&tables(&bench)[0], "damaged").unwrap();
    assert_eq!(hits(&bench, query), before);
    fs::remove_dir_all(bench.path("index/search")).unwrap();
    assert_eq!(hits(&bench, query), before);

    bench.write("names.txt", format!("{:#x} digest\n", address_of(&truth, "hash_text")));
    assert_eq!(bench.documents("index add index copy --names names.txt")[0]["kind"], "reference");
    assert_eq!(hits(&bench, query).iter().filter(|hit| hit["name"] == "digest").count(), 1);
    assert_eq!(bench.documents("index list index").len(), 9);

    bench.documents("index remove index copy");
    assert!(tables(&bench).is_empty());
    bench.refuses("search first --index index", &["holds nothing to search"]);
}

#[test]
fn a_bad_file_among_those_searched_is_reported_and_the_rest_go_on() {
    let bench = Bench::new();
    bench.build("program", "gcc -O2");
    bench.shell("mkdir zoo && cp program.stripped zoo/whole && head -c 100 program > zoo/cut");
    let run = bench.run("search program -f hash_text --in zoo");
    assert!(run.code == 1 && run.errors.contains("zoo/cut"), "{}", run.errors);
    assert!(run.out.contains("identical") && run.out.contains("zoo/whole"), "{}", run.out);
}

/// The first was made before there was `search`. The second has a source tree and a table.
#[test]
fn indexes_of_format_version_1_are_searched() {
    let bench = Bench::new();
    bench.build("program", "gcc -O1");
    for fixture in ["index-v1", "search-v1"] {
        bench.shell(&format!("rm -rf index && cp -r '{FIXTURES}/{fixture}' index"));
        assert_eq!(hits(&bench, "program -f parse_duration")[0]["name"], "parse_duration");
    }
}
