//! Gives the rarely run parts that compilers split off back to their functions.

use etymon_core::symbol::is_cold_part;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Calls, Extent, Piece};
use crate::image::Image;

/// How other pieces lead to one piece.
#[derive(Clone, Default)]
struct Arrivals {
    callers: u32,
    called: bool,
    /// The first piece that jumps to it, and whether another does too.
    jumper: Option<usize>,
    shared: bool,
    in_middle: bool,
    by_plain_jump: bool,
}

/// The functions that `pieces`, which are in address order, make up.
pub fn gather(
    image: &Image,
    pieces: &[Piece],
    mid_frame: &FxHashSet<u64>,
    references: &[u64],
    calls: &Calls,
) -> Vec<Extent> {
    let holder = |address: u64| {
        let place = pieces.partition_point(|piece| piece.range.start <= address).checked_sub(1)?;
        (address < pieces[place].range.end).then_some(place)
    };
    let mut arrivals = vec![Arrivals::default(); pieces.len()];
    let called = pieces.par_iter().flat_map_iter(|piece| &piece.calls);
    for target in Vec::from_par_iter(called.filter_map(|&it| holder(calls.through_stub(it)))) {
        arrivals[target].called = true;
        arrivals[target].callers += 1;
    }
    for (place, piece) in pieces.iter().enumerate() {
        for exit in &piece.exits {
            let address = calls.through_stub(exit.target);
            let Some(target) = holder(address) else { continue };
            let arrival = &mut arrivals[target];
            arrival.shared |= *arrival.jumper.get_or_insert(place) != place;
            arrival.in_middle |= address != pieces[target].range.start;
            arrival.by_plain_jump |= !exit.conditional;
            arrival.callers += 1;
        }
    }

    let mut named_cold: FxHashMap<u64, bool> =
        image.entries.iter().map(|&entry| (entry, false)).collect();
    named_cold
        .extend(image.symbols.iter().map(|symbol| (symbol.address, is_cold_part(symbol.name))));
    let owner = |place: usize| {
        let (piece, arrival) = (&pieces[place], &arrivals[place]);
        let rejoined = piece.exits.iter().find_map(|exit| {
            holder(exit.target).filter(|&other| exit.target != pieces[other].range.start)
        });
        let owner = arrival.jumper.or(rejoined);
        if let Some(&cold) = named_cold.get(&piece.range.start) {
            return owner.filter(|_| cold);
        }
        let entered = arrival.called
            || arrival.shared
            || references.binary_search(&piece.range.start).is_ok();
        // Linkers put cold parts before all other code.
        let moved_away = owner.is_some_and(|owner| place < owner) && arrival.jumper.is_some();
        let dependent = arrival.in_middle
            || rejoined.is_some()
            || (!arrival.by_plain_jump && piece.never_returns(calls));
        let stands_alone = piece.opens_frame && !piece.never_returns(calls) && rejoined.is_none();
        let cold =
            mid_frame.contains(&piece.range.start) || (moved_away && dependent && !stands_alone);
        owner.filter(|_| cold && !entered)
    };
    let owners: Vec<Option<usize>> = (0..pieces.len()).into_par_iter().map(owner).collect();

    let extent = |(piece, arrival): (&Piece, &Arrivals)| {
        Some(Extent {
            range: piece.range.clone(),
            cold: Vec::new(),
            work: piece.work,
            callers: arrival.callers,
        })
    };
    let mut functions: Vec<Option<Extent>> = pieces.iter().zip(&arrivals).map(extent).collect();
    for (place, owner) in owners.iter().enumerate() {
        let Some(owner) = owner.filter(|&owner| owners[owner].is_none()) else { continue };
        if let (Some(part), Some(function)) = (functions[place].take(), &mut functions[owner]) {
            function.cold.push(part.range);
            function.work += part.work;
        }
    }
    let unowned_cold = |function: &Extent| named_cold.get(&function.range.start) == Some(&true);
    functions.into_iter().flatten().filter(|function| !unowned_cold(function)).collect()
}
