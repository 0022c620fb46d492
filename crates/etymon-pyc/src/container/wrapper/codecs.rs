//! The decoders of Python's standard library that wrappers call.

use data_encoding::{BASE32_NOPAD, BASE32HEX_NOPAD, BASE64_NOPAD, Encoding, HEXLOWER_PERMISSIVE};

use super::value::Value;
use crate::container::Refusal;
use crate::container::unpack::{Allowance, Packing};

#[derive(Clone, Copy)]
pub enum Codec {
    Packed(Packing),
    Base64,
    UrlSafeBase64,
    Base32,
    Base32Hex,
    Hex,
    Base85,
    Ascii85,
    Z85,
}

impl Codec {
    /// The codec that the function with this dotted name undoes, given its other arguments.
    pub fn of_function(name: &str, options: &[Value]) -> Option<Self> {
        Some(match (name, options) {
            ("zlib.decompress", [Value::Number(..0), ..]) => Self::Packed(Packing::Deflate),
            ("zlib.decompress", [Value::Number(16..32), ..]) | ("gzip.decompress", _) => {
                Self::Packed(Packing::Gzip)
            }
            ("zlib.decompress", _) => Self::Packed(Packing::Zlib),
            ("bz2.decompress", _) => Self::Packed(Packing::Bzip2),
            ("lzma.decompress", _) => Self::Packed(Packing::Lzma),
            ("base64.b64decode", [altchars, ..]) if altchars.data().is_some() => {
                return (altchars.data()? == b"-_").then_some(Self::UrlSafeBase64);
            }
            ("base64.b64decode" | "base64.standard_b64decode" | "base64.decodebytes", _)
            | ("base64.decodestring" | "binascii.a2b_base64", _) => Self::Base64,
            ("base64.urlsafe_b64decode", _) => Self::UrlSafeBase64,
            ("base64.b32decode", _) => Self::Base32,
            ("base64.b32hexdecode", _) => Self::Base32Hex,
            ("base64.b16decode" | "binascii.unhexlify" | "binascii.a2b_hex", _)
            | ("bytes.fromhex" | "bytearray.fromhex", _) => Self::Hex,
            ("base64.b85decode", _) => Self::Base85,
            ("base64.a85decode", _) => Self::Ascii85,
            ("base64.z85decode", _) => Self::Z85,
            _ => return None,
        })
    }

    /// The codec that `codecs.decode` knows by this name, in lower case and without punctuation.
    pub fn of_encoding(name: &str) -> Option<Self> {
        Some(match name.trim_end_matches("codec") {
            "base64" => Self::Base64,
            "hex" => Self::Hex,
            "zlib" | "zip" => Self::Packed(Packing::Zlib),
            "bz2" => Self::Packed(Packing::Bzip2),
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Packed(Packing::Gzip) => "gzip",
            Self::Packed(Packing::Bzip2) => "bz2",
            Self::Packed(Packing::Lzma) => "lzma",
            Self::Packed(_) => "zlib",
            Self::Base64 | Self::UrlSafeBase64 => "base64",
            Self::Base32 | Self::Base32Hex => "base32",
            Self::Hex => "hex",
            Self::Base85 | Self::Ascii85 | Self::Z85 => "base85",
        }
    }

    pub fn decode(self, data: &[u8], allowance: &Allowance) -> Result<Vec<u8>, Refusal> {
        let symbols = || data.iter().copied().filter(|byte| !byte.is_ascii_whitespace());
        let capitals =
            || symbols().filter(|&byte| byte != b'=').map(|byte| byte.to_ascii_uppercase());
        let decoded = match self {
            Self::Packed(packing) => return packing.unpack(data, allowance),
            Self::Base64 => base64(symbols()),
            Self::UrlSafeBase64 => base64(symbols().map(|byte| match byte {
                b'-' => b'+',
                b'_' => b'/',
                _ => byte,
            })),
            Self::Base32 => lenient(&BASE32_NOPAD, capitals()),
            Self::Base32Hex => lenient(&BASE32HEX_NOPAD, capitals()),
            Self::Hex => lenient(&HEXLOWER_PERMISSIVE, symbols()),
            Self::Base85 => base85(symbols(), BASE85),
            Self::Z85 => base85(symbols(), Z85),
            Self::Ascii85 => {
                let bare = data
                    .trim_ascii()
                    .strip_suffix(b"~>")
                    .map(|d| d.strip_prefix(b"<~").unwrap_or(d));
                let digits = bare.unwrap_or(data).iter().filter(|byte| !byte.is_ascii_whitespace());
                let spelled = digits.flat_map(|byte| {
                    if *byte == b'z' { b"!!!!!" } else { std::slice::from_ref(byte) }
                });
                base85(spelled.copied(), &(b'!'..=b'u').collect::<Vec<_>>())
            }
        };
        decoded.ok_or_else(|| Refusal::damaged(format!("it is not valid {}", self.name())))
    }
}

/// Python passes over every byte that is not in the alphabet, and obfuscators rely on that.
fn base64(symbols: impl Iterator<Item = u8>) -> Option<Vec<u8>> {
    lenient(
        &BASE64_NOPAD,
        symbols.filter(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)),
    )
}

/// Python does not mind the unused bits of the last symbol.
fn lenient(encoding: &Encoding, symbols: impl Iterator<Item = u8>) -> Option<Vec<u8>> {
    let mut specification = encoding.specification();
    specification.check_trailing_bits = false;
    specification.encoding().ok()?.decode(&symbols.collect::<Vec<_>>()).ok()
}

const BASE85: &[u8] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const Z85: &[u8] =
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/// Five digits give four bytes. A short last group is filled with the highest digit.
fn base85(symbols: impl Iterator<Item = u8>, alphabet: &[u8]) -> Option<Vec<u8>> {
    let digits = symbols.map(|symbol| memchr::memchr(symbol, alphabet).map(|digit| digit as u8));
    let mut bytes = Vec::new();
    for group in digits.collect::<Option<Vec<_>>>()?.chunks(5) {
        let filled = group.iter().chain(&[84; 4]).take(5);
        let word =
            u32::try_from(filled.fold(0, |word, &digit| word * 85 + u64::from(digit))).ok()?;
        bytes.extend(&word.to_be_bytes()[..group.len() - 1]);
    }
    Some(bytes)
}
