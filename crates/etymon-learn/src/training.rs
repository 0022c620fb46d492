//! The one training loop: AdamW or Muon on a cosine schedule, with gradient accumulation, mixed precision,
//! validation, early stopping, checkpoints and resume.

use std::path::{Path, PathBuf};

use burn::module::AutodiffModule;
use burn::optim::{GradientsAccumulator, GradientsParams, Optimizer};
use burn::prelude::*;
use burn::record::{BinBytesRecorder, FullPrecisionSettings, Record, Recorder};
use burn::tensor::backend::AutodiffBackend;
use etymon_core::container::{Array, Format};
use etymon_core::limits::fill::CHECKPOINT_BYTES;
use etymon_core::progress::{Measurement, Progress};
use etymon_core::{About, Error, Result, files};
use fastrand::Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Precision;
use crate::optimiser::{Group, Optimiser};

const CHECKPOINT: Format = Format { kind: "checkpoint", version: 1 };
/// The share of the steps over which the learning rate rises.
const WARM_UP: f64 = 0.05;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    #[serde(default)]
    pub steps: u32,
    /// Examples that go through the model together.
    pub batch: u32,
    /// Batches whose gradients are averaged for a step. By default one.
    pub accumulate: Option<std::num::NonZeroU32>,
    #[serde(default)]
    pub precision: Precision,
    pub learning_rate: f64,
    /// If given, Muon trains the hidden matrices at this rate, which is on the scale of AdamW's, and
    /// only they decay.
    pub muon_rate: Option<f64>,
    pub weight_decay: f32,
    /// Steps between validations. Each also writes a checkpoint.
    pub validate_every: u32,
    /// Stop once this many validations in a row have not beaten the best.
    pub patience: Option<std::num::NonZeroU32>,
}

/// One run of a schedule.
pub struct Run<'a> {
    pub seed: u64,
    pub device: crate::Device,
    /// Where to keep the state. A run that finds its own there goes on from it.
    pub checkpoint: Option<PathBuf>,
    pub progress: &'a dyn Progress,
}

pub trait Task<B: AutodiffBackend>: Sync {
    type Model: AutodiffModule<B>;
    type Batch: Send;

    /// What `validate` measures.
    const MEASURE: &str;

    /// Tells this task's data and model from another's, so that no other checkpoint is resumed.
    fn fingerprint(&self) -> String;
    /// Of the parameter with this path in the model, and this shape.
    fn group(&self, path: &[String], shape: &[usize]) -> Group {
        Group::usual(path, shape)
    }
    fn batch(&self, size: usize, rng: &mut Rng) -> Self::Batch;
    fn loss(&self, model: &Self::Model, batch: Self::Batch) -> Tensor<B, 1>;
    /// Higher is better.
    fn validate(&self, model: &<Self::Model as AutodiffModule<B>>::InnerModule) -> f64;
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    identity: String,
    step: u32,
    best_score: Option<f64>,
    #[serde(default)]
    validations_since_best: u32,
    #[serde(default)]
    history: Vec<Measurement>,
}

impl Schedule {
    pub fn batches_in_a_step(&self) -> u32 {
        self.accumulate.map_or(1, u32::from)
    }

    /// Settings at their defaults are left out, so that checkpoints from before them still resume.
    fn identity(&self) -> String {
        let defaults = [" accumulate: None,", " precision: Full,", " muon_rate: None,"];
        defaults.iter().fold(format!("{self:?}"), |identity, default| identity.replace(default, ""))
    }

    fn rate_at(&self, step: u32, peak: f64) -> f64 {
        let done = (f64::from(step) + 1.0) / f64::from(self.steps);
        peak * (done / WARM_UP).min(1.0) * (0.505 + 0.495 * (done * std::f64::consts::PI).cos())
    }
}

