//! Reads marshal data. Whatever it returns is a tree of bounded depth and size, safe to walk.

use std::sync::Arc;

use etymon_core::limits::python::{MARSHAL_DEPTH, MARSHAL_EXPANSION, MARSHAL_EXPANSION_FLOOR};

use super::{Code, CodeId, Constant, Float, Text, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum MarshalError {
    #[error("the marshal data is cut short, or declares a length beyond its end")]
    Truncated,
    #[error("the marshal data holds an unknown type {0:#04x}")]
    UnknownType(u8),
    #[error("the marshal data refers to an object that is missing or contains itself")]
    BadReference,
    #[error("the marshal data nests more than {MARSHAL_DEPTH} deep")]
    TooDeep,
    #[error("the marshal data repeats itself to more than {MARSHAL_EXPANSION} times its size")]
    TooLarge,
    #[error("the marshal data holds a malformed {0}")]
    Malformed(&'static str),
    #[error("the marshal data holds no code object")]
    NotCode,
}

type Result<T> = std::result::Result<T, MarshalError>;

/// The object at the start of `data`, and how many bytes it took.
pub fn read(data: &[u8], version: Version) -> Result<(Constant<'_>, usize)> {
    let mut reader = Reader {
        rest: data,
        version,
        shared: Vec::new(),
        codes: 0,
        depth: 0,
        deepest: 0,
        repeated: 0,
        most_repeated: data.len().saturating_mul(MARSHAL_EXPANSION).max(MARSHAL_EXPANSION_FLOOR),
    };
    let value = reader.object()?;
    Ok((value, data.len() - reader.rest.len()))
}

/// The code object at the start of `data`, which is a `.pyc` file less its header.
pub fn read_code(data: &[u8], version: Version) -> Result<Code<'_>> {
    match read(data, version)?.0 {
        Constant::Code(code) => Ok(Arc::unwrap_or_clone(code)),
        _ => Err(MarshalError::NotCode),
    }
}

/// Set in a type byte when later data may refer back to the object.
const SHARED: u8 = 0x80;
/// The kinds of variable, from 3.11.
const CELL: u8 = 0x40;
const FREE: u8 = 0x80;

/// An object that can be referred to, with what each reference adds to the tree.
struct Shared<'a> {
    value: Constant<'a>,
    size: usize,
    height: usize,
}

