//! The numbers that the ranker is given for one candidate. Each is scaled to be of the order of 1.

use etymon_index::{Relation, SymbolId};

use super::census::{Census, Presence};
use super::surroundings::{CALLEES, FIRM, Surroundings, WINDOW, ballot};
use super::{Belief, Matching, rough_log as log};

/// The length of a row.
pub const EVIDENCE: usize = 19 + 9 + 9 + 9 + 12 + 10 + 10;
/// Edges of one symbol that are looked at.
const EDGES: usize = 96;

struct Case<'a> {
    matching: &'a Matching<'a>,
    census: &'a Census,
    around: &'a Surroundings,
    candidates: &'a [Belief],
    function: usize,
}

pub fn rows(
    matching: &Matching,
    census: &Census,
    around: &Surroundings,
    candidates: &[Belief],
) -> Vec<f32> {
    let case = Case { matching, census, around, candidates, function: around.function };
    let mut rows = Vec::with_capacity(candidates.len() * EVIDENCE);
    for candidate in candidates {
        rows.extend(case.likeness(candidate));
        rows.extend(case.rivals(candidate));
        rows.extend(case.library(candidate));
        rows.extend(case.link_order(candidate.symbol));
        rows.extend(case.neighbours(candidate.symbol));
        rows.extend(case.callers(candidate.symbol));
        rows.extend(case.callees(candidate.symbol));
    }
    assert_eq!(rows.len(), candidates.len() * EVIDENCE);
    rows
}

fn log_count(count: usize) -> f32 {
    log(count as f32) / 2.0
}

fn logit(probability: f32) -> f32 {
    (log(2000.0 * probability) - log(2000.0 * (1.0 - probability))) / 4.0
}

/// Spreads out the similarities near 1.
fn closeness(similarity: f32) -> f32 {
    2.0 - log(100.0 * (1.0 - similarity)) / 2.0
}

