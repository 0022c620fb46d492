//! ELF: linked files are mapped as the loader would, and object files are linked first.

mod dynamic;
mod linked;
mod relocatable;
mod unwind;

use etymon_core::limits::binary::SYMBOL_BYTES;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use crate::Error;
use crate::image::{Image, Symbol};

pub use relocatable::{Object, link};

type Header = FileHeader64<LE>;
type Sections<'a> = SectionTable<'a, Header>;

pub fn load(bytes: &[u8]) -> Result<Image<'_>, Error> {
    let header = header(bytes)?;
    let image = match header.e_type(LE) {
        elf::ET_REL => link(&[Object::parse(bytes, None)?])?,
        elf::ET_CORE => return Err(Error::Unsupported("the file is a core dump".into())),
        _ => linked::load(header, bytes)?,
    };
    Ok(Image { format: "elf", ..image })
}

fn header(bytes: &[u8]) -> Result<&Header, Error> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err(Error::Unsupported("it is not an ELF file".into()));
    }
    let (header, _) = object::from_bytes::<Header>(bytes)
        .map_err(|()| Error::Truncated("it ends inside the ELF header".into()))?;
    // The machine stands at the same offset in 32-bit files.
    let machine = header.e_machine(LE);
    if machine == elf::EM_X86_64 && header.e_ident.class != elf::ELFCLASS32 {
        // Linux runs such a file whatever the rest of its identification says, and malware knows.
        return Ok(header);
    }
    let processor = match machine {
        _ if header.is_big_endian() => "a big-endian processor".into(),
        elf::EM_386 => "32-bit x86".into(),
        elf::EM_X86_64 => "the x32 ABI".into(),
        elf::EM_ARM => "32-bit ARM".into(),
        elf::EM_AARCH64 => "AArch64".into(),
        elf::EM_MIPS => "MIPS".into(),
        elf::EM_RISCV => "RISC-V".into(),
        elf::EM_PPC64 => "PowerPC".into(),
        other => format!("machine type {}", other.0),
    };
    Err(Error::Unsupported(format!("the file is for {processor}")))
}

/// A table of symbols with its strings.
#[derive(Default, Clone, Copy)]
struct Symbols<'a> {
    entries: &'a [Sym64<LE>],
    strings: &'a [u8],
}

impl<'a> Symbols<'a> {
    /// The full table, which stripping removes.
    fn of(sections: &Sections<'a>, bytes: &'a [u8]) -> object::Result<Self> {
        let Some(table) = sections.iter().find(|s| s.sh_type(LE) == elf::SHT_SYMTAB) else {
            return Ok(Self::default());
        };
        let strings = sections.section(table.link(LE))?.data(LE, bytes)?;
        Ok(Self { entries: table.data_as_array(LE, bytes)?, strings })
    }

    fn name(&self, symbol: &Sym64<LE>) -> Option<&'a str> {
        string_at(self.strings, symbol.st_name(LE))
    }

    /// `symbol` placed at `address`, if it names a function.
    fn function(&self, symbol: &Sym64<LE>, address: u64) -> Option<Symbol<'a>> {
        let is_function = matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
        if !is_function || symbol.is_undefined(LE) {
            return None;
        }
        let public = !symbol.is_local() && symbol.st_visibility() != elf::STV_HIDDEN;
        Some(Symbol { name: self.name(symbol)?, address, size: symbol.st_size(LE), public })
    }
}

fn string_at(strings: &[u8], offset: u32) -> Option<&str> {
    let rest = strings.get(offset as usize..)?;
    let text = std::ffi::CStr::from_bytes_until_nul(&rest[..rest.len().min(SYMBOL_BYTES + 1)]);
    text.ok()?.to_str().ok().filter(|name| !name.is_empty())
}

/// Looks up the names of sections, which a damaged file may not have.
fn section_namer<'a>(
    header: &Header,
    sections: &Sections<'a>,
    bytes: &'a [u8],
) -> impl Fn(&SectionHeader64<LE>) -> &'a str + use<'a> {
    let table = header.section_strings_index(LE, bytes).and_then(|index| sections.section(index));
    let strings = table.and_then(|table| table.data(LE, bytes)).unwrap_or_default();
    move |section| string_at(strings, section.sh_name(LE)).unwrap_or_default()
}

fn is_code(section: &SectionHeader64<LE>) -> bool {
    section.sh_flags(LE).contains(elf::SHF_EXECINSTR) && section.sh_type(LE) != elf::SHT_NOBITS
}
