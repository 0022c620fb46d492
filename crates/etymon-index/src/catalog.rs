//! Known functions in flat arrays, which the built-in index reads in place.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use etymon_core::container::{Array, Container, Format};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use crate::{Relation, Signature};

const CATALOG: Format = Format { kind: "built-in index", version: 1 };

pub type SymbolId = u32;
/// Where the symbols with one name start, among all symbols sorted by name.
pub type NameId = u32;

/// One name in one library, with every build of it. A library's symbols are in link order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Symbol {
    /// The same for every symbol with this name, in any library.
    pub name: NameId,
    /// A bit for each of the library's builds that has it. None has an import.
    pub builds: u32,
    pub(crate) name_end: u32,
    pub(crate) variants_end: u32,
    pub(crate) edges_end: u32,
    pub library: u32,
}

/// A form of a symbol that differs much from its others.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Variant {
    pub symbol: SymbolId,
    pub size: u16,
    pub effects: u16,
}

/// The hash of some build of a symbol.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Exact {
    pub hash: u32,
    pub symbol: SymbolId,
    pub builds: u32,
}

/// A relation to another symbol.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Edge(u32);

impl Edge {
    pub(crate) const SYMBOLS: usize = 1 << 29;

    pub(crate) fn new(symbol: SymbolId, relation: Relation, usual: bool) -> Self {
        Self(symbol << 3 | u32::from(usual) << 2 | relation as u32)
    }

    #[inline]
    pub fn symbol(self) -> SymbolId {
        self.0 >> 3
    }

    #[inline]
    pub fn relation(self) -> Relation {
        Relation::ALL[(self.0 & 3) as usize]
    }