struct Reader<'a> {
    rest: &'a [u8],
    version: Version,
    /// `None` while the object is still being read, so a cycle finds nothing.
    shared: Vec<Option<Shared<'a>>>,
    codes: u32,
    depth: usize,
    /// The greatest depth inside the object being read, references followed.
    deepest: usize,
    /// The bytes that references have stood for so far.
    repeated: usize,
    most_repeated: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or(MarshalError::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| MarshalError::Truncated)
    }

    fn byte(&mut self) -> Result<u8> {
        Ok(self.array::<1>()?[0])
    }

    fn word(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn length(&mut self, short: bool) -> Result<usize> {
        Ok(if short { self.byte()?.into() } else { self.word()? as usize })
    }

    fn sized(&mut self, short: bool) -> Result<&'a [u8]> {
        let length = self.length(short)?;
        self.take(length)
    }

    fn reach(&mut self, depth: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MARSHAL_DEPTH { Err(MarshalError::TooDeep) } else { Ok(()) }
    }

    fn object(&mut self) -> Result<Constant<'a>> {
        let (rest, repeated) = (self.rest.len(), self.repeated);
        let tag = self.byte()?;
        let kind = tag & !SHARED;
        match kind {
            b'r' => return self.reference(),
            b'N' => return Ok(Constant::None),
            b'F' | b'T' => return Ok(Constant::Bool(kind == b'T')),
            b'.' => return Ok(Constant::Ellipsis),
            b'S' => return Ok(Constant::StopIteration),
            _ => {}
        }
        let slot = self.shared.len();
        if tag & SHARED != 0 {
            self.shared.push(None);
        }
        let outer = std::mem::take(&mut self.deepest);
        self.depth += 1;
        self.reach(self.depth)?;
        let value = self.value(kind)?;
        self.depth -= 1;
        if tag & SHARED != 0 {
            let size = rest - self.rest.len() + self.repeated - repeated;
            let height = self.deepest - self.depth;
            self.shared[slot] = Some(Shared { value: value.clone(), size, height });
        }
        self.deepest = self.deepest.max(outer);
        Ok(value)
    }

    fn reference(&mut self) -> Result<Constant<'a>> {
        let index = self.word()? as usize;
        let Some(Some(shared)) = self.shared.get(index) else {
            return Err(MarshalError::BadReference);
        };
        let (value, height) = (shared.value.clone(), shared.height);
        self.repeated += shared.size;
        if self.repeated > self.most_repeated {
            return Err(MarshalError::TooLarge);
        }
        self.reach(self.depth + height)?;
        Ok(value)
    }

    fn value(&mut self, kind: u8) -> Result<Constant<'a>> {
        Ok(match kind {
            b'i' => Constant::Int(self.word()?.cast_signed().into()),
            b'I' => Constant::Int(i64::from_le_bytes(self.array()?)),
            b'l' => self.long()?,
            b'g' | b'f' => Constant::Float(self.float(kind == b'f')?),
            b'y' | b'x' => Constant::Complex(self.float(kind == b'x')?, self.float(kind == b'x')?),
            b's' => Constant::Bytes(self.sized(false)?),
            b'u' | b't' | b'a' | b'A' => Constant::Str(Text(self.sized(false)?)),
            b'z' | b'Z' => Constant::Str(Text(self.sized(true)?)),
            b'(' | b')' => Constant::Tuple(self.items(kind == b')')?),
            b'[' => Constant::List(self.items(false)?),
            b'<' => Constant::Set(self.items(false)?),
            b'>' => Constant::FrozenSet(self.items(false)?),
            b'{' | b'}' => self.dict()?,
            b':' => Constant::Slice(Arc::new([self.object()?, self.object()?, self.object()?])),
            b'c' => Constant::Code(self.code()?),
            _ => return Err(MarshalError::UnknownType(kind)),
        })
    }

    fn long(&mut self) -> Result<Constant<'a>> {
        let count = self.word()?.cast_signed();
        let digits = self.take((count.unsigned_abs() as usize).saturating_mul(2))?;
        let pairs = digits.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair));
        if pairs.clone().any(|digit| digit < 0) || digits.ends_with(&[0, 0]) {
            return Err(MarshalError::Malformed("integer"));
        }
        let small = pairs
            .rev()
            .try_fold(0i64, |high, low| Some(high.checked_mul(1 << 15)? + i64::from(low)));
        Ok(match small {
            Some(value) => Constant::Int(value * i64::from(count.signum())),
            None => Constant::Long { negative: count < 0, digits },
        })
    }

    fn float(&mut self, as_text: bool) -> Result<Float> {
        if !as_text {
            return Ok(Float(f64::from_le_bytes(self.array()?)));
        }
        let value = Text(self.sized(true)?).as_str().and_then(|text| text.parse().ok());
        value.map(Float).ok_or(MarshalError::Malformed("float"))
    }

    fn items(&mut self, short: bool) -> Result<Arc<[Constant<'a>]>> {
        let count = self.length(short)?;
        if count > self.rest.len() {
            return Err(MarshalError::Truncated);
        }
        // Each level of nesting could declare the whole rest of the input.
        let mut items = Vec::with_capacity(count.min(1024));
        for _ in 0..count {
            items.push(self.object()?);
        }
        Ok(items.into())
    }

    fn dict(&mut self) -> Result<Constant<'a>> {
        let mut items = Vec::new();
        while self.rest.first() != Some(&b'0') {
            items.extend([self.object()?, self.object()?]);
        }
        self.take(1)?;
        Ok(Constant::Dict(items.into()))
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        match self.object()? {
            Constant::Bytes(bytes) => Ok(bytes),
            _ => Err(MarshalError::Malformed("code object")),
        }
    }

    fn tuple(&mut self) -> Result<Arc<[Constant<'a>]>> {
        match self.object()? {
            Constant::Tuple(items) => Ok(items),
            _ => Err(MarshalError::Malformed("code object")),
        }
    }

    fn names(&mut self) -> Result<Vec<&'a str>> {
        let items = self.tuple()?;
        let mut names = Vec::with_capacity(items.len());
        for item in items.iter() {
            names.push(name(item)?);
        }
        Ok(names)
    }

    fn code(&mut self) -> Result<Arc<Code<'a>>> {
        let modern = self.version >= Version::V3_11;
        let id = CodeId(self.codes);
        self.codes += 1;
        let (argument_count, positional_only_count) = (self.word()?, self.word()?);
        let keyword_only_count = self.word()?;
        // The number of locals, until 3.11, and the size of the stack.
        self.take(if modern { 4 } else { 8 })?;
        let (flags, bytecode, constants) = (self.word()?, self.bytes()?, self.tuple()?);
        let (names, variables) = (self.names()?, self.names()?);
        let (free_variables, cell_variables) = if modern {
            let kinds = self.bytes()?;
            let of_kind = |wanted: u8| {
                let found = variables.iter().zip(kinds).filter(|(_, kind)| *kind & wanted != 0);
                found.map(|(name, _)| *name).collect()
            };
            (of_kind(FREE), of_kind(CELL))
        } else {
            (self.names()?, self.names()?)
        };
        let code = Code {
            id,
            version: self.version,
            filename: text(&self.object()?)?,
            name: name(&self.object()?)?,
            qualname: if modern { Some(name(&self.object()?)?) } else { None },
            first_line: self.word()?,
            line_table: self.bytes()?,
            exception_table: if modern { self.bytes()? } else { &[] },
            flags,
            argument_count,
            positional_only_count,
            keyword_only_count,
            bytecode,
            constants,
            names,
            variables,
            cell_variables,
            free_variables,
        };
        if code.parameter_count() > code.variables.len() || positional_only_count > argument_count {
            return Err(MarshalError::Malformed("code object"));
        }
        Ok(Arc::new(code))
    }
}

