use std::fs;

use etymon_core::container::{Array, Format};
use etymon_learn::translate::Unconstrained;

use super::*;

const MODEL: Format = Format { kind: "translator", version: 1 };

#[test]
fn the_first_formats_still_translate() {
    let [model, adapter] = ["translator", "adapter"]
        .map(|it| fs::read(format!("{FIXTURES}/{it}-v1.safetensors")).unwrap());
    let model = Translator::read(&model).unwrap();
    for (model, expected) in [(model.adapted(&adapter).unwrap(), "a b c"), (model, "c b a")] {
        let input = ["a", "b", "c"].map(|word| model.token(word).unwrap());
        let found = model.translate(&[input.to_vec()], 2, &Unconstrained).remove(0).remove(0);
        assert_eq!(
            Vec::from_iter(found.tokens.iter().map(|&it| model.spelling(it))).join(" "),
            expected
        );
    }
}

#[test]
fn a_damaged_or_inconsistent_file_is_refused() {
    let bytes = fresh("encoder-decoder", 3).write();
    assert!(Translator::read(&bytes[..bytes.len() - 1]).is_err());
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let arrays = Vec::from_iter(tensors.iter().map(|(name, view)| Array::of(name, view.data())));
    let changed = |path: &str, value: Value| {
        let mut header: Value = MODEL.read(&bytes).unwrap().header().unwrap();
        *header.pointer_mut(path).unwrap() = value;
        Translator::read(&MODEL.write(&header, &arrays)).err()
    };
    assert_eq!(changed("/longest/input", json!(9)), None);
    for (path, value, cause) in [
        ("/longest/input", json!(33), "`positions`"),
        ("/longest/output", json!(u64::MAX), "the longest"),
        ("/vocabulary", json!([]), "vocabulary"),
        ("/vocabulary/3", json!("0"), "distinct"),
        ("/shape/encoder", json!(null), "has an `encoder`"),
        ("/shape/encoder/layers", json!(3), "no array"),
        ("/shape/encoder/width", json!(64), "the same `width`"),
        ("/shape/decoder/layers", json!(0), "`layers`"),
        ("/shape/decoder/inner", json!(31), "does not fit"),
        ("/shape/decoder/inner", json!(1u64 << 60), "every size"),
        ("/shape/decoder/heads", json!(3), "must divide"),
        ("/shape/decoder/depth", json!(7), "even width"),
        ("/shape/decoder/relative/farthest", json!(4), "`farthest`"),
    ] {
        let error = changed(path, value).unwrap();
        assert!(error.contains(cause), "{path}: {error}");
    }
}
