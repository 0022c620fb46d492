//! Translators, through the library. `scripts/check_translator.py` wrote the pretrained fixtures.

mod files;
mod pretrained;
mod search;
mod training;

use etymon_core::progress::Silent;
use etymon_learn::translate::{Course, Longest, Outcome, Pairs, Shape, Translator, Tuning};
use etymon_learn::{Device, Run, Schedule};
use fastrand::Rng;
use serde_json::{Value, json};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/translate/fixtures");
const ARCHITECTURES: [&str; 3] = ["encoder-decoder", "decoder-only", "prefix"];
const LONGEST: Longest = Longest { input: 20, output: 8 };
/// A model's own tokens follow its two special ones.
const FIRST: u16 = 2;

fn spellings(count: usize) -> Vec<String> {
    (0..count).map(|token| token.to_string()).collect()
}

fn shape(architecture: &str) -> Shape {
    let stack = json!({
        "layers": 2, "width": 32, "heads": 4, "key_heads": 2, "inner": 32, "activation": "silu", "gated": true,
        "relative": { "buckets": 8, "farthest": 12 }, "rotary": 50.0, "positions": 32,
    });
    let encoder = if architecture == "decoder-only" { &Value::Null } else { &stack };
    let shape = json!({ "architecture": architecture, "encoder": encoder, "decoder": stack, "output_scale": 0.3 });
    serde_json::from_value(shape).unwrap()
}

fn fresh(architecture: &str, tokens: usize) -> Translator {
    Translator::new(shape(architecture), &spellings(tokens), LONGEST, 0).unwrap()
}

/// Sequences of one to four of the first `tokens`.
fn sequences(count: usize, tokens: u16, seed: u64) -> Vec<Vec<u16>> {
    let rng = &mut Rng::with_seed(seed);
    (0..count).map(|_| (0..rng.usize(1..=4)).map(|_| FIRST + rng.u16(..tokens)).collect()).collect()
}

fn reversed(tokens: &[u16]) -> Vec<u16> {
    tokens.iter().rev().copied().collect()
}

fn run() -> Run<'static> {
    Run { seed: 0, device: Device::Cpu, checkpoint: None, progress: &Silent }
}

/// Teaches `model` to reverse sequences. `settings` are laid over a schedule.
fn train(model: &Translator, tuning: Tuning, settings: Value, runs: [&Run; 2]) -> Outcome {
    let [training, validation] = [(2000, 1), (60, 2)].map(|(count, seed)| {
        let mut pairs = Pairs::default();
        for input in sequences(count, model.tokens() as u16 - FIRST, seed) {
            pairs.push(&input, &reversed(&input));
        }
        pairs
    });
    let mut schedule =
        json!({ "batch": 24, "learning_rate": 0.01, "weight_decay": 0.0, "validate_every": 1000 });
    schedule.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    let schedule: &Schedule = &serde_json::from_value(schedule).unwrap();
    let (training, validation, fingerprint) = (&training, &validation, String::new());
    let course =
        Course { training, validation, fingerprint, tuning, projection_steps: 5, schedule };
    model.train(&course, runs, &|_, _| "a card".to_owned()).unwrap()
}

fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < tolerance, "{found} for {expected}");
    }
}
