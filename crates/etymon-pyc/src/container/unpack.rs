//! Decompression that stops at a limit.

use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use etymon_core::limits::python_input::{MEMBER_BYTES, UNPACK_FLOOR, UNPACK_RATIO};
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use lzma_rust2::{LzmaReader, XzReader};

use super::Refusal;

/// How much one input file may still unpack to. Its members and layers all draw on it.
pub struct Allowance(AtomicUsize);

impl Allowance {
    pub fn for_input(size: usize) -> Self {
        Self(size.saturating_mul(UNPACK_RATIO).saturating_add(UNPACK_FLOOR).into())
    }

    pub(super) fn spend(&self, bytes: usize) -> Result<(), Refusal> {
        let left = self.0.update(Relaxed, Relaxed, |left| left.saturating_sub(bytes));
        match bytes {
            _ if bytes > MEMBER_BYTES => Err(Refusal::TooLarge),
            _ if bytes >= left => Err(Refusal::Bomb),
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Stored,
    Deflate,
    Zlib,
    Gzip,
    Bzip2,
    /// The `.xz` format or the older `.lzma`, as Python's `lzma` takes either.
    Lzma,
    /// LZMA as a zip member, with the size that it unpacks to.
    ZipLzma(u64),
}

const DICTIONARY_KIB: u32 = (MEMBER_BYTES >> 10) as u32;

impl Packing {
    pub fn unpack(self, packed: &[u8], allowance: &Allowance) -> Result<Vec<u8>, Refusal> {
        let limit = allowance.0.load(Relaxed).min(MEMBER_BYTES + 1);
        let mut bytes = Vec::new();
        let read = self.reader(packed).and_then(|r| r.take(limit as u64).read_to_end(&mut bytes));
        // Work that ends in an error is paid for too, and so is input that gives nothing.
        allowance.spend(bytes.len().max(packed.len()))?;
        read.map_err(Refusal::damaged)?;
        Ok(bytes)
    }

    fn reader(self, packed: &[u8]) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::Stored => Box::new(packed),
            Self::Deflate => Box::new(DeflateDecoder::new(packed)),
            Self::Zlib => Box::new(ZlibDecoder::new(packed)),
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Lzma if packed.starts_with(b"\xfd7zXZ\0") => {
                Box::new(XzReader::new_mem_limit(packed, true, DICTIONARY_KIB))
            }
            Self::Lzma => Box::new(LzmaReader::new_mem_limit(packed, DICTIONARY_KIB, None)?),
            Self::ZipLzma(size) => {
                // After four bytes of its own, zip has the header of `.lzma` less the size.
                let (properties, stream) =
                    packed.get(4..9).zip(packed.get(9..)).ok_or(io::ErrorKind::UnexpectedEof)?;
                let whole = properties.chain(io::Cursor::new(size.to_le_bytes())).chain(stream);
                Box::new(LzmaReader::new_mem_limit(whole, DICTIONARY_KIB, None)?)
            }
        })
    }
}
