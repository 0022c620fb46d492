//! Zip archives, and so wheels, eggs, zipapps and executables that end in one.

use rawzip::{CompressionMethod, ZipArchive, ZipSliceArchive};

use super::unpack::Packing;
use super::{Archive, Member, Refusal, Role};

pub fn read(data: &[u8]) -> Option<Result<Archive, Refusal>> {
    match ZipArchive::from_slice(data).map_err(Refusal::damaged).and_then(|zip| list(&zip)) {
        // The four bytes that end a zip turn up by chance, in programs that read zips above all.
        Err(Refusal::Damaged(_)) if !data.starts_with(b"PK\x03\x04") => None,
        result => Some(result),
    }
}

fn list(zip: &ZipSliceArchive<&[u8]>) -> Result<Archive, Refusal> {
    let mut archive = Archive::default();
    let mut entries = zip.entries();
    while let Some(entry) = entries.next_entry().map_err(Refusal::damaged)? {
        if entry.is_dir() {
            continue;
        }
        let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
        let size = entry.uncompressed_size_hint();
        let unsupported =
            |what: &str| Err(Refusal::Unsupported(format!("{what}; unpack it first")));
        let mut packing = match entry.compression_method() {
            _ if entry.flags().is_encrypted() => unsupported("is encrypted with a password"),
            CompressionMethod::STORE => Ok(Packing::Stored),
            CompressionMethod::DEFLATE => Ok(Packing::Deflate),
            CompressionMethod::BZIP2 => Ok(Packing::Bzip2),
            CompressionMethod::LZMA => Ok(Packing::ZipLzma(size)),
            CompressionMethod::XZ => Ok(Packing::Lzma),
            other => unsupported(&format!("is compressed by the method {other}")),
        };
        let (start, end) = match zip.get_entry(entry.wayfinder()) {
            Ok(local) => local.compressed_data_range(),
            Err(error) => {
                packing = Err(Refusal::damaged(error));
                (0, 0)
            }
        };
        archive.add(Member {
            role: if name == "__main__.pyc" { Role::EntryScript } else { Role::File },
            name,
            range: start as usize..end as usize,
            packing,
            declared_size: Some(size),
            checksum: Some(entry.crc32()),
        })?;
    }
    Ok(archive)
}
