//! What is found in sound, broken and extreme source text.

use etymon_core::limits::source::{OUTLINE_LEAVES, OUTLINE_WORDS, TEXT_BYTES};
use etymon_source::Language::{self, C, Cpp, Java, Python};
use etymon_source::{Function, ParseError, parse, path_between};

/// Each function as `name:first line-last line`.
fn found(language: Language, text: &str) -> String {
    let describe = |function: Function| {
        let (first, last) = function.span.lines();
        format!("{}:{first}-{last}", function.name)
    };
    Vec::from_iter(parse(language, text).unwrap().functions().map(describe)).join(" ")
}

#[test]
fn c_names_are_found_under_any_declarator() {
    let text = "int declared(void);\nstatic char *\ncopy(char *s) {\n  return s;\n}\n\
                int (*pick(int n))(int) { return 0; }\nint old(a) int a; { return a; }\nmain() {}\n";
    assert_eq!(found(C, text), "copy:2-5 pick:6-6 old:7-7 main:8-8");
}

#[test]
fn cpp_gives_methods_templates_and_operators() {
    let text = "namespace n { struct A {\n  A() : x(1) {}\n  ~A() {}\n  A(A&) = delete;\n\
                bool operator==(A &o) const { return true; }\n}; }\n\
                template <class T> T &n::B<T>::at(int i) { return v[i]; }\n";
    assert_eq!(found(Cpp, text), "A:2-2 ~A:3-3 operator==:5-5 at:7-7");
    let tree = parse(Cpp, text).unwrap();
    let chosen = tree.functions().filter(Function::has_chosen_name).map(|it| it.name);
    assert_eq!(Vec::from_iter(chosen), ["at"]);
}

#[test]
fn java_and_python_functions_nest() {
    let java = "abstract class A {\n  A() {}\n  abstract void none();\n  Runnable make() {\n\
                return new Runnable() { public void run() {} };\n  }\n}\n";
    assert_eq!(found(Java, java), "A:2-2 make:4-6 run:5-5");
    let python = "class A:\n    async def outer(self):\n        def inner():\n            pass\n";
    assert_eq!(found(Python, python), "outer:2-4 inner:3-4");
}

#[test]
fn unexpanded_macros_hide_no_function() {
    let text = "API(int) NORETURN first(int a UNUSED) {\n  each(p, list) { use(p); }\n}\n\
                DECLARE(x)\nstatic int INIT second(void) { return 1; }\n\
                TEST(suite, third) { check(1); }\n";
    let tree = parse(C, text).unwrap();
    assert_eq!(Vec::from_iter(tree.functions().map(|it| it.name)), ["first", "second", "TEST"]);
}

#[test]
fn a_syntax_error_costs_no_other_function() {
    let branches = "int a(int x) {\n#ifdef OLD\n  if (x) {\n#else\n  if (!x) {\n#endif\n    x++;\n  }\n\
                    \x20 return x;\n}\nint b(void) { return 2; }\nint c(void) { return 3; }\n";
    assert_eq!(found(C, branches), "a:1-10 b:11-11 c:12-12");
    assert_eq!(found(C, "int a() { return 1 +; }\nint b() {\n  cut("), "a:1-1 b:2-3");
    let java = "class A {\n  void a() {\n    if (x) {\n  }\n  int b() { return 1; }\n}\n";
    assert_eq!(found(Java, java), "a:2-4 b:5-5");
    let python = "def a():\n    x = = 1\n    return x\n\ndef b():\n    return 2\n";
    assert_eq!(found(Python, python), "a:1-3 b:5-6");
}

#[test]
fn tokens_leave_out_comments_and_keep_strings_whole() {
    let plain = "int f() { /* no */\n  puts(\"a b\\n\"); // no\n}\n";
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    for text in [plain.to_owned(), windows, plain.replace('\n', "\r")] {
        let tree = parse(C, &text).unwrap();
        let tokens = Vec::from_iter(tree.whole().tokens().map(|token| token.text()));
        assert_eq!(tokens, ["int", "f", "(", ")", "{", "puts", "(", "\"a b\\n\"", ")", ";", "}"]);
        assert_eq!(found(C, &text), "f:1-3");
    }
}

#[test]
fn extreme_texts_stay_within_the_limits() {
    let deep = format!("int f() {{ return {}1{}; }}", "(".repeat(50_000), ")".repeat(50_000));
    assert_eq!(found(C, &deep), "f:1-1");
    let wide: String = (0..1000).map(|number| format!("v{number} = {number};")).collect();
    let tree = parse(C, &format!("void f() {{ {wide} }}")).unwrap();
    let outline = tree.functions().next().unwrap().outline();
    assert_eq!((outline.leaves.len(), outline.words().count()), (OUTLINE_LEAVES, OUTLINE_WORDS));
    for language in Language::ALL {
        for text in ["", " \n", "}{)(\"", "é\u{1b}\0"] {
            assert_eq!(found(language, text), "");
        }
    }
    assert_eq!(parse(C, &" ".repeat(TEXT_BYTES as usize + 1)).err(), Some(ParseError::TooLarge));
}

#[test]
fn an_outline_is_the_same_whatever_the_function_is_called() {
    for (language, text) in [
        (C, "int NAME(int n) { log(\"\\nNAME: %d\", n); return n * NAME(n - 1); }"),
        (Cpp, "int Shape::NAME() { return Base::NAME() + inner->NAME(); }"),
        (Java, "int NAME() { /* NAME */ return super.NAME() + this.NAME; }"),
        (Python, "def NAME(self):\n    \"\"\"See NAME.\"\"\"\n    return self.x.NAME()\n"),
    ] {
        let outline = |name| {
            let tree = parse(language, &text.replace("NAME", name)).unwrap();
            tree.functions().next().unwrap().outline()
        };
        assert_eq!(outline("secretWord"), outline("f"), "{language}");
        assert!(outline("f").words().count() >= 4, "{language}");
    }
}

#[test]
fn suggestions_are_spelled_like_the_code_around_them() {
    let spelled = |language, text: &str, words: &[&str]| {
        let words = Vec::from_iter(words.iter().map(|word| word.to_string()));
        parse(language, text).unwrap().functions().next().unwrap().spell(&words)
    };
    assert_eq!(spelled(Java, "void f() {}", &["sort", "list"]), "sortList");
    assert_eq!(spelled(C, "void f() {}", &["sort", "list"]), "sort_list");
    assert_eq!(spelled(Cpp, "void DoIt() {}", &["sort", "list"]), "SortList");
    assert_eq!(spelled(Python, "def f(): pass", &["__", "init"]), "__init__");
}

#[test]
fn a_path_rises_to_the_common_ancestor_and_falls() {
    let tree = parse(Python, "a.b(c)").unwrap();
    let token = |text| tree.whole().tokens().find(|token| token.text() == text).unwrap();
    assert_eq!(path_between(token("a"), token("c")), "attribute ↑ call ↓ argument_list");
}