/// Returns the model as it was at its best validation, and that score.
pub fn train<B: AutodiffBackend, T: Task<B>>(
    task: &T,
    mut model: T::Model,
    schedule: &Schedule,
    run: &Run,
) -> Result<(T::Model, f64)> {
    if schedule.steps == 0 || schedule.batch == 0 || schedule.validate_every == 0 {
        return Err(Error::new(
            "the recipe",
            "`steps`, `batch` and `validate_every` must be at least 1",
        ));
    }
    let mut optimiser = Optimiser::<B, T::Model>::new(schedule);
    let identity = format!("{}, seed {}, {}", schedule.identity(), run.seed, task.fingerprint());
    let mut position = Position { identity, ..Position::default() };
    let mut best = model.clone();
    if let Some(path) = run.checkpoint.as_ref().filter(|path| path.exists()) {
        let records;
        (position, records) = read_checkpoint(path, &position.identity)?;
        let [current, earlier, moments, momenta] = records;
        model = model.load_record(decode(current).about(path)?);
        best = best.load_record(decode(earlier).about(path)?);
        optimiser.adam = optimiser.adam.load_record(decode(moments).about(path)?);
        if schedule.muon_rate.is_some() {
            optimiser.muon = optimiser.muon.load_record(decode(momenta).about(path)?);
        }
        run.progress.note(&format!("resuming at step {}", position.step));
        position.history.iter().for_each(|measurement| run.progress.measured(measurement));
    }
    run.progress.stage("training", schedule.steps.into());
    run.progress.advance(position.step.into());

    // Each step's batch depends on the seed and the step alone, so a resumed run sees the same.
    let batches_at = |step: u32| {
        let seed = Rng::with_seed(run.seed).u64(..) ^ u64::from(step) << 32;
        let rng = &mut Rng::with_seed(seed).fork();
        let parts = 0..schedule.batches_in_a_step();
        Vec::from_iter(parts.map(|_| task.batch(schedule.batch as usize, rng)))
    };
    let mut losses = Vec::new();
    while position.step < schedule.steps {
        if schedule.patience.is_some_and(|most| position.validations_since_best >= most.get()) {
            run.progress.note(&format!("stopping early at step {}", position.step));
            break;
        }
        let until_validation = schedule.validate_every - position.step % schedule.validate_every;
        let ahead = until_validation
            .min(schedule.steps - position.step)
            .min(rayon::current_num_threads() as u32);
        let steps: Vec<Vec<T::Batch>> =
            (position.step..position.step + ahead).into_par_iter().map(batches_at).collect();
        for batches in steps {
            let mut gradients = GradientsAccumulator::new();
            for batch in batches {
                let loss = schedule.precision.during(|| task.loss(&model, batch));
                let share = loss.clone() / schedule.batches_in_a_step();
                gradients.accumulate(&model, GradientsParams::from_grads(share.backward(), &model));
                losses.push(loss.inner());
            }
            let now = &|peak| schedule.rate_at(position.step, peak);
            model = optimiser.step(
                model,
                gradients.grads(),
                &|path, shape| task.group(path, shape),
                now,
            );
            position.step += 1;
            run.progress.advance(1);
        }
        if ahead < until_validation && position.step < schedule.steps {
            continue;
        }

        let loss = Tensor::cat(std::mem::take(&mut losses), 0).mean().into_scalar().elem::<f64>();
        if !loss.is_finite() {
            return Err(Error::new(
                "training",
                format!("the loss diverged by step {}; lower `learning_rate`", position.step),
            ));
        }
        let score = task.validate(&model.valid());
        run.progress.note(&format!(
            "step {}: loss {loss:.4}, validation {} {score:.4}",
            position.step,
            T::MEASURE
        ));
        let validation = score.is_finite().then(|| (T::MEASURE.to_owned(), score));
        let measurement = Measurement { step: position.step, loss, validation };
        run.progress.measured(&measurement);
        position.history.push(measurement);
        position.validations_since_best += 1;
        if position.best_score.is_none_or(|best| score > best) {
            position.validations_since_best = 0;
            (position.best_score, best) = (Some(score), model.clone());
        }
        if let Some(path) = &run.checkpoint {
            let records = [
                encode(model.clone().into_record()),
                encode(best.clone().into_record()),
                encode(optimiser.adam.to_record()),
                encode(optimiser.muon.to_record()),
            ];
            let arrays: Vec<_> =
                RECORDS.iter().zip(&records).map(|(name, bytes)| Array::of(name, bytes)).collect();
            files::write_atomically(path, &CHECKPOINT.write(&position, &arrays))?;
        }
    }
    Ok((best, position.best_score.unwrap_or_default()))
}

const RECORDS: [&str; 4] = ["model", "best", "optimiser", "muon"];

fn read_checkpoint(path: &Path, identity: &str) -> Result<(Position, [Vec<u8>; 4])> {
    let bytes = files::read(path, CHECKPOINT_BYTES)?;
    let file = CHECKPOINT.read(&bytes).about(path)?;
    let position: Position = file.header().about(path)?;
    if position.identity != identity {
        return Err(Error::new(
            path,
            "is from a run with another recipe, seed or corpus; delete it to start afresh",
        ));
    }
    let [model, best, optimiser, muon] =
        RECORDS.map(|name| file.array::<u8>(name).map(Vec::from).about(path));
    // Checkpoints from before Muon have no record of it.
    Ok((position, [model?, best?, optimiser?, muon.unwrap_or_default()]))
}

fn encode<B: Backend>(record: impl Record<B>) -> Vec<u8> {
    BinBytesRecorder::<FullPrecisionSettings>::default()
        .record(record, ())
        .expect("a record is plain data")
}

fn decode<B: Backend, R: Record<B>>(bytes: Vec<u8>) -> Result<R, burn::record::RecorderError> {
    BinBytesRecorder::<FullPrecisionSettings>::default().load(bytes, &Default::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_without_the_newer_settings_has_the_identity_that_checkpoints_hold() {
        let schedule = Schedule {
            steps: 9,
            batch: 2,
            accumulate: None,
            precision: Precision::Full,
            learning_rate: 0.5,
            muon_rate: None,
            weight_decay: 0.0,
            validate_every: 3,
            patience: None,
        };
        assert_eq!(
            schedule.identity(),
            "Schedule { steps: 9, batch: 2, learning_rate: 0.5, weight_decay: 0.0, validate_every: 3, patience: None }"
        );
        assert_ne!(
            Schedule { precision: Precision::Mixed, ..schedule.clone() }.identity(),
            schedule.identity()
        );
    }
}
