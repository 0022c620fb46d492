//! What an expression in a wrapper is known to be.

use std::rc::Rc;

use etymon_core::limits::python_input::MEMBER_BYTES;

use super::parse::Function;

#[derive(Clone)]
pub enum Value {
    Unknown,
    Number(i64),
    Text(Rc<str>),
    Bytes(Rc<[u8]>),
    Sequence(Rc<[Value]>),
    /// A module, or something in one, by its dotted name. Built-ins have no module.
    Named(Rc<str>),
    Function(Rc<Function>),
    /// What `marshal.loads` gives, as the data that it was given.
    Marshalled(Rc<[u8]>),
    /// What `compile` gives, as the source that it was given.
    Compiled(Rc<[u8]>),
}

impl Value {
    pub fn named(name: &str) -> Self {
        let bare =
            ["builtins.", "__builtins__."].iter().find_map(|module| name.strip_prefix(module));
        Self::Named(bare.unwrap_or(name).into())
    }

    /// Decoders take text as well as bytes.
    pub fn data(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The bytes of memory that it took to make.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Named(text) => text.len(),
            Self::Bytes(bytes) | Self::Marshalled(bytes) | Self::Compiled(bytes) => bytes.len(),
            Self::Sequence(items) => size_of_val(&**items),
            _ => 0,
        }
    }

    /// `parts` with `separator` between them, if all are text or all are bytes.
    pub fn joined(parts: &[Value], separator: &[u8]) -> Option<Self> {
        let data: Vec<_> = parts.iter().map(Self::data).collect::<Option<_>>()?;
        // Many copies of one large value are short to write and huge to join.
        let size: usize = data.iter().map(|part| part.len() + separator.len()).sum();
        let whole = (size <= MEMBER_BYTES).then(|| data.join(separator))?;
        match parts.iter().filter(|part| matches!(part, Self::Text(_))).count() {
            0 => Some(Self::Bytes(whole.into())),
            texts if texts == parts.len() => {
                Some(Self::Text(String::from_utf8(whole).ok()?.into()))
            }
            _ => None,
        }
    }

    /// Python's `value[start:stop:step]`.
    pub fn sliced(&self, bounds: [Option<i64>; 3]) -> Option<Self> {
        Some(match self {
            Self::Bytes(bytes) => Self::Bytes(slice(bytes, bounds)?.collect()),
            Self::Sequence(items) => Self::Sequence(slice(items, bounds)?.collect()),
            Self::Text(text) => {
                let characters: Vec<_> = text.chars().collect();
                Self::Text(slice(&characters, bounds)?.collect::<String>().into())
            }
            _ => return None,
        })
    }
}

fn slice<T: Clone>(
    items: &[T],
    [start, stop, step]: [Option<i64>; 3],
) -> Option<impl Iterator<Item = T>> {
    let (length, step) = (items.len() as i64, Some(step.unwrap_or(1)).filter(|&step| step != 0)?);
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place = |index: i64| if index < 0 { index + length } else { index }.clamp(low, high);
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let (first, last) = (start.map_or(first, place), stop.map_or(last, place));
    let indices = std::iter::successors(Some(first), move |index| index.checked_add(step));
    let inside = move |index: &i64| if step > 0 { *index < last } else { *index > last };
    Some(indices.take_while(inside).map(|index| items[index as usize].clone()))
}
