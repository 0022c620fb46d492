//! Tells file formats apart, and loads those that can be read.

mod elf;

use object::archive;
use object::elf::ELFMAG;
use object::read::archive::ArchiveFile;

use crate::Error;
use crate::image::Image;

/// How files that users may bring by mistake begin.
const OTHER_FORMATS: [(&[u8], &str); 13] = [
    (b"MZ", "a Windows PE file"),
    (b"\xcf\xfa\xed\xfe", "a Mach-O file"),
    (b"\xce\xfa\xed\xfe", "a Mach-O file"),
    (b"\xca\xfe\xba\xbe", "a fat Mach-O file or a Java class"),
    (b"\0asm", "a WebAssembly module"),
    (b"BC\xc0\xde", "LLVM bitcode"),
    (b"#!", "a script"),
    (b"/* GNU ld", "a linker script"),
    (b"PK\x03\x04", "a zip archive"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (&archive::THIN_MAGIC, "a thin archive, which only lists its members"),
];

/// Whether a file that begins with `head` claims to be in a format that can be read.
pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(&ELFMAG) || head.starts_with(&archive::MAGIC)
}

pub fn load(bytes: &[u8]) -> Result<Image<'_>, Error> {
    let mut image = if bytes.starts_with(&ELFMAG) {
        elf::load(bytes)?
    } else if bytes.starts_with(&archive::MAGIC) {
        load_archive(bytes)?
    } else if bytes.is_empty() {
        return Err(Error::Empty);
    } else {
        let other = OTHER_FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic));
        let kind = other.map_or("in no known executable format", |(_, kind)| kind);
        return Err(Error::Unsupported(format!("the file is {kind}")));
    };
    if image.code.is_empty() {
        return Err(Error::NoCode);
    }
    // Many symbols may share one long string, and each name is copied later.
    let names =
        image.symbols.iter().map(|symbol| symbol.name).chain(image.imports.names.iter().copied());
    if names.map(str::len).sum::<usize>() > 4 * bytes.len() {
        return Err(Error::Damaged(
            "its symbols' names are many times longer than the file".into(),
        ));
    }
    image.pointers.sort_unstable();
    image.stub_slots.sort_unstable();
    Ok(image)
}

fn load_archive(bytes: &[u8]) -> Result<Image<'_>, Error> {
    let mut objects = Vec::new();
    let mut warnings = Vec::new();
    let mut first_error = None;
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name =
            String::from_utf8_lossy(&member.name()[..member.name().len().min(255)]).into_owned();
        let data =
            member.data(bytes).map_err(|_| Error::Truncated(format!("it ends inside {name}")))?;
        match elf::Object::parse(data, Some(name.clone())) {
            Ok(object) => objects.push(object),
            Err(error) => {
                warnings.push(format!("skipped the member {name}: {error}"));
                first_error.get_or_insert(error);
            }
        }
    }
    if let Some(error) = first_error.filter(|_| objects.is_empty()) {
        return Err(error);
    }
    Ok(Image { format: "archive", warnings, ..elf::link(&objects)? })
}
