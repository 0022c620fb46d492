//! What the rest of a function says about a hole. A `Scene` is the function, a `Step` is the place
//! of the hole's next instruction, and a `Menu` lists what one of its tokens could be, with clues.

mod echoes;
mod facts;
mod flow;
mod kinship;
mod menu;
mod numbers;
mod registers;
mod review;
mod scene;
mod targets;
mod trace;
mod values;

use std::cell::OnceCell;

use etymon_binary::asm::registers::FLAGS;
use etymon_binary::asm::{Field, Fields, LONGEST_INSTRUCTION, Tokens};

pub use facts::{DETAILS, FACTS};
pub use flow::Flow;
pub use menu::{CLUES, Menu};
pub use review::{FAULTS, Review};
pub use scene::Scene;
pub use targets::{LANDMARKS, Landmarks};

use super::line::{Line, members};
use super::models::Vocabulary;
use echoes::Echoes;
use kinship::Kinship;
use registers::Past;
use values::Held;

/// The evidence that a model is given. An edition only adds to the one before, and keeps its numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edition {
    First,
    /// Adds what following each value through the function tells.
    #[default]
    Second,
}

/// An instruction of which some tokens are known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Partial {
    pub tokens: Tokens,
    pub known: Fields,
}

impl Partial {
    pub fn with(self, field: Field, value: i64) -> Self {
        Self { tokens: self.tokens.with(field, value), known: self.known.with(field) }
    }

    /// All of `tokens` but one.
    pub fn masking(tokens: Tokens, masked: Field) -> Self {
        let known = tokens.shape.fields().without(masked);
        known.fold(Self::default(), |partial, field| partial.with(field, tokens.get(field)))
    }

    /// The first token that is missing.
    pub fn next(&self) -> Option<Field> {
        self.tokens.shape.fields().find(|&field| !self.known.has(field))
    }

    pub fn value(&self, field: Field) -> Option<i64> {
        self.known.has(field).then(|| self.tokens.get(field))
    }

    /// Whether a token after `field` is known, as it is when a single token is masked.
    pub fn looks_ahead(&self, field: Field) -> bool {
        self.known.last().is_some_and(|last| last as usize > field as usize)
    }
}

pub struct Step<'a> {
    pub scene: &'a Scene,
    /// The hole's instructions so far.
    pub draft: Vec<Line>,
    pub start: u32,
    past: Past,
    held: Held,
    echoes: Echoes,
    kinship: OnceCell<Kinship>,
}

impl<'a> Step<'a> {
    pub fn new(scene: &'a Scene, draft: Vec<Line>) -> Self {
        let start = draft.last().map_or(scene.bytes().start, |last| last.end);
        let mut held = scene.values.at_hole.clone();
        draft.iter().for_each(|line| _ = held.run(line));
        let (past, echoes) = (Past::new(scene, &draft), Echoes::new(scene, &draft, start));
        Self { scene, draft, start, past, held, echoes, kinship: OnceCell::new() }
    }

    fn kinship(&self) -> &Kinship {
        self.kinship.get_or_init(|| Kinship::new(self))
    }

    /// The line that made the latest unread value, the first that reads a wanted one, the line with
    /// the most affinity, and the second of the echo.
    pub fn relations(&self) -> [Option<&Line>; 4] {
        let (kinship, scene) = (self.kinship(), self.scene);
        let line = |place: Option<u16>| scene.lines.get(usize::from(place?));
        let reader = self.first_wanted().and_then(|register| scene.lives().ahead[register].reader);
        let writer = kinship.latest.and_then(|register| kinship.values[register].writer);
        [
            line(writer),
            line(reader),
            kinship.best.map(|best| &scene.lines[best]),
            self.echo().get(1),
        ]
    }

