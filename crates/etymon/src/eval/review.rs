//! A simulated review: does the model rank better once the first findings are answered?

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etymon_core::progress::Silent;
use etymon_core::{About, Result};
use etymon_learn::classifier::Kind;
use etymon_learn::{Device, Run};

use super::scan::{Case, cases};
use super::{Figure, Report, share};
use crate::classifier::Model;
use crate::plot::{Chart, Charts};
use crate::scan::DEFAULT_TOP;
use crate::train::classifier::samples::{self, Sample};
use crate::train::classifier::{FEEDBACK_RECIPE, Recipe};
use crate::train::read_recipe;

const ANSWERS: [usize; 7] = [0, 10, 20, 30, 50, 75, 100];
/// Only this many from the top of a first ranking are ranked again.
const CONTENDERS: usize = 1000;

/// Each input is a record file, whose projects are reviewed apart, or a release as for `top`. The
/// reviewer answers the first findings, and both models then rank the same remainder.
pub fn review(
    inputs: &[PathBuf],
    model: Option<&Path>,
    recipe: Option<&Path>,
    plot: Option<&Path>,
) -> Result<Report> {
    let mut model = Model::open(model)?;
    let (recipe, _) = read_recipe(recipe, FEEDBACK_RECIPE)?;
    // For each number of answers: the flaws found with and without them, and the findings read.
    let mut totals = [[0; 3]; ANSWERS.len()];
    for input in inputs {
        let mut projects: BTreeMap<String, Vec<Case>> = BTreeMap::new();
        for case in cases(&model, input, true)? {
            projects.entry(case.project.clone()).or_default().push(case);
        }
        for mut ranked in projects.into_values() {
            ranked
                .sort_by(|a, b| b.assessment.verdict.score.total_cmp(&a.assessment.verdict.score));
            ranked.truncate(CONTENDERS);
            for (total, answers) in totals.iter_mut().zip(ANSWERS) {
                let Some((answered, rest)) = ranked.split_at_checked(answers) else { continue };
                let again = ranked_again(&mut model, &recipe, answered, rest).about(input)?;
                let found = |cases: Vec<&Case>| {
                    cases.iter().take(DEFAULT_TOP).filter(|it| it.is_flawed).count()
                };
                let counts =
                    [found(again), found(rest.iter().collect()), rest.len().min(DEFAULT_TOP)];
                total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            }
        }
    }
    let figure = |(answers, [with, without, count]): (usize, [usize; 3])| Figure {
        name: format!("precision of the next 20, {answers} answers"),
        value: share(with, count),
        baseline: share(without, count),
        count,
    };
    let figures = Vec::from_iter(ANSWERS.into_iter().zip(totals).map(figure));
    if let Some(path) = plot {
        let line = |value: fn(&Figure) -> Option<f64>| {
            ANSWERS
                .iter()
                .zip(&figures)
                .filter_map(|(&answers, it)| Some([answers as f64, value(it)?]))
                .collect()
        };
        let title = "next 20 right: learning (blue), not (red)".into();
        let lines = vec![line(|figure| figure.value), line(|figure| figure.baseline)];
        Charts(vec![Chart { title, x_label: "answers".into(), lines, names: Vec::new() }])
            .write(path)?;
    }
    Ok(Report::new("review", "the same model, which does not learn from the answers", figures))
}

fn ranked_again<'a>(
    model: &mut Model,
    recipe: &Recipe,
    answered: &[Case],
    rest: &'a [Case],
) -> Result<Vec<&'a Case>> {
    if answered.is_empty() {
        return Ok(rest.iter().collect());
    }
    let samples = Vec::from_iter(answered.iter().zip(0..).map(|(case, group)| Sample {
        row: &case.assessment.row,
        class: Some(case.is_flawed.into()),
        project: "",
        group,
        stands_for: None,
        length: 0,
    }));
    let run = Run { seed: 0, device: Device::Cpu, checkpoint: None, progress: &Silent };
    samples::fit(
        &mut model.classifier,
        &samples,
        &model.facts.classes,
        (Kind::Ridge, recipe),
        false,
        &run,
    )?;
    let verdicts = model.verdicts(&Vec::from_iter(rest.iter().map(|case| &case.assessment.row)));
    model.classifier.drop_last_stage();
    let mut scored = Vec::from_iter(rest.iter().zip(verdicts.about("the model")?));
    scored
        .iter_mut()
        .for_each(|(case, verdict)| *verdict = model.lifted(*verdict, case.assessment.gravest));
    scored.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    Ok(scored.into_iter().map(|(case, _)| case).collect())
}
