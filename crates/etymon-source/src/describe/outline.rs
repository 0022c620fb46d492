//! Where each term stands: under which term, which branch or loop, and which function.

use super::term::{Id, Op, Terms};

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// The term that it is an operand of. A statement has none.
    pub user: Option<Id>,
    /// Which operand it is, where their order matters.
    pub position: u64,
    /// The innermost `If` or `Loop` that it is in the body of.
    pub control: Option<Id>,
    pub is_in_else: bool,
    /// The innermost `Loop` that it is in the condition or the body of.
    pub in_loop: Option<Id>,
    /// The outermost `Function` around it.
    pub function: Option<Id>,
}

pub struct Outline {
    /// The terms in use, each before its parts.
    pub order: Vec<Id>,
    pub places: Vec<Place>,
}

impl Outline {
    pub fn of(terms: &Terms) -> Self {
        let mut places = vec![Place::default(); terms.len()];
        let (mut order, mut waiting) = (Vec::with_capacity(terms.len()), vec![terms.len() - 1]);
        let mut is_reached = vec![false; terms.len()];
        while let Some(id) = waiting.pop() {
            if std::mem::replace(&mut is_reached[id], true) {
                continue;
            }
            order.push(id);
            let (term, outer) = (&terms[id], places[id]);
            let (operands, is_commutative) = (term.operands().len(), term.is_commutative());
            for (position, &part) in term.parts.iter().enumerate().rev() {
                let mut place = Place { user: None, position: 0, ..outer };
                if position < operands {
                    place.user = Some(id);
                    place.position = if is_commutative { 0 } else { position.min(3) as u64 };
                } else if matches!(term.op, Op::If | Op::Loop) {
                    (place.control, place.is_in_else) = (Some(id), position > 1);
                }
                match term.op {
                    Op::Loop => place.in_loop = Some(id),
                    Op::Function => place.function = outer.function.or(Some(id)),
                    _ => {}
                }
                places[part] = place;
                waiting.push(part);
            }
        }
        Self { order, places }
    }

    /// The loops around a term, from the innermost.
    pub fn loops(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(self.places[id].in_loop, |&inner| self.places[inner].in_loop)
    }
}
