//! Decides whether two modules are the same program.
//!
//! They are when each code object has the same heading, and an observer who follows both along
//! every path, exception handlers included, sees the same events. Line numbers, the order of
//! blocks, dead code, and the optimisations that depend on those are not events. Code that merely
//! has the same effect does differ: `not a == b` is not `a != b`.
//!
//! `steps` spells instructions out as simple steps, `events` reads steps as an observer would, and
//! `lockstep` follows two code objects at once.

mod events;
mod heading;
mod lockstep;
mod quirks;
mod steps;
mod values;

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Code, CodeId};
pub(crate) use values::same as same_constant;

/// The first thing in which a code object differs from its counterpart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// Holds no names or constants, so that like failures can be counted together.
    pub cause: String,
    pub detail: String,
    /// The counterpart, if it has one.
    pub counterpart: Option<CodeId>,
    /// Where the paths part, in the original's bytecode and in the counterpart's.
    pub offsets: Option<(u32, u32)>,
}

impl Difference {
    pub fn new(cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { detail: cause.clone(), cause, counterpart: None, offsets: None }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.detail)?;
        self.offsets.map_or(Ok(()), |(offset, _)| write!(f, " at offset {offset}"))
    }
}

/// The code objects of `original` that differ in `rebuilt`, each judged without those nested in it.
/// The modules are equivalent when there are none.
pub fn compare(original: &Code, rebuilt: &Code) -> BTreeMap<CodeId, Difference> {
    let mut differences = BTreeMap::new();
    let mut seen = FxHashSet::default();
    let mut pending = vec![(original, Some(rebuilt))];
    while let Some((old, new)) = pending.pop() {
        if !seen.insert((old.id, new.map(|new| new.id))) {
            continue;
        }
        let difference = match new.map(|new| (new, lockstep::follow(old, new))) {
            Some((new, Ok(nested))) => {
                pending.extend(nested.into_iter().map(|(old, new)| (old, Some(new))));
                heading::difference(old, new)
            }
            Some((new, Err(difference))) => {
                pending.extend(paired_by_name(old, Some(new)));
                heading::difference(old, new).or(Some(difference))
            }
            None => {
                pending.extend(paired_by_name(old, None));
                Some(Difference::new("missing from the source"))
            }
        };
        if let Some(difference) = difference {
            let counterpart = new.map(|new| new.id);
            differences.entry(old.id).or_insert(Difference { counterpart, ..difference });
        }
    }
    differences
}

/// Whether two functions do the same, whatever their names, flags and nested code.
pub(crate) fn do_the_same(original: &Code, rebuilt: &Code) -> bool {
    lockstep::follow(original, rebuilt).is_ok()
}

/// Where paths part, nested code cannot be paired by where it is met: the n-th of a name will do.
fn paired_by_name<'c>(
    old: &'c Code<'c>,
    new: Option<&'c Code<'c>>,
) -> Vec<(&'c Code<'c>, Option<&'c Code<'c>>)> {
    let mut spare: FxHashMap<&str, Vec<&Code>> = FxHashMap::default();
    for child in new.map(steps::live_children).unwrap_or_default().into_iter().rev() {
        spare.entry(child.name).or_default().push(child);
    }
    let children = steps::live_children(old).into_iter();
    children.map(|child| (child, spare.get_mut(child.name).and_then(Vec::pop))).collect()
}
