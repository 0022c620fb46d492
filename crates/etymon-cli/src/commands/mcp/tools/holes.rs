//! Missing or overwritten x86-64 instructions.

use std::path::PathBuf;

use anyhow::{Result, bail};
use etymon::About;
use etymon::fill::{Case, Filler, Hole, Options};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Tool, within};
use crate::commands::mcp::call::{Basis, Call};
use crate::commands::mcp::pages::value;
use crate::progress::Bar;

const MOST: usize = 100;

/// Proposes the x86-64 instructions that belong in a hole, such as bytes that were damaged or
/// overwritten by a hook, the likeliest first. Give `path`, `address` and `length`, or else `hex`.
#[derive(Deserialize, JsonSchema)]
pub struct Fill {
    /// An x86-64 executable or shared library.
    path: Option<PathBuf>,
    /// Of the hole's first byte, such as 0x4011a0.
    address: Option<String>,
    /// Of the hole, in bytes.
    length: Option<usize>,
    /// Binaries that may have the same function undamaged.
    #[serde(default)]
    references: Vec<PathBuf>,
    /// A whole function in hexadecimal, with ?? for each missing byte: 55 ?? ?? ?? 5d c3.
    hex: Option<String>,
    /// How many candidates. By default 5.
    #[schemars(range(min = 1, max = MOST))]
    top: Option<usize>,
}

/// Ranks the places in an x86-64 binary that look least like a compiler's work, such as hooks and
/// patches, with what a compiler would have put there.
#[derive(Deserialize, JsonSchema)]
pub struct Suspicious {
    /// An x86-64 executable or shared library.
    path: PathBuf,
    /// How many places. By default 10.
    #[schemars(range(min = 1, max = MOST))]
    top: Option<usize>,
}

impl Tool for Fill {
    fn run(self, call: &mut Call) -> Result<Value> {
        let path = self.path.map(|path| call.input(&path)).transpose()?;
        let references = call.inputs(&self.references)?;
        let candidates = within("top", self.top, 1..=MOST, Options::default().candidates)?;
        let found =
            call.keep(Basis::Files, (&self.address, self.length, &self.hex, candidates), |_| {
                let filler = Filler::new(Options { candidates, ..Options::default() })?;
                Ok(match (path, &self.address, self.length, &self.hex) {
                    (Some(path), Some(address), Some(length), None) => filler.fill_file(&Hole {
                        path,
                        address: address.parse().about("address")?,
                        length,
                        references,
                    })?,
                    (None, None, None, Some(hex)) => {
                        Case::parse(hex).and_then(|it| filler.fill(&it)).about("hex")?
                    }
                    _ => bail!("give `path`, `address` and `length`, or else `hex` alone"),
                })
            })?;
        let head = json!({"address": found.address, "before": value(&found.before), "after": value(&found.after)});
        call.page(head, "candidates", &found.candidates)
    }
}

impl Tool for Suspicious {
    fn run(self, call: &mut Call) -> Result<Value> {
        let (path, top) = (call.input(&self.path)?, within("top", self.top, 1..=MOST, 10)?);
        let found = call.keep(Basis::Files, top, |_| {
            Ok(Filler::new(Options::default())?.suspicious(&path, top, &Bar::new())?)
        })?;
        call.page(json!({"instructions": found.instructions}), "places", &found.places)
    }
}
