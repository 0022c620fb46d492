//! What the functions around one function say of it, and the candidates that this suggests.

use etymon_index::{Edge, NameId, Relation, SymbolId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::alphabet::Bracket;
use super::census::{Census, Lead};
use super::{Belief, Matching, rough_log};

const CANDIDATES: usize = 6;
/// A candidate that promises this much less than the best is not weighed.
const OUTCLASSED: f32 = 0.55;
/// A function with a name this likely looks for no other, and others need strong support to claim it.
const NEARLY_CERTAIN: f32 = 0.98;
/// A neighbour's belief that is weaker than this is not heard.
const FAINT: f32 = 0.05;
/// Above this a function counts as named. Below it, it may be one that the reference inlined.
pub const FIRM: f32 = 0.5;
/// Links of one function that are followed, in each direction.
const LINKS: usize = 32;
/// A symbol with more edges than this, such as `malloc`, suggests no candidates.
const HUB: usize = 160;
pub const CALLEES: usize = 64;
const SIEVE: usize = 16;
/// How far along the file to look for named functions.
pub const WINDOW: usize = 20;
const ANCHORS: usize = 3;
const CLOSE: usize = 4;
/// How far along a library's link order to look for candidates.
const ORDER_REACH: u32 = 5;
const ORDER_GAP: u32 = 32;

/// For a relation and a direction, the place in `Votes::by_relation`.
pub fn ballot(relation: Relation, incoming: bool) -> usize {
    2 * relation as usize + usize::from(incoming)
}

pub const BALLOTS: usize = 2 * Relation::ALL.len();

/// The support for one name.
#[derive(Clone, Copy, Default)]
pub struct Votes {
    /// Sums of the probabilities of the related functions whose symbols are so related to it.
    pub by_relation: [f32; BALLOTS],
    /// From callers, each divided among its symbol's callees.
    pub specific: f32,
    /// From callers, through a function that only one side has.
    pub indirect: f32,
    /// Its link order is near a named neighbour's.
    in_order: bool,
    symbol: SymbolId,
}

impl Votes {
    fn direct(&self) -> f32 {
        self.by_relation.iter().map(|&sum| sum.min(1.5)).sum()
    }
}

/// Something that the function uses, and that has a name.
#[derive(Clone, Copy)]
pub struct Callee {
    pub name: NameId,
    pub probability: f32,
    pub direct: bool,
}

/// A named function near in the file.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub symbol: SymbolId,
    pub distance: usize,
}

#[derive(Default)]
pub struct Surroundings {
    pub function: usize,
    pub votes: FxHashMap<NameId, Votes>,
    /// The most that any name could get on each ballot.
    pub turnout: [f32; BALLOTS],
    /// Sorted by name.
    pub callees: Vec<Callee>,
    /// A bit for the low bits of each of those names. Most that are asked for are not among them.
    sieve: [u64; SIEVE],
    /// Before it in the file, then after it, the nearest first.
    pub anchors: [SmallVec<[Anchor; ANCHORS]>; 2],
    pub bracket: Option<Bracket>,
    /// The libraries of the functions in the window, with their distances and probabilities.
    pub window: Vec<(u32, usize, f32)>,
}

impl Surroundings {
    pub fn survey(&mut self, matching: &Matching, census: &Census, function: usize) {
        self.function = function;
        self.votes.clear();
        self.turnout = Default::default();
        self.hear_links(matching, census);
        self.look_along_file(matching, census);
    }

    /// Whether nothing that is linked to it or close to it has been named.
    pub fn is_blank(&self, is_thorough: bool) -> bool {
        let mut anchors = self.anchors.iter().flatten();
        self.votes.is_empty()
            || !is_thorough
                && self.turnout.iter().sum::<f32>() < FIRM
                && anchors.all(|it| it.distance > CLOSE)
    }

    fn vote(&mut self, matching: &Matching, symbol: SymbolId) -> &mut Votes {
        self.votes
            .entry(matching.catalog.symbol(symbol).name)
            .or_insert(Votes { symbol, ..Votes::default() })
    }

