//! Runs pretrained weights over their own vocabulary, for the scripts that compare them with
//! `transformers`. It reads a request in JSON on standard input, and prints its answer.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;
use std::{fs, io};

use etymon_learn::translate::{Candidate, Constraint, Longest, Pretrained, Shape, Translator};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Request {
    folder: PathBuf,
    /// The size of the vocabulary.
    tokens: usize,
    /// Gives BERT a decoder.
    recipe: Option<Shape>,
    inputs: Vec<Vec<u16>>,
    question: Question,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Question {
    /// The encoder's output for the first input, and the logits of this output.
    Logits(Vec<u16>),
    /// The outputs of this length for each input, and the least time of some runs.
    Decode { length: usize, beams: usize, runs: usize },
}

/// Outputs of exactly this length.
struct Length(usize);

impl Constraint for Length {
    fn allows(&self, _: usize, prefix: &[u16], next: Option<u16>) -> bool {
        next.is_some() || prefix.len() == self.0
    }

    fn longest(&self, _: usize) -> usize {
        self.0
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let Request { folder, tokens, recipe, inputs, question } =
        serde_json::from_reader(io::stdin())?;
    let config = fs::read_to_string(folder.join("config.json"))?;
    let weights = fs::read(folder.join("model.safetensors"))?;
    let spellings = Vec::from_iter((0..tokens).map(|token| token.to_string()));
    let longest = Longest { input: inputs.iter().map(Vec::len).max().unwrap_or(1), output: 256 };
    let pretrained = [Pretrained::new(&config, &weights, None)?];
    let model = Translator::pretrained(&pretrained, recipe.as_ref(), &spellings, longest, 0)?;

    // The model's own tokens follow ours.
    let first = model.token("0").ok_or("there are no tokens")?;
    let ours = |tokens: &Vec<u16>| Vec::from_iter(tokens.iter().map(|token| token + first));
    let inputs = Vec::from_iter(inputs.iter().map(ours));
    let answer = match question {
        Question::Logits(output) => {
            let logits = model.logits(&inputs[0], &ours(&output));
            let rows = logits.chunks(model.tokens()).map(|row| &row[first.into()..]);
            json!({ "encoded": model.encoded(&inputs[0]), "logits": Vec::from_iter(rows) })
        }
        Question::Decode { length, beams, runs } => {
            let run = |_| {
                let start = Instant::now();
                let found = model.translate(&inputs, beams, &Length(length));
                (start.elapsed(), found)
            };
            let (time, found) = (0..runs).map(run).min_by_key(|run| run.0).ok_or("no runs")?;
            let theirs =
                |it: &Candidate| Vec::from_iter(it.tokens.iter().map(|token| token - first));
            let all = found.iter().map(|found| Vec::from_iter(found.iter().map(theirs)));
            json!({ "seconds": time.as_secs_f64(), "outputs": Vec::from_iter(all) })
        }
    };
    println!("{answer}");
    Ok(())
}
