//! Executable bytes to functions, call graph and features. It knows no files and no models.
//!
//! `formats` loads an image, `discover` finds its functions, `steps` lowers each to `ir`, and
//! `describe` follows the values through that to say what the function does.

mod aarch64;
mod arm;
pub mod asm;
mod body;
mod demangle;
mod describe;
mod discover;
pub mod flirt;
mod formats;
mod go;
mod image;
mod ir;
pub mod listing;
pub mod packaging;
mod processor;
mod steps;
pub mod symbol_table;
mod thunks;
pub mod toolchain;
mod x86;

use etymon_core::program::Program;

use discover::Layout;
use image::Image;

pub use demangle::demangle;
pub use formats::{Target, debug, recognises};
pub use image::Placement;
pub use listing::Code;
pub use processor::{Platform, Processor};

/// Why a file cannot be analysed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the file is empty")]
    Empty,
    #[error(
        "the file is in no known executable format; for a raw dump, give `--arch` and `--base`"
    )]
    UnknownFormat,
    #[error("{0}; only ELF, PE, COFF and Mach-O files and archives of them can be read")]
    Unsupported(String),
    #[error("the file is for {0}; only little-endian x86_64, aarch64, x86 and arm can be read")]
    OtherProcessor(String),
    #[error("it is the debug file of another build")]
    OtherBuild,
    #[error("it is not a PDB, ELF or Mach-O debug file")]
    NoDebugFile,
    /// The file is not what was asked for.
    #[error("{0}")]
    Target(String),
    #[error("the file is truncated: {0}")]
    Truncated(String),
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    PastLimit(String),
    #[error("the file holds no machine code")]
    NoCode,
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub struct Analysis {
    pub program: Program,
    pub format: &'static str,
    pub arch: &'static str,
    pub platform: Platform,
    /// Where the headers ask for the file to be loaded.
    pub image_base: u64,
    /// For object files and archives, which have no addresses: where each section was put.
    pub placements: Vec<Placement>,
    /// What was wrong with the file, short of stopping the analysis.
    pub warnings: Vec<String>,
}

/// Changes whenever the features or hashes of a function do, since stored ones are then stale.
pub const DESCRIPTION_VERSION: u32 = 1;
/// Changes when some files get other functions or links, though vectors stay comparable. Users'
/// indexes are then described afresh, and models stay as they are.
pub const DISCOVERY_VERSION: u32 = 2;

/// What to add to, or leave out of, what the file says.
#[derive(Default)]
pub struct Hints<'a, 'n> {
    pub function_starts: &'a [u64],
    /// From a debug file.
    pub names: &'n [debug::Name],
    /// To measure how a stripped copy would fare.
    pub ignore_symbols: bool,
    pub ignore_unwind_tables: bool,
    /// Imports whose names start so are the file's own functions once it is linked.
    pub own_prefixes: &'a [String],
}

/// Finds and describes the functions of a binary.
pub fn analyse(bytes: &[u8], hints: &Hints) -> Result<Analysis, Error> {
    Ok(open(bytes, hints)?.0)
}

/// Finds the functions of what a file says.
fn lay_out<'a>(mut image: Image<'a>, hints: &Hints<'_, 'a>) -> Result<(Image<'a>, Layout), Error> {
    go::add_symbols(&mut image);
    image.entries.extend(hints.function_starts);
    let named = hints.names.iter().map(|it| image::Symbol {
        name: &it.name,
        address: it.address,
        size: it.size,
        public: false,
    });
    image.symbols.extend(named);
    thunks::bypass(&mut image);
    if hints.ignore_symbols {
        image.symbols.clear();
    }
    if hints.ignore_unwind_tables {
        image.unwind.clear();
    }
    let image = formats::prepare(image);
    let layout = discover::discover(&image)?;
    Ok((image, layout))
}

/// As [`analyse`], and keeps the code at hand to be read.
pub fn open<'a>(bytes: &'a [u8], hints: &Hints<'_, 'a>) -> Result<(Analysis, Code<'a>), Error> {
    let (mut image, layout) = lay_out(formats::read(bytes)?, hints)?;
    image.imports.forget(hints.own_prefixes);
    let program = describe::describe(&image, &layout);
    let Image { format, processor, platform, base: image_base, .. } = image;
    let (placements, warnings) = (image.placements.clone(), image.warnings.clone());
    let analysis = Analysis {
        program,
        format,
        arch: processor.name(),
        platform,
        image_base,
        placements,
        warnings,
    };
    Ok((analysis, Code::new(image, layout)))
}

/// The instructions of each function as words, in the order of [`analyse`] without hints.
pub fn tokens(bytes: &[u8]) -> Result<Vec<String>, Error> {
    let image = formats::read(bytes)?;
    if !image.processor.is_x86() {
        return Err(Error::Target(format!(
            "the file is for {}; only x86 code has tokens",
            image.processor
        )));
    }
    let (image, layout) = lay_out(image, &Hints::default())?;
    Ok(layout.functions.iter().map(|function| x86::sentence(&image, &layout, function)).collect())
}
