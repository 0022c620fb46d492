use etymon_learn::translate::{Constraint, Unconstrained};

use super::*;

/// Of an output and its end, without the cache.
fn log_probability(model: &Translator, input: &[u16], output: &[u16]) -> f32 {
    let logits = model.logits(input, output);
    let of_token = |(row, &token): (&[f32], &u16)| {
        row[usize::from(token)] - row.iter().map(|logit| logit.exp()).sum::<f32>().ln()
    };
    logits.chunks(model.tokens()).zip(output.iter().chain(&[0])).map(of_token).sum()
}

#[test]
fn cached_beams_score_as_whole_sequences_do() {
    let inputs = sequences(5, 6, 0);
    for architecture in ARCHITECTURES {
        let model = fresh(architecture, 6);
        for (input, found) in inputs.iter().zip(model.translate(&inputs, 3, &Unconstrained)) {
            let scores = Vec::from_iter(found.iter().map(|it| it.log_probability));
            let whole = found.iter().map(|it| log_probability(&model, input, &it.tokens));
            assert_near(&scores, &Vec::from_iter(whole), 1e-3);
            assert!((1..=3).contains(&scores.len()) && scores.is_sorted_by(|a, b| a >= b));
        }
    }
}

/// Outputs of two tokens, neither of which is the one that the input's place names.
struct Avoiding;

impl Constraint for Avoiding {
    fn allows(&self, input: usize, prefix: &[u16], next: Option<u16>) -> bool {
        next.map_or(prefix.len() == 2, |next| next != FIRST + input as u16)
    }

    fn longest(&self, _: usize) -> usize {
        2
    }
}

#[test]
fn a_wide_search_finds_all_that_the_constraint_allows_in_order() {
    let (model, inputs) = (fresh("encoder-decoder", 3), sequences(3, 3, 1));
    for (place, found) in model.translate(&inputs, 4, &Avoiding).into_iter().enumerate() {
        let tokens = || (FIRST..FIRST + 3).filter(|&token| token != FIRST + place as u16);
        let mut all = Vec::from_iter(tokens().flat_map(|a| tokens().map(move |b| vec![a, b])));
        let score = |output: &[u16]| log_probability(&model, &inputs[place], output);
        all.sort_by(|a, b| score(b).total_cmp(&score(a)));
        assert_eq!(Vec::from_iter(found.into_iter().map(|it| it.tokens)), all);
    }
}

#[test]
fn an_input_that_the_model_cannot_read_costs_no_other_its_answer() {
    let inputs = [vec![], vec![FIRST; LONGEST.input + 1], vec![99], vec![FIRST; LONGEST.input]];
    let found = fresh("prefix", 3).translate(&inputs, 1, &Unconstrained);
    assert_eq!(Vec::from_iter(found.iter().map(Vec::len)), [0, 0, 0, 1]);
}
