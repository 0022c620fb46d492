//! PyInstaller's two archives: the one appended to the executable, which is alike on every system,
//! and the PYZ inside it, which holds the imported modules.

use memchr::memmem;

use super::unpack::Packing;
use super::{Archive, Foreign, Member, Refusal, Role};
use crate::{Constant, Version, marshal};

const COOKIE_MAGIC: &[u8] = b"MEI\x0c\x0b\x0a\x0b\x0e";
/// The magic, four numbers, and the name of Python's shared library.
const COOKIE_SIZE: usize = 88;
const ENTRY_HEAD_SIZE: usize = 18;

fn number(data: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*data.get(at..)?.first_chunk()?) as usize)
}

/// What the end of the appended archive says about it.
struct Cookie<'a> {
    start: usize,
    contents: &'a [u8],
    python: (usize, usize),
}

impl<'a> Cookie<'a> {
    fn at(data: &'a [u8], at: usize) -> Option<Self> {
        let [size, contents_at, contents_size, python] =
            [8, 12, 16, 20].map(|n| number(data, at + n));
        let start = (at + COOKIE_SIZE).checked_sub(size?)?;
        let contents = data.get(start..at)?.get(contents_at?..)?.get(..contents_size?)?;
        let python = python.filter(|python| (20..1000).contains(python))?;
        let base = if python < 100 { 10 } else { 100 };
        (!contents.is_empty()).then_some(Self {
            start,
            contents,
            python: (python / base, python % base),
        })
    }

    /// Signatures and other sections may follow the cookie, and the loader holds its magic too.
    fn find(data: &'a [u8]) -> Option<Self> {
        let marked = memmem::rfind_iter(data, COOKIE_MAGIC).find_map(|at| Self::at(data, at));
        // Malware changes the magic to stop extractors, but cannot change the library's name.
        let by_library = || {
            let names = memmem::rfind_iter(data, b"python3");
            let starts = names.filter_map(|at| {
                at.checked_sub(if data[..at].ends_with(b"lib") { 27 } else { 24 })
            });
            starts.filter_map(|at| Self::at(data, at).zip(Some(at))).find_map(|(cookie, at)| {
                (cookie.contents.as_ptr_range().end == data[at..].as_ptr()).then_some(cookie)
            })
        };
        marked.or_else(|| super::foreign::executable_kind(data).and_then(|_| by_library()))
    }
}

pub fn read_executable(data: &[u8]) -> Option<Result<Archive, Refusal>> {
    Cookie::find(data).map(|cookie| list_executable(&cookie))
}

fn list_executable(cookie: &Cookie) -> Result<Archive, Refusal> {
    let (major, minor) = cookie.python;
    let version = Version::from_minor(minor as u8).filter(|_| major == 3);
    let version = version.ok_or(Foreign::OtherPython(major as u8, minor as u8))?;
    let mut archive = Archive { version: Some(version), ..Archive::default() };
    let mut entry_script = None;
    let mut has_pyarmor = false;
    let mut rest = cookie.contents;
    while !rest.is_empty() {
        let entry = number(rest, 0).filter(|&size| size > ENTRY_HEAD_SIZE);
        let entry = entry.and_then(|size| rest.split_off(..size));
        let entry = entry.ok_or_else(|| Refusal::damaged("its list of contents is malformed"))?;
        let [at, size, unpacked] = [4, 8, 12].map(|at| number(entry, at).unwrap_or(0));
        let name = String::from_utf8_lossy(&entry[ENTRY_HEAD_SIZE..]);
        let name = name.trim_end_matches('\0');
        has_pyarmor |= name.contains("pyarmor_runtime") || name.contains("_pytransform");
        let holds_code = || {
            [".pyc", ".pyo", ".py", ".zip", ".egg", ".whl", ".pyz"]
                .iter()
                .any(|end| name.ends_with(end))
        };
        let (name, role) = match entry[17] {
            b's' => {
                // The loader runs the scripts in order: its own, the hooks, then the program.
                entry_script = Some(archive.members.len());
                (format!("{name}.pyc"), Role::Module)
            }
            kind @ (b'm' | b'M') => (module_file(name, kind == b'M'), Role::Module),
            b'z' | b'Z' => (name.to_owned(), Role::File),
            b'b' | b'x' if holds_code() => (name.to_owned(), Role::File),
            _ => continue,
        };
        let packing = if entry[16] == 0 { Packing::Stored } else { Packing::Zlib };
        let start = cookie.start.saturating_add(at);
        let member = Member::new(name, role, start..start.saturating_add(size), packing);
        archive.add(Member { declared_size: Some(unpacked as u64), ..member })?;
    }
    archive.notes.push(format!("is a PyInstaller executable for Python {version}"));
    if let Some(index) = entry_script {
        archive.members[index].role = Role::EntryScript;
    }
    if has_pyarmor {
        archive.notes.push(Foreign::PyArmor.to_string());
    }
    Ok(archive)
}

fn module_file(module: &str, is_package: bool) -> String {
    module.replace('.', "/") + if is_package { "/__init__.pyc" } else { ".pyc" }
}

/// The members of a PYZ archive.
pub fn read_modules(data: &[u8]) -> Option<Result<Archive, Refusal>> {
    data.starts_with(b"PYZ\0").then(|| list_modules(data))
}

fn list_modules(data: &[u8]) -> Result<Archive, Refusal> {
    const PACKAGE: i64 = 1;
    const DATA: i64 = 2;
    const NAMESPACE: i64 = 3;
    let malformed = || Refusal::damaged("its list of modules is malformed");
    let contents = number(data, 8).and_then(|at| data.get(at..)).ok_or_else(malformed)?;
    let magic = u16::from_le_bytes([data[4], data[5]]);
    if let Some(foreign) = Foreign::from_magic(magic) {
        return Err(foreign.into());
    }
    if data.get(12) == Some(&1) {
        let cause =
            "holds modules that PyInstaller encrypted (--key); the key is in pyimod00_crypto_key";
        return Err(Refusal::Unsupported(cause.into()));
    }
    let version = Version::from_magic(magic);
    let (contents, _) = marshal::read(contents, version.unwrap_or(Version::V3_8))?;
    let pairs: Vec<&[Constant]> = match &contents {
        Constant::Dict(items) => items.chunks(2).collect(),
        Constant::List(items) => items.iter().map(|item| tuple(item).unwrap_or(&[])).collect(),
        _ => return Err(malformed()),
    };
    let mut archive = Archive { version, is_module_store: true, ..Archive::default() };
    for pair in pairs {
        let [Constant::Str(name), place] = pair else { return Err(malformed()) };
        let Some([kind, Constant::Int(at @ 0..), Constant::Int(size @ 0..)]) = tuple(place) else {
            return Err(malformed());
        };
        let is_package = match kind {
            Constant::Int(DATA | NAMESPACE) => continue,
            kind => matches!(kind, Constant::Int(PACKAGE) | Constant::Bool(true)),
        };
        let name = module_file(&String::from_utf8_lossy(name.0), is_package);
        let range = *at as usize..at.saturating_add(*size) as usize;
        archive.add(Member::new(name, Role::Module, range, Packing::Zlib))?;
    }
    Ok(archive)
}

fn tuple<'c>(value: &'c Constant<'c>) -> Option<&'c [Constant<'c>]> {
    match value {
        Constant::Tuple(items) => Some(items),
        _ => None,
    }
}
