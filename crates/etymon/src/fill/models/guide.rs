//! Corrects a model's opinion of each token by the clues about its options. Diffusion rounds all the
//! tokens of a hole at once, so only this lets it copy a number or mend the flow of a register.

use etymon_binary::asm::{Field, Tokens};
use etymon_learn::holes::scorer::{Contest, Scorer};

use super::{Oracle, Question, Vocabulary};
use crate::fill::evidence::Scene;
use crate::fill::features::{Bag, GUIDE_FEATURES, surprise};
use crate::fill::line::Line;

/// In nats: no option is less likely, though the model has no token for it.
const FLOOR: f32 = -14.0;

fn contest(Question { step, partial, menu }: &Question, weights: &[f32]) -> Contest {
    let priors = weights.iter().map(|weight| weight.max(FLOOR)).collect();
    let mut contest = Contest { priors, ..Contest::default() };
    let describe = |tokens: &Tokens| {
        let (shape, effects) = (tokens.shape, tokens.effects());
        [
            effects.class as usize,
            effects.access as usize,
            usize::from(shape.length() >= step.left()),
        ]
    };
    let (field, known) = (menu.field as usize, describe(&partial.tokens));
    for (option, clues) in menu.clues() {
        let mut bag = Bag::new(&mut contest, option, GUIDE_FEATURES);
        bag.add_clues(clues);
        bag.add("prior", [field, surprise(weights[option])]);
        bag.add("listed", [field, usize::from(weights[option].is_finite())]);
        if menu.field == Field::Shape {
            bag.add("place", [step.draft.len().min(3), step.left().min(12) as usize / 4]);
        } else {
            bag.add("class", [field, known[0]]);
            bag.add("access", [field, known[1], known[2]]);
        }
    }
    contest
}

pub struct Guided<'a>(pub Box<dyn Oracle + 'a>, pub &'a Scorer);

impl Oracle for Guided<'_> {
    fn weigh(&mut self, questions: &[Question]) -> Vec<f32> {
        let weights = self.0.weigh(questions);
        let mut rest = &weights[..];
        let each = |question: &Question| {
            contest(
                question,
                rest.split_off(..question.menu.len()).expect("each option is weighed"),
            )
        };
        self.1.weigh(&Vec::from_iter(questions.iter().map(each)))
    }
}

/// One for each token of `hidden`.
pub fn contests(
    oracle: &mut dyn Oracle,
    vocabulary: &Vocabulary,
    scene: &Scene,
    hidden: &[Line],
) -> Vec<Contest> {
    let mut contests = Vec::new();
    super::spell(vocabulary, scene, hidden, false, |question, right| {
        let weights = oracle.weigh(std::slice::from_ref(question));
        contests.push(Contest { right, ..contest(question, &weights) });
    });
    contests
}
