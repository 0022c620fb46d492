//! The evidence for one function's name, and its rivals.

use etymon_binary::Analysis;
use etymon_index::Relation;

use super::document::{Candidate, Explanation, Function, Witness};
use super::{likeness, rounded};
use crate::Address;
use crate::matcher::{Belief, Matching};

const WITNESSES: usize = 40;

/// `functions` are the decided ones.
pub fn explain(
    analysis: &Analysis,
    matching: &Matching,
    functions: &[Function],
    address: Address,
) -> Result<Explanation, String> {
    let holds = |function: &Function| {
        address.0.wrapping_sub(function.place.address.0) < function.size.max(1).into()
    };
    let mut holders = functions.iter().enumerate().filter(|(_, function)| holds(function));
    let (function, found) = holders
        .next()
        .ok_or_else(|| format!("no function holds the address {address}, unless in a cold part"))?;
    if holders.next().is_some() {
        return Err(format!(
            "several sections have a function at {address}; explain it in a linked file"
        ));
    }
    let catalog = matching.catalog;
    let name_of = |node: usize| match functions.get(node) {
        Some(function) => function.name.as_deref(),
        None => Some(analysis.program.imports[node - functions.len()].as_str()),
    };
    let candidate = |belief: &Belief| {
        let (name, library) =
            (catalog.symbol(belief.symbol).name, &catalog.library_of(belief.symbol).name);
        let witnesses = matching.query.links[function].iter().filter_map(|link| {
            let other = link.other as usize;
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
            Some(Witness { relation, name: name_of(other)?.to_owned(), agrees })
        });
        let others = || (0..functions.len()).filter(|&other| other != function);
        let is_likelier = |&other: &usize| {
            matching
                .believed_name(other)
                .is_some_and(|(theirs, p)| theirs == name && p > belief.probability.max(0.5))
        };
        let variant =
            catalog.nearest_variant(belief.symbol, &matching.query.profiles[function].signature);
        Candidate {
            name: catalog.name(belief.symbol).to_owned(),
            library: library.clone(),
            confidence: rounded(belief.probability),
            similarity: rounded(belief.similarity),
            likeness: likeness(belief),
            reference_size: variant.map_or(0, |(variant, _)| variant.size.into()),
            library_functions: others()
                .filter(|&other| functions[other].library.as_ref() == Some(library))
                .count(),
            context: witnesses.take(WITNESSES).collect(),
            taken_by: others().find(is_likelier).map(|other| functions[other].place.address),
        }
    };
    Ok(Explanation {
        function,
        address: found.place.address,
        candidates: matching.beliefs[function].iter().map(candidate).collect(),
    })
}
