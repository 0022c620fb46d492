//! Takes files that others built, and checks that a file has the symbols to learn from.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etymon_core::{About, Error, Result, debug_file};
use object::read::archive::ArchiveFile;
use object::{BinaryFormat, File, Object, ObjectSymbol, SymbolKind};

use super::cache::Tree;
use super::folders;
use super::manifest::Ready;
use crate::process::{command, run};

/// Copies the files into `output`, and gives stripped ones their symbols back.
pub fn take(tree: &Tree, ready: &Ready, output: &Path, time_limit: Duration) -> Result<()> {
    let root = tree.folder.canonicalize().about(&tree.folder)?;
    // Libraries come with links to themselves, and some links lead to the system's own files.
    let mut files = BTreeSet::new();
    for pattern in &ready.files {
        let found = folders::matching(&root, &[pattern])?;
        let real = found.iter().filter_map(|file| root.join(file).canonicalize().ok());
        let inside: Vec<_> = real.filter(|file| file.starts_with(&root)).collect();
        if inside.is_empty() {
            return Err(Error::new(pattern, "matches no file of the package"));
        }
        files.extend(inside);
    }
    for file in files {
        let name = file.file_name().unwrap_or_default();
        let copy = output.join(name);
        if copy.exists() {
            return Err(Error::new(name, "is the name of two files; narrow `take.files`"));
        }
        if let Some(symbols) = ready.symbols.as_ref().and_then(|key| tree.needs.get(key)) {
            let mut unstrip = command("eu-unstrip");
            unstrip.arg(&file).arg(debug_file(&file, symbols)?).arg("-o").arg(&copy);
            run(&mut unstrip, time_limit).about(name)?;
        } else {
            fs::copy(&file, &copy).about(&file)?;
        }
    }
    Ok(())
}

/// Where a package of debug symbols keeps those of `stripped`.
fn debug_file(stripped: &Path, symbols: &Path) -> Result<PathBuf> {
    let bytes = fs::read(stripped).about(stripped)?;
    let id = File::parse(&*bytes).and_then(|elf| elf.build_id()).about(stripped)?;
    id.and_then(|id| debug_file::by_build_id(symbols, id)).ok_or("has no build ID").about(stripped)
}

/// How many functions the symbols and exports of a binary, or the symbols of an archive, name.
pub fn count_functions(path: &Path) -> Result<usize> {
    let name = path.file_name().unwrap_or_default();
    let bytes = fs::read(path).about(path)?;
    let count = match ArchiveFile::parse(&*bytes) {
        Ok(archive) => (archive.members())
            .filter_map(|member| named_functions(member.ok()?.data(&*bytes).ok()?))
            .sum(),
        Err(_) => named_functions(&bytes).ok_or("is not a binary or an archive").about(name)?,
    };
    if count == 0 && !path.with_extension("pdb").exists() {
        return Err(Error::new(name, "has no function symbols; is it stripped?"));
    }
    Ok(count)
}

fn named_functions(bytes: &[u8]) -> Option<usize> {
    let file = File::parse(bytes).ok()?;
    let sized = file.format() == BinaryFormat::Elf;
    let functions =
        file.symbols().filter(|it| it.kind() == SymbolKind::Text && (it.size() > 0 || !sized));
    let places = functions.filter_map(|it| Some((it.section_index()?.0, it.address())));
    let exports = file.exports().ok().filter(|_| file.format() == BinaryFormat::Pe);
    Some(places.collect::<BTreeSet<_>>().len().max(exports.map_or(0, Iterator::count)))
}
