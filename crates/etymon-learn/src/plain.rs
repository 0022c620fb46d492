//! Encodings that learn nothing but a vocabulary: ids, one-hot, counts, n-grams and TF-IDF.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The places and values of a vector's entries that are not zero, in order of place.
pub type SparseVector = Vec<(u32, f32)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weighting {
    /// 1 for each term that occurs.
    OneHot,
    Counts,
    /// `(1 + ln count) * (1 + ln((1 + documents) / (1 + holders)))`, scaled to unit length, as
    /// scikit-learn does with `sublinear_tf`.
    TfIdf,
}

/// Which terms a vocabulary keeps.
#[derive(Debug, Clone, Copy)]
pub struct Selection {
    /// A term is a run of up to this many tokens.
    pub ngrams: usize,
    pub fewest_documents: u32,
    /// Beyond this many, the rarest terms are dropped.
    pub size: usize,
}

/// Terms, numbered from the one in the most documents.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Terms", into = "Terms")]
pub struct Vocabulary {
    terms: Terms,
    places: FxHashMap<String, u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Terms {
    ngrams: usize,
    documents: u32,
    /// Each term, and the number of documents that hold it.
    holders: Vec<(String, u32)>,
}

impl From<Terms> for Vocabulary {
    fn from(terms: Terms) -> Self {
        let places = terms.holders.iter().map(|(term, _)| term.clone()).zip(0..).collect();
        Self { terms, places }
    }
}

impl From<Vocabulary> for Terms {
    fn from(vocabulary: Vocabulary) -> Self {
        vocabulary.terms
    }
}

/// Visits every run of 1 to `longest` tokens, joined by spaces.
fn each_term(tokens: &[impl AsRef<str>], longest: usize, mut visit: impl FnMut(&str)) {
    let mut term = String::new();
    for start in 0..tokens.len() {
        term.clear();
        for token in tokens[start..].iter().take(longest) {
            term.push_str(token.as_ref());
            visit(&term);
            term.push(' ');
        }
    }
}

/// Makes a vocabulary from documents that come one at a time.
pub struct Census {
    selection: Selection,
    documents: u32,
    /// For each term, how many documents hold it, and the last that did.
    holders: FxHashMap<String, (u32, u32)>,
}

impl Census {
    pub fn new(selection: Selection) -> Self {
        Self { selection, documents: 0, holders: FxHashMap::default() }
    }

    pub fn add(&mut self, tokens: &[impl AsRef<str>]) {
        self.documents += 1;
        let document = self.documents;
        each_term(tokens, self.selection.ngrams, |term| match self.holders.get_mut(term) {
            Some((_, last)) if *last == document => {}
            Some(entry) => *entry = (entry.0 + 1, document),
            None => drop(self.holders.insert(term.to_owned(), (1, document))),
        });
    }

    pub fn vocabulary(self) -> Vocabulary {
        let Selection { ngrams, fewest_documents, size } = self.selection;
        let holders = self.holders.into_iter().map(|(term, (holders, _))| (term, holders));
        let mut holders: Vec<_> = holders.filter(|entry| entry.1 >= fewest_documents).collect();
        holders.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        holders.truncate(size);
        Terms { ngrams, documents: self.documents, holders }.into()
    }
}

impl Vocabulary {
    pub fn count<T: AsRef<str>>(
        documents: impl IntoIterator<Item = impl AsRef<[T]>>,
        selection: Selection,
    ) -> Self {
        let mut census = Census::new(selection);
        documents.into_iter().for_each(|tokens| census.add(tokens.as_ref()));
        census.vocabulary()
    }

    pub fn len(&self) -> usize {
        self.terms.holders.len()
    }

    pub fn is_empty(&self) -> bool {
        self.terms.holders.is_empty()
    }

    pub fn ngrams(&self) -> usize {
        self.terms.ngrams
    }

    pub fn terms(&self) -> impl Iterator<Item = &str> {
        self.terms.holders.iter().map(|(term, _)| term.as_str())
    }

    /// A categorical id for each token: its place plus one, or 0 if it has none.
    pub fn ids(&self, tokens: &[impl AsRef<str>]) -> Vec<u32> {
        let id = |token: &str| self.places.get(token).map_or(0, |place| place + 1);
        tokens.iter().map(|token| id(token.as_ref())).collect()
    }

    /// Terms outside the vocabulary are left out.
    pub fn encode(&self, tokens: &[impl AsRef<str>], weighting: Weighting) -> SparseVector {
        let mut places: Vec<u32> = Vec::new();
        each_term(tokens, self.terms.ngrams, |term| places.extend(self.places.get(term)));
        places.sort_unstable();
        let entry = |run: &[u32]| {
            let count = run.len() as f32;
            let value = match weighting {
                Weighting::OneHot => 1.0,
                Weighting::Counts => count,
                Weighting::TfIdf => (1.0 + count.ln()) * self.rarity(run[0]),
            };
            (run[0], value)
        };
        let mut vector: SparseVector = places.chunk_by(u32::eq).map(entry).collect();
        if weighting == Weighting::TfIdf {
            let length = vector.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
            vector.iter_mut().for_each(|(_, value)| *value /= length);
        }
        vector
    }

    /// `encode`, with the zeros written out.
    pub fn encode_densely(&self, tokens: &[impl AsRef<str>], weighting: Weighting) -> Vec<f32> {
        let mut vector = vec![0.0; self.len()];
        for (place, value) in self.encode(tokens, weighting) {
            vector[place as usize] = value;
        }
        vector
    }

    fn rarity(&self, place: u32) -> f32 {
        let holders = self.terms.holders[place as usize].1;
        1.0 + ((1.0 + self.terms.documents as f32) / (1.0 + holders as f32)).ln()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vocabulary() -> Vocabulary {
        let documents = [vec!["a", "b", "a"], vec!["a", "b", "c"], vec!["a", "c", "d"]];
        Vocabulary::count(documents, Selection { ngrams: 2, fewest_documents: 2, size: 100 })
    }

    #[test]
    fn numbers_the_commonest_terms_first() {
        assert_eq!(Vec::from_iter(vocabulary().terms()), ["a", "a b", "b", "c"]);
        assert_eq!(vocabulary().ids(&["c", "d", "a"]), [4, 0, 1]);
    }

    #[test]
    fn weighs_as_scikit_learn_does() {
        let encode = |weighting| vocabulary().encode_densely(&["a", "b", "a"], weighting);
        assert_eq!(encode(Weighting::OneHot), [1.0, 1.0, 1.0, 0.0]);
        assert_eq!(encode(Weighting::Counts), [2.0, 1.0, 1.0, 0.0]);
        // TfidfVectorizer(token_pattern=r"\w", ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        let expected = [0.680_918, 0.517_856, 0.517_856, 0.0];
        for (found, expected) in encode(Weighting::TfIdf).into_iter().zip(expected) {
            assert!((found - expected).abs() < 1e-5, "{found} for {expected}");
        }
    }
}