    fn hear_links(&mut self, matching: &Matching, census: &Census) {
        let catalog = matching.catalog;
        let mut heard = [0; BALLOTS];
        for link in matching.query.links[self.function].iter().take(16 * LINKS) {
            let (ballot, other) = (ballot(link.relation, link.incoming), link.other as usize);
            heard[ballot] += 1;
            if heard[ballot] > LINKS {
                continue;
            }
            let from_caller = link.relation == Relation::Uses && link.incoming;
            let probability = census.leads[other].probability;
            if from_caller && probability < FIRM && heard[ballot] <= 4 {
                self.hear_through_unnamed_caller(matching, census, other, 2);
            }
            if probability < FAINT {
                continue;
            }
            for belief in matching
                .beliefs
                .get(other)
                .into_iter()
                .flatten()
                .take(2)
                .filter(|belief| belief.probability >= FAINT)
            {
                self.turnout[ballot] += belief.probability;
                let edges = if link.incoming {
                    catalog.outgoing(belief.symbol)
                } else {
                    catalog.incoming(belief.symbol)
                };
                if edges.len() > HUB && !from_caller {
                    continue;
                }
                let related =
                    edges.iter().take(4 * HUB).filter(|edge| edge.relation() == link.relation);
                let share = belief.probability / related.clone().count().max(1) as f32;
                for edge in related {
                    let votes = self.vote(matching, edge.symbol());
                    votes.by_relation[ballot] += belief.probability;
                    if from_caller {
                        votes.specific += share;
                        if heard[ballot] <= 4
                            && census.placed(catalog.symbol(edge.symbol()).name) < FIRM
                        {
                            self.vote_indirectly(
                                matching,
                                catalog.outgoing(edge.symbol()),
                                belief.probability,
                            );
                        }
                    }
                }
            }
        }
    }

    fn hear_through_unnamed_caller(
        &mut self,
        matching: &Matching,
        census: &Census,
        caller: usize,
        depth: u32,
    ) {
        for above in matching.query.uses(caller, true).take(3) {
            let Lead { symbol, probability, .. } = census.leads[above];
            if probability >= FIRM {
                self.vote_indirectly(matching, matching.catalog.outgoing(symbol), probability);
            } else if depth > 1 {
                self.hear_through_unnamed_caller(matching, census, above, depth - 1);
            }
        }
    }

    fn vote_indirectly(&mut self, matching: &Matching, edges: &[Edge], probability: f32) {
        if self.votes.len() < HUB {
            for edge in edges.iter().take(HUB).take_while(|edge| edge.relation() == Relation::Uses)
            {
                let votes = self.vote(matching, edge.symbol());
                votes.indirect = votes.indirect.max(probability);
            }
        }
    }

    /// Sees through callees without a name, which the reference may have inlined.
    pub fn list_callees(&mut self, matching: &Matching, census: &Census) {
        self.callees.clear();
        let mut open: SmallVec<[usize; 16]> = smallvec::smallvec![self.function];
        let mut next = 0;
        while let Some(&user) = open.get(next) {
            for used in matching.query.uses(user, false).take(CALLEES) {
                let (name, probability) = census.leads[used].name;
                if probability >= FAINT && self.callees.len() < CALLEES {
                    self.callees.push(Callee { name, probability, direct: next == 0 });
                }
                let unnamed = used < matching.query.len() && probability < FIRM;
                if unnamed && open.len() < 12 && !open.contains(&used) {
                    open.push(used);
                }
            }
            next += 1;
        }
        self.callees.sort_by_key(|callee| callee.name);
        self.callees.dedup_by_key(|callee| callee.name);
        self.sieve.fill(0);
        for callee in &self.callees {
            self.sieve[callee.name as usize / 64 % SIEVE] |= 1 << (callee.name % 64);
        }
    }

    /// The place in `callees` of the one with this name.
    pub fn callee(&self, name: NameId) -> Option<usize> {
        let may_be_there = self.sieve[name as usize / 64 % SIEVE] >> (name % 64) & 1 == 1;
        may_be_there.then(|| self.callees.binary_search_by_key(&name, |it| it.name).ok())?
    }

