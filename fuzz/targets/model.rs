//! Every kind of model file. One that is accepted is then run on a small input.
#![no_main]

use std::sync::LazyLock;

use etymon_core::program::{Feature, Function, Link, LinkKind, Program};
use etymon_fuzz::exercise;
use etymon_fuzz::sealed::{self, Parts};
use etymon_learn::classifier::{Classifier, Row};
use etymon_learn::holes::{diffusion, masked};
use etymon_learn::translate::{Constraint, Longest, Pretrained, Translator};
use etymon_learn::{autoencoder, code2vec, functions, listings, ranker, source, word2vec};
use etymon_source::{Language, Tree};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

static TREE: LazyLock<Tree> = LazyLock::new(|| {
    etymon_source::parse(Language::C, "int twice(int a) { a += a; return a; }").unwrap()
});
/// What the adapter among the seeds was trained on.
static BASE: LazyLock<Translator> = LazyLock::new(|| {
    Translator::read(include_bytes!(
        "../../crates/etymon-learn/tests/translate/fixtures/translator-v1.safetensors"
    ))
    .unwrap()
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    sealed::mutate(data, size, max_size, seed)
});

fuzz_target!(init: etymon_fuzz::start(), |bytes: &[u8]| exercise!(run(bytes)));

fn run(bytes: &[u8]) -> Result<(), String> {
    let Some(parts) = Parts::of(bytes) else { return words(bytes) };
    let span = TREE.whole();
    match &*parts.kind {
        "function encoder" => {
            let encoder = functions::Encoder::read(bytes)?;
            exercise!(encoder.embed(&program(), functions::Scope::Context, |vector| vector[0]));
        }
        "source encoder" => exercise!(source::Encoder::read(bytes)?.embed(&[features()])),
        "statement encoder" => {
            exercise!(listings::Encoder::read(bytes)?.embed(&[etymon_source::list(span, &[])]));
        }
        "code2vec model" => {
            exercise!(code2vec::Code2Vec::read(bytes)?.predict(&[span.outline("")], 1));
        }
        "autoencoder" => exercise!(autoencoder::Autoencoder::read(bytes)?.embed(&["if", "return"])),
        "matcher" => {
            let inputs = parts.header.pointer("/widths/0").and_then(|width| width.as_u64());
            // The caller knows how much evidence it gathers, and a file cannot choose that.
            let inputs = inputs.unwrap_or_default().clamp(1, 256) as usize;
            let ranker = ranker::Ranker::read(bytes, inputs)?;
            exercise!(ranker.odds(ranker.stages() - 1, vec![1.0; inputs]));
        }
        "classifier" => classify(&Classifier::read(parts.array("weights").unwrap_or_default())?),
        "masked" => exercise!((masked::MASKED.read)(bytes)?),
        "diffusion" => exercise!((diffusion::DIFFUSION.read)(bytes)?.0.collapse()),
        "translator" => translate(&Translator::read(bytes)?),
        "translator adapter" => translate(&BASE.adapted(bytes)?),
        "pretrained" => translate(&pretrained(bytes, &parts.header)?),
        _ => words(bytes)?,
    }
    Ok(())
}

fn words(bytes: &[u8]) -> Result<(), String> {
    let vectors = word2vec::Vectors::read(bytes)?;
    exercise!(vectors.analogy([0, 0, vectors.words().len() - 1], 3));
    Ok(())
}

fn features() -> Vec<Feature> {
    etymon_source::describe(TREE.whole(), &[])
}

fn program() -> Program {
    let function = |target| Function {
        features: features(),
        links: vec![Link { target, kind: LinkKind::Call, count: 1 }],
        ..Function::default()
    };
    Program { functions: vec![function(1), function(0)], imports: Vec::new() }
}

fn classify(classifier: &Classifier) {
    let shape = classifier.shape;
    let row = Row { terms: vec![vec![1, 2]; shape.groups], numbers: vec![1.0; shape.numbers] };
    assert_eq!(classifier.margins(&[&row]).len(), shape.margins());
}

struct Short;

impl Constraint for Short {
    fn allows(&self, _: usize, _: &[u16], _: Option<u16>) -> bool {
        true
    }

    fn longest(&self, _: usize) -> usize {
        2
    }
}

fn translate(translator: &Translator) {
    exercise!(translator.translate(&[vec![translator.tokens() as u16 - 1; 2]], 2, &Short));
}

/// The three files of a pretrained model are one input: its weights, with the others in the header.
fn pretrained(weights: &[u8], header: &serde_json::Value) -> Result<Translator, String> {
    let tokenizer = header.get("tokenizer").map(|it| it.to_string());
    let model = Pretrained::new(&header["config"].to_string(), weights, tokenizer.as_deref())?;
    let decoder = serde_json::from_value(header["decoder"].clone()).ok();
    let tokens = ["2", "3"].map(String::from);
    Translator::pretrained(&[model], decoder.as_ref(), &tokens, Longest { input: 4, output: 4 }, 0)
}
