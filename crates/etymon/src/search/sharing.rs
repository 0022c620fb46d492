//! Ranks samples by how much of a program's own code they have.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use etymon_core::Result;
use etymon_core::progress::Progress;
use etymon_index::{Overlap, Searched, Wanted};

use super::query::Query;
use super::{Answer, Function, OwnCode, Pair, Question, Sample, Searcher, rounded};
use crate::identify::{self, Identifier};

/// Two functions this similar are taken to be one, built in two ways.
const SAME_FUNCTION: f32 = 0.8;
/// A function that does less is like too many others, as the start-up code is.
const FEWEST_EFFECTS: u32 = 10;
/// A function is left out if it is more likely a library's than not.
const LIBRARY_CONFIDENCE: f32 = 0.5;
/// Shared functions that are listed for each sample.
const PAIRS: usize = 10;

pub fn samples(
    query: &Query,
    question: &Question,
    Searcher { shelf, options, .. }: &Searcher,
    at_hand: &Searched,
    progress: &dyn Progress,
) -> Result<Answer> {
    let described = query.described.as_ref().expect("a whole query is described");
    let functions = &described.program.functions;
    let (mut is_library, mut libraries) = (vec![false; functions.len()], BTreeMap::new());
    if !query.member.is_source {
        let options = identify::Options {
            indexes: options.library_indexes.clone(),
            min_confidence: LIBRARY_CONFIDENCE,
            models: options.models.clone(),
            ..identify::Options::default()
        };
        let identifier = Identifier::new(&options, progress)?;
        let found = identifier.libraries(&described.program, described.profiles());
        for (row, library) in found.into_iter().enumerate() {
            let Some(library) = library else { continue };
            is_library[row] = true;
            *libraries.entry(library.to_owned()).or_insert(0) += u64::from(functions[row].size);
        }
    }
    let mut libraries = Vec::from_iter(libraries);
    libraries.sort_by_key(|&(_, bytes)| Reverse(bytes));
    let libraries = libraries.into_iter().map(|(name, _)| name).collect();
    let is_own = |&row: &usize| functions[row].shape.effects >= FEWEST_EFFECTS && !is_library[row];
    let own = Vec::from_iter((0..functions.len()).filter(is_own));
    let signatures: Vec<_> = own.iter().map(|&row| query.table.point(row).signature).collect();
    let sizes = &Vec::from_iter(own.iter().map(|&row| u64::from(query.table.rows[row].size)));
    let bytes = |overlap: &Overlap| overlap.iter().map(|&(place, _)| sizes[place]).sum::<u64>();
    let own_bytes: u64 = sizes.iter().sum();

    let similarity = question.min_similarity.unwrap_or(SAME_FUNCTION);
    // A few more than are listed, since one may be the query itself, and a server's ranking is rough.
    let count = 2 * question.top + 1;
    let served =
        shelf.shortlists(&Wanted::Shared { signatures: &signatures, sizes, similarity, count })?;
    let searched = at_hand.and(&served);
    let mut overlaps = searched.overlaps(&signatures, similarity);
    overlaps.retain(|overlap| {
        overlap.first().is_some_and(|(_, it)| searched.0[it.member].1.sha256 != query.member.sha256)
    });
    overlaps.sort_by_cached_key(|overlap| Reverse(bytes(overlap)));
    let sample = |mut overlap: Overlap| {
        overlap.sort_by_key(|&(place, _)| (Reverse(sizes[place]), place));
        let (table, member) = searched.0[overlap[0].1.member];
        let identical = overlap.iter().filter(|(place, found)| {
            !member.is_source && searched.row(found).hash == query.table.rows[own[*place]].hash
        });
        let pairs = overlap.iter().take(PAIRS).map(|(place, found)| Pair {
            query: Function::of(query.table, query.member, own[*place]),
            found: Function::of(table, member, found.row),
            similarity: rounded(searched.similarity(&query.table.point(own[*place]), found)),
        });
        Sample {
            path: member.path.clone(),
            sha256: member.sha256.clone(),
            share: rounded(bytes(&overlap) as f32 / own_bytes as f32),
            functions: overlap.len(),
            identical: identical.count(),
            pairs: pairs.collect(),
        }
    };
    let library_functions = is_library.iter().filter(|&&is_library| is_library).count();
    Ok(Answer::Samples {
        own: OwnCode { functions: own.len(), library_functions, libraries },
        samples: overlaps.into_iter().take(question.top).map(sample).collect(),
    })
}
