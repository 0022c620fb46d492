//! C and C++ source to an object file, so that source is described by the very code that describes
//! binaries. It knows no files and no models.
//!
//! Unlike a compiler it refuses nothing: it guesses what a missing header would have said, and
//! leaves out what it cannot read. The object shows what the source does, and could not be run.
//!
//! `preprocess` expands macros, `parse` resolves types and makes `syntax`, `emit` writes that as
//! unoptimised x86-64, and `link` joins all files in one ELF object.

mod elf;
mod emit;
mod item;
mod lex;
mod link;
mod literals;
mod parse;
mod preprocess;
mod syntax;
mod system;
mod types;

use std::collections::BTreeSet;

use bumpalo::Bump;
use rayon::prelude::*;

use item::Unit;
use preprocess::{Headers, Preprocessor};

/// Changes whenever the code made of a source does, since stored vectors are then stale.
pub const VERSION: u32 = 1;

const C_ENDINGS: [&str; 1] = ["c"];
const CPP_ENDINGS: [&str; 5] = ["cc", "cpp", "cxx", "c++", "C"];
const HEADER_ENDINGS: [&str; 10] =
    ["h", "hh", "hpp", "hxx", "ipp", "tcc", "inc", "inl", "def", "tbl"];
/// What a build system adds to the name of the pattern that it makes a header from.
const PATTERN_ENDINGS: [&str; 5] = [".generic", ".in", ".dist", ".cmake", ".cmake.in"];

#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    /// Within the tree, with `/` between its parts.
    pub path: &'a str,
    pub text: &'a str,
    /// Whether its functions are wanted. Other files are only there to be included.
    pub is_unit: bool,
}

/// What a build would add to the files.
#[derive(Debug, Clone, Copy, Default)]
pub struct Settings<'a> {
    /// Directives that are read before each unit.
    pub preamble: &'a str,
    /// Stands in for a `config.h` that is missing.
    pub configuration: &'a str,
}

pub struct Translation {
    pub object: Vec<u8>,
    /// In the order of the object's functions.
    pub definitions: Vec<Definition>,
    /// Headers in quotes that are not in the tree.
    pub missing_headers: BTreeSet<String>,
    /// The places of the files that were read.
    pub used: BTreeSet<usize>,
    /// The places of the files that were cut short at a limit.
    pub unfinished: Vec<usize>,
}

#[derive(Debug, Clone)]
pub struct Definition {
    /// For C++, with its namespaces and classes.
    pub name: String,
    /// The place of its file among those given.
    pub file: usize,
    pub line: u32,
    /// In the object's code.
    pub offset: u64,
}

