//! `etymon corpus tokens`, on each kind of input.

use serde_json::json;

use crate::support::Bench;

const SOURCE: &str = "int puts(const char *);\n/* Gone. */\n\
                      int sayHello(int *n) { puts(\"hello you\"); return n[1] + 'a'; }\n";

#[test]
fn source_gives_a_line_for_each_function() {
    let bench = Bench::new();
    bench.write("a.c", SOURCE);
    let line = "int sayHello ( int * n ) { puts ( <string> ) ; return n [ 1 ] + 'a' ; }\n";
    assert_eq!(bench.run("corpus tokens a.c").out, line);
    assert_eq!(bench.run("corpus tokens a.c --subtokens").out, line.replace("yH", "y h"));
    assert!(bench.run("corpus tokens a.c --per file").out.starts_with("int puts ( const"));
    let sentence = &bench.documents("corpus tokens a.c")[0];
    assert_eq!([&sentence["name"], &sentence["line"]], [&json!("sayHello"), &json!(3)]);
}

#[test]
fn a_record_keeps_its_fields_and_a_bad_one_fails_alone() {
    let bench = Bench::new();
    bench.write(
        "r.jsonl",
        "{]\n{\"id\": \"7\", \"language\": \"python\", \"code\": \"x=1\", \"split\": \"test\"}\n",
    );
    let run = bench.run("corpus tokens r.jsonl --format jsonl");
    assert_eq!(run.out, "{\"id\":\"7\",\"split\":\"test\",\"tokens\":[\"x\",\"=\",\"1\"]}\n");
    assert!(run.code == 1 && run.errors.contains("r.jsonl: line 1"), "{}", run.errors);
}

#[test]
fn machine_code_keeps_imports_and_loses_addresses() {
    let bench = Bench::new();
    bench.write("a.c", SOURCE);
    bench.shell("mkdir lib && gcc -O0 -shared -fPIC a.c -o lib/a.so && cp a.c lib");
    let sentences = bench.documents("corpus tokens lib --kind binary");
    let sentence = sentences.iter().find(|it| it["name"] == "sayHello").unwrap();
    let tokens =
        Vec::from_iter(sentence["tokens"].as_array().unwrap().iter().flat_map(|it| it.as_str()))
            .join(" ");
    for part in ["mov qword [rbp-n] rdi", "[<address>]", "call puts", "add eax 97"] {
        assert!(tokens.contains(part), "no {part} in {tokens}");
    }
    assert!(bench.run("corpus tokens lib/a.so").out.contains(&tokens));
}

#[test]
fn bytecode_gives_a_line_for_each_code_object() {
    let bench = Bench::new();
    bench.write("m.py", "def size(items):\n    return len(items) + 1000\n");
    bench.shell("python3 -m compileall -b -q m.py && head -c 40 m.pyc > cut.pyc");
    let out = bench.run("corpus tokens m.pyc").out;
    let [module, function] = Vec::from_iter(out.lines())[..] else { panic!("{out}") };
    assert!(module.contains("LOAD_CONST <code>") && module.contains("STORE_NAME size"), "{out}");
    assert!(function.contains("LOAD_GLOBAL len") && function.contains("LOAD_CONST 1000"), "{out}");
    bench.refuses("corpus tokens cut.pyc", &["cut.pyc", "cut short"]);
}

#[test]
fn prose_gives_its_words_and_other_files_are_refused() {
    let bench = Bench::new();
    bench.write("a.txt", "\u{feff}It's two Wörter.\r\n\r\nEnd\r\n");
    assert_eq!(bench.run("corpus tokens a.txt").out, "it's two wörter\nend\n");
    bench.write("notes", "Some words");
    bench.refuses("corpus tokens notes", &["notes", "--kind"]);
    assert_eq!(bench.run("corpus tokens notes --kind text").out, "some words\n");
    bench.refuses("corpus tokens absent.c", &["absent.c"]);
    bench.refuses("corpus tokens . --kind bytecode", &["found nothing"]);
}
