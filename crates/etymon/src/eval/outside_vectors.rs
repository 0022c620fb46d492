//! Vectors that another program made: JSON Lines with ids, or a `.npy` matrix in the records' order.

use std::path::Path;

use etymon_core::limits::clones::{DIMENSIONS, VECTOR_FILE_BYTES};
use etymon_core::{About, Result, files};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use crate::embed::npy;

#[derive(Deserialize)]
#[serde(expecting = "a line such as {\"id\": ..., \"vector\": [...]}")]
struct Line {
    id: Value,
    vector: Vec<f32>,
}

/// A vector for each of `ids`, all of one length.
pub fn read(path: &Path, ids: &[&str]) -> Result<Vec<Vec<f32>>> {
    let bytes = files::read(path, VECTOR_FILE_BYTES)?;
    let vectors = match npy::is_npy(&bytes) {
        true => npy::read(&bytes).about(path)?,
        false => by_id(&encoding_rs::UTF_8.decode(&bytes).0, ids).about(path)?,
    };
    check(&vectors, ids).about(path)?;
    Ok(vectors)
}

fn by_id(text: &str, ids: &[&str]) -> Result<Vec<Vec<f32>>, String> {
    let mut vectors = FxHashMap::default();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let Line { id, vector } = serde_json::from_str(line).map_err(|error| {
            format!("line {number}: {}", error.to_string().replace("at line 1 column", "at column"))
        })?;
        let id = id.as_str().map_or_else(|| id.to_string(), String::from);
        if vectors.insert(id.clone(), vector).is_some() {
            return Err(format!("line {number}: the id `{id}` has a vector already"));
        }
    }
    let vector =
        |id: &&str| vectors.remove(*id).ok_or(format!("has no vector for the record `{id}`"));
    ids.iter().map(vector).collect()
}

fn check(vectors: &[Vec<f32>], ids: &[&str]) -> Result<(), String> {
    if vectors.len() != ids.len() {
        return Err(format!("has {} rows for {} records", vectors.len(), ids.len()));
    }
    let width = vectors.first().map_or(0, Vec::len);
    if !(1..=DIMENSIONS).contains(&width) {
        return Err(format!("its vectors must have from 1 to {DIMENSIONS} dimensions"));
    }
    for (vector, id) in vectors.iter().zip(ids) {
        if vector.len() != width {
            return Err(format!(
                "the vector of `{id}` has length {}, and the first {width}",
                vector.len()
            ));
        }
        if !vector.iter().all(|x| x.is_finite()) {
            return Err(format!("the vector of `{id}` holds a number that is not finite"));
        }
    }
    Ok(())
}
