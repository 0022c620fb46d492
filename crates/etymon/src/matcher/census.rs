//! What the whole program is believed to hold: who claims each name, and which libraries are there.

use etymon_index::{Catalog, NameId, SymbolId};

use super::{Belief, Matching, Query, alphabet};

/// The two largest values that different functions offered.
#[derive(Clone, Copy, Default)]
pub struct Leaders([(f32, u32); 2]);

impl Leaders {
    fn offer(&mut self, value: f32, function: usize) {
        let [first, second] = &mut self.0;
        let new = (value, function as u32);
        if first.1 == new.1 {
            first.0 = first.0.max(value);
        } else if value > first.0 {
            *second = std::mem::replace(first, new);
        } else if value > second.0 {
            *second = new;
        }
    }

    /// The best value of any function but `function`, and whose it is.
    pub fn rival(&self, function: usize) -> (f32, usize) {
        let (value, holder) = self.0[usize::from(self.0[0].1 as usize == function)];
        (value, holder as usize)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Claims {
    /// The sum of all functions' probabilities of having the name.
    pub mass: f32,
    pub probability: Leaders,
    pub similarity: Leaders,
}

/// Sums over a library's functions, each weighted by its probability.
#[derive(Clone, Copy, Default)]
pub struct Presence {
    pub functions: f32,
    pub identical: f32,
    pub similarity: f32,
    /// Those large enough not to be alike by chance.
    pub substantial: f32,
}

impl Presence {
    /// What one function adds to its library.
    pub fn of(matching: &Matching, function: usize) -> Option<(u32, Self)> {
        let best = matching.best(function)?;
        // Squared, so that many doubtful matches do not add up to a library.
        let weight = best.probability * best.probability;
        let presence = Self {
            functions: weight,
            identical: if best.identical_builds != 0 { weight } else { 0.0 },
            similarity: weight * best.similarity,
            substantial: if matching.query.profiles[function].effects >= 20 { weight } else { 0.0 },
        };
        Some((matching.catalog.symbol(best.symbol).library, presence))
    }

    pub fn add(&mut self, other: Self, sign: f32) {
        self.functions = (self.functions + sign * other.functions).max(0.0);
        self.identical = (self.identical + sign * other.identical).max(0.0);
        self.similarity += sign * other.similarity;
        self.substantial = (self.substantial + sign * other.substantial).max(0.0);
    }
}

#[derive(Clone)]
pub struct Census {
    /// For each name, its place in `claims`. The first is for all that nobody claims.
    places: Vec<u32>,
    claims: Vec<Claims>,
    /// `Claims::mass` by name, which is asked for far more often.
    masses: Vec<f32>,
    pub libraries: Vec<Presence>,
    /// Of each function and then each import. Beliefs are too large to be walked over often.
    pub leads: Vec<Lead>,
    pub is_alphabetical: bool,
}

/// The best that is believed of a function. Its probabilities are zero if nothing is.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    pub symbol: SymbolId,
    pub probability: f32,
    /// As [`Matching::believed_name`].
    pub name: (NameId, f32),
}

impl Census {
    pub fn of_lookalikes(catalog: &Catalog, query: &Query) -> Self {
        let mut census = Self {
            places: vec![0; catalog.symbols().len()],
            claims: vec![Claims::default()],
            masses: vec![0.0; catalog.symbols().len()],
            libraries: vec![Presence::default(); catalog.libraries.len()],
            leads: Vec::new(),
            is_alphabetical: false,
        };
        for (function, lookalikes) in query.lookalikes.iter().enumerate() {
            lookalikes.iter().for_each(|belief| census.claim(catalog, function, belief));
        }
        census
    }

    pub fn with_beliefs(mut self, matching: &Matching) -> Self {
        let Matching { catalog, query, beliefs, .. } = matching;
        for (function, beliefs) in beliefs.iter().enumerate() {
            beliefs.iter().for_each(|belief| self.claim(catalog, function, belief));
            if let Some((library, presence)) = Presence::of(matching, function) {
                self.libraries[library as usize].add(presence, 1.0);
            }
        }
        // What the program imports is there too, though not among its functions.
        for &name in query.own_names[query.len()..].iter().flatten() {
            self.masses[name as usize] = 1.0;
        }
        let lead = |node| Lead {
            symbol: matching.best(node).map_or(0, |best| best.symbol),
            probability: matching.probability(node),
            name: matching.believed_name(node).unwrap_or_default(),
        };
        let leads = Vec::from_iter((0..query.own_names.len()).map(lead));
        Self { is_alphabetical: alphabet::prevails(catalog, &leads), leads, ..self }
    }

    fn claim(&mut self, catalog: &Catalog, function: usize, belief: &Belief) {
        let name = catalog.symbol(belief.symbol).name as usize;
        if self.places[name] == 0 {
            self.places[name] = self.claims.len() as u32;
            self.claims.push(Claims::default());
        }
        let claims = &mut self.claims[self.places[name] as usize];
        claims.mass += belief.probability;
        claims.probability.offer(belief.probability, function);
        claims.similarity.offer(belief.similarity, function);
        self.masses[name] = claims.mass;
    }

    pub fn claims(&self, name: NameId) -> Claims {
        self.claims[self.places[name as usize] as usize]
    }

    /// How surely some function or import has the name.
    pub fn placed(&self, name: NameId) -> f32 {
        self.masses[name as usize].min(1.0)
    }
}
