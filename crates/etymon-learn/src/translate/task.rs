//! Training a translator on pairs, with the loss on the outputs alone.

use burn::module::Param;
use burn::optim::GradientsAccumulator;
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::{About, Result};
use fastrand::Rng;
use rayon::prelude::*;

use super::network::{PROJECTION, ranges};
use super::parameters::Values;
use super::tuning::{Part, Piece};
use super::{Architecture, END, Translator, Tuning, file};
use crate::device::{Cpu, Job};
use crate::kernels::{CrossEntropy, Kernels, best, log_softmax};
use crate::layers::values;
use crate::optimiser::Group;
use crate::training::{self, Gradients, Task};
use crate::{Device, Precision, Run, Schedule};

/// How many pairs one thread takes. It is fixed, so that results do not depend on the threads.
const TOGETHER: usize = 20;

/// Inputs and their outputs.
#[derive(Default)]
pub struct Pairs {
    pub tokens: Vec<u16>,
    /// Where each input begins, where its output does, and where that ends.
    bounds: Vec<[usize; 3]>,
}

impl Pairs {
    /// The input is not empty.
    pub fn push(&mut self, input: &[u16], output: &[u16]) {
        let first = self.tokens.len();
        self.tokens.extend(input.iter().chain(output));
        self.bounds.push([first, first + input.len(), self.tokens.len()]);
    }

    pub fn len(&self) -> usize {
        self.bounds.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }

    fn sides(&self, bounds: &[[usize; 3]]) -> [Vec<&[u16]>; 2] {
        [0, 1].map(|side| bounds.iter().map(|it| &self.tokens[it[side]..it[side + 1]]).collect())
    }
}

fn targets(outputs: &[&[u16]]) -> Vec<usize> {
    outputs.iter().flat_map(|output| output.iter().chain([&END])).map(|&it| it.into()).collect()
}

pub struct Course<'a> {
    pub training: &'a Pairs,
    pub validation: &'a Pairs,
    /// Tells these pairs from any others.
    pub fingerprint: String,
    pub tuning: Tuning,
    /// Before the schedule's steps, these train only the projection of a prefix model.
    pub projection_steps: u32,
    pub schedule: &'a Schedule,
}

#[derive(Debug, Clone, Copy)]
pub struct Score {
    /// For each token of the outputs.
    pub loss: f64,
    /// The share of outputs that a greedy search gets wholly right.
    pub exact: f64,
}

pub struct Outcome {
    pub model: Translator,
    /// On the validation pairs, before and after.
    pub scores: [Score; 2],
    /// The file of the adapter that makes `model` of the start, if the tuning is low-rank.
    pub adapter: Option<Vec<u8>>,
}

impl Translator {
    fn score<B: Kernels>(&self, weights: &Values<B>, pairs: &Pairs) -> Score {
        let of_batch = |bounds: &[[usize; 3]]| {
            let [inputs, outputs] = pairs.sides(bounds);
            let mut rows = values(self.network.forced(weights, &inputs, &outputs));
            log_softmax(&mut rows, self.tokens());
            let rows = Vec::from_iter(rows.chunks(self.tokens()).zip(targets(&outputs)));
            let is_right =
                |&(row, target): &(&[f32], usize)| best(row).is_some_and(|it| it.0 == target);
            let each = ranges(outputs.iter().map(|output| output.len() + 1));
            let right = each.filter(|own| rows[own.clone()].iter().all(is_right)).count();
            let loss = rows.iter().map(|(row, target)| -f64::from(row[*target])).sum();
            [loss, rows.len() as f64, right as f64]
        };
        let batches: Vec<[f64; 3]> = pairs.bounds.par_chunks(TOGETHER).map(of_batch).collect();
        let [loss, tokens, right] =
            [0, 1, 2].map(|sum| batches.iter().map(|it| it[sum]).sum::<f64>());
        Score { loss: loss / tokens, exact: right / pairs.len() as f64 }
    }

    /// Trains on from this model. `runs` are those of the projection alone and of the rest, and
    /// `card` writes the new model's from its score.
    pub fn train(
        &self,
        course: &Course,
        runs: [&Run; 2],
        card: &dyn Fn(&Translator, Score) -> String,
    ) -> Result<Outcome> {
        let Course { tuning, projection_steps, schedule, .. } = *course;
        tuning.check().about("the recipe")?;
        let (parts, mut model) = (tuning.parts(&self.network.plan), self.clone());
        let before = self.score(&self.values, course.validation);
        runs[1].progress.note(&format!("before training: validation loss {:.4}", before.loss));
        let projection_steps =
            if self.architecture() == Architecture::Prefix { projection_steps } else { 0 };
        if projection_steps > 0 {
            let mut parts = parts.clone();
            parts.retain(|part| part.parameter.name.starts_with(PROJECTION));
            let (schedule, run) =
                (&Schedule { steps: projection_steps, ..schedule.clone() }, runs[0]);
            let tensors =
                run.device.run(Phase { start: self, parts: &parts, course, schedule, run })?;
            model.values = tuning.applied(model.values, &parts, tensors);
        }
        let phase = Phase { start: &model, parts: &parts, course, schedule, run: runs[1] };
        let tensors = runs[1].device.run(phase)?;
        model.values = tuning.applied(model.values, &parts, tensors.clone()).merged();
        let after = model.score(&model.values, course.validation);
        let description = model.description_mut();
        (description.tuning, description.steps) =
            (tuning.method, projection_steps + schedule.steps);
        description.pairs = [description.steps, schedule.batch, schedule.batches_in_a_step()]
            .map(u64::from)
            .iter()
            .product();
        model.header.description.card = card(&model, after);
        let adapter =
            tuning.is_low_rank().then(|| self.write_adapter(&model, tuning, &parts, &tensors));
        Ok(Outcome { model, scores: [before, after], adapter })
    }
}

