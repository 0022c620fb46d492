//! The evidence for a function's name, and its rivals.

use etymon_binary::{Analysis, Code, demangle};
use etymon_index::{NameId, Relation};
use rustc_hash::FxHashMap;

use super::document::{Candidate, Explanation, Function, Witness};
use super::{likeness, rounded};
use crate::Address;
use crate::matcher::{Belief, Matching};

const WITNESSES: usize = 40;
/// A function holds a name against its rivals only if it is this sure of it.
const HOLDING: f32 = 0.5;

/// All that is known of a file once its names are decided.
pub struct Case<'a> {
    pub analysis: &'a Analysis,
    pub code: &'a Code<'a>,
    pub matching: &'a Matching<'a>,
    pub functions: &'a [Function],
}

/// Counts once what the explanations of all functions need.
pub struct Explainer<'a> {
    case: &'a Case<'a>,
    library_functions: FxHashMap<&'a str, usize>,
    /// The two functions that are likeliest to have each name, the likelier first.
    holders: FxHashMap<NameId, Vec<(usize, f32)>>,
}

impl<'a> Explainer<'a> {
    pub fn new(case: &'a Case<'a>) -> Self {
        let mut this =
            Self { case, library_functions: FxHashMap::default(), holders: FxHashMap::default() };
        for (place, function) in case.functions.iter().enumerate() {
            if let Some(library) = &function.library {
                *this.library_functions.entry(library).or_default() += 1;
            }
            if let Some((name, probability)) = case.matching.believed_name(place) {
                let holders = this.holders.entry(name).or_default();
                holders.push((place, probability));
                holders.sort_by(|a, b| b.1.total_cmp(&a.1));
                holders.truncate(2);
            }
        }
        this
    }

    pub fn at(&self, address: Address) -> Result<Explanation, String> {
        let holds = |function: &Function| {
            address.0.wrapping_sub(function.place.address.0) < function.size.max(1).into()
        };
        let mut holders = self.case.functions.iter().enumerate().filter(|(_, it)| holds(it));
        let (function, found) = holders.next().ok_or_else(|| {
            format!("no function holds the address {address}, unless in a cold part")
        })?;
        if holders.next().is_some() {
            return Err(format!(
                "several sections have a function at {address}; explain it in a linked file"
            ));
        }
        let candidates = self.candidates(function);
        Ok(Explanation { function, address: found.place.address, candidates })
    }

    /// The likeliest first.
    pub fn candidates(&self, function: usize) -> Vec<Candidate> {
        let beliefs = self.case.matching.beliefs[function].iter();
        beliefs.map(|belief| self.candidate(function, belief)).collect()
    }

    fn candidate(&self, function: usize, belief: &Belief) -> Candidate {
        let Case { matching, functions, .. } = self.case;
        let catalog = matching.catalog;
        let (name, library) =
            (catalog.name(belief.symbol), &catalog.library_of(belief.symbol).name);
        let mut holders =
            self.holders.get(&catalog.symbol(belief.symbol).name).into_iter().flatten();
        let likelier = holders.find(|&&(other, probability)| {
            other != function && probability > belief.probability.max(HOLDING)
        });
        let variant =
            catalog.nearest_variant(belief.symbol, &matching.query.profiles[function].signature);
        let is_of_library = functions[function].library.as_ref() == Some(library);
        Candidate {
            name: name.to_owned(),
            demangled: demangle(name),
            library: library.clone(),
            confidence: rounded(belief.probability),
            similarity: rounded(belief.similarity),
            likeness: likeness(belief),
            reference_size: variant.map_or(0, |(variant, _)| variant.size.into()),
            library_functions: self.library_functions.get(library.as_str()).unwrap_or(&0)
                - usize::from(is_of_library),
            context: self.witnesses(function, belief),
            taken_by: likelier.map(|&(other, _)| functions[other].place.address),
        }
    }

    fn witnesses(&self, function: usize, belief: &Belief) -> Vec<Witness> {
        let Case { analysis, matching, functions, .. } = self.case;
        let catalog = matching.catalog;
        let witnesses = matching.query.links[function].iter().filter_map(|link| {
            let other = link.other as usize;
            let name = match functions.get(other) {
                Some(function) => function.name.as_ref()?,
                None => &analysis.program.imports[other - functions.len()],
            };
            let relation = match (link.relation, link.incoming) {
                (Relation::Uses, false) => "uses",
                (Relation::Uses, true) => "used by",
                (Relation::NextInFile, false) => "comes before",
                (Relation::NextInFile, true) => "comes after",
                (Relation::NextInTable, _) => "in a table beside",
                (Relation::NextUsed, _) => return None,
            };
            let edges = if link.incoming {
                catalog.incoming(belief.symbol)
            } else {
                catalog.outgoing(belief.symbol)
            };
            let believed = matching.believed_name(other).map(|(name, _)| name);
            let agrees = edges.iter().any(|edge| {
                edge.relation() == link.relation
                    && Some(catalog.symbol(edge.symbol()).name) == believed
            });
            let function = (other < functions.len()).then_some(other);
            Some(Witness { relation, name: name.clone(), function, agrees })
        });
        witnesses.take(WITNESSES).collect()
    }
}