    fn look_along_file(&mut self, matching: &Matching, census: &Census) {
        let catalog = matching.catalog;
        self.window.clear();
        for (side, anchors) in self.anchors.iter_mut().enumerate() {
            anchors.clear();
            for distance in 1..=WINDOW {
                let other = if side == 0 {
                    self.function.wrapping_sub(distance)
                } else {
                    self.function + distance
                };
                let Some(best) = census.leads.get(other).filter(|best| best.probability >= FAINT)
                else {
                    continue;
                };
                self.window.push((catalog.symbol(best.symbol).library, distance, best.probability));
                if best.probability >= FIRM && anchors.len() < ANCHORS {
                    anchors.push(Anchor { symbol: best.symbol, distance });
                }
            }
        }
        let nearest = [0, 1].map(|side| self.anchors[side].first().map(|anchor| anchor.symbol));
        let between = match nearest {
            [Some(before), Some(after)] if before.abs_diff(after) <= ORDER_GAP => {
                before.min(after)..before.max(after)
            }
            _ => 0..0,
        };
        let around = |anchor: SymbolId| {
            anchor.saturating_sub(ORDER_REACH)
                ..(anchor + ORDER_REACH + 1).min(catalog.symbols().len() as u32)
        };
        let [before, after] = &self.anchors;
        self.bracket =
            census.is_alphabetical.then(|| Bracket::of(catalog, before, after)).flatten();
        let by_name = self.bracket.clone().into_iter().flat_map(|bracket| bracket.symbols(catalog));
        for symbol in nearest.into_iter().flatten().flat_map(around).chain(between).chain(by_name) {
            self.vote(matching, symbol).in_order = true;
        }
    }

    /// The few symbols worth weighing, with different names. None, if none promises `least`.
    pub fn candidates(
        &self,
        matching: &Matching,
        census: &Census,
        least: f32,
    ) -> Option<Vec<Belief>> {
        let Matching { catalog, query, beliefs, .. } = matching;
        let own = &beliefs[self.function];
        let mut pool: Vec<(f32, Belief)> = Vec::with_capacity(self.votes.len() + 12);
        let mut offer = |belief: Belief, votes: Option<&Votes>| {
            let symbol = catalog.symbol(belief.symbol);
            let held = own
                .iter()
                .find(|held| held.symbol == belief.symbol)
                .map_or(0.0, |held| held.probability);
            let support = votes.map_or(0.0, |votes| {
                (0.15 * votes.direct()).min(0.5)
                    + 0.05 * votes.indirect
                    + 0.1 * f32::from(votes.in_order)
            });
            let taken = (census.placed(symbol.name) - held).max(0.0);
            let present = census.libraries[symbol.library as usize].functions;
            let promise = belief.similarity
                + support
                + 0.2 * f32::from(belief.identical_builds != 0)
                + 0.3 * held
                - 0.25 * taken
                + 0.04 * rough_log(present);
            pool.push((promise, Belief { probability: held, ..belief }));
        };
        let searching = matching.probability(self.function) < NEARLY_CERTAIN;
        let lookalikes = query.lookalikes[self.function].iter().filter(|_| searching);
        for &belief in
            own.iter().filter(|held| searching || held.probability > 1e-3).chain(lookalikes)
        {
            offer(belief, self.votes.get(&catalog.symbol(belief.symbol).name));
        }
        let is_free = |&(&name, votes): &(&NameId, &Votes)| {
            census.placed(name) < NEARLY_CERTAIN || votes.direct() > 1.5
        };
        for (&name, votes) in
            self.votes.iter().take(if searching { usize::MAX } else { 0 }).filter(is_free)
        {
            // Another library has what this one only imports.
            let imported = catalog.symbol(votes.symbol).builds == 0;
            let elsewhere = catalog.functions_named(name).take(if imported { 4 } else { 0 });
            for symbol in elsewhere.chain([votes.symbol]) {
                query
                    .compare(catalog, self.function, symbol)
                    .into_iter()
                    .for_each(|belief| offer(belief, Some(votes)));
            }
        }
        pool.iter().find(|&&(promise, _)| promise >= least)?;
        let by_promise = |a: &(f32, Belief), b: &(f32, Belief)| {
            b.0.total_cmp(&a.0).then(a.1.symbol.cmp(&b.1.symbol))
        };
        if pool.len() > 4 * CANDIDATES {
            pool.select_nth_unstable_by(4 * CANDIDATES, by_promise);
            pool.truncate(4 * CANDIDATES);
        }
        pool.sort_unstable_by(by_promise);
        let mut chosen: Vec<Belief> = Vec::with_capacity(CANDIDATES);
        let least = pool[0].0 - OUTCLASSED;
        for (_, belief) in pool.into_iter().take_while(|(promise, _)| *promise >= least) {
            let name = catalog.symbol(belief.symbol).name;
            if chosen.len() < CANDIDATES
                && chosen.iter().all(|other| catalog.symbol(other.symbol).name != name)
            {
                chosen.push(belief);
            }
        }
        Some(chosen)
    }
}
