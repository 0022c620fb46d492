//! Lists one function alone, in the notation of a pair's listing.

use std::path::Path;

use etymon_binary::Hints;
use etymon_binary::listing::Line;
use etymon_core::{About, Result};

use super::{Instruction, Side};
use crate::identify::{Identification, Options};
use crate::{Address, binary};

/// The instructions of one of the functions that `identify` gave, with these `options`. What they
/// refer to has the names that it found.
pub fn disassemble(
    identified: &Identification,
    function: usize,
    options: &Options,
) -> Result<Vec<Instruction>> {
    let path = Path::new(&identified.file.path);
    let whole = binary::open(path)?;
    let (bytes, names) = options.select(path, &whole)?;
    let hints = Hints { names: &names, ..Hints::default() };
    let (analysis, code) = etymon_binary::open(&bytes, &hints).about(path)?;
    if analysis.program.functions.len() != identified.functions.len() {
        return Err("has changed since it was identified").about(path);
    }
    let side = Side { file: identified.file.clone(), analysis, code, profiles: Vec::new() };
    let instruction = |line| side.instruction(line, side.mention(line, &identified.functions));
    Ok(side.code.lines(function).iter().map(instruction).collect())
}

impl Side<'_> {
    /// With `mention` in the place of the address that it stands for.
    pub(super) fn instruction(&self, line: &Line, mention: Option<String>) -> Instruction {
        let mut text = self.code.text(line.address);
        if let Some((target, name)) = line.target.zip(mention) {
            let address = Address(target.address).to_string();
            text = match text.contains(&address) {
                true => text.replacen(&address, &name, 1),
                false => format!("{text} ; {name}"),
            };
        }
        Instruction { address: Address(line.address), text }
    }
}
