//! How often `b - a + c` is nearest to the right word.

use std::path::Path;

use etymon_core::limits::words::QUESTIONS;
use etymon_core::{About, Error, Result};
use etymon_learn::word2vec::Vectors;
use rayon::prelude::*;

use super::{Figure, Report, share};
use crate::tokens::read_text;
use crate::words::Model;

const SHIPPED: &str = include_str!("../../assets/analogies.txt");
/// Related words are neighbours, so much is answered right with no offset at all (Linzen, 2016).
const BASELINE: &str = "the word nearest to the third, with no offset";

#[derive(Default)]
struct Section<'a> {
    name: &'a str,
    questions: Vec<[&'a str; 4]>,
    pairs: Vec<[&'a str; 2]>,
}

fn parse(text: &str) -> Result<Vec<Section<'_>>, String> {
    let mut sections = Vec::new();
    let (mut section, mut earlier) = (Section { name: "no section", ..Section::default() }, 0);
    for (line, number) in text.lines().zip(1u64..) {
        if let Some(name) = line.strip_prefix(": ") {
            earlier += section.questions.len();
            sections.push(section);
            section = Section { name: name.trim(), ..Section::default() };
            continue;
        }
        match Vec::from_iter(line.split_ascii_whitespace())[..] {
            [] | ["#", ..] => {}
            [a, b, c, d] => section.questions.push([a, b, c, d]),
            [c, d] => {
                // The answer is never one of the question's words, so such pairs make no question.
                for &[a, b] in
                    section.pairs.iter().filter(|it| !it.contains(&c) && !it.contains(&d))
                {
                    section.questions.extend([[a, b, c, d], [c, d, a, b]]);
                }
                section.pairs.push([c, d]);
            }
            _ => return Err(format!("line {number}: is not `: SECTION`, two words or four")),
        }
        if (earlier + section.questions.len()).max(section.pairs.len().pow(2)) > QUESTIONS {
            return Err(format!(
                "line {number}: makes more than the limit of {QUESTIONS} questions"
            ));
        }
    }
    sections.push(section);
    sections.retain(|section| !section.questions.is_empty());
    Ok(sections)
}

/// Whether the model and the baseline are right, unless a word is unknown.
fn answer(vectors: &Vectors, question: &[&str; 4]) -> Option<[bool; 2]> {
    let [a, b, c, d] = question.map(|word| vectors.place(word));
    let (given, right) = ([a?, b?, c?], d?);
    let nearest = vectors.nearest(&vectors.combine([(c?, 1.0)]), &given, 1);
    Some([vectors.analogy(given, 1), nearest].map(|found| found.iter().any(|it| it.0 == right)))
}

fn figure(name: &str, answers: &[[bool; 2]]) -> Figure {
    let [value, baseline] =
        [0, 1].map(|who| share(answers.iter().filter(|it| it[who]).count(), answers.len()));
    Figure { name: name.to_owned(), value, baseline, count: answers.len() }
}

/// `questions` takes the place of the shipped ones, which are on assembly and C.
pub fn analogies(model: &Model, questions: Option<&Path>) -> Result<Report> {
    let text = questions.map_or(Ok(SHIPPED.to_owned()), read_text)?;
    let name = questions.unwrap_or(Path::new("the shipped questions"));
    let (mut figures, mut all, mut asked) = (Vec::new(), Vec::new(), 0);
    for Section { name, questions, .. } in parse(&text).about(name)? {
        let answers: Vec<_> =
            questions.par_iter().filter_map(|it| answer(&model.vectors, it)).collect();
        figures.push(figure(name, &answers));
        all.extend(answers);
        asked += questions.len();
    }
    if all.is_empty() {
        return Err(Error::new(name, "holds no question whose four words the model knows"));
    }
    figures.push(figure("all", &all));
    let value = share(all.len(), asked);
    figures.push(Figure {
        name: "questions with known words".into(),
        value,
        baseline: None,
        count: asked,
    });
    Ok(Report::new("analogies", BASELINE, figures))
}
