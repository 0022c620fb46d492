//! The entries and search tables of a user's index, and the catalog of a folder of models.
#![no_main]

use std::fs;

use etymon_core::container::{Array, Format};
use etymon_core::progress::Silent;
use etymon_fuzz::exercise;
use etymon_fuzz::sealed::{self, Parts};
use etymon_index::{
    Access, Catalog, Describer, Description, Draft, Entry, Point, Reference, Searched, Signature,
    Table,
};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

const CATALOG: Format = Format { kind: "built-in index", version: 1 };
const VARIANT_BYTES: usize = 8;

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    sealed::mutate(data, size, max_size, seed)
});

fuzz_target!(init: etymon_fuzz::start(), |bytes: &[u8]| {
    // A search does not wait for the checksum of a table.
    exercise!(Table::read(bytes, false).map(search));
    let mut merged = Catalog::default();
    merged.extend(&references(bytes));
    walk(&merged);
    exercise!(walk_stored(bytes));
});

fn query() -> Point {
    Point::of(&[1.0; Signature::BITS])
}

fn search(table: Table) {
    let tables = [table];
    let searched = Searched(Vec::new()).and(&tables);
    exercise!(searched.nearest(&query(), 3), searched.overlaps(&[query().signature], 0.0));
    let mut merged = Draft::default();
    searched.0.iter().for_each(|(table, member)| merged.copy(table, member));
    Table::read(&merged.write(), true).expect("what was written can be read");
}

/// A model that an entry is stale for has it unpack its original, and then refuses that.
struct Model {
    is_current: bool,
}

impl Describer for Model {
    fn is_current(&self, _: &str, _: bool) -> bool {
        self.is_current
    }

    fn describe(&self, _: &Entry, _: &[u8]) -> Result<Description, String> {
        Err("the target `executable` reads originals".into())
    }
}

/// Of an index whose one entry is `bytes`.
fn references(bytes: &[u8]) -> Vec<Reference> {
    if etymon_core::container::kind_of(bytes).is_none_or(|kind| kind != "index entry") {
        return Vec::new();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("references")).unwrap();
    fs::write(folder.path().join("references/entry.safetensors"), bytes).unwrap();
    let store = etymon_index::open(folder.path(), Access::Read).unwrap();
    exercise!(store.list(), store.references(&Model { is_current: false }, &Silent));
    store.references(&Model { is_current: true }, &Silent).unwrap_or_default()
}

/// `symbols` is the second of a catalog's two files. The first is made to fit it.
fn walk_stored(symbols: &[u8]) -> Option<()> {
    let parts = Parts::of(symbols)?;
    let signatures = vec![query().signature; parts.array("variants")?.len() / VARIANT_BYTES];
    let vectors = CATALOG.write(&parts.header, &[Array::of("signatures", &signatures)]);
    // SAFETY: the catalog is dropped before the files that it borrows.
    let files = [&vectors, symbols].map(|file| unsafe { &*std::ptr::from_ref(file) });
    walk(&Catalog::read(files, parts.header.get("encoder")?.as_str()?, true).ok()?);
    Some(())
}

/// Follows every number in it to what it stands for, as the matcher does.
fn walk(catalog: &Catalog) {
    let signature = query().signature;
    for (symbol, id) in catalog.symbols().iter().zip(0..) {
        let namesakes = catalog.find_name(catalog.name(id)).into_iter().chain([symbol.name]);
        exercise!(namesakes.flat_map(|name| catalog.functions_named(name)).count());
        exercise!(catalog.library_of(id), catalog.nearest_variant(id, &signature));
        for edge in catalog.outgoing(id).iter().chain(catalog.incoming(id)) {
            exercise!(catalog.symbol(edge.symbol()));
        }
    }
    let near = catalog.nearest([signature].into_iter()).concat().into_iter().map(|it| it.symbol);
    let exact = catalog.exact().iter().map(|it| it.symbol);
    let listed = catalog.libraries.iter().flat_map(|library| library.symbols.clone());
    near.chain(exact).chain(listed).for_each(|id| exercise!(catalog.symbol(id)));
}
