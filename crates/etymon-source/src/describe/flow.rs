//! How statements stand to each other: by nesting, by order, and through their variables.

use super::facts::{Class, Facts, mix};
use super::fragments::{Fragments, View};
use super::term::{Id, Op};
use super::variables::Variable;

/// Of one variable, this many different definitions are paired with this many different uses.
const DEFINITIONS: usize = 4;
const USES: usize = 12;
const NESTING_DEPTH: usize = 4;

pub fn report(fragments: &Fragments, facts: &mut Facts) {
    for &id in &fragments.outline.order {
        if fragments.terms[id].op == Op::Block {
            report_block(fragments, id, facts);
        }
    }
    for variable in &fragments.variables.all {
        report_variable(fragments, variable, facts);
    }
}

fn report_block(fragments: &Fragments, block: Id, facts: &mut Facts) {
    let Fragments { terms, outline, .. } = fragments;
    let place = outline.places[block];
    let controls = std::iter::successors(place.control, |&it| outline.places[it].control);
    let nesting =
        controls.take(NESTING_DEPTH).fold(0, |so_far, it| mix(so_far, terms[it].op as u64));
    let mut previous = None;
    for &statement in terms[block].parts.iter().filter(|&&it| !is_incidental(fragments, it)) {
        let pair = |other, view, depth| {
            mix(fragments.hash(other, view, depth), fragments.hash(statement, view, depth))
        };
        facts.add(Class::Nesting, mix(nesting, fragments.hash(statement, View::Shape, 2)));
        if let Some(control) = place.control {
            let branch = u64::from(place.is_in_else);
            facts.add(Class::Guarded, mix(pair(control, View::Shape, 2), branch));
            let roles = mix(
                fragments.hash(control, View::Shape, 3),
                fragments.hash(statement, View::Roles, 1),
            );
            facts.add(Class::GuardedRoles, mix(roles, branch));
        }
        if let Some(previous) = previous {
            facts.add(Class::Sequence, pair(previous, View::Shape, 2));
            facts.add(Class::NamedSequence, pair(previous, View::Named, 2));
        }
        if terms[statement].op == Op::Loop {
            if let Some(start) = previous.filter(|&it| terms[it].op == Op::Assign) {
                facts.add(Class::LoopRange, pair(start, View::Roles, 3));
            }
            if let Some(outer) = place.in_loop {
                facts.add(Class::LoopNest, pair(outer, View::Roles, 3));
            }
        }
        previous = Some(statement);
    }
}

/// Declarations can stand anywhere, and only C has formats to read by.
fn is_incidental(fragments: &Fragments, statement: Id) -> bool {
    let term = &fragments.terms[statement];
    let is_of_text = term.parts.first().is_some_and(|&it| fragments.terms[it].op == Op::Text);
    matches!(term.op, Op::Declare | Op::Function) || term.op == Op::Read && is_of_text
}

fn report_variable(fragments: &Fragments, variable: &Variable, facts: &mut Facts) {
    let uses: Vec<u64> = variable.mentions.iter().map(|&it| use_of(fragments, it)).collect();
    for pair in uses.windows(2) {
        facts.add(Class::NextUse, mix(pair[0], pair[1]));
    }
    let uses = distinct(uses.into_iter(), USES);
    let definitions = variable.definitions.iter().map(|&it| fragments.hash(it, View::Shape, 2));
    for definition in distinct(definitions, DEFINITIONS) {
        uses.iter().for_each(|&usage| facts.add(Class::DefinitionUse, mix(definition, usage)));
    }
    if uses.len() > 1 {
        facts.add(Class::Usage, uses.into_iter().fold(0, u64::wrapping_add));
    }
}

/// What is done with a variable, or with the element or field that is taken of it.
fn use_of(fragments: &Fragments, mention: Id) -> u64 {
    let (mut at, mut way) = (mention, 0);
    for _ in 0..3 {
        let Some((user, step)) = fragments.step_up(at) else { break };
        let is_selected_from = fragments.outline.places[at].position == 0
            && matches!(fragments.terms[user].op, Op::Index | Op::Field);
        (at, way) = (user, mix(way, step));
        if !is_selected_from {
            break;
        }
    }
    mix(way, fragments.hash(at, View::Shape, 1))
}

/// The first `most` different hashes.
fn distinct(hashes: impl Iterator<Item = u64>, most: usize) -> Vec<u64> {
    let mut found = Vec::new();
    for hash in hashes {
        if found.len() < most && !found.contains(&hash) {
            found.push(hash);
        }
    }
    found
}
