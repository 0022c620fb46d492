//! Tells variables from outside names, and what part each variable plays.

use rustc_hash::FxHashMap;

use super::facts::mix;
use super::outline::Outline;
use super::term::{Id, Op, Terms};

/// How far out the loop of a counter is looked for.
const LOOP_DEPTH: usize = 3;

/// What sets a variable. Of several, the last in this list counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    #[default]
    Given,
    /// Only ever set to constants.
    Flag,
    Computed,
    Stepped,
    Accumulated,
    Input,
}

#[derive(Default)]
pub struct Variable {
    role: Role,
    /// The hash of its type, if that is a character or a fraction.
    family: u64,
    /// Its `Name` terms in order, without its declaration.
    pub mentions: Vec<Id>,
    /// The statements that set it, or an element of it.
    pub definitions: Vec<Id>,
}

pub struct Variables {
    pub all: Vec<Variable>,
    /// For each term, the variable that it names.
    pub named_by: Vec<Option<usize>>,
    /// For each loop, the variable that it steps.
    pub counters: FxHashMap<Id, usize>,
}

impl Variables {
    pub fn of(terms: &Terms, outline: &Outline) -> Self {
        let mut found = Self::resolve(terms, outline);
        for &id in &outline.order {
            let term = &terms[id];
            let is_constant = || term.parts.get(1).is_some_and(|&it| terms[it].op == Op::Number);
            let role = match term.op {
                Op::Read => Role::Input,
                Op::Update if is_constant() && matches!(term.text, "+" | "-") => Role::Stepped,
                Op::Update => Role::Accumulated,
                Op::Assign if is_constant() => Role::Flag,
                Op::Assign => Role::Computed,
                _ => continue,
            };
            let Some(&target) = term.parts.first() else { continue };
            let Some(variable) = found.named_by[holder(terms, target)] else { continue };
            let control = outline.places[id].control.filter(|&it| terms[it].op == Op::Loop);
            if let Some(repetition) = control
                && role == Role::Stepped
                && terms[target].op == Op::Name
            {
                found.counters.insert(repetition, variable);
            }
            let variable = &mut found.all[variable];
            variable.role = variable.role.max(role);
            variable.definitions.push(id);
        }
        found
    }

    /// A variable is a name that is declared or assigned here. Blocks are no scopes of their own.
    fn resolve(terms: &Terms, outline: &Outline) -> Self {
        let mut all: Vec<Variable> = Vec::new();
        let mut known: FxHashMap<(Option<Id>, u64), usize> = FxHashMap::default();
        for op in [Op::Declare, Op::Assign] {
            for &id in outline.order.iter().filter(|&&id| terms[id].op == op) {
                let (parts, scope) = (&terms[id].parts, outline.places[id].function);
                // Python assigns to several names at once.
                let names = if terms[parts[0]].op == Op::Other {
                    &terms[parts[0]].parts
                } else {
                    &parts[..1]
                };
                for name in names.iter().map(|&it| &terms[it]).filter(|it| it.op == Op::Name) {
                    if op == Op::Assign && known.contains_key(&(None, name.label)) {
                        continue;
                    }
                    known.entry((scope, name.label)).or_insert_with(|| {
                        let family = parts.get(1).map(|&it| &terms[it]);
                        let family =
                            family.filter(|it| it.is(Op::Type, "char") || it.is(Op::Type, "float"));
                        all.push(Variable {
                            family: family.map_or(0, |it| it.label),
                            ..Variable::default()
                        });
                        all.len() - 1
                    });
                }
            }
        }
        let mut named_by = vec![None; terms.len()];
        for &id in outline.order.iter().filter(|&&id| terms[id].op == Op::Name) {
            let place = outline.places[id];
            let in_scope = |scope| known.get(&(scope, terms[id].label)).copied();
            named_by[id] = in_scope(place.function).or_else(|| in_scope(None));
            if let Some(variable) = named_by[id]
                && place.user.is_none_or(|user| terms[user].op != Op::Declare)
            {
                all[variable].mentions.push(id);
            }
        }
        Self { all, named_by, counters: FxHashMap::default() }
    }

    /// Stands for the variable at one mention. A counter is known by how far out its loop is.
    pub fn role(&self, variable: usize, mention: Id, outline: &Outline) -> u64 {
        let mut loops = outline.loops(mention).take(LOOP_DEPTH);
        match loops.position(|it| self.counters.get(&it) == Some(&variable)) {
            Some(depth) => depth as u64,
            None => mix(self.all[variable].role as u64, self.all[variable].family),
        }
    }
}

/// The `a` of `a[i].x`.
fn holder(terms: &Terms, target: Id) -> Id {
    let outer = |&id: &Id| {
        terms[id].parts.first().copied().filter(|_| matches!(terms[id].op, Op::Index | Op::Field))
    };
    std::iter::successors(Some(target), outer).last().unwrap_or(target)
}