/// A run that trains `parts`, and leaves the rest of `start` frozen.
struct Phase<'a> {
    start: &'a Translator,
    parts: &'a [Part],
    course: &'a Course<'a>,
    schedule: &'a Schedule,
    run: &'a Run<'a>,
}

struct Lessons<'a, B: AutodiffBackend> {
    phase: &'a Phase<'a>,
    frozen: Vec<Tensor<B::InnerBackend, 2>>,
}

fn moved<From: Backend, To: Backend>(tensor: Tensor<From, 2>) -> Tensor<To, 2> {
    Tensor::from_data(tensor.into_data(), &Default::default())
}

impl Job for Phase<'_> {
    type Output = Vec<Tensor<Cpu, 2>>;

    fn run<B: AutodiffBackend<InnerBackend: Kernels> + Kernels>(self) -> Result<Self::Output> {
        let frozen: Vec<Tensor<B::InnerBackend, 2>> =
            self.start.values.tensors.iter().cloned().map(moved).collect();
        let rng = &mut Rng::with_seed(self.run.seed);
        let first = |part: &Part| match part.piece {
            Piece::Whole => {
                Param::from_tensor(Tensor::<B, 2>::from_inner(frozen[part.slot].clone()))
            }
            _ => Param::from_tensor(moved::<Cpu, B>(part.parameter.drawn(rng))),
        };
        let model = self.parts.iter().map(first).collect();
        let (model, _) =
            training::train(&Lessons { phase: &self, frozen }, model, self.schedule, self.run)?;
        Ok(model.iter().map(|parameter| moved(parameter.val())).collect())
    }
}

impl Phase<'_> {
    fn with<B: Backend>(
        &self,
        frozen: Vec<Tensor<B, 2>>,
        model: &[Param<Tensor<B, 2>>],
    ) -> Values<B> {
        self.course.tuning.applied(
            Values::new(frozen),
            self.parts,
            model.iter().map(Param::val).collect(),
        )
    }
}

impl<B: AutodiffBackend<InnerBackend: Kernels> + Kernels> Task<B> for Lessons<'_, B> {
    type Model = Vec<Param<Tensor<B, 2>>>;
    type Batch = Vec<[usize; 3]>;

    const MEASURE: &'static str = "log-likelihood";

    fn fingerprint(&self) -> String {
        let Phase { start, course, .. } = self.phase;
        format!("{}, {:?}, {}", file::checksum(&start.write()), course.tuning, course.fingerprint)
    }

    fn group(&self, path: &[String], _: &[usize]) -> Group {
        let place: usize = path[0].parse().expect("the model is a list");
        self.phase.course.tuning.group(&self.phase.parts[place])
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Self::Batch {
        let bounds = &self.phase.course.training.bounds;
        (0..size).map(|_| bounds[rng.u64(..bounds.len() as u64) as usize]).collect()
    }

    fn loss(&self, model: &Self::Model, batch: Self::Batch) -> Tensor<B, 1> {
        let [inputs, outputs] = self.phase.course.training.sides(&batch);
        let weights =
            self.phase.with(self.frozen.iter().cloned().map(Tensor::from_inner).collect(), model);
        let logits = self.phase.start.network.forced(&weights, &inputs, &outputs);
        B::run(CrossEntropy { targets: targets(&outputs) }, [logits]).reshape([1])
    }

    /// On the CPU, each thread takes some of the pairs, and has a graph of its own.
    fn gradients(
        &self,
        model: &Self::Model,
        batch: Self::Batch,
        share: f32,
        precision: Precision,
    ) -> Gradients<B> {
        let tokens =
            |pairs: &[[usize; 3]]| pairs.iter().map(|it| it[2] - it[1] + 1).sum::<usize>() as f32;
        let leaves = Vec::from_iter(model.iter().map(|it| (it.id, it.val().inner())));
        let of_some = |pairs: &[[usize; 3]]| {
            let leaves = leaves.iter().cloned();
            let model = leaves
                .map(|(id, it)| Param::initialized(id, Tensor::from_inner(it).require_grad()));
            let weight = tokens(pairs) / tokens(&batch);
            let (loss, found) = training::backward(
                self,
                &model.collect(),
                pairs.to_vec(),
                share * weight,
                precision,
            );
            (loss * weight, found)
        };
        let together = if self.phase.run.device == Device::Cpu { TOGETHER } else { batch.len() };
        let (mut losses, mut gradients) = (Vec::new(), GradientsAccumulator::new());
        for wave in batch.chunks(together * rayon::current_num_threads()) {
            for (loss, found) in wave.par_chunks(together).map(of_some).collect::<Vec<_>>() {
                losses.push(loss);
                gradients.accumulate(model, found);
            }
        }
        (Tensor::cat(losses, 0).sum(), gradients.grads())
    }

    fn validate(&self, model: &Vec<Param<Tensor<B::InnerBackend, 2>>>) -> f64 {
        let Phase { start, course, run, .. } = self.phase;
        let score = start.score(&self.phase.with(self.frozen.clone(), model), course.validation);
        run.progress.note(&format!("validation exact match {:.4}", score.exact));
        -score.loss
    }
}
