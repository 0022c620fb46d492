//! Constants that the compiler would have folded together, and did not. Before 3.14 that means that
//! one of them was an f-string with no fields, which is a common slip.

use super::Machine;
use crate::Version;
use crate::syntax::{Binary, Collection, Expr, ExprRef};

/// The longest string that the compiler makes by repetition.
const LONGEST_FOLDED: i64 = 4096;

pub fn is_literal(expr: ExprRef) -> bool {
    match *expr {
        Expr::Constant(_) => true,
        Expr::Display(Collection::Tuple, items) => items.iter().all(|item| is_literal(item)),
        _ => false,
    }
}

impl<'a> Machine<'a, '_> {
    /// The literal with an `f` before its first string, if it has one.
    fn with_prefix(&self, literal: ExprRef<'a>) -> Option<ExprRef<'a>> {
        let prefixed = match *literal {
            _ if self.version >= Version::V3_14 => return None,
            _ if let Some(items) = literal.tuple_items(self.arena) => {
                Expr::Display(Collection::Tuple, self.unfolded(items)?)
            }
            Expr::Pair(key, value) => Expr::Pair(self.with_prefix(key)?, value),
            _ => literal.as_str().map(|_| Expr::Formatted(self.slice(&[literal])))?,
        };
        Some(self.expr(prefixed))
    }

    /// The literals, or pairs with literal keys, written so that they are not folded.
    pub(super) fn unfolded(&self, items: &[ExprRef<'a>]) -> Option<&'a [ExprRef<'a>]> {
        let mut prefixed =
            items.iter().enumerate().map(|(index, item)| Some((index, self.with_prefix(item)?)));
        let (index, item) = prefixed.find_map(|found| found)?;
        Some(self.slice(&[&items[..index], &[item], &items[index + 1..]].concat()))
    }

    /// The left side of an operation that is still there.
    pub(super) fn left_operand(
        &self,
        operator: Binary,
        left: ExprRef<'a>,
        right: ExprRef<'a>,
    ) -> ExprRef<'a> {
        let would_fold = |text: &str| match operator {
            Binary::Add => right.as_str().is_some(),
            Binary::Multiply => right
                .as_int()
                .is_some_and(|count| count.saturating_mul(text.len() as i64) <= LONGEST_FOLDED),
            _ => false,
        };
        match operator {
            Binary::Remainder => self.left_of_percent(left, right),
            _ => left
                .as_str()
                .filter(|text| would_fold(text))
                .and_then(|_| self.with_prefix(left))
                .unwrap_or(left),
        }
    }
}
