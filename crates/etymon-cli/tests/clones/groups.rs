//! `etymon clones`.

use serde_json::Value;

use crate::bench;

/// The names in each group, all sorted.
fn names(document: &Value) -> Vec<String> {
    let group = |group: &Value| {
        let members = group["members"].as_array().unwrap().iter();
        let mut names: Vec<_> = members.map(|member| member["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        names.join(" ")
    };
    let mut groups: Vec<_> = document["groups"].as_array().unwrap().iter().map(group).collect();
    groups.sort();
    groups
}

#[test]
fn groups_each_edited_copy_with_its_original_and_with_nothing_else() {
    let bench = bench();
    let found = bench.documents("clones original fork").remove(0);
    let expected = ["coalesce merge", "distances hops", "load parse", "map_reserve table_grow"];
    assert_eq!(names(&found), expected);
    let table = bench.run("clones original fork").out;
    assert!(table.contains("original/table.c:3  table_grow\n"), "{table}");
    assert!(table.contains("fork/map.c:6  map_reserve\n"), "{table}");

    let renamed = bench.documents("clones original fork --min-tokens 10 --threshold 1").remove(0);
    assert_eq!(names(&renamed), ["map_room table_capacity"]);
}

#[test]
fn a_function_is_no_clone_of_the_one_that_it_is_in() {
    let bench = bench();
    let inner = String::from_utf8(bench.read("fork/ranges.py")).unwrap().replace('\n', "\n    ");
    bench.write("nested.py", format!("def outer():\n    {inner}"));
    let found = bench.documents("clones nested.py --threshold 0.5").remove(0);
    assert_eq!((found["compared"].as_u64(), names(&found)), (Some(2), vec![]));
}

#[test]
fn clusters_and_draws_a_map_in_which_names_stay_text() {
    let bench = bench();
    bench.shell(
        "rm original/*.java original/*.cpp fork/*.java fork/*.cpp; mv fork/map.c 'fork/<b>\x1b.c'",
    );
    let found = bench.documents("clones original fork --clusters 4 --plot map.svg").remove(0);
    assert_eq!(
        names(&found),
        ["coalesce merge", "map_reserve table_grow", "table_print", "widest"]
    );
    let map = String::from_utf8(bench.read("map.svg")).unwrap();
    assert_eq!(map.matches("<circle").count(), 6);
    assert!(map.contains("&lt;b&gt;") && !map.contains("<b>") && !map.contains('\x1b'));
    assert!(bench.run("clones original fork").out.contains("fork/<b>\\u{1b}.c:6"));
    bench.refuses("clones original fork --clusters 7", &["--clusters", "the 6"]);
}

#[test]
fn goes_on_after_an_input_that_fails() {
    let bench = bench();
    let run = bench.run("clones original missing.c fork");
    assert_eq!(run.code, 1);
    assert!(run.errors.contains("missing.c") && run.out.contains("Groups: 4."), "{}", run.out);
    bench.refuses("clones missing.c", &["missing.c"]);
}
