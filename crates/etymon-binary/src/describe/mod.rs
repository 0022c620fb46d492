//! Says what each function does, in facts that change little from one build to the next.

mod arguments;
mod arithmetic;
mod calls;
mod conditions;
mod data;
mod facts;
mod memory;
mod state;
mod tables;
mod value;
mod walk;

use std::sync::OnceLock;

use etymon_core::program::{Function, Program};
use rayon::prelude::*;

use crate::body::Body;
use crate::discover::Layout;
use crate::image::Image;
use crate::processor::Convention;
pub use facts::mix;
use walk::Walk;

/// What describing one function needs to know of the others.
pub struct Context<'a> {
    image: &'a Image<'a>,
    layout: &'a Layout,
    convention: &'static Convention,
    imports: Vec<calls::Import>,
    /// Those that are followed are lowered once, for all their callers.
    bodies: Vec<Option<OnceLock<Box<Body>>>>,
    pointers_to_functions: Vec<(u32, usize)>,
    /// The average size of a function.
    average_bytes: usize,
}

impl Context<'_> {
    fn lower(&self, function: u32) -> Body {
        Body::lower(self.image, self.layout, &self.layout.functions[function as usize])
    }

    fn followed_body(&self, function: u32) -> Option<&Body> {
        let body = self.bodies[function as usize].as_ref()?;
        Some(body.get_or_init(|| Box::new(self.lower(function).compact())))
    }
}

pub fn describe(image: &Image, layout: &Layout) -> Program {
    let context = Context {
        image,
        layout,
        convention: image.convention(),
        imports: image.imports.names.iter().map(|name| calls::Import::named(name)).collect(),
        bodies: layout
            .functions
            .iter()
            .map(|it| calls::is_followed(it).then(OnceLock::new))
            .collect(),
        average_bytes: image.code_bytes() / layout.functions.len().max(1),
        pointers_to_functions: tables::pointers_to_functions(image, layout),
    };
    // Functions differ so much in size that large shares would leave one thread to finish alone.
    let places = (0..layout.functions.len() as u32).into_par_iter().with_max_len(48);
    let mut functions: Vec<Function> =
        places.map_init(|| Walk::new(&context), describe_function).collect();
    context.bodies.into_par_iter().for_each(drop);

    let mut symbols: Vec<_> = image.symbols.iter().collect();
    // Of several names for one function, the one that callers write comes first.
    symbols.par_sort_by_cached_key(|s| {
        (s.name.starts_with('_'), s.name.contains(['.', '@']), !s.public, s.name.len(), s.name)
    });
    symbols.dedup_by_key(|symbol| (symbol.name, symbol.address));
    for symbol in symbols {
        if let Ok(place) =
            functions.binary_search_by_key(&symbol.address, |function| function.address)
        {
            functions[place].names.push(symbol.name.to_owned());
        }
    }
    Program {
        functions,
        imports: image.imports.names.iter().map(|&name| name.to_owned()).collect(),
    }
}

fn describe_function(walk: &mut Walk, place: u32) -> Function {
    etymon_core::interrupt::checkpoint();
    let context = walk.context;
    let lowered;
    let body = match context.followed_body(place) {
        Some(body) => body,
        None => {
            lowered = context.lower(place);
            &lowered
        }
    };
    walk.describe(place, body);
    tables::note_tables(context, place, &mut walk.facts);
    let range = &context.layout.functions[place as usize].range;
    Function {
        address: range.start,
        size: (range.end - range.start).try_into().unwrap_or(u32::MAX),
        names: Vec::new(),
        hash: body.hash,
        features: walk.facts.take_features(),
        shape: std::mem::take(&mut walk.facts.shape),
        links: std::mem::take(&mut walk.facts.links),
        imports: std::mem::take(&mut walk.facts.imports),
    }
}
