//! Compiles each snippet with every Python on this machine, decompiles it, and compiles the result.
//!
//! To add a test, add a file. Those in `equivalent/` must give equivalent bytecode, and those in
//! `verbatim/` must also come back as the same text. A first line `# python >= 3.N` keeps a snippet
//! from older versions.

use std::fs;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use etymon_compile::python::{Compiler, Compilers};
use etymon_pyc::bytecode::Opcode;
use etymon_pyc::equivalence::compare;
use etymon_pyc::marshal::read_code;
use etymon_pyc::{Choices, Code, Constant, Module, Version, decompile};

static PYTHONS: LazyLock<Vec<Python>> = LazyLock::new(|| {
    let compilers = Compilers::default();
    let find = |version: Version| {
        Some(Python { version, compiler: compilers.matching(version.minor(), version.magic())? })
    };
    let found: Vec<_> = Version::all().filter_map(find).collect();
    assert!(!found.is_empty(), "these tests need one of Python 3.8 to 3.15");
    found
});

struct Python {
    version: Version,
    compiler: Arc<Compiler>,
}

impl Python {
    fn compile(&self, source: &str) -> Code<'static> {
        let data = self
            .compiler
            .compile(source.as_bytes())
            .unwrap_or_else(|error| panic!("{}: {error:?} in\n{source}", self.version));
        read_code(data.leak(), self.version).unwrap()
    }

    /// What is wrong with the source that was recovered for `original`.
    fn problems(&self, original: &Code, module: &Module) -> Vec<String> {
        let differences = compare(original, &self.compile(&module.source));
        let problem = |function: &etymon_pyc::Function| {
            let cause =
                function.failure.as_ref().or(differences.get(&function.id).map(|it| &it.detail))?;
            Some(format!("{}: {cause}", function.qualname))
        };
        let problems: Vec<_> = module.functions.iter().filter_map(problem).collect();
        assert!(problems.len() >= differences.len(), "a function that differs is not listed");
        problems
    }
}

/// Runs `check` on each snippet of the folders with each Python, and fails with all that it finds.
fn check_snippets(folders: &[&str], check: impl Fn(&Python, &str) -> Vec<String>) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/round_trip");
    let mut problems = Vec::new();
    for entry in folders.iter().flat_map(|folder| fs::read_dir(root.join(folder)).unwrap()) {
        let entry = entry.unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        let (least, source) =
            match text.strip_prefix("# python >= 3.").and_then(|rest| rest.split_once('\n')) {
                Some((minor, source)) => (minor.parse().unwrap(), source),
                None => (0, text.as_str()),
            };
        for python in PYTHONS.iter().filter(|python| python.version.minor() >= least) {
            let place = format!("{} on {}", entry.file_name().display(), python.version);
            problems
                .extend(check(python, source).iter().map(|problem| format!("{place}: {problem}")));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

/// `code` with a change made to it and to all the code inside it.
fn altered(code: &Code<'static>, change: &impl Fn(&mut Code<'static>)) -> Code<'static> {
    let alter = |constant: &Constant<'static>| match constant {
        Constant::Code(inner) => Constant::Code(Arc::new(altered(inner, change))),
        other => other.clone(),
    };
    let mut code = Code { constants: code.constants.iter().map(alter).collect(), ..code.clone() };
    change(&mut code);
    code
}

fn check_altered(change: impl Fn(&mut Code<'static>)) {
    check_snippets(&["equivalent", "verbatim"], |python, source| {
        let original = python.compile(source);
        python.problems(&original, &decompile(&altered(&original, &change), &Choices::default()))
    });
}

#[test]
fn snippets_give_equivalent_bytecode() {
    check_altered(|_| {});
}

#[test]
fn line_tables_are_not_needed() {
    check_altered(|code| code.line_table = &[]);
}

#[test]
fn unreachable_junk_is_ignored() {
    check_altered(|code| {
        let number = |opcode| {
            let is_it = |&number: &u8| {
                Code { bytecode: &[number, 0], ..code.clone() }
                    .instruction_at(0)
                    .is_some_and(|it| it.opcode == opcode)
            };
            (0..=u8::MAX).find(is_it).unwrap()
        };
        // Where no offset is absolute, the junk can come first, behind a jump.
        let junk = [number(Opcode::INVALID), 0xff, number(Opcode::RETURN_VALUE), 0xff];
        let is_relative = code.version >= Version::V3_11 && code.exception_table.is_empty();
        code.bytecode = match is_relative {
            true => [&[number(Opcode::JUMP_FORWARD), 2], &junk[..], code.bytecode].concat().leak(),
            false => [code.bytecode, &junk].concat().leak(),
        };
    });
}

#[test]
fn plain_code_comes_back_as_it_was_written() {
    check_snippets(&["verbatim"], |python, source| {
        let recovered = decompile(&python.compile(source), &Choices::default()).source;
        let lines = source.lines().chain([""]).zip(recovered.lines().chain([""]));
        let first = lines.enumerate().find(|(_, (written, recovered))| written != recovered);
        Vec::from_iter(first.map(|(index, (written, recovered))| {
            format!("line {}: `{written}` became `{recovered}`", index + 1)
        }))
    });
}

#[test]
fn a_function_that_fails_costs_only_itself() {
    let source = "def broken(x):\n    def inner():\n        return x\n    return inner\n\ndef sound():\n    return 1\n";
    for python in PYTHONS.iter() {
        let original = python.compile(source);
        let damaged = altered(&original, &|code| {
            if code.name == "broken" {
                code.bytecode = &code.bytecode[..code.bytecode.len() - 2];
            }
        });
        let module = decompile(&damaged, &Choices::default());
        let failed: Vec<_> = module
            .functions
            .iter()
            .filter(|it| it.failure.is_some())
            .map(|it| &it.qualname)
            .collect();
        assert_eq!(failed, ["broken"]);
        assert!(
            module.source.contains("MAKE_FUNCTION") && module.source.contains("return x"),
            "{}",
            module.source
        );
        assert_eq!(compare(&original, &python.compile(&module.source)).len(), 1);
    }
}
