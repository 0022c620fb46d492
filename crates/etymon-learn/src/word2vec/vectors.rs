//! A vector for each word: looking words up, and etymon's own file of them.

use etymon_core::container::{Array, Element, Format};
use etymon_core::limits::words::DIMENSIONS;
use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::dense::{add_scaled, dot};

pub const MODEL: Format = Format { kind: "word2vec model", version: 1 };

pub struct Vectors {
    /// What the model is and was made from. Only etymon's own format keeps it.
    pub card: String,
    words: Vec<String>,
    dimensions: usize,
    numbers: Vec<f32>,
    /// What gives each vector unit length.
    scales: Vec<f32>,
    places: FxHashMap<String, usize>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    dimensions: usize,
    /// With a space between each two.
    words: String,
    card: String,
}

impl Vectors {
    /// Of a word that comes twice, the first vector counts. An error is the cause alone.
    pub fn new(words: Vec<String>, dimensions: usize, numbers: Vec<f32>) -> Result<Self, String> {
        if !(1..=DIMENSIONS).contains(&dimensions) || numbers.len() != words.len() * dimensions {
            return Err("its vectors do not fit its words".into());
        }
        let mut scales = Vec::with_capacity(words.len());
        for (word, vector) in words.iter().zip(numbers.chunks(dimensions)) {
            let length = dot(vector, vector).sqrt();
            if !length.is_finite() {
                return Err(format!("the vector of `{word}` is infinite or not a number"));
            }
            scales.push(if length > 0.0 { length.recip() } else { 0.0 });
        }
        let places = words.iter().cloned().zip(0..words.len()).rev().collect();
        Ok(Self { card: String::new(), words, dimensions, numbers, scales, places })
    }

    /// Reads etymon's format, or word2vec's text or binary one. An error is the cause alone.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        // A safetensors file starts with the length of its JSON header, in eight bytes.
        if !matches!(bytes, [_, _, _, _, 0, 0, 0, 0, b'{', ..]) {
            return super::exchange::read(bytes);
        }
        let file = MODEL.read(bytes)?;
        let Header { dimensions, words, card } = file.header()?;
        let words = words.split(' ').map(String::from).collect();
        let numbers = file.array::<f16>("vectors")?.to_f32_vec();
        Ok(Self { card, ..Self::new(words, dimensions, numbers)? })
    }

    /// In etymon's format: half precision, with the card.
    pub fn write(&self) -> Vec<u8> {
        let (dimensions, card) = (self.dimensions, self.card.clone());
        let numbers = Vec::<f16>::from_f32_slice(&self.numbers);
        let array = Array {
            name: "vectors",
            element: Element::F16,
            shape: vec![self.words.len(), dimensions],
            bytes: bytemuck::cast_slice(&numbers),
        };
        MODEL.write(&Header { dimensions, words: self.words.join(" "), card }, &[array])
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub fn place(&self, word: &str) -> Option<usize> {
        self.places.get(word).copied()
    }

    pub fn vector(&self, place: usize) -> &[f32] {
        &self.numbers[place * self.dimensions..][..self.dimensions]
    }

    /// The direction of a weighted sum of the words' unit vectors: of unit length, or zero.
    pub fn combine(&self, terms: impl IntoIterator<Item = (usize, f32)>) -> Vec<f32> {
        let mut sum = vec![0.0; self.dimensions];
        for (place, weight) in terms {
            add_scaled(&mut sum, weight * self.scales[place], self.vector(place));
        }
        let length = dot(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
        sum.into_iter().map(|number| number / length).collect()
    }

    /// The `count` words nearest to a unit vector, with their cosines, nearest first.
    pub fn nearest(&self, query: &[f32], except: &[usize], count: usize) -> Vec<(usize, f32)> {
        let cosine = |place| (place, dot(query, self.vector(place)) * self.scales[place]);
        let candidates = (0..self.words.len()).filter(|place| !except.contains(place));
        let mut found: Vec<_> = candidates.map(cosine).collect();
        let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if count < found.len() {
            found.select_nth_unstable_by(count, order);
            found.truncate(count);
        }
        found.sort_unstable_by(order);
        found
    }

    /// `a` is to `b` as `c` is to these. The three themselves are left out, as is usual.
    pub fn analogy(&self, [a, b, c]: [usize; 3], count: usize) -> Vec<(usize, f32)> {
        self.nearest(&self.combine([(a, -1.0), (b, 1.0), (c, 1.0)]), &[a, b, c], count)
    }
}
