//! When two constants are the same.

use std::borrow::Cow;
use std::fmt;

use crate::{Code, Constant};

/// A constant that equals another of the same type and value. Sets have no order, every NaN is the
/// same, and code is told apart by name alone, since its body is judged on its own.
#[derive(Clone)]
pub struct Value<'c>(pub Cow<'c, Constant<'c>>);

impl<'c> Value<'c> {
    pub fn as_code(&self) -> Option<&'c Code<'c>> {
        match self.0 {
            Cow::Borrowed(constant) => constant.as_code(),
            Cow::Owned(_) => None,
        }
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        same(&self.0, &other.0)
    }
}

pub fn same(a: &Constant, b: &Constant) -> bool {
    let same_float = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    match (a, b) {
        (Constant::Code(a), Constant::Code(b)) => a.name == b.name,
        (Constant::Float(a), Constant::Float(b)) => same_float(a.0, b.0),
        (Constant::Complex(a, i), Constant::Complex(b, j)) => {
            same_float(a.0, b.0) && same_float(i.0, j.0)
        }
        (Constant::FrozenSet(a), Constant::FrozenSet(b)) => a == b || sorted(a) == sorted(b),
        _ => a == b,
    }
}

/// The debug form is exact in type and value, and unlike a constant it has an order.
fn sorted(items: &[Constant]) -> Vec<String> {
    let mut keys: Vec<_> = items.iter().map(|item| format!("{item:?}")).collect();
    keys.sort_unstable();
    keys
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            Constant::Code(code) => write!(f, "<code {:.40}>", code.name),
            Constant::Str(text) => {
                write!(f, "{:?}", format!("{:.40}", String::from_utf8_lossy(text.0)))
            }
            Constant::Bytes(bytes) => write!(f, "b'{:.40}'", bytes.escape_ascii().to_string()),
            Constant::Int(value) => write!(f, "{value}"),
            Constant::Float(value) => write!(f, "{:?}", value.0),
            Constant::FrozenSet(items) => write!(f, "<set of {}>", items.len()),
            other => write!(f, "{:.40}", format!("{other:?}")),
        }
    }
}