fn text<'a>(value: &Constant<'a>) -> Result<Text<'a>> {
    match value {
        Constant::Str(text) => Ok(*text),
        _ => Err(MarshalError::Malformed("code object")),
    }
}

fn name<'a>(value: &Constant<'a>) -> Result<&'a str> {
    Ok(text(value)?.as_str().unwrap_or("\u{fffd}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(data: &[u8]) -> Result<Constant<'_>> {
        read(data, Version::V3_12).map(|(value, _)| value)
    }

    #[test]
    fn follows_references() {
        let text = Constant::Str(Text(b"hi"));
        let expected = Constant::Tuple([text.clone(), text].into());
        assert_eq!(parse(b")\x02\xfa\x02hir\0\0\0\0"), Ok(expected));
    }

    #[test]
    fn narrows_a_long_that_fits() {
        assert_eq!(parse(b"l\xfd\xff\xff\xff\0\0\0\0\x04\0"), Ok(Constant::Int(-(1 << 32))));
    }

    #[test]
    fn refuses_a_length_beyond_the_end() {
        assert_eq!(parse(b"(\xff\xff\xff\x7fN"), Err(MarshalError::Truncated));
        assert_eq!(parse(b"s\xff\xff\xff\xffab"), Err(MarshalError::Truncated));
        assert_eq!(parse(b"l\0\0\0\x80"), Err(MarshalError::Truncated));
    }

    #[test]
    fn refuses_a_cycle() {
        assert_eq!(parse(b"\xa9\x01r\0\0\0\0"), Err(MarshalError::BadReference));
    }

    #[test]
    fn refuses_deep_nesting() {
        assert_eq!(parse(&b")\x01".repeat(100_000)), Err(MarshalError::TooDeep));
    }

    /// A list of tuples, each holding `copies` references to the one before.
    fn chain(links: u32, copies: u8) -> Vec<u8> {
        let mut data = [&b"["[..], &(links + 1).to_le_bytes(), b"\xa9\x00"].concat();
        for previous in 0..links {
            data.extend([0xa9, copies]);
            data.extend([&b"r"[..], &previous.to_le_bytes()].concat().repeat(copies.into()));
        }
        data
    }

    #[test]
    fn refuses_depth_and_size_built_from_references() {
        assert_eq!(parse(&chain(1000, 1)), Err(MarshalError::TooDeep));
        assert_eq!(parse(&chain(60, 2)), Err(MarshalError::TooLarge));
    }
}
