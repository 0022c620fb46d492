//! Asks the model for functions and statements, and keeps the answers that compile back.

use std::collections::BTreeMap;

use etymon_compile::python::Compiler;
use etymon_core::interrupt::checkpoint;
use etymon_pyc::translation::{Answer, Arena, Body, Draft, Mode, Piece};
use etymon_pyc::{Code, CodeId, Version, dead, marshal};

use super::model::{Guess, Model};

const BEAMS: usize = 8;
/// A function whose first guess is less likely than this is not searched for.
const HOPELESS: f32 = 0.002;
/// Where nothing can be compiled, a guess is taken if it is at least this likely.
const SURE: f32 = 0.9;
/// A guess that did not verify is worth a comment if it is at least this likely.
const LIKELY: f32 = 0.5;

#[derive(Clone, Copy)]
pub enum Question<'q, 'a> {
    Statement(&'q Piece<'a>, Version),
    Function(&'q Body<'a>),
}

impl Question<'_, '_> {
    pub fn text(&self) -> &str {
        match self {
            Self::Statement(piece, _) => piece.text(),
            Self::Function(body) => body.piece.text(),
        }
    }

    /// A module that tries the output. `None` if that does not parse.
    pub fn source(&self, output: &str) -> Option<String> {
        match self {
            Self::Statement(piece, version) => piece.source(output, *version),
            Self::Function(body) => body.source(output),
        }
    }

    /// `None` if the output does not verify, and otherwise whether it has no dead code.
    pub fn check(&self, output: &str, compiler: &Compiler) -> Option<bool> {
        let data = compiler.compile(self.source(output)?.as_bytes()).ok()?;
        let module =
            marshal::read_code(&data, Version::from_minor(compiler.release().minor)?).ok()?;
        match self {
            Self::Statement(piece, _) => piece.is_rebuilt_by(&module).then_some(true),
            Self::Function(body) => body
                .is_rebuilt_by(&module)
                .then(|| dead::remove(&Arena::new(), &module).changed.is_empty()),
        }
    }

    fn is_right(&self, guess: &Guess, compiler: Option<&Compiler>) -> bool {
        let Some(compiler) = compiler else {
            return guess.probability >= SURE && self.source(&guess.text).is_some();
        };
        let may_have_dead_code = !self.text().starts_with(Mode::Clean.token());
        self.check(&guess.text, compiler).is_some_and(|is_clean| is_clean || may_have_dead_code)
    }
}

pub struct Outcome {
    /// What a greedy search gives.
    pub first: Option<Guess>,
    pub right: Option<String>,
}

/// Searches greedily, and then with beams where that was wrong. Each question comes with the
/// interpreter that checks it.
pub fn solve(model: &Model, questions: &[(Question, Option<&Compiler>)]) -> Vec<Outcome> {
    let right = |place: usize, guess: &Guess| {
        let (question, compiler) = &questions[place];
        question.is_right(guess, *compiler).then(|| guess.text.clone())
    };
    let texts = Vec::from_iter(questions.iter().map(|(question, _)| question.text()));
    let firsts = model.guesses(&texts, 1).into_iter().map(|guesses| guesses.into_iter().next());
    let outcome = |(place, first): (usize, Option<Guess>)| Outcome {
        right: first.as_ref().and_then(|guess| right(place, guess)),
        first,
    };
    let mut outcomes = Vec::from_iter(firsts.enumerate().map(outcome));
    let is_open = |&place: &usize| {
        let (Outcome { first, right }, (question, compiler)) =
            (&outcomes[place], &questions[place]);
        let has_hope = matches!(question, Question::Statement(..))
            || first.as_ref().is_some_and(|guess| guess.probability >= HOPELESS);
        right.is_none() && compiler.is_some() && has_hope
    };
    let open = Vec::from_iter((0..questions.len()).filter(is_open));
    let texts = Vec::from_iter(open.iter().map(|&place| texts[place]));
    for (&place, guesses) in open.iter().zip(model.guesses(&texts, BEAMS)) {
        outcomes[place].right = guesses.iter().find_map(|guess| right(place, guess));
    }
    outcomes
}

pub struct Author<'a> {
    pub model: &'a Model,
    pub compiler: Option<&'a Compiler>,
    pub arena: &'a Arena,
    pub draft: Draft<'a>,
}

impl<'a> Author<'a> {
    /// Tries each function whole. It gives the likely guesses that did not verify, as source.
    pub fn write_functions(
        &mut self,
        module: &'a Code<'a>,
        mode: Mode,
    ) -> BTreeMap<CodeId, String> {
        let is_wanted =
            |code: &&Code| self.draft.scope.as_ref().is_none_or(|it| it.contains(&code.id));
        let wanted = module.with_descendants().into_values().filter(is_wanted);
        let bodies = Vec::from_iter(wanted.filter_map(|code| Body::of(self.arena, code, mode)));
        let questions =
            Vec::from_iter(bodies.iter().map(|it| (Question::Function(it), self.compiler)));
        let mut guesses = BTreeMap::new();
        for (body, Outcome { first, right }) in bodies.iter().zip(solve(self.model, &questions)) {
            match (right, first.filter(|guess| guess.probability >= LIKELY)) {
                (Some(output), _) => self.draft.accept(self.arena, body, &output),
                (None, Some(guess)) => {
                    guesses.extend(body.statements(&guess.text).map(|it| (body.code.id, it)))
                }
                (None, None) => {}
            }
        }
        guesses
    }

    /// Answers for every statement of the other functions. Each round asks for smaller pieces.
    pub fn write_statements(&mut self, module: &Code) {
        loop {
            checkpoint();
            let arena = Arena::new();
            let pieces = self.draft.questions(&arena, module);
            if pieces.is_empty() {
                return;
            }
            let question = |piece| (Question::Statement(piece, module.version), self.compiler);
            let questions = Vec::from_iter(pieces.iter().map(question));
            let answer = |((question, _), Outcome { first, right }): (&(Question, _), _)| {
                let guess = first.map(|it| it.text).filter(|it| question.source(it).is_some());
                (question.text().to_owned(), right.map_or(Answer::Doubtful(guess), Answer::Right))
            };
            let answers =
                Vec::from_iter(questions.iter().zip(solve(self.model, &questions)).map(answer));
            answers.into_iter().for_each(|(text, answer)| self.draft.answer(text, answer));
        }
    }
}
