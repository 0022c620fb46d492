//! Judges each filling in its place. A model chooses token after token and cannot take one back,
//! while the critic sees what the whole function has become.

use etymon_learn::holes::scorer::{Contest, Scorer};

use super::evidence::{FAULTS, Review, Scene};
use super::features::{Bag, CRITIC_FEATURES, surprise};
use super::line::{Line, scale};
use super::models::{self, Vocabulary};
use super::search::Found;

/// An option for each filling, and a last one for none of them.
pub fn contest(
    vocabulary: &Vocabulary,
    scene: &Scene,
    Found { fillings, total }: &Found,
) -> Contest {
    let shares = fillings.iter().map(|it| (it.probability / total).max(1e-12));
    let none = (1.0 - shares.clone().sum::<f32>()).max(1e-4);
    let priors = Vec::from_iter(shares.chain([none]).map(f32::ln));
    let mut contest = Contest { priors: priors.clone(), ..Contest::default() };

    let (hole, bytes) = (scene.hole, scale(scene.bytes().len(), 10));
    let functions = Vec::from_iter(fillings.iter().map(|it| scene.filled(&it.lines)));
    let reviews = Vec::from_iter(functions.iter().map(|function| Review::new(function)));
    let faults = Vec::from_iter(reviews.iter().map(Review::faults));
    let fewest: [usize; FAULTS] =
        std::array::from_fn(|fault| faults.iter().map(|it| it[fault]).min().unwrap_or(0));
    for (option, filling) in fillings.iter().enumerate() {
        let (function, own) = (&functions[option], hole..hole + filling.lines.len());
        let mut bag = Bag::new(&mut contest, option, CRITIC_FEATURES);
        bag.add("surprise", [surprise(priors[option])]);
        bag.add("lines", [own.len(), bytes]);
        bag.add("vague", [filling.is_vague().into(), own.len().min(3)]);
        for (fault, (&count, fewest)) in faults[option].iter().zip(fewest).enumerate() {
            bag.add("faults", [fault, (count - fewest).min(3), fewest.min(2)]);
        }
        let keys: [fn(&Line) -> u32; 2] = [|it| it.identity, |it| it.family];
        for (kind, key) in keys.into_iter().enumerate() {
            for length in 1..=3 {
                let runs = function
                    [(hole + 1).saturating_sub(length)..function.len().min(own.end + length - 1)]
                    .windows(length);
                let is_new = |run: &&[Line]| {
                    let is_same = |other: &[Line]| other.iter().map(key).eq(run.iter().map(key));
                    ![&function[..hole], &function[own.end..]]
                        .iter()
                        .any(|side| side.windows(length).any(is_same))
                };
                let new = runs.clone().filter(is_new).count();
                bag.add("novelty", [kind, length, new.min(4), (runs.count() - new).min(3)]);
            }
        }
        own.for_each(|line| {
            reviews[option].describe(line, &mut Bag::new(&mut contest, option, CRITIC_FEATURES))
        });
        models::spell(vocabulary, scene, &filling.lines, false, |question, right| {
            let mut bag = Bag::new(&mut contest, option, CRITIC_FEATURES);
            let (field, line) =
                (question.menu.field as usize, &filling.lines[question.step.draft.len()]);
            bag.add_clues(question.menu.clues().filter(|it| it.0 == right).flat_map(|it| it.1));
            bag.add("token", [field, line.class() as usize]);
            bag.add("last", [field, usize::from(line.end == scene.bytes().end)]);
        });
    }

    let mut bag = Bag::new(&mut contest, fillings.len(), CRITIC_FEATURES);
    bag.add("none", [surprise(none.ln())]);
    bag.add("best", [surprise(priors[0])]);
    bag.add("bytes", [bytes]);
    contest
}

/// Orders the fillings afresh.
pub fn apply(critic: &Scorer, vocabulary: &Vocabulary, scene: &Scene, found: &mut Found) {
    let weights = critic.weigh(&[contest(vocabulary, scene, found)]);
    found.revise(weights.into_iter().map(f32::exp));
}
