//! Random programs that the compiler accepts, over the whole language of each version.
//!
//! They are meant to be compiled, not run: names are used whether or not they are bound. The same
//! version, seed and size always give the same text.

mod arithmetic;
mod definitions;
mod expressions;
mod frequencies;
mod literals;
mod patterns;
mod statements;

pub use arithmetic::arithmetic;
use fastrand::Rng;
use frequencies::Form;
pub use frequencies::Frequencies;

use crate::Version;

/// A module of about `statements` statements, nested ones included. Rare constructs are common in it.
pub fn program(version: Version, seed: u64, statements: usize) -> String {
    program_like(&Frequencies::default(), version, seed, statements)
}

/// The same, with each construct about as common as it is in the code that was counted.
pub fn program_like(
    counted: &Frequencies,
    version: Version,
    seed: u64,
    statements: usize,
) -> String {
    let mut writer = Writer {
        counted: counted.clone(),
        version,
        chance: Rng::with_seed(seed),
        text: String::new(),
        indent: 0,
        statements_left: statements,
        scope: Scope { can_assign: true, ..Scope::default() },
        names_made: 0,
    };
    writer.module();
    writer.text
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Module,
    Class,
    Function,
}

/// What the language allows at the place being written.
#[derive(Clone, Copy, Default)]
struct Scope {
    kind: Kind,
    /// How many compound statements are open. The compiler allows 20 blocks, and each takes up to 4.
    depth: usize,
    is_async: bool,
    is_generator: bool,
    in_class: bool,
    in_comprehension: bool,
    /// Inside the braces of an f-string, where few characters are allowed before 3.12.
    in_field: bool,
    can_break: bool,
    can_return: bool,
    can_await: bool,
    can_yield: bool,
    /// With `:=`.
    can_assign: bool,
    /// The number of a variable that an enclosing function binds, for `nonlocal`.
    cell: Option<usize>,
}

struct Writer {
    counted: Frequencies,
    version: Version,
    chance: Rng,
    text: String,
    indent: usize,
    statements_left: usize,
    scope: Scope,
    names_made: usize,
}

/// One way to go on, with its weight. A weight of 0 rules it out.
type Rule<'r, T> = (u32, &'r dyn Fn(&mut Writer) -> T);

/// `weight` if `allowed`, for the tables of rules.
fn when(allowed: bool, weight: u32) -> u32 {
    if allowed { weight } else { 0 }
}

impl Writer {
    fn choose<T>(&mut self, rules: &[Rule<T>]) -> T {
        let mut ticket = self.chance.u32(..rules.iter().map(|(weight, _)| weight).sum::<u32>());
        let wins = |(weight, _): &&Rule<T>| {
            ticket.checked_sub(*weight).map(|left| ticket = left).is_none()
        };
        rules.iter().find(wins).expect("the ticket is less than the sum").1(self)
    }

    /// The weight of the rule for a form. It is `usual` where nothing was counted.
    fn weight(&self, form: Form, usual: u32) -> u32 {
        self.counted.weight(form, form).unwrap_or(usual)
    }

    fn percent(&mut self, chance: u32) -> bool {
        self.chance.u32(..100) < chance
    }

    /// Unlike `Rng::usize`, it gives the same on machines of every word size.
    fn count(&mut self, least: u32, most: u32) -> usize {
        self.chance.u32(least..=most) as usize
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.count(0, words.len() as u32 - 1)]
    }

    /// What `make` gives, so many times in a hundred, and otherwise nothing.
    fn perhaps(&mut self, chance: u32, make: impl FnOnce(&mut Self) -> String) -> String {
        if self.percent(chance) { make(self) } else { String::new() }
    }

    fn several(
        &mut self,
        least: u32,
        most: u32,
        mut make: impl FnMut(&mut Self) -> String,
    ) -> Vec<String> {
        (0..self.count(least, most)).map(|_| make(self)).collect()
    }

    /// A name that nothing else in the program has.
    fn fresh(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}{}", self.names_made)
    }

    fn within<T>(&mut self, scope: Scope, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = write(self);
        self.scope = outer;
        result
    }

    fn since(&self, minor: u8) -> bool {
        self.version.minor() >= minor
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("    ", self.indent).chain([text.as_ref(), "\n"]));
    }

    /// Writes `head:` and, indented, what `body` writes in `scope`.
    fn suite(&mut self, head: impl AsRef<str>, scope: Scope, body: impl FnOnce(&mut Self)) {
        self.line(format!("{}:", head.as_ref()));
        self.indent += 1;
        self.within(scope, body);
        self.indent -= 1;
    }
}
