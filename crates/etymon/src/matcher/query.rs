//! What stays the same of the program from one stage to the next.

use etymon_core::program::Program;
use etymon_core::symbol::source_name;
use etymon_index::{
    Catalog, Exact, NameId, Neighbour, Profile, Relation, Signature, SymbolId, ties,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Belief;

/// Code that more symbols than this share suggests none of them.
const DISTINCTIVE: usize = 6;

/// One end of a tie, seen from the other.
#[derive(Clone, Copy)]
pub struct Link {
    /// A function, or past the functions an import.
    pub other: u32,
    pub relation: Relation,
    pub incoming: bool,
}

#[derive(Clone)]
pub struct Traits {
    /// The places in `Catalog::exact` of the symbols that have had its code.
    pub same_code: std::ops::Range<usize>,
    /// Other functions of the program with the same code.
    pub twins: u32,
    pub stack_share: f32,
}

pub struct Query {
    pub profiles: Vec<Profile>,
    pub traits: Vec<Traits>,
    pub links: Vec<SmallVec<[Link; 6]>>,
    /// Of those links, the other ends of each function's uses: outgoing, then incoming.
    uses: Vec<[SmallVec<[u32; 4]>; 2]>,
    pub has_name: Vec<bool>,
    /// For each function and then each import, the catalog's name that the file gives it.
    pub own_names: Vec<Option<NameId>>,
    /// The symbols that look most like each function.
    pub lookalikes: Vec<Vec<Belief>>,
}

impl Query {
    /// Without `use_names`, the functions' own names are hidden.
    pub fn new(
        catalog: &Catalog,
        program: &Program,
        profiles: Vec<Profile>,
        use_names: bool,
    ) -> Self {
        let signatures = profiles.iter().map(|profile| profile.signature);
        let is_nameless = |place: usize| !use_names || program.functions[place].names.is_empty();
        let nameless = signatures.enumerate().filter(|&(place, _)| is_nameless(place));
        let (nearest, mut query) = rayon::join(
            || catalog.nearest(nameless.map(|(_, signature)| signature)),
            || Self::without_lookalikes(catalog, program, profiles.clone(), use_names),
        );
        query.lookalikes = query.find_lookalikes(catalog, nearest);
        query
    }

    fn without_lookalikes(
        catalog: &Catalog,
        program: &Program,
        profiles: Vec<Profile>,
        use_names: bool,
    ) -> Self {
        catalog.prepare();
        let mut links = vec![SmallVec::new(); profiles.len()];
        let mut uses = vec![[SmallVec::new(), SmallVec::new()]; profiles.len()];
        for tie in ties(program) {
            let relation = tie.relation();
            for (own, other, incoming) in [(tie.from, tie.to, false), (tie.to, tie.from, true)] {
                let Some(links) = links.get_mut(own as usize) else { continue };
                links.push(Link { other, relation, incoming });
                if relation == Relation::Uses {
                    uses[own as usize][usize::from(incoming)].push(other);
                }
            }
        }
        let mut copies: FxHashMap<u32, u32> = FxHashMap::default();
        profiles.iter().for_each(|profile| *copies.entry(profile.hash).or_default() += 1);
        let traits = program.functions.iter().zip(&profiles).map(|(function, profile)| Traits {
            same_code: catalog.with_hash(profile.hash),
            twins: copies[&profile.hash] - 1,
            stack_share: function.shape.stack_accesses as f32
                / function.shape.instructions.max(1) as f32,
        });

        let names = program
            .functions
            .iter()
            .map(|function| if use_names { &function.names[..] } else { &[] });
        let has_name = names.clone().map(|names| !names.is_empty()).collect();
        let known =
            |names: &[String]| names.iter().find_map(|name| catalog.find_name(source_name(name)));
        let own_names = names.chain(program.imports.chunks(1)).map(known).collect();
        let traits = traits.collect();
        Self { profiles, traits, links, uses, has_name, own_names, lookalikes: Vec::new() }
    }

    /// `nearest` has an entry for each function without a name.
    fn find_lookalikes(&self, catalog: &Catalog, nearest: Vec<Vec<Neighbour>>) -> Vec<Vec<Belief>> {
        let nameless: Vec<usize> =
            (0..self.len()).filter(|&function| !self.has_name[function]).collect();
        let found = nameless.par_iter().zip(nearest).map(|(&function, nearest)| {
            let exact =
                Some(self.same_code(catalog, function)).filter(|same| same.len() <= DISTINCTIVE);
            let exact = exact.into_iter().flatten().map(|exact| exact.symbol);
            let mut symbols: Vec<SymbolId> =
                nearest.iter().map(|near| near.symbol).chain(exact).collect();
            symbols.sort_unstable();
            symbols.dedup();
            symbols
                .into_iter()
                .filter_map(|symbol| self.compare(catalog, function, symbol))
                .collect()
        });
        let mut lookalikes = vec![Vec::new(); self.len()];
        for (found, &function) in found.collect::<Vec<_>>().into_iter().zip(&nameless) {
            lookalikes[function] = found;
        }
        lookalikes
    }

    pub fn len(&self) -> usize {
        self.profiles.len()
    }

    /// The symbols that have had exactly the function's code, sorted.
    pub fn same_code<'a>(&self, catalog: &'a Catalog, function: usize) -> &'a [Exact] {
        &catalog.exact()[self.traits[function].same_code.clone()]
    }

    /// How alike a function and a symbol are, with no probability yet. An import is like nothing.
    pub fn compare(&self, catalog: &Catalog, function: usize, symbol: SymbolId) -> Option<Belief> {
        let profile = &self.profiles[function];
        let (_, distance) = catalog.nearest_variant(symbol, &profile.signature)?;
        let same_code = self.same_code(catalog, function);
        let identical = same_code
            .binary_search_by_key(&symbol, |exact| exact.symbol)
            .map(|place| same_code[place].builds);
        Some(Belief {
            symbol,
            probability: 0.0,
            similarity: Signature::similarity(distance),
            identical_builds: identical.unwrap_or(0),
        })
    }

    /// The functions and imports that `function` uses, or the functions that use it.
    pub fn uses(
        &self,
        function: usize,
        incoming: bool,
    ) -> impl ExactSizeIterator<Item = usize> + Clone {
        let uses = self.uses.get(function).map_or(&[][..], |uses| &uses[usize::from(incoming)]);
        uses.iter().map(|&other| other as usize)
    }
}
