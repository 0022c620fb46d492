use std::fs;

use etymon_learn::translate::Pretrained;

use super::*;

/// A fixture over its own vocabulary, with these changes to its configuration.
fn load(name: &str, changes: Value) -> Result<Translator, String> {
    let read = |file| fs::read(format!("{FIXTURES}/{name}/{file}")).unwrap();
    let (mut config, weights) =
        (serde_json::from_slice::<Value>(&read("config.json")).unwrap(), read("model.safetensors"));
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let models = [Pretrained::new(&config.to_string(), &weights, None)?];
    Translator::pretrained(&models, Some(&shape("prefix")), &spellings(12), LONGEST, 0)
}

#[test]
fn each_family_computes_what_transformers_does() {
    #[derive(serde::Deserialize)]
    struct Case {
        input: Vec<u16>,
        output: Vec<u16>,
        expected: Vec<f32>,
    }
    for name in ["t5", "gated-t5", "bert", "llama"] {
        let case: Case =
            serde_json::from_slice(&fs::read(format!("{FIXTURES}/{name}/case.json")).unwrap())
                .unwrap();
        let [input, output] = [case.input, case.output]
            .map(|it| Vec::from_iter(it.iter().map(|token| token + FIRST)));
        let model = load(name, json!({})).unwrap();
        let logits = model.logits(&input, &output);
        let logits = logits.chunks(model.tokens()).flat_map(|row| &row[FIRST.into()..]).copied();
        let found = if name == "bert" { model.encoded(&input).unwrap() } else { logits.collect() };
        assert_near(&found, &case.expected, 2e-4);
    }
}

#[test]
fn a_model_that_would_compute_something_else_is_refused() {
    for (changes, cause) in [
        (json!({ "model_type": "gpt2" }), "not t5, bert or llama"),
        (json!({ "rope_scaling": { "rope_type": "llama3" } }), "\"llama3\" is not supported"),
        (json!({ "hidden_act": "mish" }), "\"mish\" is not supported"),
        (json!({ "num_attention_heads": 0 }), "every size must be"),
        (json!({ "hidden_size": "wide" }), "`hidden_size`"),
        (json!({ "intermediate_size": 13 }), "gate_proj.weight` does not fit"),
        (json!({ "num_hidden_layers": 3 }), "have no `layers.2."),
        (json!({ "bos_token_id": 12 }), "no row for token 12"),
    ] {
        let error = load("llama", changes).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_damaged_tokenizer_is_refused() {
    let read = |file| fs::read(format!("{FIXTURES}/t5/{file}")).unwrap();
    let (config, weights) = (read("config.json"), read("model.safetensors"));
    let refusal =
        |json: &str| Pretrained::new(str::from_utf8(&config).unwrap(), &weights, Some(json)).err();
    let with = |normaliser: Value| {
        let model = json!({ "type": "WordLevel", "vocab": { "?": 0 }, "unk_token": "?" });
        json!({ "model": model, "normalizer": normaliser, "decoder": 1 }).to_string()
    };
    let table = |text| json!({ "type": "Precompiled", "precompiled_charsmap": text });
    assert_eq!(refusal(&with(table(json!("AAAAAA==")))), None);
    for json in [
        r#"{"decoder": {"type": "#.into(),
        with(table(Value::Null)),
        with(json!({ "type": "Sequence", "normalizers": [table(json!("?"))] })),
    ] {
        assert!(refusal(&json).unwrap().starts_with("tokenizer.json: "), "{json}");
    }
}
