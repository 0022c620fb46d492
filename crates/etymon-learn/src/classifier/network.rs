//! The heads that the training loop fits: logistic regression, a linear SVM, and a small network.

use burn::prelude::*;
use burn::tensor::activation::{log_sigmoid, relu};
use burn::tensor::backend::AutodiffBackend;
use etymon_core::Result;
use etymon_core::container::Format;
use fastrand::Rng;

use super::Kind;
use super::stage::{Fitting, Table};
use crate::device::{Cpu, Job};
use crate::layers::{Perceptron, matrix, values};
use crate::sparse::Sparse;
use crate::training::{self, Task};
use crate::weights::{self, Weights};

const HEAD: Format = Format { kind: "classifier's head", version: 1 };
const VALIDATION_ROWS: usize = 4096;
/// These bound what a model file can make us allocate.
const MOST_LAYERS: usize = 4;
const WIDEST_LAYER: usize = 1024;

pub struct Network {
    hidden: Vec<usize>,
    inputs: usize,
    layers: Perceptron<Cpu>,
}

fn fresh<B: Backend>(inputs: usize, hidden: &[usize], outputs: usize, seed: u64) -> Perceptron<B> {
    Perceptron::new(&[&[inputs], hidden, &[outputs]].concat(), &mut Rng::with_seed(seed))
}

pub fn check(hidden: &[usize]) -> Result<(), String> {
    match hidden.len() <= MOST_LAYERS
        && hidden.iter().all(|width| (1..=WIDEST_LAYER).contains(width))
    {
        true => Ok(()),
        false => Err(format!(
            "a network has at most {MOST_LAYERS} hidden layers, of 1 to {WIDEST_LAYER} units"
        )),
    }
}

impl Network {
    pub fn fit(fitting: &Fitting, table: &Table, held_out: usize) -> Result<Self> {
        let hidden = if fitting.kind == Kind::Network { &fitting.recipe.hidden[..] } else { &[] };
        let part = |is_held_out: bool| {
            let mut total = 0.0;
            let examples = fitting.examples.iter().enumerate();
            let examples = examples.filter(|(_, it)| (it.fold == held_out) == is_held_out);
            Vec::from_iter(examples.map(|(place, _)| {
                total += f64::from(table.weights[place]);
                (place, total)
            }))
        };
        let task = Fit { fitting, table, hidden, training: part(false), validation: part(true) };
        let weights = fitting.run.device.run(&task)?;
        let layers = weights.applied_to(fresh(table.width, hidden, fitting.shape.margins(), 0));
        Ok(Self { hidden: hidden.to_vec(), inputs: table.width, layers })
    }

    pub fn outputs(&self, columns: &[f32]) -> Vec<f32> {
        values(self.layers.forward(matrix(columns.to_vec(), self.inputs)))
    }

    pub fn write(&self) -> Vec<u8> {
        HEAD.write(&self.hidden, &Vec::from_iter(Weights::of(&self.layers).arrays()))
    }

    pub fn read(bytes: &[u8], inputs: usize, outputs: usize) -> Result<Self, String> {
        let file = HEAD.read_trusted(bytes)?;
        let hidden: Vec<usize> = file.header()?;
        check(&hidden)?;
        file.must_hold(inputs * hidden.first().unwrap_or(&outputs))?;
        Ok(Self {
            layers: weights::load(fresh(inputs, &hidden, outputs, 0), &file)?,
            hidden,
            inputs,
        })
    }
}

struct Fit<'a> {
    fitting: &'a Fitting<'a>,
    table: &'a Table,
    hidden: &'a [usize],
    /// The examples' places, each with the sum of the weights up to it.
    training: Vec<(usize, f64)>,
    validation: Vec<(usize, f64)>,
}

#[derive(Default)]
struct Batch {
    columns: Vec<f32>,
    before: Vec<f32>,
    targets: Vec<f32>,
}

impl Fit<'_> {
    /// The examples that stand at these shares of the total weight of `part`.
    fn draw(&self, part: &[(usize, f64)], shares: impl Iterator<Item = f64>) -> Batch {
        let (mut batch, margins) = (Batch::default(), self.fitting.shape.margins());
        let total = part[part.len() - 1].1;
        for share in shares {
            let (place, _) = part[part.partition_point(|&(_, sum)| sum < share * total)];
            batch.columns.extend(self.table.row(place));
            batch.before.extend(&self.fitting.before[place * margins..][..margins]);
            batch.targets.extend((0..margins).map(|margin| self.fitting.target(place, margin)));
        }
        batch
    }

    fn mean_loss<B: Backend>(&self, layers: &Perceptron<B>, batch: Batch) -> Tensor<B, 1> {
        let width = self.fitting.shape.margins();
        let margins =
            layers.forward(matrix(batch.columns, self.table.width)) + matrix(batch.before, width);
        let loss = |margins: Tensor<B, 2>| match self.fitting.kind {
            Kind::Svm => relu(-margins + 1),
            _ => -log_sigmoid(margins),
        };
        let targets = matrix::<B>(batch.targets, width);
        (loss(margins.clone()) * targets.clone() + loss(-margins) * (-targets + 1)).mean()
    }
}

impl<B: AutodiffBackend> Task<B> for Fit<'_> {
    type Model = Perceptron<B>;
    type Batch = Batch;

    const MEASURE: &'static str = "negated loss";

    fn fingerprint(&self) -> String {
        format!("{:?}, {} examples", self.hidden, self.training.len())
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> Batch {
        self.draw(&self.training, (0..size).map(|_| rng.f64()))
    }

    fn loss(&self, layers: &Perceptron<B>, batch: Batch) -> Tensor<B, 1> {
        self.mean_loss(layers, batch)
    }

    fn validate(&self, layers: &Perceptron<B::InnerBackend>) -> f64 {
        let rows = VALIDATION_ROWS.min(4 * self.validation.len());
        let batch =
            self.draw(&self.validation, (0..rows).map(|row| (row as f64 + 0.5) / rows as f64));
        -self.mean_loss(layers, batch).into_scalar().elem::<f64>()
    }
}

impl Job for &Fit<'_> {
    type Output = Weights;

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Weights> {
        let Fitting { shape, recipe, run, .. } = self.fitting;
        let layers = fresh::<B>(self.table.width, self.hidden, shape.margins(), run.seed);
        Ok(Weights::of(&training::train::<B, _>(self, layers, &recipe.schedule, run)?.0))
    }
}
