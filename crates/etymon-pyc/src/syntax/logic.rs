//! Turns a condition round, in the form that a person would write.

use bumpalo::Bump;

use super::{Boolean, Expr, ExprRef, Unary};

/// A condition that holds exactly when `test` does not. As a test it compiles to the same jumps.
pub fn negate<'a>(arena: &'a Bump, test: ExprRef<'a>) -> ExprRef<'a> {
    match *test {
        Expr::Unary(Unary::Not, inner) => inner,
        Expr::Compare(comparison, left, right) if let Some(opposite) = comparison.opposite() => {
            arena.alloc(Expr::Compare(opposite, left, right))
        }
        Expr::Boolean(..) if awkwardness(test) <= 2 => distribute(arena, test),
        _ => arena.alloc(Expr::Unary(Unary::Not, test)),
    }
}

/// De Morgan's law.
fn distribute<'a>(arena: &'a Bump, test: ExprRef<'a>) -> ExprRef<'a> {
    let Expr::Boolean(operator, left, right) = *test else { return negate(arena, test) };
    let operator = if operator == Boolean::And { Boolean::Or } else { Boolean::And };
    arena.alloc(Expr::Boolean(operator, distribute(arena, left), distribute(arena, right)))
}

/// About how many more times `not` is written after `distribute`. `not a == b` counts for more.
fn awkwardness(test: ExprRef) -> isize {
    match *test {
        Expr::Unary(Unary::Not, inner) => -awkwardness(inner),
        Expr::Compare(comparison, ..) if comparison.opposite().is_some() => 0,
        Expr::Compare(..) | Expr::Chain(..) => 2,
        Expr::Boolean(_, left, right) => awkwardness(left) + awkwardness(right),
        _ => 1,
    }
}