fn ending(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// Whether a build would compile a file with this name.
pub fn is_compiled(path: &str) -> bool {
    C_ENDINGS.contains(&ending(path)) || CPP_ENDINGS.contains(&ending(path))
}

/// Whether a file with this name is compiled or may be included.
pub fn is_source(path: &str) -> bool {
    let made = PATTERN_ENDINGS.iter().filter_map(|ending| path.strip_suffix(ending));
    is_compiled(path) || made.chain([path]).any(|path| HEADER_ENDINGS.contains(&ending(path)))
}

pub fn translate(files: &[File], settings: &Settings) -> Translation {
    let headers = Headers::new(files, settings);
    let translate_all = |places: Vec<usize>| -> Vec<Unit> {
        places.into_par_iter().map(|place| translate_unit(&headers, place)).collect()
    };
    // A source file that another includes seldom makes sense alone, so it waits to see if it is.
    let included = headers.included_units();
    let (mut later, first): (Vec<usize>, Vec<usize>) = (0..files.len())
        .filter(|&place| files[place].is_unit)
        .partition(|it| included.contains(it));
    let mut units = translate_all(first);
    let visited: BTreeSet<usize> = units.iter().flat_map(|unit| &unit.visited).copied().collect();
    later.retain(|place| !visited.contains(place));
    units.extend(translate_all(later));
    units.sort_by_key(|unit| unit.file);

    let (object, definitions) = link::link(&units, files);
    Translation {
        object,
        definitions,
        used: units
            .iter()
            .flat_map(|unit| unit.visited.iter().chain([&unit.file]))
            .copied()
            .collect(),
        unfinished: units.iter().filter(|unit| unit.unfinished).map(|unit| unit.file).collect(),
        missing_headers: units.into_iter().flat_map(|unit| unit.missing_headers).collect(),
    }
}

fn translate_unit(headers: &Headers, file: usize) -> Unit {
    etymon_core::interrupt::checkpoint();
    let arena = Bump::new();
    let cpp = is_cpp(&headers.files[file]);
    let Preprocessor { output, visited, missing, fuel, .. } =
        Preprocessor::run(headers, &arena, file, cpp);
    let is_own = |other: u32| {
        let path = headers.files.get(other as usize).map_or("", |other| other.path);
        other as usize == file || is_compiled(path)
    };
    Unit {
        file,
        items: parse::unit(output, &arena, cpp, &is_own),
        visited,
        missing_headers: missing,
        unfinished: fuel == 0,
    }
}

/// The name of a header does not tell.
fn is_cpp(file: &File) -> bool {
    let signs = ["::", "\nclass ", "\nnamespace ", "\ntemplate"];
    CPP_ENDINGS.contains(&ending(file.path))
        || !is_compiled(file.path) && signs.iter().any(|sign| file.text.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `condition` is a true constant after `declarations`.
    fn holds(declarations: &str, condition: &str) -> bool {
        let text =
            format!("{declarations}\nint f(void) {{ return {condition} ? 0x1357 : 0x2468; }}");
        let object =
            translate(&[File { path: "a.c", text: &text, is_unit: true }], &Settings::default())
                .object;
        let has = |number: u32| object.windows(4).any(|bytes| bytes == number.to_le_bytes());
        has(0x1357) && !has(0x2468)
    }

    #[test]
    fn layouts_and_macros_come_out_as_in_gcc() {
        let record =
            "struct s { char a; int b : 3, c : 30; union { short d[3]; double e; }; char f; };";
        for (declarations, condition) in [
            (record, "(offsetof(struct s, e) == 8 && sizeof(struct s) == 24)"),
            ("struct __attribute__((packed)) p { char a; long b; };", "sizeof(struct p) == 9"),
            ("typedef int (*t[4])(void); int u[] = {[6] = 1, 2};", "sizeof(t) == sizeof u"),
            ("enum { A = 'a', B, C = B << 1 };", "C == 196"),
            ("#define S(x) #x\n#define T(x) S(x)\n#define N 1 + 2", "sizeof T(N) == 6"),
            ("#define F(x, ...) x##0 + __VA_ARGS__\n#define G F", "G(4, 2) == 42"),
            ("enum { X = 1 };\n#define X (X + 1)", "X == 2"),
            ("#if 0\ndon't\n#elif -1 < 0u\n#else\n#define Y 1\n#endif", "Y"),
        ] {
            assert!(holds(declarations, condition), "{condition}");
        }
        assert!(!holds(record, "sizeof(struct s) == 17"));
    }

    #[test]
    fn no_jumble_of_tokens_panics() {
        let words: Vec<&str> = "( ) ( ) { } { } [ ] ; ; , : :: < > = * & ~ . -> ? + / << ## # \n# \n \
            define if else endif include a b S 0 -1 1.5 \"s\" 'c' int struct class enum typedef const \
            static template operator using namespace virtual new sizeof switch case for do goto return \
            static_cast memcpy f(a){ S::S():"
            .split(' ')
            .collect();
        let mut rng = fastrand::Rng::with_seed(0);
        for round in 0..1500 {
            let text = Vec::from_iter((0..200).map(|_| words[rng.usize(..words.len())])).join(" ");
            let file = File { path: ["a.c", "a.cpp"][round % 2], text: &text, is_unit: true };
            assert!(translate(&[file], &Settings::default()).object.starts_with(b"\x7fELF"));
        }
    }
}
