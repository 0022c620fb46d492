//! The values that marshal data holds. Text and bytes are borrowed from the input.

use std::sync::Arc;

use super::Code;

/// Equality is exact in type and bits (`1`, `1.0` and `True` all differ) and minds order in sets.
#[derive(Debug, Clone, PartialEq)]
pub enum Constant<'a> {
    None,
    Ellipsis,
    StopIteration,
    Bool(bool),
    Int(i64),
    /// An integer too large for `Int`, as little-endian digits of 15 bits in two bytes each.
    Long {
        negative: bool,
        digits: &'a [u8],
    },
    Float(Float),
    Complex(Float, Float),
    Str(Text<'a>),
    Bytes(&'a [u8]),
    Tuple(Arc<[Constant<'a>]>),
    FrozenSet(Arc<[Constant<'a>]>),
    /// Start, stop and step.
    Slice(Arc<[Constant<'a>; 3]>),
    Code(Arc<Code<'a>>),
    // The compiler makes none of the rest, but archives keep their contents lists in them.
    List(Arc<[Constant<'a>]>),
    Set(Arc<[Constant<'a>]>),
    /// Keys and values in turn.
    Dict(Arc<[Constant<'a>]>),
}

/// A float that equals only the same bits, so that `0.0` is not `-0.0`.
#[derive(Debug, Clone, Copy)]
pub struct Float(pub f64);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

/// A Python string: UTF-8 that may also encode lone surrogates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Text<'a>(pub &'a [u8]);

impl<'a> Text<'a> {
    /// `None` if it holds a surrogate or is not UTF-8.
    pub fn as_str(self) -> Option<&'a str> {
        std::str::from_utf8(self.0).ok()
    }

    /// Each code point, with U+FFFD for bytes that encode none.
    pub fn code_points(self) -> impl Iterator<Item = u32> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let &first = rest.first()?;
            let length = first.leading_ones().max(1) as usize;
            let (point, length) = match rest.get(1..length) {
                _ if first.is_ascii() => (u32::from(first), 1),
                Some(tail) if (2..=4).contains(&length) && tail.iter().all(|b| b >> 6 == 2) => {
                    let high = u32::from(first) & (0x7f >> length);
                    let point = tail.iter().fold(high, |point, b| point << 6 | u32::from(b & 63));
                    (if point > char::MAX.into() { 0xfffd } else { point }, length)
                }
                _ => (0xfffd, 1),
            };
            rest = &rest[length..];
            Some(point)
        })
    }
}

impl<'a> Constant<'a> {
    pub fn as_str(&self) -> Option<&'a str> {
        match self {
            Self::Str(text) => text.as_str(),
            _ => None,
        }
    }

    pub fn as_code(&self) -> Option<&Code<'a>> {
        match self {
            Self::Code(code) => Some(code),
            _ => None,
        }
    }

    /// About how much text it makes, in words of 16 bytes. Code counts as one.
    pub(crate) fn size(&self) -> usize {
        1 + match self {
            Self::Str(Text(bytes)) | Self::Bytes(bytes) | Self::Long { digits: bytes, .. } => {
                bytes.len() / 16
            }
            Self::Slice(parts) => parts.iter().map(Self::size).sum(),
            Self::Tuple(items)
            | Self::FrozenSet(items)
            | Self::List(items)
            | Self::Set(items)
            | Self::Dict(items) => items.iter().map(Self::size).sum(),
            _ => 0,
        }
    }

    /// What `bool()` would say.
    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => value.0 != 0.0,
            Self::Complex(real, imaginary) => real.0 != 0.0 || imaginary.0 != 0.0,
            Self::Str(Text(bytes)) | Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Tuple(items)
            | Self::FrozenSet(items)
            | Self::List(items)
            | Self::Set(items)
            | Self::Dict(items) => !items.is_empty(),
            _ => true,
        }
    }
}
