//! What a team's index holds and sends, beside an embedded one with the same files.

use super::proxy::Proxy;
use super::{bench, database, on_both_stores, psql, sql, write_small};
use crate::support::{Bench, FIXTURES, functions};

on_both_stores!(fixes_are_added_found_and_removed);

fn verdict(bench: &Bench, file: &str) -> serde_json::Value {
    let scan = bench.documents(&format!("scan {file} --no-builtin --index index")).remove(0);
    scan["findings"][0]["known"][0]["verdict"].clone()
}

fn fixes_are_added_found_and_removed(bench: Bench) {
    write_small(&bench);
    for (more, change) in [("", "added"), ("", "unchanged"), (" --library-version 2", "updated")] {
        assert_eq!(
            bench.documents(&format!("index add index fixes.jsonl{more}"))[0]["change"],
            change
        );
    }
    assert_eq!(verdict(&bench, "small.c"), "unfixed");
    bench.shell("sed 's/while/if (n > 64) return -9; while/' small.c | gcc -O1 -shared -nostdlib -xc - -o fixed");
    bench.documents("index add index --before small --after fixed --cve CVE-2099-2");
    assert_eq!([verdict(&bench, "small"), verdict(&bench, "fixed")], ["unfixed", "fixed"]);
    assert_eq!(bench.documents("index remove index fixes fixed").len(), 2);
    bench.refuses("scan small.c --index index", &["holds no fixes"]);
}

#[test]
fn every_answer_is_that_of_the_embedded_index() {
    let bench = bench();
    for (name, compiler) in [("a", "gcc -O2"), ("b", "clang -O1"), ("query", "gcc -Os")] {
        bench.build(name, compiler);
    }
    let [team, folder] = ["index", "folder"].map(|index| {
        bench.documents(&format!("index add {index} a b.stripped a.stripped toolkit.c"));
        let jobs =
            ["index list", "identify query.stripped --index", "search query.stripped --index"];
        let more = ["search toolkit.c --top 3 --index", "search a -f hash_text --in b --index"];
        Vec::from_iter(
            jobs.iter().chain(&more).map(|job| bench.documents(&format!("{job} {index}"))),
        )
    });
    assert!(functions(&team[1][0]).iter().filter(|it| it["origin"] == "match").count() > 15);
    assert_eq!(team[2][0]["samples"].as_array().unwrap().len(), 4);
    assert_eq!(team, folder);

    // A backend reports what it did as it ends.
    let scans =
        "SELECT idx_scan > 0 FROM pg_stat_user_indexes WHERE indexrelname = 'points_nearest'";
    assert!((0..100).any(|_| sql(&bench.index, scans) == "t"), "the HNSW index was not used");
}

#[test]
fn a_second_identify_downloads_only_what_is_new() {
    let bench = bench();
    write_small(&bench);
    bench.shell("gcc -O2 -shared -fPIC toolkit.c -o large");
    bench.documents("index add index large");
    let proxy = Proxy::to(&bench.index);
    let identify = || _ = bench.identify(&format!("small --no-builtin --index {}", proxy.url));
    let download = || proxy.watch(None, identify).downloaded;
    let size = |of: &str| -> usize { sql(&bench.index, of).parse().unwrap() };
    let references = || size("SELECT sum(length(reference)) FROM etymon.descriptions");

    let (first, second, large) = (download(), download(), references());
    assert!(
        (large..large + 500).contains(&(first - second)) && second < 3000,
        "{first}, then {second}"
    );
    bench.documents("index add index small");
    let (small, third) = (references() - large, download());
    assert!((second + small..second + large).contains(&third), "{third}");

    bench.shell("truncate --size=-1 cache/etymon/indexes/*/references/*");
    assert!(download() > first);
    bench.documents("index remove index large");
    download();
    assert_eq!(bench.shell("ls cache/etymon/indexes/*/references | wc -l").trim(), "1");
}

/// The fixture's descriptions are by an encoder that never shipped.
#[test]
fn schema_version_1_opens_whole_even_for_a_reader() {
    let bench = bench();
    write_small(&bench);
    bench.shell("gcc -O2 -shared -nostdlib -s -fvisibility=hidden small.c -o stripped");
    let restore =
        psql(&bench.index).arg(format!("--file={FIXTURES}/team-v1.sql")).output().unwrap();
    assert!(restore.status.success(), "{}", String::from_utf8_lossy(&restore.stderr));
    sql(&bench.index, "CREATE USER reader PASSWORD 'word'; GRANT USAGE ON SCHEMA etymon TO reader");
    sql(&bench.index, "GRANT SELECT ON ALL TABLES IN SCHEMA etymon TO reader");
    let reader = format!("postgres://reader:word@{}", bench.index.split_once('@').unwrap().1);
    let encoders = || sql(&bench.index, "SELECT count(DISTINCT encoder) FROM etymon.descriptions");

    for (index, described) in [(&reader, "1"), (&bench.index, "2")] {
        let listed = bench.documents(&format!("index list {index}"));
        assert_eq!(Vec::from_iter(listed.iter().map(|it| &it["kind"])), ["fixes", "reference"]);
        let found = bench.documents(&format!("search small.c -f weeks --index {index}")).remove(0);
        assert_eq!(functions(&found)[0]["hits"][0]["name"], "given_name");
        let named =
            bench.identify(&format!("stripped --no-builtin --min-confidence 0.1 --index {index}"));
        assert!(functions(&named).iter().any(|it| it["name"] == "copy"), "{named}");
        assert_eq!(encoders(), described);
    }
    assert_eq!(bench.run("identify stripped --index index").errors, "");
    assert_eq!(verdict(&bench, "small.c"), "unfixed");
    bench.refuses(
        &format!("index add {reader} stripped"),
        &["stripped: was not added", "permission denied"],
    );

    sql(&bench.index, "UPDATE etymon.version SET version = 2");
    bench.refuses("index add index small", &["schema version 2", "newer etymon"]);
    bench.refuses(&format!("index list {}", database()), &["is not an etymon index"]);
}