    /// Whether most builds have it.
    #[inline]
    pub fn usual(self) -> bool {
        self.0 & 4 != 0
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Library {
    pub name: String,
    /// The version of each build. From the 32nd on, builds share a bit and are not listed.
    pub builds: Vec<Option<String>>,
    /// Its functions. The imports that they use follow.
    pub symbols: Range<SymbolId>,
    /// How many functions a build has, on average.
    pub usual_size: u32,
    /// Whether some build of it is source.
    #[serde(skip)]
    pub has_source: bool,
}

#[derive(Default, Clone)]
pub struct Catalog {
    pub libraries: Vec<Library>,
    pub(crate) symbols: Cow<'static, [Symbol]>,
    pub(crate) names: Cow<'static, [u8]>,
    /// Symbols, sorted by name, and functions before imports.
    pub(crate) by_name: Cow<'static, [SymbolId]>,
    pub(crate) signatures: Cow<'static, [Signature]>,
    pub(crate) variants: Cow<'static, [Variant]>,
    /// Sorted.
    pub(crate) exact: Cow<'static, [Exact]>,
    pub(crate) edges: Cow<'static, [Edge]>,
    /// For each name, where its incoming edges start; then those edges.
    pub(crate) incoming: OnceLock<(Vec<u32>, Vec<Edge>)>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    encoder: String,
    libraries: Vec<Library>,
}

impl Catalog {
    /// Two files, so that each is small enough for a package.
    pub fn write(&self, encoder: &str) -> [Vec<u8>; 2] {
        let header = Header { encoder: encoder.into(), libraries: self.libraries.clone() };
        let vectors = [Array::of("signatures", &self.signatures)];
        let symbols = [
            Array::of("symbols", &self.symbols),
            Array::of("variants", &self.variants),
            Array::of("names", &self.names),
            Array::of("by_name", &self.by_name),
            Array::of("exact", &self.exact),
            Array::of("edges", &self.edges),
        ];
        [CATALOG.write(&header, &vectors), CATALOG.write(&header, &symbols)]
    }

    /// Reads what `write` wrote for `encoder`. Only files from outside the program need `check`.
    pub fn read(files: [&'static [u8]; 2], encoder: &str, check: bool) -> Result<Self, String> {
        let open = |bytes| -> Result<(Container<'static>, Header), String> {
            let file = if check { CATALOG.read(bytes) } else { CATALOG.read_trusted(bytes) }?;
            let header: Header = file.header()?;
            if header.encoder != encoder {
                return Err("the built-in index was made with another encoder; run `etymon train index` again".into());
            }
            Ok((file, header))
        };
        let ((vectors, _), (symbols, header)) = (open(files[0])?, open(files[1])?);
        let catalog = Self {
            libraries: header.libraries,
            signatures: vectors.array("signatures")?,
            variants: symbols.array("variants")?,
            symbols: symbols.array("symbols")?,
            names: symbols.array("names")?,
            by_name: symbols.array("by_name")?,
            exact: symbols.array("exact")?,
            edges: symbols.array("edges")?,
            incoming: OnceLock::new(),
        };
        if catalog.signatures.len() != catalog.variants.len() {
            return Err("the two files of the built-in index are from different runs".into());
        }
        if check && !catalog.is_sound() {
            return Err("the built-in index is damaged: its parts do not fit together".into());
        }
        Ok(catalog)
    }

    /// Whether every number in it stands for something that it has.
    fn is_sound(&self) -> bool {
        let count = self.symbols.len();
        let divides = |end: fn(&Symbol) -> u32, length: usize| {
            self.symbols.iter().map(|symbol| end(symbol) as usize).chain([length]).is_sorted()
        };
        let is_library = |Library { symbols, builds, .. }: &Library| {
            self.symbols.get(symbols.start as usize..symbols.end as usize).is_some()
                && builds.len() < u32::BITS as usize
        };
        let mut ids = (self.symbols.iter().map(|it| it.name).chain(self.by_name.iter().copied()))
            .chain(self.variants.iter().map(|it| it.symbol))
            .chain(self.exact.iter().map(|it| it.symbol))
            .chain(self.edges.iter().map(|it| it.symbol()));
        self.by_name.len() == count
            && ids.all(|id| (id as usize) < count)
            && self.libraries.iter().all(is_library)
            && self.symbols.iter().all(|symbol| (symbol.library as usize) < self.libraries.len())
            && self.exact.is_sorted_by_key(|exact| exact.hash)
            && divides(|symbol| symbol.name_end, self.names.len())
            && divides(|symbol| symbol.variants_end, self.variants.len())
            && divides(|symbol| symbol.edges_end, self.edges.len())
    }

    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    #[inline]
    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id as usize]
    }

    #[inline]
    fn span(&self, id: SymbolId, end: impl Fn(&Symbol) -> u32) -> Range<usize> {
        id.checked_sub(1).map_or(0, |before| end(self.symbol(before))) as usize
            ..end(self.symbol(id)) as usize
    }

    #[inline]
    pub fn name_bytes(&self, id: SymbolId) -> &[u8] {
        &self.names[self.span(id, |symbol| symbol.name_end)]
    }

    pub fn name(&self, id: SymbolId) -> &str {
        str::from_utf8(self.name_bytes(id)).unwrap_or_default()
    }

    #[inline]
    pub fn library_of(&self, id: SymbolId) -> &Library {
        &self.libraries[self.symbol(id).library as usize]
    }

    pub fn find_name(&self, name: &str) -> Option<NameId> {
        let first = self.by_name.partition_point(|&id| self.name_bytes(id) < name.as_bytes());
        self.by_name
            .get(first)
            .filter(|&&id| self.name_bytes(id) == name.as_bytes())
            .map(|_| first as NameId)
    }

    /// The symbols with a name, other than imports.
    pub fn functions_named(&self, name: NameId) -> impl Iterator<Item = SymbolId> {
        let is_function =
            move |&id: &SymbolId| self.symbol(id).name == name && self.symbol(id).builds != 0;
        self.by_name[name as usize..].iter().copied().take_while(is_function)
    }

    #[inline]
    pub fn exact(&self) -> &[Exact] {
        &self.exact
    }

    /// The places in `exact` of the symbols that have had exactly this code.
    pub fn with_hash(&self, hash: u32) -> Range<usize> {
        let first = self.exact.partition_point(|exact| exact.hash < hash);
        let rest = &self.exact[first..];
        let is_there = rest.first().is_some_and(|exact| exact.hash == hash);
        first..first + if is_there { rest.partition_point(|exact| exact.hash == hash) } else { 0 }
    }

    /// The form of a symbol that is nearest to `signature`, and its distance. An import has none.
    pub fn nearest_variant(&self, id: SymbolId, signature: &Signature) -> Option<(&Variant, u32)> {
        let span = self.span(id, |symbol| symbol.variants_end);
        let (distance, place) = nearest(&self.signatures[span.clone()], signature)?;
        Some((&self.variants[span.start + place], distance))
    }

    #[inline]
    pub fn outgoing(&self, id: SymbolId) -> &[Edge] {
        &self.edges[self.span(id, |symbol| symbol.edges_end)]
    }

    /// The edges to any symbol with the name of `id`. Each holds its source.
    #[inline]
    pub fn incoming(&self, id: SymbolId) -> &[Edge] {
        let (starts, edges) = self.incoming.get_or_init(|| self.reversed());
        let name = self.symbol(id).name as usize;
        &edges[starts[name] as usize..starts[name + 1] as usize]
    }

    /// Does now what `incoming` would do when it is first called, while other threads wait.
    pub fn prepare(&self) {
        self.incoming.get_or_init(|| self.reversed());
    }

    fn reversed(&self) -> (Vec<u32>, Vec<Edge>) {
        let name = |edge: &Edge| self.symbol(edge.symbol()).name as usize;
        let mut starts = vec![0; self.symbols.len() + 2];
        self.edges.iter().for_each(|edge| starts[name(edge) + 2] += 1);
        (2..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let mut edges = vec![Edge(0); self.edges.len()];
        for source in 0..self.symbols.len() as SymbolId {
            for edge in self.outgoing(source) {
                let next = &mut starts[name(edge) + 1];
                edges[*next as usize] = Edge::new(source, edge.relation(), edge.usual());
                *next += 1;
            }
        }
        (starts, edges)
    }
}

#[multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn nearest(signatures: &[Signature], query: &Signature) -> Option<(u32, usize)> {
    let mut best = None;
    for (place, signature) in signatures.iter().enumerate() {
        let distance = signature.distance(query);
        if best.is_none_or(|(least, _)| distance < least) {
            best = Some((distance, place));
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use etymon_core::program::{Function, Program};

    use super::*;
    use crate::{Origin, Profile, Reference};

    #[test]
    fn a_file_with_a_number_that_stands_for_nothing_is_refused() {
        let functions = ["f", "g"].map(|it| Function { names: vec![it.into()], ..<_>::default() });
        let program = Program { functions: functions.into(), imports: Vec::new() };
        let mut sound = Catalog::default();
        sound.extend([&Reference::new(Origin::default(), &program, vec![Profile::zeroed(); 2])]);
        let read = |it: &Catalog| Catalog::read(it.write("").map(|it| &*it.leak()), "", true).err();
        assert_eq!(read(&sound), None);

        let damages: [fn(&mut Catalog); 12] = [
            |it| it.symbols.to_mut()[0].name = 2,
            |it| it.symbols.to_mut()[0].library = 1,
            |it| it.symbols.to_mut()[0].name_end = 3,
            |it| it.symbols.to_mut()[1].variants_end = 3,
            |it| it.symbols.to_mut()[1].edges_end = 0,
            |it| it.by_name.to_mut()[0] = 2,
            |it| it.by_name.to_mut().clear(),
            |it| it.variants.to_mut()[0].symbol = 2,
            |it| it.exact.to_mut()[0].symbol = 2,
            |it| it.exact.to_mut()[0].hash = 1,
            |it| it.edges.to_mut()[0] = Edge::new(2, Relation::Uses, true),
            |it| it.libraries[0].symbols.end = 3,
        ];
        for (place, damage) in damages.iter().enumerate() {
            let mut catalog = sound.clone();
            damage(&mut catalog);
            assert!(read(&catalog).is_some_and(|it| it.contains("do not fit")), "{place}");
        }
    }
}
