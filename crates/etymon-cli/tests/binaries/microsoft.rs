//! The layouts that only Microsoft's tools make, imitated with compilers that run here.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::support::{Bench, functions, marked};

#[test]
fn the_thunks_of_incremental_linking_hide_no_call_and_take_no_name() {
    let bench = Bench::new();
    let direct = bench.shell("x86_64-w64-mingw32-gcc -O1 -S toolkit.c -o -");
    let globals = direct.lines().filter_map(|line| line.strip_prefix("\t.globl\t"));
    let names = Vec::from_iter(globals.filter(|it| direct.contains(&format!(".seh_proc\t{it}\n"))));
    let (mut table, mut code) = (String::from(".text\n.fill 5, 1, 0xcc\n"), direct.clone());
    let mut exports = String::from("EXPORTS\n");
    for name in &names {
        writeln!(table, ".globl to_{name}\nto_{name}: .byte 0xe9\n.long {name} - . - 4").unwrap();
        writeln!(exports, "{name} = to_{name}").unwrap();
        code = code.replace(&format!("\t{name}\n"), &format!("\tto_{name}\n"));
        code = code.replace(&format!("\t{name}(%rip)"), &format!("\tto_{name}(%rip)"));
        for directive in ["globl", "seh_proc"] {
            code = code
                .replace(&format!("{directive}\tto_{name}\n"), &format!("{directive}\t{name}\n"));
        }
    }
    bench.write("direct.s", &direct);
    bench.write("thunked.s", table + ".fill 32, 1, 0xcc\n" + &code);
    bench.write("thunked.def", exports);
    let link = "x86_64-w64-mingw32-gcc -shared -nostartfiles -Wl,--entry=0,-u,_pei386_runtime_relocator -s";
    bench.shell(&format!(
        "{link} direct.s -o direct.dll && {link} thunked.s thunked.def -o thunked.dll"
    ));

    let described = |file: &str| {
        let lines = bench.documents(&format!("embed {file} --no-context"));
        let own = lines.into_iter().filter(|it| names.iter().any(|&name| it["name"] == name));
        Vec::from_iter(own)
    };
    let (direct, thunked) = (described("direct.dll"), described("thunked.dll"));
    assert!(direct.len() >= 20 && direct.len() == thunked.len());
    for (direct, thunked) in direct.iter().zip(&thunked) {
        assert_eq!([&direct["name"], &direct["size"]], [&thunked["name"], &thunked["size"]]);
        let [a, b] = [direct, thunked].map(|it| it["vector"].as_array().unwrap());
        let cosine: f64 =
            a.iter().zip(b).map(|(a, b)| a.as_f64().unwrap() * b.as_f64().unwrap()).sum();
        assert!(cosine > 0.99, "{}: {cosine}", direct["name"]);
    }
    let count = |file| functions(&bench.identify(file)).len();
    assert_eq!(count("thunked.dll"), count("direct.dll"));

    // An analyst's name for the first thunk goes to its function.
    let text = bench.shell("objdump -h thunked.dll | awk '$2 == \".text\" { printf $4 }'");
    bench.write("given.csv", format!("{:#x},given\n", u64::from_str_radix(&text, 16).unwrap() + 5));
    bench.documents("index add index thunked.dll --names given.csv");
    let found = bench.documents("search thunked.dll -f given --index index").remove(0);
    let first = thunked.iter().find(|it| it["name"] == names[0]).unwrap();
    assert_eq!(functions(&found)[0]["address"], first["address"]);
    let carried = bench.run("diff thunked.dll direct.dll --names given.csv --format json");
    assert!(carried.out.contains("\"given\""), "{}", carried.errors);
}

#[test]
fn the_order_of_names_tells_equal_functions_apart() {
    let bench = Bench::new();
    // Every eighth function has the same code.
    let function = |number: usize| {
        let salt = if number % 8 == 4 { 77_777 } else { 1000 + 7919 * number };
        format!(
            "long step_{number:02}(long *p) {{ p[{0} % 23] ^= {0}; return p[{0} % 17] * {0} + p[{0} % 13] / ({0} + 5); }}\n",
            salt
        )
    };
    let build = |name: &str, stride: usize| {
        bench.write("steps.c", String::from_iter((0..64).map(|it| function(it * stride % 64))));
        bench.shell(&format!(
            "gcc -O1 -fno-toplevel-reorder -fvisibility=hidden -shared steps.c -o {name} && strip {name} -o {name}.stripped"
        ));
        bench.truth(name)
    };
    build("reference", 27);
    bench.documents("index add index reference");
    let truth = build("sorted", 1);
    let document =
        bench.identify("sorted.stripped --index index --no-builtin --min-confidence 0.6");
    let (right, wrong) = marked(&document, &truth);
    assert!(wrong.is_empty(), "{wrong:?}");
    let equal = BTreeSet::from_iter((4..64).step_by(8).map(|it| format!("step_{it:02}")));
    assert!(equal.is_subset(&right.into_iter().collect()), "{document}");
}
