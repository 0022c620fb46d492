//! How well `name` recovers the names that authors gave their functions.

use std::collections::BTreeMap;

use etymon_core::overlap::Overlap;
use etymon_core::{Error, Result};

use super::{Figure, Report};
use crate::name::{Namer, lessons};
use crate::sources::{Function, Language, Role, Source, Sources, subtokens};

const BASELINE: &str = "`get`, then the sub-tokens of the function's most used identifier";
/// Functions that are named together.
const PART: usize = 4096;

/// Scores each language apart. `each_input` is told whether each file or record could be read.
pub fn names(
    sources: &mut Sources,
    namer: &Namer,
    mut each_input: impl FnMut(Result<()>),
) -> Result<Report> {
    let read = |source: Source| {
        let tree = source.parse()?;
        let case = |it: Function| (it.outline(), (source.language, it.name_words(), guess(it)));
        Ok(Vec::from_iter(lessons(&source, &tree).map(case)))
    };
    let mut cases = sources.in_parallel(read).flat_map(|cases| {
        each_input(cases.as_ref().map(drop).map_err(Error::clone));
        cases.unwrap_or_default()
    });
    let mut scores: BTreeMap<Language, [Vec<Overlap>; 2]> = BTreeMap::new();
    loop {
        let (outlines, answers): (Vec<_>, Vec<_>) = cases.by_ref().take(PART).unzip();
        for (prediction, (language, name, guess)) in
            namer.model.predict(&outlines, 1).iter().zip(answers)
        {
            let best = prediction.suggestions.first().map_or(&[][..], |best| &best.words);
            let [model, baseline] = scores.entry(language).or_default();
            model.push(Overlap::of(best, &name));
            baseline.push(Overlap::of(&guess, &name));
        }
        if outlines.len() < PART {
            break;
        }
    }
    if scores.is_empty() {
        return Err(Error::new("the input", "has no functions to name"));
    }
    Ok(Report::new("names", BASELINE, scores.into_iter().flat_map(figures).collect()))
}

fn guess(function: Function) -> Vec<String> {
    let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
    for token in function.span.tokens() {
        if token.role() == Role::Identifier && token.text() != function.name {
            *uses.entry(token.text()).or_default() += 1;
        }
    }
    let most_used = uses.into_iter().max_by_key(|&(text, count)| (count, text.len()));
    let words = subtokens(most_used.map_or("", |(text, _)| text)).filter(|word| word != "get");
    std::iter::once("get".to_owned()).chain(words.map(String::from)).collect()
}

fn figures((language, overlaps): (Language, [Vec<Overlap>; 2])) -> [Figure; 4] {
    let [model, baseline]: [Overlap; 2] = overlaps.map(|parts| parts.into_iter().sum());
    let figure = |name: &str, measure: fn(&Overlap) -> f64| Figure {
        name: format!("{language} {name}"),
        value: Some(measure(&model)),
        baseline: Some(measure(&baseline)),
        count: model.names,
    };
    [
        figure("precision", Overlap::precision),
        figure("recall", Overlap::recall),
        figure("F1", Overlap::f1),
        figure("exact", Overlap::exact_share),
    ]
}