    /// Of the registers that the hole must write, or else may write, the first to be read.
    fn first_wanted(&self) -> Option<usize> {
        let Kinship { wanted, needy, .. } = *self.kinship();
        let distance =
            |register: usize| Some((self.scene.future.uses[register]?.distance, register));
        let set = if wanted == 0 { needy & self.scene.future.read } else { wanted };
        members(set).filter_map(distance).min().map(|(_, register)| register)
    }

    /// The bytes of the hole that are still to fill.
    pub fn left(&self) -> u32 {
        self.scene.bytes().end - self.start
    }

    /// The longest that the instruction can be, since none lies across a jump's target.
    pub fn room(&self) -> u32 {
        let entries = self.scene.entries.iter().filter(|&&(offset, _)| offset > self.start);
        let longest = self.left().min(LONGEST_INSTRUCTION as u32);
        entries.map(|(offset, _)| offset - self.start).fold(longest, u32::min)
    }

    /// The line that many before this step, from 1.
    pub fn before(&self, distance: usize) -> Option<&Line> {
        before(self.scene, &self.draft, distance)
    }

    /// The line that runs before a jump to here.
    pub fn source(&self) -> Option<&Line> {
        let &(_, jump) = self.scene.entries.iter().find(|&&(offset, _)| offset == self.start)?;
        self.scene.lines.get(jump.checked_sub(1).filter(|&line| line != self.scene.hole)?)
    }

    /// The lines that fill the same number of bytes at the place most like this one.
    pub fn echo(&self) -> &[Line] {
        &self.scene.lines[self.echoes.best.clone()]
    }

    /// The register that was last compared or tested, unless the flags have been set since.
    fn tested(&self) -> Option<usize> {
        let setter = (1..=6)
            .filter_map(|by| self.before(by))
            .find(|it| it.effects.writes >> FLAGS & 1 == 1)?;
        setter.register(Field::First).map(usize::from).filter(|&it| it < trace::FOLLOWED)
    }

    /// Every line but the hole, with its distance in lines: negative before this step.
    fn others(&self) -> impl Iterator<Item = (Option<usize>, isize, &Line)> {
        let (hole, drafted) = (self.scene.hole as isize, self.draft.len() as isize);
        let around = self.scene.lines.iter().zip(0isize..).filter(move |&(_, at)| at != hole);
        let around = around.map(move |(line, at)| {
            (Some(at as usize), at - hole - if at < hole { drafted } else { 0 }, line)
        });
        around
            .chain(self.draft.iter().zip(-drafted..).map(|(line, distance)| (None, distance, line)))
    }

    /// By how many bytes the rest of the hole must grow the stack.
    fn stack_gap(&self) -> Option<i32> {
        self.scene.flow.depths[self.scene.hole + 1]?.checked_sub(self.past.depth?)
    }

    pub fn menu(&self, vocabulary: &Vocabulary, partial: &Partial, field: Field) -> Menu {
        let mut menu = Menu::new(self, vocabulary, partial, field);
        match field {
            Field::Shape | Field::Scale => {}
            Field::Displacement | Field::Immediate => numbers::mark(self, partial, &mut menu),
            Field::Target => targets::mark(self, partial, &mut menu),
            _ => registers::mark(self, vocabulary, partial, &mut menu),
        }
        echoes::mark(self, vocabulary, partial, &mut menu);
        if vocabulary.edition == Edition::Second {
            match field {
                Field::Shape | Field::Scale => {}
                Field::Displacement | Field::Immediate => {
                    numbers::mark_by_values(self, partial, &mut menu)
                }
                Field::Target => targets::mark_by_values(self, &mut menu),
                _ => kinship::mark_registers(self, partial, &mut menu),
            }
            kinship::mark_patterns(self, vocabulary, partial, &mut menu);
        }
        menu.close(vocabulary, self, partial);
        menu
    }
}

fn before<'a>(scene: &'a Scene, draft: &'a [Line], distance: usize) -> Option<&'a Line> {
    match draft.len().checked_sub(distance) {
        Some(place) => draft.get(place),
        None => scene.beside(draft.len() as isize - distance as isize),
    }
}
