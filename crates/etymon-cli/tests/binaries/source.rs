//! Source in the space of machine code: as a query, and as a reference.

use serde_json::Value;

use crate::support::{Bench, FIXTURES, address, address_of, functions, marked};
use crate::team::on_both_stores;

on_both_stores!(source_alone_names_a_stripped_program_and_nothing_else);

/// The similarity of the best hit for each function that was asked for, with its name and address.
fn best_hits(bench: &Bench, arguments: &str) -> Vec<(String, u64, f64)> {
    let document = bench.documents(&format!("search {arguments}")).remove(0);
    let best = |function: &Value| {
        let hit = function["hits"].get(0)?;
        Some((function["name"].as_str()?.to_owned(), address(hit), hit["similarity"].as_f64()?))
    };
    functions(&document).iter().filter_map(best).collect()
}

fn with_project(bench: Bench) -> Bench {
    bench.shell(&format!("cp -r '{FIXTURES}/project' . && mkdir made && touch made/config.h"));
    bench
}

#[test]
fn each_function_of_a_file_is_found_in_a_stripped_static_program() {
    let bench = Bench::new();
    for compiler in ["gcc -O2 -static", "clang -O2"] {
        let truth = bench.build("program", compiler);
        let mut hits = best_hits(&bench, "toolkit.c --in program.stripped");
        hits.retain(|(name, ..)| truth.values().flatten().any(|own| own == name));
        let (right, wrong): (Vec<_>, Vec<_>) =
            hits.iter().partition(|(name, found, _)| address_of(&truth, name) == *found);
        assert!(right.len() >= 22, "{compiler}: {wrong:?}");
    }
}

#[test]
fn a_function_cut_out_of_its_file_is_found_however_it_was_saved() {
    let bench = Bench::new();
    let truth = bench.build("program", "gcc -O2 -static");
    bench.shell("sed -n '/^API long parse_duration/,/^}/p' toolkit.c > plain.c");
    let plain = String::from_utf8(bench.read("plain.c")).unwrap();
    bench.write("windows.c", format!("\u{feff}{}", plain.replace('\n', "\r\n")));
    let [plain, windows] = ["plain.c", "windows.c"]
        .map(|it| best_hits(&bench, &format!("{it} --in program.stripped")));
    assert_eq!(plain[0].1, address_of(&truth, "parse_duration"));
    assert_eq!(plain, windows);
}

#[test]
fn headers_macros_and_classes_are_resolved_as_a_compiler_would() {
    let bench = with_project(Bench::new());
    bench.shell("gcc -O2 -fPIC -shared -fvisibility=hidden -Imade -Iproject/include project/src/* -o lib && strip lib -o stripped");
    let truth = bench.truth("lib");
    let files = ["queue.c", "report.c", "meter.cpp"];
    let hits = files.map(|file| best_hits(&bench, &format!("project/src/{file} --in stripped")));
    assert_eq!(hits.each_ref().map(Vec::len), [2, 1, 3]);
    for (name, found, similarity) in hits.concat() {
        let is_right = truth[&found][0].contains(name.rsplit("::").next().unwrap());
        assert!(is_right && similarity > 0.65, "{name}: {:?} at {similarity}", truth[&found]);
    }

    let query = "project/src/queue.c --in stripped -f";
    bench.refuses(
        &format!("search {query} queue_shrink"),
        &["no function `queue_shrink`", "queue_admit_jobs"],
    );
    bench.documents(&format!("search {query} queue_shrink -D QUEUE_SMALL"));
    assert_eq!(best_hits(&bench, &format!("{query} 12"))[0].0, "queue_admit_bytes");
}

fn source_alone_names_a_stripped_program_and_nothing_else(bench: Bench) {
    let bench = with_project(bench);
    let added = bench.documents("index add index toolkit.c project");
    let shown: Vec<_> = added.iter().map(|it| [&it["kind"], &it["library"]]).collect();
    assert_eq!(shown, [["source", "project"], ["source", "toolkit"]]);
    for compiler in ["gcc -O0", "gcc -O2 -static", "clang -O2"] {
        let truth = bench.build("program", compiler);
        let document = bench.identify("program.stripped --no-builtin --index index");
        let (right, wrong) = marked(&document, &truth);
        assert!(wrong.is_empty() && right.len() >= 18, "{compiler}: {right:?} and {wrong:?}");
    }
    let found = bench.documents("search program -f machine_run --index index");
    let hit = &functions(&found[0])[0]["hits"][0];
    assert_eq!([&hit["name"], &hit["file"]], ["machine_run", "toolkit.c"]);
    assert_eq!(bench.documents("index add index toolkit.c")[0]["change"], "unchanged");
}

#[test]
fn an_entry_keeps_only_the_files_that_were_read() {
    let bench = with_project(Bench::new());
    let hash = || bench.documents("index add index project/src/report.c")[0]["sha256"].clone();
    let before = hash();
    bench.write("project/include/private.h", "#define KEY 1");
    assert_eq!(hash(), before);
    bench.shell("echo '/* */' >> project/include/queue/queue.h");
    assert_ne!(hash(), before);
}

#[test]
fn broken_or_runaway_source_costs_only_itself() {
    let bench = Bench::new();
    bench.build("program", "gcc -O2");
    let doubling: String = (0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    let good = "long good(long x) { return x * 604800; }\n";
    for bad in [
        format!("int f() {{ return {}1{}; }}", "(".repeat(9000), ")".repeat(9000)),
        format!(
            "int f(int x) {{ {} x++; return x{}; }}",
            "if (x) ".repeat(9000),
            " + x".repeat(9000)
        ),
        format!("struct a {{{}}}; int t[] = {};", "struct {".repeat(9000), "{".repeat(9000)),
        "#include \"bad.cpp\"\n#include \"bad.cpp\"\n#include \"/dev/zero\"".into(),
        format!("{doubling}int f() {{ M0 }}"),
        "int f( { ] \"open\n'x /* open".into(),
        "struct s { struct s x[1L << 62]; int y : -1; } z = {[-1] = 1 / 0}; template <".into(),
    ] {
        bench.write("bad.cpp", format!("{good}{bad}"));
        bench.documents("search bad.cpp -f good --in program.stripped");
    }
    bench.write("empty.c", "int declared(void);");
    bench.refuses("search empty.c --in program.stripped", &["empty.c: has no C or C++ function"]);
    bench.write("query.txt", good);
    bench.refuses("search query.txt --in program.stripped", &["such as query.c"]);
}
