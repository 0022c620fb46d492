//! Functions are found in every kind of file, whatever has been stripped from it.

use std::collections::BTreeSet;

use crate::support::{Bench, Truth, address, functions, without_section_headers};

const DROP_UNWIND_TABLES: &str = "objcopy -R .eh_frame -R .eh_frame_hdr";

/// The functions of `truth` that were missed, and the starts that lie amid one of them.
fn mistakes(bench: &Bench, built: &str, stripped: &str, truth: &Truth) -> (Vec<String>, Vec<u64>) {
    let found: BTreeSet<u64> = functions(&bench.identify(stripped)).iter().map(address).collect();
    let missed = truth
        .iter()
        .filter(|(address, _)| !found.contains(address))
        .map(|(_, names)| names[0].clone());
    let sizes = bench.identify(built);
    let insides =
        functions(&sizes).iter().filter(|function| truth.contains_key(&address(function)));
    let amid = insides.flat_map(|function| {
        found.range(
            address(function) + 1..address(function) + function["size"].as_u64().unwrap().max(1),
        )
    });
    (missed.collect(), amid.copied().collect())
}

#[test]
fn every_function_is_found_with_or_without_sections_and_unwind_tables() {
    let bench = Bench::new();
    for compiler in [
        "gcc -O0",
        "gcc -O2",
        "gcc -O3 -fno-pie -no-pie",
        "gcc -Os -fno-plt",
        "clang -O2",
        "gcc -O2 -shared -fPIC -fvisibility=hidden",
    ] {
        let truth = bench.build("program", compiler);
        bench.shell(&format!("{DROP_UNWIND_TABLES} program.stripped unwound"));
        bench.write("headless", without_section_headers(bench.read("program.stripped")));
        bench.write("bare", without_section_headers(bench.read("unwound")));
        for stripped in ["program.stripped", "headless", "unwound", "bare"] {
            assert_eq!(
                mistakes(&bench, "program", stripped, &truth),
                (vec![], vec![]),
                "{compiler}: {stripped}"
            );
        }
    }
}

#[test]
fn a_static_program_without_unwind_tables_gives_nearly_all_its_functions() {
    let bench = Bench::new();
    let truth = bench.build("program", "gcc -O2 -static");
    bench.shell(&format!("{DROP_UNWIND_TABLES} program.stripped unwound"));
    let (missed, amid) = mistakes(&bench, "program", "unwound", &truth);
    assert!(missed.len() + amid.len() < truth.len() / 25, "missed {missed:?}, amid {amid:x?}");
}

#[test]
fn a_cold_part_is_no_function() {
    let bench = Bench::new();
    bench.write(
        "toolkit.c",
        String::from_utf8(bench.read("toolkit.c"))
            .unwrap()
            .replace("((noreturn))", "((noreturn, cold))"),
    );
    bench.build("program", "gcc -O2");
    let listed = bench.shell("nm program | grep -F .cold | cut -d' ' -f1");
    let cold: BTreeSet<u64> =
        listed.lines().map(|line| u64::from_str_radix(line, 16).unwrap()).collect();
    let found: BTreeSet<u64> =
        functions(&bench.identify("program.stripped")).iter().map(address).collect();
    assert!(cold.len() >= 3 && found.is_disjoint(&cold), "{cold:x?} among {found:x?}");
}

#[test]
fn objects_and_archives_have_the_addresses_that_nm_prints() {
    let bench = Bench::new();
    bench.shell("gcc -O2 -c toolkit.c && ar rc libtoolkit.a toolkit.o");
    let expected: BTreeSet<_> = bench
        .truth("toolkit.o")
        .into_iter()
        .flat_map(|(address, names)| names.into_iter().map(move |name| (address, name)))
        .collect();
    for (file, member) in [("toolkit.o", None), ("libtoolkit.a", Some("toolkit.o"))] {
        let document = bench.identify(file);
        let found = functions(&document)
            .iter()
            .map(|function| (address(function), function["name"].as_str().unwrap().to_owned()));
        assert_eq!(found.collect::<BTreeSet<_>>(), expected, "{file}");
        assert_eq!(functions(&document)[0]["member"].as_str(), member);
    }
}

#[test]
fn embed_puts_each_function_nearest_to_itself_at_another_level() {
    let bench = Bench::new();
    let vectors = |compiler| -> Vec<(String, Vec<f32>)> {
        let truth = bench.build("program", compiler);
        let lines = bench.documents("embed program.stripped").into_iter();
        lines
            .filter_map(|line| {
                Some((
                    truth.get(&address(&line))?[0].clone(),
                    serde_json::from_value(line["vector"].clone()).unwrap(),
                ))
            })
            .collect()
    };
    let (queries, pool) = (vectors("gcc -O0"), vectors("clang -O2"));
    assert!(pool.len() > 20);
    for (name, query) in
        queries.iter().filter(|(name, _)| pool.iter().any(|(other, _)| other == name))
    {
        let cosine = |vector: &[f32]| vector.iter().zip(query).map(|(a, b)| a * b).sum::<f32>();
        assert!((cosine(query) - 1.0).abs() < 1e-3);
        assert_eq!(
            &pool.iter().max_by(|a, b| cosine(&a.1).total_cmp(&cosine(&b.1))).unwrap().0,
            name
        );
    }
}
