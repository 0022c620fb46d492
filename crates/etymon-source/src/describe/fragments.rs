//! The top one, two and three levels of every term, seen three ways.

use smallvec::SmallVec;

use super::facts::{Class, Facts, mix};
use super::outline::Outline;
use super::term::{Id, Op, Term, Terms};
use super::variables::Variables;

const DEPTH: usize = 3;
/// The sizes, in terms, of the expressions whose variables are numbered.
const PATTERN_SIZES: std::ops::RangeInclusive<u32> = 4..=24;

#[derive(Clone, Copy)]
pub enum View {
    /// All variables alike, and all constants but the smallest.
    Shape,
    /// Variables by their roles, and constants by their values.
    Roles,
    /// All variables alike, and everything else by its name or value.
    Named,
}

const VIEWS: [(View, [Class; DEPTH]); 3] = [
    (View::Shape, [Class::Shape1, Class::Shape2, Class::Shape3]),
    (View::Roles, [Class::Roles1, Class::Roles2, Class::Roles3]),
    (View::Named, [Class::Named1, Class::Named2, Class::Named3]),
];

#[derive(Clone, Copy, Default)]
struct Fragment {
    /// By view, and by the number of levels below the term.
    hashes: [[u64; DEPTH + 1]; VIEWS.len()],
    height: u32,
    size: u32,
}

pub struct Fragments<'a> {
    pub terms: &'a Terms<'a>,
    pub outline: &'a Outline,
    pub variables: &'a Variables,
    of_terms: Vec<Fragment>,
}

impl<'a> Fragments<'a> {
    pub fn of(terms: &'a Terms, outline: &'a Outline, variables: &'a Variables) -> Self {
        let mut this =
            Self { terms, outline, variables, of_terms: vec![Fragment::default(); terms.len()] };
        for &id in outline.order.iter().rev() {
            let hashes = this.labels(id).map(|label| [label; DEPTH + 1]);
            let mut fragment = Fragment { hashes, height: 0, size: 1 };
            for &operand in terms[id].operands() {
                let (below, position) = (&this.of_terms[operand], outline.places[operand].position);
                for (hashes, below) in fragment.hashes.iter_mut().zip(&below.hashes) {
                    // A sum, so that operands in one position can be exchanged.
                    for (hash, &below) in hashes[1..].iter_mut().zip(below) {
                        *hash = hash.wrapping_add(mix(below, position));
                    }
                }
                fragment.height = fragment.height.max(below.height + 1);
                fragment.size = fragment.size.saturating_add(below.size);
            }
            this.of_terms[id] = fragment;
        }
        this
    }

    /// What the term alone is, in each view.
    fn labels(&self, id: Id) -> [u64; VIEWS.len()] {
        let term = &self.terms[id];
        let (kind, exact) = (mix(term.op as u64, 0), mix(term.op as u64, term.label));
        match (term.op, self.variables.named_by[id]) {
            (_, Some(variable)) => {
                [kind, mix(kind, self.variables.role(variable, id, self.outline)), kind]
            }
            (Op::Number, _) if matches!(term.number(), Some(0.0 | 1.0)) => [exact; 3],
            (Op::Number, _) => [kind, exact, exact],
            (Op::Name | Op::Field | Op::Text | Op::Type, _) => [kind, kind, exact],
            (Op::Call, _) => [kind, exact, exact],
            // Whether a bound is included depends on where the counting began.
            (Op::Operator, _) if term.text == "<=" => {
                let less = mix(term.op as u64, super::facts::hash("<"));
                [less, less, exact]
            }
            _ => [exact; 3],
        }
    }

    pub fn hash(&self, id: Id, view: View, depth: usize) -> u64 {
        self.of_terms[id].hashes[view as usize][depth]
    }

    /// The way from a term up to its user.
    pub fn step_up(&self, id: Id) -> Option<(Id, u64)> {
        let place = self.outline.places[id];
        place.user.map(|user| (user, mix(self.hash(user, View::Roles, 0), place.position)))
    }

    pub fn report(&self, facts: &mut Facts) {
        for &id in &self.outline.order {
            let (term, fragment) = (&self.terms[id], &self.of_terms[id]);
            if term.op == Op::Declare || self.is_in_declaration(id) {
                continue;
            }
            for (view, classes) in VIEWS {
                for (class, depth) in classes.into_iter().zip(1..=fragment.height as usize) {
                    let hash = self.hash(id, view, depth);
                    if matches!(view, View::Shape) || hash != self.hash(id, View::Shape, depth) {
                        facts.add(class, hash);
                    }
                }
            }
            if PATTERN_SIZES.contains(&fragment.size) {
                facts.add(Class::Pattern, self.pattern(id, &mut SmallVec::new()));
            }
            self.report_ancestry(id, term, facts);
        }
    }

    fn is_in_declaration(&self, id: Id) -> bool {
        self.outline.places[id].user.is_some_and(|user| self.terms[user].op == Op::Declare)
    }

    fn report_ancestry(&self, id: Id, term: &Term, facts: &mut Facts) {
        let (mut at, mut way) = (id, self.hash(id, View::Roles, 0));
        let classes = [Class::Edge, Class::Ancestry2, Class::Ancestry3];
        for class in classes.into_iter().take(if term.parts.is_empty() { 3 } else { 1 }) {
            let Some((user, step)) = self.step_up(at) else { return };
            (at, way) = (user, mix(way, step));
            facts.add(class, way);
        }
    }

    /// It recurses no deeper than the largest of `PATTERN_SIZES`.
    fn pattern(&self, id: Id, seen: &mut SmallVec<[usize; 8]>) -> u64 {
        if let Some(variable) = self.variables.named_by[id] {
            let number = seen.iter().position(|&it| it == variable).unwrap_or_else(|| {
                seen.push(variable);
                seen.len() - 1
            });
            return number as u64;
        }
        let mut operands = SmallVec::<[Id; 4]>::from_slice(self.terms[id].operands());
        if self.terms[id].is_commutative() {
            operands.sort_by_key(|&it| self.hash(it, View::Shape, DEPTH));
        }
        let label = self.hash(id, View::Shape, 0);
        operands.into_iter().fold(label, |hash, operand| mix(hash, self.pattern(operand, seen)))
    }
}
