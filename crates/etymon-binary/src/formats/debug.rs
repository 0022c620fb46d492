//! The names that a build keeps apart from its code: in a PDB file, an ELF debug file or a dSYM.

use std::collections::BTreeSet;
use std::io::Cursor;

use object::{File, Object};
use pdb2::{FallibleIterator, PDB, SymbolData};

use super::symbols::{self, Budget, Decoration};
use crate::Error;

pub const PDB_MAGIC: &[u8] = b"Microsoft C/C++ MSF 7.00";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub address: u64,
    /// Zero if it is not known.
    pub size: u64,
    pub name: String,
}

/// What a binary says of its debug file.
#[derive(Default)]
pub struct Link {
    /// Without any folder.
    pub file_name: Option<String>,
    /// Of an ELF file.
    pub build_id: Option<Vec<u8>>,
}

pub fn link(binary: &[u8]) -> Link {
    let Ok(file) = File::parse(binary) else { return Link::default() };
    let pdb = file.pdb_info().ok().flatten().map(|pdb| pdb.path());
    let path = pdb.or(file.gnu_debuglink().ok().flatten().map(|(name, _)| name));
    let name = path.and_then(|path| str::from_utf8(path).ok()?.rsplit(['/', '\\', ':']).next());
    Link {
        file_name: name.map(str::to_owned),
        build_id: file.build_id().ok().flatten().map(Vec::from),
    }
}

/// The functions that `debug` names, once it is seen to be of the same build as `binary`.
pub fn names(binary: &[u8], debug: &[u8]) -> Result<Vec<Name>, Error> {
    let binary = File::parse(binary)?;
    if debug.starts_with(PDB_MAGIC) {
        return pdb_names(&binary, debug);
    }
    let file = File::parse(debug).map_err(|_| Error::NoDebugFile)?;
    let same = match (binary.build_id()?, binary.mach_uuid()?, binary.gnu_debuglink()?) {
        (id @ Some(_), ..) => file.build_id()? == id,
        (_, id @ Some(_), _) => file.mach_uuid()? == id,
        (.., Some((_, checksum))) => crc32fast::hash(debug) == checksum,
        _ => (file.architecture(), file.entry()) == (binary.architecture(), binary.entry()),
    };
    if !same {
        return Err(Error::OtherBuild);
    }
    let found = symbols::functions(&file, debug, |address| address != 0)?.into_iter();
    Ok(found
        .map(|it| Name { address: it.address, size: it.size, name: it.name.to_owned() })
        .collect())
}

impl From<pdb2::Error> for Error {
    fn from(error: pdb2::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

fn pdb_names(binary: &File, bytes: &[u8]) -> Result<Vec<Name>, Error> {
    let mut pdb = PDB::open(Cursor::new(bytes))?;
    if binary.pdb_info()?.map(|link| link.guid()) != Some(pdb.pdb_information()?.guid.to_bytes_le())
    {
        return Err(Error::OtherBuild);
    }
    let (map, base, mut budget) =
        (pdb.address_map()?, binary.relative_address_base(), Budget::of(bytes));
    let address = |offset: pdb2::PdbInternalSectionOffset| {
        Some(base.wrapping_add(offset.to_rva(&map)?.0.into()))
    };
    let mut names = Vec::new();
    let publics = pdb.global_symbols()?;
    let mut publics = publics.iter();
    while let Some(symbol) = publics.next()? {
        if let Ok(SymbolData::Public(public @ pdb2::PublicSymbol { function: true, .. })) =
            symbol.parse()
        {
            let name = budget
                .name(public.name.as_bytes())?
                .map(|name| Decoration::of(binary).remove(name));
            names.extend(address(public.offset).zip(name).map(|(address, name)| Name {
                address,
                size: 0,
                name: name.into(),
            }));
        }
    }
    let linked: BTreeSet<u64> = names.iter().map(|name| name.address).collect();
    let mut sizes = rustc_hash::FxHashMap::default();
    let information = pdb.debug_information()?;
    let mut modules = information.modules()?;
    while let Some(module) = modules.next()? {
        let Some(module) = pdb.module_info(&module)? else { continue };
        let mut symbols = module.symbols()?;
        while let Some(symbol) = symbols.next()? {
            budget.spend(symbol.raw_bytes().len())?;
            let Ok(SymbolData::Procedure(procedure)) = symbol.parse() else { continue };
            let Some(address) = address(procedure.offset) else { continue };
            sizes.insert(address, procedure.len.into());
            // A procedure has the name that the source writes, which for C++ is not the linker's.
            let name = budget.name(procedure.name.as_bytes())?;
            let name =
                name.filter(|name| !linked.contains(&address) || !name.contains([':', '<', ' ']));
            names.extend(name.map(|name| Name { address, size: 0, name: name.into() }));
        }
    }
    names.iter_mut().for_each(|name| name.size = sizes.get(&name.address).copied().unwrap_or(0));
    names.sort_unstable();
    names.dedup();
    Ok(names)
}
