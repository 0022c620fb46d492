//! Which function of one build is which of the other.
//!
//! Symbols and unique code give the first pairs. For the rest, each build is taken as an index in
//! which the matcher looks the other up. What it leaves open is paired by position.

use std::collections::VecDeque;
use std::hash::Hash;

use etymon_core::program::{Function, LinkKind, Program};
use etymon_core::symbol::source_name;
use etymon_index::{Catalog, Origin, Profile, Reference, Signature};
use etymon_learn::ranker::Ranker;
use rustc_hash::FxHashMap;

use super::Basis;
use crate::matcher::{Beliefs, Matching, Query};

/// The matcher's two verdicts on a pair must reach this on average.
const LIKELY: f32 = 0.5;
/// Shorter code may be unique by chance, as the getter of a field that has moved is.
const TELLING_BYTES: u32 = 64;
/// The cosine from which position is enough to pair two functions.
const ALIKE: f32 = 0.8;

pub struct Build<'a> {
    pub program: &'a Program,
    pub profiles: &'a [Profile],
}

#[derive(Clone, Copy)]
pub struct Couple {
    /// The function in the old build, and in the new.
    pub ends: [usize; 2],
    pub basis: Basis,
    pub confidence: Option<f32>,
}

struct Pairing<'a> {
    builds: [Build<'a>; 2],
    couples: Vec<Couple>,
    /// For each function of each build, its partner in the other.
    partners: [Vec<Option<usize>>; 2],
}

/// In the order of the new build.
pub fn pair(builds: [Build; 2], ranker: &Ranker) -> Vec<Couple> {
    let partners = builds.each_ref().map(|build| vec![None; build.profiles.len()]);
    let mut pairing = Pairing { builds, couples: Vec::new(), partners };
    pairing.by_key(Basis::Symbol, |function, _| function.names.iter().map(String::as_str));
    pairing.by_key(Basis::Symbol, |function, _| function.names.first().map(|it| source_name(it)));
    pairing.by_key(Basis::Code, |function, profile| {
        (function.size >= TELLING_BYTES).then_some((function.hash, profile.signature))
    });
    pairing.by_position(|old, new| old.hash == new.hash && old.signature == new.signature);
    pairing.by_matcher(ranker);
    pairing.by_position(|old, new| {
        old.hash == new.hash
            || Signature::similarity(old.signature.distance(&new.signature)) >= ALIKE
    });
    pairing.by_key(Basis::Code, |function, profile| Some((function.hash, profile.signature)));
    pairing.couples.sort_by_key(|couple| couple.ends[1]);
    pairing.couples
}

impl<'a> Pairing<'a> {
    fn are_free(&self, ends: [usize; 2]) -> bool {
        [0, 1].iter().all(|&side| self.partners[side].get(ends[side]) == Some(&None))
    }

    fn join(&mut self, ends: [usize; 2], basis: Basis, confidence: Option<f32>) {
        if self.are_free(ends) {
            (self.partners[0][ends[0]], self.partners[1][ends[1]]) = (Some(ends[1]), Some(ends[0]));
            self.couples.push(Couple { ends, basis, confidence });
        }
    }

    /// Pairs the free functions that alone have a key on each side.
    fn by_key<Keys: IntoIterator<Item: Hash + Eq>>(
        &mut self,
        basis: Basis,
        keys: impl Fn(&'a Function, &Profile) -> Keys,
    ) {
        let mut holders: FxHashMap<Keys::Item, [(usize, usize); 2]> = FxHashMap::default();
        for (side, &Build { program, profiles }) in self.builds.iter().enumerate() {
            for place in (0..profiles.len()).filter(|&place| self.partners[side][place].is_none()) {
                for key in keys(&program.functions[place], &profiles[place]) {
                    let (count, holder) = &mut holders.entry(key).or_default()[side];
                    (*count, *holder) = (*count + 1, place);
                }
            }
        }
        let alone = holders.into_values().filter(|[old, new]| (old.0, new.0) == (1, 1));
        let mut found: Vec<_> = alone.map(|[old, new]| [old.1, new.1]).collect();
        found.sort_unstable();
        found.into_iter().for_each(|ends| self.join(ends, basis, None));
    }

    /// Spreads from each pair to its callees and, where those lead no further, to its neighbours.
    fn by_position(&mut self, fits: impl Fn(&Profile, &Profile) -> bool) {
        let [old, new] = self.builds.each_ref().map(|build| build.profiles);
        let (mut callers_done, mut neighbours_done) = (0, 0);
        let mut proposed = VecDeque::new();
        loop {
            if let Some(ends) = proposed.pop_front() {
                if self.are_free(ends) && fits(&old[ends[0]], &new[ends[1]]) {
                    self.join(ends, Basis::Position, None);
                }
            } else if let Some(couple) = self.couples.get(callers_done) {
                let [old, new] = [0, 1].map(|side| self.free_callees(side, couple.ends[side]));
                if old.len() == new.len() {
                    proposed.extend(old.into_iter().zip(new).map(<[usize; 2]>::from));
                }
                callers_done += 1;
            } else if let Some(Couple { ends, .. }) = self.couples.get(neighbours_done) {
                proposed.extend([-1, 1].map(|step| ends.map(|end| end.wrapping_add_signed(step))));
                neighbours_done += 1;
            } else {
                return;
            }
        }
    }

    fn free_callees(&self, side: usize, function: usize) -> Vec<usize> {
        let links = self.builds[side].program.functions[function].links.iter();
        let used = links.filter(|link| link.kind != LinkKind::NextInTable);
        used.map(|link| link.target as usize)
            .filter(|&it| self.partners[side][it].is_none())
            .collect()
    }

    fn by_matcher(&mut self, ranker: &Ranker) {
        if self.partners.iter().any(|partners| partners.iter().all(Option::is_some)) {
            return;
        }
        let (of_old, of_new) = rayon::join(|| self.look_up(0, ranker), || self.look_up(1, ranker));
        let mut support: FxHashMap<[usize; 2], f32> = FxHashMap::default();
        for (side, beliefs) in [of_old, of_new].into_iter().enumerate() {
            for (function, beliefs) in beliefs.into_iter().enumerate() {
                for belief in beliefs {
                    let mut ends = [belief.symbol as usize; 2];
                    ends[side] = function;
                    *support.entry(ends).or_default() += belief.probability / 2.0;
                }
            }
        }
        let mut likely: Vec<_> = support.into_iter().filter(|&(_, sum)| sum >= LIKELY).collect();
        likely.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        likely.into_iter().for_each(|(ends, sum)| self.join(ends, Basis::Matcher, Some(sum)));
    }

    /// What the matcher takes each function of one side for, among those of the other. There,
    /// each is named by its place, which makes that its symbol too.
    fn look_up(&self, side: usize, ranker: &Ranker) -> Vec<Beliefs> {
        let named = |side: usize, name_of: &dyn Fn(usize) -> Option<usize>| {
            let mut program = self.builds[side].program.clone();
            for (place, function) in program.functions.iter_mut().enumerate() {
                function.names = Vec::from_iter(name_of(place).map(|name| format!("#{name}")));
            }
            (program, self.builds[side].profiles.to_vec())
        };
        let mut catalog = Catalog::default();
        let (program, profiles) = named(1 - side, &Some);
        catalog.extend([&Reference::new(Origin::default(), &program, profiles)]);
        let (program, profiles) = named(side, &|place| self.partners[side][place]);
        let mut matching = Matching::new(&catalog, Query::new(&catalog, &program, profiles, true));
        matching.is_thorough = true;
        matching.finish(ranker);
        matching.beliefs
    }
}
