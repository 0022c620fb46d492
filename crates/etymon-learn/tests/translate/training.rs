use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use etymon_core::progress::{Measurement, Progress};
use etymon_learn::translate::{Method, Unconstrained};

use super::*;

#[test]
fn each_architecture_learns_to_reverse() {
    for architecture in ARCHITECTURES {
        let settings = json!({ "steps": 150, "muon_rate": 0.01 });
        let outcome = train(&fresh(architecture, 6), Tuning::default(), settings, [&run(); 2]);
        let (model, inputs) =
            (Translator::read(&outcome.model.write()).unwrap(), sequences(100, 6, 3));
        let found = model.translate(&inputs, 1, &Unconstrained);
        let right = inputs.iter().zip(found).filter(|(input, it)| it[0].tokens == reversed(input));
        let (right, [before, after]) = (right.count(), outcome.scores);
        assert!(right >= 90 && after.exact >= 0.9 && before.exact < 0.2, "{architecture}: {right}");
        assert_eq!((model.description().card.as_str(), outcome.adapter), ("a card", None));
    }
}

#[test]
fn an_adapter_learns_and_belongs_to_its_own_model() {
    let base = fresh("prefix", 4);
    let start = base.extended(&spellings(6), LONGEST, 0).unwrap();
    let [plain, plus] = [Method::Lora, Method::LoraPlus].map(|method| {
        let tuning = Tuning { method, rank: 4, ..Tuning::default() };
        let outcome =
            train(&start, tuning, json!({ "steps": 30, "learning_rate": 0.001 }), [&run(); 2]);
        let (adapter, [before, after]) = (outcome.adapter.unwrap(), outcome.scores);
        assert!(after.loss < 0.8 * before.loss && adapter.len() < base.write().len() / 2);

        let merged = Translator::read(&base.write()).unwrap().adapted(&adapter).unwrap();
        assert_eq!((merged.description().tuning, merged.token("5")), (method, Some(7)));
        assert_near(&merged.logits(&[7, 2], &[2]), &outcome.model.logits(&[7, 2], &[2]), 0.02);
        for other in [merged, fresh("decoder-only", 4)] {
            assert!(other.adapted(&adapter).err().unwrap().contains("another model"));
        }
        after.loss
    });
    assert!(plus < plain, "{plus} {plain}");
}

#[test]
fn new_tokens_leave_the_old_ones_as_they_were() {
    let old = fresh("prefix", 4);
    let new = old.extended(&["3", "new"].map(String::from), LONGEST, 1).unwrap();
    assert_eq!((new.tokens(), new.spelling(6)), (7, "new"));
    assert_near(&new.logits(&[5, 2], &[])[..6], &old.logits(&[5, 2], &[]), 1e-5);
}

/// Keeps the notes, and ends the run at the validation of this step.
struct Interrupter(u32, Mutex<String>);

impl Progress for Interrupter {
    fn stage(&self, _: &str, _: u64) {}
    fn advance(&self, _: u64) {}
    fn note(&self, line: &str) {
        self.1.lock().unwrap().push_str(line);
    }
    fn measured(&self, measurement: &Measurement) {
        assert_ne!(measurement.step, self.0, "interrupted");
    }
}

#[test]
fn neither_an_interruption_nor_the_threads_change_the_result() {
    let model = fresh("encoder-decoder", 6);
    let trained = |threads, run: &Run| {
        let settings = json!({ "steps": 9, "batch": 50, "validate_every": 3, "muon_rate": 0.01 });
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| train(&model, Tuning::default(), settings, [run; 2]).model.write())
    };
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = [6, 0].map(|step| Interrupter(step, Mutex::default()));
    let kept = |progress| Run { checkpoint: Some(folder.path().join("state")), progress, ..run() };
    assert!(catch_unwind(AssertUnwindSafe(|| trained(1, &kept(&first)))).is_err());
    assert!(trained(3, &kept(&second)) == trained(1, &run()));
    assert!(second.1.lock().unwrap().contains("resuming at step 3"));
}
