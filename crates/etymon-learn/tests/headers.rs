//! Model files with a right checksum, whose headers ask for more than they should.

use etymon_core::container::{Array, Format};
use etymon_learn::autoencoder::Autoencoder;
use etymon_learn::code2vec::Code2Vec;
use etymon_learn::ranker::Ranker;
use etymon_learn::{listings, source};
use serde_json::{Value, json};

/// It has one feature, and no weights.
fn file(kind: &'static str, mut header: Value) -> Vec<u8> {
    header["card"] = json!("");
    let arrays = [Array::of("vocabulary", &[0u32; 2]), Array::of("features", &[0u32])];
    Format { kind, version: 1 }.write(&header, &arrays)
}

fn autoencoder(ngrams: usize) -> Option<String> {
    let vocabulary = json!({ "ngrams": ngrams, "documents": 1, "holders": [["a", 1]] });
    let header = json!({ "vocabulary": vocabulary, "weighting": "counts", "widths": [8192, 8192] });
    Autoencoder::read(&file("autoencoder", header)).err()
}

#[test]
fn no_room_is_made_for_weights_that_a_file_lacks() {
    let statements = |layout: Value| {
        listings::Encoder::read(&file("statement encoder", json!({ "layout": layout }))).err()
    };
    let layout = json!({ "sketch": 8, "learned": 32_768, "learned_share": 0.5 });
    let source = file("source encoder", json!({ "layout": layout, "embedded": 1 }));
    let names = file("code2vec model", json!({ "words": " ".repeat(9999), "name_words": 2 }));
    let matcher = file("matcher", json!({ "widths": [9, 1024, 1024, 1], "stages": 32 }));
    for refusal in [
        statements(
            json!({ "architecture": "dpcnn", "width": 1024, "blocks": 16, "buckets": 1 << 20 }),
        ),
        statements(json!({ "architecture": "ncc", "width": 1024, "window": 1, "pairs": 1 })),
        source::Encoder::read(&source).err(),
        Code2Vec::read(&names).err(),
        Ranker::read(&matcher, 9).err(),
        autoencoder(1),
    ] {
        assert_eq!(refusal.unwrap(), "its header describes a larger model than it holds");
    }
}

#[test]
fn an_autoencoder_counts_no_longer_runs_than_training_would() {
    assert_eq!(autoencoder(9).unwrap(), "`ngrams` must be from 1 to 8");
}