impl Case<'_> {
    fn likeness(&self, candidate: &Belief) -> [f32; 19] {
        let Matching { catalog, query, .. } = self.matching;
        let (profile, traits) = (&query.profiles[self.function], &query.traits[self.function]);
        let symbol = catalog.symbol(candidate.symbol);
        let (variant, _) = catalog
            .nearest_variant(candidate.symbol, &profile.signature)
            .expect("candidates are functions");
        let others = || {
            self.candidates
                .iter()
                .chain(&query.lookalikes[self.function])
                .filter(|other| catalog.symbol(other.symbol).name != symbol.name)
        };
        let runner_up = others().map(|other| other.similarity).fold(0.2, f32::max);
        let size_ratio = log(profile.size.into()) - log(variant.size.into());
        let effects_ratio = log(profile.effects.into()) - log(variant.effects.into());
        let builds = catalog.library_of(candidate.symbol).builds.len();
        [
            2.0 * candidate.similarity - 1.0,
            closeness(candidate.similarity),
            4.0 * (candidate.similarity - runner_up),
            closeness(candidate.similarity) - closeness(runner_up),
            log_count(
                others().filter(|other| other.similarity > candidate.similarity - 0.08).count(),
            ),
            f32::from(candidate.identical_builds != 0),
            f32::from(others().any(|other| other.identical_builds != 0)),
            log_count(traits.same_code.len()),
            log_count(traits.twins as usize),
            size_ratio,
            size_ratio.abs(),
            effects_ratio,
            2.0 * effects_ratio.abs(),
            log(profile.size.into()) / 2.0 - 2.5,
            log(profile.effects.into()) / 2.0 - 1.5,
            (3.0 * traits.stack_share).min(2.0),
            symbol.builds.count_ones() as f32 / builds as f32,
            log_count(builds),
            f32::from(catalog.name_bytes(candidate.symbol).starts_with(b"_Z")),
        ]
    }

    /// Other functions that want the same name, and this function's other names.
    fn rivals(&self, candidate: &Belief) -> [f32; 9] {
        let Matching { catalog, query, .. } = self.matching;
        let claims = self.census.claims(catalog.symbol(candidate.symbol).name);
        let (probability, rival) = claims.probability.rival(self.function);
        let (similarity, lookalike) = claims.similarity.rival(self.function);
        let (rival, weight) = if probability > 0.02 {
            (rival, probability.sqrt())
        } else {
            (lookalike, 0.5 * f32::from(similarity > 0.0))
        };
        let is_linked = |incoming| {
            weight
                * f32::from(
                    query.uses(self.function, incoming).take(EDGES).any(|other| other == rival),
                )
        };
        [
            logit(candidate.probability),
            candidate.probability,
            logit(self.matching.probability(self.function)),
            logit(probability),
            log(claims.mass - candidate.probability),
            4.0 * (candidate.similarity - similarity.max(0.3)),
            closeness(candidate.similarity) - closeness(similarity),
            is_linked(true),
            is_linked(false),
        ]
    }

    /// Whether its library is in the program, and in this part of it.
    fn library(&self, candidate: &Belief) -> [f32; 9] {
        let library = self.matching.catalog.symbol(candidate.symbol).library;
        let mut presence = self.census.libraries[library as usize];
        if let Some((_, own)) =
            Presence::of(self.matching, self.function).filter(|&(own, _)| own == library)
        {
            presence.add(own, -1.0);
        }
        let (mut near, mut far, mut foreign) = (0.0, 0.0, 0.0);
        for &(other, distance, probability) in &self.around.window {
            if other == library {
                near += if distance <= 3 { probability } else { 0.0 };
                far += probability;
            } else {
                foreign += probability / distance as f32;
            }
        }
        let usual_size = self.matching.catalog.library_of(candidate.symbol).usual_size as f32;
        let usual_similarity = (presence.similarity + 0.8) / (presence.functions + 1.0);
        [
            log(presence.functions) / 3.0,
            log(presence.substantial) / 3.0,
            2.0 * (presence.functions / usual_size.max(1.0)).min(1.0).sqrt(),
            2.0 * presence.identical / (presence.functions + 2.0),
            closeness(usual_similarity),
            4.0 * (candidate.similarity - usual_similarity),
            near / 3.0,
            far / WINDOW as f32,
            log(foreign),
        ]
    }

    /// How near the symbol is, in its library's link order, to those of the named neighbours.
    fn link_order(&self, symbol: SymbolId) -> [f32; 9] {
        let catalog = self.matching.catalog;
        let library = catalog.symbol(symbol).library;
        let nearness = |other: SymbolId| match catalog.symbol(other).library == library {
            true => (2.5 - log(other.abs_diff(symbol) as f32) / 2.0).max(0.0),
            false => -0.5,
        };
        let [before, after] = &self.around.anchors;
        let [[a, b, c], [d, e, f]] = [before, after].map(|anchors| match anchors.first() {
            Some(first) => [
                nearness(first.symbol),
                anchors.iter().map(|anchor| nearness(anchor.symbol)).fold(-0.5, f32::max),
                log_count(first.distance),
            ],
            None => [0.0, 0.0, 2.0],
        });
        // Also where the gap in the file is as long as the gap in the library, either way round.
        let (mut between, mut in_step) = (0.0, [0.0; 2]);
        if let (Some(before), Some(after)) = (before.first(), after.first()) {
            let inside = (before.symbol.min(after.symbol) + 1..before.symbol.max(after.symbol))
                .contains(&symbol);
            between = f32::from(inside)
                * (3.0 - log_count(before.symbol.abs_diff(after.symbol) as usize)).max(0.0);
        }
        for (side, anchor) in [before, after]
            .into_iter()
            .enumerate()
            .filter_map(|(side, anchors)| Some((side, anchors.first()?)))
        {
            let step =
                (i64::from(symbol) - i64::from(anchor.symbol)) * if side == 0 { 1 } else { -1 };
            in_step[0] += f32::from(step == anchor.distance as i64);
            in_step[1] += f32::from((1..=3 * anchor.distance as i64 + 3).contains(&step));
        }
        [a, b, c, d, e, f, between, in_step[0], in_step[1]]
    }

    /// For each relation other than use, in each direction: the votes for, and those against.
    fn neighbours(&self, symbol: SymbolId) -> [f32; 12] {
        let votes = self.around.votes.get(&self.matching.catalog.symbol(symbol).name);
        std::array::from_fn(|place| {
            let ballot = ballot(Relation::NextInFile, false) + place / 2;
            let agreeing = votes.map_or(0.0, |votes| votes.by_relation[ballot]);
            1.5 * log(if place % 2 == 0 {
                agreeing
            } else {
                self.around.turnout[ballot] - agreeing
            })
        })
    }

    fn callers(&self, symbol: SymbolId) -> [f32; 10] {
        let Matching { catalog, query, .. } = self.matching;
        let library = catalog.symbol(symbol).library;
        let votes =
            self.around.votes.get(&catalog.symbol(symbol).name).copied().unwrap_or_default();
        let ballot = ballot(Relation::Uses, true);
        let (agreeing, turnout) = (votes.by_relation[ballot], self.around.turnout[ballot]);
        let (mut known, mut expected) = (0, 0.0);
        for edge in catalog
            .incoming(symbol)
            .iter()
            .take(EDGES)
            .filter(|edge| edge.relation() == Relation::Uses)
        {
            let caller = catalog.symbol(edge.symbol());
            known += usize::from(caller.library == library);
            expected += if edge.usual() && caller.library == library {
                self.census.placed(caller.name)
            } else {
                0.0
            };
        }
        let own = query.uses(self.function, true).len().min(EDGES);
        [
            log(agreeing),
            log(turnout - agreeing),
            2.0 * agreeing / (turnout + 0.3),
            log(4.0 * votes.specific),
            votes.indirect,
            log(expected - agreeing),
            log_count(own),
            log_count(known),
            2.0 * (log_count(own) - log_count(known)).abs(),
            f32::from((own == 0) != (known == 0)),
        ]
    }

    fn callees(&self, symbol: SymbolId) -> [f32; 10] {
        let Matching { catalog, query, .. } = self.matching;
        let callees = &self.around.callees;
        let uses = |symbol| {
            catalog
                .outgoing(symbol)
                .iter()
                .take(EDGES)
                .take_while(|edge| edge.relation() == Relation::Uses)
        };
        let find = |used: SymbolId| self.around.callee(catalog.symbol(used).name);
        const { assert!(CALLEES <= u64::BITS as usize) };
        let mut explained = 0u64;
        let (mut agreeing, mut rare, mut indirect, mut missing, mut unplaced, mut known) =
            (0.0, 0.0, 0.0, 0.0, 0.0, 0);
        for edge in uses(symbol) {
            let used = catalog.symbol(edge.symbol());
            known += usize::from(edge.usual());
            if let Some(place) = find(edge.symbol()) {
                explained |= 1 << place;
                *if callees[place].direct { &mut agreeing } else { &mut indirect } +=
                    callees[place].probability;
                rare += callees[place].probability
                    / (1.0 + catalog.incoming(edge.symbol()).len() as f32 / 8.0);
                continue;
            }
            let placed = self.census.placed(used.name);
            // The program may have inlined it.
            let inner = uses(edge.symbol())
                .take(16)
                .filter_map(|inner| find(inner.symbol()))
                .fold(0, |inner, place| inner | 1 << place);
            indirect += if inner & !explained != 0 { 0.5 } else { 0.0 };
            explained |= inner;
            if edge.usual() && inner == 0 {
                missing += placed;
                unplaced += f32::from(placed < FIRM);
            }
        }
        let direct = callees.iter().zip(0..).filter(|(callee, _)| callee.direct);
        let unexplained: f32 = direct
            .filter(|(_, place)| explained >> place & 1 == 0)
            .map(|(callee, _)| callee.probability)
            .sum();
        let own = query.uses(self.function, false).len().min(EDGES);
        [
            log(agreeing),
            log(2.0 * rare),
            log(indirect),
            1.5 * log(unexplained),
            1.5 * log(missing),
            log(unplaced),
            2.0 * (agreeing + indirect) / (agreeing + indirect + unexplained + missing + 0.3),
            log_count(own),
            log_count(known),
            2.0 * (log_count(own) - log_count(known)).abs(),
        ]
    }
}
