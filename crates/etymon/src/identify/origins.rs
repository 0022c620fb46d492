//! What built a file and what wraps it, and what the user can do about either.

use std::path::Path;

use etymon_binary::packaging::{self, Packaging};
use etymon_binary::toolchain::{Found, Toolchain as Kind};
use etymon_core::Error;
use etymon_index::Catalog;
use etymon_pyc::container::{Refusal, read_archive};

use super::Toolchain;

/// A library that a toolchain links into every program.
struct Runtime {
    /// An index has the runtime if it has one of these functions.
    hallmarks: &'static [&'static str],
    /// The arguments of `index add` that add it, and where its files are.
    files: &'static str,
    place: &'static str,
}

fn about(kind: Kind) -> (&'static str, Option<Runtime>) {
    let runtime = |hallmarks, files, place| Some(Runtime { hallmarks, files, place });
    match kind {
        Kind::Go => ("Go", None),
        Kind::Delphi => ("Delphi", None),
        Kind::Clang => ("Clang", None),
        Kind::Gcc => ("GCC", None),
        Kind::Msvc => (
            "MSVC",
            runtime(
                &["__security_init_cookie", "___security_init_cookie"],
                "libcmt.lib libvcruntime.lib libcpmt.lib libucrt.lib --library msvc",
                "Visual Studio has the first three in VC\\Tools\\MSVC\\*\\lib, and the Windows SDK the last",
            ),
        ),
        Kind::MinGw => (
            "MinGW",
            runtime(
                &["_pei386_runtime_relocator", "__pei386_runtime_relocator"],
                "libmingw32.a libmingwex.a --library mingw-w64",
                "`gcc -print-file-name=libmingw32.a` finds them",
            ),
        ),
        Kind::Rust => (
            "Rust",
            runtime(
                &["rust_eh_personality", "rust_begin_unwind", "rust_panic"],
                "libstd-*.rlib libcore-*.rlib liballoc-*.rlib --library rust",
                "`rustc --print target-libdir` finds them",
            ),
        ),
    }
}

/// Adds to `warnings` for each runtime that `catalog` lacks.
pub fn toolchains(
    found: impl Iterator<Item = Found>,
    catalog: &Catalog,
    warnings: &mut Vec<String>,
) -> Vec<Toolchain> {
    let is_indexed = |hallmark: &&str| {
        catalog
            .find_name(hallmark)
            .is_some_and(|name| catalog.functions_named(name).next().is_some())
    };
    let describe = |(kind, version)| {
        let (name, runtime) = about(kind);
        let runtime_indexed = runtime.as_ref().map(|it| it.hallmarks.iter().any(is_indexed));
        if let (Some(Runtime { files, place, .. }), Some(false)) = (runtime, runtime_indexed) {
            warnings.push(format!(
                "it was built with {name}, whose runtime library is in no index in use, so that stays \
                unnamed. Run `etymon index add my-index {files}` on your own copy ({place}), and \
                add `--index my-index`"
            ));
        }
        Toolchain { name, version, runtime_indexed }
    };
    found.map(describe).collect()
}

pub fn packaging(bytes: &[u8]) -> Option<Packaging> {
    // Only PyInstaller's archives say which Python they are for.
    let is_frozen = || match read_archive(bytes) {
        Some(Ok(archive)) => archive.version.is_some(),
        refused => matches!(refused, Some(Err(Refusal::Foreign(_)))),
    };
    is_frozen().then_some(Packaging::PyInstaller).or_else(|| packaging::detect(bytes))
}

pub fn word(packaging: Packaging) -> &'static str {
    match packaging {
        Packaging::Upx => "upx",
        Packaging::Packed => "packed",
        Packaging::DotNet => "dotnet",
        Packaging::Java => "java",
        Packaging::PyInstaller => "pyinstaller",
    }
}

pub fn advice(packaging: Packaging) -> String {
    let advice = match packaging {
        Packaging::Upx => {
            "it is packed with UPX, which hides its code; unpack a copy with `upx -d FILE -o COPY`, and use that"
        }
        Packaging::Packed => {
            "its code looks compressed or encrypted; unpack it, or dump it from memory in a sandbox, and use that"
        }
        Packaging::DotNet => {
            "it is a .NET program, whose logic is bytecode; open it in a .NET decompiler such as ILSpy"
        }
        Packaging::Java => {
            "it holds Java bytecode; open it in a Java decompiler such as jadx or CFR"
        }
        Packaging::PyInstaller => {
            "it is a PyInstaller program, whose machine code only starts Python; `etymon decompile FILE -o DIR` recovers its source"
        }
    };
    advice.into()
}

/// The error for a file that cannot be analysed. Its packaging says more than the parser can.
pub fn refusal(path: &Path, packaging: Option<Packaging>, error: etymon_binary::Error) -> Error {
    Error::new(path, packaging.map_or_else(|| error.to_string(), advice))
}
