//! The files of a corpus of tokens: a shard for each package, and a list of them.

use std::fs;
use std::ops::Range;
use std::path::Path;

use etymon_binary::asm::Tokens;
use etymon_core::container::{Array, Format};
use etymon_core::corpus::Split;
use etymon_core::limits::fill::{CORPUS_INSTRUCTIONS, SHARD_BYTES};
use etymon_core::{About, Error, Result, files};
use fastrand::Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Hashed, Package};

const SHARD: Format = Format { kind: "shard of tokens", version: 1 };
const LIST: &str = "shards.jsonl";
/// That a shard can hold.
pub const MOST_INSTRUCTIONS: usize = SHARD_BYTES as usize / size_of::<Tokens>();
/// A function is drawn in proportion to its instructions, up to this many. Beyond that, a few long
/// ones would drown the prologues, calls and returns that most functions consist of.
const FULL_WEIGHT: usize = 40;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shard {
    pub file: String,
    pub package: String,
    pub licence: Option<String>,
    pub split: Split,
    pub functions: usize,
    pub instructions: usize,
    /// Duplicates, and those past the package's share.
    pub left_out: usize,
}

/// Until `finish`, the folder is no corpus, rather than a mixture of two.
pub fn begin(folder: &Path) -> Result<()> {
    let list = folder.join(LIST);
    if list.exists() { fs::remove_file(&list).about(&list) } else { Ok(()) }
}

pub fn write(
    folder: &Path,
    number: usize,
    package: &Package,
    functions: Vec<Hashed>,
    all: usize,
) -> Result<Shard> {
    let lengths = Vec::from_iter(functions.iter().map(|function| function.1.len() as u32));
    let tokens = Vec::from_iter(functions.into_iter().flat_map(|function| function.1));
    let shard = Shard {
        file: format!("{number:05}.shard"),
        package: package.name.clone(),
        licence: package.licence.clone(),
        split: package.split,
        functions: lengths.len(),
        instructions: tokens.len(),
        left_out: all - lengths.len(),
    };
    let path = folder.join(&shard.file);
    let packed = zstd::bulk::compress(bytemuck::cast_slice(&tokens), 1).about(&path)?;
    files::write_atomically(
        &path,
        &SHARD.write(&shard, &[Array::of("lengths", &lengths), Array::of("tokens", &packed)]),
    )?;
    Ok(shard)
}

pub fn finish(folder: &Path, shards: &[Shard]) -> Result<()> {
    let line = |shard| serde_json::to_string(shard).expect("a shard is plain data") + "\n";
    files::write_atomically(
        &folder.join(LIST),
        String::from_iter(shards.iter().map(line)).as_bytes(),
    )
}

/// The functions of one split.
pub(crate) struct Functions {
    pub shards: Vec<Shard>,
    tokens: Vec<Vec<Tokens>>,
    /// The shard and the place of each, and the sum of the weights up to it.
    functions: Vec<(usize, Range<usize>, usize)>,
    /// Tells these from any others.
    pub fingerprint: u32,
}

impl Functions {
    pub fn read(folder: &Path, split: Split) -> Result<Self> {
        let list = folder.join(LIST);
        if !list.exists() {
            return Err(Error::new(folder, "is not a corpus that `etymon corpus asm` made"));
        }
        let text = files::read_utf8(&list, SHARD_BYTES)?;
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let mut shards: Vec<Shard> =
            lines.map(serde_json::from_str).collect::<Result<_, _>>().about(&list)?;
        shards.retain(|shard| shard.split == split);
        let read = |shard: &Shard| {
            let path = folder.join(&shard.file);
            unpack(&files::read(&path, SHARD_BYTES)?).about(&path)
        };
        let (lengths, tokens): (Vec<Vec<u32>>, Vec<_>) =
            shards.par_iter().map(read).collect::<Result<_>>()?;
        let (mut functions, mut weights) = (Vec::new(), 0);
        for (shard, lengths) in lengths.iter().enumerate() {
            lengths.iter().fold(0, |start, &length| {
                weights += FULL_WEIGHT.min(length as usize);
                functions.push((shard, start..start + length as usize, weights));
                start + length as usize
            });
        }
        if functions.is_empty() {
            let purpose = if split == Split::Train { "to train on" } else { "held out" };
            return Err(Error::new(
                folder,
                format!("has no package {purpose}; see `--held-out` of `etymon corpus asm`"),
            ));
        }
        Ok(Self { shards, tokens, functions, fingerprint: crate::fill::line::hash(&lengths) })
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Tokens> {
        self.tokens.iter().flatten()
    }

    pub fn draw(&self, rng: &mut Rng) -> &[Tokens] {
        let drawn = rng.usize(..self.functions[self.functions.len() - 1].2);
        let (shard, place, _) = &self.functions[self.functions.partition_point(|it| it.2 <= drawn)];
        &self.tokens[*shard][place.clone()]
    }
}

/// The length of each function, and all their instructions.
fn unpack(bytes: &[u8]) -> Result<(Vec<u32>, Vec<Tokens>), String> {
    let file = SHARD.read(bytes)?;
    let lengths = file.array::<u32>("lengths")?.into_owned();
    let count: usize = lengths.iter().map(|&length| length as usize).sum();
    if count > MOST_INSTRUCTIONS
        || !lengths.iter().all(|&it| (1..=CORPUS_INSTRUCTIONS).contains(&(it as usize)))
    {
        return Err("its functions are longer than a shard's can be".into());
    }
    let mut tokens = vec![Tokens::default(); count];
    let unpacked = zstd::bulk::decompress_to_buffer(
        &file.array::<u8>("tokens")?,
        bytemuck::cast_slice_mut::<_, u8>(&mut tokens),
    );
    let is_whole = unpacked.is_ok() && tokens.iter().all(Tokens::is_sound);
    is_whole.then_some((lengths, tokens)).ok_or("its tokens are damaged".into())
}
